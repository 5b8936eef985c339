"""Making vectors."""

from collections.abc import Sequence

import pandas as pd

from fairviz.api.opening import Data, analysis_of
from fairviz.core.compute.device import choose_device
from fairviz.core.progress import Progress, silent
from fairviz.fairness.similarity.content import content_vectors
from fairviz.training.training import Recipe, Training, train_model


def train(
    data: Data,
    model: str = "lightgcn",
    *,
    seed: int = 0,
    epochs: int | None = None,
    split: str = "random",
    min_rating: float | None = None,
    core: int = 1,
    date_order: str | None = None,
    beam: tuple[int, int, int] | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Training:
    """Learn embeddings with 'bpr', 'lightgcn', 'cke', 'kgat' or 'pgpr'. `split` is 'random' or 'time'."""
    recipe = Recipe(
        model=model,
        seed=seed,
        epochs=epochs,
        split=split,
        min_rating=min_rating,
        core=core,
        date_order=date_order,
        beam=beam,
        device=device,
    )
    return train_model(analysis_of(data).dataset, recipe, progress)


def embed(
    data: Data,
    columns: Sequence[str] = ("title",),
    *,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """A table for `similarity_embeddings`, from these columns of the items: by TF-IDF, or by a sentence model."""
    names = [columns] if isinstance(columns, str) else columns
    return content_vectors(analysis_of(data).dataset, names, model, choose_device(device) if model else "cpu", progress)
