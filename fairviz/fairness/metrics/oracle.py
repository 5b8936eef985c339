"""The most accurate lists that `test` allows, and the swaps that make them fair (Rampisela et al., WWW 2025).

No step gives a user an item that they have seen, or one twice. Ties go to the lower row. A heap of items holds
count · n + item. A stale entry is passed over when it comes up, so nothing is ever rescanned.
"""

from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, find, kernel, span


class Rows(NamedTuple):
    """The sorted columns of each row of a sparse matrix."""

    starts: Array
    columns: Array

    @classmethod
    def of(cls, matrix: sparse.sparray) -> "Rows":
        matrix = matrix.tocsr().sorted_indices()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64))


class Swaps(NamedTuple):
    """An entry for each swap. The counts are the two items' before it; `hits` and `gained` are the user's."""

    users: Array
    removed: Array
    added: Array
    removed_counts: Array
    added_counts: Array
    hits: Array
    gained: Array
    # The change in Σ (2j − n − 1) · c_j over ascending counts, which is Gini's numerator.
    gini_steps: Array


def oracle_lists(wanted: sparse.csr_array, seen: sparse.csr_array, k: int) -> Array:
    """Each user's wanted items on top, and then the least shown. Every user must have k items that are not seen."""
    rows = Rows.of(wanted)
    sizes = np.diff(wanted.indptr)
    lists = np.full((len(sizes), k), EMPTY, np.int64)
    counts = np.zeros(wanted.shape[1], np.int64)
    for size in np.unique(sizes[sizes >= k]):
        users = np.flatnonzero(sizes == size)
        _take_wanted(users[np.argsort(wanted[users] @ counts, kind="stable")], rows, lists, counts)
    _take_wanted(np.flatnonzero(sizes < k), rows, lists, counts)
    _fill(Rows.of(seen), lists, counts)
    return lists


def swaps_to_fair(lists: Array, wanted: sparse.csr_array, seen: sparse.csr_array) -> Swaps:
    """From the most shown item to the least, until none has over ⌈km/n⌉ lists or no swap fits. It changes `lists`."""
    counts = np.bincount(lists.ravel(), minlength=wanted.shape[1])
    return Swaps(*_swap(lists, counts, Rows.of(wanted), Rows.of(wanted.T), Rows.of(seen)).T)


@kernel
def _has(rows: Rows, row: int, column: int) -> bool:
    return find(rows.columns, rows.starts[row], rows.starts[row + 1], column) >= 0


@kernel
def _place(lists: Array, user: int, item: int) -> int:
    for place in range(lists.shape[1]):
        if lists[user, place] == item:
            return place
    return -1


@kernel
def _take_wanted(users: Array, wanted: Rows, lists: Array, counts: Array) -> None:
    for user in users:
        entries = span(wanted.starts, user)
        heap = [counts[wanted.columns[entry]] * len(counts) + wanted.columns[entry] for entry in entries]
        heapify(heap)
        for place in range(min(len(heap), lists.shape[1])):
            lists[user, place] = item = heappop(heap) % len(counts)
            counts[item] += 1


@kernel
def _fill(seen: Rows, lists: Array, counts: Array) -> None:
    n = len(counts)
    least = [counts[item] * n + item for item in range(n)]
    heapify(least)
    for user in range(len(lists)):
        taken = least[:0]
        while lists[user, -1] == EMPTY:
            item = heappop(least) % n
            taken.append(item)
            if not _has(seen, user, item) and _place(lists, user, item) < 0:
                lists[user, _place(lists, user, EMPTY)] = item
                counts[item] += 1
        for item in taken:
            heappush(least, counts[item] * n + item)


@kernel
def _holder_key(lists: Array, user: int, place: int) -> int:
    """Least for the user who ranks an item lowest."""
    return (lists.shape[1] - 1 - place) * len(lists) + user


@kernel
def _receiver(lists: Array, holders: list[int], removed: int, added: int, wanted_by: Rows, seen: Rows) -> int:
    """Of the holders of `removed` who may have `added`: one who wants it, then who ranks `removed` lowest. Or -1."""
    m = len(lists)
    best = -1
    for entry in span(wanted_by.starts, added):
        user = wanted_by.columns[entry]
        place = _place(lists, user, removed)
        if place >= 0 and _place(lists, user, added) < 0:
            key = _holder_key(lists, user, place)
            best = key if best < 0 else min(best, key)
    passed = holders[:0]
    while best < 0 and len(holders):
        key = heappop(holders)
        if lists[key % m, lists.shape[1] - 1 - key // m] == removed:
            passed.append(key)
            best = -1 if _has(seen, key % m, added) or _place(lists, key % m, added) >= 0 else key
    for key in passed:
        heappush(holders, key)
    return best % m if best >= 0 else -1


@kernel
def _exchange(lists: Array, user: int, removed: int, added: int, wanted: Rows) -> tuple[int, int]:
    """Swap, and keep the hits on top. Returns the hits before, and those gained."""
    hits = 0
    place = _place(lists, user, removed)
    while hits < lists.shape[1] and _has(wanted, user, lists[user, hits]):
        hits += 1
    gained = int(_has(wanted, user, added)) - int(place < hits)
    target = place if gained == 0 else hits if gained > 0 else hits - 1
    while place != target:
        lists[user, place] = lists[user, place - gained]
        place -= gained
    lists[user, place] = added
    return hits, gained


@kernel
def _swap(lists: Array, counts: Array, wanted: Rows, wanted_by: Rows, seen: Rows) -> Array:
    (m, k) = lists.shape
    n = len(counts)
    least = [counts[item] * n + item for item in range(n)]
    most = [item - counts[item] * n for item in range(n)]
    heapify(least)
    heapify(most)
    holders = [least[:0] for _ in range(n)]
    log = least[:0]
    below = np.zeros(m + 2, np.int64)
    for user in range(m):
        for place in range(k):
            heappush(holders[lists[user, place]], _holder_key(lists, user, place))
    for count in counts:
        below[count + 1] += 1
    below = np.cumsum(below)
    while True:
        key = heappop(most)
        removed = key % n
        high = -(key // n)
        if counts[removed] != high:
            continue
        user = -1
        added = -1
        low = -1
        passed = least[:0]
        while high > -(-m * k // n) and user < 0 and least[0] // n <= high - 2:
            low, added = divmod(heappop(least), n)
            if counts[added] == low:
                passed.append(low * n + added)
                user = _receiver(lists, holders[removed], removed, added, wanted_by, seen)
        if user < 0:
            return np.array(log).reshape(-1, 8)
        before = lists[user].copy()
        hits, gained = _exchange(lists, user, removed, added, wanted)
        for place in range(k):
            if lists[user, place] != before[place]:
                heappush(holders[lists[user, place]], _holder_key(lists, user, place))
        for key in passed:
            heappush(least, key)
        for item, step in ((removed, -1), (added, 1)):
            counts[item] += step
            heappush(least, counts[item] * n + item)
            heappush(most, item - counts[item] * n)
        # In ascending order, the first item at `high` falls and the last at `low` rises.
        gini_step = 2 * (below[low + 1] - below[high] - 1)
        below[high] += 1
        below[low + 1] -= 1
        for value in (user, removed, added, high, low, hits, gained, gini_step):
            log.append(value)
