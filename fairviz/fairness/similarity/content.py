"""Vectors from the items' own words, so that likeness does not depend on the model that is audited."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.column_groups import column_named
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step
from fairviz.core.table import Table, vector_table
from fairviz.fairness.similarity.sentences import sentence_vectors
from fairviz.fairness.similarity.words import prose_of, text_vectors, tf_idf_vectors
from fairviz.io.assemble import assemble, tables_of


def text_columns(dataset: Dataset) -> list[str]:
    items = dataset.tables.get(schema.ITEMS)
    return [] if items is None else [column for column in items.columns if column != schema.ITEM_ID]


def content_vectors(
    dataset: Dataset, columns: Sequence[str], model: str | None, device: str, progress: Progress
) -> pd.DataFrame:
    """A similarity_embeddings table. An item without words gets a zero vector, and so is similar to nothing.

    Its `attrs["notes"]` say what the user should know of the reading.
    """
    if not text_columns(dataset) or not columns:
        raise InputError("Content vectors need an items table, and at least one of its columns, such as the title.")
    # Not `dataset.items`, in which an id stands in for a missing title.
    items = dataset.tables[schema.ITEMS].set_index(schema.ITEM_ID).reindex(dataset.item_ids).fillna("")
    cells = [items[column_named(items, column, "item")].tolist() for column in columns]
    texts = [". ".join(filter(None, map(prose_of, row))) for row in zip(*cells, strict=True)]
    notes: list[str] = []

    def encode(distinct: list[str]) -> Array:
        if model is None:
            return tf_idf_vectors(distinct)
        found, remarks = sentence_vectors(distinct, model, device, progress)
        notes.extend(remarks)
        return found

    progress(Step("Reading the items' words", 0))
    vectors = text_vectors(texts, encode)
    if not vectors.any():
        raise InputError(f"No item has any words in {', '.join(columns)}. Choose other columns.")
    table = vector_table(schema.ITEM_ID, dataset.item_ids, vectors)
    table.attrs["notes"] = notes
    return table


def with_content(dataset: Dataset, vectors: pd.DataFrame) -> Dataset:
    """The same data, with these as its similarity_embeddings."""
    table = Table(vectors, "content vectors", list(vectors.attrs.get("notes", ())))
    made = assemble(dataset.name, tables_of(dataset) | {schema.SIMILARITY_EMBEDDINGS: table})
    return replace(made, description=dataset.description)
