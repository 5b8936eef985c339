"""The SQL that reads a log's cells, in whatever type they are stored."""

import pyarrow as pa

from fairviz.core import blanks
from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, COUNT, ITEM_ID, LOG_COLUMNS, RANDOM, REQUEST_ID, TIMESTAMP, USER_ID
from fairviz.core.times import time_sql

# In place of a cell that makes no sense.
FAULT = -1
YES, NO = "'true', 't', 'yes', 'y'", "'false', 'f', 'no', 'n'"


def _listed(words: tuple[str, ...]) -> str:
    return ", ".join(f"'{word}'" for word in words)


def typed(rows: Query, *, are_counts: bool = False, decimal: str | None = None) -> Query:
    """With every column of `LOG_COLUMNS`, `n` and `time`. Item ids and timestamps stay as they are spelled."""
    kinds = {each.name: each.type for each in rows.schema}

    def read(name: str) -> str:
        if name not in kinds:
            return "1" if name == COUNT else "NULL::INT"
        if name == ITEM_ID:
            return name
        if name in (USER_ID, REQUEST_ID):
            return _own_id(name, kinds[name])
        if name == TIMESTAMP:
            return _filled(name, kinds[name])
        is_count = are_counts and name in (COUNT, CLICKED)
        return _number(name, kinds[name], _ungrouped(name, decimal) if is_count else name)

    columns = [f"{read(name)} AS {name}" for name in LOG_COLUMNS]
    columns += [f"trim({name}::VARCHAR) AS {name}" for name in kinds if name.startswith("label")]
    rows = rows.then(f"SELECT {', '.join(columns)}, {read(COUNT)} AS n, piece FROM {{rows}}")
    return rows.then(f"SELECT *, {time_sql(TIMESTAMP, kinds.get(TIMESTAMP, pa.int32()))} AS time FROM {{rows}}")


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _filled(name: str, kind: pa.DataType) -> str:
    if pa.types.is_floating(kind):
        return f"nullif({name}, 'nan'::DOUBLE)"
    if is_text(kind):
        return f"CASE WHEN lower(trim({name})) NOT IN ({_listed(blanks.IN_LOWER_CASE)}) THEN trim({name}) END"
    return name


def _ungrouped(name: str, decimal: str | None) -> str:
    """A count is whole, so a mark before three digits is one of thousands. A point is so only on the user's word."""
    marks = ". " if decimal == "," else ", "
    is_grouped = rf"regexp_matches({name}, '^\s*\d{{1,3}}([{marks}'']\d{{3}})+\s*$')"
    return rf"CASE WHEN {is_grouped} THEN regexp_replace({name}, '\D', '', 'g') ELSE {name} END"


def _number(name: str, kind: pa.DataType, digits: str) -> str:
    filled = _filled(name, kind)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return f"TRY_CAST({filled} AS BIGINT)"
    if not is_text(kind):
        return f"TRY_CAST({filled} AS DOUBLE)"
    cases = [f"WHEN {filled} IS NULL THEN NULL"]
    if name in (CLICKED, RANDOM, COUNT):
        cases += [f"WHEN lower(trim({name})) IN ({words}) THEN {value}" for words, value in ((YES, 1), (NO, 0))]
    return f"CASE {' '.join(cases)} ELSE coalesce(TRY_CAST(replace({digits}, ',', '.') AS DOUBLE), {FAULT}) END"


def _own_id(name: str, kind: pa.DataType) -> str:
    if pa.types.is_floating(kind):
        return f"TRY_CAST({name} AS BIGINT)"
    if not is_text(kind):
        return name
    text = f"trim({name})"
    return f"CASE WHEN {text} IN ({_listed(blanks.BLANKS)}) THEN NULL ELSE {whole_id(text)} END"


def whole_id(text: str) -> str:
    """pandas makes decimals of a column of whole numbers once one is missing."""
    return rf"CASE WHEN ends_with({text}, '.0') THEN regexp_replace({text}, '^(\d+)\.0$', '\1') ELSE {text} END"
