"""The planning problem: what each coverage is worth to each item, and which neighbours it must match."""

from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array, kernel, span
from fairviz.base.threads import share_groups
from fairviz.mitigation.flow.market import ENDLESS, UNIT, Market, Quotas
from fairviz.mitigation.problem import Problem

# β is a fraction with a denominator up to 1e9, so this margin makes the float comparison exact.
EXACT = 5e-10
# Past an item's known users, each doubling of its audience is taken to cost this much more utility a slot.
FADE = 0.6


class Landscape(NamedTuple):
    """`values[value_starts[i] + t]` is item i's worth at coverage t, plus a constant of that item.

    `ratios` holds 1 − β for each entry of `neighbours`: the least that the lower coverage may be of the higher.
    """

    values: Array
    value_starts: Array
    lowest: Array
    highest: Array
    movable: Array
    starts: Array
    neighbours: Array
    ratios: Array


def build_landscape(problem: Problem, market: Market) -> Landscape:
    """Without its values, which follow the prices: see `value_curves`."""
    table, coverage, graph = problem.scores.table, problem.coverage, problem.pairs.graph()
    item_starts = market.starts[len(market.supply) :]
    if table.head_only:
        audience = np.diff(item_starts)
    else:
        has_slots = market.supply > 0
        audience = has_slots.sum() - has_slots.astype(np.int64) @ problem.scores.dataset.seen
    return Landscape(
        values=np.empty(0),
        value_starts=item_starts - item_starts[0],
        lowest=np.where(table.movable, np.minimum(coverage, 1), coverage),
        highest=np.where(table.movable, np.maximum(audience, coverage), coverage),
        movable=table.movable,
        starts=graph.starts,
        # Unsigned, which spares compiled loops the test for negative indices.
        neighbours=graph.neighbours.astype(np.uint32),
        ratios=1 - problem.tolerance.of(graph.pair_numbers) / problem.tolerance.denominator,
    )


def value_curves(market: Market, user_prices: Array) -> Array:
    """An item's worth at coverage t is the sum of its t best margins over the price of a user's slot."""
    starts = market.starts[len(user_prices) :]
    values = np.zeros(starts[-1] - starts[0] + 1)
    # Each key is read just before its value is written, so they can share their memory.
    keys = values[1:].view(np.int64)
    prices = user_prices.astype(np.int32)

    def sort_margins(first: int, last: int, starts: Array) -> None:
        _sort_keys(first, last, starts, market.others, market.utility, prices, keys)
        keys[starts[first] - starts[0] : starts[last] - starts[0]].sort()

    share_groups(sort_margins, starts)
    _running_worth(keys, values)
    return values


@kernel
def _sort_keys(first: int, last: int, starts: Array, users: Array, utility: Array, prices: Array, keys: Array) -> None:
    """Numbers that one sort puts in order of item, then of falling margin."""
    for item in range(first, last):
        for link in span(starts, item):
            keys[link - starts[0]] = (item << 32) + ENDLESS + prices[users[link]] - utility[link]


@kernel
def _running_worth(keys: Array, values: Array) -> None:
    """One running sum serves all items, since only differences within an item matter."""
    ticks = 0
    for place in range(len(keys)):
        ticks += ENDLESS - (keys[place] & 0xFFFFFFFF)
        values[place + 1] = ticks / UNIT


@kernel
def worth(values: Array, start: int, stop: int, level: int) -> float:
    known = stop - start
    if level <= known:
        return values[start + level]
    if known == 0:
        return values[start] - 10.0 * level
    beyond, last_margin = level - known, values[stop] - values[stop - 1]
    return values[stop] + beyond * (last_margin - FADE * (beyond + 1) / (2 * known))


@kernel
def clash(one: int, other: int, ratio: float) -> int:
    return 1 if min(one, other) < max(one, other) * ratio - EXACT else 0


def count_clashes(land: Landscape, plan: Array) -> int:
    return sum(share_groups(_clashes, land.starts, land.neighbours, land.ratios, plan))


@kernel
def _clashes(first: int, last: int, starts: Array, neighbours: Array, ratios: Array, plan: Array) -> int:
    count = 0
    for item in range(first, last):
        for edge in span(starts, item):
            count += plan[neighbours[edge]] < plan[item] * ratios[edge] - EXACT
    return count


@kernel
def favourite(values: Array, start: int, stop: int, low: int, high: int, price: float) -> int:
    """An item's best coverage at this price a slot, neighbours aside. Worth is concave, so gallop, then bisect."""
    step = 1
    while low < high:
        middle = min(low + step - 1, (low + high) >> 1)
        if worth(values, start, stop, middle + 1) - worth(values, start, stop, middle) > price:
            low, step = middle + 1, 2 * step
        else:
            high = middle
    return low


@kernel
def favourites(land: Landscape) -> Array:
    values, starts, levels = land.values, land.value_starts, np.empty(len(land.lowest), np.int64)
    for item in range(len(levels)):
        levels[item] = favourite(values, starts[item], starts[item + 1], land.lowest[item], land.highest[item], 0.0)
    return levels


@kernel
def quotas_around(land: Landscape, plan: Array) -> Quotas:
    """How far each item may stray from the plan with no fair pair broken. The two of a pair share its slack."""
    neighbours, ratios, starts = land.neighbours, land.ratios, land.starts
    low, high = np.minimum(land.lowest, plan), np.maximum(land.highest, plan)
    for item in range(len(plan)):
        level = plan[item]
        for edge in span(starts, item):
            if low[item] == high[item]:
                break
            other, ratio = plan[neighbours[edge]], ratios[edge]
            if not clash(level, other, ratio):
                low[item] = max(low[item], level - np.int64((level - other * ratio) / 2))
                other_low = other - np.int64((other - level * ratio) / 2)
                high[item] = np.int64(min((other_low + EXACT) / ratio, high[item]))
    # The slots of an item without a vector are not on the market.
    return Quotas(np.minimum(land.lowest, low) * land.movable, low * land.movable, high * land.movable)
