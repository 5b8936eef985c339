"""Today's lists under the model's scores: what the loss of any other lists is measured against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairviz.core.arrays import EMPTY, Array, closed_up, holds, listed_in, pack_lists, refilled, slots
from fairviz.core.compute.device import explain_full_device
from fairviz.core.counted_scores import scores_without_survey
from fairviz.core.memo import kept, read_only
from fairviz.core.progress import Progress, silent
from fairviz.core.rules import Rules
from fairviz.core.scores import Scores, list_totals, scores_for
from fairviz.fairness.metrics.disparity import coverage_of
from fairviz.fairness.reach import Reach


@dataclass(frozen=True, eq=False)
class Baseline:
    """One set of lists under one model. What follows from those alone, whatever α and β are, is kept on it."""

    lists: Array
    scores: Scores
    # Of the places in a list. With them, coverage and losses count a place by its weight.
    weights: Array | None = None
    # How often each list counts, in coverage and in losses.
    traffic: Array | None = None

    @property
    def is_plain(self) -> bool:
        """Whether every slot counts as one."""
        return self.weights is None and self.traffic is None

    @property
    def least_slot(self) -> float:
        """What the least place in the least shown list adds to coverage."""
        place = 1.0 if self.weights is None else float(self.weights[-1])
        return place if self.traffic is None else place * float(self.traffic[self.traffic > 0].min())

    def total(self, by_user: Array) -> float:
        return float(by_user.sum() if self.traffic is None else by_user @ self.traffic)

    @cached_property
    def coverage(self) -> Array:
        return read_only(self.coverage_of(self.lists))

    def coverage_of(self, lists: Array) -> Array:
        return coverage_of(lists, len(self.scores.table.items), self.weights, self.traffic)

    @cached_property
    def stakes(self) -> Array:
        """How much better each user's list is than a random one."""
        return read_only(self.scores.utility_over_random(self.lists, self.weights))

    @cached_property
    def utility_at_stake(self) -> float:
        return max(self.total(self.stakes), 1e-9)

    @cached_property
    def standardised_total(self) -> float:
        """Over the slots that can move."""
        movable = np.where(self.scores.table.movable[self.lists], self.lists, EMPTY)
        return self.total(list_totals(self.scores.standardised, movable, self.weights))

    @property
    def standardised_at_stake(self) -> float:
        """Random lists have a standardised score of 0. Where all scores tie, fairness must still be worth something."""
        return max(self.standardised_total, 0.01 * self.total(np.full(len(self.lists), self.lists.shape[1])))

    def standardised_loss(self, lists: Array) -> float:
        """Like score loss, in standardised scores."""
        return self._fall(self.scores.standardised, lists) / self.standardised_at_stake

    def score_loss(self, lists: Array) -> float:
        """The fall in summed utility, as a share of the gap between these lists and random ones."""
        return self._fall(self.scores.utility, lists) / self.utility_at_stake

    def user_losses(self, lists: Array) -> Array:
        """Each user's own score loss."""
        fall = self.scores.list_utility(self.lists, self.weights) - self.scores.list_utility(lists, self.weights)
        return np.where(np.abs(fall) > 1e-9, fall, 0) / np.maximum(self.stakes, 1e-9)

    def _fall(self, value: Callable[[Array, Array], Array], lists: Array) -> float:
        if not self.is_plain:
            old, new = (np.where(self.lists != lists, each, EMPTY) for each in (self.lists, lists))
            return self.total(list_totals(value, old, self.weights) - list_totals(value, new, self.weights))
        users, removed, added = changed_slots(self.lists, lists).T
        return float(value(users, removed).sum(dtype=float) - value(users, added).sum(dtype=float))


@kept(4)
def baseline_of(reach: Reach, device: str, ranked: bool, surveyed: bool, progress: Progress = silent) -> Baseline:
    """Only a `ranked` one heeds rank weight and traffic. One that is not `surveyed` counts ranks on demand."""
    if ranked and reach.is_plain:
        return baseline_of(reach, device, False, surveyed, progress)
    with explain_full_device(device):
        scores = (scores_for if surveyed else scores_without_survey)(reach.dataset, reach.k, device, progress)
    lists = _without_blocked(read_only(reach.lists), scores, reach.dataset.rules)
    if not ranked:
        return Baseline(lists, scores)
    return Baseline(lists, scores, read_only(reach.weights), read_only(reach.traffic))


def _without_blocked(lists: Array, scores: Scores, rules: Rules) -> Array:
    """Supplied lists may hold blocked items. Each gives way to the user's next best, and pinned ones stay put."""
    is_blocked = rules.blocked[lists] & (lists != EMPTY)
    if not is_blocked.any():
        return lists
    users, items, utility = scores.head()
    spare = np.flatnonzero(scores.may_offer(users, items) & ~holds(lists, users, items))
    spare = spare[np.lexsort((-utility[spare], users[spare]))]
    is_pinned = rules.pinned[lists] & (lists != EMPTY)
    others = [np.where(is_blocked | is_pinned, EMPTY, lists), pack_lists(users[spare], items[spare], *lists.shape)]
    return read_only(closed_up(refilled(lists, is_pinned | (lists == EMPTY), closed_up(np.hstack(others)))))


def changed_slots(before: Array, after: Array) -> Array:
    """Rows of user, item out and item in, pairing what each list lost with what it gained."""
    lost = (before != EMPTY) & ~listed_in(before, after)
    gained = (after != EMPTY) & ~listed_in(after, before)
    # Two supplied sets of lists may differ in length; what has no partner is no swap.
    n_swaps = np.minimum(lost.sum(axis=1), gained.sum(axis=1))[:, None]
    users, removed = slots(np.where(lost & (lost.cumsum(axis=1) <= n_swaps), before, EMPTY))
    _, added = slots(np.where(gained & (gained.cumsum(axis=1) <= n_swaps), after, EMPTY))
    return np.column_stack([users, removed, added])
