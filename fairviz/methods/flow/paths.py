"""Min-cost flow by shortest paths, starting from any prices. The better they are, the less is left to do.

Users always hold their best slots at the items' prices. An item with too many holders passes one slot on, along
the cheapest chain of swaps that ends at an item with room; an item with too few draws one in the same way. Most
chains are short, because an item inside its quota has room both ways.
"""

import numpy as np

from fairviz.core.arrays import Array, find, helper, kernel, span
from fairviz.core.heap import settle
from fairviz.methods.flow.market import ENDLESS, HIDING_COST, MISS_COST, UNIT, Market, Quotas
from fairviz.methods.flow.tuning import FIRST_RADIUS, PATIENCE


def solve_by_paths(market: Market, quotas: Quotas, prices: Array) -> tuple[Array, Array] | None:
    """Which slots are taken in the best assignment, and the prices that prove it best. None if chains are long."""
    prices = prices.copy()
    taken, counts = _best_slots(market, prices)
    finished = _balance(market, quotas, prices, taken, counts, PATIENCE * len(market.others))
    return (taken, prices) if finished else None


@kernel
def _best_slots(market: Market, prices: Array) -> tuple[Array, Array]:
    """Each user's best slots, and each node's count of them. A user's price moves as far as that needs."""
    supply = market.supply
    starts = market.starts
    others = market.others
    utility = market.utility
    taken = np.zeros(len(others) // 2, np.bool_)
    counts = np.zeros(len(prices), np.int64)
    for user in range(len(supply)):
        held = 0
        for slot in span(starts, user):
            taken[slot] = utility[slot] - prices[others[slot]] > prices[user]
            held += taken[slot]
        while held != supply[user]:
            side = 1 if held > supply[user] else -1
            nearest = -1
            gap = ENDLESS
            for slot in span(starts, user):
                margin = side * (utility[slot] - prices[others[slot]] - prices[user])
                if taken[slot] == (side > 0) and margin < gap:
                    nearest = slot
                    gap = margin
            taken[nearest] = side < 0
            prices[user] += side * gap
            held -= side
        for slot in span(starts, user):
            counts[others[slot]] += taken[slot]
    return taken, counts


@helper
def _slot_cost(visible: int, low: int, high: int, count: int) -> int:
    """What an item's `count`-th slot adds to the cost of missing its quota."""
    if count <= low:
        return -HIDING_COST if count <= visible else -MISS_COST
    return 0 if count <= high else MISS_COST


@helper
def _slot(starts: Array, others: Array, one: int, other: int) -> int:
    user = min(one, other)
    return find(others, starts[user], starts[user + 1], max(one, other))


@kernel
def _balance(market: Market, quotas: Quotas, prices: Array, taken: Array, counts: Array, effort: int) -> bool:
    """Bring each item's price between the costs of its last slot and its next. No other item is upset by it."""
    starts = market.starts
    others = market.others
    utility = market.utility
    visible, low, high = quotas
    n_users = len(market.supply)
    n_nodes = len(prices)
    # `nearness` is minus the distance from the source, since the heap keeps the largest on top.
    nearness = np.full(n_nodes, -ENDLESS, np.int32)
    heap = np.empty(n_nodes, np.int32)
    place = np.empty(n_nodes, np.int32)
    reached = np.empty(n_nodes, np.int32)
    previous = np.empty(n_nodes, np.int32)
    for source in range(n_users, n_nodes):
        own = source - n_users
        radius = int(FIRST_RADIUS * UNIT)
        while True:
            over = _slot_cost(visible[own], low[own], high[own], counts[source]) - prices[source]
            under = prices[source] - _slot_cost(visible[own], low[own], high[own], counts[source] + 1)
            if over <= 0 and under <= 0:
                break
            if effort < 0:
                return False
            side = 1 if over > 0 else -1
            # Dijkstra's search, for an end nearer than `best`. Finding none, it only moves prices.
            best = min(max(over, under), radius)
            end = source
            heap[0] = source
            reached[0] = source
            nearness[source] = 0
            size = 1
            n_reached = 1
            while size > 0 and -nearness[heap[0]] < best:
                node = heap[0]
                size = size - 1
                heap[0] = heap[size]
                settle(heap, place, nearness, 0, size)
                so_far = -nearness[node]
                price = prices[node]
                gives_up = (node >= n_users) == (side > 0)
                effort -= starts[node + 1] - starts[node]
                sign = 1 if gives_up else -1
                for link in span(starts, node):
                    other = others[link]
                    cost = sign * (utility[link] - prices[other] - price)
                    distance = so_far + cost
                    # As unsigned, a negative cost is huge: that link leads the wrong way.
                    if np.uint64(cost) >= np.uint64(best - so_far):
                        continue
                    if -distance <= nearness[other]:
                        continue
                    if cost == 0 and taken[_slot(starts, others, node, other)] != gives_up:
                        continue
                    if nearness[other] == -ENDLESS:
                        heap[size] = other
                        place[other] = size
                        reached[n_reached] = other
                        size = size + 1
                        n_reached = n_reached + 1
                    nearness[other] = -distance
                    previous[other] = node
                    settle(heap, place, nearness, place[other], size)
                    if other >= n_users:
                        item = other - n_users
                        count = counts[other] + (side > 0)
                        room = side * (_slot_cost(visible[item], low[item], high[item], count) - prices[other])
                        if distance + max(room, 0) < best:
                            best = distance + max(room, 0)
                            end = n_users + item
            for index in range(n_reached):
                node = reached[index]
                prices[node] += (side if node >= n_users else -side) * max(best + nearness[node], 0)
                nearness[node] = -ENDLESS
            radius = 2 * radius if end == source else max(radius // 2, int(FIRST_RADIUS * UNIT))
            counts[source] -= side
            counts[end] += side
            while end != source:
                slot = _slot(starts, others, end, previous[end])
                taken[slot] = not taken[slot]
                end = previous[end]
    return True
