"""The slots that Boost chooses among, and the scoring pass that finds those it lacks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, helper, inserted, span
from fairviz.core.compute.device import backend
from fairviz.core.compute.factors import Factors
from fairviz.core.memo import kept
from fairviz.core.progress import Progress
from fairviz.fairness.baseline import Baseline
from fairviz.methods.pool import slot_pool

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

    def users(self) -> Array:
        return np.repeat(np.arange(len(self.supply), dtype=np.int32), np.diff(self.starts))


@kept()
def first_offers(baseline: Baseline) -> Offers:
    pool = slot_pool(baseline)
    scores = baseline.scores.standardised(pool.users, pool.items)
    weights = np.empty((0, 0))
    if baseline.weights is not None:
        is_free = (baseline.lists != EMPTY) & baseline.scores.table.movable[baseline.lists]
        weights = -np.sort(-baseline.weights * is_free, axis=1)
    no_clashes = Clashes(np.zeros(len(pool.supply) + 1, np.int64), np.zeros(1, np.int64), np.empty(0, np.int64))
    return Offers(pool.supply, pool.user_starts, pool.items.astype(np.uint32), scores, weights, no_clashes)


def with_best_of_the_rest(baseline: Baseline, offers: Offers, boosts: Array, depth: int, progress: Progress) -> Offers:
    """With each user's `depth` best other items by boosted score."""
    scores, shape = baseline.scores, (len(offers.supply), len(boosts))
    if scores.table.head_only:
        return offers
    starts, known = _joined(offers.starts, offers.items, scores.table.seen_starts, scores.table.seen_items)
    skipped = sparse.csr_array((np.ones(len(known), bool), known, starts), shape)
    items, values = backend(scores.device).top_items(
        Factors(*scores.boosted_vectors(boosts), skipped, scores.table.movable.copy()), depth, progress
    )
    found = items != EMPTY
    found_starts = np.append(0, np.cumsum(found.sum(axis=1)))
    starts, all_items = _joined(offers.starts, offers.items, found_starts, items[found])
    found_scores = (values - boosts[items])[found]
    all_scores = _joined(offers.starts, offers.scores, found_starts, found_scores)[1]
    return offers._replace(starts=starts, items=all_items, scores=all_scores)


@helper
def bar_clashing(offers: Offers, user: int, values: Array) -> None:
    """`values` has an entry for each of the user's slots. Of each set of copies, only the best keeps its own."""
    clashes, start = offers.clashes, offers.starts[user]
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


def _joined(starts: Array, values: Array, more_starts: Array, more: Array) -> tuple[Array, Array]:
    """Each group's values, followed by its further ones."""
    return starts + more_starts, inserted(values, np.repeat(starts[1:], np.diff(more_starts)), more)
