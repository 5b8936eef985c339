"""The kinds of likeness, and one data set seen under each."""

from dataclasses import replace

import numpy as np

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset, Embeddings
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.taste import taste_vectors
from fairviz.fairness.similarity.catalogue import NO_GROUP, groups_of, has_titles, title_vectors

MODEL, CONTENT, TASTE, TITLE, GROUP = LIKENESSES = "model", "content", "taste", "title", "group"
_NEEDS = {
    MODEL: {schema.ITEM_EMBEDDINGS},
    CONTENT: {schema.SIMILARITY_EMBEDDINGS},
    TASTE: {schema.ITEM_EMBEDDINGS, schema.USER_EMBEDDINGS},
}
GROUP_DIMENSIONS = 16


def own_likeness(dataset: Dataset) -> str:
    """That of the vectors which the data came with."""
    return CONTENT if schema.SIMILARITY_EMBEDDINGS in dataset.tables else MODEL


def likenesses_of(dataset: Dataset) -> list[str]:
    """But for `GROUP`, which needs a column to be named."""
    names = [name for name, roles in _NEEDS.items() if roles <= set(dataset.tables)]
    return [*names, TITLE] if has_titles(dataset) else names


@kept(4)
def under_likeness(dataset: Dataset, likeness: str | None, column: str = "") -> Dataset:
    """`column` holds the groups, under `GROUP`; under `TITLE`, the names that are left out of the titles."""
    if likeness is None or likeness == own_likeness(dataset):
        return dataset
    vectors = _vectors(dataset, likeness, column)
    model = dataset.model
    if model.item_vectors is None:
        # Where there are lists alone, these are all that scores can be estimated from.
        model = replace(model, item_vectors=Embeddings(vectors, np.asarray(vectors.any(axis=1))))
    return replace(dataset, similarity_vectors=vectors, model=model, layout=None, view_of=dataset.whole)


def _vectors(dataset: Dataset, likeness: str, column: str) -> Array:
    if likeness == TITLE:
        return title_vectors(dataset.whole, column)
    if likeness == GROUP:
        return _one_for_each_group(dataset, column)
    missing = sorted(_NEEDS[likeness] - set(dataset.tables))
    if missing:
        remedy = " Make them with `fairviz embed`, or on the Data page." if likeness == CONTENT else ""
        raise InputError(f"{dataset.name} lacks {' and '.join(missing)}, which likeness by {likeness} needs.{remedy}")
    assert dataset.item_vectors is not None
    return taste_vectors(dataset) if likeness == TASTE else dataset.item_vectors.values


def _one_for_each_group(dataset: Dataset, column: str) -> Array:
    """Random, so that a group's items are 0 apart and the map keeps the groups apart."""
    if not column:
        raise InputError("Likeness by group needs --within, the column whose value look-alikes share.")
    groups = groups_of(dataset.whole, column)
    vectors = np.random.default_rng(0).normal(size=(max(groups.max(), 0) + 1, GROUP_DIMENSIONS)).astype(np.float32)
    return vectors[groups] * (groups != NO_GROUP)[:, None]
