"""Tables of users and items: histories, lists and candidates, long or with one row a user."""

import re

import numpy as np
import pandas as pd

from fairviz.data import schema
from fairviz.data.intake import names
from fairviz.data.intake.cells import Cells, as_lists, holds_lists
from fairviz.data.intake.choices import Ambiguous
from fairviz.data.intake.header import is_number
from fairviz.data.intake.part import Part
from fairviz.data.schema import ITEM_ID, RANK, RATING, SCORE, TIMESTAMP, USER_ID
from fairviz.data.table import Table, count, examples

# implicit and RecBole fill empty slots with the id -1, or with a score at or below this.
EMPTY_SCORE = -3e38


def read_interactions(cells: Cells) -> Table:
    part = cells.part
    _keep_one_system(cells)
    _make_long(cells)
    user, item = cells.require(USER_ID, position=0), cells.require(ITEM_ID, position=1)
    if not part.has_header:
        part.note("it has no header, so its first two columns are taken as user and item.")
    frame = pd.DataFrame({USER_ID: cells.ids(part.frame[user], USER_ID), ITEM_ID: cells.ids(part.frame[item], ITEM_ID)})
    spare = [] if part.has_header else cells.others(user, item)
    if cells.role in schema.LIST_ROLES:
        frame = _ranked(cells, frame, spare)
    else:
        for place, meaning in enumerate((RATING, TIMESTAMP)):
            # Only training reads these, so they are kept as they are and checked there.
            if columns := [*filter(None, [cells.find(meaning, ask=False)]), *spare[place : place + 1]]:
                frame[meaning] = part.frame[columns[0]].to_numpy()
    if (repeats := frame.duplicated([USER_ID, ITEM_ID])).any():
        part.note(
            f"a user and item are repeated in {count(int(repeats.sum()), 'row')}, first in row "
            f"{frame.index[repeats].min()}; each counts once."
        )
        frame = frame[~repeats.to_numpy()]
    if frame.empty:
        raise part.error("it has no rows. Export it again, or remove it.")
    return Table(frame, part.source, part.notes)


def _keep_one_system(cells: Cells) -> None:
    part = cells.part
    for header, value in cells.choices.where.items():
        for column in (column for column in cells.headers if names.plain(column) == names.plain(header)):
            given = part.frame[column].astype("str").str.strip()
            if not (given == value).any():
                raise part.error(f"no row has {column} = '{value}'. It holds {examples(given.unique())}.")
            part.note(f"{(given == value).sum():,} of {len(given):,} rows have {column} = '{value}' and are used.")
            part.frame = part.frame[given == value]
    for column in names.matching(cells.headers, names.SYSTEM) if cells.role in schema.LIST_ROLES else []:
        systems = part.frame[column].astype("str").str.strip()
        user = cells.find(USER_ID)
        if user and systems.groupby(part.frame[user]).nunique().max() > 1:
            raise Ambiguous(
                f"{part.source} holds several lists for each user, by {column}: {examples(systems.unique())}.",
                flag=f"--where {column}={systems.iloc[0]}",
                field="where",
                key=column,
                options=sorted(systems.unique())[:200],
                preview=part.frame,
            )


def _make_long(cells: Cells) -> None:
    """Turn one row a user into one row a slot. Each new row keeps the number of the row it came from."""
    part, frame = cells.part, cells.part.frame
    item = cells.find(ITEM_ID)
    nested = cells.find(names.ITEM_LIST) if item is None else item if holds_lists(frame[item]) else None
    numbered = [h for h in cells.headers if re.fullmatch(r"(item|itemid|rank|rec|top)?\d+", names.plain(h))]
    if nested is not None:
        user, lists = cells.require(USER_ID, names.ANY_ID, position=0), as_lists(frame[nested])
    elif item is None and part.has_header and numbered:
        user = cells.find(USER_ID, names.ANY_ID) or cells.headers[0]
        lists = _filled_cells(frame[[header for header in numbered if header != user]])
    elif not part.has_header and _is_one_row_a_user(frame):
        user, lists = cells.headers[0], _filled_cells(frame.iloc[:, 1:])
        part.note("read as lines of a user followed by that user's items.")
    else:
        return
    sizes, entries = [len(row) for row in lists], [entry for row in lists for entry in row]
    if empty := sizes.count(0):
        part.note(f"no items are listed in {count(empty, 'row')}.")
    long = pd.DataFrame(entries) if entries and isinstance(entries[0], dict) else pd.DataFrame({ITEM_ID: entries})
    for column in names.matching([header.removesuffix("s") for header in cells.headers], SCORE)[:1]:
        scores = as_lists(frame[column if column in frame else column + "s"])
        if [len(row) for row in scores] == sizes:
            long[SCORE] = [score for row in scores for score in row]
    if cells.role in schema.LIST_ROLES and not names.matching(list(long.columns), RANK):
        long[RANK] = np.concatenate([np.arange(size) for size in sizes])
    long[USER_ID] = frame[user].repeat(sizes).to_numpy()
    part.frame, part.has_header = long.set_axis(frame.index.repeat(sizes)), True


