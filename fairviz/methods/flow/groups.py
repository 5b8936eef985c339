"""Moves of whole groups of items, for where no item gains by moving alone."""

import numpy as np

from fairviz.core.arrays import Array, kernel, span
from fairviz.core.heap import settle
from fairviz.fairness.metrics.disparity import breaks
from fairviz.methods.flow.bundles import Bundles
from fairviz.methods.flow.landscape import Landscape, worth


@kernel
def jump_groups(
    landscape: Landscape, bundles: Bundles, plan: Array, proposal: Array, price: float, pair_cost: float
) -> None:
    """Let groups of items jump to `proposal` together, where that saves energy. A bundle takes its items' mean."""
    values, value_starts, lowest, highest = (
        landscape.values,
        landscape.value_starts,
        landscape.lowest,
        landscape.highest,
    )
    member_starts, members, degrees = bundles.member_starts, bundles.members, bundles.degrees
    levels, targets = np.empty(len(degrees), np.int64), np.empty(len(degrees), np.int64)
    losses = np.zeros(len(degrees))
    for own in range(len(degrees)):
        leader, size = members[member_starts[own]], member_starts[own + 1] - member_starts[own]
        level, target, loss = plan[leader], min(proposal[leader], highest[leader]), 0.0
        if size > 1:
            target, ceiling = size // 2, highest[leader]
            for member in span(member_starts, own):
                target, ceiling = target + proposal[members[member]], min(ceiling, highest[members[member]])
            target = min(target // size, ceiling)
        target = max(target, lowest[leader])
        if target != level:
            for member in span(member_starts, own):
                start, stop = value_starts[members[member]], value_starts[members[member] + 1]
                loss += worth(values, start, stop, level) - worth(values, start, stop, target)
            loss += price * (target - level) * size
        levels[own], targets[own], losses[own] = level, target if loss < pair_cost * degrees[own] else level, loss
    for own in _best_groups(bundles, _peel(bundles, levels, targets.copy(), losses, pair_cost), losses):
        for member in span(member_starts, own):
            plan[members[member]] = targets[own]


@kernel
def _peel(bundles: Bundles, levels: Array, target: Array, costs: Array, pair_cost: float) -> Array:
    """Start with every bundle jumping, and peel off the one that gains most by staying, again and again.

    Returns the last peeled first, and leaves in `costs` what each jump adds to those before it. Bundles that lose
    even while all others jump are in no good group. They go first, in any order, and are left out.
    """
    neighbours, ratios, counts, starts = bundles.neighbours, bundles.ratios, bundles.counts, bundles.starts
    movers: Array = np.flatnonzero(target != levels)
    losers, n_losers = np.empty(len(movers), np.int64), 0
    is_loser = np.zeros(len(levels), np.bool_)
    for own in movers:
        old, new, change = levels[own], target[own], 0
        for edge in span(starts, own):
            level, ratio = target[neighbours[edge]], ratios[edge]
            change += counts[edge] * (breaks(new, level, ratio) - breaks(old, level, ratio))
        costs[own] += pair_cost * change
        if costs[own] > 0:
            losers[n_losers], is_loser[own] = own, True
            n_losers += 1
    heap, place, size = movers[:0], np.empty(len(levels), np.int64), 0
    for _ in range(len(movers)):
        if n_losers == 0 and size == 0:
            core = movers[~is_loser[movers]]
            heap, size = core[np.argsort(-costs[core])], len(core)
            place[heap] = np.arange(size)
        if n_losers > 0:
            n_losers -= 1
            own = losers[n_losers]
        else:
            own, size = heap[0], size - 1
            heap[0], heap[size] = heap[size], own
            settle(heap, place, costs, 0, size)
        old, new = levels[own], target[own]
        target[own] = old
        for edge in span(starts, own):
            other = neighbours[edge]
            if target[other] != levels[other] and not is_loser[other]:
                ratio = ratios[edge]
                change = breaks(target[other], old, ratio) - breaks(levels[other], old, ratio)
                change -= breaks(target[other], new, ratio) - breaks(levels[other], new, ratio)
                costs[other] += pair_cost * change * counts[edge]
                if size > 0:
                    settle(heap, place, costs, place[other], size)
                elif costs[other] > 0:
                    losers[n_losers], is_loser[other] = other, True
                    n_losers += 1
    return heap


@kernel
def _best_groups(bundles: Bundles, order: Array, costs: Array) -> Array:
    """Adding bundles in `order` builds up connected groups. Each takes the best state that it passed through."""
    neighbours, starts = bundles.neighbours, bundles.starts
    # Each bundle heads the group that it completes.
    parent, root = np.full(len(costs), -1), np.full(len(costs), -1)
    whole, parts = costs, np.zeros(len(costs))
    for own in order:
        root[own] = own
        for edge in span(starts, own):
            group = np.int64(neighbours[edge])
            if root[group] < 0 or root[group] == own:
                continue
            while root[group] != group:
                root[group] = root[root[group]]
                group = root[group]
            if group != own:
                root[group], parent[group] = own, own
                whole[own] += whole[group]
                parts[own] += min(whole[group], parts[group])
    jumps = np.zeros(len(costs), np.bool_)
    for own in order[::-1]:
        jumps[own] = (parent[own] >= 0 and jumps[parent[own]]) or whole[own] < parts[own] - 1e-6
    return np.flatnonzero(jumps)
