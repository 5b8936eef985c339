"""The one parser of times. They are microseconds since 1970 in UTC, and one without a zone is taken to be in UTC.

It is SQL, so that a log's times are read where they lie.
"""

from functools import lru_cache

import pandas as pd
import pyarrow as pa

from fairviz.core.errors import InputError
from fairviz.core.query import Query

DAY = 86_400 * 10**6
# By their number of digits: days and times that are written as one number.
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# The forms of ISO 8601 that DuckDB's casts lack.
_RARER = ("%Y-%m-%d %H:%M", "%Y-%m-%d %H", "%Y%m%d %H%M%S", "%Y%m%d %H%M", "%Y%m%d %H:%M:%S", "%Y%m%d %H:%M")


def time_sql(column: str, kind: pa.DataType) -> str:
    """NULL for what is no certain time."""
    if pa.types.is_temporal(kind):
        return f"epoch_us({column})"
    number = f"TRY_CAST({column} AS DOUBLE)"
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _of_number(number)
    text = f"{column}::VARCHAR"
    is_written = rf"regexp_matches({text}, '^\d{{4}}([-/]|\d{{4}}[ T])')"
    return f"CASE WHEN {is_written} THEN {_of_text(text)} ELSE {_of_number(number)} END"


def _of_number(number: str) -> str:
    """Its size shows whether it spells a date, or counts seconds or their parts.

    A small one may be a spreadsheet's day or a step's number.
    """
    cases = []
    for digits, form in _COMPACT.items():
        scale = 10 ** (digits - 8)
        first_day = 19000101 if digits == 8 else 20000101
        time = f"epoch_us(try_strptime({number}::BIGINT::VARCHAR, '{form}'))"
        cases.append(f"WHEN {number} BETWEEN {first_day * scale} AND {21000101 * scale} THEN {time}")
    cases.append(f"WHEN {number} < 1e8 THEN NULL")
    for step in range(4):
        cases.append(f"WHEN {number} < 1e{11 + 3 * step} THEN ({number} * 1e{6 - 3 * step})::BIGINT")
    return f"CASE {' '.join(cases)} END"


def _of_text(text: str) -> str:
    """A time without a zone is never cast as one with a zone: DuckDB 1.5 would lend it that of the row before."""
    has_no_zone = rf"regexp_matches({text}, '^[\d/-]+([ T][\d:.]+)?$')"
    spaced = f"replace(replace({text}, 'T', ' '), 'Z', '+00')"

    def read(kind: str, ending: str) -> str:
        forms = [form + ending for form in _RARER]
        return f"epoch_us(coalesce(TRY_CAST({text} AS {kind}), try_strptime({spaced}, {forms})))"

    return f"CASE WHEN {has_no_zone} THEN {read('TIMESTAMP', '')} ELSE {read('TIMESTAMPTZ', '%z')} END"


def moments(texts: pd.Series) -> pd.Series:
    """Missing where a text is no certain time."""
    given = Query.of_table("The times", pa.table({"text": pa.array(texts.str.strip(), pa.string())}))
    found = given.fetch(f"SELECT {time_sql('text', pa.string())} FROM {{rows}}")[0]
    return pd.Series(pd.array(found, "Int64"), texts.index)


def ends(texts: pd.Series) -> pd.Series:
    """An end is the first moment that is out, so a bare date counts in full."""
    is_day = texts.str.strip().str.fullmatch(r"\d{4}[-/]\d\d?[-/]\d\d?|\d{8}")
    return moments(texts) + DAY * is_day.astype(int)


def not_a_time(what: str, text: str) -> InputError:
    return InputError(f"{what} is '{text[:40]}'. Write a day as 2026-03-17, or a time as 2026-03-17T09:30+01:00.")


@lru_cache(64)
def moment(text: str, what: str, *, is_end: bool = False) -> int:
    read = ends if is_end else moments
    (time,) = read(pd.Series([text], dtype="str"))
    if pd.isna(time):
        raise not_a_time(what, text)
    return int(time)


def day_of(time: int) -> str:
    return str(pd.Timestamp(time, unit="us").date())
