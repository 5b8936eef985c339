"""Moves of single items that lower a plan's energy: price × slots − worth + weight × violating pairs."""

import numpy as np

from fairviz.base.arrays import Array, kernel, span
from fairviz.base.heap import settle
from fairviz.mitigation.flow.landscape import EXACT, Landscape, clash, favourite, worth


@kernel
def sweep(land: Landscape, plan: Array, items: Array, price: float, weight: float) -> Array:
    """Give each of `items` in turn its best coverage, given its neighbours. Returns those not held in place.

    A neighbour allows an interval, so a difference array scores all of an item's choices at once.
    """
    values, neighbours, ratios, starts = land.values, land.neighbours, land.ratios, land.starts
    allowing = np.zeros(land.highest.max() + 3, np.int32)
    energy = np.empty(len(allowing))
    loose, n_loose = np.empty_like(items), 0
    for item in items:
        start, stop, level = land.value_starts[item], land.value_starts[item + 1], plan[item]
        clashes, brittle = 0, 0
        for edge in span(starts, item):
            other, ratio = plan[neighbours[edge]], ratios[edge]
            clashes += clash(level, other, ratio)
            brittle += (other == level) & (level < (level + 1) * ratio - EXACT)
        energy[level] = price * level - worth(values, start, stop, level)
        # Any move breaks the brittle pairs, which holds most items of a dense graph in place.
        if brittle > clashes:
            wish = favourite(values, start, stop, land.lowest[item], land.highest[item], price)
            if energy[level] + worth(values, start, stop, wish) - price * wish < weight * (brittle - clashes):
                continue
        loose[n_loose] = item
        n_loose += 1
        # No coverage is worth a look if it costs more than mending every clash would save.
        limit = energy[level] + weight * clashes
        low, high = level, level
        while low > land.lowest[item]:
            energy[low - 1] = price * (low - 1) - worth(values, start, stop, low - 1)
            if energy[low - 1] > limit:
                break
            low -= 1
        while high < land.highest[item]:
            energy[high + 1] = price * (high + 1) - worth(values, start, stop, high + 1)
            if energy[high + 1] > limit:
                break
            high += 1
        if low == high:
            continue
        for choice in range(low, high + 2):
            allowing[choice] = 0
        for edge in span(starts, item):
            other, ratio = plan[neighbours[edge]], ratios[edge]
            first = max(np.int64(other * ratio - EXACT + 1), low)
            last = np.int64(min((other + EXACT) / ratio, high))
            if first <= last:
                allowing[first] += 1
                allowing[last + 1] -= 1
        satisfied = 0
        for choice in range(low, high + 1):
            satisfied += allowing[choice]
            energy[choice] -= weight * satisfied
        best = level
        for choice in range(low, high + 1):
            if energy[choice] < energy[best]:
                best = choice
        plan[item] = best
    return loose[:n_loose]


def close_total(land: Landscape, plan: Array, total: int, weight: float) -> None:
    """Meet the total by the cheapest ±1 steps."""
    direction = 1 if plan.sum() < total else -1
    _take_steps(land, plan, direction, abs(int(plan.sum()) - total), weight)


@kernel
def _take_steps(land: Landscape, plan: Array, direction: int, n_steps: int, weight: float) -> None:
    values, neighbours, ratios, starts = land.values, land.neighbours, land.ratios, land.starts
    heap, place = np.arange(len(plan)), np.arange(len(plan))
    # An infinite gain marks one that has yet to be worked out.
    gains = np.full(len(plan), np.inf)
    while n_steps > 0 and gains[heap[0]] > -np.inf:
        item = heap[0]
        old, new = plan[item], plan[item] + direction
        if gains[item] < np.inf:
            plan[item], gains[item] = new, np.inf
            n_steps -= 1
            for edge in span(starts, item):
                other, ratio = neighbours[edge], ratios[edge]
                change = clash(plan[other] + direction, new, ratio) - clash(plan[other], new, ratio)
                change -= clash(plan[other] + direction, old, ratio) - clash(plan[other], old, ratio)
                if change != 0:
                    gains[other] -= weight * change
                    settle(heap, place, gains, place[other], len(plan))
            continue
        gains[item] = -np.inf
        if land.lowest[item] <= new <= land.highest[item]:
            start, stop, change = land.value_starts[item], land.value_starts[item + 1], 0
            for edge in span(starts, item):
                level = plan[neighbours[edge]]
                change += clash(new, level, ratios[edge]) - clash(old, level, ratios[edge])
            gains[item] = worth(values, start, stop, new) - worth(values, start, stop, old) - weight * change
        settle(heap, place, gains, 0, len(plan))
