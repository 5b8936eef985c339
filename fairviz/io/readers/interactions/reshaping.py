"""From one row a user to one row a slot. Each new row keeps the number of the row it came from."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.schema import ITEM_ID, RANK, SCORE, USER_ID
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.files.header import is_number
from fairviz.io.readers.nested import CONTAINERS, as_lists, holds_lists
from fairviz.io.readers.part import require_scores_size

# The answer which says that every column after the user's holds an item.
REST = "rest"
HIGHEST_RATING = 10
_FRACTION_OR_DATE = r"-?\d*[.,]\d+|\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}.*"


def make_long(cells: Cells, catalogue: pd.Index) -> bool:
    """Whether the table had one row a user, so that the order of the new rows is that of the lists."""
    part = cells.part
    frame = cells.part.frame
    wants_rest = cells.answer(ITEM_ID) == REST
    item = None if wants_rest else cells.find(ITEM_ID, schema.SIMILAR_ITEM_ID)
    # Beside similar_item_id, it turns out to be the page's.
    cells.take(ITEM_ID, None)
    numbered = [h for h in cells.headers if re.fullmatch(r"(item|itemid|rank|rec|top)?\d+", names.plain(h))]
    nested = _column_of_lists(cells, item)
    if nested is not None:
        user = cells.require(USER_ID, schema.QUERY, names.ANY_ID, position=0)
        lists = as_lists(part, nested)
    elif item is not None:
        return False
    elif part.has_header and cells.role == schema.CANDIDATES and (catalogue.get_indexer(cells.headers) >= 0).sum() > 1:
        _melt_scores(cells)
        return False
    elif wants_rest or (not part.has_header and _is_one_row_a_user(cells, catalogue)):
        user = cells.headers[0]
        lists = _filled_cells(frame.iloc[:, 1:])
        part.mention("read as lines of a user followed by that user's items.")
    elif part.has_header and numbered:
        user = cells.find(USER_ID, names.ANY_ID) or cells.headers[0]
        numbered = sorted(set(numbered) - {user}, key=lambda header: int(re.sub(r"\D", "", header)))
        if len(numbered) > 2 and frame[numbered].head(100).astype("str").isin(["0", "1", ""]).all(axis=None):
            raise part.error("it is a users × items matrix of 0 and 1. Export one row for each user and item.")
        lists = _filled_cells(frame[numbered])
    else:
        return False
    cells.take(USER_ID, user)
    cells.take(ITEM_ID, nested or REST)
    sizes = [len(row) for row in lists]
    empty = sizes.count(0)
    if empty:
        part.note(f"no items are listed in {empty:,} of {len(sizes):,} rows; those users are left out.")
    long = _entries(cells, [entry for row in lists for entry in row])
    if nested and _maps_to_scores(cells, frame[nested], long):
        long = long.rename(columns={"value": SCORE})
        part.note("the number beside each item is taken as its score, highest first.")
    for header in cells.others(user, nested) if nested else []:
        # A second column of lists, such as `scores`, runs beside the items.
        is_listed = holds_lists(frame[header]) or names.matching([header.removesuffix("s")], SCORE)
        if is_listed and list(map(len, beside := as_lists(part, header))) == sizes:
            long[header.removesuffix("s")] = [entry for row in beside for entry in row]
    long[USER_ID] = frame[user].repeat(sizes).to_numpy()
    part.frame = long.set_axis(frame.index.repeat(sizes))
    part.has_header = True
    return True


def _maps_to_scores(cells: Cells, column: pd.Series, long: pd.DataFrame) -> bool:
    """A mapping has no order, so its numbers give one. Places from 0 or 1 could be ranks, and are left in doubt."""
    has_no_scores = (
        cells.role not in schema.LIST_ROLES or cells.answer(SCORE) or cells.answer(RANK) or "value" not in long
    )
    if has_no_scores:
        return False
    if not all(isinstance(cell, dict) for cell in column):
        return False
    return not all(
        set(map(str, cell.values())) in ({str(n + first) for n in range(len(cell))} for first in (0, 1))
        for cell in column
    )


def _column_of_lists(cells: Cells, item: str | None) -> str | None:
    frame = cells.part.frame
    if item is not None:
        return item if holds_lists(frame[item]) else None
    holding = [header for header in cells.headers[1:8] if holds_lists(frame[header])]
    return cells.find(names.ITEM_LIST) or (holding[0] if len(holding) == 1 else None)


def _entries(cells: Cells, entries: list[Any]) -> pd.DataFrame:
    """Ids, records, or (id, score) pairs."""
    kinds = {
        dict if issubclass(kind, dict) else list if issubclass(kind, CONTAINERS) else str
        for kind in set(map(type, entries))
    }
    if kinds == {dict}:
        long = pd.DataFrame(entries)
        return long if names.matching(list(long), ITEM_ID) else long.rename(columns={names.ANY_ID: ITEM_ID})
    if kinds <= {str}:
        # A null among the ids must not turn the others into decimals.
        return pd.DataFrame({ITEM_ID: ["<NA>" if e is None else e for e in entries]})
    if kinds == {list} and set(map(len, entries)) == {2}:
        pairs = pd.DataFrame(map(list, entries), columns=[ITEM_ID, "value"])
        # Whole numbers could be a second item.
        if all(isinstance(e, tuple) for e in entries) or not pairs["value"].astype("str").str.isdigit().all():
            return pairs
    raise cells.part.error(
        f"its lists hold entries such as {str(entries[0])[:60]}, which are neither ids nor (id, score) pairs. "
        "Export one row for each user and item."
    )


def _melt_scores(cells: Cells) -> None:
    part, (user, *items) = cells.part, cells.headers
    if is_number(user):
        raise part.error("a matrix of scores needs its users in the first column, or no labels at all.")
    require_scores_size(part.source, len(part.frame), len(items))
    scores = np.column_stack([cells.numbers(part.frame[item], f"the score of '{item}'") for item in items])
    rows, columns = np.nonzero(scores > -np.inf)
    long = {USER_ID: part.frame[user].to_numpy()[rows], ITEM_ID: pd.Index(items)[columns], SCORE: scores[rows, columns]}
    part.frame = pd.DataFrame(long).set_axis(part.frame.index[rows])
    part.mention("read as a users × items matrix of scores.")


def _is_one_row_a_user(cells: Cells, catalogue: pd.Index) -> bool:
    """Without a header, columns after the second could be more items, or a rating, a rank or a time."""
    frame = cells.part.frame
    if frame.shape[1] < 3 or not frame.iloc[:, 0].is_unique:
        return False
    sample = frame.iloc[:1000, 1:].astype("str").apply(lambda column: column.str.strip())
    second, third = (column[column != ""] for column in (sample.iloc[:, 0], sample.iloc[:, 1]))
    more = pd.Series(sample.iloc[:, 1:].to_numpy().ravel()).loc[lambda cell: cell != ""]
    if (more.str.fullmatch(_FRACTION_OR_DATE) & (catalogue.get_indexer(more) < 0)).any():
        could_be_pairs = frame.shape[1] > 4 and frame.shape[1] % 2 == 1
        if could_be_pairs and _known(sample.iloc[:, 2], catalogue) == 1 > _known(third, catalogue):
            raise cells.part.error("its lines alternate items and scores. Export one row for each user and item.")
        return False
    if third.empty:
        return True
    are_numbers = all(map(is_number, third))
    # The third column is of another kind than the second, or the catalogue knows only the second's ids.
    if are_numbers != all(map(is_number, second)) and not _known(third, catalogue):
        return False
    if _known(second, catalogue) and not _known(third, catalogue):
        return False
    holds_more_items = not are_numbers or (frame.shape[1] > 4 and (catalogue.empty or _known(more, catalogue) > 0.9))
    if holds_more_items:
        return True
    # Lists of one item each, with whole scores that happen to be ids, are not a rival reading.
    if cells.role in schema.LIST_ROLES and pd.to_numeric(third, errors="coerce").max() > HIGHEST_RATING:
        return True
    raise cells.ask(
        ITEM_ID,
        "it has no header, so its third column could hold more items, or a rating or rank.",
        {"2": "Only the second column holds items", REST: "Every column after the first holds items"},
    )


def _known(ids: pd.Series, catalogue: pd.Index) -> float:
    return float((catalogue.get_indexer(ids) >= 0).mean())


def _filled_cells(frame: pd.DataFrame) -> list[list[object]]:
    return [[cell for cell in row if not pd.isna(cell) and cell != ""] for row in frame.to_numpy(object)]
