"""Boost's result as a problem for Flow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, listed_in, slots
from fairviz.core.scores import Scores
from fairviz.fairness.metrics.disparity import coverage_of
from fairviz.methods.boost.search import Solution
from fairviz.methods.boost.tuning import HANDED_DEPTH, HANDED_FANS
from fairviz.methods.problem import Problem


@dataclass(frozen=True, eq=False)
class _BoostedScores(Scores):
    """Utility is the boosted standardised score, at the scale and level of the ranks that Flow was tuned on."""

    solution: Solution
    scale: float

    def _from_standardised(self, users: Array, items: Array, standardised: Array) -> Array:
        margins = self.scale * (standardised + self.solution.boosts[items] - self.solution.duals.bars[users])
        return np.clip(margins, -50, 50) - np.log(self.solution.offers.supply[users] + 0.5)

    def utility(self, users: Array, items: Array) -> Array:
        return self._from_standardised(users, items, self.standardised(users, items))

    def utility_over_random(self, lists: Array, weights: Array | None = None) -> Array:
        users, items = slots(lists)
        return self.scale * np.bincount(users, self.standardised(users, items), len(lists))

    def head(self) -> tuple[Array, Array, Array]:
        offers = self.solution.offers
        users = offers.users()
        margins = (
            offers.scores + self.solution.boosts.astype(np.float32)[offers.items] - self.solution.duals.bars[users]
        )
        near = np.flatnonzero((margins > -np.log(HANDED_DEPTH) / self.scale) | self.table.head_only)
        near = near[np.argsort(users[near].astype(np.int64) << 32 | offers.items[near])]
        users = users[near]
        items = offers.items[near].astype(np.int32)
        return users, items, self._from_standardised(users, items, offers.scores[near])


def boosted_problem(problem: Problem, solution: Solution) -> Problem:
    """On the model's own scores, Flow would undo Boost to win back the score that it gave up."""
    scores = problem.scores
    scale = problem.baseline.utility_at_stake / problem.baseline.standardised_at_stake
    has_pair = problem.pairs.per_item() > 0
    profile = scores.profile._replace(fans=np.where(has_pair[:, None], scores.profile.fans[:, :HANDED_FANS], EMPTY))
    boosted = _BoostedScores(
        scores.table, scores.choices, profile, scores.device, solution, scale, given_moments=scores.moments
    )
    counted = problem.listings.counts(problem.pairs, problem.coverage)
    owed = problem if counted.all() else problem.about(np.flatnonzero(counted))
    return owed.starting_from(solution.lists, boosted)


def within_bounds(lists: Array, fallback: Array, low: Array, high: Array) -> Array:
    """Flow may miss a few quotas. As few users as it takes get back the lists that kept the bounds.

    Each of those may push another item past its bound, so those who push none go first.
    """
    lists = lists.copy()
    gained = np.where(listed_in(lists, fallback), EMPTY, lists)
    lost = np.where(listed_in(fallback, lists), EMPTY, fallback)
    coverage = coverage_of(lists, len(low))
    changed = np.flatnonzero((gained != EMPTY).any(axis=1))
    while True:
        pushed = _slots_with(gained[changed], coverage <= low) + _slots_with(lost[changed], coverage >= high)
        mildest_first = changed[np.argsort(pushed.sum(axis=1), kind="stable")]
        givers = _first_holders(gained, mildest_first, coverage - high)
        takers = _first_holders(lost, mildest_first, low - coverage)
        undone = np.union1d(givers, takers)
        if not len(undone):
            return lists
        lists[undone] = fallback[undone]
        coverage += coverage_of(lost[undone], len(low)) - coverage_of(gained[undone], len(low))
        changed = np.setdiff1d(changed, undone, assume_unique=True)


def _slots_with(lists: Array, amounts: Array) -> Array:
    """1 in each slot whose item has an amount above 0."""
    return ((amounts > 0)[lists] & (lists != EMPTY)).astype(np.int8)


def _first_holders(lists: Array, users: Array, amounts: Array) -> Array:
    """For each item, as many of these users as its amount: the first who have it in their list."""
    rows, columns = np.nonzero(_slots_with(lists[users], amounts))
    items = lists[users[rows], columns]
    turns = pd.Series(items).groupby(items).cumcount().to_numpy()
    return users[rows[turns < amounts[items]]]
