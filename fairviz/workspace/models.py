"""Trained models of an experiment, kept as dataset folders so that no model is trained twice."""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import write_files
from fairviz.core.progress import Progress
from fairviz.io.loading import load_dataset
from fairviz.io.readers.choices import Choices
from fairviz.io.writing import write_folder
from fairviz.training.training import Recipe, train_model


def trained_dataset(log: Dataset, recipe: Recipe, shelf: Path, progress: Progress) -> tuple[Dataset, dict[str, Any]]:
    """The model's data set and its training figures. The figures are written last, and mark it as whole."""
    inputs = hashlib.sha256(repr(replace(recipe, device="auto")).encode())
    for role, table in log.tables.items():
        inputs.update(
            repr((role, *table.columns)).encode() + pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes()
        )
    folder = shelf / f"{log.name}-{recipe.model}-{inputs.hexdigest()[:16]}"
    record = folder.with_name(f"{folder.name}.json")
    with suppress(InputError, OSError, ValueError):  # Missing or damaged, so it is trained again.
        return load_dataset(folder, {}, Choices()), json.loads(record.read_text())
    training = train_model(log, recipe, progress)
    shutil.rmtree(folder, ignore_errors=True)
    write_folder(training.dataset.tables, folder)
    write_files({record: json.dumps(training.to_dict()).encode()})
    return load_dataset(folder, {}, Choices()), training.to_dict()
