"""The (user, item) slots worth considering: each user's best items, and each item's fans."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairviz.base.arrays import EMPTY, Array, order_by_group, slots, starts_of
from fairviz.base.progress import Progress
from fairviz.data.scores import Scores


@dataclass(frozen=True, eq=False)
class Pool:
    """Slots sorted by user, then item. `current` marks those of the original lists."""

    users: Array
    items: Array
    utility: Array
    current: Array
    shape: tuple[int, int]

    @cached_property
    def user_starts(self) -> Array:
        return starts_of(self.users, self.shape[0])

    @cached_property
    def item_starts(self) -> Array:
        return starts_of(self.items, self.shape[1])

    @cached_property
    def by_item(self) -> tuple[Array, Array]:
        """Users and utilities, grouped by item."""
        order = order_by_group(self.items, self.item_starts)
        return self.users[order], self.utility[order]

    @cached_property
    def supply(self) -> Array:
        """How many slots each user has to fill."""
        return np.bincount(self.users[self.current], minlength=self.shape[0])

    @cached_property
    def keys(self) -> Array:
        return self.users.astype(np.int64) * self.shape[1] + self.items

    def extended(self, scores: Scores, users: Array, items: Array) -> "Pool":
        """With those of these slots that are new and may be offered."""
        keys = _distinct(users.astype(np.int64) * self.shape[1] + items)
        places = np.searchsorted(self.keys, keys)
        new_users, new_items = np.divmod(keys, self.shape[1])
        new = (np.append(self.keys, -1)[places] != keys) & scores.may_offer(new_users, new_items)
        places, new_users, new_items = places[new], new_users[new], new_items[new]
        return Pool(
            np.insert(self.users, places, new_users),
            np.insert(self.items, places, new_items),
            np.insert(self.utility, places, scores.utility(new_users, new_items)),
            np.insert(self.current, places, False),
            self.shape,
        )


def _distinct(keys: Array) -> Array:
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def slot_pool(scores: Scores, lists: Array, progress: Progress) -> Pool:
    """Items without a vector are never moved, so their slots are not in the pool."""
    key = ("pool", scores.device, lists.shape[1])
    fans = scores.profile(progress).fans
    return scores.dataset.heavy_memo.get(key, lambda: _build(scores, lists, fans))


def _build(scores: Scores, lists: Array, fans: Array) -> Pool:
    shape = (len(lists), scores.dataset.n_items)
    users, items = slots(np.sort(np.where(scores.table.movable[lists], lists, EMPTY), axis=1))
    current = Pool(users, items, scores.utility(users, items), np.ones(len(users), bool), shape)
    head_users, head_items, _ = scores.head()
    fan_items, fan_users = slots(fans)
    return current.extended(scores, np.append(head_users, fan_users), np.append(head_items, fan_items))
