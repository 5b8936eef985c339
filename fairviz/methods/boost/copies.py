"""Boost adds no copy of an item to a list that holds one. It may hand a slot from one copy to another."""

import numpy as np

from fairviz.core.arrays import EMPTY, Array, places_in, starts_of
from fairviz.methods.boost.offers import BARRED, Clashes, Offers
from fairviz.methods.problem import Problem


def with_clashes(problem: Problem, offers: Offers) -> Offers:
    copies = problem.listings.copies
    slots = np.flatnonzero((copies != EMPTY)[offers.items])
    if not len(slots):
        return offers
    users = np.searchsorted(offers.starts, slots, "right") - 1
    items = offers.items[slots]
    lists = problem.lists[users]
    is_held = (copies[lists] == copies[items, None]) & (lists != EMPTY)
    # Where a list has several copies already, or one that cannot move, no other may come in.
    is_closed = (is_held.sum(axis=1) > 1) | (is_held & ~problem.scores.table.movable[lists]).any(axis=1)
    scores = offers.scores.copy()
    scores[slots[is_closed & (lists != items[:, None]).all(axis=1)]] = BARRED

    keys = (users * len(copies) + copies[items])[~is_closed]
    order = np.argsort(keys, kind="stable")
    sets, sizes = np.unique(keys, return_counts=True)
    is_clash = sizes > 1
    clashes = Clashes(
        starts_of(sets[is_clash] // len(copies), len(offers.supply)),
        np.append(0, np.cumsum(sizes[is_clash])),
        slots[~is_closed][order][np.repeat(is_clash, sizes)],
    )
    return offers._replace(scores=scores, clashes=clashes)


def jittered(offers: Offers, temperature: float) -> Offers:
    """Copies can tie for every user, and the least change of a boost would then move all of their slots at once."""
    slots = offers.clashes.slots
    if not len(slots):
        return offers
    scores = offers.scores.copy()
    scores[slots] += np.random.default_rng(0).uniform(-temperature, temperature, len(slots))
    return offers._replace(scores=scores)


def undo_added_copies(problem: Problem, offers: Offers, held: Array) -> None:
    """A user who was given one, in order to meet a limit, gets today's list back."""
    clashes = offers.clashes
    slots = clashes.slots
    is_doubled = (
        np.add.reduceat(held[slots] > 0, clashes.starts[:-1], dtype=int) > 1 if len(slots) else np.empty(0, bool)
    )
    faulty = np.append(slots[clashes.starts[:-1][is_doubled]], np.flatnonzero((held > 0) & (offers.scores == BARRED)))
    k = problem.lists.shape[1]
    weights = np.append(np.ones(k) if problem.baseline.weights is None else problem.baseline.weights, 0)
    for user in np.unique(np.searchsorted(offers.starts, faulty, "right") - 1):
        own = slice(offers.starts[user], offers.starts[user + 1])
        items = offers.items[own]
        held[own] = weights[places_in(problem.lists, np.full(len(items), user), items)]
