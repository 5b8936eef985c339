"""Boost's result as a problem for Flow."""

from dataclasses import dataclass

import numpy as np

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
    """Flow may miss a few quotas. Users who took an item past its bounds get back the lists that kept them."""
    lists = lists.copy()
    is_gained = (lists != EMPTY) & ~listed_in(lists, fallback)
    is_lost = (fallback != EMPTY) & ~listed_in(fallback, lists)
    changed = np.flatnonzero(is_gained.any(axis=1))
    while True:
        coverage = coverage_of(lists, len(low))
        too_many = (coverage > high)[lists[changed]] & is_gained[changed]
        too_few = (coverage < low)[fallback[changed]] & is_lost[changed]
        is_at_fault = (too_many | too_few).any(axis=1)
        if not is_at_fault.any():
            return lists
        lists[changed[is_at_fault]] = fallback[changed[is_at_fault]]
        changed = changed[~is_at_fault]
