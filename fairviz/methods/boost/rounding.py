"""From parts of slots to whole lists that hide no item."""

import numpy as np

from fairviz.core.arrays import Array, helper, kernel, span
from fairviz.methods.boost.offers import Offers, weight_of
from fairviz.methods.boost.programme import Programme
from fairviz.methods.boost.smoothing import demand, take_parts
from fairviz.methods.boost.tuning import SLIVER_COST


def rounded(
    programme: Programme, offers: Offers, original: Array, boosts: Array, bars: Array, temperature: float
) -> Array:
    """The weight at which each slot is held, or 0."""
    bars = bars.copy()
    # Many look-alikes may each hold a sliver of a list. Showing a few of them would be unfair to all the others.
    slivers = (demand(offers, boosts, bars, temperature).coverage < programme.unit / 2) & ~programme.shown
    taken = _rounded(offers, (boosts - SLIVER_COST * slivers).astype(np.float32), bars, temperature)
    _show_hidden(programme.shown.astype(float), offers, boosts, original, taken)
    return _in_order(offers, boosts, taken) if len(offers.weights) else taken.astype(float)


@kernel
def _in_order(offers: Offers, boosts: Array, taken: Array) -> Array:
    held = np.zeros(len(taken))
    for user in range(len(offers.supply)):
        own = offers.starts[user] + np.flatnonzero(taken[offers.starts[user] : offers.starts[user + 1]])
        for place, found in enumerate(np.argsort(-offers.scores[own] - boosts[offers.items[own]])):
            held[own[found]] = weight_of(offers, user, place)
    return held


@kernel
def _rounded(offers: Offers, boosts: Array, bars: Array, temperature: float) -> Array:
    """Which slots are taken. What an item is owed by one user's rounding, the next makes up, so ties are shared."""
    taken = np.zeros(len(offers.items), np.bool_)
    owed = np.zeros(len(boosts))
    parts = np.empty(len(boosts), np.float32)
    partial = np.empty(len(boosts), np.int64)
    # The most shown lists come first, so that there are small ones left to make up for them.
    for user in np.argsort(-offers.traffic, kind="mergesort"):
        start = offers.starts[user]
        left = offers.supply[user]
        n_partial = 0
        times = offers.traffic[user]
        for place in range(take_parts(offers, user, boosts, bars, temperature, parts)):
            if parts[place] >= 1 and left > 0:
                taken[start + place] = True
                left = left - 1
            elif parts[place] > 0:
                owed[offers.items[start + place]] += times * parts[place]
                partial[n_partial] = start + place
                n_partial = n_partial + 1
        for _ in range(left):
            best = -1
            for slot in partial[:n_partial]:
                is_owed_more = not taken[slot] and (best < 0 or owed[offers.items[slot]] > owed[offers.items[best]])
                if is_owed_more:
                    best = slot
            taken[best] = True
            owed[offers.items[best]] -= times
    return taken


def _show_hidden(floors: Array, offers: Offers, boosts: Array, original: Array, taken: Array) -> None:
    """Give each item that must be shown, and is not, the cheapest slot that hides no other.

    Where there is none, it goes back to one of its original users, for good. That may hide another item, but each
    such step brings the lists nearer to the original ones, which hide nothing.
    """
    coverage = np.bincount(offers.items[taken], minlength=len(floors))
    restored = np.zeros(len(taken), bool)
    while len(hidden := np.flatnonzero(coverage < floors)):
        costs = np.full(len(floors), np.inf)
        swaps = np.full((len(floors), 2), -1)
        _find_swaps(floors, offers, boosts, original, taken, restored, coverage, costs, swaps)
        is_stuck = bool(np.isinf(costs).all())
        for item, (out, into) in zip(hidden.tolist(), swaps[hidden].tolist(), strict=True):
            giver = offers.items[out]
            can_give = taken[out] and (is_stuck or coverage[giver] > floors[giver])
            if can_give:
                taken[out] = False
                taken[into] = True
                restored[into] = is_stuck
                coverage[giver] -= 1
                coverage[item] += 1


@kernel
def _find_swaps(
    floors: Array,
    offers: Offers,
    boosts: Array,
    original: Array,
    taken: Array,
    restored: Array,
    coverage: Array,
    costs: Array,
    swaps: Array,
) -> None:
    """For each hidden item, the slot that goes and the one that comes. A way back to an original user has no cost."""
    items, scores = offers.items, offers.scores
    for user in range(len(offers.supply)):
        spare = -1
        newcomer = -1
        lowest = np.inf
        for slot in span(offers.starts, user):
            if taken[slot] and not restored[slot]:
                value = scores[slot] + boosts[items[slot]]
                if coverage[items[slot]] > floors[items[slot]] and value < lowest:
                    spare = slot
                    lowest = value
                if not _has(original, user, items[slot]):
                    newcomer = slot
        for slot in span(offers.starts, user):
            item = items[slot]
            if coverage[item] < floors[item]:
                if lowest - scores[slot] < costs[item]:
                    costs[item] = lowest - scores[slot]
                    swaps[item, 0] = spare
                    swaps[item, 1] = slot
                elif costs[item] == np.inf and _has(original, user, item):
                    swaps[item, 0] = newcomer
                    swaps[item, 1] = slot


@helper
def _has(lists: Array, user: int, item: int) -> bool:
    found = False
    for place in range(lists.shape[1]):
        found |= lists[user, place] == item
    return found
