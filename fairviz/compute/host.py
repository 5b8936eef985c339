"""Blocked matrix work on the CPU: BLAS for the products, compiled loops for the selection.

`accelerator.py` does the same three jobs in torch. On a CPU, torch's `topk` and `sort` cost several times
the product itself.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from fairviz.base.arrays import EMPTY, Array, kernel
from fairviz.base.progress import Progress, Step
from fairviz.compute.factors import Factors

BLOCK_CELLS = 4_000_000
THREADS = min(os.cpu_count() or 1, 8)


class Host:
    def top_items(self, factors: Factors, depth: int, progress: Progress) -> tuple[Array, Array]:
        """Each user's best items and their scores. Ties go to the lower row."""
        items = np.full((len(factors.users), depth), EMPTY, np.int32)
        scores = np.full(items.shape, -np.inf, np.float32)
        for rows, block in _score_blocks(factors, "Scoring", progress):
            _keep_best(block, items[rows], scores[rows])
        return items, scores

    def rank_profile(
        self, factors: Factors, knot_ranks: Array, n_fans: int, progress: Progress
    ) -> tuple[Array, Array]:
        """Each user's score at `knot_ranks`, and each item's fans: the users who rank it highest."""
        n_items = len(factors.items)
        columns = n_items - np.clip(knot_ranks, 1, np.maximum(factors.choices(), 1)[:, None])
        knots = np.empty(columns.shape, np.float32)
        fans = np.full((n_items, n_fans), _NO_FAN, np.int64)
        bars = np.full(n_items, n_items + 1, np.int32)
        edges = np.linspace(0, n_items, THREADS + 1).astype(int)
        with ThreadPoolExecutor(THREADS) as pool:
            for rows, block in _score_blocks(factors, "Ranking", progress):
                ascending = block.copy()
                list(pool.map(np.ndarray.sort, np.array_split(ascending, THREADS)))
                knots[rows] = np.take_along_axis(ascending, columns[rows], axis=1)
                shares = [
                    pool.submit(_keep_fans, block, ascending, rows.start, first, last, fans, bars)
                    for first, last in pairwise(edges)
                ]
                for share in shares:
                    share.result()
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


_NO_FAN = 1 << 62


@kernel
def _keep_fans(
    block: Array, ascending: Array, first_user: int, first_item: int, last_item: int, fans: Array, bars: Array
) -> None:
    """A row of `fans` is a max-heap of rank << 32 | user. `bars` holds the rank to beat."""
    n_items, n_fans = fans.shape
    for row in range(block.shape[0]):
        scores, ordered = block[row], ascending[row]
        for item in range(first_item, last_item):
            low = np.int64(n_items - bars[item])
            score = scores[item]
            if not score > (ordered[np.uint64(low)] if low >= 0 else -np.inf):
                continue
            high = n_items - 1
            while high - low > 1:
                middle = (low + high) >> 1
                below = ordered[np.uint64(middle)] < score
                low = middle if below else low
                high = high if below else middle
            entry = (n_items - high) << 32 | (first_user + row)
            place = 0
            while 2 * place + 1 < n_fans:
                child = 2 * place + 1
                if child + 1 < n_fans and fans[item, child + 1] > fans[item, child]:
                    child += 1
                if fans[item, child] < entry:
                    break
                fans[item, place] = fans[item, child]
                place = child
            fans[item, place] = entry
            bars[item] = min(fans[item, 0] >> 32, n_items + 1)
