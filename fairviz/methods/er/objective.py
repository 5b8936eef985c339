"""ER's objective (Eq. 8): accuracy given up + λ · c · (excess disparity / that before), plus a hiding term."""

import numpy as np
import torch
from torch import Tensor

from fairviz.core.arrays import EMPTY, Array, listed_in, slots
from fairviz.methods.er.candidates import around_targets, candidate_items
from fairviz.methods.pool import slot_pool
from fairviz.methods.problem import PENALTY_SCALE, Problem

# Hiding every shown item that is trained would cost this many times the whole original disparity.
HIDING_COST = 4.0
# The gap, in lists, over which the slope of a smoothed penalty grows from none to all.
SMOOTHING = 0.5
# Training overprices hiding. At the plain price, a large group of look-alikes sinks out of sight before any can rise.
HOLD = 8.0


class Objective:
    """All of it lives on the device, with a row for each of `users`, those with most candidates first.

    The first columns of `items` are the user's listed items that may move. With `on_targets`, only the items of the
    problem's pairs are `trained`, and only users with one of them among their candidates get a row.
    """

    def __init__(self, problem: Problem, lam: float, *, hiding_is_free: bool, on_targets: bool = False) -> None:
        scores = problem.scores
        pairs = problem.pairs
        rule = problem.rule
        self.device = torch.device(scores.device)
        self._lists = problem.lists
        candidates = candidate_items(problem.baseline)
        trained = np.full(pairs.n_items, not on_targets)
        if on_targets:
            trained[pairs.first] = trained[pairs.second] = True
            candidates = around_targets(candidates, slot_pool(problem.baseline).supply, trained)
        widths = (candidates != EMPTY).sum(axis=1)
        self.users = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths)]
        self.widths, candidates = widths[self.users], candidates[self.users, : widths.max()]
        rows, items = slots(candidates)
        standardised = np.full(candidates.shape, -np.inf, np.float32)
        standardised[candidates != EMPTY] = scores.standardised(self.users[rows], items)
        self._is_open = listed_in(problem.lists[self.users], candidates)
        n_open = self._is_open.sum(axis=1, keepdims=True)
        filled = np.arange(n_open.max(initial=0)) < n_open

        self.items, self.scores = self._put(candidates.clip(min=0).astype(np.int64)), self._put(standardised)
        self.filled, self.trained = self._put(filled), self._put(trained)
        self.original = self._put(problem.coverage.astype(np.float32))
        moving = np.bincount(problem.lists[self.users][self._is_open], minlength=pairs.n_items)
        self.settled = self._put((problem.coverage - moving).astype(np.float32))
        self.stake = problem.baseline.standardised_at_stake
        self.gains = self.scores.nan_to_num(neginf=0) / self.stake
        self.original_gains = self.gains[:, : filled.shape[1]]
        self.first, self.second = self._put(pairs.first.astype(np.int64)), self._put(pairs.second.astype(np.int64))
        dues = [rule.to_second] if rule.is_even else [rule.to_second, rule.to_first]
        self._betas = [self._put(((rule.scale - due) / rule.scale).astype(np.float32)) for due in dues]
        self.excess_before = problem.violations(problem.lists).excess
        self.penalty = lam * PENALTY_SCALE
        self.protected = (self.original > 0) & self._put(scores.table.movable) & (not hiding_is_free)
        self.hiding_cost = self.penalty * HIDING_COST / np.count_nonzero(problem.coverage[trained])

    def _put(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self.device)

    def lists(self, columns: Tensor) -> Array:
        """Every user's list, from the chosen columns of `items`."""
        lists = self._lists.copy()
        rows = self._lists[self.users]
        rows[self._is_open] = self.items.gather(1, columns)[self.filled].cpu().numpy()
        lists[self.users] = rows
        return lists

    def coverage(self, columns: Tensor) -> Tensor:
        return self.settled.scatter_add(0, self.items.gather(1, columns).ravel(), self.filled.ravel().float())

    def _gaps(self, coverage: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's signed gap, and CD's denominator."""
        one = coverage.index_select(0, self.first)
        other = coverage.index_select(0, self.second)
        return one - other, torch.maximum(one, other).clamp_(min=1)

    def _allowed(self, gap: Tensor) -> Tensor:
        """β, or under a merit the wider gap that is allowed to the side that leads."""
        return self._betas[0] if len(self._betas) == 1 else torch.where(gap > 0, self._betas[0], self._betas[1])

    def _by_item(self, of_first: Tensor, of_second: Tensor) -> Tensor:
        sums = (
            torch.zeros_like(self.original)
            .scatter_add_(0, self.first, of_first)
            .scatter_add_(0, self.second, of_second)
        )
        return sums * (self.penalty / self.excess_before)

    def excess(self, coverage: Tensor) -> Tensor:
        gap, high = self._gaps(coverage)
        return (gap.abs() / high - self._allowed(gap)).relu_()

    def terms(self, columns: Tensor) -> Tensor:
        """The objective, accuracy given up, and the share of excess disparity left."""
        coverage = self.coverage(columns)
        given_up = ((self.original_gains - self.gains.gather(1, columns)) * self.filled).sum()
        left = self.excess(coverage).sum() / self.excess_before
        hidden = (self.protected & (coverage == 0)).sum()
        return torch.stack([given_up + self.penalty * left + self.hiding_cost * hidden, given_up, left])

    def slot_costs(self, coverage: Tensor) -> Tensor:
        """∂ penalty / ∂ coverage. CD's denominator is held constant: its true derivative stalls at 0."""
        gap, high = self._gaps(coverage)
        slopes = gap.sign() * (gap.abs() / high > self._allowed(gap)) / high
        costs = self._by_item(slopes, -slopes)
        # An item in its last list is not pushed down: it would flicker between hidden and shown.
        held_back = torch.where(coverage < 1, self.hiding_cost, costs.clamp(0, self.hiding_cost))
        return costs - held_back * (self.protected & (coverage <= 1))

    def smooth_slot_costs(self, expected: Tensor, rounding: float) -> Tensor:
        """The same for expected coverage, with no jump, so that nearly equal inputs train alike.

        Lists are whole. So a gap aims one list below what β allows, and where β allows none, `rounding` draws both
        items to a whole number: two items that each expect 4.5 lists would get 4 and 5.
        """
        gap, high = self._gaps(expected)
        allowed = self._allowed(gap) * high
        slopes = gap.sign() * ((gap.abs() - (allowed - 1).relu_()) / SMOOTHING).clamp_(0, 1) / high
        must_match = (allowed < 1) / high
        to_whole = rounding * self._by_item(must_match, must_match) * torch.sin(2 * torch.pi * expected)
        held_back = HOLD * self.hiding_cost * self.protected * ((1 - expected) / SMOOTHING).clamp_(0, 1)
        return self._by_item(slopes, -slopes) + to_whole - held_back
