"""How near an item comes to being shown."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.lists import ranked_candidates, score_factors, scores_are_estimated
from fairviz.core.memo import kept
from fairviz.fairness.logs.counting import rows_in
from fairviz.fairness.reach import Reach

FIRST_BLOCK = 128
BLOCK_CELLS = 2_000_000
# So many likely users are ranked first, for a rank that most others are soon seen to miss.
SCOUTS = 64


class NearMisses(NamedTuple):
    """`just_below` counts the users with the item in the k places below the cut. None is not known."""

    best_rank: int | None
    just_below: int | None


def near_misses(reach: Reach, item: int, likely_users: Array) -> NearMisses:
    dataset, k = reach.dataset, reach.k
    log = reach.log
    if log:
        places = log.tally.place[rows_in(dataset, log)[log.tally.item] == item]
        return NearMisses(int(places.min()) + 1 if k and len(places) else None, None)
    if dataset.candidates is not None:
        users, items, _ = _ranked(dataset)
        entries = np.flatnonzero(items == item)
        ranks = entries - np.searchsorted(users, users[entries]) + 1
    elif scores_are_estimated(dataset):
        assert dataset.supplied_lists is not None
        ranks = np.nonzero(dataset.supplied_lists == item)[1] + 1
        if dataset.supplied_lists.shape[1] < 2 * k:
            return NearMisses(int(ranks.min()) if len(ranks) else None, None)
    else:
        enough = _ranks(dataset, item, np.sort(likely_users[:SCOUTS]), dataset.n_items).min(initial=dataset.n_items)
        ranks = _ranks(dataset, item, np.arange(dataset.n_users), max(int(enough), 2 * k))
    return NearMisses(int(ranks.min()) if len(ranks) else None, int(((ranks > k) & (ranks <= 2 * k)).sum()))


@kept()
def _ranked(dataset: Dataset) -> tuple[Array, Array, Array]:
    return ranked_candidates(dataset)


@kept()
def _likeliest_first(dataset: Dataset) -> tuple[Array, sparse.csc_array]:
    """The offered items that score high most often come first. With who has seen them, in that order."""
    factors = score_factors(dataset)
    users = factors.users[:: -(-len(factors.users) // 2000)]
    promise = factors.items @ users.mean(axis=0) + 2 * np.sqrt(
        (factors.items @ np.atleast_2d(np.cov(users.T, bias=True)).astype(np.float32) * factors.items)
        .sum(axis=1)
        .clip(0)
    )
    order = np.flatnonzero(factors.offered)[np.argsort(-promise[factors.offered], kind="stable")]
    return order, factors.seen.tocsc()[:, order]


def _ranks(dataset: Dataset, item: int, users: Array, worst: int) -> Array:
    """The item's exact ranks, down to `worst`, for these users. Each is dropped once so many items are ahead of it."""
    factors = score_factors(dataset)
    (order, seen) = _likeliest_first(dataset)
    users = users[~factors.seen[users, np.full(len(users), item)] & factors.offered[item]] if len(users) else users
    ahead = np.zeros(len(users), np.int64)
    places = np.full(dataset.n_users, -1)
    start = 0
    while start < len(order) and len(users):
        stop = start + max(min(max(start, FIRST_BLOCK), BLOCK_CELLS // len(users)), 16)
        block = order[start:stop]
        cells = seen[:, start:stop].tocoo()
        # The item's own score comes from the same product, so that its copies tie with it.
        scores = factors.items[np.append(block, item)] @ factors.users[users].T
        is_ahead = scores[:-1] > scores[-1]
        is_ahead[block < item] |= scores[:-1][block < item] == scores[-1]
        places[:] = -1
        places[users] = np.arange(len(users))
        is_asked = places[cells.row] >= 0
        is_ahead[cells.col[is_asked], places[cells.row[is_asked]]] = is_ahead[block == item] = False
        ahead += is_ahead.sum(axis=0, dtype=np.int32)
        users = users[ahead < worst]
        ahead = ahead[ahead < worst]
        start = stop
    return ahead + 1
