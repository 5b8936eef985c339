"""Giving ids to the rows of an array. A row is never matched to an id by a silent guess."""

import numpy as np
import pandas as pd

from fairviz.core.text import examples
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import flag_for
from fairviz.io.readers.vectors.dimensions import counts_rows
from fairviz.io.readers.vectors.embeddings import Vectors

PADDING = "[PAD]"


def read_id_list(cells: Cells, column: str) -> pd.Series:
    frame = cells.part.frame
    named = cells.find(column, names.ANY_ID)
    header = named or cells.headers[0]
    if cells.others(header) and not named:
        raise cells.ask(column, f"it should list one {column} a row, but has several columns.")
    for other in cells.others(header):
        if counts_rows(frame[other]) and not pd.to_numeric(frame[other]).is_monotonic_increasing:
            raise cells.part.error(
                f"'{other}' numbers its ids in another order than its rows. Sort it, or remove '{other}'."
            )
    return cells.ids(frame[header], column)


def _numbered(start: int, stop: int) -> pd.Series:
    return pd.Series(np.arange(start, stop), index=pd.RangeIndex(start + 1, stop + 1)).astype("str")


def _drop_padding(vectors: Vectors, row: int) -> None:
    vectors.keep(slice(1, None) if row == 0 else slice(-1))
    vectors.part.mention(f"its {'first' if row == 0 else 'last'} row is padding, and is left out.")


def _keep_items_of_entities(vectors: Vectors, n_items: int) -> None:
    if "entity" in vectors.part.source.lower() and len(vectors.values) > n_items:
        vectors.keep(slice(n_items))
        vectors.part.mention(f"its first {n_items:,} rows are the items; the other entities are left out.")


def name_rows_from_list(vectors: Vectors, ids: pd.Series, origin: str) -> None:
    """`ids` is in the order of the rows."""
    _keep_items_of_entities(vectors, len(ids))
    n_rows = len(vectors.values)
    is_zero = ~vectors.values[[0, -1]].any(axis=1)
    if n_rows == len(ids) and ids.iloc[0] == PADDING:
        ids = ids.iloc[1:]
        _drop_padding(vectors, 0)
    elif n_rows == len(ids) + 1 and is_zero.sum() == 1:
        _drop_padding(vectors, 0 if is_zero.argmax() == 0 else -1)
    elif n_rows != len(ids):
        raise vectors.part.error(
            f"{n_rows:,} vectors for the {len(ids):,} ids of {origin}. Give one id for each row; if the "
            "first row is padding, put [PAD] first among the ids."
        )
    vectors.part.mention(f"its rows take the ids of {origin}, in order.")
    vectors.ids = ids


def name_rows_by_number(vectors: Vectors, used_ids: pd.Index, *, names_zero: bool) -> None:
    """Row r gets the id r, which the ids in the other tables must bear out."""
    numeric = used_ids.str.fullmatch(r"0|[1-9]\d{0,8}")
    numbers = used_ids[numeric].astype(np.int64)
    if len(numbers):
        _keep_items_of_entities(vectors, numbers.max() + 1)
    n_rows = len(vectors.values)
    if not numeric.all() or (numbers >= n_rows).any():
        strangers = used_ids[~numeric] if not numeric.all() else numbers[numbers >= n_rows]
        raise vectors.part.error(
            f"its {n_rows:,} rows have no ids, and {examples(strangers, 3)} in the other tables cannot be row "
            f"numbers counted from 0. List the ids in row order, with {flag_for(vectors.id_column + 's')} FILE "
            f"or a file named {vectors.id_column}s.txt."
        )
    is_spare = len(numbers) > 0 and numbers.min() > 0 and not names_zero
    padded = is_spare and (len(numbers) == n_rows - 1 or not vectors.values[0].any())
    if padded:
        _drop_padding(vectors, 0)
    vectors.part.note("it has no ids, so a row's id is its number, counted from 0.")
    vectors.ids = _numbered(int(padded), n_rows)
