"""The (user, item) slots worth considering: each user's best items, and each item's fans."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairviz.core.arrays import EMPTY, Array, holds, inserted, kernel, slots, starts_of
from fairviz.core.memo import kept
from fairviz.core.scores import Scores
from fairviz.fairness.changes.baseline import Baseline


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
    def supply(self) -> Array:
        """How many slots each user has to fill."""
        return np.bincount(self.users[self.current], minlength=self.shape[0])

    def extended(self, scores: Scores, users: Array, items: Array) -> "Pool":
        """With those of these slots that are new and may be offered."""
        places, users, items = new_slots(scores, self.user_starts, self.items, users, items)
        return Pool(
            inserted(self.users, places, users),
            inserted(self.items, places, items),
            inserted(self.utility, places, scores.utility(users, items)),
            inserted(self.current, places, np.zeros(len(users))),
            self.shape,
        )


def new_slots(
    scores: Scores, starts: Array, known_items: Array, users: Array, items: Array, first_item: int = 0
) -> tuple[Array, Array, Array]:
    """The place among the known slots, the user and the item of those that are new and may be offered, in order.

    `known_items` are numbered from `first_item`.
    """
    keys = np.sort(users.astype(np.int64) << 32 | items)
    keys = keys[np.diff(keys, prepend=-1) != 0]
    users = keys >> 32
    items = keys & 0xFFFFFFFF
    places = _places(starts, known_items.view(np.int32), users, items + first_item)
    new = np.flatnonzero(places >= 0)
    new = new[scores.may_offer(users[new], items[new])]
    return places[new], users[new], items[new]


@kernel
def _places(starts: Array, known_items: Array, users: Array, items: Array) -> Array:
    """Where each of these sorted slots belongs among the known ones, or -1 if it is one of them."""
    places = np.empty(len(users), np.int64)
    place = 0
    for slot in range(len(users)):
        place = max(place, starts[users[slot]])
        stop = starts[users[slot] + 1]
        while place < stop and known_items[place] < items[slot]:
            place += 1
        places[slot] = -1 if place < stop and known_items[place] == items[slot] else place
    return places


@kept()
def slot_pool(baseline: Baseline) -> Pool:
    """Items without a vector are never moved, so their slots are not in the pool."""
    scores = baseline.scores
    shape = (len(baseline.lists), len(baseline.coverage))
    users, items, utility = scores.head()
    lists = np.where(scores.table.movable[baseline.lists], baseline.lists, EMPTY)
    listed = holds(lists, users, items)
    usable = listed | scores.may_offer(users, items)
    pool = Pool(users[usable], items[usable], utility[usable], listed[usable], shape)
    # A listed item can be missing from the head only where more scores tie than the head holds.
    (listed_users, listed_items) = slots(lists)
    (fan_items, fan_users) = slots(scores.profile.fans)
    pool = pool.extended(scores, np.append(listed_users, fan_users), np.append(listed_items, fan_items))
    return replace(pool, current=holds(lists, pool.users, pool.items))
