"""Each user's top k, smoothed: a slot is taken in part while its boosted score is within T / 2 of the user's bar."""

from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array, kernel, span, summing_kernel
from fairviz.base.threads import share_groups
from fairviz.mitigation.boost.offers import Offers


class Demand(NamedTuple):
    """Each item's coverage, and how fast that rises with its boost; and the users' total boosted score."""

    coverage: Array
    slopes: Array
    value: float


def demand(offers: Offers, boosts: Array, bars: Array, temperature: float) -> Demand:
    """Moves each user's bar to where the parts taken add up to a list."""
    runs = share_groups(_demand, offers.starts, offers, boosts.astype(np.float32), bars, temperature)
    coverage, slopes, values = np.sum(runs, axis=0).T
    return Demand(coverage, slopes / temperature, float((values + boosts * coverage).sum()))


@kernel
def _demand(
    first: int, last: int, starts: Array, offers: Offers, boosts: Array, bars: Array, temperature: float
) -> Array:
    items, totals = offers.items, np.zeros((len(boosts), 3))
    values, near = np.empty(len(boosts), np.float32), np.empty(len(boosts) + 1, np.uint32)
    for user in range(first, last):
        size = take_parts(offers, user, boosts, bars, temperature, values)
        n_near = 0
        for place in range(size):
            near[n_near] = place
            n_near += values[place] > 0
        for found in range(n_near):
            part, slot = values[near[found]], starts[user] + near[found]
            totals[items[slot], 0] += part
            totals[items[slot], 1] += part < 1
            totals[items[slot], 2] += part * (offers.scores[slot] + temperature * (1 - part) / 2)
    return totals


@summing_kernel
def take_parts(offers: Offers, user: int, boosts: Array, bars: Array, temperature: float, values: Array) -> int:
    """Fill `values` with the part taken of each of the user's slots, and return their number."""
    items, scores, size = offers.items, offers.scores, np.uint32(0)
    zero, one, scale = np.float32(0), np.float32(1), np.float32(1 / temperature)
    for slot in span(offers.starts, user):
        values[size] = (scores[slot] + boosts[items[slot]] - bars[user]) * scale + np.float32(0.5)
        size = np.uint32(size + 1)
    # Newton's steps on a piecewise linear total, mixed with bisection because they can cycle.
    shift, low, high, leap = zero, -np.float32(np.inf), np.float32(np.inf), 1.0
    for attempt in range(100):
        total, partial = zero, np.int32(0)
        for place in range(size):
            part = values[place] - shift
            total += min(max(part, zero), one)
            partial = np.int32(partial + ((part > zero) & (part < one)))
        excess = total - offers.supply[user]
        if abs(excess) < 1e-3:
            break
        low, high = (shift, high) if excess > 0 else (low, shift)
        step = shift + (excess / partial if partial else excess * leap)
        bisects = not low < step < high or (attempt > 4 and attempt % 2 == 1)
        shift, leap = np.float32((low + high) / 2 if bisects and high - low < np.inf else step), leap * 2
    for place in range(size):
        values[place] = min(max(values[place] - shift, zero), one)
    bars[user] += shift * temperature
    return int(size)
