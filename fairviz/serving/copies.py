"""Serving adds no copy of an item to a list that holds one. `docs/serving.md` has the same rule in SQL."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import EMPTY, Array
from fairviz.serving.ties import in_order

# Enough to put a new listing behind an item with the very same scores, in standard deviations.
BEHIND = 1e-4


class Entries(NamedTuple):
    """Slots that could be served. A new listing has a second one for each user, with its stand-in's score."""

    users: Array
    items: Array
    boosted: Array
    # Whether the model alone would list this slot.
    is_listed: Array

    def select(self, chosen: Array) -> "Entries":
        return Entries(*(part[chosen] for part in self))

    def and_also(self, more: "Entries") -> "Entries":
        return Entries(*map(np.concatenate, zip(self, more, strict=True)))


class Kinds(NamedTuple):
    """For each item: its set of copies, or `EMPTY`; whether it is a new listing on trial; whether it is pinned."""

    sets: Array
    on_trial: Array
    pinned: Array


def one_of_each_set(entries: Entries, kinds: Kinds, key: Callable[[int, int], str]) -> Entries:
    """The best of each set stands for it, but a new listing displaces no copy.

    Where the model lists several, they stay. Pinned items are left out, since they keep their own places.
    """
    is_kept = ~kinds.pinned[entries.items]
    members = np.flatnonzero(kinds.sets[entries.items] != EMPTY)
    users, items, boosted, is_listed = entries.select(members)
    groups = np.unique(users.astype(np.int64) << 32 | kinds.sets[items], return_inverse=True)[1]
    # A pinned copy closes the set, as two listed ones do.
    n_listed = np.bincount(groups, is_listed * (1 + kinds.pinned[items]))[groups]
    may_enter = (n_listed == 0) | ((n_listed == 1) & (is_listed | ~kinds.on_trial[items]))
    rivals = np.flatnonzero(may_enter & ~kinds.pinned[items])

    def keys(tied: Array) -> list[str]:
        return list(map(key, users[rivals[tied]], items[rivals[tied]]))

    ranked = rivals[in_order(groups[rivals], boosted[rivals], keys, 1)]
    stays = (n_listed > 1) & is_listed
    stays[ranked[np.unique(groups[ranked], return_index=True)[1]]] = True
    is_kept[members] &= stays
    return entries.select(is_kept)
