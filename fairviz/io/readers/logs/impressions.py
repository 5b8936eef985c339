"""Reading a log of impressions: retries, clicks without an impression, and positions."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.core import limits
from fairviz.core.log import TALLY, Log, LogTable, Tally
from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, ITEM_ID, POSITION, PROPENSITY, RANDOM, REQUEST_ID, TIMESTAMP, USER_ID
from fairviz.core.table import count
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Settleable
from fairviz.io.readers.logs.columns import choose_columns, chosen_rows, one_row_a_slot, separators, typed
from fairviz.io.readers.part import Part

# A row that comes again later than this is no retry: its request id was used twice.
RETRY_MICROSECONDS = 3600 * 10**6


def read_log(cells: Cells, *, is_settled: bool = False) -> LogTable:
    """A log that `is_settled` was saved by fairviz, after its retries were left out."""
    part, found = cells.part, choose_columns(cells)
    rows = chosen_rows(cells, found)
    if marks := separators(rows, found):
        rows, has = _slots_of_requests(part, rows, found, marks)
    else:
        rows, has = typed(rows), frozenset(found)
        rows = rows if is_settled else _without_retries(part, rows, has)
    counts = rows.fetch(TALLY)
    if not len(counts):
        raise part.error("no impression is left in it. Check --where, or export it again.")
    _check_flags(part, counts, found, has)
    shift = 0
    if POSITION in has:
        rows, counts, shift = _with_positions(part, rows, counts, found[POSITION])
    encoded = counts[ITEM_ID].combine_chunks().dictionary_encode()
    items, item_ids = pd.factorize(_ids(cells, encoded, counts), sort=True)
    spellings = pa.table({ITEM_ID: encoded.dictionary, "item": items.astype(np.int32)})
    log = Log(rows, has, pd.Index(item_ids), spellings, Tally.of(counts, items[encoded.indices.to_numpy()], shift))
    return LogTable(pd.DataFrame({ITEM_ID: log.item_ids}), part.source, part.notes, log=log)


def _slots_of_requests(
    part: Part, rows: Query, found: dict[str, str], marks: dict[str, str | None]
) -> tuple[Query, frozenset[str]]:
    for name in (name for name in (POSITION, PROPENSITY) if name in found and name not in marks):
        rows = rows.then(f"SELECT * EXCLUDE ({name}) FROM {{rows}}")
        part.note(f"'{found.pop(name)}' is not used: it has one value for a whole list.")
    part.note(
        f"each row is a request, and '{found[ITEM_ID]}' lists what it showed."
        + " The order in a list is not taken for a position." * (POSITION not in found)
    )
    if REQUEST_ID in found:
        # Of a request that was written twice, the row with most clicks is the later.
        key = ", ".join(name for name in (REQUEST_ID, USER_ID, ITEM_ID) if name in found)
        order = f"ORDER BY len({CLICKED}::VARCHAR) DESC" * (CLICKED in found)
        once = rows.then(
            f"FROM {{rows}} QUALIFY {REQUEST_ID} IS NULL OR row_number() OVER (PARTITION BY {key} {order}) = 1"
        )
        if repeats := rows.one("SELECT count(*) FROM {rows}")[0] - once.one("SELECT count(*) FROM {rows}")[0]:
            rows = once
            part.note(f"left out as retries, {count(repeats, 'row')} with the request and the list of another.")
    rows, strays = one_row_a_slot(rows, marks)
    if strays:
        part.note(f"left out, {count(strays, 'click')} without an impression: the item is not in the row's list.")
    return typed(rows), frozenset(found)


def _without_retries(part: Part, rows: Query, has: frozenset[str]) -> Query:
    """Only a request id shows that two equal rows are one impression."""
    if REQUEST_ID not in has and not {USER_ID, TIMESTAMP} <= has:
        return rows
    request = REQUEST_ID if REQUEST_ID in has else f"hash({USER_ID}, {TIMESTAMP})"
    # A bit for each place finds the few requests that need a closer look, at a fifth of the cost.
    bit = f"1::UBIGINT << (coalesce(abs(TRY_CAST({POSITION} AS INT)), 0) % 64)::UBIGINT"
    doubtful = f"SELECT {request} FROM {{rows}} GROUP BY 1 HAVING count(*) > bit_count(bit_or({bit}))"
    if not rows.one(f"{doubtful} LIMIT 1"):
        return rows
    key = f"{request}, {USER_ID}, {ITEM_ID}, {POSITION}"
    repeated = f"FROM {{rows}} WHERE {request} IN ({doubtful}) GROUP BY {key}"
    totals = "SELECT coalesce(sum(n - 1), 0)::BIGINT, coalesce(max(wait), 0) FROM (SELECT count(*) AS n, {} AS wait {})"
    repeats, wait = rows.one(totals.format("max(time) - min(time)", repeated))
    if repeats and REQUEST_ID not in has:
        part.note(
            f"{count(repeats, 'row')} repeat the user, item, position and time of another. Without a request_id they "
            "may be retries or true repeats, and all are counted."
        )
        return rows
    if wait > RETRY_MICROSECONDS:
        part.note("request ids come again hours apart, so a repeated row is a retry only if its time is the same.")
        key, repeats = f"{key}, time", rows.one(totals.format(0, f"{repeated}, time"))[0]
    if not repeats:
        return rows
    part.note(f"left out as retries, {count(repeats, 'row')} with the request, item and position of another.")
    first = f"row_number() OVER (PARTITION BY {key} ORDER BY {CLICKED} DESC NULLS LAST, time) = 1"
    return rows.then(
        f"FROM {{rows}} WHERE {request} IS NULL OR {request} NOT IN (FROM ({doubtful}) WHERE {request} IS NOT NULL) "
        f"UNION ALL FROM {{rows}} WHERE {request} IN ({doubtful}) QUALIFY {first}"
    ).as_parquet()


def _rows_where(counts: pa.Table, chosen: np.ndarray) -> int:
    return int(counts["n"].to_numpy()[chosen].sum())


def _check_flags(part: Part, counts: pa.Table, found: dict[str, str], has: frozenset[str]) -> None:
    for name in (name for name in (CLICKED, RANDOM) if name in has):
        values = counts[name].to_numpy().astype(float)
        is_wrong = (values < 0) | (values % 1 > 0) | (values > (1 if name == RANDOM else np.inf))
        if wrong := _rows_where(counts, is_wrong):
            problem = part.error(f"'{found[name]}' is neither 1 nor 0, nor true or false, in {count(wrong, 'row')}.")
            raise Settleable(problem, flag=f"--column impressions.{name}=HEADER, or =none")
        if blank := _rows_where(counts, np.isnan(values)):
            part.note(f"'{found[name]}' is blank in {count(blank, 'row')}, and is read as 0 there.")


def _with_positions(part: Part, rows: Query, counts: pa.Table, header: str) -> tuple[Query, pa.Table, int]:
    """Counted from 1. A click with no position is what an outer join leaves of one without an impression."""
    positions, is_clicked = counts[POSITION].to_numpy().astype(float), counts[CLICKED].fill_null(0).to_numpy() > 0
    is_blank = np.isnan(positions)
    is_wrong = (positions < 0) | (positions % 1 > 0) | (positions > limits.LOG_POSITION)
    for chosen, fault in (
        (is_wrong, f"not a whole number from 0 to {limits.LOG_POSITION:,}"),
        (is_blank & (~is_clicked | is_blank.all()), "blank"),
    ):
        if chosen.any():
            problem = part.error(f"'{header}' is {fault} in {count(_rows_where(counts, chosen), 'row')}.")
            raise Settleable(problem, flag=f"--column impressions.{POSITION}=HEADER, or =none")
    if is_blank.any():
        strays = count(_rows_where(counts, is_blank), "click")
        part.note(f"left out, {strays} without an impression: '{header}' is blank there.")
    if shift := int(np.nanmin(positions) == 0):
        part.mention(f"'{header}' counts from 0, so 0 is read as the first place.")
    rows = rows.then(
        f"SELECT * REPLACE ({POSITION}::INT + {shift} AS {POSITION}) FROM {{rows}} WHERE {POSITION} IS NOT NULL"
    )
    return rows, counts.filter(~is_blank), shift


def _ids(cells: Cells, encoded: pa.DictionaryArray, counts: pa.Table) -> pd.Series:
    """Of each spelling. They are checked once each, so a message can give counts, but no row."""
    spelled = encoded.dictionary.to_pandas()
    is_blank = np.append(spelled.isna() | spelled.astype("str").str.strip().isin(["", "\\N"]), True)
    if blank := _rows_where(counts, is_blank[encoded.indices.fill_null(-1).to_numpy()]):
        raise cells.part.error(f"{ITEM_ID} is blank in {count(blank, 'row')}. Fill it in, or remove those rows.")
    if spelled.dtype.kind == "f" and not ((spelled % 1 == 0) & (spelled.abs() < 2**53)).all():
        raise cells.part.error(f"{ITEM_ID} holds decimals, which are no exact ids. Store ids as text.")
    return (spelled.astype(np.int64) if spelled.dtype.kind == "f" else spelled).astype("str").str.strip()
