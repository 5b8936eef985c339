"""Blocked matrix work on the CPU: BLAS for the products, compiled loops for the selection.

`accelerator.py` does the same three jobs in torch. On a CPU, torch's `topk` and `sort` cost several times
the product itself.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from fairviz.base.arrays import EMPTY, Array, kernel
from fairviz.base.progress import Progress, Step
from fairviz.compute.factors import Factors

BLOCK_CELLS = 4_000_000
THREADS = min(os.cpu_count() or 1, 8)

_UNRANKED = 1 << 30
_NO_FAN = _UNRANKED << 32
_INFINITY = 0x7F800000
# 64 bins an octave, and 12 octaves on each side of the mean.
_SHIFT, _SIDE = 17, 768


class Host:
    def top_items(self, factors: Factors, depth: int, progress: Progress) -> tuple[Array, Array]:
        """Each user's best items and their scores. Ties go to the lower row."""
        items = np.full((len(factors.users), depth), EMPTY, np.int32)
        scores = np.full(items.shape, -np.inf, np.float32)
        for rows, block in _score_blocks(factors, "Scoring", progress):
            _keep_best(block, items[rows], scores[rows])
        return items, scores

    def rank_profile(self, factors: Factors, knot_ranks: Array, n_fans: int, progress: Progress) -> tuple[Array, Array]:
        """Each user's score at `knot_ranks`, and each item's fans: the users who rank it highest."""
        n_items = len(factors.items)
        wanted = np.clip(knot_ranks, 1, np.maximum(factors.choices(), 1)[:, None])
        knots = np.empty(wanted.shape, np.float32)
        fans = np.full((n_items, n_fans), _NO_FAN, np.int64)
        bars = np.full(n_items, _UNRANKED, np.int32)
        means = factors.users @ factors.items[factors.offered].mean(axis=0)
        buffer = np.empty((_block_height(n_items), n_items), np.int32)
        with ThreadPoolExecutor(THREADS) as pool:
            for rows, block in _score_blocks(factors, "Ranking", progress):
                ranks = buffer[: len(block)]
                _share(pool, _estimate_ranks, len(block), block, means[rows], wanted[rows], knots[rows], ranks)
                _share(pool, _keep_fans, n_items, ranks, rows.start, fans, bars)
        fans.sort(axis=1)
        return knots, np.where(fans == _NO_FAN, EMPTY, fans & 0xFFFFFFFF).astype(np.int32)

    def close_pairs(self, unit: Array, min_cosine: float) -> Iterator[tuple[Array, Array]]:
        """Blocks of the pairs (first < second) with at least this cosine, in row order."""
        height = min(_block_height(len(unit)), 512)
        buffer = np.empty(height * len(unit), np.float32)
        for start in range(0, len(unit), height):
            rows, rest = unit[start : start + height], unit[start:]
            block = np.matmul(rows, rest.T, out=buffer[: len(rows) * len(rest)].reshape(len(rows), -1))
            first, second = np.divmod(np.flatnonzero(block >= min_cosine), len(rest))
            upper = first < second
            yield (first[upper] + start).astype(np.int32), (second[upper] + start).astype(np.int32)


def _block_height(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 128)


def _score_blocks(factors: Factors, stage: str, progress: Progress) -> Iterator[tuple[slice, Array]]:
    n_users = len(factors.users)
    height = min(_block_height(len(factors.items)), n_users)
    buffer = np.empty((height, len(factors.items)), np.float32)
    withheld = np.flatnonzero(~factors.offered)
    for start in range(0, n_users, height):
        progress(Step(stage, start / n_users))
        stop = min(start + height, n_users)
        block = np.matmul(factors.users[start:stop], factors.items.T, out=buffer[: stop - start])
        block[factors.seen_in(start, stop)] = -np.inf
        block[:, withheld] = -np.inf
        yield slice(start, stop), block


@kernel
def _keep_best(block: Array, items: Array, scores: Array) -> None:
    last = items.shape[1] - 1
    for user in range(block.shape[0]):
        bar = scores[user, last]
        for start in range(0, block.shape[1], 64):
            chunk = block[user, start : start + 64]
            # This count uses vector instructions, and lets nearly every chunk be skipped.
            above = np.int32(0)
            for offset in range(len(chunk)):
                above += np.int32(chunk[offset] > bar)
            if above == 0:
                continue
            for offset in range(len(chunk)):
                score = chunk[offset]
                if score > bar:
                    place = last
                    while place > 0 and scores[user, place - 1] < score:
                        scores[user, place] = scores[user, place - 1]
                        items[user, place] = items[user, place - 1]
                        place -= 1
                    scores[user, place] = score
                    items[user, place] = start + offset
                    bar = scores[user, last]


