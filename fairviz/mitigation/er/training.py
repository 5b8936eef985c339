"""Training ER's policy by the score-function gradient, and keeping its best checkpoint."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from fairviz.base.arrays import Array
from fairviz.base.progress import Progress, Step
from fairviz.compute.device import one_torch_thread
from fairviz.mitigation.er.objective import Objective
from fairviz.mitigation.er.policy import NeuralResidual, Noise, OffsetResidual, odds_of, reward_gradient
from fairviz.mitigation.outcome import Outcome
from fairviz.mitigation.problem import Problem

# Few users make noisy gradients and cheap steps, so they get more and smaller ones.
FEWEST_STEPS, MOST_STEPS, USER_STEPS = 80, 240, 400_000
LIVE_SAMPLES, LIVE_RATE, MOMENTUM = 4, 0.05, 0.7
FIRST_TEMPERATURE, LAST_TEMPERATURE = 0.15, 0.02
PAPER_SAMPLES, PAPER_BATCH, PAPER_RATE, PAPER_PATIENCE, PAPER_MIN_GAIN = 30, 256, 0.001, 5, 0.01
PAPER_FEWEST_BATCHES = 8
# On a CPU, blocks are small enough to stay in its cache.
CPU_BLOCK, DEVICE_BLOCK = 2048, 65536


def _rows(users: Tensor, *tables: Tensor) -> list[Tensor]:
    """`table[users]` for each table, which on a CPU takes several times as long."""
    return [table.index_select(0, users) for table in tables]


class _Trainer:
    def __init__(self, problem: Problem, objective: Objective, paper: bool, seed: int) -> None:
        table, self.objective, self.paper = problem.scores.table, objective, paper
        residual = NeuralResidual(table.users, table.items, seed) if paper else OffsetResidual(len(table.items))
        self.residual = residual.to(objective.device)
        self.random = torch.Generator(objective.device).manual_seed(seed)
        self.users = torch.arange(len(problem.lists), device=objective.device)
        self.block = CPU_BLOCK if objective.device.type == "cpu" or self.paper else DEVICE_BLOCK
        draws = PAPER_SAMPLES * PAPER_BATCH if self.paper else LIVE_SAMPLES * min(self.block, len(self.users))
        self.noise = Noise(draws * objective.items.shape[1], seed, objective.device)
        self.k = problem.lists.shape[1]
        self.columns = torch.arange(self.k, device=objective.device).repeat(len(self.users), 1)
        # Adam by hand for a list of tensors: importing torch's optimisers takes longer than a whole run.
        self.moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in self.residual.parameters()]
        self.n_updates = 0

    def logits(self, users: Tensor) -> Tensor:
        scores, items = _rows(users, self.objective.scores, self.objective.items)
        return scores + self.residual(users[:, None], items)

    @torch.no_grad()
    def rank(self, users: Tensor) -> None:
        for block in users.split(self.block):
            self.columns[block] = self.logits(block).topk(self.k).indices

    def learn(self, users: Tensor, temperature: float, n_samples: int, rate: float) -> None:
        objective = self.objective
        costs = objective.slot_costs(objective.coverage(self.columns))
        self.residual.zero_grad()
        for block in users.split(self.block):
            logits = self.logits(block)
            gains, items, filled = _rows(block, objective.gains, objective.items, objective.filled)
            values = gains - costs.index_select(0, items.ravel()).view_as(items)
            odds = odds_of(logits.detach() / temperature)
            gradient = reward_gradient(odds, values, filled, n_samples, self.noise)
            # The same as `logits.backward(…)`, whose first call spends 0.3 s importing sympy.
            (logits * (gradient * objective.stake)).sum().backward()
        self._ascend(rate)
        self.rank(users)

    @torch.no_grad()
    def _ascend(self, rate: float) -> None:
        self.n_updates += 1
        for parameter, (mean, square) in zip(self.residual.parameters(), self.moments, strict=True):
            assert parameter.grad is not None
            mean.lerp_(parameter.grad, 1 - MOMENTUM)
            square.lerp_(parameter.grad.square(), 0.01)
            size = (square / (1 - 0.99**self.n_updates)).sqrt() + 1e-6
            parameter.addcdiv_(mean, size, value=rate / (1 - MOMENTUM**self.n_updates))

    def live_steps(self) -> Iterator[float]:
        n_steps = min(max(USER_STEPS // len(self.users), FEWEST_STEPS), MOST_STEPS)
        rate = LIVE_RATE * (FEWEST_STEPS / n_steps) ** 0.75
        for step in range(n_steps):
            done = step / (n_steps - 1)
            temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** done
            self.learn(self.users, temperature, LIVE_SAMPLES, rate * (1 - 0.95 * done))
            yield done

    def paper_steps(self, progress: Progress) -> Iterator[float]:
        """One step is one pass over the users, or several where one would be too few batches to learn from."""
        stalled, n_passes = 0, math.ceil(PAPER_FEWEST_BATCHES * PAPER_BATCH / len(self.users))
        lowest = self.objective.penalty
        while stalled < PAPER_PATIENCE:
            for _ in range(min(n_passes, PAPER_FEWEST_BATCHES)):
                order = torch.randperm(len(self.users), generator=self.random, device=self.users.device)
                for batch in order.split(PAPER_BATCH):
                    progress(Step("Training ER", stalled / PAPER_PATIENCE))
                    self.learn(batch, FIRST_TEMPERATURE, PAPER_SAMPLES, PAPER_RATE)
            self.rank(self.users)
            yield stalled / PAPER_PATIENCE
            # The paper's rule looks at the paper's objective, which has no term for hiding.
            _, given_up, left, _ = self.objective.terms(self.columns).tolist()
            value = given_up + self.objective.penalty * left
            stalled, lowest = 0 if value < lowest * (1 - PAPER_MIN_GAIN) else stalled + 1, min(value, lowest)


def train_policy(
    problem: Problem, objective: Objective, paper: bool, seed: int, progress: Progress
) -> tuple[Outcome, Callable[[Array, Array], Array]]:
    trainer = _Trainer(problem, objective, paper, seed)
    residual = trainer.residual
    best = float(objective.terms(trainer.columns)[0])
    best_columns, best_state = trainer.columns.clone(), [p.detach().clone() for p in residual.parameters()]
    curve = [{"step": 0.0, "objective": best, "accuracy_given_up": 0.0, "disparity_left": 1.0}]
    with one_torch_thread() if len(problem.lists) <= CPU_BLOCK and not trainer.paper else nullcontext():
        for done in trainer.paper_steps(progress) if trainer.paper else trainer.live_steps():
            value, given_up, left, _ = objective.terms(trainer.columns).tolist()
            if value < best:
                best = value
                best_columns, best_state = trainer.columns.clone(), [p.detach().clone() for p in residual.parameters()]
            point = {"objective": value, "accuracy_given_up": given_up, "disparity_left": left}
            curve.append({"step": len(curve)} | point)
            progress(Step("Training ER", done, curve[-1]))
    for parameter, kept in zip(residual.parameters(), best_state, strict=True):
        parameter.data = kept

    @torch.no_grad()
    def policy_score(users: Array, items: Array) -> Array:
        pair = (torch.as_tensor(part.astype(np.int64), device=objective.device).split(2**16) for part in (users, items))
        learned = torch.cat([residual(*block) for block in zip(*pair, strict=True)])
        return problem.scores.standardised(users, items) + learned.cpu().numpy()

    lists = problem.lists.copy()
    lists[objective.is_open] = objective.items.gather(1, best_columns)[objective.filled].cpu().numpy()
    return Outcome(lists, curve=tuple(curve)), policy_score
