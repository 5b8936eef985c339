"""Moves of whole groups of items, for where no item gains by moving alone."""

import numpy as np

from fairviz.core.arrays import Array, kernel, span
from fairviz.core.heap import settle
from fairviz.fairness.metrics.disparity import breaks
from fairviz.methods.flow.bundles import Bundles
from fairviz.methods.flow.landscape import Landscape, worth


def jump_groups(
    landscape: Landscape, bundles: Bundles, plan: Array, proposal: Array, price: float, pair_cost: float
) -> None:
    """Let groups of items jump to `proposal` together, where that saves energy. A bundle takes its items' mean."""
    levels, targets, losses = _proposed(landscape, bundles, plan, proposal, float(price), pair_cost)
    moved = _best_groups(bundles, _peeled(bundles, levels, targets.copy(), losses, pair_cost), losses)
    if moved.any():
        sizes = np.diff(bundles.member_starts)
        plan[bundles.members[: sizes.sum()][np.repeat(moved, sizes)]] = np.repeat(targets[moved], sizes[moved])


@kernel
def _proposed(
    landscape: Landscape, bundles: Bundles, plan: Array, proposal: Array, price: float, pair_cost: float
) -> tuple[Array, Array, Array]:
    """Of each bundle: its level, its target, and the worth that it loses by the jump."""
    values = landscape.values
    value_starts = landscape.value_starts
    lowest = landscape.lowest
    highest = landscape.highest
    member_starts = bundles.member_starts
    members = bundles.members
    degrees = bundles.degrees
    levels = np.empty(len(degrees), np.int64)
    targets = np.empty(len(degrees), np.int64)
    losses = np.zeros(len(degrees))
    for own in range(len(degrees)):
        leader = members[member_starts[own]]
        size = member_starts[own + 1] - member_starts[own]
        level = plan[leader]
        target = min(proposal[leader], highest[leader])
        loss = 0.0
        if size > 1:
            target = size // 2
            ceiling = highest[leader]
            for member in span(member_starts, own):
                target = target + proposal[members[member]]
                ceiling = min(ceiling, highest[members[member]])
            target = min(target // size, ceiling)
        target = max(target, lowest[leader])
        if target != level:
            for member in span(member_starts, own):
                start = value_starts[members[member]]
                stop = value_starts[members[member] + 1]
                loss += worth(values, start, stop, level) - worth(values, start, stop, target)
            loss += price * (target - level) * size
        levels[own] = level
        targets[own] = target if loss < pair_cost * degrees[own] else level
        losses[own] = loss
    return levels, targets, losses


def _peeled(bundles: Bundles, levels: Array, target: Array, costs: Array, pair_cost: float) -> Array:
    """Start with every bundle jumping, and peel off the one that gains most by staying, again and again.

    Returns the last peeled first, and leaves in `costs` what each jump adds to those before it. Bundles that lose
    even while all others jump are in no good group. They go first, in any order, and are left out.
    """
    movers = np.flatnonzero(target != levels)
    is_loser = np.zeros(len(levels), bool)
    _add_pair_costs(bundles, movers, levels, target, costs, pair_cost)
    is_loser[movers] = costs[movers] > 0
    losers = np.empty(len(movers), np.int64)
    place = np.empty(len(levels), np.int64)
    n_losers = int(is_loser.sum())
    losers[:n_losers] = movers[is_loser[movers]]
    state = bundles, levels, target, costs, pair_cost, is_loser, place
    _peel(*state, losers, n_losers, False)
    core = movers[~is_loser[movers]]
    heap = core[_rising(-costs[core])]
    place[heap] = np.arange(len(heap))
    _peel(*state, heap, len(heap), True)
    return heap


@kernel
def _rising(keys: Array) -> Array:
    """NumPy's quick sort orders ties differently on each kind of processor, and the lists would follow."""
    return np.argsort(keys)


@kernel
def _add_pair_costs(
    bundles: Bundles, movers: Array, levels: Array, target: Array, costs: Array, pair_cost: float
) -> None:
    neighbours = bundles.neighbours
    ratios = bundles.ratios
    counts = bundles.counts
    starts = bundles.starts
    for own in movers:
        old = levels[own]
        new = target[own]
        change = 0
        for edge in span(starts, own):
            level = target[neighbours[edge]]
            ratio = ratios[edge]
            change += counts[edge] * (breaks(new, level, ratio) - breaks(old, level, ratio))
        costs[own] += pair_cost * change


@kernel
def _peel(
    bundles: Bundles,
    levels: Array,
    target: Array,
    costs: Array,
    pair_cost: float,
    is_loser: Array,
    place: Array,
    waiting: Array,
    size: int,
    is_heap: bool,
) -> None:
    """Empty `waiting`: a heap by cost, or else a stack of losers, which those that come to lose join."""
    neighbours = bundles.neighbours
    ratios = bundles.ratios
    counts = bundles.counts
    starts = bundles.starts
    while size > 0:
        size -= 1
        if is_heap:
            waiting[0], waiting[size] = waiting[size], waiting[0]
            settle(waiting, place, costs, 0, size)
        own = waiting[size]
        old = levels[own]
        new = target[own]
        target[own] = old
        for edge in span(starts, own):
            other = neighbours[edge]
            if target[other] != levels[other] and not is_loser[other]:
                ratio = ratios[edge]
                change = breaks(target[other], old, ratio) - breaks(levels[other], old, ratio)
                change -= breaks(target[other], new, ratio) - breaks(levels[other], new, ratio)
                costs[other] += pair_cost * change * counts[edge]
                if is_heap:
                    settle(waiting, place, costs, place[other], size)
                elif costs[other] > 0:
                    waiting[size] = other
                    is_loser[other] = True
                    size += 1


@kernel
def _best_groups(bundles: Bundles, order: Array, costs: Array) -> Array:
    """Adding bundles in `order` builds up connected groups. Each takes the best state that it passed through."""
    neighbours, starts = bundles.neighbours, bundles.starts
    # Each bundle heads the group that it completes.
    parent = np.full(len(costs), -1)
    root = np.full(len(costs), -1)
    whole = costs
    parts = np.zeros(len(costs))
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
                root[group] = own
                parent[group] = own
                whole[own] += whole[group]
                parts[own] += min(whole[group], parts[group])
    jumps = np.zeros(len(costs), np.bool_)
    for place in range(len(order) - 1, -1, -1):
        own = order[place]
        jumps[own] = (parent[own] >= 0 and jumps[parent[own]]) or whole[own] < parts[own] - 1e-6
    return jumps
