"""Arrays and sparse matrices of users and items as long tables. Their shapes must agree with the ids and vectors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array
from fairviz.core.schema import ITEM_ID, RANK, RATING, SCORE, USER_ID
from fairviz.io.readers.choices import flag_for
from fairviz.io.readers.part import Part, require_scores_size
from fairviz.io.readers.vectors.row_ids import PADDING


@dataclass(frozen=True)
class Axis:
    """What the other files say of the users, or of the items."""

    ids: pd.Series | None
    n_vectors: int | None

    @property
    def sizes(self) -> set[int]:
        if self.ids is None:
            return set() if self.n_vectors is None else {self.n_vectors}
        return {len(self.ids), len(self.ids) - self.is_padded}

    @property
    def is_padded(self) -> bool:
        return self.ids is not None and self.ids.iloc[0] == PADDING


def spell_out(part: Part, role: str, axes: Mapping[str, Axis], scores: Part | None) -> dict[str, int]:
    """Row numbers become ids where ids were listed. Returns how many users and items the shape stands for."""
    frame = part.frame
    sizes = {}
    if part.matrix is not None:
        users, items, ratings = sparse.find(part.matrix)
        frame = pd.DataFrame({USER_ID: users, ITEM_ID: items, RATING: ratings}, index=users + 1)
        sizes = _matrix_sizes(part, part.matrix.shape, axes)
    elif role == schema.CANDIDATES and scores is None and _holds_scores(frame, axes[ITEM_ID]):
        require_scores_size(part.source, *frame.shape)
        sizes = _matrix_sizes(part, frame.shape, axes)
        values = frame.to_numpy()
        users, items = np.nonzero(values > -np.inf)
        frame = pd.DataFrame({USER_ID: users, ITEM_ID: items, SCORE: values[users, items]}, index=users + 1)
        part.mention("read as a users × items matrix of scores.")
    elif role in schema.LIST_ROLES:
        frame, sizes = _lists(part, scores), {USER_ID: len(frame)}
    elif frame.shape[1] == 2:
        frame = frame.set_axis([USER_ID, ITEM_ID], axis=1)
    else:
        raise part.error("an array of interactions needs two columns, user and item. Or pass a sparse matrix.")
    for column, axis in axes.items():
        if len(frame) and frame[column].dtype.kind in "iu":
            frame[column] = _named(part, column, frame[column].to_numpy(), axis, sizes.get(column))
    padding = frame[USER_ID].astype("str") == PADDING
    if padding.any():
        part.mention("the padding user's row is left out.")
    part.frame = frame[~padding.to_numpy()]
    part.has_header = True
    return sizes


def _holds_scores(frame: pd.DataFrame, items: Axis) -> bool:
    kind = frame.dtypes.iloc[0].kind
    return kind == "f" or (kind in "iu" and frame.shape[1] in items.sizes)


def _lists(part: Part, scores: Part | None) -> pd.DataFrame:
    n_users, width = part.frame.shape
    columns = {USER_ID: np.repeat(np.arange(n_users), width), ITEM_ID: part.frame.to_numpy().ravel()}
    frame = pd.DataFrame(columns | {RANK: np.tile(np.arange(width), n_users)}, index=part.frame.index.repeat(width))
    if scores is not None:
        if scores.frame.shape != (n_users, width):
            raise scores.error(f"its shape is {scores.frame.shape}, but that of {part.source} is {n_users, width}.")
        frame[SCORE] = scores.frame.to_numpy().ravel()
    part.mention("each row is taken as one user's list, best first.")
    return frame


def _matrix_sizes(part: Part, shape: tuple[int, int], axes: Mapping[str, Axis]) -> dict[str, int]:
    (height, width) = shape
    users = axes[USER_ID].sizes
    items = axes[ITEM_ID].sizes
    if (height in items) + (width in users) > (height in users) + (width in items):
        raise part.error(
            f"its shape, {height:,} × {width:,}, is that of items × users. Give its transpose: one row for each user."
        )
    return {USER_ID: height, ITEM_ID: width}


def _named(part: Part, column: str, rows: Array, axis: Axis, size: int | None) -> Array:
    """`size` is the length of this axis of the part, if it has one."""
    ids = axis.ids
    noun = column.removesuffix("_id")
    remedy = f"List one id for each, in order, with {flag_for(column + 's')} FILE; a padding row's id is {PADDING}."
    # A sparse matrix that was made without a shape ends at its last entry.
    may_be_short = part.matrix is not None and not axis.is_padded
    if ids is None:
        may_be_shifted = size is not None and axis.n_vectors == size + 1 and not may_be_short
        if may_be_shifted:
            raise part.error(
                f"it has {size:,} {noun}s for {axis.n_vectors:,} vectors, so either may be shifted. {remedy}"
            )
        return rows
    if axis.n_vectors == len(ids) + 1 and size != len(ids):
        raise part.error(f"its {noun} numbers may or may not count the vectors' spare row. {remedy}")
    uses_padding_row = axis.is_padded and size == len(ids) - 1 and (rows == 0).any()
    if uses_padding_row:
        ids = ids.iloc[1:]
    has_other_size = size is not None and size != len(ids) and not (may_be_short and size < len(ids))
    if has_other_size:
        raise part.error(f"it has {size:,} {noun}s, but {len(ids):,} {column}s are listed. {remedy}")
    if rows.max() >= len(ids) or rows.min() < EMPTY:
        raise part.error(f"its numbers should be rows of the {len(ids):,} {column}s, but reach {rows.max()}.")
    part.note(f"its numbers are taken as rows of {column}s.")
    return np.append(ids.to_numpy(object), str(EMPTY))[rows]


def require_counted_from_zero(part: Part, column: str, size: int, other_ids: pd.Index) -> None:
    """Rows 0 to n - 1 against ids 1 to n would join, each to its neighbour."""
    counts_from_one = (
        str(size) in other_ids and "0" not in other_ids and (part.frame[column].astype("str") == "0").any()
    )
    if counts_from_one:
        raise part.error(
            f"its {column.removesuffix('_id')}s have no ids and so count from 0 to {size - 1:,}, but the other tables "
            f"have '{size}' and no '0'. List the ids in order, with {flag_for(column + 's')} FILE."
        )
