"""Choosing every item's coverage: the least score loss plus a weight for each violating pair."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array
from fairviz.base.progress import Progress, Step
from fairviz.mitigation.flow.landscape import EXACT, Landscape, favourites, value_curves
from fairviz.mitigation.flow.moves import close_total, fuse, sweep
from fairviz.mitigation.flow.prices import estimate_prices
from fairviz.mitigation.pool import Pool

LEVEL_STEP = 1.4
PRICE_RANGE = 8.0


class Plan(NamedTuple):
    """Each item's coverage, and the prices that go with it: of each user's slots, and of any slot."""

    coverage: Array
    user_prices: Array
    price: float = 0.0


def first_prices(pool: Pool) -> Array:
    """A slot is worth the utility between the user's last item and the next."""
    return -np.log(pool.supply + 0.5)


def plan_coverage(
    land: Landscape,
    pool: Pool,
    start: Plan,
    weight: float,
    rounds: range,
    stage: str,
    progress: Progress,
    *,
    total: int,
    rigid: bool = False,
) -> Plan:
    """A plan that sums to `total`. Later `rounds` move the prices less.

    Items that want the same few users cannot all have them. So after every round of moves, each user's slots
    are repriced for the plan so far, and the items' worth is read again at those prices. One more price, the
    same for every slot, keeps the total. Both are damped, because groups of items answer them in jumps.
    """
    plan, user_prices, price = start.coverage.copy(), start.user_prices, start.price
    ratio = float(np.median(land.ratios[:: max(len(land.ratios) // 1000, 1)]))

    def relax(trial: Array, at_price: float) -> None:
        # Where no pair may violate, an item can hardly move without its neighbours.
        if rigid:
            _shift_groups(land, trial, at_price, weight, ratio)
        sweep(land, trial, at_price, weight)

    for round_number in rounds:
        land = land._replace(values=value_curves(pool, user_prices))
        wishes = favourites(land, price)
        levels = _levels(int(max(wishes.max(), plan.max())), round_number)
        for done, level in enumerate(levels):
            progress(Step(stage, (round_number - rounds.start + done / len(levels)) / len(rounds)))
            band = np.clip(wishes, int(level * ratio - EXACT + 1), level)
            fuse(land, plan, np.clip(band, land.lowest, land.highest), price, weight)
        # Each item's own wish, so that a group which no longer pays can fall apart.
        fuse(land, plan, wishes, price, weight)
        plan, met_price = _approach_total(plan, total, price, relax)
        close_total(land, plan, total, weight)
        price += (met_price - price) / 2
        fair_prices, _ = estimate_prices(pool, plan, user_prices, 2)
        user_prices = user_prices + (fair_prices - user_prices) / (1.5 + round_number / 3)
    return Plan(plan, user_prices, price)


def _levels(highest: int, round_number: int) -> list[int]:
    """0 to 9, then geometric steps, which each round shifts by the golden ratio to try other levels."""
    levels, level = list(range(min(highest + 1, 10))), 10 * LEVEL_STEP ** (round_number * 0.618 % 1)
    while level < highest + 1:
        levels.append(int(level))
        level *= LEVEL_STEP
    return levels


def _shift_groups(land: Landscape, plan: Array, price: float, weight: float, ratio: float) -> None:
    """Offer everyone a step up, then a step down. A pair that takes the same step stays fair."""
    ratio = max(ratio, 0.5)
    higher = np.maximum((plan + EXACT) / ratio, plan + 1).astype(np.int64)
    fuse(land, plan, np.minimum(higher, land.highest), price, weight)
    lower = np.minimum(plan * ratio - EXACT + 1, plan - 1).astype(np.int64)
    fuse(land, plan, np.maximum(lower, land.lowest), price, weight)


def _approach_total(
    plan: Array, total: int, price: float, relax: Callable[[Array, float], None]
) -> tuple[Array, float]:
    """Bisect the price at which `relax` brings the plan close to the total."""
    relax(plan, price)
    direction = np.sign(plan.sum() - total)
    near, far, step = price, None, 0.02
    for _ in range(12):
        if abs(plan.sum() - total) <= total // 2000 or abs(near) > PRICE_RANGE:
            break
        trial, trial_price = plan.copy(), near + direction * step if far is None else (near + far) / 2
        relax(trial, trial_price)
        if np.sign(trial.sum() - total) == -direction:
            far = trial_price
        else:
            plan, near, step = trial, trial_price, step * 2
    return plan, near
