"""Approximate duals of the assignment: what a slot in each user's list, and of each item, is worth."""

import numpy as np

from fairviz.base.arrays import Array, kernel
from fairviz.mitigation.pool import Pool


def estimate_prices(pool: Pool, plan: Array, user_prices: Array, rounds: int) -> tuple[Array, Array]:
    """Items and users take turns to set the price at which they would fill exactly their slots."""
    item_prices, user_prices = np.zeros(len(plan)), user_prices.copy()
    for _ in range(rounds):
        _clear(pool.item_starts, *pool.by_item, user_prices, plan, item_prices)
        _clear(pool.user_starts, pool.items, pool.utility, item_prices, pool.supply, user_prices)
    return user_prices, item_prices


@kernel
def _clear(starts: Array, others: Array, utility: Array, other_prices: Array, wanted: Array, prices: Array) -> None:
    """Set each price midway between the last margin taken and the first refused."""
    longest = 0
    for group in range(len(wanted)):
        longest = max(longest, starts[group + 1] - starts[group])
    margins, rest = np.empty(longest + 1), np.empty(longest + 1)
    for group in range(len(wanted)):
        start, size, need = starts[group], starts[group + 1] - starts[group], wanted[group]
        for offset in range(size):
            margins[offset] = utility[start + offset] - other_prices[others[start + offset]]
        if size == 0:
            continue
        if need == 0 or need >= size:
            prices[group] = margins[:size].max() + 1 if need == 0 else margins[:size].min() - 1
            continue
        # Quickselect, first split at the old price, which is usually close.
        pivot, last_taken, first_refused = prices[group], np.inf, -np.inf
        while True:
            above, below, least_above, most_below = 0, 0, np.inf, -np.inf
            for offset in range(size):
                margin = margins[offset]
                margins[above], rest[below] = margin, margin
                above += margin > pivot
                below += margin < pivot
                least_above = min(least_above, margin if margin > pivot else np.inf)
                most_below = max(most_below, margin if margin < pivot else -np.inf)
            equal = size - above - below
            if need < above:
                size, first_refused = above, pivot if equal else max(most_below, first_refused)
                pivot = least_above if above - need < 3 else margins[above >> 1]
            elif need > above + equal:
                need, size, last_taken = need - above - equal, below, pivot if equal else min(least_above, last_taken)
                margins, rest = rest, margins
                pivot = most_below if need < 3 else margins[below >> 1]
            else:
                last_taken = pivot if need > above else min(least_above, last_taken)
                first_refused = pivot if need < above + equal else max(most_below, first_refused)
                break
        prices[group] = (last_taken + first_refused) / 2
