"""What a data set's lists belong to, how often each is shown, and what a page may not show."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import schema
from fairviz.core.arrays import Array, first_copies
from fairviz.core.dataset import Dataset
from fairviz.core.schema import CONTEXT_KEY, USER_ID, WEIGHT, WEIGHT_KEY
from fairviz.core.table import Table
from fairviz.core.text import count, examples

_WITH_LISTS = (schema.RECOMMENDATIONS, schema.CANDIDATES, schema.NEW_RECOMMENDATIONS)


def context_of(tables: Mapping[str, Table]) -> str:
    marks = [tables[role].frame.attrs.get(CONTEXT_KEY) for role in _WITH_LISTS if role in tables]
    return next((mark for mark in marks if mark in schema.CONTEXTS), schema.USER)


def traffic_of(tables: Mapping[str, Table], ids: pd.Index, notes: list[str]) -> Array | None:
    """From the lists' own column, else from the users' table. Whole numbers stay whole."""
    for role in (schema.RECOMMENDATIONS, schema.CANDIDATES, schema.USERS):
        if role in tables:
            table = tables[role]
            column = table.frame.attrs.get(WEIGHT_KEY) if role == schema.USERS else WEIGHT
            if column in table.frame:
                return _traffic(table, column, ids, notes)
    return None


def _traffic(table: Table, column: str, ids: pd.Index, notes: list[str]) -> Array | None:
    given = table.frame.drop_duplicates(USER_ID).set_index(USER_ID)[column]
    traffic = pd.to_numeric(given, errors="coerce").reindex(ids).to_numpy(float)
    is_wrong = ~(traffic >= 0) | np.isinf(traffic)
    if is_wrong.any():
        raise table.error(
            f"'{column}' says how often each list is shown, and is no number from 0 up for "
            f"{count(int(is_wrong.sum()), 'list')}: {examples(ids[is_wrong])}. Give each list one."
        )
    if not traffic.any():
        raise table.error(f"'{column}' is 0 for every list, so nothing was shown. Mend it, or remove it.")
    if (traffic == 1).all():
        return None
    notes.append(f"{table.source}: each list counts as often as its '{column}' says.")
    return traffic if (traffic % 1).any() else traffic.astype(np.int64)


def own_pages(dataset: Dataset) -> sparse.csr_array:
    """Pages × items: each page's own item, and any with the same vector or the same title."""
    items = dataset.item_ids.get_indexer(dataset.user_ids)
    pages = np.flatnonzero(items >= 0)
    own = sparse.csr_array((np.ones(len(pages), bool), (pages, items[pages])), dataset.seen.shape)
    itself = np.arange(dataset.n_items)
    sets = [pd.factorize(dataset.items[schema.TITLE].str.casefold())[0]]
    if dataset.similarity_vectors is not None:
        sets.append(np.where(dataset.has_vector, first_copies(dataset.similarity_vectors), itself))
    found = own
    for groups in sets:
        members = sparse.csr_array((np.ones(len(groups), bool), (itself, groups)))
        found = found + own @ members @ members.T
    return found.sorted_indices()
