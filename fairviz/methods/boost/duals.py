"""The programme's dual: a price for each direction of each pair and for each floor. A boost is their signed sum."""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array, helper, kernel, span
from fairviz.core.limits import LIST_LENGTH
from fairviz.core.threads import share_groups
from fairviz.fairness.metrics.disparity import lack
from fairviz.methods.boost.offers import Offers, bar_clashing, weight_of
from fairviz.methods.boost.programme import Floors, Programme
from fairviz.methods.boost.smoothing import demand
from fairviz.methods.boost.tuning import BALANCING_PASSES, LEAST_SLOPE, MEMORY, SLOPE_SHARE


class Duals(NamedTuple):
    """`pairs` has the price of the second item's shortfall, then the first's. `bars` are the users' own prices."""

    pairs: Array
    floors: Array
    bars: Array


@kernel
def boosts_of(programme: Programme, duals: Duals) -> Array:
    boosts = np.zeros(len(programme.fixed))
    prices = duals.pairs
    floors = programme.floors
    for row in range(len(floors.levels)):
        for entry in span(floors.starts, row):
            boosts[floors.items[entry]] += floors.signs[entry] * duals.floors[row]
    for pair in range(len(prices)):
        boosts[programme.first[pair]] += prices[pair, 1] - programme.to_second[pair] * prices[pair, 0]
        boosts[programme.second[pair]] += prices[pair, 0] - programme.to_first[pair] * prices[pair, 1]
    return boosts


def descend(
    programme: Programme, offers: Offers, duals: Duals, ceilings: Array, temperature: float, n_steps: int
) -> Duals:
    """Lower the smoothed dual. A step takes each item's coverage as linear in its own boost, and backs off if wrong.

    No floor's price passes its ceiling.
    """
    boosts = boosts_of(programme, duals)
    bars = duals.bars.copy()
    steepness = np.zeros(len(boosts))
    now = demand(offers, boosts, bars, temperature)
    for _ in range(n_steps):
        slopes = np.maximum(now.slopes + SLOPE_SHARE * now.coverage + LEAST_SLOPE * programme.unit, steepness)
        model = now.coverage + programme.fixed
        trial = Duals(duals.pairs.copy(), duals.floors.copy(), bars)
        _balance(programme, trial, ceilings, model, slopes, BALANCING_PASSES)
        move = (model - now.coverage - programme.fixed) / slopes
        steepness = steepness * MEMORY
        linear = float((move * programme.fixed).sum() - ((trial.floors - duals.floors) * programme.floors.levels).sum())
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
        duals = trial
        boosts = boosts + step
        now = tried
    return duals._replace(bars=bars)


@kernel
def _balance(
    programme: Programme, duals: Duals, ceilings: Array, coverage: Array, slopes: Array, n_passes: int
) -> None:
    """Set each price in turn where the linear model wants it. Later passes visit only the pairs that moved."""
    (first, second, to_second, to_first, costs) = programme[:5]
    prices = duals.pairs
    moving = np.empty(len(first) + 1, np.uint32)
    n_moving = len(first)
    for number in range(n_passes):
        n_visited = n_moving
        n_moving = 0
        for place in range(n_visited):
            pair = moving[place] if number else np.uint32(place)
            one = first[pair]
            other = second[pair]
            ratio = to_second[pair]
            moved = False
            for side in range(2):
                short = lack(coverage[one], coverage[other], ratio)
                price = prices[pair, side]
                is_mispriced = (short > 0 and price < costs[pair]) or (short < 0 and price > 0)
                if is_mispriced:
                    new = min(max(price + short / (ratio * ratio * slopes[one] + slopes[other]), 0.0), costs[pair])
                    coverage[one] -= ratio * slopes[one] * (new - price)
                    coverage[other] += slopes[other] * (new - price)
                    prices[pair, side] = new
                    moved = True
                one, other, ratio = other, one, to_first[pair]
            moving[n_moving] = pair
            n_moving += moved
        _balance_floors(programme.floors, duals.floors, ceilings, coverage, slopes)


@helper
def _balance_floors(floors: Floors, prices: Array, ceilings: Array, coverage: Array, slopes: Array) -> None:
    starts, items, signs, levels, _ = floors
    for row in range(len(levels)):
        total = 0.0
        slope = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total = total + signs[entry] * coverage[items[entry]]
            slope = slope + slopes[items[entry]]
        change = max(min((levels[row] - total) / slope, ceilings[row] - prices[row]), -prices[row])
        prices[row] += change
        for entry in range(starts[row], starts[row + 1]):
            coverage[items[entry]] += signs[entry] * slopes[items[entry]] * change


def most_reachable(programme: Programme, offers: Offers, duals: Duals, boosts: Array) -> float:
    """No lists that keep the floors have more standardised score, less the cost of their shortfall, than this.

    It holds at any duals, provided that the offers hold each user's best items at these boosts.
    """
    best = sum(share_groups(_best_total, offers.starts, offers, boosts))
    return best + float((boosts * programme.fixed).sum() - (duals.floors * programme.floors.levels).sum())


@kernel
def _best_total(first: int, last: int, starts: Array, offers: Offers, boosts: Array) -> float:
    total = 0.0
    best = np.empty(LIST_LENGTH + 1)
    values = np.empty(len(boosts))
    for user in range(first, last):
        size = offers.supply[user]
        best[: size + 1] = -np.inf
        for slot in span(starts, user):
            values[slot - starts[user]] = offers.scores[slot] + boosts[offers.items[slot]]
        bar_clashing(offers, user, values)
        for value in values[: starts[user + 1] - starts[user]]:
            place = size
            while place > 0 and best[place - 1] < value:
                best[place] = best[place - 1]
                place = place - 1
            best[place] = value
        for place in range(size):
            total += best[place] * weight_of(offers, user, place) * offers.traffic[user]
    return total
