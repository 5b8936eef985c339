"""Meeting the items' quotas at the least score loss, with slots added to the market where they are lacking."""

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.progress import Progress, Step
from fairviz.methods.flow.market import UNIT, Quotas, chosen_slots, market_of, widened
from fairviz.methods.flow.paths import solve_by_paths
from fairviz.methods.flow.prices import estimate_prices
from fairviz.methods.flow.scaling import solve_by_scaling
from fairviz.methods.flow.tuning import BANDS, FEW_SLOTS, NARROW_BAND, PRICE_ROUNDS, SETTLED
from fairviz.methods.flow.widening import bridges, more_fans
from fairviz.methods.problem import Problem


def assign(problem: Problem, quotas: Quotas, user_prices: Array, progress: Progress, slack: int = 0) -> Array:
    """Lists that give every user as many items as now, and every item its quota if it can be met.

    Quotas may be missed by `slack` slots in all, if that hides no item. Paths are then not tried: they are slow
    just where a quota cannot be met.
    """
    scores = problem.scores
    market = market_of(problem.baseline)
    market = widened(market, scores, *more_fans(scores, market, quotas, problem.coverage))
    troubled = np.zeros(len(quotas.low), bool)
    try_paths = not slack
    is_narrow = bool(slack) and problem.lists.size > FEW_SLOTS
    for attempt, band in enumerate((NARROW_BAND, *BANDS[1:]) if is_narrow else BANDS):
        progress(Step("Assigning users", attempt / len(BANDS)))
        prices = estimate_prices(market, quotas, user_prices, PRICE_ROUNDS, SETTLED * UNIT)
        if try_paths and (solved := solve_by_paths(market, quotas, prices)):
            taken, exact_prices = solved
            # Prices that a missed quota drove up say nothing about a wider market.
            user_prices = np.where(np.abs(exact_prices - prices) < 2 * UNIT, exact_prices, prices)[: len(user_prices)]
        else:
            taken = solve_by_scaling(market, quotas, prices, band * UNIT, troubled)
            try_paths = False
        users, items = chosen_slots(market, taken)
        coverage = np.bincount(items, minlength=len(troubled))
        missed = (coverage < quotas.low) | (coverage > quotas.high)
        if (
            np.abs(coverage - coverage.clip(quotas.low, quotas.high)).sum() <= slack
            and (coverage >= quotas.visible).all()
        ):
            break
        troubled |= missed
        wider = widened(market, scores, *bridges(scores, users, items, quotas, attempt))
        is_exhausted = wider is market and (try_paths or band == np.inf)
        if is_exhausted:
            break
        market = wider
    return problem.with_movable(items)
