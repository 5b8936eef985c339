"""The scoring pass that finds the slots which Boost's offers lack, and so proves its bound."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, inserted
from fairviz.core.compute.device import backend
from fairviz.core.compute.factors import Factors
from fairviz.core.progress import Progress
from fairviz.core.scores import Scores
from fairviz.methods.boost.offers import Offers

# A partial pass is made only if it scores less than this share of all cells.
WORTH_A_PART = 0.6


class FullPass(NamedTuple):
    """At these `boosts`, no slot outside the offers scored above its user's entry in `cutoffs`."""

    boosts: Array
    cutoffs: Array


def with_best_of_the_rest(
    scores: Scores, offers: Offers, boosts: Array, bars: Array, last: FullPass | None, depth: int, progress: Progress
) -> tuple[Offers, FullPass | None]:
    """The offers then hold every user's best items at these boosts. Each user has a list's worth above their bar."""
    if scores.table.head_only:
        return offers, None
    starts, known = _joined(offers.starts, offers.items, scores.table.seen_starts, scores.table.seen_items)
    skipped = sparse.csr_array((np.ones(len(known), bool), known, starts), (len(bars), len(boosts)))
    users, items = scores.boosted_vectors(boosts)
    movable = scores.table.movable.copy()
    best_of = backend(scores.device).top_items
    doubtful = None if last is None else _doubtful(boosts - last.boosts, bars - last.cutoffs)
    if doubtful is None:
        found, values = best_of(Factors(users, items, skipped, movable), depth, progress)
        return _with(offers, found, values - boosts[found]), FullPass(boosts, values[:, -1])
    risen, near = doubtful
    found = np.full((len(bars), depth), EMPTY, np.int32)
    values = np.zeros(found.shape, np.float32)
    if len(risen):
        places, values = best_of(Factors(users, items[risen], skipped[:, risen], movable[risen]), depth, progress)
        found = np.append(risen, EMPTY).astype(np.int32)[places]
    if len(near):
        found[near], values[near] = best_of(Factors(users[near], items, skipped[near], movable), depth, progress)
    return _with(offers, found, values - boosts[found]), last


def _doubtful(rises: Array, margins: Array) -> tuple[Array, Array] | None:
    """A slot can have passed its user's bar only if its item has risen by more than that user's margin.

    Returns the items and the users that cover all such slots most cheaply, or None if that saves little.
    """
    levels = np.quantile(rises, np.linspace(0.4, 1, 31))
    costs = [np.mean(rises > level) + np.mean(margins < level) for level in levels]
    if min(costs) > WORTH_A_PART:
        return None
    level = levels[np.argmin(costs)]
    return np.flatnonzero(rises > level), np.flatnonzero(margins < level)


def _with(offers: Offers, items: Array, scores: Array) -> Offers:
    is_found = items != EMPTY
    more_starts = np.append(0, np.cumsum(is_found.sum(axis=1)))
    starts, all_items = _joined(offers.starts, offers.items, more_starts, items[is_found])
    all_scores = _joined(offers.starts, offers.scores, more_starts, scores[is_found])[1]
    return offers._replace(starts=starts, items=all_items, scores=all_scores)


def _joined(starts: Array, values: Array, more_starts: Array, more: Array) -> tuple[Array, Array]:
    """Each group's values, followed by its further ones."""
    return starts + more_starts, inserted(values, np.repeat(starts[1:], np.diff(more_starts)), more)
