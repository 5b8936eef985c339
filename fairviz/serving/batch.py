"""Boosts for all of a data set's users at once. The lists are those that a `Reranker` gives one by one."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairviz.core import limits, schema
from fairviz.core.arrays import EMPTY, Array, pack_lists, positions_in_group, refilled
from fairviz.core.compute.device import backend, explain_full_device
from fairviz.core.compute.factors import Factors
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.lists import DEFAULT_K, lists_table, ranked_candidates, score_factors, scores_are_estimated
from fairviz.core.progress import Progress, silent
from fairviz.core.scores import covariance_of, spreads
from fairviz.core.table import count, examples
from fairviz.serving.reranker import queries
from fairviz.serving.table import Boosts, BoostSource, read_boosts
from fairviz.serving.ties import shared_out, tie_key

NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Served:
    """The result of `fairviz.apply`. The keys of `to_dict` are attributes too."""

    k: int
    n_users: int
    new_items: int
    notes: tuple[str, ...]
    # Internal.
    dataset: Dataset = field(repr=False)
    lists: Array = field(repr=False)
    scores: Array = field(repr=False)

    def recommendations(self) -> pd.DataFrame:
        """user_id, item_id, rank (from 1) and the boosted score."""
        return lists_table(self.dataset, self.lists, self.scores)

    def to_dict(self) -> dict[str, object]:
        return {"k": self.k, "n_users": self.n_users, "new_items": self.new_items, "notes": list(self.notes)}


def why_no_own_scores(dataset: Dataset) -> str:
    if dataset.candidates is not None or dataset.user_vectors is not None:
        return ""
    return (
        f"Boosts are added to the model's own scores, which {dataset.name} lacks. "
        "Add user_embeddings with item_embeddings, or candidates with their scores."
    )


def serve_all(dataset: Dataset, source: BoostSource, k: int | None, device: str, progress: Progress = silent) -> Served:
    if reason := why_no_own_scores(dataset):
        raise InputError(reason)
    table = read_boosts(source)
    k = table.k or DEFAULT_K if k is None else k
    if not 1 <= k <= limits.LIST_LENGTH or k != int(k):
        raise InputError(f"k is {k}. Choose a whole number from 1 to {limits.LIST_LENGTH}.")
    rows = table.item_ids.get_indexer(dataset.item_ids)
    if not (known := rows >= 0).any():
        raise InputError(
            f"None of the boosts' item ids ({examples(table.item_ids, 3)}) match those of {dataset.name} "
            f"({examples(dataset.item_ids, 3)}). Export both with the same ids."
        )
    # Stock changes faster than boosts are fitted, so the data's own rules win.
    has_rules = schema.RULES in dataset.tables
    blocked, pinned = dataset.rules[:2] if has_rules else (table.blocked[rows] & known, table.pinned[rows] & known)
    if blocked.all():
        raise InputError("Every item is blocked, so no list can be made.")
    boosts = np.where(known, table.values[rows], 0)

    def best(boosts: Array, offered: Array) -> tuple[Array, Array]:
        if dataset.candidates is not None:
            return _best_candidates(dataset, boosts, offered, blocked, _spreads(dataset, table, known), int(k))
        return _best_products(dataset, boosts, offered, known, int(k), device, progress)

    with explain_full_device(device):
        lists, scores = best(boosts, ~blocked & ~pinned)
        if pinned.any():
            plain, plain_scores = best(np.zeros_like(boosts), ~blocked)
            keep = pinned[plain] & (plain != EMPTY)
            lists, scores = refilled(plain, keep, lists), refilled(plain_scores, keep, scores)
    return Served(
        int(k), dataset.n_users, int((~known).sum()), _notes(dataset, table, known, lists), dataset, lists, scores
    )


def _best_products(
    dataset: Dataset, boosts: Array, offered: Array, known: Array, k: int, device: str, progress: Progress
) -> tuple[Array, Array]:
    factors = score_factors(dataset)
    fitted = known & (factors.offered | factors.items.any(axis=1))
    users = queries(factors.users, spreads(factors.users, covariance_of(factors.items[fitted])))
    items = np.column_stack([factors.items, boosts.astype(np.float32)])
    boosted = Factors(users, items, factors.seen, factors.offered & offered)
    lists, scores = backend(device).top_items(boosted, k, progress)
    return shared_out(lists, boosted, dataset.user_ids, dataset.item_ids), scores


def _deviations(users: Array, scores: Array, n_users: int) -> Array:
    return pd.Series(scores, dtype=float).groupby(users).std(ddof=0).reindex(range(n_users)).replace(0, 1).to_numpy()


def _spreads(dataset: Dataset, table: Boosts, known: Array) -> Array | None:
    """For boosts fitted on all items' scores: a user's own where nearly all are given, else the typical one."""
    if table.scale is None:
        return None
    assert dataset.candidates is not None
    entries = dataset.candidates.tocoo()
    users, scores = entries.row[known[entries.col]], entries.data[known[entries.col]]
    has_all = np.bincount(users, minlength=dataset.n_users) >= NEARLY_ALL * len(table.item_ids)
    return np.where(has_all, _deviations(users, scores, dataset.n_users), table.scale)


def _best_candidates(
    dataset: Dataset, boosts: Array, offered: Array, blocked: Array, spread: Array | None, k: int
) -> tuple[Array, Array]:
    users, items, scores = ranked_candidates(dataset)
    users, items, scores = (each[~blocked[items]] for each in (users, items, scores.astype(float)))
    boosted = (
        scores / (_deviations(users, scores, dataset.n_users) if spread is None else spread)[users] + boosts[items]
    )
    order = np.flatnonzero(offered[items])
    order = order[np.lexsort((-boosted[order], users[order]))]
    is_new = np.append(True, (np.diff(users[order]) != 0) | (np.diff(boosted[order]) != 0))[: len(order)]
    # Only runs of ties that begin within a list matter, and hashing is slow.
    runs, is_listed = np.cumsum(is_new) - 1, positions_in_group(users[order], dataset.n_users)[is_new] < k
    tied = np.flatnonzero(((np.bincount(runs) > 1) & is_listed)[runs])
    keys = [*map(tie_key, dataset.user_ids[users[order[tied]]], dataset.item_ids[items[order[tied]]])]
    order[tied] = order[tied][np.lexsort((np.array(keys, str), runs[tied]))]
    places = pack_lists(users[order], order, dataset.n_users, k)
    return np.append(items, np.int32(EMPTY))[places], np.append(boosted, -np.inf)[places]


def _notes(dataset: Dataset, table: Boosts, known: Array, lists: Array) -> tuple[str, ...]:
    k, new, notes = lists.shape[1], dataset.item_ids[~known], list(dataset.notes)
    if len(new):
        notes.append(f"No boost for {count(len(new), 'item')} that the fit never saw: {examples(new)}.")
    if gone := len(table.item_ids) - int(known.sum()):
        notes.append(f"The boosts name {count(gone, 'item')} that this data lacks.")
    if table.k not in (None, k):
        notes.append(f"The boosts were fitted for lists of {table.k}, not {k}.")
    if short := int((lists[:, -1] == EMPTY).sum()):
        notes.append(f"Lists shorter than {k}, for {count(short, 'user')}, are kept short.")
    if dataset.candidates is not None and table.scale:
        notes.append("The boosts were fitted on all items' scores, so a user with fewer gets the typical spread.")
    if dataset.candidates is None and not table.scale:
        notes.append("The boosts have no score_scale. If they were fitted on candidates, they act too strongly here.")
    if dataset.supplied_lists is not None:
        notes.append("The supplied recommendations are not used: lists come from the scores.")
    if scores_are_estimated(dataset):
        notes.append("A user without a vector is the mean of their listed and seen items.")
    if dataset.rules.bounded.any():
        notes.append("min_reach and max_reach bind the fit. Served lists keep them only roughly.")
    return tuple(notes)
