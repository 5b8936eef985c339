"""ER's objective (Eq. 8): accuracy given up + λ · c · (excess disparity / that before), plus a hiding term."""

import numpy as np
import torch
from torch import Tensor

from fairviz.base.arrays import EMPTY, Array, order_by_group, order_within, positions_in_group, slots
from fairviz.mitigation.pool import slot_pool
from fairviz.mitigation.problem import PENALTY_SCALE, Problem

# Hiding every shown item would cost this many times the whole original disparity.
HIDING_COST = 4.0
EXTRA_BEST, FAN_PLACES = 26, 14


def candidate_items(problem: Problem) -> Array:
    """Each user's best items, then places for the items that rank this user highly, so the tail can rise."""
    n_users, k = problem.lists.shape
    pool = slot_pool(problem.baseline)
    is_best = pool.utility >= -np.log(k + EXTRA_BEST + 0.5)
    by_item = order_by_group(pool.items, pool.item_starts)
    by_item = by_item[order_within(pool.item_starts, -pool.utility[by_item])]
    place_among_fans = np.empty(len(by_item))
    place_among_fans[by_item] = positions_in_group(pool.items[by_item], pool.shape[1])
    priority = np.where(is_best | pool.current, -1e3 - pool.utility - 1e3 * pool.current, place_among_fans)
    order = order_within(pool.user_starts, priority)
    users, items = pool.users[order], pool.items[order]
    places = positions_in_group(users, n_users)
    candidates = np.full((n_users, max(min(k + EXTRA_BEST + FAN_PLACES, places.max(initial=0) + 1), k)), EMPTY)
    kept = places < candidates.shape[1]
    candidates[users[kept], places[kept]] = items[kept]
    return candidates


class Objective:
    """All of it lives on the device. The first columns of `items` are the user's original list."""

    def __init__(self, problem: Problem, lam: float, *, hiding_is_free: bool) -> None:
        scores, lists = problem.scores, problem.lists
        self.device = torch.device(scores.device)
        candidates = candidate_items(problem)
        standardised = np.full(candidates.shape, -np.inf, np.float32)
        standardised[candidates != EMPTY] = scores.standardised(*slots(candidates))
        self.is_open = (lists != EMPTY) & scores.table.movable[lists]
        filled = np.arange(lists.shape[1]) < self.is_open.sum(axis=1, keepdims=True)

        self.items, self.scores = self._put(candidates.clip(min=0)), self._put(standardised)
        self.filled, self.original = self._put(filled), self._put(problem.coverage.astype(np.float32))
        # Random lists have a standardised score of 0, so this is the gap between the lists and chance.
        self.original_accuracy = float(standardised[:, : lists.shape[1]][filled].sum())
        self.stake = max(abs(self.original_accuracy), 1e-9)
        self.gains = self.scores.nan_to_num(neginf=0) / self.stake
        pairs, tolerance = problem.pairs, problem.tolerance
        self.first, self.second = self._put(pairs.first.astype(np.int64)), self._put(pairs.second.astype(np.int64))
        self.betas = self._put((tolerance.numerators / tolerance.denominator).astype(np.float32))
        self.excess_before = problem.violations(lists).excess
        self.penalty = lam * PENALTY_SCALE
        self.protected = (self.original > 0) & self._put(scores.table.movable) & (not hiding_is_free)
        self.hiding_cost = self.penalty * HIDING_COST / np.count_nonzero(problem.coverage)

    def _put(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self.device)

    def coverage(self, columns: Tensor) -> Tensor:
        """Of lists given as users × k columns of `items`."""
        items = self.items.gather(1, columns).ravel()
        return torch.zeros_like(self.original).index_add_(0, items, self.filled.ravel().float())

    def _excess(self, coverage: Tensor) -> tuple[Tensor, Tensor]:
        one, other = coverage.index_select(0, self.first), coverage.index_select(0, self.second)
        high = torch.maximum(one, other).clamp_(min=1)
        gap = (one - other) / high
        return (gap.abs() - self.betas).relu_(), gap.sign_().div_(high)

    def terms(self, columns: Tensor) -> Tensor:
        """The objective, accuracy given up, the share of excess disparity left, and items hidden."""
        coverage = self.coverage(columns)
        given_up = self.original_accuracy / self.stake - (self.gains.gather(1, columns) * self.filled).sum()
        left = self._excess(coverage)[0].sum() / self.excess_before
        hidden = (self.protected & (coverage == 0)).sum()
        return torch.stack([given_up + self.penalty * left + self.hiding_cost * hidden, given_up, left, hidden])

    def slot_costs(self, coverage: Tensor) -> Tensor:
        """∂ penalty / ∂ coverage. CD's denominator is held constant: its true derivative stalls at 0."""
        excess, slopes = self._excess(coverage)
        slopes = slopes * (excess > 0)
        costs = torch.zeros_like(coverage).index_add_(0, self.first, slopes).index_add_(0, self.second, -slopes)
        costs *= self.penalty / self.excess_before
        # An item in its last list is not pushed down: it would flicker between hidden and shown.
        held_back = torch.where(coverage < 1, self.hiding_cost, costs.clamp(0, self.hiding_cost))
        return costs - held_back * (self.protected & (coverage <= 1))
