"""The two ways to climb ER's policy gradient. `steps` yields the share done, each time `columns` is up to date."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from fairviz.core.progress import Progress, Step
from fairviz.methods.er import policy
from fairviz.methods.er.objective import Objective
from fairviz.methods.problem import Problem

# Few users make cheap steps, and need more of them: each list is a larger share of the result.
FEWEST_STEPS = 140
MOST_STEPS = 400
USER_STEPS = 2_000_000
# Target pairs settle sooner, since few of them pull on the same item.
FEWEST_TARGET_STEPS = 80
TEMPERATURES = (0.2, 0.001)
RATES = (0.08, 0.0003)
ADAM_BETAS = (0.85, 0.9)
LAST_ROUNDING = 0.3
ROUNDING_FROM = 0.4
LAST_COMMITMENT = 0.5
COMMITMENT_FROM = 0.55
# Lists are ranked and judged once for about this many users' steps.
USERS_PER_CHECK = 5000
# On a CPU, blocks are small enough to stay in its cache.
CPU_BLOCK = 2048
DEVICE_BLOCK = 65536

PAPER_SAMPLES = 30
PAPER_BATCH = 256
PAPER_RATE = 0.001
PAPER_PATIENCE = 5
PAPER_MIN_GAIN = 0.01
PAPER_FEWEST_BATCHES = 8
PAPER_TEMPERATURE = 0.15
PAPER_BETAS = (0.7, 0.99)


def _original_columns(objective: Objective) -> Tensor:
    n_users, k = objective.filled.shape
    return torch.arange(k, device=objective.device).repeat(n_users, 1)


def _between(ends: tuple[float, float], done: float) -> float:
    return float(ends[0] * (ends[1] / ends[0]) ** done)


def _ramp(start: float, done: float) -> float:
    return max(done - start, 0) / (1 - start)


class _Block:
    """Some users' candidates, cut to the width that they need."""

    def __init__(self, objective: Objective, rows: slice) -> None:
        self.rows = rows
        width = int(objective.widths[rows.start])
        self.scores, self.gains, items = (
            table[rows, :width].clone() for table in (objective.scores, objective.gains, objective.items)
        )
        self.items = items.ravel()
        self.n_slots = objective.filled[rows].sum(1, keepdim=True)
        self.is_real = self.scores.isfinite().float()
        # In units of score, so that they stay in place while the temperature falls.
        self.bars = self.scores.gather(1, (self.n_slots - 1).clamp_(min=0))

    def of(self, by_item: Tensor) -> Tensor:
        return by_item.index_select(0, self.items).view_as(self.scores)

    def chances(self, offsets: Tensor, temperature: float, commitment: float = 0) -> Tensor:
        """With `commitment`, a candidate's score grows by its chance, so that a user torn between two settles on one.

        Offsets alone can balance look-alikes by halves of users, whom a last top k would then round at random.
        """
        logits = self.of(offsets).add_(self.scores).div_(temperature)
        chances, self.slopes, bars = policy.inclusion(logits, self.bars / temperature, self.n_slots)
        self.bars = bars * temperature
        self.slopes *= self.is_real
        if commitment:
            self.scores.add_(chances, alpha=commitment * temperature)
        return chances


