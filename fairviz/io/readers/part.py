"""One table or array found in a source, before its role is known."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import limits
from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.query import Query
from fairviz.core.table import Table

INDEX_COLUMN = "(index)"


class NotATable(InputError):
    """A sound file of another kind, such as a model's settings."""


class NoRows(InputError):
    """Wrong for a table, and usual for one of its parts."""


class WholeLog(NamedTuple):
    """`rows` has the columns of the part's frame, and then `piece`: the place of the row's file among the `files`."""

    rows: Query
    files: list[str]
    # For each header that not all the files have, one that lacks it.
    lacking: dict[str, str]


@dataclass
class Part(Table):
    """Without a header the columns are '1', '2', …. An array has no ids: its rows are known by position."""

    has_header: bool = True
    is_array: bool = False
    # A sparse matrix stays one until its role is known, and its frame is empty.
    matrix: sparse.csr_array | None = None
    # For a table in parts: each file, and the row number after which its rows are counted.
    pieces: dict[str, int] = field(default_factory=dict)
    is_surely_one: bool = True
    # For each meaning that a reader looked for, the header that it took.
    taken: dict[str, str | None] = field(default_factory=dict)
    # A log's rows, of which the frame then holds only the first.
    whole: WholeLog | None = None

    def piece_of(self, rows: Array) -> Array:
        return np.searchsorted(list(self.pieces.values()), rows) - 1

    def row_name(self, row: Any) -> str:
        if not self.pieces:
            return super().row_name(row)
        name, offset = list(self.pieces.items())[int(self.piece_of(row))]
        return f"row {row - offset} of {name.rpartition('/')[2]}"


def require_size(name: str, n_rows: int, n_columns: int, *, is_array: bool = False) -> None:
    if is_array:
        # Its role is not known yet, and a matrix of scores has a column for each item.
        limits.require_within(n_columns, limits.ITEMS, "columns", name, "Transpose it, or export a part of it.")
    else:
        # An id and a bias may stand beside the dimensions.
        limits.require_within(n_columns - 2, limits.DIMENSIONS, "dimensions", name, "Reduce or transpose the vectors.")
    limits.require_within(n_rows * n_columns, limits.TABLE_CELLS, "cells", name, "Export a part of the data.")


def require_filled(name: str, n_cells: int, n_filled: int, remedy: str) -> None:
    limit = max(limits.EMPTY_CELLS, n_filled * limits.PACKING_RATIO)
    limits.require_within(n_cells - n_filled, limit, "empty cells", name, remedy)


def require_text_size(name: str, size: int, n_cells: int, file_size: int) -> None:
    limit = max(limits.TEXT_BYTES_AT_ANY_RATIO, n_cells * limits.TEXT_BYTES_A_CELL, file_size * limits.PACKING_RATIO)
    limits.require_within(size, limit, "bytes unpacked", name, "Shorten its longest texts, or remove their column.")


def require_scores_size(name: str, n_users: int, n_items: int) -> None:
    remedy = "Give each user's best few hundred as user_id, item_id, score."
    limits.require_within(n_users * n_items, limits.SCORE_MATRIX_CELLS, "scores", name, remedy)


def positions(n_columns: int) -> list[str]:
    return [str(column + 1) for column in range(n_columns)]


def from_array(name: str, array: np.ndarray) -> Part:
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has {array.ndim} axes. Export a table: one row for each user or item.")
    table = array[:, None] if array.ndim == 1 else array
    require_size(name, *table.shape, is_array=True)
    if table.dtype.kind in "fS":
        table = table.astype(str if table.dtype.kind == "S" else np.result_type(table, np.float32), copy=False)
    frame = pd.DataFrame(table, columns=positions(table.shape[1]), index=pd.RangeIndex(1, len(table) + 1))
    return Part(frame, name, has_header=False, is_array=True)


def from_sparse(name: str, matrix: Any) -> Part:
    if matrix.ndim != 2:
        raise InputError(f"{name} has {matrix.ndim} axes. Export a matrix: one row for each user or item.")
    limits.require_within(matrix.shape[0], limits.USERS, "rows", name, "Export a part of the data.")
    return Part(pd.DataFrame(), name, has_header=False, is_array=True, matrix=sparse.csr_array(matrix))


def from_frame(name: str, frame: pd.DataFrame) -> Part:
    require_size(name, *frame.shape)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    elif not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(names=INDEX_COLUMN)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).set_axis(headers_of(name, list(frame.columns)), axis=1)
    return Part(frame, name)


def headers_of(name: str, cells: list[Any]) -> list[str]:
    headers = [str(cell).strip() for cell in cells]
    if headers and headers[0] in ("", "Unnamed: 0", "index"):
        headers[0] = INDEX_COLUMN
    headers = [header or f"(column {place + 1})" for place, header in enumerate(headers)]
    repeated = [header for header, times in Counter(headers).items() if times > 1]
    if repeated:
        raise InputError(f"{name}: two columns are called '{repeated[0]}'. Rename or remove one.")
    return headers


def from_object(name: str, value: Any) -> Part:
    """A DataFrame, a users × items sparse matrix, an array, a tensor or a sequence."""
    if isinstance(value, pd.DataFrame):
        return from_frame(name, value)
    if sparse.issparse(value):
        return from_sparse(name, value)
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is not a table: its rows differ in length. Pass a DataFrame.") from error
    return from_array(name, array)
