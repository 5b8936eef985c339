"""What each column of a log means, and the SQL that reads its cells."""

import pandas as pd
import pyarrow as pa

from fairviz.core.query import Query
from fairviz.core.schema import (
    CLICKED,
    ITEM_ID,
    LOG_COLUMNS,
    POSITION,
    PROPENSITY,
    RANDOM,
    REQUEST_ID,
    TIMESTAMP,
    USER_ID,
)
from fairviz.core.table import examples, plain
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Settleable
from fairviz.io.readers.logs.log_files import ROWS_PEEKED, rows_of

# In place of a cell that makes no sense.
FAULT = -1
_YES, _NO = "'true', 't', 'yes', 'y'", "'false', 'f', 'no', 'n'"
_BLANK = "'', 'nan', 'nat', 'na', 'null', 'none', '\\n', '<na>'"


def choose_columns(cells: Cells) -> dict[str, str]:
    """A list of what was shown wins over a single item, which is then the page that showed it."""
    if cells.part.is_array:
        raise cells.part.error("a log is a table with an item_id column, and this is an array.")
    is_bare = not cells.part.has_header and len(cells.headers) == 1
    listed = None if cells.answer(ITEM_ID) else cells.find(names.SHOWN_LIST, names.ITEM_LIST)
    found = {ITEM_ID: listed or cells.require(ITEM_ID, position=0 if is_bare else len(cells.headers))}
    for meaning in LOG_COLUMNS[1:]:
        if header := cells.find(meaning, *{POSITION: [names.SLOT], TIMESTAMP: [names.LOG_TIME]}.get(meaning, [])):
            found[meaning] = header
    cells.take(ITEM_ID, found[ITEM_ID])
    return found


def chosen_rows(cells: Cells, found: dict[str, str]) -> Query:
    """Those columns under their meanings, in the rows that `--where` keeps."""
    by_plain = {plain(header): header for header in cells.headers}
    wanted = {by_plain[plain(key)]: value for key, value in cells.choices.where.items() if plain(key) in by_plain}
    events = [header for header in names.matching(cells.headers, names.EVENT) if header not in wanted][:1]
    rows = rows_of(cells.part, [*found.values(), *wanted, *events])
    for number, value in enumerate(wanted.values(), len(found)):
        rows = rows.then(f"FROM {{rows}} WHERE trim(c{number}::VARCHAR) = $w{number}", **{f"w{number}": value.strip()})
    for header in events:
        kinds = rows.fetch(f"SELECT DISTINCT c{len(found) + len(wanted)}::VARCHAR FROM {{rows}} ORDER BY 1 LIMIT 9")
        if len(kinds) > 1:
            problem = cells.part.error(
                f"its column '{header}' holds {examples(kinds[0].to_pylist())}, but each row of a log is one "
                "impression, with its click in a column of the same row. Keep the impressions alone."
            )
            raise Settleable(problem, flag=f"--where {header}=VALUE")
    cells.note_unused(cells.others(*found.values(), *events))
    return rows.then(f"SELECT {', '.join(f'c{number} AS {name}' for number, name in enumerate(found))} FROM {{rows}}")


def separators(rows: Query, found: dict[str, str]) -> dict[str, str | None]:
    """Of the columns with lists in their cells: the mark between entries, or None for a true list."""
    first, marks = rows.fetch(f"FROM {{rows}} LIMIT {ROWS_PEEKED}"), dict[str, str | None]()
    for name in (name for name in (ITEM_ID, CLICKED, POSITION, PROPENSITY) if name in found):
        kind, header = first[name].type, found[name]
        is_of_ids = bool(names.matching([header], names.SHOWN_LIST) or names.matching([header], names.ITEM_LIST))
        text = pd.Series([] if pa.types.is_nested(kind) else first[name].to_pylist(), dtype="str").dropna().str.strip()
        if pa.types.is_nested(kind):
            marks[name] = None
        elif is_of_ids or (name == CLICKED and marks) or (len(text) and text.str.fullmatch(r"(?s)\[.*\]|").all()):
            marks[name] = next((mark for mark in ",|;" if text.str.contains(mark, regex=False).any()), " ")
    return marks if ITEM_ID in marks else {}


