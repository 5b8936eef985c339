"""The top-k lists that a data set implies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import limits
from fairviz.core.arrays import EMPTY, Array, pack_lists, slots, unit_rows
from fairviz.core.compute.device import backend
from fairviz.core.compute.factors import Factors
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.core.schema import CONTEXT_KEY, ITEM_ID, PAGE, QUERY, RANK, SCORE, SIMILAR_ITEM_ID, USER_ID, WEIGHT
from fairviz.core.text import count, examples

DEFAULT_K = 10
_HEADERS = {QUERY: {USER_ID: QUERY}, PAGE: {USER_ID: ITEM_ID, ITEM_ID: SIMILAR_ITEM_ID}}


@dataclass(frozen=True)
class TopLists:
    items: Array
    notes: tuple[str, ...]


def longest_k(dataset: Dataset) -> int:
    return limits.LIST_LENGTH if dataset.supplied_lists is None else dataset.supplied_lists.shape[1]


def resolve_k(dataset: Dataset, k: int | None) -> int:
    longest = longest_k(dataset)
    if k is None:
        return min(DEFAULT_K, longest)
    if not 1 <= k <= longest or k != int(k):
        reason = "" if dataset.supplied_lists is None else ", the length of the supplied lists"
        raise InputError(f"k is {k}. Choose a whole number from 1 to {longest}{reason}.")
    return int(k)


@kept(6)
def top_lists(dataset: Dataset, k: int, device: str, progress: Progress = silent) -> TopLists:
    """The supplied lists, else the best candidates, else the best dot products; seen items left out."""
    if not dataset.has_lists:
        remedy = " Or learn vectors from its interactions with `fairviz train`." if dataset.has_train else ""
        if dataset.log:
            raise InputError(
                f"{dataset.name} has a log, which says what was shown, but no model, whose lists a fix could change. "
                "Add user_embeddings with item_embeddings, or candidates."
            )
        raise InputError(
            f"{dataset.name} has no lists to audit: it lacks recommendations, or user_embeddings together "
            f"with item_embeddings. Add one of the two.{remedy}"
        )
    notes = []
    if dataset.supplied_lists is not None:
        items = dataset.supplied_lists[:, :k].copy()
        beyond = int(np.count_nonzero(dataset.supplied_lists[:, k:] != EMPTY))
        if beyond:
            longest = dataset.supplied_lists.shape[1]
            notes.append(f"Left out for lying below place {k}: {count(beyond, 'slot')}. --k {longest} counts them all.")
    elif dataset.candidates is not None:
        users, ranked, _ = ranked_candidates(dataset)
        items = pack_lists(users, ranked, dataset.n_users, k)
    else:
        best, scores = backend(device).top_items(score_factors(dataset), k + 1, progress)
        items = best[:, :k].copy()
        tied = int(((scores[:, k] == scores[:, k - 1]) & (best[:, k] != EMPTY)).sum())
        if tied:
            notes.append(f"For {count(tied, 'user')}, scores tie at the end of the list; the lower id wins.")
    listed = int(dataset.rules.blocked[items[items != EMPTY]].sum())
    if listed:
        notes.append(f"Blocked items fill {count(listed, 'slot')} of the supplied lists. A fix replaces them first.")
    short = int((items[:, -1] == EMPTY).sum())
    if short:
        notes.append(f"Lists shorter than {k}, for {count(short, 'user')}, are kept short.")
    if dataset.supplied_lists is None and (gaps := note_on_missing_vectors(dataset, items)):
        notes.append(gaps)
    return TopLists(items, tuple(notes))


def lists_table(dataset: Dataset, lists: Array, scores: Array) -> pd.DataFrame:
    """A row for each slot, under the original ids. `scores` has the shape of the lists."""
    users, places = np.nonzero(lists != EMPTY)
    ids = {USER_ID: dataset.user_ids[users], ITEM_ID: dataset.item_ids[lists[users, places]]}
    table = pd.DataFrame(ids | {RANK: places + 1, SCORE: scores[users, places]})
    if dataset.traffic is not None:
        table[WEIGHT] = dataset.traffic[users]
    return table.rename(columns=_HEADERS.get(dataset.context, {}))


def under_user_ids(dataset: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """A `lists_table` as the readers would give it."""
    table = table.rename(columns={own: usual for usual, own in _HEADERS.get(dataset.context, {}).items()})
    table.attrs[CONTEXT_KEY] = dataset.context
    return table


def note_on_missing_vectors(dataset: Dataset, lists: Array) -> str | None:
    if dataset.similarity_vectors is None or not (share := dataset.share_without_vector(lists)):
        return None
    listed = np.unique(lists[lists != EMPTY])
    if dataset.similarity_vectors is not dataset.whole.similarity_vectors:
        unknown = examples(dataset.titles[listed[~dataset.has_vector[listed]]], 3)
        return f"{share * 100:.3g}% of the list slots hold an item of which nothing says what it is like: {unknown}."
    return (
        f"{share * 100:.3g}% of the list slots hold an item without a vector, which the audit cannot judge: "
        f"{examples(dataset.item_ids[listed[~dataset.has_vector[listed]]], 3)}. "
        f"Ids with a vector look like {examples(dataset.item_ids[dataset.has_vector], 3)}."
    )


def users_without_list(dataset: Dataset) -> pd.Index:
    """Those who have seen every item that could be offered to them."""
    has_none_left_out = dataset.supplied_lists is not None or not dataset.has_lists or not dataset.seen.nnz
    if has_none_left_out:
        return dataset.user_ids[:0]
    if dataset.candidates is not None:
        entries = dataset.candidates.tocoo()
        choices = np.bincount(entries.row[~dataset.seen[entries.row, entries.col]], minlength=dataset.n_users)
    else:
        choices = score_factors(dataset).choices()
    return dataset.user_ids[choices == 0]


def ranked_candidates(dataset: Dataset) -> tuple[Array, Array, Array]:
    """Users, items and scores of the candidates that are neither seen nor blocked, each user's best first."""
    assert dataset.candidates is not None
    entries = dataset.candidates.tocoo()
    unseen = ~dataset.seen[entries.row, entries.col] & ~dataset.rules.blocked[entries.col]
    users = entries.row[unseen]
    items = entries.col[unseen]
    scores = entries.data[unseen]
    order = np.lexsort((items, -scores, users))
    return users[order].astype(np.int32), items[order].astype(np.int32), scores[order]


