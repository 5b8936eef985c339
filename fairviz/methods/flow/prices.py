"""Quick estimates of the market's prices."""

import numpy as np

from fairviz.core.arrays import Array, helper, kernel, span
from fairviz.core.threads import share_groups
from fairviz.methods.flow.market import ENDLESS, UNIT, Market, Quotas
from fairviz.methods.flow.tuning import MOST_OVERSHOOT, OVERSHOOT

# Rows of margins are padded to this, so that vector instructions leave no remainder.
LANES = 32


def estimate_prices(market: Market, quotas: Quotas, user_prices: Array, rounds: int, settled: float = 0) -> Array:
    """Every node's price. Items and users take turns to set the one at which they fill their slots.

    It ends early once the users' prices move by less than `settled` on average.
    """
    n_users = len(user_prices)
    prices = np.append(user_prices, np.zeros(len(quotas.low))).astype(np.int32)
    links = (market.others, market.utility, prices)
    supply = market.supply

    def take_turns(item_over: float, user_over: float) -> float:
        before = prices[:n_users].copy()
        share_groups(_clear, market.starts[n_users:], *links, quotas.low, quotas.high, prices[n_users:], item_over)
        share_groups(_clear, market.starts[: n_users + 1], *links, supply, supply, prices, user_over)
        return float(np.abs(prices[:n_users] - before).mean())

    for round_number in range(rounds - 1):
        if take_turns(OVERSHOOT if round_number else 0.0, OVERSHOOT) < settled:
            break
    take_turns(0.0, 0.0)
    return prices


def utility_bound(market: Market, quotas: Quotas, prices: Array) -> float:
    """No assignment within the quotas has more utility than this, and at the right prices one has as much."""
    users, items = np.split(prices.astype(np.int64), [len(market.supply)])
    paid = market.supply @ users + np.where(items > 0, quotas.high, quotas.low) @ items
    margins = share_groups(_positive_margins, market.starts[: len(users) + 1], market.others, market.utility, prices)
    return float(paid + sum(margins)) / UNIT


@kernel
def _positive_margins(first: int, last: int, starts: Array, others: Array, utility: Array, prices: Array) -> int:
    total = 0
    for user in range(first, last):
        for slot in span(starts, user):
            total += max(utility[slot] - prices[others[slot]] - prices[user], 0)
    return total


@kernel
def _clear(
    first: int,
    last: int,
    starts: Array,
    others: Array,
    utility: Array,
    prices: Array,
    low: Array,
    high: Array,
    own_prices: Array,
    overshoot: float,
) -> None:
    """Move each price toward one at which the node wants from `low` to `high` slots: 0, if that will do."""
    longest = 0
    for node in range(first, last):
        longest = max(longest, starts[node + 1] - starts[node])
    margins = np.empty(longest + LANES, np.int32)
    for node in range(first, last):
        size = starts[node + 1] - starts[node]
        old = own_prices[node]
        filled = np.uint32(0)
        for link in span(starts, node):
            margins[filled] = utility[link] - prices[others[link]]
            filled = np.uint32(filled + 1)
        width = -(-size // LANES) * LANES
        for place in range(size, width):
            margins[place] = -ENDLESS
        keen = _split(margins, width, np.int32(0))[0] if low[node] < high[node] else -1
        if size == 0 or low[node] <= keen <= high[node]:
            own_prices[node] = 0
            continue
        need = min(max(keen, low[node]), high[node])
        if need == 0:
            own_prices[node] = _split(margins, width, np.int32(ENDLESS))[2] + UNIT
        elif need >= size:
            own_prices[node] = _split(margins, width, np.int32(-ENDLESS))[1] - UNIT
        else:
            new = _dividing_price(margins, width, need, old)
            new += min(max(int(overshoot * (new - old)), -int(MOST_OVERSHOOT * UNIT)), int(MOST_OVERSHOOT * UNIT))
            # Only an item at the top of its quota may cost more than 0, and only one at the bottom less.
            own_prices[node] = new if keen < 0 else max(new, 0) if keen > need else min(new, 0)


@helper
def _split(margins: Array, width: int, price: np.int32) -> tuple[int, int, int]:
    """How many margins exceed the price, the least of them, and the largest of the others."""
    bar = np.int32(price)
    endless = np.int32(ENDLESS)
    above = np.int32(0)
    least_above = endless
    most_below = np.int32(-ENDLESS)
    for place in range(width):
        margin = margins[place]
        above = np.int32(above + (margin > bar))
        least_above = min(least_above, margin if margin > bar else endless)
        most_below = max(most_below, np.int32(-ENDLESS) if margin > bar else margin)
    return int(above), int(least_above), int(most_below)


@helper
def _dividing_price(margins: Array, width: int, need: int, price: int) -> int:
    """Midway between the `need` largest margins and the others. It gallops from a price that is usually close."""
    low = -ENDLESS
    high = ENDLESS
    leap = 1
    while low < high:
        above, least_above, most_below = _split(margins, width, np.int32(price))
        if above == need:
            return (least_above + most_below) >> 1
        if above > need:
            low = least_above
            price = min(low + leap - 1, (low + high) >> 1)
        else:
            high = most_below
            price = max(high - leap, (low + high) >> 1)
        leap *= 4 if leap < ENDLESS else 1
    return low
