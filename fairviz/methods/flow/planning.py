"""Choosing every item's coverage: the least score loss plus a cost for each violating pair."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.progress import Progress, Step
from fairviz.fairness.metrics.disparity import fair_range
from fairviz.methods.flow.bundles import bundle
from fairviz.methods.flow.groups import jump_groups
from fairviz.methods.flow.landscape import Landscape, count_violations, preferred_levels, quotas_around, value_curves
from fairviz.methods.flow.market import UNIT, Market, market_of
from fairviz.methods.flow.moves import close_total, move_items
from fairviz.methods.flow.prices import estimate_prices, utility_bound
from fairviz.methods.flow.tuning import LEVEL_STEP, PRICE_RANGE, TOTAL_PARTS
from fairviz.methods.problem import Problem


class Plan(NamedTuple):
    """Each item's coverage, and the price of each user's slots that goes with it."""

    coverage: Array
    user_prices: Array


def first_prices(market: Market) -> Array:
    """A slot is worth the utility between the user's last item and the next."""
    return -np.log(market.supply + 0.5) * UNIT


def plan_coverage(
    problem: Problem,
    landscape: Landscape,
    start: Plan,
    pair_cost: float,
    rounds: range,
    progress: Progress,
    rigid: bool,
) -> Plan:
    """A plan with as many slots as now. Later `rounds` move the prices less.

    Items that want the same few users cannot all have them. So after every round of moves, each user's slots
    are repriced for the plan so far, and the items' worth is read again at those prices. Groups of items answer
    prices in jumps, so repricing is damped, and the best round is kept rather than the last.
    """
    market = market_of(problem.baseline)
    total = int(problem.coverage.sum())
    plan = start.coverage.copy()
    user_prices = start.user_prices
    ratio = float(np.median(landscape.ratios[:: max(len(landscape.ratios) // 1000, 1)]))

    def relax(trial: Array, items: Array, price: float) -> Array:
        # Where no pair may violate, an item can hardly move without its neighbours.
        if rigid:
            _shift_groups(landscape, trial, price, pair_cost, ratio)
        return move_items(landscape, trial, items, price, pair_cost)

    best = start
    lowest_cost = np.inf
    for round_number in rounds:
        progress(Step("Planning coverage", (round_number - rounds.start) / len(rounds)))
        landscape = landscape._replace(values=value_curves(market, user_prices))
        preferred = preferred_levels(landscape)
        for level in _levels(int(max(preferred.max(), plan.max())), round_number):
            # Most of a dense graph lands on 0 or 1 in the first round, and only then can it be bundled.
            if level == 0 or (level == 2 and round_number == 0):
                bundles = bundle(landscape, plan, round_number)
            jump_groups(
                landscape,
                bundles,
                plan,
                np.clip(preferred, int(fair_range(level, max(ratio, 1e-12))[0]), level),
                0.0,
                pair_cost,
            )
        # Each item's own preferred level, so that a group which no longer pays can fall apart.
        jump_groups(landscape, bundles, plan, preferred, 0.0, pair_cost)
        plan, price = _approach_total(plan, total, relax)
        close_total(landscape, plan, total, pair_cost)
        user_prices = user_prices + price * UNIT / 2
        quotas = quotas_around(landscape, plan)
        prices = estimate_prices(market, quotas, user_prices, 3)
        user_prices = user_prices + (prices[: len(user_prices)] - user_prices) / (2.5 + round_number / 3)
        cost = pair_cost * count_violations(landscape, plan) - utility_bound(market, quotas, prices)
        if cost < lowest_cost:
            best = Plan(plan.copy(), user_prices)
            lowest_cost = cost
    return best


def _levels(highest: int, round_number: int) -> list[int]:
    """0, 1, then geometric steps, which each round shifts by the golden ratio to try other levels."""
    levels = {0, 1}
    level = 2 * LEVEL_STEP ** (round_number * 0.618 % 1)
    while level < highest + 1:
        levels.add(int(level))
        level *= LEVEL_STEP
    return sorted(levels)


def _shift_groups(landscape: Landscape, plan: Array, price: float, pair_cost: float, ratio: float) -> None:
    """Offer everyone a step up, then a step down. A pair that takes the same step stays fair."""
    ratio = max(ratio, 0.5)
    bundles = bundle(landscape, plan, 0)
    higher = np.maximum(fair_range(plan, ratio)[1], plan + 1).astype(np.int64)
    jump_groups(landscape, bundles, plan, higher, price, pair_cost)
    lower = np.minimum(fair_range(plan, ratio)[0], plan - 1).astype(np.int64)
    jump_groups(landscape, bundles, plan, lower, price, pair_cost)


def _approach_total(plan: Array, total: int, relax: Callable[[Array, Array, float], Array]) -> tuple[Array, float]:
    """Bisect the price at which `relax` brings the plan close to the total."""
    loose = relax(plan, np.arange(len(plan)), 0.0)
    direction = np.sign(plan.sum() - total)
    near = 0.0
    far = None
    step = max(2 * abs(plan.sum() - total) / max(total, 1), 0.02)
    for _ in range(12):
        if abs(plan.sum() - total) <= total // TOTAL_PARTS or abs(near) > PRICE_RANGE:
            break
        trial = plan.copy()
        trial_price = near + direction * step if far is None else (near + far) / 2
        relax(trial, loose, trial_price)
        if np.sign(trial.sum() - total) == -direction:
            far = trial_price
        else:
            plan = trial
            near = trial_price
            step = step * 2
    return plan, near
