"""Array conventions and the decorator for compiled loops.

`user` and `item` are row numbers; `user_id` and `item_id` are the text that users gave. Rows are sorted by
id, so a tie broken by row number is broken by id. Lists are users × k int32 rows, best first, padded with
`EMPTY`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EMPTY = -1

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop. Never `parallel`: two threads in parallel numba code can abort the server."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, which lets them use vector instructions."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function))


def slots(lists: Array) -> tuple[Array, Array]:
    """The user and the item of every filled slot, in reading order."""
    filled = lists != EMPTY
    return np.nonzero(filled)[0].astype(np.int32), lists[filled]


def starts_of(groups: Array, n_groups: int) -> Array:
    """Where each group starts, and the last one ends, once the entries are sorted by group."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=n_groups))]).astype(np.int64)


def positions_in_group(sorted_groups: Array, n_groups: int) -> Array:
    """0, 1, 2, … within each run of a sorted array."""
    return np.arange(len(sorted_groups)) - starts_of(sorted_groups, n_groups)[sorted_groups]


def pack_lists(sorted_users: Array, items: Array, n_users: int, width: int) -> Array:
    """Lists from entries that are already in order. Entries past `width` are left out."""
    positions = positions_in_group(sorted_users, n_users)
    kept = positions < width
    lists = np.full((n_users, width), EMPTY, np.int32)
    lists[sorted_users[kept], positions[kept]] = items[kept]
    return lists


def listed_in(lists: Array, others: Array) -> Array:
    """For every slot of `lists`, whether the same user has that item in `others`."""
    found = np.zeros(lists.shape, bool)
    for column in others.T:
        found |= lists == column[:, None]
    return found & (lists != EMPTY)


@kernel
def find(sorted_values: Array, start: int, stop: int, value: int) -> int:
    """The position of `value` in `sorted_values[start:stop]`, or -1."""
    while start < stop:
        middle = (start + stop) >> 1
        if sorted_values[middle] == value:
            return middle
        if sorted_values[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return -1


@kernel
def order_by_group(groups: Array, starts: Array) -> Array:
    """A stable argsort of small integers, in linear time."""
    cursor = starts.copy()
    order = np.empty(len(groups), np.int64)
    for entry in range(len(groups)):
        order[cursor[groups[entry]]] = entry
        cursor[groups[entry]] += 1
    return order


@summing_kernel
def row_product(left: Array, left_row: int, right: Array, right_row: int) -> float:
    total = left.dtype.type(0)
    for dimension in range(left.shape[1]):
        total += left[left_row, dimension] * right[right_row, dimension]
    return total


def unit_rows(vectors: Array) -> Array:
    """Each row at length 1, in float64. Zero rows stay zero."""
    vectors = np.ascontiguousarray(vectors, np.float64)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)
