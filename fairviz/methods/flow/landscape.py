"""The planning problem: what each coverage is worth to each item, and which neighbours it must match."""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array, helper, kernel, span
from fairviz.core.memo import kept
from fairviz.core.threads import share_groups
from fairviz.fairness.metrics.disparity import breaks, fair_range, lack
from fairviz.methods.flow.market import ENDLESS, UNIT, Market, Quotas, market_of
from fairviz.methods.flow.tuning import FADE
from fairviz.methods.problem import Problem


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


@kept()
def landscape_of(problem: Problem) -> Landscape:
    """Without its values, which follow the prices: see `value_curves`."""
    table = problem.scores.table
    coverage = problem.coverage
    graph = problem.graph
    market = market_of(problem.baseline)
    item_starts = market.starts[len(market.supply) :]
    if table.head_only:
        audience = np.diff(item_starts)
    else:
        has_slots = market.supply > 0
        seen = table.seen_items[np.repeat(has_slots, np.diff(table.seen_starts))]
        audience = has_slots.sum() - np.bincount(seen, minlength=len(coverage))
    return Landscape(
        values=np.empty(0),
        value_starts=item_starts - item_starts[0],
        lowest=np.where(table.movable, problem.least_coverage, coverage),
        highest=np.where(table.movable, np.maximum(audience, coverage), coverage),
        movable=table.movable,
        starts=graph.starts,
        # Unsigned, which spares compiled loops the test for negative indices.
        neighbours=graph.neighbours.astype(np.uint32),
        ratios=problem.edge_ratios[0],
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


@helper
def worth(values: Array, start: int, stop: int, level: int) -> float:
    known = stop - start
    if level <= known:
        return values[start + level]
    if known == 0:
        return values[start] - 10.0 * level
    beyond = level - known
    last_margin = values[stop] - values[stop - 1]
    return values[stop] + beyond * (last_margin - FADE * (beyond + 1) / (2 * known))


def count_violations(landscape: Landscape, plan: Array) -> int:
    return sum(share_groups(_violations, landscape.starts, landscape.neighbours, landscape.ratios, plan)) // 2


@kernel
def _violations(first: int, last: int, starts: Array, neighbours: Array, ratios: Array, plan: Array) -> int:
    count = 0
    for item in range(first, last):
        for edge in span(starts, item):
            count += breaks(plan[neighbours[edge]], plan[item], ratios[edge])
    return count


@helper
def preferred_level(values: Array, start: int, stop: int, low: int, high: int, price: float) -> int:
    """An item's best coverage at this price a slot, neighbours aside. Worth is concave, so gallop, then bisect."""
    step = 1
    while low < high:
        middle = min(low + step - 1, (low + high) >> 1)
        if worth(values, start, stop, middle + 1) - worth(values, start, stop, middle) > price:
            low = middle + 1
            step = 2 * step
        else:
            high = middle
    return low


@kernel
def preferred_levels(landscape: Landscape) -> Array:
    values = landscape.values
    starts = landscape.value_starts
    levels = np.empty(len(landscape.lowest), np.int64)
    for item in range(len(levels)):
        levels[item] = preferred_level(
            values, starts[item], starts[item + 1], landscape.lowest[item], landscape.highest[item], 0.0
        )
    return levels


def quotas_around(landscape: Landscape, plan: Array) -> Quotas:
    """How far each item may stray from the plan with no fair pair broken. The two of a pair share its slack."""
    low = np.minimum(landscape.lowest, plan)
    high = np.maximum(landscape.highest, plan)
    _narrow(landscape.starts, landscape.neighbours, landscape.ratios, plan, low, high)
    # The slots of an item without a vector are not on the market.
    return Quotas(*(each * landscape.movable for each in (np.minimum(landscape.lowest, low), low, high)))


@kernel
def _narrow(starts: Array, neighbours: Array, ratios: Array, plan: Array, low: Array, high: Array) -> None:
    for item in range(len(plan)):
        level = plan[item]
        for edge in span(starts, item):
            if low[item] == high[item]:
                break
            other = plan[neighbours[edge]]
            ratio = ratios[edge]
            if not breaks(level, other, ratio):
                low[item] = max(low[item], level + np.int64(lack(other, level, ratio) / 2))
                other_low = other + np.int64(lack(level, other, ratio) / 2)
                high[item] = np.int64(min(fair_range(other_low, ratio)[1], high[item]))
