"""Where chosen items stand in each user's ranking of the whole catalogue."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, kernel, span
from fairviz.core.compute.factors import Factors
from fairviz.core.compute.host import score_blocks
from fairviz.core.progress import Progress


def full_ranks(factors: Factors, users: Array, heads: Array, chosen: sparse.csr_array, progress: Progress) -> Array:
    """A rank from 1 for each entry of `chosen`. It and `heads` have a row for each of `users`.

    A user's head comes first, then the other items by score, then those not on offer. Ties go to the lower row.
    """
    ranks = np.empty(chosen.nnz, np.int64)
    starts = chosen.indptr.astype(np.int64)
    items = chosen.indices.astype(np.int64)
    heads = heads.astype(np.int32)

    def rank(_: int, rows: slice, block: Array) -> None:
        _count_ahead(block, heads[rows], starts[rows.start :], items, ranks)

    if len(users):
        score_blocks(replace(factors, users=factors.users[users], seen=factors.seen[users]), rank, "Ranking", progress)
    return ranks


@kernel
def _count_ahead(block: Array, heads: Array, starts: Array, items: Array, ranks: Array) -> None:
    for user in range(len(block)):
        scores = block[user]
        for item in heads[user]:
            if item != EMPTY:
                scores[item] = np.inf
        for entry in span(starts, user):
            item = items[entry]
            ahead = np.int32(0)
            score = scores[item]
            lower = scores[:item]
            higher = scores[item:]
            for other in range(len(lower)):
                ahead = np.int32(ahead + (lower[other] >= score))
            for other in range(len(higher)):
                ahead = np.int32(ahead + (higher[other] > score))
            ranks[entry] = ahead + 1
            for place in range(heads.shape[1]):
                if heads[user, place] == item:
                    ranks[entry] = place + 1
