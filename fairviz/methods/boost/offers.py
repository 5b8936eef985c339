"""The slots that Boost chooses among."""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import EMPTY, Array, as_rows, helper, kernel, span
from fairviz.core.memo import kept
from fairviz.fairness.changes.baseline import Baseline
from fairviz.fairness.metrics.harm import harm
from fairviz.methods.boost.starting import start_of
from fairviz.methods.boost.tuning import NEAR_DEPTH
from fairviz.methods.pool import Pool, slot_pool
from fairviz.methods.problem import Problem

# The score of a slot that may not be taken.
BARRED = -1000.0


class Clashes(NamedTuple):
    """Sets of one user's slots that hold copies. At most one of each set is taken."""

    user_starts: Array
    starts: Array
    slots: Array


class Offers(NamedTuple):
    """Each user's slots, with their standardised scores, and how many of them the user takes.

    Under a rank weight, each user has a row of `weights`: those of the places to fill, greatest first.
    """

    supply: Array
    starts: Array
    items: Array
    scores: Array
    weights: Array
    clashes: Clashes
    # How often each user's list counts.
    traffic: Array

    def users(self) -> Array:
        return np.repeat(np.arange(len(self.supply), dtype=np.int32), np.diff(self.starts))


@kept()
def _usual_offers(baseline: Baseline) -> Offers:
    return _offers_of(baseline, slot_pool(baseline))


def first_offers(problem: Problem) -> Offers:
    users, items, _ = start_of(problem)
    if not len(users):
        return _usual_offers(problem.baseline)
    return _offers_of(problem.baseline, slot_pool(problem.baseline).extended(problem.scores, users, items))


def _offers_of(baseline: Baseline, pool: Pool) -> Offers:
    scores = baseline.scores.standardised(pool.users, pool.items)
    weights = np.empty((0, 0))
    if baseline.weights is not None:
        is_free = (baseline.lists != EMPTY) & baseline.scores.table.movable[baseline.lists]
        weights = -np.sort(-baseline.weights * is_free, axis=1)
    no_clashes = Clashes(np.zeros(len(pool.supply) + 1, np.int64), np.zeros(1, np.int64), np.empty(0, np.int64))
    traffic = np.ones(len(pool.supply)) if baseline.traffic is None else baseline.traffic.astype(float)
    return Offers(pool.supply, pool.user_starts, pool.items.astype(np.uint32), scores, weights, no_clashes, traffic)


def within_reach(problem: Problem, offers: Offers, boosts: Array, bars: Array) -> Offers:
    """The slots that one round could take: today's, those near a user's bar, and all of an item that may rise."""
    baseline = problem.baseline
    lag = np.log(NEAR_DEPTH) * baseline.standardised_at_stake / baseline.utility_at_stake
    may_rise = (boosts > 0) | (harm(problem.coverage, problem.rule).dues > 0)
    lifted = np.where(may_rise, np.inf, boosts + lag)
    starts, items, scores = _reaching(offers, lifted, bars, as_rows(problem.lists))
    return offers._replace(starts=starts, items=items, scores=scores)


@kernel
def _reaching(offers: Offers, boosts: Array, bars: Array, lists: Array) -> tuple[Array, Array, Array]:
    starts = np.zeros_like(offers.starts)
    items = np.empty_like(offers.items)
    scores = np.empty_like(offers.scores)
    # The last user whose list holds each item. An empty slot marks the spare entry at the end.
    holders = np.full(len(boosts) + 1, -1)
    size = 0
    for user in range(len(bars)):
        for place in range(lists.shape[1]):
            holders[lists[user, place]] = user
        for slot in span(offers.starts, user):
            item = offers.items[slot]
            items[size] = item
            scores[size] = offers.scores[slot]
            size += (offers.scores[slot] + boosts[item] > bars[user]) | (holders[item] == user)
        starts[user + 1] = size
    return starts, items[:size], scores[:size]


@helper
def bar_clashing(offers: Offers, user: int, values: Array) -> None:
    """`values` has an entry for each of the user's slots. Of each set of copies, only the best keeps its own."""
    clashes = offers.clashes
    start = offers.starts[user]
    for clash in span(clashes.user_starts, user):
        best = clashes.slots[clashes.starts[clash]] - start
        for entry in range(clashes.starts[clash] + 1, clashes.starts[clash + 1]):
            place = clashes.slots[entry] - start
            if values[place] > values[best]:
                values[best] = 100 * BARRED
                best = place
            else:
                values[place] = 100 * BARRED


@helper
def weight_of(offers: Offers, user: int, place: int) -> float:
    if place >= offers.supply[user]:
        return 0.0
    return offers.weights[user, place] if len(offers.weights) else 1.0
