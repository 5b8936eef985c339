"""Tables on their way out: downloads, and dataset folders."""

import gzip
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from fairviz.base.errors import InputError
from fairviz.base.files import atomic_path
from fairviz.data.schema import ITEM_ID, USER_ID


def to_csv(table: pd.DataFrame) -> str:
    """Ids stay exact, for programs. Any other text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.copy()
    for column in table.select_dtypes(["object", "str"]).columns:
        if not str(column).endswith((ITEM_ID, USER_ID)):
            safe[column] = table[column].astype("str").str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    return safe.to_csv(index=False, lineterminator="\n")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Parquet if the name says so, else CSV, gzipped if the name says so."""
    with atomic_path(path) as draft:
        if path.suffix == ".parquet":
            table.to_parquet(draft, index=False, compression="zstd")
        elif path.suffix == ".gz":
            draft.write_bytes(gzip.compress(to_csv(table).encode(), mtime=0))
        else:
            draft.write_bytes(to_csv(table).encode())


def require_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")


def write_folder(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    require_new_folder(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Choose another place.") from error
    for role, table in tables.items():
        write_table(table, folder / f"{role}.parquet")
