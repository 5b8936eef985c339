"""The order within each list. The order of the rows stands only where no column speaks against it."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from fairviz.core import schema
from fairviz.core.arrays import Array, order_by_group, starts_of
from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_ID, RANK, SCORE, TIMESTAMP, USER_ID
from fairviz.core.text import count, examples
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import NONE, Ambiguous, Settleable
from fairviz.io.readers.files.header import is_number

# implicit and RecBole fill empty slots with a score at or below this.
EMPTY_SCORE = -3e38
ROWS_A_SORT = 20_000
_LOWER_IS_BETTER = re.compile(r"dist|loss|cost|error|rank|order")


def ranked(cells: Cells, frame: pd.DataFrame, spare: list[str], *, were_lists: bool) -> pd.DataFrame:
    """The rows best first, with ranks from 1. `frame` holds the ids of the part's rows, `spare` its other columns."""
    part = cells.part
    needs_score = cells.role == schema.CANDIDATES
    rank = cells.find(RANK)
    if rank is not None:
        frame[RANK] = cells.numbers(part.frame[rank], RANK)
    score = cells.find(SCORE)
    if score is not None:
        frame[SCORE] = cells.numbers(part.frame[score], SCORE) * (-1 if cells.is_negated(SCORE) else 1)
    spare = [column for column in spare if column not in (rank, score)]
    is_rank_idle = RANK in frame and SCORE in frame and _rank_says_nothing(frame)
    if is_rank_idle:
        part.mention(f"{rank} is the same in every row, so the score decides the order.")
        del frame[RANK]
    lacks_order = SCORE not in frame and (needs_score or RANK not in frame) and cells.answer(SCORE) != NONE
    if lacks_order:
        spare = _use_unnamed_columns(cells, frame, spare)
    cells.note_unused(spare)
    if SCORE in frame and (unfilled := frame[SCORE] <= EMPTY_SCORE).any():
        part.note(f"{count(int(unfilled.sum()), 'slot')} marked as empty by the lowest possible score.")
        frame = frame[~unfilled.to_numpy()]
    if needs_score and SCORE not in frame:
        raise cells.ask(SCORE, "candidates need a score column.")
    keeps_list_order = were_lists and RANK not in frame and not (SCORE in frame and _rises(frame, SCORE).any())
    if keeps_list_order:
        frame = frame.assign(**{RANK: frame.groupby(frame.index.to_numpy()).cumcount().to_numpy()})
    for meaning in (SCORE,) if needs_score or RANK not in frame else (RANK,):
        if meaning in frame and not (finite := np.isfinite(frame[meaning])).all():
            raise part.error(f"{meaning} is blank or not finite. Fill it in, or remove the row.", finite.idxmin())
    frame = _best_first(cells, frame)
    frame = frame.assign(**{RANK: frame.groupby(USER_ID).cumcount().to_numpy() + 1})
    return frame[
        [column for column in (USER_ID, ITEM_ID, RANK, SCORE, schema.WEIGHT, *schema.PATH_COLUMNS) if column in frame]
    ]


def repeated_slots(frame: pd.DataFrame) -> Array:
    """The rows whose user and item an earlier row has. Both columns are categorical."""
    users, items = (frame[name].cat.codes.to_numpy(np.int64) for name in (USER_ID, ITEM_ID))
    keys = users << 32 | items
    # A sort rules out repeats in a fifth of the time that it takes to find them.
    if np.diff(np.sort(keys)).all():
        return np.zeros(len(keys), bool)
    return pd.Series(keys).duplicated().to_numpy()


def _sorted(frame: pd.DataFrame, values: Array) -> pd.DataFrame:
    """By user, then by these values, then by item."""
    users, items = (frame[name].cat.codes.to_numpy(np.int64) for name in (USER_ID, ITEM_ID))
    starts = starts_of(users, len(frame[USER_ID].cat.categories))
    columns = pa.table({"user": users, "value": values, "item": items})
    by_user = order_by_group(users, starts)
    # Whole lists are sorted some at a time, which fits the processor's cache.
    cuts = np.unique(starts[np.searchsorted(starts, np.arange(0, len(users), ROWS_A_SORT))])
    keys = [(name, "ascending") for name in columns.column_names]
    pieces = np.split(by_user, cuts[1:])
    order = [rows[pa.compute.sort_indices(columns.take(rows), keys).to_numpy()] for rows in pieces]
    return frame.iloc[np.concatenate(order)]


def _rises(frame: pd.DataFrame, column: str) -> pd.Series:
    return frame.groupby(USER_ID)[column].diff() > 0


def _rank_says_nothing(frame: pd.DataFrame) -> bool:
    if frame[RANK].nunique(dropna=False) > 1 or frame[USER_ID].is_unique:
        return False
    return frame[RANK].iloc[0] != 1 or not _rises(frame, SCORE).any()


