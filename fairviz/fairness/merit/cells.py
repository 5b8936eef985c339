"""A column of a table as numbers, with a message that names the rows which are none."""

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.blanks import BLANKS
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.text import examples
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Ambiguous, Choices
from fairviz.io.readers.part import Part


def numbers_in(dataset: Dataset, role: str, column: str, *, may_be_constant: bool = False) -> Array:
    """A blank is NaN, and no evidence."""
    table = dataset.tables[role]
    source = dataset.sources[role]
    cells = table[column].mask(table[column].isin(BLANKS))
    if not pd.api.types.is_numeric_dtype(cells):
        is_number = cells.astype("str").str.fullmatch(r"\s*[-+−]?[\d.,' ]*\d[.,]?([eE][-+]?\d+)?\s*%?\s*")
        refuse_rows(dataset, role, (cells.notna() & ~is_number).to_numpy(), f"{column} is not a number")
        is_percent = cells.astype("str").str.contains("%").to_numpy()
        try:
            digits = Cells(Part(table, source), role, Choices()).numbers(cells.astype("str").str.rstrip("% "), column)
        except Ambiguous as question:
            raise InputError(f"{question.problem} Write {column} with decimal points, and no other mark.") from None
        cells = pd.Series(digits / np.where(is_percent, 100, 1))
    values = cells.to_numpy(float, na_value=np.nan)
    refuse_rows(dataset, role, np.isinf(values), f"{column} is not a number")
    tells_none_apart = np.isnan(values).all() or (np.nanmin(values) == np.nanmax(values) and not may_be_constant)
    if tells_none_apart:
        same = "blank" if np.isnan(values).all() else f"{np.nanmin(values):g}"
        rows = f"rows {table.index.min()} to {table.index.max()}"
        raise InputError(
            f"{source}: {column} is {same} throughout {rows}, so it tells no items apart. Choose another merit."
        )
    return values


def refuse_rows(dataset: Dataset, role: str, rows: Array, fault: str) -> None:
    if rows.any():
        ids = dataset.tables[role][schema.ITEM_ID][rows]
        numbers = ", ".join(map(str, ids.index[:5])) + (", …" if len(ids) > 5 else "")
        raise InputError(
            f"{dataset.sources[role]}: {fault} in row{'s' if len(ids) > 1 else ''} {numbers} (item {examples(ids)}). "
            "Mend that, or leave it blank for no evidence."
        )
