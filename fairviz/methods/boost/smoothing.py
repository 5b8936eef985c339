"""Each user's top k, smoothed: a slot is taken in part while its boosted score is within T / 2 of the user's bar.

A rank weight is a sum of top-j lists, each worth what place j has over the next, so each j is smoothed alike.
"""

from typing import Any, NamedTuple

import numpy as np

from fairviz.core.arrays import Array, kernel, span, summing_kernel
from fairviz.core.threads import share_groups
from fairviz.methods.boost.offers import Offers, bar_clashing, weight_of


class Demand(NamedTuple):
    """Each item's coverage, and how fast that rises with its boost; and the users' total boosted score."""

    coverage: Array
    slopes: Array
    value: float


def demand(offers: Offers, boosts: Array, bars: Array, temperature: float) -> Demand:
    """Moves each user's bar to where the parts taken add up to a list."""
    loop = _ranked_demand if len(offers.weights) else _demand
    runs = share_groups(loop, offers.starts, offers, boosts.astype(np.float32), bars, temperature)
    coverage, slopes, values = np.sum(runs, axis=0).T
    return Demand(coverage, slopes / temperature, float((values + boosts * coverage).sum()))


@kernel
def _demand(
    first: int, last: int, starts: Array, offers: Offers, boosts: Array, bars: Array, temperature: float
) -> Array:
    items = offers.items
    totals = np.zeros((len(boosts), 3))
    values = np.empty(len(boosts), np.float32)
    near = np.empty(len(boosts) + 1, np.uint32)
    for user in range(first, last):
        size = take_parts(offers, user, boosts, bars, temperature, values)
        times = offers.traffic[user]
        n_near = 0
        for place in range(size):
            near[n_near] = place
            n_near += values[place] > 0
        for found in range(n_near):
            part = values[near[found]]
            slot = starts[user] + near[found]
            totals[items[slot], 0] += times * part
            totals[items[slot], 1] += times * (part < 1)
            totals[items[slot], 2] += times * part * (offers.scores[slot] + temperature * (1 - part) / 2)
    return totals


@kernel
def _ranked_demand(
    first: int, last: int, starts: Array, offers: Offers, boosts: Array, bars: Array, temperature: float
) -> Array:
    items = offers.items
    totals = np.zeros((len(boosts), 3))
    values = np.empty(len(boosts), np.float32)
    near = np.empty(len(boosts), np.int64)
    sums = np.empty((3, len(boosts)))
    for user in range(first, last):
        n_near = weigh_parts(offers, user, boosts, bars, temperature, values, near, sums)
        sums[:, :n_near] *= offers.traffic[user]
        for found in range(n_near):
            item = items[near[found]]
            totals[item, 0] += sums[0, found]
            totals[item, 1] += sums[1, found]
            totals[item, 2] += sums[0, found] * offers.scores[near[found]] + temperature * sums[2, found] / 2
    return totals


@kernel
def weigh_parts(
    offers: Offers, user: int, boosts: Array, bars: Array, temperature: float, values: Array, near: Array, sums: Array
) -> int:
    """Fill `near` with the slots that the user takes some of, and return their number.

    `sums` gets a column for each: its weight, how much of that is on a margin, and its weighted part × (1 − part).
    """
    size = take_parts(offers, user, boosts, bars, temperature, values)
    supply = offers.supply[user]
    start = offers.starts[user]
    n_near = 0
    items, scores = offers.items, offers.scores
    for slot in range(start, start + size):
        if values[slot - start] > 0:
            value = scores[slot] + boosts[items[slot]]
            place = n_near
            while place > 0 and scores[near[place - 1]] + boosts[items[near[place - 1]]] < value:
                near[place] = near[place - 1]
                place = place - 1
            near[place] = slot
            n_near = n_near + 1
    sums[:, :n_near] = 0
    for top in range(1, min(supply, n_near) + 1):
        worth = weight_of(offers, user, top - 1) - weight_of(offers, user, top)
        if worth <= 0:
            continue
        above, below = near[top - 1], near[min(top, n_near - 1)]
        bar = (scores[above] + boosts[items[above]] + scores[below] + boosts[items[below]]) / 2
        for found in range(n_near):
            values[found] = (scores[near[found]] + boosts[items[near[found]]] - bar) / temperature + 0.5
        _take(values, np.uint32(n_near), top)
        for found in range(n_near):
            part = values[found]
            sums[0, found] += worth * part
            sums[1, found] += worth * (0 < part < 1)
            sums[2, found] += worth * part * (1 - part)
    return n_near


@summing_kernel
def take_parts(offers: Offers, user: int, boosts: Array, bars: Array, temperature: float, values: Array) -> int:
    """Fill `values` with the part taken of each of the user's slots, and return their number."""
    items = offers.items
    scores = offers.scores
    size = np.uint32(0)
    scale = np.float32(1 / temperature)
    for slot in span(offers.starts, user):
        values[size] = (scores[slot] + boosts[items[slot]] - bars[user]) * scale + np.float32(0.5)
        size = np.uint32(size + 1)
    bar_clashing(offers, user, values)
    bars[user] += _take(values, size, offers.supply[user]) * temperature
    return int(size)


@summing_kernel
def _take(values: Array, size: Any, supply: int) -> Any:
    """Shift the first `size` values, and clip them to parts from 0 to 1, so that they add up to `supply`."""
    zero = np.float32(0)
    one = np.float32(1)
    # Newton's steps on a piecewise linear total, mixed with bisection because they can cycle.
    shift = zero
    low = -np.float32(np.inf)
    high = np.float32(np.inf)
    leap = 1.0
    for attempt in range(100):
        total = zero
        partial = np.int32(0)
        for place in range(size):
            part = values[place] - shift
            total += min(max(part, zero), one)
            partial = np.int32(partial + ((part > zero) & (part < one)))
        excess = total - supply
        if abs(excess) < 1e-3:
            break
        low, high = (shift, high) if excess > 0 else (low, shift)
        step = shift + (excess / partial if partial else excess * leap)
        bisects = not low < step < high or (attempt > 4 and attempt % 2 == 1)
        shift = np.float32((low + high) / 2 if bisects and high - low < np.inf else step)
        leap = leap * 2
    for place in range(size):
        values[place] = min(max(values[place] - shift, zero), one)
    return shift