def _is_one_row_a_user(frame: pd.DataFrame) -> bool:
    """Without a header, extra columns are more items only if no user repeats and none holds a fraction."""
    if frame.shape[1] < 3 or not frame.iloc[:, 0].is_unique:
        return False
    return not any(re.fullmatch(r"-?\d*[.,]\d+", str(cell)) for cell in frame.iloc[:100, 2:].to_numpy().ravel())


def _filled_cells(frame: pd.DataFrame) -> list[list[object]]:
    return [[cell for cell in row if not pd.isna(cell) and cell != ""] for row in frame.to_numpy(object)]


def _ranked(cells: Cells, frame: pd.DataFrame, spare: list[str]) -> pd.DataFrame:
    """The rows best first, with ranks from 1."""
    part = cells.part
    rank, score = cells.find(RANK), cells.find(SCORE)
    if spare and not (rank or score):
        rank, score = _guess_rank_and_score(part, frame[USER_ID], spare)
    for meaning, column in ((RANK, rank), (SCORE, score)):
        if column is not None:
            frame[meaning] = cells.numbers(part.frame[column], meaning)
    unfilled = (frame[ITEM_ID] == "-1") | (frame.get(SCORE, 0) <= EMPTY_SCORE)
    if unfilled.any():
        part.note(f"{count(int(unfilled.sum()), 'slot')} marked as empty (id -1, or the lowest possible score).")
        frame = frame[~unfilled.to_numpy()]
    if cells.role == schema.CANDIDATES and score is None:
        raise cells.ask(SCORE, "candidates need a score column.")
    for meaning in (SCORE,) if cells.role == schema.CANDIDATES or not rank else (RANK,):
        if meaning in frame and not (finite := np.isfinite(frame[meaning])).all():
            raise part.error(f"{meaning} is blank or not finite. Fill it in, or remove the row.", finite.idxmin())

    if rank:
        _require_one_list_each(part, frame)
        frame = frame.sort_values([USER_ID, RANK, ITEM_ID], kind="stable")
        if score and (rises := (frame.groupby(USER_ID)[SCORE].diff() > 0)).any():
            part.note(f"the score rises with the rank in {count(int(rises.sum()), 'row')}; the rank decides.")
    elif score:
        frame = frame.sort_values([USER_ID, SCORE, ITEM_ID], ascending=[True, False, True], kind="stable")
        if (ties := frame.drop_duplicates([USER_ID, ITEM_ID]).duplicated([USER_ID, SCORE])).any():
            part.note(f"scores tie within a list in {count(int(ties.sum()), 'row')}; the lower id comes first.")
    else:
        part.note("it has neither rank nor score, so the order of the rows is the rank.")
    return frame.assign(**{RANK: frame.groupby(USER_ID).cumcount().to_numpy() + 1})


def _guess_rank_and_score(part: Part, users: pd.Series, spare: list[str]) -> tuple[str | None, str | None]:
    rank = score = None
    for column in spare:
        cells = part.frame[column].astype("str").str.strip()
        counts_up = cells.str.fullmatch(r"\d+").all() and (cells.astype(float).groupby(users).min() <= 1).all()
        if counts_up and rank is None:
            rank = column
        elif score is None and is_number(cells.iloc[0]):
            score = column
    part.note(", ".join(f"column {c} is taken as the {m}" for m, c in ((RANK, rank), (SCORE, score)) if c) + ".")
    return rank, score


def _require_one_list_each(part: Part, frame: pd.DataFrame) -> None:
    """Two items may share a rank only by sharing a score."""
    distinct = frame.drop_duplicates([USER_ID, RANK, ITEM_ID])
    distinct = distinct.drop_duplicates([USER_ID, RANK, SCORE]) if SCORE in frame else distinct
    if (doubled := distinct.duplicated([USER_ID, RANK])).any():
        raise part.error(
            f"a second list for {count(distinct[USER_ID][doubled.to_numpy()].nunique(), 'user')}: "
            f"{examples(distinct[USER_ID][doubled.to_numpy()].unique())}. Keep one list for each user; "
            "--where COLUMN=VALUE can choose it.",
            doubled.idxmax(),
        )
