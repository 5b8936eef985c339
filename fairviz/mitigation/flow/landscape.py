"""The planning problem: what each coverage is worth to each item, and which neighbours it must match."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array, kernel
from fairviz.mitigation.pool import Pool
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
    starts: Array
    neighbours: Array
    ratios: Array


def build_landscape(problem: Problem, pool: Pool, user_prices: Array) -> Landscape:
    table, coverage, graph = problem.scores.table, problem.coverage, problem.pairs.graph()
    if table.head_only:
        audience = np.diff(pool.item_starts)
    else:
        has_slots = pool.supply > 0
        audience = has_slots.sum() - has_slots.astype(np.int64) @ problem.scores.dataset.seen
    lowest = np.where(table.movable, np.minimum(coverage, 1), coverage)
    highest = np.where(table.movable, np.maximum(audience, coverage), coverage)
    ratios = 1 - problem.tolerance.of(graph.pair_numbers) / problem.tolerance.denominator
    values, value_starts = value_curves(pool, user_prices), pool.item_starts + np.arange(pool.shape[1] + 1)
    return Landscape(values, value_starts, lowest, highest, graph.starts, graph.neighbours, ratios)


def value_curves(pool: Pool, user_prices: Array) -> Array:
    """An item's worth at coverage t is the sum of its t best margins over the price of a user's slot."""
    users, utility = pool.by_item
    shortfalls = user_prices[users] - utility
    for start, stop in pairwise(pool.item_starts.tolist()):
        shortfalls[start:stop].sort()
    # One running sum serves all items, since only differences within an item matter.
    return np.cumsum(np.insert(-shortfalls, pool.item_starts[:-1], 0))


@kernel
def worth(values: Array, start: int, stop: int, level: int) -> float:
    known = stop - start - 1
    if level <= known:
        return values[start + level]
    if known == 0:
        return values[start] - 10.0 * level
    beyond, last_margin = level - known, values[stop - 1] - values[stop - 2]
    return values[stop - 1] + beyond * (last_margin - FADE * (beyond + 1) / (2 * known))


@kernel
def clash(one: int, other: int, ratio: float) -> int:
    return 1 if min(one, other) < max(one, other) * ratio - EXACT else 0


@kernel
def favourites(land: Landscape, price: float) -> Array:
    """Each item's best coverage at this price a slot, neighbours aside. Worth is concave, so bisect."""
    values, levels = land.values, np.empty(len(land.lowest), np.int64)
    for item in range(len(levels)):
        start, stop = land.value_starts[item], land.value_starts[item + 1]
        low, high = land.lowest[item], land.highest[item]
        while low < high:
            middle = (low + high) >> 1
            if worth(values, start, stop, middle + 1) - worth(values, start, stop, middle) > price:
                low = middle + 1
            else:
                high = middle
        levels[item] = low
    return levels