def _use_unnamed_columns(cells: Cells, frame: pd.DataFrame, spare: list[str]) -> list[str]:
    """Any column of numbers could be the rank or score. Those that prove to be fill `frame`; the rest are returned."""
    part = cells.part
    users = frame[USER_ID].to_numpy()
    doubtful = []
    unused = list(spare)
    for column in spare:
        if names.matching([column], TIMESTAMP) or (values := _numbers_or_none(cells, column)) is None:
            continue
        numbers_the_rows = len(values) > 2 and (values.diff()[1:] == 1).all() and frame[USER_ID].nunique() > 1
        if numbers_the_rows:
            continue  # It only numbers the rows.
        by_user = values.groupby(users)
        is_cost = _LOWER_IS_BETTER.search(column.lower())
        steps = by_user.diff()
        places = by_user.rank(method="first")
        if (values == places).all() or (values == places - 1).all():
            is_rank = RANK not in frame and (not part.has_header or is_cost or (steps.dropna() == 1).all())
            if is_rank:
                frame[RANK] = values.to_numpy()
                part.mention(f"column '{column}' counts each user's items, and is taken as the rank.")
                cells.take(RANK, column)
                unused.remove(column)
                continue
            if RANK in frame:
                continue
        if (steps < 0 if is_cost else steps > 0).any():
            doubtful.append(column)
        elif not part.has_header and SCORE not in frame:
            frame[SCORE] = values.to_numpy()
            part.mention(f"column '{column}' never rises along a list, and is taken as the score.")
            cells.take(SCORE, column)
            unused.remove(column)
    is_order_in_doubt = doubtful and RANK not in frame and SCORE not in frame
    if is_order_in_doubt:
        answers = {
            sign + column: f"'{column}', {first} first"
            for column in doubtful[:3]
            for sign, first in (("", "highest"), ("-", "lowest"))
        }
        raise cells.ask(
            SCORE,
            f"it has no column named rank or score, and its rows are not in the order of {examples(doubtful)}, "
            "best first. What orders each list?",
            answers | {NONE: "The order of the rows"},
        )
    return unused


def _numbers_or_none(cells: Cells, column: str) -> pd.Series | None:
    filled = cells.part.frame[column].dropna().head(100).astype("str").str.removesuffix("%")
    if not filled.map(is_number).any():
        return None
    try:
        return pd.Series(cells.numbers(cells.part.frame[column], f"column '{column}'"))
    except Ambiguous:
        raise
    except InputError:
        return None


def _best_first(cells: Cells, frame: pd.DataFrame) -> pd.DataFrame:
    part = cells.part
    if RANK in frame:
        _require_one_list_each(cells, frame)
        frame = _sorted(frame, frame[RANK].to_numpy())
        if SCORE in frame and (rises := _rises(frame, SCORE)).any():
            part.note(f"the score rises with the rank in {count(int(rises.sum()), 'row')}; the rank decides.")
        return frame
    _require_users_in_one_piece(cells, frame)
    if SCORE not in frame:
        part.mention("it has neither rank nor score, so the order of the rows is the rank.")
        return frame
    frame = _sorted(frame, -frame[SCORE].to_numpy())
    once = frame[~repeated_slots(frame)]
    ties = (np.diff(once[USER_ID].cat.codes) == 0) & (np.diff(once[SCORE]) == 0)
    if ties.any():
        part.mention(f"scores tie within a list in {count(int(ties.sum()), 'row')}; the lower id comes first.")
    return frame


def _require_one_list_each(cells: Cells, frame: pd.DataFrame) -> None:
    """Two items may share a rank only by sharing a score."""
    distinct = frame.drop_duplicates([USER_ID, RANK, ITEM_ID])
    distinct = distinct.drop_duplicates([USER_ID, RANK, SCORE]) if SCORE in frame else distinct
    doubled = distinct.duplicated([USER_ID, RANK])
    if doubled.any():
        problem = cells.part.error(
            f"a second list for {count(distinct[USER_ID][doubled.to_numpy()].nunique(), 'user')}: "
            f"{examples(distinct[USER_ID][doubled.to_numpy()].unique())}. Keep one list for each user.",
            doubled.idxmax(),
        )
        raise Settleable(problem, flag="--where COLUMN=VALUE")


def _require_users_in_one_piece(cells: Cells, frame: pd.DataFrame) -> None:
    """Merely numbered files could be two systems' lists. A cut between parts splits one user at most."""
    part = cells.part
    if not part.is_surely_one:
        pieces = pd.Series(part.piece_of(frame.index.to_numpy())).groupby(frame[USER_ID].to_numpy()).nunique()
        if (pieces > 1).sum() >= min(len(part.pieces), len(pieces)):
            raise part.error(
                f"{examples(part.pieces)} list the same users, so they may be rival lists and not parts of one "
                "table. Keep one, or name them part-0, part-1, … in a folder of their own."
            )
