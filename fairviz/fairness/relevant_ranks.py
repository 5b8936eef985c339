"""Where each user's test items stand among all items, which one relevance-aware measure needs."""

import numpy as np

from fairviz.core.arrays import Array, positions_in_group
from fairviz.core.compute.full_ranks import full_ranks
from fairviz.core.dataset import Dataset
from fairviz.core.lists import score_factors, scores_are_estimated
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.fairness.reach import Reach


@kept()
def relevant_ranks(reach: Reach, progress: Progress = silent) -> Array | None:
    """The rank of each relevant item: a user's list comes first, then the model's order. None if that is unknown."""
    dataset = reach.dataset
    lists = reach.lists
    relevant = reach.dataset.relevant
    assert relevant is not None
    if dataset.candidates is not None:
        return _ranks_by_scores(dataset, lists)
    if scores_are_estimated(dataset):
        return None
    supplied = dataset.supplied_lists
    sizes = np.diff(relevant.indptr)
    # Supplied lists may go on past k, and their order then holds there too.
    is_continued = supplied is not None and np.array_equal(supplied[:, : lists.shape[1]], lists)
    whole_lists = supplied if supplied is not None and is_continued else lists
    # A lone relevant item is unequal to none, whatever its rank, so its user need not be scored.
    users = np.flatnonzero(sizes > 1)
    ranks = np.ones(relevant.nnz, np.int64)
    ranks[np.repeat(sizes > 1, sizes)] = full_ranks(
        score_factors(dataset), users, whole_lists[users], relevant[users], progress
    )
    return ranks


def _ranks_by_scores(dataset: Dataset, lists: Array) -> Array | None:
    """Known only if the candidates are all the unseen items, and so already as many as users × items."""
    assert dataset.candidates is not None and dataset.relevant is not None
    scored = dataset.candidates.tocoo()
    seen = dataset.seen.tocoo()
    n = dataset.n_items
    unseen = ~dataset.seen[scored.row, scored.col]
    if unseen.sum() + seen.nnz < dataset.n_users * n:
        return None
    users = np.append(scored.row[unseen], seen.row)
    items = np.append(scored.col[unseen], seen.col)
    scores = np.append(scored.data[unseen], np.full(seen.nnz, -np.inf))
    places = np.full(len(users), n)
    for place, listed in enumerate(lists.T):
        places[listed[users] == items] = place
    order = np.lexsort((items, -scores, places, users))
    ranks = positions_in_group(users[order], dataset.n_users) + 1
    is_relevant = dataset.relevant[users[order], items[order]]
    return ranks[is_relevant]
