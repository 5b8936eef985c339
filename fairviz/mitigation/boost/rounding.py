"""From parts of slots to whole lists that hide no item."""

from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array, kernel, span, summing_kernel
from fairviz.metrics.disparity import lack
from fairviz.mitigation.boost.offers import Offers
from fairviz.mitigation.boost.programme import Programme
from fairviz.mitigation.boost.smoothing import demand, take_parts
from fairviz.mitigation.boost.tuning import SLIVER_COST
from fairviz.mitigation.problem import Problem


class Edges(NamedTuple):
    """Each item's look-alikes, with the ratio and the cost of that pair beside each, to be read in order."""

    starts: Array
    neighbours: Array
    ratios: Array
    costs: Array


def whole_lists(
    problem: Problem,
    programme: Programme,
    offers: Offers,
    boosts: Array,
    bars: Array,
    temperature: float,
    n_passes: int,
) -> Array:
    bars = bars.copy()
    # Many look-alikes may each hold a sliver of a list. Showing a few of them would be unfair to all the others.
    slivers = np.maximum(demand(offers, boosts, bars, temperature).coverage, programme.floors) < 0.5
    taken = _rounded(offers, (boosts - SLIVER_COST * slivers).astype(np.float32), bars, temperature)
    coverage = np.bincount(offers.items[taken], minlength=len(boosts)) + programme.fixed
    _show_hidden(programme, offers, boosts, problem.lists, taken, coverage)
    starts, neighbours, pairs = problem.graph
    edges = Edges(starts, neighbours.view(np.uint32), programme.ratios[pairs], programme.costs[pairs])
    for _ in range(n_passes):
        _polish(edges, programme.floors, offers, taken, coverage)
    return problem.with_movable(offers.items[taken])


@kernel
def _rounded(offers: Offers, boosts: Array, bars: Array, temperature: float) -> Array:
    """Which slots are taken. What an item is owed by one user's rounding, the next makes up, so ties are shared."""
    taken, owed = np.zeros(len(offers.items), np.bool_), np.zeros(len(boosts))
    parts, partial = np.empty(len(boosts), np.float32), np.empty(len(boosts), np.int64)
    for user in range(len(offers.supply)):
        start, left, n_partial = offers.starts[user], offers.supply[user], 0
        for place in range(take_parts(offers, user, boosts, bars, temperature, parts)):
            if parts[place] >= 1 and left > 0:
                taken[start + place], left = True, left - 1
            elif parts[place] > 0:
                owed[offers.items[start + place]] += parts[place]
                partial[n_partial], n_partial = start + place, n_partial + 1
        for _ in range(left):
            best = -1
            for slot in partial[:n_partial]:
                if not taken[slot] and (best < 0 or owed[offers.items[slot]] > owed[offers.items[best]]):
                    best = slot
            taken[best] = True
            owed[offers.items[best]] -= 1
    return taken


@summing_kernel
def _step_cost(edges: Edges, floors: Array, coverage: Array, item: int, step: int) -> float:
    """What moving an item's coverage by `step` adds to the cost of shortfall."""
    starts, neighbours, ratios, costs = edges
    old, new, cost = coverage[item], coverage[item] + step, 0.0
    for edge in span(starts, item):
        other, ratio = coverage[neighbours[edge]], ratios[edge]
        before, after = lack(max(old, other), min(old, other), ratio), lack(max(new, other), min(new, other), ratio)
        cost += costs[edge] * (max(after, 0.0) - max(before, 0.0))
    return np.inf if new < floors[item] else cost


@kernel
def _polish(edges: Edges, floors: Array, offers: Offers, taken: Array, coverage: Array) -> None:
    """Make each user's best swaps that lower the objective. No item goes below its floor."""
    items, scores = offers.items, offers.scores
    raising, lowering = np.empty(len(coverage)), np.empty(len(coverage))
    for item in range(len(coverage)):
        raising[item] = _step_cost(edges, floors, coverage, item, 1)
        lowering[item] = _step_cost(edges, floors, coverage, item, -1)
    for user in range(len(offers.supply)):
        for _ in range(2 * offers.supply[user]):
            out, into, least_loss, most_gain = -1, -1, np.inf, -np.inf
            for slot in span(offers.starts, user):
                if taken[slot]:
                    if scores[slot] + lowering[items[slot]] < least_loss:
                        out, least_loss = slot, scores[slot] + lowering[items[slot]]
                elif scores[slot] - raising[items[slot]] > most_gain:
                    into, most_gain = slot, scores[slot] - raising[items[slot]]
            if most_gain <= least_loss + 1e-6:
                break
            # The two costs may be stale, so they are worked out again, each after the other.
            giver, taker = items[out], items[into]
            lowering[giver] = _step_cost(edges, floors, coverage, giver, -1)
            coverage[giver] -= 1
            raising[taker] = _step_cost(edges, floors, coverage, taker, 1)
            gain = scores[into] - raising[taker] - scores[out] - lowering[giver]
            if gain > 1e-6:
                taken[out], taken[into] = False, True
                raising[giver], lowering[taker] = -lowering[giver], -raising[taker]
                coverage[taker] += 1
            else:
                coverage[giver] += 1


@kernel
def _show_hidden(
    programme: Programme, offers: Offers, boosts: Array, original: Array, taken: Array, coverage: Array
) -> None:
    """Give each item below its floor the cheapest slot that hides no other.

    Where there is none, it goes back to one of its original users, for good. That may hide another item, but each
    such step brings the lists nearer to the original ones, which hide nothing.
    """
    items, scores, floors = offers.items, offers.scores, programme.floors
    restored = np.zeros(len(items), np.bool_)
    while (coverage < floors).any():
        costs, swaps, is_stuck = np.full(len(coverage), np.inf), np.full((len(coverage), 2), -1), True
        for user in range(len(offers.supply)):
            spare, newcomer, lowest = -1, -1, np.inf
            for slot in span(offers.starts, user):
                if taken[slot] and not restored[slot]:
                    value = scores[slot] + boosts[items[slot]]
                    if coverage[items[slot]] > floors[items[slot]] and value < lowest:
                        spare, lowest = slot, value
                    if not (original[user] == items[slot]).any():
                        newcomer = slot
            for slot in span(offers.starts, user):
                item = items[slot]
                if coverage[item] < floors[item]:
                    if lowest - scores[slot] < costs[item]:
                        costs[item], swaps[item, 0], swaps[item, 1], is_stuck = (
                            lowest - scores[slot],
                            spare,
                            slot,
                            False,
                        )
                    elif costs[item] == np.inf and (original[user] == item).any():
                        swaps[item, 0], swaps[item, 1] = newcomer, slot
        for item in np.flatnonzero(coverage < floors):
            out, into = swaps[item]
            if taken[out] and (is_stuck or coverage[items[out]] > floors[items[out]]):
                taken[out], taken[into], restored[into] = False, True, is_stuck
                coverage[items[out]] -= 1
                coverage[item] += 1
