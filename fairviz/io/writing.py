"""Tables on their way out: downloads, and dataset folders."""

import csv
import gzip
import io
import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import SCRATCH_PREFIX, atomic_folder, write_files
from fairviz.core.schema import ITEM_ID, NEW_RECOMMENDATIONS, SIMILARITY_EMBEDDINGS, USER_ID
from fairviz.io.readers.files.formats import READABLE
from fairviz.io.readers.files.sources import Source
from fairviz.io.readers.names import exact_role

_EMBEDDED = "embed"
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def _text_columns(table: pd.DataFrame) -> pd.Index:
    return table.select_dtypes(["object", "str", "category"]).columns


def to_csv(table: pd.DataFrame) -> str:
    """Ids stay exact, for programs. Any other text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.copy()
    for column in _text_columns(table):
        if not str(column).endswith((ITEM_ID, USER_ID)):
            safe[column] = table[column].astype("str").str.replace(_FORMULA, r"'\1", regex=True)
    safe.columns = safe.columns.astype("str").str.replace(_FORMULA, r"'\1", regex=True)
    text = safe.to_csv(index=False, lineterminator="\n")
    # Python's writer does not quote a carriage return unless it ends the lines too.
    return safe.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text


def to_zip(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """A file for each role, which fairviz reads back as it was.

    CSV, unless a table holds text that a spreadsheet would run. Parquet keeps that text exact, and nothing runs it.
    """
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for role, table in tables.items():
            texts = [table.columns, *(table[column] for column in _text_columns(table))]
            if any(text.astype("str").str.match(_FORMULA).any() for text in texts):
                archive.writestr(f"{role}.parquet", table.to_parquet(index=False))
            else:
                archive.writestr(f"{role}.csv", to_csv(table))
    return stream.getvalue()


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_files({path: table_bytes(table, path)})


def table_bytes(table: pd.DataFrame, path: Path) -> bytes:
    """Parquet if the name says so, else CSV, gzipped if the name says so."""
    if path.suffix == ".parquet":
        return table.to_parquet(index=False, compression="zstd")
    return gzip.compress(to_csv(table).encode(), mtime=0) if path.suffix == ".gz" else to_csv(table).encode()


def require_safe_output(path: Path, dataset: Dataset, other_inputs: Sequence[Path] = (), plays: str = "") -> None:
    """Refuse a file or folder that would overwrite one of the data set's inputs, or be read as one next time."""
    if plays == SIMILARITY_EMBEDDINGS and _was_embedded(path):
        return
    if path.exists() and any(each.exists() and path.samefile(each) for each in (*dataset.paths, *other_inputs)):
        raise InputError(f"{path} is an input of this run. Write to another place, so that it is not overwritten.")
    # Both ends of a link would be read.
    for place in (Path(os.path.realpath(path.parent)) / path.name, Path(os.path.realpath(path))):
        role = exact_role(place.name)
        # To name a file after one of these roles is to ask that it join the data.
        joins = role == NEW_RECOMMENDATIONS or (role is not None and role == plays and role not in dataset.tables)
        is_read = (Source(place.name).suffix in READABLE or role) and not joins
        if is_read and place.parent in dataset.paths:
            raise InputError(
                f"{path} lies among the inputs in {place.parent}, where the next run would read it as data. "
                "Write it outside that folder."
            )


def as_embedded(vectors: pd.DataFrame) -> pd.DataFrame:
    """Under headers by which `embed` knows its own output, in any format."""
    return vectors.set_axis([ITEM_ID, *(f"{_EMBEDDED}{n}" for n in range(vectors.shape[1] - 1))], axis=1)


def _was_embedded(path: Path) -> bool:
    try:
        headers = pq.read_schema(path).names if path.suffix == ".parquet" else list(pd.read_csv(path, nrows=0))
    except (OSError, ValueError):
        return False
    return headers[:2] == [ITEM_ID, f"{_EMBEDDED}0"]


def require_new_folder(folder: Path) -> None:
    # A run that was killed leaves only its scratch folder, which must not block the next.
    is_taken = folder.exists() and (
        not folder.is_dir() or any(not e.name.startswith(SCRATCH_PREFIX) for e in folder.iterdir())
    )
    if is_taken:
        raise InputError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")


def write_folder(tables: Mapping[str, pd.DataFrame], folder: Path, files: Mapping[str, bytes] | None = None) -> None:
    """All or nothing. `files` are written beside the tables, such as a README."""
    require_new_folder(folder)
    with atomic_folder(folder) as draft:
        for role, table in tables.items():
            table.to_parquet(draft / f"{role}.parquet", index=False, compression="zstd")
        for name, content in (files or {}).items():
            (draft / name).write_bytes(content)
