"""A log with a row for each request, and the list of what it showed in one cell."""

import pandas as pd
import pyarrow as pa

from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, ITEM_ID, POSITION, PROPENSITY, REQUEST_ID, USER_ID
from fairviz.core.table import are_among
from fairviz.core.text import count
from fairviz.io.readers.logs.cell_types import NO, YES, is_text, whole_id
from fairviz.io.readers.logs.columns import Columns
from fairviz.io.readers.logs.log_files import ROWS_PEEKED
from fairviz.io.readers.part import Part

_MARKS = ",|;"


def _first_cells(rows: Query, name: str) -> pd.Series:
    cell = f"trim({name}::VARCHAR)"
    return rows.fetch(f"SELECT {cell} FROM {{rows}} WHERE {cell} <> '' LIMIT {ROWS_PEEKED}")[0].to_pandas()


def _is_bracketed(rows: Query, name: str) -> bool:
    if pa.types.is_nested(rows.schema.field(name).type):
        return True
    first = _first_cells(rows, name)
    return len(first) > 0 and bool(first.str.fullmatch(r"(?s)\[.*\]").all())


def holds_lists(rows: Query, columns: Columns, catalogue: pd.Index) -> bool:
    """Under any other header, cells with a | are lists if the catalogue knows their parts and not them."""
    kind = rows.schema.field(ITEM_ID).type
    if columns.are_lists or pa.types.is_nested(kind):
        return True
    if not is_text(kind):
        return False
    first = _first_cells(rows, ITEM_ID)
    joined = first[first.str.contains("|", regex=False)]
    are_parts_known = are_among(joined.str.split("|").explode().str.strip(), catalogue).any()
    return _is_bracketed(rows, ITEM_ID) or bool(are_parts_known and not are_among(joined, catalogue).any())


def slots_of_requests(part: Part, rows: Query, found: dict[str, str]) -> tuple[Query, frozenset[str]]:
    """A row for each slot, and the meanings that it has."""
    listed = [name for name in (ITEM_ID, CLICKED) if name in found]
    has = set(found)
    for name in has & {POSITION, PROPENSITY}:
        if _is_bracketed(rows, name):
            listed.append(name)
        else:
            rows = rows.then(f"SELECT * EXCLUDE ({name}) FROM {{rows}}")
            has.remove(name)
            part.note(f"'{found[name]}' is not used: it has one value for a whole list.")
    on_order = "" if POSITION in has else " The order in a list is not taken for a position."
    part.note(f"each row is a request, and '{found[ITEM_ID]}' lists what it showed.{on_order}")
    if REQUEST_ID in has:
        rows = _each_request_once(part, rows, has)
    entries = ", ".join(f"{_entries(rows, name)} AS {name}" for name in listed)
    rows = rows.then(f"SELECT * REPLACE ({entries}) FROM {{rows}}")
    if CLICKED in has:
        rows = _with_click_flags(part, rows)
    spread = ", ".join(f"unnest({_ids(name) if name == ITEM_ID else name}) AS {name}" for name in listed)
    return rows.then(f"SELECT * REPLACE ({spread}) FROM {{rows}}"), frozenset(has)


def _each_request_once(part: Part, rows: Query, has: set[str]) -> Query:
    """Of a request that was written twice, the row with most clicks is the later."""
    key = ", ".join(name for name in (REQUEST_ID, USER_ID, ITEM_ID) if name in has)
    order = f"ORDER BY len({CLICKED}::VARCHAR) DESC" if CLICKED in has else ""
    is_unnamed = f"coalesce(trim({REQUEST_ID}::VARCHAR), '') = ''"
    once = rows.then(f"FROM {{rows}} QUALIFY {is_unnamed} OR row_number() OVER (PARTITION BY {key} {order}) = 1")
    repeats = rows.one("SELECT count(*) FROM {rows}")[0] - once.one("SELECT count(*) FROM {rows}")[0]
    if not repeats:
        return rows
    part.note(f"left out as retries, {count(repeats, 'row')} with the request and the list of another.")
    return once


def _entries(rows: Query, name: str) -> str:
    """The mark between entries is sought in every row, since the first ones may hold a single entry each."""
    if pa.types.is_nested(rows.schema.field(name).type):
        return f"coalesce({name}, [])::VARCHAR[]"
    tests = ", ".join(f"bool_or(contains({name}::VARCHAR, '{mark}'))" for mark in _MARKS)
    are_used = rows.one(f"SELECT {tests} FROM {{rows}}")
    mark = next((mark for mark, is_used in zip(_MARKS, are_used, strict=True) if is_used), " ")
    bare = rf"trim(regexp_replace(coalesce({name}::VARCHAR, ''), '\s+', ' ', 'g'), '[] ')"
    return f"[trim(x, chr(32) || chr(34) || chr(39)) FOR x IN string_split({bare}, '{mark}') IF trim(x) <> '']"


def _with_click_flags(part: Part, rows: Query) -> Query:
    """Clicks are either a flag for each item, or the ids that were clicked."""
    are_flags, strays = rows.one(
        f"SELECT bool_and(len({CLICKED}) = len({ITEM_ID}) AND list_has_all(['0', '1', {YES}, {NO}], "
        f"[lower(x) FOR x IN {CLICKED}])), sum(len([x FOR x IN ({_ids(CLICKED)}) "
        f"IF NOT list_contains({_ids(ITEM_ID)}, x)]))::BIGINT FROM {{rows}}"
    )
    if are_flags:
        return rows
    if strays:
        part.note(f"left out, {count(strays, 'click')} without an impression: the item is not in the row's list.")
    flags = f"[list_contains({_ids(CLICKED)}, x)::VARCHAR FOR x IN ({_ids(ITEM_ID)})]"
    return rows.then(f"SELECT * REPLACE ({flags} AS {CLICKED}) FROM {{rows}}")


def _ids(column: str) -> str:
    return f"[{whole_id('entry')} FOR entry IN {column}]"