def _share(pool: ThreadPoolExecutor, loop: Callable[..., None], size: int, *arguments: object) -> None:
    """Run `loop(start, stop, *arguments)` over equal parts of range(size)."""
    edges = np.linspace(0, size, THREADS + 1).astype(int)
    list(pool.map(lambda part: loop(*part, *arguments), pairwise(edges)))


@kernel
def _estimate_ranks(
    start: int, stop: int, block: Array, means: Array, wanted: Array, knots: Array, ranks: Array
) -> None:
    """Ranks from a histogram of each row, at a twentieth of the cost of sorting it.

    A score's bin is the leading bits of its gap to the row's mean. Bins then widen with the gap, which keeps
    them fine enough whether the scores are bell-shaped or nearly all close to zero.
    """
    n_items = block.shape[1]
    gaps, bins = np.empty(n_items, np.float32), np.empty(n_items, np.uint16)
    bits = gaps.view(np.int32)
    at_least = np.empty(2 * _SIDE + 1, np.int32)
    edge_bits = np.empty(2, np.int32)
    edges = edge_bits.view(np.float32)
    for row in range(start, stop):
        scores, mean, row_ranks = block[row], means[row], ranks[row]
        widest = np.int32(0)
        for item in range(n_items):
            gaps[item] = scores[item] - mean
        for item in range(n_items):
            size = np.int32(bits[item] & 0x7FFFFFFF)
            widest = np.maximum(widest, size if size < _INFINITY else np.int32(0))
        base = np.int32(np.maximum((widest >> _SHIFT) - _SIDE + 1, 0))
        for item in range(n_items):
            away = np.minimum(np.maximum(np.int32(((bits[item] & 0x7FFFFFFF) >> _SHIFT) - base), np.int32(0)), _SIDE)
            bins[item] = _SIDE + away if bits[item] < 0 else _SIDE - 1 - away
        at_least[:] = 0
        for item in range(n_items):
            at_least[bins[item]] += 1
        knot, above = 0, 0
        for slot in range(2 * _SIDE):
            inside = at_least[slot]
            while knot < wanted.shape[1] and wanted[row, knot] <= above + inside:
                step = _SIDE - 1 - slot if slot < _SIDE else slot - _SIDE
                edge_bits[0] = (base + step) << _SHIFT if step > 0 else 0
                edge_bits[1] = (base + step + 1) << _SHIFT
                high, low = (edges[1], edges[0]) if slot < _SIDE else (-edges[0], -edges[1])
                knots[row, knot] = mean + high - (high - low) * (wanted[row, knot] - above - 0.5) / inside
                knot += 1
            above += inside
            at_least[slot] = above
        knots[row, knot:] = mean
        at_least[2 * _SIDE] = _UNRANKED
        for item in range(n_items):
            row_ranks[item] = at_least[bins[item]]


@kernel
def _keep_fans(start: int, stop: int, ranks: Array, first_user: int, fans: Array, bars: Array) -> None:
    """A row of `fans` is a max-heap of rank << 32 | user. `bars` holds the rank to beat."""
    n_fans = fans.shape[1]
    for first_item in range(start, stop, 64):
        last_item = min(first_item + 64, stop)
        chunk_bars = bars[first_item:last_item]
        for row in range(len(ranks)):
            chunk = ranks[row, first_item:last_item]
            better = np.int32(0)
            for offset in range(len(chunk)):
                better += np.int32(chunk[offset] < chunk_bars[offset])
            if better == 0:
                continue
            for offset in range(len(chunk)):
                if chunk[offset] >= chunk_bars[offset]:
                    continue
                item, place = first_item + offset, 0
                entry = np.int64(chunk[offset]) << 32 | (first_user + row)
                while 2 * place + 1 < n_fans:
                    child = 2 * place + 1
                    child += child + 1 < n_fans and fans[item, child + 1] > fans[item, child]
                    if fans[item, child] < entry:
                        break
                    fans[item, place] = fans[item, child]
                    place = child
                fans[item, place] = entry
                chunk_bars[offset] = fans[item, 0] >> 32
