"""What the items table knows of likeness: each item's category, its provider, and the words of its title."""

import hashlib
import io
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.column_groups import PROVIDERS, Labels, UnclearGroups, cells_of, column_named, item_labels, labels_of
from fairviz.core.dataset import Dataset
from fairviz.core.disk_cache import DiskCache
from fairviz.core.errors import InputError
from fairviz.core.group_cells import separator_of
from fairviz.core.memo import kept
from fairviz.core.schema import TITLE
from fairviz.core.text import plain
from fairviz.fairness.similarity.words import VERSION, prose_of, text_vectors, words_of

SELLERS = ("seller", "sellerid", "vendor", "provider")
CATEGORIES = ("category", "categories")
# A column that is filled for fewer of the items than this is not leant on unasked.
MOSTLY = 0.5
NO_GROUP = -1
TITLE_VECTORS = DiskCache("titles", 8)


class Grouping(NamedTuple):
    """One group for each item, as a place among the `names`."""

    groups: Array
    names: Array


def _by_rarest(labels: Labels) -> Grouping:
    members = labels.members.tocoo()
    sizes = np.bincount(members.col, minlength=members.shape[1])
    rarest_last = np.lexsort((-members.col, -sizes[members.col]))
    groups = np.full(members.shape[0], NO_GROUP, np.int32)
    groups[members.row[rarest_last]] = members.col[rarest_last]
    return Grouping(groups, labels.names)


@kept(4)
def grouping_of(dataset: Dataset, column: str) -> Grouping:
    """A cell with several labels counts by its rarest."""
    try:
        return _by_rarest(item_labels(dataset, column))
    except UnclearGroups:
        # A path such as Home|Mugs puts the same items together, whether it is split or not.
        cells = cells_of(dataset.items, column_named(dataset.items, column, "item"))
        split, whole = (_by_rarest(labels_of(cells, mark)) for mark in (separator_of(cells).mark, None))
        if np.array_equal(pd.factorize(split.groups)[0], pd.factorize(whole.groups)[0]):
            return whole
        raise


def groups_of(dataset: Dataset, column: str) -> Array:
    return grouping_of(dataset, column).groups


def doubts_on_category(dataset: Dataset) -> tuple[str, ...]:
    """Why a column of categories cannot be leant on, if its cells are unclear."""
    for column in (header for header in dataset.items.columns if plain(header) in CATEGORIES):
        try:
            groups_of(dataset, column)
        except UnclearGroups as doubt:
            return (f"Categories play no part in what is alike. {doubt}",)
    return ()


def _column_among(dataset: Dataset, names: tuple[str, ...]) -> str | None:
    """The first that puts most items into groups, beyond doubt."""
    headers = {plain(header): str(header) for header in dataset.items.columns}
    for column in (headers[name] for name in names if name in headers):
        try:
            groups = groups_of(dataset, column)
        except UnclearGroups:
            continue
        known = groups[groups != NO_GROUP]
        if len(known) >= MOSTLY * len(groups) and np.bincount(known).max() > 1:
            return column
    return None


@kept()
def category_column(dataset: Dataset) -> str | None:
    return _column_among(dataset, CATEGORIES)


@kept()
def provider_column(dataset: Dataset) -> str | None:
    return _column_among(dataset, PROVIDERS)


@kept()
def seller_column(dataset: Dataset) -> str | None:
    return _column_among(dataset, SELLERS)


@kept()
def own_titles(dataset: Dataset) -> Array:
    """Blank where an id stands in for the title."""
    titles = dataset.items[TITLE].fillna("").to_numpy(object)
    return np.where(titles == dataset.item_ids.to_numpy(object), "", titles)


def has_titles(dataset: Dataset) -> bool:
    return bool(np.mean(own_titles(dataset) != "") >= MOSTLY)


@lru_cache(50_000)
def title_words(title: str) -> tuple[str, ...]:
    """Each once, in their order."""
    return tuple(dict.fromkeys(words_of(prose_of(title))))


def texts_without(dataset: Dataset, column: str, items: Array) -> list[str]:
    """These items' titles, each without the words of its own groups in this column, if one is named."""
    titles = own_titles(dataset)[items].tolist()
    if not column:
        return titles
    labels = item_labels(dataset, column)
    names = [frozenset(words_of(name)) for name in labels.names]
    members = labels.members[items]
    texts = []
    for title, groups in zip(titles, np.split(members.indices, members.indptr[1:-1]), strict=True):
        own = frozenset().union(*(names[group] for group in groups))
        texts.append(" ".join(word for word in words_of(prose_of(title)) if word not in own))
    return texts


@kept(2)
def title_vectors(dataset: Dataset, without: str = "") -> Array:
    """As `fairviz embed` makes them. The cache holds numbers alone, and no word of a title."""
    if not own_titles(dataset).any():
        raise InputError(f"{dataset.name} has no titles, which likeness by title needs. Add them in an items table.")
    texts = pd.Series(texts_without(dataset, without, np.arange(dataset.n_items)), dtype="str")
    key = f"{VERSION}-{hashlib.sha256(pd.util.hash_pandas_object(texts).to_numpy().data).hexdigest()[:32]}.npy"
    vectors = TITLE_VECTORS.read(key, lambda content: np.load(io.BytesIO(content)).reshape(dataset.n_items, -1))
    if vectors is None:
        vectors = text_vectors([prose_of(text) for text in texts.tolist()])
        stream = io.BytesIO()
        np.save(stream, vectors)
        TITLE_VECTORS.write(key, stream.getvalue())
    return vectors
