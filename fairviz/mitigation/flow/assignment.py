"""Meeting a coverage plan at the least score loss, by min-cost flow."""

import numpy as np

from fairviz.base.arrays import EMPTY, Array
from fairviz.base.progress import Progress, Step
from fairviz.data.scores import Scores
from fairviz.mitigation.flow.prices import estimate_prices
from fairviz.mitigation.pool import Pool
from fairviz.mitigation.problem import Problem

PRICE_ROUNDS = 12
# Slots whose margin at the estimated prices lies outside the band are decided without the solver.
# Each round that misses the plan opens more of them, and every slot of the items that missed.
BANDS = (0.2, 0.2, 0.4, 0.8, *[np.inf] * 5)
COST_UNIT = 1000
MISS_COST = 200 * COST_UNIT


def assign(
    scores: Scores, pool: Pool, plan: Array, lowest: Array, user_prices: Array, progress: Progress
) -> tuple[Array, Array]:
    """Users and items of slots that give every user as many as now, and every item its plan if it can be met."""
    n_items = pool.shape[1]
    pool = _with_more_fans(scores, pool, plan)
    user_prices, item_prices = estimate_prices(pool, plan, user_prices, PRICE_ROUNDS)
    troubled = np.zeros(n_items, bool)
    for round_number, band in enumerate(BANDS):
        progress(Step("Assigning users", round_number / len(BANDS)))
        margins = pool.utility - user_prices[pool.users] - item_prices[pool.items]
        undecided = (np.abs(margins) <= band) | troubled[pool.items]
        taken = _solve(pool, margins, undecided, plan, lowest)
        surplus = np.bincount(pool.items[taken], minlength=n_items) - plan
        users, items, size = pool.users[taken], pool.items[taken], len(pool.users)
        if not surplus.any():
            break
        troubled |= surplus != 0
        pool = pool.extended(scores, *_bridges(scores, users[surplus[items] > 0], surplus, round_number))
        if band == np.inf and len(pool.users) == size:
            break
    return users, items


def as_lists(problem: Problem, assigned: tuple[Array, Array]) -> Array:
    lists = problem.lists.copy()
    lists[(lists != EMPTY) & problem.scores.table.movable[lists]] = assigned[1]
    return lists


def _keenest(scores: Scores, users: Array, items: Array, wanted: Array) -> tuple[Array, Array]:
    """For each item, its `wanted` keenest of `users`, judged against each user's own head."""
    table, (mean, _) = scores.table, scores.moments
    scale = np.maximum(table.ceilings - mean, 1e-12)[users]
    scaled, offset = (table.users[users] / scale[:, None]).astype(np.float32), mean[users] / scale
    found = [np.empty(0, np.int32)]
    wanted = np.minimum(wanted, len(users))
    for start in range(0, len(items), 64):
        block = offset.astype(np.float32) - table.items[items[start : start + 64]] @ scaled.T
        found += [users[np.argpartition(row, n - 1)[:n]] for row, n in zip(block, wanted[start:], strict=False)]
    return np.concatenate(found), np.repeat(items, wanted)


def _with_more_fans(scores: Scores, pool: Pool, plan: Array) -> Pool:
    rising = plan > np.bincount(pool.items[pool.current], minlength=len(plan))
    items = np.flatnonzero(rising & (np.diff(pool.item_starts) < 2 * plan + 10))
    if scores.table.head_only or not len(items):
        return pool
    return pool.extended(scores, *_keenest(scores, np.arange(pool.shape[0]), items, 3 * plan[items] + 20))


def _bridges(scores: Scores, holders: Array, surplus: Array, round_number: int) -> tuple[Array, Array]:
    """New slots from the items that fell short to users who hold items that overflowed."""
    short = np.flatnonzero(surplus < 0)
    return _keenest(scores, np.unique(holders), short, (10 - 2 * surplus[short]) * 2**round_number)


def _solve(pool: Pool, margins: Array, undecided: Array, plan: Array, lowest: Array) -> Array:
    """Which slots of the pool are taken. Items may miss the plan through a hub, at a high cost."""
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    n_users, n_items = pool.shape
    taken, open_slots = (margins > 0) & ~undecided, np.flatnonzero(undecided)
    items, hub, everything = n_users + np.arange(n_items), np.full(n_items, n_users + n_items), int(pool.supply.sum())
    flow = SimpleMinCostFlow()
    arcs = flow.add_arcs_with_capacity_and_unit_cost(
        pool.users[open_slots],
        n_users + pool.items[open_slots],
        np.ones(len(open_slots), np.int64),
        np.rint(-margins[open_slots] * COST_UNIT).astype(np.int64) - pool.current[open_slots],
    )
    # Taking an item's last slot is dearer than any other way to miss, so that nothing is hidden.
    for tails, heads, capacity, cost in (
        (items, hub, everything, MISS_COST),
        (hub, items, plan - lowest, MISS_COST),
        (hub, items, lowest, 4 * MISS_COST),
    ):
        flow.add_arcs_with_capacity_and_unit_cost(tails, heads, np.full(n_items, capacity), np.full(n_items, cost))
    left = np.concatenate(
        [
            pool.supply - np.bincount(pool.users[taken], minlength=n_users),
            np.bincount(pool.items[taken], minlength=n_items) - plan,
            [plan.sum() - everything],
        ]
    )
    flow.set_nodes_supplies(np.arange(len(left)), left)
    if (status := flow.solve()) != flow.OPTIMAL:
        raise RuntimeError(f"Min-cost flow ended with {status}, though the hub makes every plan feasible.")
    taken[open_slots] = flow.flows(arcs) > 0
    return taken