class Live:
    """An offset for each item, on all users at once, with the gradient's expectation over lists in closed form."""

    def __init__(self, problem: Problem, objective: Objective) -> None:
        self.objective = objective
        self.columns = _original_columns(objective)
        self.residual = policy.OffsetResidual(objective.trained).to(objective.device)
        fewest = FEWEST_STEPS if objective.trained.all() else FEWEST_TARGET_STEPS
        self.n_steps = min(max(USER_STEPS // len(problem.lists), fewest), MOST_STEPS)
        self.check_every = math.ceil(min(len(problem.lists) / USERS_PER_CHECK, 5))
        size = CPU_BLOCK if objective.device.type == "cpu" else DEVICE_BLOCK
        self.blocks = [_Block(objective, slice(start, start + size)) for start in range(0, len(self.columns), size)]

    def steps(self, progress: Progress) -> Iterator[float]:
        parameter = self.residual.offsets
        optimiser = torch.optim.Adam([parameter], betas=ADAM_BETAS, maximize=True)
        offsets = parameter.detach()
        for block in self.blocks * 8:
            block.chances(offsets, TEMPERATURES[0])
        for step in range(1, self.n_steps + 1):
            done = step / self.n_steps
            parameter.grad = self._gradient(offsets, done)
            optimiser.param_groups[0]["lr"] = _between(RATES, done)
            optimiser.step()
            if (self.n_steps - step) % self.check_every == 0:
                for block in self.blocks:
                    k = min(self.columns.shape[1], block.scores.shape[1])
                    self.columns[block.rows, :k] = (block.scores + block.of(offsets)).topk(k).indices
                yield done

    def _gradient(self, offsets: Tensor, done: float) -> Tensor:
        """Divided by each item's summed slopes. Those shrink with the temperature, faster than Adam would follow."""
        objective = self.objective
        temperature = _between(TEMPERATURES, done)
        commitment = LAST_COMMITMENT * _ramp(COMMITMENT_FROM, done)
        expected = objective.settled.clone()
        gradient = torch.zeros_like(offsets)
        slopes = torch.zeros_like(offsets)
        for block in self.blocks:
            expected.scatter_add_(0, block.items, block.chances(offsets, temperature, commitment).ravel())
        costs = objective.smooth_slot_costs(expected, LAST_ROUNDING * _ramp(ROUNDING_FROM, done))
        for block in self.blocks:
            by_slot = policy.expected_reward_gradient(block.slopes, block.gains - block.of(costs))
            gradient.scatter_add_(0, block.items, by_slot.ravel())
            slopes.scatter_add_(0, block.items, block.slopes.ravel())
        return gradient * objective.trained * objective.stake / slopes.clamp_(min=1e-30)


class Paper:
    """The paper's network, batches and sampled lists."""

    def __init__(self, problem: Problem, objective: Objective, seed: int) -> None:
        table = problem.scores.table
        device = objective.device
        self.objective = objective
        self.columns = _original_columns(objective)
        self.residual = policy.NeuralResidual(objective.trained, table.users, table.items, seed).to(device)
        self.random = torch.Generator(device).manual_seed(seed)
        self.users = torch.tensor(objective.users, device=device)
        self.noise = policy.Noise(PAPER_SAMPLES * PAPER_BATCH * objective.items.shape[1], seed, device)

    def steps(self, progress: Progress) -> Iterator[float]:
        """One step is one pass over the users, or several where one would be too few batches to learn from."""
        optimiser = torch.optim.Adam(self.residual.parameters(), PAPER_RATE, PAPER_BETAS, 1e-6, maximize=True)
        stalled = 0
        n_passes = math.ceil(PAPER_FEWEST_BATCHES * PAPER_BATCH / len(self.users))
        lowest = self.objective.penalty
        while stalled < PAPER_PATIENCE:
            for _ in range(min(n_passes, PAPER_FEWEST_BATCHES)):
                order = torch.randperm(len(self.users), generator=self.random, device=self.users.device)
                for rows in order.split(PAPER_BATCH):
                    progress(Step("Training ER", stalled / PAPER_PATIENCE))
                    optimiser.zero_grad()
                    self._surrogate(rows).backward()
                    optimiser.step()
                    self._rank(rows)
            self._rank(order)
            yield stalled / PAPER_PATIENCE
            # The paper's rule looks at the paper's objective, which has no term for hiding.
            _, given_up, left = self.objective.terms(self.columns).tolist()
            value = given_up + self.objective.penalty * left
            stalled = 0 if value < lowest * (1 - PAPER_MIN_GAIN) else stalled + 1
            lowest = min(value, lowest)

    def _logits(self, rows: Tensor) -> Tensor:
        return self.objective.scores[rows] + self.residual(self.users[rows, None], self.objective.items[rows])

    @torch.no_grad()
    def _rank(self, rows: Tensor) -> None:
        for block in rows.split(CPU_BLOCK):
            self.columns[block] = self._logits(block).topk(self.columns.shape[1]).indices

    def _surrogate(self, rows: Tensor) -> Tensor:
        """A sum whose gradient is the sampled policy gradient."""
        objective = self.objective
        logits = self._logits(rows)
        values = objective.gains[rows] - objective.slot_costs(objective.coverage(self.columns))[objective.items[rows]]
        odds = policy.odds_of(logits.detach() / PAPER_TEMPERATURE)
        gradient = policy.reward_gradient(odds, values, objective.filled[rows], PAPER_SAMPLES, self.noise)
        return (logits * (gradient * objective.stake)).sum()
