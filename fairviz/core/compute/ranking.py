"""Compiled loops that pick and rank the scores of a block of users, without sorting them."""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array, helper, kernel

UNRANKED = 1 << 30
NO_FAN = UNRANKED << 32
_INFINITY = 0x7F800000
# 64 bins an octave, and 12 octaves on each side of the mean.
_SHIFT = 17
_SIDE = 768


class FanLists(NamedTuple):
    """Each item's possible fans as rank << 32 | user, how many it has, and the rank to beat.

    A row has room for twice the fans wanted, and is halved when it is full.
    """

    entries: Array
    sizes: Array
    bars: Array


def no_fans(n_items: int, n_fans: int) -> FanLists:
    bars = np.full(n_items, UNRANKED, np.int32)
    return FanLists(np.full((n_items, 2 * n_fans), NO_FAN), np.zeros(n_items, np.uint32), bars)


@kernel
def keep_best(block: Array, items: Array, scores: Array) -> None:
    for user in range(block.shape[0]):
        bar = scores[user, -1]
        for start in range(0, block.shape[1], 64):
            chunk = block[user, start : start + 64]
            # This count uses vector instructions, and lets nearly every chunk be skipped.
            above = np.int32(0)
            for offset in range(len(chunk)):
                above += np.int32(chunk[offset] > bar)
            if above == 0:
                continue
            for offset in range(len(chunk)):
                if chunk[offset] > bar:
                    _insert(items, scores, user, items.shape[1] - 1, start + offset, chunk[offset])
                    bar = scores[user, -1]


@helper
def _insert(items: Array, scores: Array, user: int, place: int, item: int, score: float) -> None:
    """Put an item into a sorted row, at `place` or before. It goes after any that it ties with."""
    while place > 0 and scores[user, place - 1] < score:
        scores[user, place] = scores[user, place - 1]
        items[user, place] = items[user, place - 1]
        place -= 1
    scores[user, place] = score
    items[user, place] = item


@kernel
def rank_block(
    block: Array, first_user: int, means: Array, wanted: Array, best: Array, scores: Array, knots: Array, fans: FanLists
) -> None:
    """Rank each row by a histogram, at a twentieth of the cost of sorting it, and keep what a `Survey` holds."""
    (entries, sizes, bars) = fans
    n_items = block.shape[1]
    last = best.shape[1] - 1
    bins = np.empty(n_items, np.uint16)
    item_ranks = np.empty(n_items, np.int32)
    ranks = np.empty(2 * _SIDE + 1, np.int32)
    flags = np.zeros(-(-n_items // 8) * 8, np.uint8)
    flagged = np.empty(n_items + 8, np.uint32)
    for row in range(len(block)):
        user = first_user + row
        base = _bin(block[row], means[user], bins)
        ranks[:] = 0
        for item in range(n_items):
            ranks[bins[item]] += 1
        last_best = _count_up(ranks, base, means[user], wanted[user], knots[user], last + 1)
        # Two loops, because only the second can use vector instructions.
        for item in range(n_items):
            item_ranks[item] = ranks[bins[item]]
        for item in range(n_items):
            flags[item] = (item_ranks[item] < bars[item]) | (bins[item] <= last_best)
        n_best = 0
        for found in range(_list_flagged(flags, flagged)):
            item = flagged[found]
            if bins[item] <= last_best and block[row, item] > scores[user, last]:
                _insert(best, scores, user, min(n_best, last), item, block[row, item])
                n_best += 1
            if item_ranks[item] < bars[item]:
                entries[item, sizes[item]] = np.int64(item_ranks[item]) << 32 | user
                sizes[item] += 1
                if sizes[item] == entries.shape[1]:
                    sizes[item] = entries.shape[1] // 2
                    bars[item] = _halve(entries[item])


@helper
def _bin(scores: Array, mean: float, bins: Array) -> int:
    """A score's bin is the leading bits of its gap to the mean, counted from the base that this returns.

    Bins then widen with the gap, which keeps them fine enough whether the scores are bell-shaped or nearly all
    close to zero. Bin 0 holds the best, and the last those that may not be offered.
    """
    widest = np.int32(0)
    zero = np.int32(0)
    side = np.int32(_SIDE)
    for item in range(len(scores)):
        size = np.int32(np.float32(scores[item] - mean).view(np.int32) & 0x7FFFFFFF)
        widest = max(widest, size if size < _INFINITY else zero)
    base = np.int32(max((int(widest) >> _SHIFT) - _SIDE + 1, 0))
    for item in range(len(scores)):
        bits = np.float32(scores[item] - mean).view(np.int32)
        away = min(max(np.int32(np.int32((bits & 0x7FFFFFFF) >> _SHIFT) - base), zero), side)
        bins[item] = np.int32(side + away) if bits < 0 else np.int32(side - 1 - away)
    return int(base)


@helper
def _count_up(counts: Array, base: int, mean: float, wanted: Array, knots: Array, depth: int) -> int:
    """Turn the bins' counts into ranks, and read off the knots. Returns the last bin that holds one of the best."""
    knot = 0
    above = 0
    last_best = 0
    for slot in range(2 * _SIDE):
        inside = counts[slot]
        while knot < len(wanted) and wanted[knot] <= above + inside:
            step = _SIDE - 1 - slot if slot < _SIDE else slot - _SIDE
            near = np.int32((base + step) << _SHIFT if step > 0 else 0).view(np.float32)
            far = np.int32((base + step + 1) << _SHIFT).view(np.float32)
            high, low = (far, near) if slot < _SIDE else (-near, -far)
            knots[knot] = mean + high - (high - low) * (wanted[knot] - above - 0.5) / inside
            knot += 1
        last_best += above < depth
        above += inside
        counts[slot] = above
    knots[knot:] = mean
    counts[2 * _SIDE] = UNRANKED
    return last_best - 1


@helper
def _list_flagged(flags: Array, flagged: Array) -> int:
    """`np.flatnonzero` for few flags, eight at a time."""
    words = flags.view(np.uint64)
    n_found = np.uint32(0)
    for word in range(len(words)):
        if words[word]:
            for place in range(8 * word, 8 * word + 8):
                flagged[n_found] = place
                n_found = np.uint32(n_found + flags[place])
    return int(n_found)


@helper
def _halve(entries: Array) -> int:
    """Keep the better half, in order, and return its worst rank. Of equal ranks the earlier stay."""
    keep = len(entries) // 2
    low = 0
    high = 0
    for place in range(len(entries)):
        high = max(high, entries[place] >> 32)
    while low < high:
        middle = (low + high) >> 1
        within = 0
        for place in range(len(entries)):
            within += entries[place] >> 32 <= middle
        low, high = (low, middle) if within >= keep else (middle + 1, high)
    ties = keep
    size = 0
    for place in range(len(entries)):
        ties -= entries[place] >> 32 < low
    for place in range(len(entries)):
        entries[size], rank = entries[place], entries[place] >> 32
        size += (rank < low) | ((rank == low) & (ties > 0))
        ties -= rank == low
    entries[keep:] = NO_FAN
    return int(low)