def one_row_a_slot(rows: Query, marks: dict[str, str | None]) -> tuple[Query, int]:
    """From a row for each request. With the number of clicked ids that were not among those shown."""

    def entries(name: str) -> str:
        if marks[name] is None:
            return f"coalesce({name}, [])::VARCHAR[]"
        bare = f"trim(regexp_replace(coalesce({name}::VARCHAR, ''), '\\s+', ' ', 'g'), '[] ')"
        return (
            f"[trim(x, chr(32) || chr(34) || chr(39)) FOR x IN string_split({bare}, '{marks[name]}') IF trim(x) <> '']"
        )

    rows = rows.then(f"SELECT * REPLACE ({', '.join(f'{entries(name)} AS {name}' for name in marks)}) FROM {{rows}}")
    strays = 0
    if CLICKED in marks:
        are_flags, strays = rows.one(
            f"SELECT bool_and(len({CLICKED}) = len({ITEM_ID}) AND list_has_all(['0', '1', {_YES}, {_NO}], "
            f"[lower(x) FOR x IN {CLICKED}])), sum(len([x FOR x IN ({_ids(CLICKED)}) "
            f"IF NOT list_contains({_ids(ITEM_ID)}, x)]))::BIGINT FROM {{rows}}"
        )
        if not are_flags:
            flags = f"[list_contains({_ids(CLICKED)}, x)::VARCHAR FOR x IN ({_ids(ITEM_ID)})]"
            rows = rows.then(f"SELECT * REPLACE ({flags} AS {CLICKED}) FROM {{rows}}")
        strays *= not are_flags
    spread = ", ".join(f"unnest({_ids(name) if name == ITEM_ID else name}) AS {name}" for name in marks)
    return rows.then(f"SELECT * REPLACE ({spread}) FROM {{rows}}"), strays


def _ids(column: str) -> str:
    """pandas makes decimals of a column of whole numbers once one is missing."""
    return f"[regexp_replace(entry, '^(\\d+)\\.0$', '\\1') FOR entry IN {column}]"


def typed(rows: Query) -> Query:
    """With every column of `LOG_COLUMNS`, and `time`. Item ids and timestamps stay as they are spelled."""
    kinds = {each.name: each.type for each in rows.fetch("FROM {rows} LIMIT 0").schema}

    def is_text(name: str) -> bool:
        return pa.types.is_string(kinds[name]) or pa.types.is_large_string(kinds[name])

    def filled(name: str) -> str:
        if pa.types.is_floating(kinds[name]):
            return f"nullif({name}, 'nan'::DOUBLE)"
        return f"CASE WHEN lower(trim({name})) NOT IN ({_BLANK}) THEN trim({name}) END" if is_text(name) else name

    def number(name: str) -> str:
        if not is_text(name):
            return f"TRY_CAST({filled(name)} AS {'DOUBLE' if pa.types.is_floating(kinds[name]) else 'BIGINT'})"
        words = f"WHEN lower(trim({name})) IN ({_YES}) THEN 1 WHEN lower(trim({name})) IN ({_NO}) THEN 0"
        return (
            f"CASE WHEN {filled(name)} IS NULL THEN NULL {words * (name in (CLICKED, RANDOM))} "
            f"ELSE coalesce(TRY_CAST(replace({name}, ',', '.') AS DOUBLE), {FAULT}) END"
        )

    def own_id(name: str) -> str:
        if pa.types.is_floating(kinds[name]):
            return f"TRY_CAST({name} AS BIGINT)"
        return f"nullif(trim({name}), '')" if is_text(name) else name

    readers = {USER_ID: own_id, REQUEST_ID: own_id, ITEM_ID: lambda name: name, TIMESTAMP: filled}
    columns = [f"{readers.get(name, number)(name) if name in kinds else 'NULL::INT'} AS {name}" for name in LOG_COLUMNS]
    rows = rows.then(f"SELECT {', '.join(columns)} FROM {{rows}}")
    return rows.then(f"SELECT *, {_time(kinds.get(TIMESTAMP, pa.int32()))} AS time FROM {{rows}}")


def _time(kind: pa.DataType) -> str:
    """A number's size shows whether it is a day such as 20260317, or counts seconds or their parts.

    A smaller one may be a spreadsheet's day or a step's number, and is no certain time.
    """
    if pa.types.is_temporal(kind):
        return f"epoch_us({TIMESTAMP})"
    value, text = f"TRY_CAST({TIMESTAMP} AS DOUBLE)", f"{TIMESTAMP}::VARCHAR"
    units = " ".join(f"WHEN {value} < 1e{11 + 3 * step} THEN {value} * 1e{6 - 3 * step}" for step in range(4))
    of_number = (
        f"CASE WHEN {value} BETWEEN 19000101 AND 21001231 "
        f"THEN epoch_us(try_strptime({value}::BIGINT::VARCHAR, '%Y%m%d')) "
        f"WHEN {value} < 1e8 THEN NULL {units} END::BIGINT"
    )
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return of_number
    of_date = f"epoch_us(TRY_CAST({text} AS TIMESTAMPTZ))"
    return f"CASE WHEN regexp_matches({text}, '^\\d{{4}}[-/]') THEN {of_date} ELSE {of_number} END"