def scores_are_estimated(dataset: Dataset) -> bool:
    has_every_user = dataset.user_vectors is not None and dataset.user_vectors.present.all()
    return dataset.candidates is None and not has_every_user


@kept()
def score_factors(dataset: Dataset) -> Factors:
    """The model's vectors with any bias terms folded in, and estimates for users who have none."""
    items, users = dataset.item_vectors, dataset.user_vectors
    assert items is not None
    if users is not None and users.present.all():
        user_values = users.values
    else:
        user_values = _estimated_users(dataset, items.values)
        if users is not None:
            user_values[users.present] = users.values[users.present]
    left = [user_values]
    right = [items.values]
    if items.bias is not None:
        left = [*left, np.ones(dataset.n_users)]
        right = [*right, items.bias]
    if users is not None and users.bias is not None:
        left = [*left, users.bias]
        right = [*right, np.ones(dataset.n_items)]
    user_factors, item_factors = (np.column_stack(side).astype(np.float32, order="C") for side in (left, right))
    return Factors(user_factors, item_factors, dataset.seen, items.present & ~dataset.rules.blocked)


def _estimated_users(dataset: Dataset, item_values: Array) -> Array:
    """The mean unit vector of each user's listed and seen items."""
    history = dataset.seen
    if dataset.supplied_lists is not None:
        users, items = slots(dataset.supplied_lists)
        history = history + sparse.csr_array((np.ones(len(users), bool), (users, items)), shape=history.shape)
    history = history.astype(np.float64)
    return history @ unit_rows(item_values) / np.maximum(history.sum(axis=1), 1)[:, None]
