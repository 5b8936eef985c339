"""Array conventions and the decorator for compiled loops.

`user` and `item` are row numbers; `user_id` and `item_id` are the text that users gave. Rows are sorted by
id, so a tie broken by row number is broken by id. Lists are users × k int32 rows, best first, padded with
`EMPTY`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from fairviz.core.memo import read_only

Array = NDArray[Any]
EMPTY = -1

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: Any) -> Function:
    options |= {"no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        # numba found no folder that it may write to, so every process compiles for itself.
        return cast(Function, numba.njit(nogil=True, **options)(function))


def kernel(function: Function) -> Function:
    """Compile a loop. Never `parallel`: two threads in parallel numba code can abort the server."""
    return _compiled(function, error_model="numpy")


def helper(function: Function) -> Function:
    """A part of kernels that makes no array. Python cannot call it and it counts no references, so it compiles fast."""
    return cast(Function, register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function))


def summing_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, which lets them use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def fixed(values: Array, kind: Any = None) -> Array:
    """A kernel is compiled anew for each type that it is given, and even for arrays that may be written to."""
    return read_only(np.ascontiguousarray(values, kind))


def as_rows(numbers: Array) -> Array:
    return fixed(numbers, np.int32)


def slots(lists: Array) -> tuple[Array, Array]:
    """The user and the item of every filled slot, in reading order."""
    filled = np.flatnonzero(lists != EMPTY)
    return (filled // max(lists.shape[1], 1)).astype(np.int32), lists.ravel()[filled]


def starts_of(groups: Array, n_groups: int) -> Array:
    """Where each group starts, and the last one ends, once the entries are sorted by group."""
    return np.append(0, np.bincount(groups, minlength=n_groups).cumsum())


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
    users = np.repeat(np.arange(len(lists), dtype=np.int32), lists.shape[1])
    return holds(others, users, lists.ravel()).reshape(lists.shape) & (lists != EMPTY)


def holds(lists: Array, users: Array, items: Array) -> Array:
    """Whether each user's list holds the item beside it."""
    return places_in(lists, users, items) < lists.shape[1]


def places_in(lists: Array, users: Array, items: Array) -> Array:
    """Each item's place in its user's list, or the lists' length if it has none."""
    return _places_in(*map(as_rows, (lists, users, items)))


@kernel
def _places_in(lists: Array, users: Array, items: Array) -> Array:
    places = np.empty(len(users), np.int32)
    for slot in range(len(users)):
        user = users[slot]
        item = items[slot]
        found = lists.shape[1]
        for place in range(lists.shape[1]):
            found = place if lists[user, place] == item else found
        places[slot] = found
    return places


def inserted(old: Array, places: Array, more: Array) -> Array:
    """`np.insert` for sorted places, which need no sorting again."""
    merged = np.empty(len(old) + len(more), old.dtype)
    is_old = np.ones(len(old) + len(more), bool)
    new = places + np.arange(len(more))
    is_old[new] = False
    merged[is_old] = old
    merged[new] = more
    return merged


@helper
def span(starts: Array, group: int) -> range:
    """A group's entries. Seeing that none is negative, the compiler drops a test from each use and can vectorise."""
    return range(max(starts[group], 0), max(starts[group + 1], 0))


@helper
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


def order_by_group(groups: Array, starts: Array) -> Array:
    """A stable argsort of small integers, in linear time."""
    return _order_by_group(as_rows(groups), starts.astype(np.int64))


@kernel
def _order_by_group(groups: Array, cursor: Array) -> Array:
    order = np.empty(len(groups), np.int64)
    for entry in range(len(groups)):
        order[cursor[groups[entry]]] = entry
        cursor[groups[entry]] += 1
    return order


@kernel
def order_within(starts: Array, keys: Array) -> Array:
    """A stable argsort of each group apart, in a third of the time of `np.lexsort`."""
    order = np.empty(len(keys), np.int64)
    for group in range(len(starts) - 1):
        inner = np.argsort(keys[starts[group] : starts[group + 1]], kind="mergesort")
        for place in range(len(inner)):
            order[starts[group] + place] = starts[group] + inner[place]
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


def refilled(lists: Array, keep: Array, others: Array) -> Array:
    """The slots to `keep` as they are, and the rest filled in order from `others`, which is at least as wide."""
    return np.where(keep, lists, np.take_along_axis(others, np.maximum((~keep).cumsum(axis=1) - 1, 0), axis=1))


def closed_up(lists: Array) -> Array:
    """With the empty slots at the end."""
    return np.take_along_axis(lists, np.argsort(lists == EMPTY, axis=1, kind="stable"), axis=1)


def first_copies(rows: Array) -> Array:
    """For each row, the number of the first row that equals it."""
    rows = np.ascontiguousarray(rows + 0.0)
    _, firsts, groups = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return firsts[groups]
