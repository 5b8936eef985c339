"""Moves that lower a plan's energy: price × slots − worth + weight × violating pairs."""

import numpy as np

from fairviz.base.arrays import Array, kernel
from fairviz.mitigation.flow.landscape import EXACT, Landscape, clash, worth


@kernel
def sweep(land: Landscape, plan: Array, price: float, weight: float) -> None:
    """Give each item in turn its best coverage, given its neighbours.

    A neighbour allows an interval, so a difference array scores all of an item's choices at once.
    """
    values, neighbours, ratios, starts = land.values, land.neighbours, land.ratios, land.starts
    allowing = np.zeros(land.highest.max() + 3, np.int32)
    energy = np.empty(len(allowing))
    for item in range(len(plan)):
        start, stop, level = land.value_starts[item], land.value_starts[item + 1], plan[item]
        clashes = 0
        for edge in range(starts[item], starts[item + 1]):
            clashes += clash(level, plan[neighbours[edge]], ratios[edge])
        # No coverage is worth a look if it costs more than mending every clash would save.
        energy[level] = price * level - worth(values, start, stop, level)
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
        for edge in range(starts[item], starts[item + 1]):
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


@kernel
def fuse(land: Landscape, plan: Array, proposal: Array, price: float, weight: float) -> None:
    """Let groups of items jump to `proposal` together, where that saves energy.

    Start with every item jumping, and peel off the one that gains most by staying, again and again. Read
    backwards, the peeling builds up connected groups; each takes the best state that it passed through.
    """
    values, neighbours, ratios, starts = land.values, land.neighbours, land.ratios, land.starts
    n_items = len(plan)
    own_cost, target = np.zeros(n_items), plan.copy()
    movers, n_movers = np.empty(n_items, np.int64), 0
    for item in range(n_items):
        if proposal[item] != plan[item]:
            start, stop = land.value_starts[item], land.value_starts[item + 1]
            gain = worth(values, start, stop, proposal[item]) - worth(values, start, stop, plan[item])
            own_cost[item] = price * (proposal[item] - plan[item]) - gain
            if own_cost[item] < weight * (starts[item + 1] - starts[item]):
                target[item], movers[n_movers] = proposal[item], item
                n_movers += 1
    movers = movers[:n_movers]

    # `cost[i]` is what i's jump adds, given the others that still jump.
    cost = own_cost.copy()
    for mover in range(n_movers):
        item, change = movers[mover], 0
        for edge in range(starts[item], starts[item + 1]):
            level = target[neighbours[edge]]
            change += clash(target[item], level, ratios[edge]) - clash(plan[item], level, ratios[edge])
        cost[item] += weight * change
    heap = movers[np.argsort(-cost[movers])]
    place = np.empty(n_items, np.int64)
    place[heap] = np.arange(n_movers)
    for size in range(n_movers - 1, -1, -1):
        item = heap[0]
        heap[0], heap[size] = heap[size], item
        place[heap[0]] = 0
        _settle(heap, place, cost, 0, size)
        old, new = plan[item], target[item]
        target[item] = old
        for edge in range(starts[item], starts[item + 1]):
            other = neighbours[edge]
            if target[other] != plan[other]:
                ratio = ratios[edge]
                change = clash(target[other], old, ratio) - clash(plan[other], old, ratio)
                change -= clash(target[other], new, ratio) - clash(plan[other], new, ratio)
                if change != 0:
                    cost[other] += weight * change
                    _settle(heap, place, cost, place[other], size)

    # The heap array now lists the last peeled first. Each item heads the group that it completes.
    parent, root = np.full(n_items, -1), np.full(n_items, -1)
    whole, parts = cost, np.zeros(n_items)
    for item in heap:
        root[item] = item
        for edge in range(starts[item], starts[item + 1]):
            group = neighbours[edge]
            if root[group] < 0 or root[group] == item:
                continue
            while root[group] != group:
                root[group] = root[root[group]]
                group = root[group]
            if group != item:
                root[group], parent[group] = item, item
                whole[item] += whole[group]
                parts[item] += min(whole[group], parts[group])
    jumps = np.zeros(n_items, np.bool_)
    for item in heap[::-1]:
        if (parent[item] >= 0 and jumps[parent[item]]) or whole[item] < parts[item] - 1e-6:
            jumps[item], plan[item] = True, proposal[item]


@kernel
def _settle(heap: Array, place: Array, cost: Array, position: int, size: int) -> None:
    """Restore a max-heap after one key changed."""
    if position >= size:
        return
    item = heap[position]
    while position > 0 and cost[heap[(position - 1) >> 1]] < cost[item]:
        heap[position] = heap[(position - 1) >> 1]
        place[heap[position]] = position
        position = (position - 1) >> 1
    while 2 * position + 1 < size:
        child = 2 * position + 1
        child += child + 1 < size and cost[heap[child + 1]] > cost[heap[child]]
        if cost[heap[child]] <= cost[item]:
            break
        heap[position] = heap[child]
        place[heap[position]] = position
        position = child
    heap[position], place[item] = item, position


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
            for edge in range(starts[item], starts[item + 1]):
                other, ratio = neighbours[edge], ratios[edge]
                change = clash(plan[other] + direction, new, ratio) - clash(plan[other], new, ratio)
                change -= clash(plan[other] + direction, old, ratio) - clash(plan[other], old, ratio)
                if change != 0:
                    gains[other] -= weight * change
                    _settle(heap, place, gains, place[other], len(plan))
            continue
        gains[item] = -np.inf
        if land.lowest[item] <= new <= land.highest[item]:
            start, stop, change = land.value_starts[item], land.value_starts[item + 1], 0
            for edge in range(starts[item], starts[item + 1]):
                level = plan[neighbours[edge]]
                change += clash(new, level, ratios[edge]) - clash(old, level, ratios[edge])
            gains[item] = worth(values, start, stop, new) - worth(values, start, stop, old) - weight * change
        _settle(heap, place, gains, 0, len(plan))
