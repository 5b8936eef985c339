"""Embedding tables and arrays, with their ids and bias terms."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import limits, schema
from fairviz.core.arrays import Array
from fairviz.core.table import Table
from fairviz.core.text import count, examples
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.files.header import is_number
from fairviz.io.readers.joins import require_unrounded_users
from fairviz.io.readers.nested import as_lists, holds_lists
from fairviz.io.readers.part import Part, require_size
from fairviz.io.readers.vectors.dimensions import dimension_columns, numbered_columns, unnamed_id_column

# Scores are float32 sums of products, which must not overflow.
LARGEST_VALUE = 1e15


@dataclass
class Vectors:
    part: Part
    id_column: str
    ids: pd.Series | None
    values: Array
    bias: Array | None
    # The headers of the dimensions, where there are any.
    columns: list[str] = field(default_factory=list)
    has_own_ids: bool = False

    def keep(self, rows: slice | Array) -> None:
        self.values = self.values[rows]
        self.bias = None if self.bias is None else self.bias[rows]


def read_vectors(cells: Cells) -> Vectors:
    part = cells.part
    (id_column,) = schema.ID_COLUMNS[cells.role]
    limit = limits.USERS if id_column == schema.USER_ID else limits.ITEMS
    n_rows = len(part.frame) if part.matrix is None else part.matrix.shape[0]
    limits.require_within(n_rows, limit, "vectors", part.source, "Export a part of them.")
    if part.matrix is not None:
        return Vectors(part, id_column, None, _dense(part, part.matrix, cells.role), None)
    _require_dimensions(part, len(cells.headers) if part.is_array else 0)
    key = cells.find(id_column, names.ANY_ID) or unnamed_id_column(cells, id_column)
    bias = cells.find(schema.BIAS)
    others = cells.others(cells.take(id_column, key), bias)
    holding = [column for column in others[:8] if holds_lists(part.frame[column])]
    nested = [*filter(None, [cells.find(names.VECTOR, ask=False)])] or holding
    has_vectors_in_cells = (
        nested and not is_number(str(part.frame[nested[0]].iloc[0])) and len(numbered_columns(part, others)) < 2
    )
    if has_vectors_in_cells:
        if len(nested) > 1:
            raise cells.ask(names.VECTOR, f"{examples(nested)} could each hold the vectors.")
        columns = nested
        values = _unnest(cells, nested[0])
    elif columns := dimension_columns(part, others):
        values = np.stack([cells.numbers(part.frame[column], f"column '{column}'") for column in columns]).T
    else:
        raise part.error("it holds no vectors. Put one column of numbers for each dimension beside the id.")
    spare = sorted(set(others) - set(columns), key=others.index)
    if spare:
        part.mention(f"the vectors are in {examples(columns, 3)}. Not used: {examples(spare, 12)}.")
    _require_dimensions(part, values.shape[1])
    biases = None if bias is None else cells.numbers(part.frame[bias], "bias")
    vectors = Vectors(part, id_column, None, values, biases, columns if part.has_header else [], key is not None)
    if key is not None:
        vectors.ids = cells.ids(_without_summary_rows(vectors, part.frame[key]), id_column)
        if id_column == schema.USER_ID:
            require_unrounded_users(part, vectors.ids.rename(id_column))
    return vectors


def _require_dimensions(part: Part, amount: int) -> None:
    limits.require_within(amount, limits.DIMENSIONS, "dimensions", part.source, "Reduce or transpose the vectors.")


def _dense(part: Part, matrix: sparse.csr_array, role: str) -> Array:
    if role == schema.SIMILARITY_EMBEDDINGS and matrix.nnz:
        # A column that no item uses changes no cosine.
        used, columns = np.unique(matrix.indices, return_inverse=True)
        matrix = sparse.csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used)))
    _require_dimensions(part, matrix.shape[1])
    require_size(part.source, *matrix.shape)
    return matrix.astype(np.result_type(matrix.dtype, np.float32)).toarray()


def _without_summary_rows(vectors: Vectors, labels: pd.Series) -> pd.Series:
    """First or last rows of totals. Two of three signs must agree: the label, the sums, a word among numeric ids."""
    for row, rest in ((-1, slice(-1)), (-1, slice(-1)), (0, slice(1, None))):
        if len(labels) < 3:
            break
        label = "" if pd.isna(labels.iloc[row]) else str(labels.iloc[row]).strip()
        words = labels[~labels.astype("str").str.strip().str.isdigit()].head(3)
        is_odd = bool(label) and not label.isdigit() and (len(words) == 1 or all(map(names.is_total, words)))
        may_be_summary = is_odd or not label or names.is_total(label)
        if not may_be_summary:
            continue
        sums = vectors.values[rest].sum(axis=0)
        is_sum, is_mean = (np.allclose(vectors.values[row], sums / n, 0.01, 0.006) for n in (1, len(labels) - 1))
        # A cold item may well have the mean vector, or zeros.
        if (is_sum or is_mean or is_odd) if names.is_total(label) else (is_sum and vectors.values[row].any()):
            vectors.part.note(
                f"{vectors.part.row_name(labels.index[row])}, '{label}', sums up the others and is left out."
            )
            vectors.keep(rest)
            labels = labels.iloc[rest]
    return labels


def _unnest(cells: Cells, column: str) -> Array:
    part = cells.part
    rows = cells.part.frame[column]
    lists: list[Any] = list(rows) if all(isinstance(row, np.ndarray) for row in rows) else as_lists(part, column)
    nested = [place for place, row in enumerate(lists) if len(row) and not np.isscalar(row[0]) and row[0] is not None]
    if nested:
        raise part.error(f"'{column}' holds lists within lists. Export one flat list a row.", rows.index[nested[0]])
    lengths = pd.Series([len(row) for row in lists], index=rows.index)
    odd = lengths != lengths.mode()[0]
    if odd.any() or not lengths.any():
        problem = f"its vector has {lengths[odd.idxmax()]} values where others have {lengths.mode()[0]}."
        raise part.error(f"{problem} Export it again.", odd.idxmax())
    flat = pd.Series(np.concatenate(lists), index=rows.index.repeat(lengths))
    return cells.numbers(flat, f"a value of '{column}'").reshape(len(rows), -1)


def align_dimensions(users: Vectors, items: Vectors) -> None:
    """Dimensions of the same names are the same, in whatever order the two tables hold them."""
    places = {names.plain(column): place for place, column in enumerate(users.columns)}
    wanted = [names.plain(column) for column in items.columns]
    is_reordered = list(places) != wanted and sorted(places) == sorted(wanted) and len(wanted) == users.values.shape[1]
    if is_reordered:
        users.values = users.values[:, [places[name] for name in wanted]]
        users.part.mention(f"its columns are put in the order of those of {items.part.source}.")


def split_folded_bias(users: Vectors, items: Vectors) -> None:
    """implicit's BPR and RecTools' LightFM fold a bias into the vectors, facing a column of ones."""
    width = users.values.shape[1]
    has_no_room_for_bias = width != items.values.shape[1] or width < 3 or min(len(users.values), len(items.values)) < 3
    if has_no_room_for_bias:
        return
    folded = []
    for ones, biased in ((users, items), (items, users)):
        constant = np.flatnonzero((ones.values[:1000] == 1).all(axis=0))
        column = constant[0] if len(constant) == 1 else None
        has_folded_bias = column in (0, 1, width - 1) and biased.bias is None and (ones.values[:, column] == 1).all()
        if has_folded_bias:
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
        clashing = ids.duplicated() & ~copies
        if clashing.any():
            problem = f"a second, different vector for {examples(ids[clashing])}. Keep one for each id."
            raise part.error(problem, clashing.idxmax())
        frame = frame[~copies]
        part.mention(f"exact repeats are counted once, in {count(int(copies.sum()), 'row')}.")
    return Table(frame, part.source, part.notes)
