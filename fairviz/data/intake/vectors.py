"""Embedding tables and arrays, with their ids and bias terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairviz.base import limits
from fairviz.base.arrays import Array
from fairviz.data import schema
from fairviz.data.intake import names
from fairviz.data.intake.cells import Cells, as_lists, holds_lists
from fairviz.data.intake.header import is_number
from fairviz.data.intake.part import INDEX_COLUMN, Part
from fairviz.data.table import Table, count, examples

# Scores are float32 sums of products, which must not overflow.
LARGEST_VALUE = 1e15


@dataclass
class Vectors:
    part: Part
    id_column: str
    ids: pd.Series | None
    values: Array
    bias: Array | None

    def keep(self, rows: slice | Array) -> None:
        self.values = self.values[rows]
        self.bias = None if self.bias is None else self.bias[rows]


def read_vectors(cells: Cells) -> Vectors:
    part, (id_column,) = cells.part, schema.ID_COLUMNS[cells.role]
    limit = limits.USERS if id_column == schema.USER_ID else limits.ITEMS
    limits.require_within(len(part.frame), limit, "vectors", part.source, "Export a part of them.")
    key, bias = cells.find(id_column, names.ANY_ID) or _unnamed_id_column(part), cells.find(schema.BIAS)
    title = cells.find(schema.TITLE) if cells.role != schema.USER_EMBEDDINGS else None
    columns = cells.others(key, bias, title)
    if title:
        part.note(f"the column '{title}' is not a dimension and is not used. Titles go in an items table.")
    if not columns:
        raise part.error("it holds no vectors. Put one column for each dimension beside the id.")
    nested = [column for column in columns[:8] if holds_lists(part.frame[column])] or names.matching(
        columns, names.VECTOR
    )
    if len(nested) == 1 and not is_number(str(part.frame[nested[0]].iloc[0])):
        values = _unnest(cells, nested[0])
        if unused := [column for column in columns if column != nested[0]]:
            part.note(f"the vectors are in '{nested[0]}'; {examples(unused)} not used.")
    else:
        values = np.stack([cells.numbers(part.frame[column], f"column '{column}'") for column in columns]).T
    limits.require_within(values.shape[1], limits.DIMENSIONS, "dimensions", part.source, "Reduce the vectors.")
    ids = None if key is None else cells.ids(part.frame[key], id_column)
    return Vectors(part, id_column, ids, values, None if bias is None else cells.numbers(part.frame[bias], "bias"))


def _unnamed_id_column(part: Part) -> str | None:
    """The first column, if it is text or distinct whole numbers beside fractions."""
    first = part.frame.iloc[:, 0]
    if part.is_array or part.frame.shape[1] < 2:
        return None
    sample = first.head(1000).astype(str)
    is_text = not sample.map(lambda cell: is_number(cell) or cell.lower() in ("", "nan", "inf", "-inf")).all()
    is_whole = sample.str.fullmatch(r"\d+").all() and sample.nunique() > len(sample) / 2
    if first.name == INDEX_COLUMN or is_text or is_whole:
        part.note("the first column is taken as the id.")
        return str(first.name)
    return None


def _unnest(cells: Cells, column: str) -> Array:
    part, rows = cells.part, cells.part.frame[column]
    lists: list[Any] = list(rows) if all(isinstance(row, np.ndarray) for row in rows) else as_lists(rows)
    lengths = pd.Series([len(row) for row in lists], index=rows.index)
    if (odd := lengths != lengths.mode()[0]).any() or not lengths.any():
        problem = f"its vector has {lengths[odd.idxmax()]} values where others have {lengths.mode()[0]}."
        raise part.error(f"{problem} Export it again.", odd.idxmax())
    flat = pd.Series(np.concatenate(lists), index=rows.index.repeat(lengths))
    return cells.numbers(flat, f"a value of '{column}'").reshape(len(rows), -1)


def split_folded_bias(users: Vectors, items: Vectors) -> None:
    """implicit's BPR and RecTools' LightFM fold a bias into the vectors, facing a column of ones."""
    width = users.values.shape[1]
    if width != items.values.shape[1] or width < 3 or min(len(users.values), len(items.values)) < 3:
        return
    folded = []
    for ones, biased in ((users, items), (items, users)):
        constant = np.flatnonzero((ones.values[:1000] == 1).all(axis=0))
        column = constant[0] if len(constant) == 1 else None
        if column in (0, 1, width - 1) and biased.bias is None and (ones.values[:, column] == 1).all():
            biased.bias = biased.values[:, column]
            folded.append(constant[0])
            biased.part.note(f"column {constant[0] + 1} is a bias: it counts in scores, not in similarity.")
    if folded:
        users.values, items.values = (np.delete(side.values, folded, axis=1) for side in (users, items))


def as_table(vectors: Vectors) -> Table:
    part, ids = vectors.part, vectors.ids
    assert ids is not None
    frame = pd.DataFrame(vectors.values, index=ids.index, copy=False).add_prefix("e")
    usable = (vectors.values.max(axis=1) < LARGEST_VALUE) & (vectors.values.min(axis=1) > -LARGEST_VALUE)
    if vectors.bias is not None:
        frame[schema.BIAS] = vectors.bias
        usable &= np.abs(vectors.bias) < LARGEST_VALUE
    if not usable.all():
        raise part.error(
            f"blank, NaN, infinite or huge values in the vectors of {count(int((~usable).sum()), 'id')}: "
            f"{examples(ids[~usable])}. Export them again, or remove those rows.",
            ids.index[~usable][0],
        )
    frame.insert(0, vectors.id_column, ids)
    if ids.duplicated().any():
        copies = frame.duplicated()
        if (clashing := ids.duplicated() & ~copies).any():
            problem = f"a second, different vector for {examples(ids[clashing])}. Keep one for each id."
            raise part.error(problem, clashing.idxmax())
        frame = frame[~copies]
        part.note(f"exact repeats are counted once, in {count(int(copies.sum()), 'row')}.")
    return Table(frame, part.source, part.notes)
