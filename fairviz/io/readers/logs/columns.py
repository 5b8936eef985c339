"""What each column of a log means, and which of its rows are impressions."""

import re
from typing import NamedTuple

import pandas as pd

from fairviz.core.log import MOST_LABELS
from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, COUNT, ITEM_ID, LOG_COLUMNS, POSITION, TIMESTAMP
from fairviz.core.table import are_among
from fairviz.core.text import examples, plain
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Settleable
from fairviz.io.readers.logs.log_files import ROWS_PEEKED, rows_of
from fairviz.io.readers.nested import CONTAINERS

MOST_LABEL_COLUMNS = 40
_OTHER_NAMES = {POSITION: [names.SLOT], TIMESTAMP: [names.LOG_TIME]}
_COUNT = r"(-?[\d.]+|\d{1,3}([, ']\d{3})+)?"
_CLICK = re.compile(r"click|select|tap")
_NO_IMPRESSION = re.compile(rf"{_CLICK.pattern}|cart|basket|purchase|order|buy|checkout|transaction|like|rating")


class Columns(NamedTuple):
    """`found` has a header for each meaning. `labels` are the other headers whose columns have few values."""

    found: dict[str, str]
    labels: list[str]
    # Whether each cell of the items' column lists what one request showed, as its header says.
    are_lists: bool


def choose_columns(cells: Cells) -> Columns:
    """A list of what was shown wins over a single item, which is then the page that showed it."""
    if cells.part.is_array:
        raise cells.part.error("a log is a table with an item_id column, and this is an array.")
    counted, listed = _count_or_list(cells)
    listed = None if cells.answer(ITEM_ID) else cells.find(names.SHOWN_LIST, names.ITEM_LIST) or listed
    is_bare = not cells.part.has_header and len(cells.headers) == 1
    found = {ITEM_ID: listed or cells.require(ITEM_ID, position=0 if is_bare else len(cells.headers))}
    cells.take(ITEM_ID, found[ITEM_ID])
    for meaning in LOG_COLUMNS[1:]:
        header = cells.find(meaning, *_OTHER_NAMES.get(meaning, []))
        if header:
            found[meaning] = header
    if counted and counted != found[ITEM_ID]:
        found[COUNT] = counted
    are_lists = any(names.matching([found[ITEM_ID]], meaning) for meaning in (names.SHOWN_LIST, names.ITEM_LIST))
    return Columns(found, _labels(cells, found), are_lists or listed is not None)


def _count_or_list(cells: Cells) -> tuple[str | None, str | None]:
    """A column called impressions holds either a number or the items that were shown."""
    if cells.answer(COUNT):
        return cells.take(COUNT, cells.find(COUNT)), None
    header = next(iter(names.matching(cells.headers, names.IMPRESSION_CELL)), None)
    if header is None:
        return None, None
    first = cells.part.frame[header].head(ROWS_PEEKED).dropna().astype("str").str.strip()
    if first.str.lower().isin(["true", "false"]).any() or first.str.fullmatch(_COUNT).mean() > 0.5:
        return cells.take(COUNT, header), None
    return None, header


def _labels(cells: Cells, found: dict[str, str]) -> list[str]:
    def has_few_values(header: str) -> bool:
        first = cells.part.frame[header].head(ROWS_PEEKED)
        if any(isinstance(cell, CONTAINERS | dict) for cell in first):
            return False
        return first.nunique() <= MOST_LABELS

    return list(filter(has_few_values, cells.others(*found.values())))[:MOST_LABEL_COLUMNS]


def chosen_rows(cells: Cells, columns: Columns) -> Query:
    """Those columns under their meanings, in the rows that `--where` keeps."""
    part = cells.part
    by_plain = {plain(header): header for header in cells.headers}
    wanted = {by_plain[plain(key)]: value for key, value in cells.choices.where.items() if plain(key) in by_plain}
    for header in (*columns.found.values(), *wanted):
        if part.whole and header in part.whole.lacking:
            raise part.error(
                f"{part.whole.lacking[header]} has no column '{header}', as other parts do. Give every part the same "
                "columns."
            )
    labels = {f"label{number}": header for number, header in enumerate(columns.labels)}
    filters = {f"filter{number}": header for number, header in enumerate(wanted)}
    rows = rows_of(part, columns.found | labels | filters)
    for name, header in filters.items():
        rows = rows.then(
            f"SELECT * EXCLUDE ({name}) FROM {{rows}} WHERE trim({name}::VARCHAR) = ${name}",
            **{name: wanted[header].strip()},
        )
    cells.note_unused(cells.others(*columns.found.values()))
    return rows


def kind_of_event(cells: Cells, columns: Columns, rows: Query) -> str:
    """What all the rows are, where a column says so. Rows of several kinds cannot all be impressions."""
    only = ""
    for header in names.matching(columns.labels, names.EVENT):
        cell = f"label{columns.labels.index(header)}::VARCHAR"
        kinds = rows.fetch(f"SELECT DISTINCT {cell} FROM {{rows}} ORDER BY 1 LIMIT 9")[0].to_pylist()
        if len(kinds) > 1:
            problem = cells.part.error(
                f"its column '{header}' holds {examples(kinds)}, but each row of a log is one impression, with its "
                "click in a column of the same row. Keep the impressions alone."
            )
            raise Settleable(problem, flag=f"--where {header}=VALUE")
        only = next(iter(kinds), "") or only
    return only


def require_impressions(cells: Cells, kind: str) -> None:
    is_shown = re.search("impression|view|show|seen", kind.lower())
    if _NO_IMPRESSION.search(kind.lower()) and not is_shown:
        raise cells.part.error(
            f"every row is a '{kind[:40]}', which says what users chose and not what they were shown. Export the "
            "impressions. Rows like these belong in train."
        )


def with_clicked_item(cells: Cells, columns: Columns, kind: str) -> Columns:
    """In a row for a click, with the list that was shown, the row's own item is the one that was clicked."""
    own = [header for header in names.matching(cells.headers, ITEM_ID) if header != columns.found[ITEM_ID]]
    names_no_click = CLICKED in columns.found or len(own) != 1 or not _CLICK.search(kind.lower())
    if names_no_click:
        return columns
    cells.part.note(f"every row is a click on its '{own[0]}', so lists that earned no click are missing.")
    return columns._replace(found=columns.found | {CLICKED: own[0]})


def require_plain_ids(cells: Cells, ids: pd.Series, catalogue: pd.Index) -> None:
    """Of ids that the catalogue lacks: whether they are records, or ids with a click glued on."""
    if are_among(ids, catalogue).any():
        return
    header = cells.part.taken[ITEM_ID]
    if ids.str.contains(r"[{}]").any():
        raise cells.part.error(
            f"'{header}' holds records, such as {examples(ids[ids.str.contains(r'[{}]')], 1)}, and not ids. "
            "Export one row for each item that was shown, or a plain list of ids."
        )
    bare = ids.str.replace(r"-[01]( .*)?$", "", regex=True)
    has_glued_clicks = ids.str.fullmatch(r"\S+-[01]( \S+-[01])*").all() and (
        catalogue.empty or are_among(bare, catalogue).any()
    )
    if has_glued_clicks:
        raise cells.part.error(
            f"'{header}' holds entries such as {examples(ids, 1)}, in which a click of 0 or 1 is joined to each id. "
            "Export the ids in one column, and the clicks in another."
        )
