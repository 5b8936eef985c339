"""Min-cost flow by OR-Tools' cost scaling. It cannot build on good prices, but its time does not depend on them."""

import numpy as np

from fairviz.core.arrays import Array
from fairviz.methods.flow.market import HIDING_COST, MISS_COST, Market, Quotas


def solve_by_scaling(market: Market, quotas: Quotas, prices: Array, band: float, troubled: Array) -> Array:
    """Which slots are taken. A margin outside the band decides its slot in advance, unless the item is troubled."""
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    n_users = len(market.supply)
    hub = len(prices)
    users = np.repeat(np.arange(n_users), np.diff(market.starts[: n_users + 1]))
    items = market.others[: len(users)].astype(np.int64)
    utility = market.utility[: len(users)].astype(np.int64)
    margins = utility - prices[users] - prices[items]
    undecided = (np.abs(margins) <= band) | troubled[items - n_users]
    taken = (margins > 0) & ~undecided
    open_slots = np.flatnonzero(undecided)
    flow = SimpleMinCostFlow()
    arcs = flow.add_arcs_with_capacity_and_unit_cost(
        users[open_slots], items[open_slots], np.ones(len(open_slots), np.int64), -margins[open_slots]
    )
    nodes = np.arange(n_users, hub)
    hubs = np.full(hub - n_users, hub)
    plenty = np.full(hub - n_users, len(users))
    # Every item starts at the bottom of its quota, and trades any difference with a hub.
    for tails, heads, capacity, cost in (
        (nodes, hubs, quotas.high - quotas.low, -prices[nodes]),
        (nodes, hubs, plenty, MISS_COST - prices[nodes]),
        (hubs, nodes, quotas.low - quotas.visible, MISS_COST + prices[nodes]),
        (hubs, nodes, quotas.visible, HIDING_COST + prices[nodes]),
    ):
        flow.add_arcs_with_capacity_and_unit_cost(tails, heads, capacity, cost)
    left = np.append(market.supply, -quotas.low)
    left += np.bincount(items[taken], minlength=hub) - np.bincount(users[taken], minlength=hub)
    flow.set_nodes_supplies(np.arange(hub + 1), np.append(left, -left.sum()))
    status = flow.solve()
    if status != flow.OPTIMAL:
        raise RuntimeError(f"Min-cost flow ended with {status}, though the hub makes every quota feasible.")
    taken[open_slots] = flow.flows(arcs) > 0
    return taken
