"""The items that ER's policy chooses among, as users × columns. A user's listed items come first."""

import numpy as np

from fairviz.core.arrays import EMPTY, Array, order_by_group, order_within, pack_lists, positions_in_group, slots
from fairviz.core.memo import kept, read_only
from fairviz.fairness.changes.baseline import Baseline
from fairviz.methods.pool import slot_pool

EXTRA_BEST = 26
FAN_PLACES = 14
# Many users give an item the same rank. Their scores order them, by too little to pass another rank.
TIE_WEIGHT = 1e-7


@kept()
def candidate_items(baseline: Baseline) -> Array:
    """Each user's best items, then places for the items that rank this user highly, so the tail can rise."""
    n_users, k = baseline.lists.shape
    pool = slot_pool(baseline)
    is_best = pool.utility >= -np.log(k + EXTRA_BEST + 0.5)
    by_item = order_by_group(pool.items, pool.item_starts)
    keenness = pool.utility + TIE_WEIGHT * baseline.scores.standardised(pool.users, pool.items)
    by_item = by_item[order_within(pool.item_starts, -keenness[by_item])]
    place_among_fans = np.empty(len(by_item))
    place_among_fans[by_item] = positions_in_group(pool.items[by_item], pool.shape[1])
    priority = np.where(is_best | pool.current, -1e3 - pool.utility - 1e3 * pool.current, place_among_fans)
    order = order_within(pool.user_starts, priority)
    return read_only(pack_lists(pool.users[order], pool.items[order], n_users, k + EXTRA_BEST + FAN_PLACES))


def around_targets(candidates: Array, n_listed: Array, is_target: Array) -> Array:
    """The targets, the listed items that they could push out, and the unlisted ones that could take their places.

    While only the targets' scores move, no other candidate can enter or leave a list.
    """
    listed = np.arange(candidates.shape[1]) < n_listed[:, None]
    targets = (candidates != EMPTY) & is_target[candidates]
    may_rise, may_fall = ((targets & side).sum(axis=1, keepdims=True) for side in (~listed, listed))
    from_last = (listed & ~targets)[:, ::-1].cumsum(axis=1)[:, ::-1]
    from_first = (~listed & ~targets).cumsum(axis=1)
    at_stake = targets | np.where(listed, from_last <= may_rise, from_first <= may_fall)
    return pack_lists(*slots(np.where(at_stake, candidates, EMPTY)), *candidates.shape)
