"""Blocked matrix work on the CPU: BLAS for the products, compiled loops for the selection.

`accelerator.py` does the same three jobs in torch. On a CPU, torch's `topk` and `sort` cost several times
the product itself.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.compute.factors import Factors, Survey
from fairviz.core.compute.ranking import NO_FAN, keep_best, no_fans, rank_block
from fairviz.core.progress import Progress, Step
from fairviz.core.threads import ONE_BLAS_THREAD, THREADS

BLOCK_CELLS = 4_000_000
BLOCKS_PER_STEP = 4


class Host:
    def top_items(self, factors: Factors, depth: int, progress: Progress) -> tuple[Array, Array]:
        """Each user's best items and their scores. Ties go to the lower row."""
        items, scores = _empty_lists(len(factors.users), depth)
        score_blocks(factors, lambda _, rows, block: keep_best(block, items[rows], scores[rows]), "Scoring", progress)
        return items, scores

    def survey(self, factors: Factors, depth: int, knot_ranks: Array, n_fans: int, progress: Progress) -> Survey:
        wanted = np.clip(knot_ranks, 1, np.maximum(factors.choices(), 1)[:, None])
        means = factors.users @ factors.items[factors.offered].mean(axis=0)
        (best, scores) = _empty_lists(len(factors.users), depth)
        knots = np.empty(wanted.shape, np.float32)
        # Each thread keeps fans of its own, and the best of them all are picked at the end.
        fans = [no_fans(len(factors.items), n_fans) for _ in range(THREADS)]

        def rank(thread: int, rows: slice, block: Array) -> None:
            rank_block(block, rows.start, means, wanted, best, scores, knots, fans[thread])

        score_blocks(factors, rank, "Ranking", progress)
        keenest = np.sort(np.hstack([own.entries for own in fans]), axis=1)[:, :n_fans]
        return Survey(best, scores, knots, np.where(keenest == NO_FAN, EMPTY, keenest & 0xFFFFFFFF).astype(np.int32))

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


def _empty_lists(n_users: int, depth: int) -> tuple[Array, Array]:
    return np.full((n_users, depth), EMPTY, np.int32), np.full((n_users, depth), -np.inf, np.float32)


def score_blocks(factors: Factors, use: Callable[[int, slice, Array], None], stage: str, progress: Progress) -> None:
    """Call `use(thread, rows, scores)` on every block of users. Each thread gets its blocks in order.

    Each thread makes its own products. BLAS's threads would spin between products, and starve these.
    """
    n_users = len(factors.users)
    withheld = np.flatnonzero(~factors.offered)
    height = min(_block_height(len(factors.items)), n_users)
    buffers = np.empty((THREADS, height, len(factors.items)), np.float32)

    def work(thread: int, starts: range) -> None:
        for start in starts:
            stop = min(start + height, n_users)
            block = np.matmul(factors.users[start:stop], factors.items.T, out=buffers[thread, : stop - start])
            block[factors.seen_in(start, stop)] = -np.inf
            block[:, withheld] = -np.inf
            use(thread, slice(start, stop), block)

    stride = height * BLOCKS_PER_STEP * THREADS
    with ThreadPoolExecutor(THREADS) as pool:
        for first in range(0, n_users, stride):
            progress(Step(stage, first / n_users))
            starts = range(first, min(first + stride, n_users), height)
            with ONE_BLAS_THREAD:
                list(pool.map(work, range(THREADS), [starts[thread::THREADS] for thread in range(THREADS)]))
