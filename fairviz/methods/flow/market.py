"""The pool as a graph of users and items, in which each has a price.

A slot's *margin* is its utility less the prices of its user and its item. At the right prices, the slots with
a positive margin are the best assignment.
"""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array, inserted, kernel, starts_of
from fairviz.core.memo import kept
from fairviz.core.scores import Scores
from fairviz.fairness.changes.baseline import Baseline
from fairviz.methods.pool import new_slots, slot_pool

# Utilities and prices are whole numbers of ticks. This many make one unit of utility.
UNIT = 1024
ENDLESS = 2**29
# Dearer than any chain of swaps, so a quota is missed only where it cannot be met. Hiding is dearer still.
MISS_COST = 200 * UNIT
HIDING_COST = 800 * UNIT


class Market(NamedTuple):
    """Nodes are the users, then the items. Each slot is linked from both ends; its user's link has its number."""

    supply: Array
    starts: Array
    others: Array
    utility: Array


class Quotas(NamedTuple):
    """Each item's coverage should lie from `low` to `high`. Below `visible`, the item would be hidden."""

    visible: Array
    low: Array
    high: Array


@kept()
def market_of(baseline: Baseline) -> Market:
    pool = slot_pool(baseline)
    starts = np.append(pool.user_starts, pool.item_starts[1:] + len(pool.users))
    others = np.empty(starts[-1], np.uint32)
    utility = np.empty(starts[-1], np.int32)
    _link(starts, pool.shape[0], pool.users, pool.items, pool.utility, pool.current, others, utility)
    return Market(pool.supply, starts, others, utility)


def widened(market: Market, scores: Scores, users: Array, items: Array) -> Market:
    """With those of these slots that are new and may be offered."""
    n_users = len(market.supply)
    places, users, items = new_slots(scores, market.starts, market.others, users, items, n_users)
    if not len(users):
        return market
    nodes = n_users + items
    by_item = np.argsort(items, kind="stable")
    ticks = np.rint(scores.utility(users, items) * UNIT)
    places = np.append(places, market.starts[nodes[by_item]])
    return Market(
        market.supply,
        market.starts + starts_of(np.append(users, nodes), len(market.starts) - 1),
        inserted(market.others, places, np.append(nodes, users[by_item])),
        inserted(market.utility, places, np.append(ticks, ticks[by_item])),
    )


def chosen_slots(market: Market, taken: Array) -> tuple[Array, Array]:
    """The users and items of the slots taken, which give every user as many as now."""
    n_users = len(market.supply)
    return np.repeat(np.arange(n_users), market.supply), market.others[: len(taken)][taken].astype(np.int32) - n_users


@kernel
def _link(
    starts: Array, n_users: int, users: Array, items: Array, utility: Array, current: Array, others: Array, ticks: Array
) -> None:
    cursors = starts.copy()
    for slot in range(len(users)):
        node = n_users + items[slot]
        twin = cursors[node]
        cursors[node] += 1
        others[slot] = node
        others[twin] = users[slot]
        # One more tick keeps a slot that a list already has, where nothing else decides.
        ticks[slot] = ticks[twin] = np.rint(utility[slot] * UNIT) + current[slot]
