"""Boost's result as a problem for Flow."""

from dataclasses import dataclass

import numpy as np

from fairviz.core.arrays import EMPTY, Array, listed_in, slots
from fairviz.core.scores import Scores
from fairviz.fairness.metrics.disparity import coverage_of
from fairviz.methods.boost.search import Solution
from fairviz.methods.boost.tuning import HANDED_DEPTH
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
        supply, users, items, scores = offers.supply, offers.users(), offers.items, offers.scores
        utility = self._from_standardised(users, items, scores)
        near = np.flatnonzero((utility > -np.log(HANDED_DEPTH * (supply + 0.5))[users]) | self.table.head_only)
        near = near[np.argsort(users[near].astype(np.int64) << 32 | items[near])]
        return users[near], items[near].astype(np.int32), utility[near]


def boosted_problem(problem: Problem, solution: Solution) -> Problem:
    """On the model's own scores, Flow would undo Boost to win back the score that it gave up."""
    scores, scale = problem.scores, problem.baseline.utility_at_stake / problem.baseline.standardised_at_stake
    boosted = _BoostedScores(
        scores.table, scores.choices, scores.profile, scores.device, solution, scale, given_moments=scores.moments
    )
    counted = problem.listings.counts(problem.pairs, problem.coverage)
    owed = problem if counted.all() else problem.about(np.flatnonzero(counted))
    return owed.starting_from(solution.lists, boosted)


def within_bounds(lists: Array, fallback: Array, low: Array, high: Array) -> Array:
    """Flow may miss a few quotas. Users who took an item past its bounds get back the lists that kept them."""
    lists = lists.copy()
    while True:
        coverage = coverage_of(lists, len(low))
        gained = (coverage > high)[lists] & (lists != EMPTY) & ~listed_in(lists, fallback)
        lost = (coverage < low)[fallback] & (fallback != EMPTY) & ~listed_in(fallback, lists)
        if not (users := (gained | lost).any(axis=1)).any():
            return lists
        lists[users] = fallback[users]
