"""Items with the same boosted score share their users, by a hash that any server can repeat."""

import hashlib
from collections.abc import Callable

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, first_copies
from fairviz.core.compute.factors import Factors


def tie_key(user_id: object, item_id: object) -> str:
    """Of tied items, the lowest key goes first. In SQL it is `md5(user_id || ':' || item_id)`."""
    return hashlib.md5(f"{user_id}:{item_id}".encode(), usedforsecurity=False).hexdigest()


def shared_out(lists: Array, factors: Factors, user_ids: pd.Index, item_ids: pd.Index) -> Array:
    """With the places that hold one of several copies given to those that come first for that user."""
    groups = np.where(factors.offered, first_copies(factors.items), EMPTY)
    copies = np.flatnonzero(pd.Series(groups).duplicated(keep=False) & factors.offered)
    members = {group: copies[rows] for group, rows in pd.Series(copies).groupby(groups[copies]).indices.items()}
    is_tied = np.isin(lists, copies)
    lists = lists.copy()
    users = user_ids.tolist()
    items = item_ids.tolist()
    seen = factors.seen
    for user in np.flatnonzero(is_tied.any(axis=1)):
        listed = np.where(is_tied[user], groups[lists[user]], EMPTY)
        had = seen.indices[seen.indptr[user] : seen.indptr[user + 1]]
        for group in set(listed) - {EMPTY}:
            keys = sorted((tie_key(users[user], items[item]), item) for item in np.setdiff1d(members[group], had))
            lists[user, listed == group] = [item for _, item in keys[: np.count_nonzero(listed == group)]]
    return lists


def in_order(groups: Array, values: Array, keys: Callable[[Array], list[str]], depth: int) -> Array:
    """By group, then by falling value. Hashing is slow, so `keys` settle only the ties among a group's best `depth`."""
    order = np.lexsort((-values, groups))
    starts_group = np.append(True, np.diff(groups[order]) != 0)[: len(order)]
    starts_run = starts_group | np.append(True, np.diff(values[order]) != 0)[: len(order)]
    places = np.arange(len(order)) - np.flatnonzero(starts_group)[np.cumsum(starts_group) - 1]
    runs = np.cumsum(starts_run) - 1
    matters = (np.bincount(runs) > 1) & (places[starts_run] < depth)
    tied = np.flatnonzero(matters[runs])
    order[tied] = order[tied][np.lexsort((np.array(keys(order[tied]), str), runs[tied]))]
    return order
