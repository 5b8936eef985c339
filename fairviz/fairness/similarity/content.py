"""Vectors from the items' own words, so that likeness does not depend on the model that is audited."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.compute.device import explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.group_cells import PIPE
from fairviz.core.labels import column_named
from fairviz.core.progress import Progress, Step
from fairviz.core.table import Table, vector_table
from fairviz.io.assemble import assemble

# TF-IDF is kept exactly along its main directions. The rest is projected at random, which blurs a cosine by about
# 1 / √RANDOM_DIMENSIONS at most; dropping it would make twins of items that differ in rare words alone.
MAIN_DIMENSIONS, RANDOM_DIMENSIONS = 128, 256
TEXTS_A_STEP = 512


def text_columns(dataset: Dataset) -> list[str]:
    items = dataset.tables.get(schema.ITEMS)
    return [] if items is None else [column for column in items.columns if column != schema.ITEM_ID]


def content_vectors(
    dataset: Dataset, columns: Sequence[str], model: str | None, device: str, progress: Progress
) -> pd.DataFrame:
    """A similarity_embeddings table. An item without words gets a zero vector, and so is similar to nothing."""
    if not text_columns(dataset) or not columns:
        raise InputError("Content vectors need an items table, and at least one of its columns, such as the title.")
    # Not `dataset.items`, in which an id stands in for a missing title.
    items = dataset.tables[schema.ITEMS].set_index(schema.ITEM_ID).reindex(dataset.item_ids).fillna("")
    first, *more = (items[column_named(items, column, "item")].str.replace(PIPE, ", ") for column in columns)
    texts = first.str.cat(more, sep=". ") if more else first
    has_words = np.array([any(map(str.isalnum, text)) for text in texts.tolist()])
    if not has_words.any():
        raise InputError(f"No item has any words in {', '.join(columns)}. Choose other columns.")
    # Each text once, so that equal texts get equal vectors whatever their batch.
    places, distinct = pd.factorize(texts[has_words])
    progress(Step("Reading the items' words", 0))
    found = _by_tf_idf(distinct.tolist()) if model is None else _by_model(distinct.tolist(), model, device, progress)
    vectors = np.zeros((dataset.n_items, found.shape[1]), np.float32)
    vectors[has_words] = found[places].round(5) + 0.0
    return vector_table(schema.ITEM_ID, dataset.item_ids, vectors)


def with_content(dataset: Dataset, vectors: pd.DataFrame) -> Dataset:
    """The same data, with these as its similarity_embeddings."""
    frames, role = dataset.tables, schema.SIMILARITY_EMBEDDINGS
    tables = {name: Table(frame, dataset.sources[name]) for name, frame in frames.items()}
    made = assemble(dataset.name, tables | {role: Table(vectors, "content vectors")})
    return replace(made, description=dataset.description)


def _by_tf_idf(texts: list[str]) -> Array:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.utils.extmath import randomized_svd

    reader = TfidfVectorizer(strip_accents="unicode", token_pattern=r"[^\W_]+", sublinear_tf=True, dtype=np.float32)
    weights = reader.fit_transform(texts)
    if weights.shape[1] <= MAIN_DIMENSIONS + RANDOM_DIMENSIONS:
        return weights.toarray()
    directions = randomized_svd(weights, min(MAIN_DIMENSIONS, len(texts)), n_iter=4, random_state=0)[2]
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (weights.shape[1], RANDOM_DIMENSIONS))
    main = weights @ directions.T
    return np.column_stack([main, (weights @ signs - main @ (directions @ signs)) / RANDOM_DIMENSIONS**0.5])


def _by_model(texts: list[str], name: str, device: str, progress: Progress) -> Array:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError('--model needs sentence-transformers: pip install ".[embed]" in fairviz\'s folder.') from error

    with explain_full_device(device):
        try:
            # Safetensors only, since the older files are pickles.
            model = SentenceTransformer(name, device=device, model_kwargs={"use_safetensors": True})
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"The model '{name}' cannot be loaded ({reason}). Name a model on the Hugging Face Hub, or a folder, "
                "with safetensors weights."
            ) from error
        blocks = []
        for start in range(0, len(texts), TEXTS_A_STEP):
            progress(Step("Embedding", start / len(texts)))
            blocks.append(
                model.encode(texts[start : start + TEXTS_A_STEP], normalize_embeddings=True, show_progress_bar=False)
            )
    return np.concatenate(blocks)
