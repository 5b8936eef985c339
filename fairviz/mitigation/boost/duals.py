"""The programme's dual: a price for each direction of each pair and for each floor. A boost is their signed sum."""

from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array, kernel, span
from fairviz.base.threads import share_groups
from fairviz.metrics.disparity import lack
from fairviz.mitigation.boost.offers import Offers
from fairviz.mitigation.boost.programme import Programme
from fairviz.mitigation.boost.smoothing import demand
from fairviz.mitigation.boost.tuning import BALANCING_PASSES, LEAST_SLOPE, MEMORY, SLOPE_SHARE


class Duals(NamedTuple):
    """`pairs` has the price of the second item's shortfall, then the first's. `bars` are the users' own prices."""

    pairs: Array
    floors: Array
    bars: Array


@kernel
def boosts_of(programme: Programme, duals: Duals) -> Array:
    boosts, prices = duals.floors.copy(), duals.pairs
    for pair in range(len(prices)):
        boosts[programme.first[pair]] += prices[pair, 1] - programme.ratios[pair] * prices[pair, 0]
        boosts[programme.second[pair]] += prices[pair, 0] - programme.ratios[pair] * prices[pair, 1]
    return boosts


def descend(programme: Programme, offers: Offers, duals: Duals, temperature: float, n_steps: int) -> Duals:
    """Lower the smoothed dual. A step takes each item's coverage as linear in its own boost, and backs off if wrong."""
    boosts, bars = boosts_of(programme, duals), duals.bars.copy()
    steepness, now = np.zeros(len(boosts)), demand(offers, boosts, bars, temperature)
    for _ in range(n_steps):
        slopes = np.maximum(now.slopes + SLOPE_SHARE * now.coverage + LEAST_SLOPE, steepness)
        model, trial = now.coverage + programme.fixed, Duals(duals.pairs.copy(), duals.floors.copy(), bars)
        _balance(programme, trial, model, slopes, BALANCING_PASSES)
        move, steepness = (model - now.coverage - programme.fixed) / slopes, steepness * MEMORY
        linear = float((move * programme.fixed - (trial.floors - duals.floors) * programme.floors).sum())
        for share in 0.4 ** np.arange(8):
            step = share * move
            tried = demand(offers, boosts + step, bars, temperature)
            steepness = np.maximum(steepness, (tried.coverage - now.coverage) * step / (step**2 + 1e-6))
            if tried.value + share * linear < now.value:
                break
        else:
            break
        if share < 1:
            trial = Duals(
                share * trial.pairs + (1 - share) * duals.pairs, share * trial.floors + (1 - share) * duals.floors, bars
            )
        duals, boosts, now = trial, boosts + step, tried
    return duals._replace(bars=bars)


@kernel
def _balance(programme: Programme, duals: Duals, coverage: Array, slopes: Array, n_passes: int) -> None:
    """Set each price in turn where the linear model wants it. Later passes visit only the pairs that moved."""
    first, second, ratios, costs, prices = (
        programme.first,
        programme.second,
        programme.ratios,
        programme.costs,
        duals.pairs,
    )
    moving, n_moving = np.empty(len(first) + 1, np.uint32), len(first)
    for number in range(n_passes):
        n_visited, n_moving = n_moving, 0
        for place in range(n_visited):
            pair = moving[place] if number else np.uint32(place)
            one, other, ratio, moved = first[pair], second[pair], ratios[pair], False
            for side in range(2):
                short, price = lack(coverage[one], coverage[other], ratio), prices[pair, side]
                if (short > 0 and price < costs[pair]) or (short < 0 and price > 0):
                    new = min(max(price + short / (ratio * ratio * slopes[one] + slopes[other]), 0.0), costs[pair])
                    coverage[one] -= ratio * slopes[one] * (new - price)
                    coverage[other] += slopes[other] * (new - price)
                    prices[pair, side], moved = new, True
                one, other = other, one
            moving[n_moving] = pair
            n_moving += moved
        for item in range(len(coverage)):
            if programme.floors[item] > 0:
                change = max((programme.floors[item] - coverage[item]) / slopes[item], -duals.floors[item])
                duals.floors[item] += change
                coverage[item] += slopes[item] * change


def most_reachable(programme: Programme, offers: Offers, duals: Duals, boosts: Array) -> float:
    """No lists that hide nothing have more standardised score, less the cost of their shortfall, than this.

    It holds at any duals, provided that the offers hold each user's best items at these boosts.
    """
    best = sum(share_groups(_best_total, offers.starts, offers, boosts))
    return best + float((boosts * programme.fixed - duals.floors * programme.floors).sum())


@kernel
def _best_total(first: int, last: int, starts: Array, offers: Offers, boosts: Array) -> float:
    total, best = 0.0, np.empty(offers.supply.max() + 1)
    for user in range(first, last):
        size = offers.supply[user]
        best[: size + 1] = -np.inf
        for slot in span(starts, user):
            value, place = offers.scores[slot] + boosts[offers.items[slot]], size
            while place > 0 and best[place - 1] < value:
                best[place], place = best[place - 1], place - 1
            best[place] = value
        total += best[:size].sum()
    return total
