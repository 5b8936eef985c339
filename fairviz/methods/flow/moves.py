"""Moves of single items that lower a plan's energy: price × slots − worth + a cost × violating pairs."""

import numpy as np

from fairviz.core.arrays import Array, kernel, span
from fairviz.core.heap import settle
from fairviz.fairness.metrics.disparity import breaks, fair_range
from fairviz.methods.flow.landscape import Landscape, preferred_level, worth


def move_items(landscape: Landscape, plan: Array, items: Array, price: float, pair_cost: float) -> Array:
    """Give each of `items` in turn its best coverage, given its neighbours. Returns those not held in place.

    A neighbour allows an interval, so a difference array scores all of an item's choices at once.
    """
    return _move_items(landscape, plan, items, price, pair_cost, np.zeros(landscape.highest.max() + 3, np.int32))


@kernel
def _move_items(
    landscape: Landscape, plan: Array, items: Array, price: float, pair_cost: float, allowing: Array
) -> Array:
    values = landscape.values
    neighbours = landscape.neighbours
    ratios = landscape.ratios
    starts = landscape.starts
    energy = np.empty(len(allowing))
    loose = np.empty(len(items), np.int64)
    n_loose = 0
    for item in items:
        start = landscape.value_starts[item]
        stop = landscape.value_starts[item + 1]
        level = plan[item]
        unfair = 0
        tied = 0
        for edge in span(starts, item):
            other = plan[neighbours[edge]]
            ratio = ratios[edge]
            unfair += breaks(level, other, ratio)
            tied += (other == level) & breaks(level, level + 1, ratio)
        energy[level] = price * level - worth(values, start, stop, level)
        # Tied pairs are fair only while equal. Any move breaks them, which holds most items of a dense graph in place.
        if tied > unfair:
            preferred = preferred_level(values, start, stop, landscape.lowest[item], landscape.highest[item], price)
            if energy[level] + worth(values, start, stop, preferred) - price * preferred < pair_cost * (tied - unfair):
                continue
        loose[n_loose] = item
        n_loose += 1
        # No coverage is worth a look if it costs more than mending every unfair pair would save.
        limit = energy[level] + pair_cost * unfair
        low = level
        high = level
        while low > landscape.lowest[item]:
            energy[low - 1] = price * (low - 1) - worth(values, start, stop, low - 1)
            if energy[low - 1] > limit:
                break
            low -= 1
        while high < landscape.highest[item]:
            energy[high + 1] = price * (high + 1) - worth(values, start, stop, high + 1)
            if energy[high + 1] > limit:
                break
            high += 1
        if low == high:
            continue
        for choice in range(low, high + 2):
            allowing[choice] = 0
        for edge in span(starts, item):
            least, most = fair_range(plan[neighbours[edge]], ratios[edge])
            first = max(np.int64(least), low)
            last = np.int64(min(most, high))
            if first <= last:
                allowing[first] += 1
                allowing[last + 1] -= 1
        satisfied = 0
        for choice in range(low, high + 1):
            satisfied += allowing[choice]
            energy[choice] -= pair_cost * satisfied
        best = level
        for choice in range(low, high + 1):
            if energy[choice] < energy[best]:
                best = choice
        plan[item] = best
    return loose[:n_loose]


def close_total(landscape: Landscape, plan: Array, total: int, pair_cost: float) -> None:
    """Meet the total by the cheapest ±1 steps."""
    direction = 1 if plan.sum() < total else -1
    # An infinite gain marks one that has yet to be worked out.
    heap = np.arange(len(plan)), np.arange(len(plan)), np.full(len(plan), np.inf)
    _take_steps(landscape, plan, direction, abs(int(plan.sum()) - total), pair_cost, *heap)


@kernel
def _take_steps(
    landscape: Landscape,
    plan: Array,
    direction: int,
    n_steps: int,
    pair_cost: float,
    heap: Array,
    place: Array,
    gains: Array,
) -> None:
    values = landscape.values
    neighbours = landscape.neighbours
    ratios = landscape.ratios
    starts = landscape.starts
    while n_steps > 0 and gains[heap[0]] > -np.inf:
        item = heap[0]
        old = plan[item]
        new = plan[item] + direction
        if gains[item] < np.inf:
            plan[item] = new
            gains[item] = np.inf
            n_steps -= 1
            for edge in span(starts, item):
                other = neighbours[edge]
                ratio = ratios[edge]
                change = breaks(plan[other] + direction, new, ratio) - breaks(plan[other], new, ratio)
                change -= breaks(plan[other] + direction, old, ratio) - breaks(plan[other], old, ratio)
                if change != 0:
                    gains[other] -= pair_cost * change
                    settle(heap, place, gains, place[other], len(plan))
            continue
        gains[item] = -np.inf
        if landscape.lowest[item] <= new <= landscape.highest[item]:
            start = landscape.value_starts[item]
            stop = landscape.value_starts[item + 1]
            change = 0
            for edge in span(starts, item):
                level = plan[neighbours[edge]]
                change += breaks(new, level, ratios[edge]) - breaks(old, level, ratios[edge])
            gains[item] = worth(values, start, stop, new) - worth(values, start, stop, old) - pair_cost * change
        settle(heap, place, gains, 0, len(plan))
