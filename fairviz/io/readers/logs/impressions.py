"""Reading a log of impressions: its rows or counts, their clicks, their positions and their items."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.core import limits
from fairviz.core.log import TALLY, Log, LogTable, Tally
from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, COUNT, ITEM_ID, POSITION, RANDOM, REQUEST_ID, USER_ID
from fairviz.core.table import are_among
from fairviz.core.text import count, examples
from fairviz.io.readers.cells import Cells, no_item_markers
from fairviz.io.readers.choices import Settleable
from fairviz.io.readers.logs import columns as meanings
from fairviz.io.readers.logs.cell_types import is_text, typed
from fairviz.io.readers.logs.requests import holds_lists, slots_of_requests
from fairviz.io.readers.logs.retries import without_retries
from fairviz.io.readers.part import Part

# With this many rows, it is no accident that all are clicked, or that none has the first position.
TELLING_ROWS = 20


def read_log(cells: Cells, catalogue: pd.Index, *, is_settled: bool = False) -> LogTable:
    """A log that `is_settled` was saved by fairviz, and is taken as it is."""
    part = cells.part
    columns = meanings.choose_columns(cells)
    rows, has = _rows(cells, columns, catalogue, is_settled=is_settled)
    counts = rows.fetch(TALLY)
    if not is_settled:
        rows, counts = _without_empty_slots(part, rows, counts, catalogue)
    if not len(counts):
        raise part.error("no impression is left in it. Check --where, or export it again.")
    _check_flags(part, counts, columns.found, has)
    if not is_settled:
        _require_unclicked_rows(part, counts, columns.found)
    shift = 0
    if POSITION in has:
        rows, counts, shift = _with_positions(part, rows, counts, columns.found[POSITION])
    encoded = counts[ITEM_ID].combine_chunks().dictionary_encode()
    ids = _ids(cells, encoded, counts)
    if not is_settled:
        meanings.require_plain_ids(cells, ids, catalogue)
        ids = _whole_numbers(part, ids, catalogue)
    items, item_ids = pd.factorize(ids, sort=True)
    spellings = pa.table({ITEM_ID: encoded.dictionary, "item": items.astype(np.int32)})
    tally = Tally.of(counts, items[encoded.indices.to_numpy()], shift)
    log = Log(rows, has, pd.Index(item_ids), spellings, tally, labels=tuple(columns.labels))
    return LogTable(pd.DataFrame({ITEM_ID: log.item_ids}), part.source, part.notes, log=log)


def _rows(
    cells: Cells, columns: meanings.Columns, catalogue: pd.Index, *, is_settled: bool
) -> tuple[Query, frozenset[str]]:
    """Typed, with one item each; and the meanings that they have."""
    part = cells.part
    rows = meanings.chosen_rows(cells, columns)
    event = meanings.kind_of_event(cells, columns, rows)
    if not is_settled and holds_lists(rows, columns, catalogue):
        clicked = meanings.with_clicked_item(cells, columns, event)
        if clicked is not columns:
            rows = meanings.chosen_rows(cells, clicked)
        rows, has = slots_of_requests(part, rows, clicked.found)
        is_settled = True
    else:
        meanings.require_impressions(cells, event)
        has = frozenset(columns.found)
    if COUNT in has:
        _require_plain_counts(cells, rows, columns.found[COUNT])
    rows = typed(rows, are_counts=COUNT in has, decimal=cells.choices.decimal)
    for name in has & {USER_ID, REQUEST_ID}:
        if not rows.one(f"SELECT 1 FROM {{rows}} WHERE {name} IS NOT NULL LIMIT 1"):
            part.note(f"'{columns.found[name]}' is blank throughout, so the log is read as one without it.")
            has -= {name}
    if COUNT in has:
        return _by_click(part, rows, columns.found), has
    return rows if is_settled else without_retries(part, rows, has), has


def _require_plain_counts(cells: Cells, rows: Query, header: str) -> None:
    if cells.choices.decimal or not is_text(rows.schema.field(COUNT).type):
        return
    doubtful = rows.one(rf"SELECT {COUNT} FROM {{rows}} WHERE regexp_matches({COUNT}, '\d\.\d{{3}}\s*$') LIMIT 1")
    if doubtful:
        problem = cells.part.error(f"the point in '{header}', as in '{doubtful[0]}', could mark decimals or thousands.")
        raise Settleable(problem, flag="--decimal , or --decimal .")


def _by_click(part: Part, rows: Query, found: dict[str, str]) -> Query:
    """A row of counts becomes two: its impressions that were clicked, and the others."""
    clicks = f"coalesce({CLICKED}, 0)"
    faults = {
        f"'{found[COUNT]}' is no whole number from 0 up": "n IS NULL OR n < 0 OR n % 1 <> 0 OR n > 1e12",
        f"'{found.get(CLICKED)}' is no whole number from 0 up": f"{clicks} < 0 OR {clicks} % 1 <> 0",
        "there are more clicks than impressions": f"{clicks} > n",
    }
    tests = [f"count(*) FILTER ({test}), min({ITEM_ID}::VARCHAR) FILTER ({test})" for test in faults.values()]
    totals = rows.one(f"SELECT {', '.join(tests)} FROM {{rows}}")
    for fault, n_rows, item in zip(faults, totals[::2], totals[1::2], strict=True):
        if n_rows:
            raise part.error(f"{fault} in {count(n_rows, 'row')}, as for item '{item}'. Mend that.")
    part.mention(f"each row counts as its '{found[COUNT]}'.")
    both = f"unnest([0, 1]) AS {CLICKED}, unnest([n - {clicks}, {clicks}])::BIGINT AS n"
    return rows.then(f"FROM (SELECT * REPLACE ({both}) FROM {{rows}}) WHERE n > 0")


def _without_empty_slots(part: Part, rows: Query, counts: pa.Table, catalogue: pd.Index) -> tuple[Query, pa.Table]:
    spelled = counts[ITEM_ID].to_pandas().astype("str").str.strip()
    is_empty = spelled.isin(no_item_markers(catalogue, is_padded="-1" not in catalogue)).to_numpy()
    if not is_empty.any():
        return rows, counts
    markers = spelled[is_empty].unique().tolist()
    part.note(f"{count(_rows_where(counts, is_empty), 'slot')} marked as empty by {examples(markers)}.")
    is_marked = f"list_contains($markers, trim({ITEM_ID}::VARCHAR))"
    return rows.then(f"FROM {{rows}} WHERE NOT {is_marked}", markers=markers), counts.filter(~is_empty)


def _require_unclicked_rows(part: Part, counts: pa.Table, found: dict[str, str]) -> None:
    is_clicked = counts[CLICKED].fill_null(0).to_numpy() > 0
    has_only_clicks = is_clicked.all() and _rows_where(counts, is_clicked) >= TELLING_ROWS and CLICKED in found
    if has_only_clicks:
        raise part.error(
            f"'{found[CLICKED]}' marks every row as clicked, so it says what users chose and not what they were "
            "shown. Export the impressions that earned no click too."
        )


def _require_one_first_position(part: Part, rows: Query, header: str) -> None:
    """Of a log in which some part counts from 0. A part that is cut by position holds only one or two."""
    if part.whole is None or len(part.whole.files) < 2:
        return
    from_one = rows.one(
        f"SELECT piece FROM {{rows}} GROUP BY piece HAVING min({POSITION}) = 1 AND count(*) >= {TELLING_ROWS} "
        f"AND (count(DISTINCT {POSITION}) > 2 OR count(*) FILTER ({POSITION} = 2) >= count(*) / 3) ORDER BY 1"
    )
    if from_one:
        raise part.error(
            f"'{header}' counts from 1 in {part.whole.files[from_one[0]]}, and from 0 in other parts. Count from the "
            "same number in all of them."
        )


def _whole_numbers(part: Part, ids: pd.Series, catalogue: pd.Index) -> pd.Series:
    """12.0 is 12, where the other rows or the catalogue show that ids are whole."""
    whole = ids.str.removesuffix(".0")
    is_decimal = ids.str.fullmatch(r"\d+\.0") & ~are_among(ids, catalogue)
    if not (are_among(whole[is_decimal], ids).any() or are_among(whole[is_decimal], catalogue).any()):
        return ids
    part.mention(f"{ITEM_ID} is written as a decimal in some rows; 12.0 is read as 12.")
    return ids.mask(is_decimal, whole)


def _rows_where(counts: pa.Table, chosen: np.ndarray) -> int:
    return int(counts["n"].to_numpy()[chosen].sum())


def _check_flags(part: Part, counts: pa.Table, found: dict[str, str], has: frozenset[str]) -> None:
    for name in (name for name in (CLICKED, RANDOM) if name in has):
        values = counts[name].to_numpy().astype(float)
        is_wrong = (values < 0) | (values % 1 > 0) | (values > (1 if name == RANDOM else np.inf))
        wrong = _rows_where(counts, is_wrong)
        if wrong:
            problem = part.error(f"'{found[name]}' is neither 1 nor 0, nor true or false, in {count(wrong, 'row')}.")
            raise Settleable(problem, flag=f"--column impressions.{name}=HEADER, or =none")
        blank = _rows_where(counts, np.isnan(values))
        if blank:
            part.note(f"'{found[name]}' is blank in {count(blank, 'row')}, and is read as 0 there.")


def _with_positions(part: Part, rows: Query, counts: pa.Table, header: str) -> tuple[Query, pa.Table, int]:
    """Counted from 1. A click with no position is what an outer join leaves of one without an impression."""
    positions = counts[POSITION].to_numpy().astype(float)
    is_clicked = counts[CLICKED].fill_null(0).to_numpy() > 0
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
    shift = int(np.nanmin(positions) == 0)
    if shift:
        _require_one_first_position(part, rows, header)
        part.mention(f"'{header}' counts from 0, so 0 is read as the first place.")
    rows = rows.then(
        f"SELECT * REPLACE ({POSITION}::INT + {shift} AS {POSITION}) FROM {{rows}} WHERE {POSITION} IS NOT NULL"
    )
    return rows, counts.filter(~is_blank), shift


def _ids(cells: Cells, encoded: pa.DictionaryArray, counts: pa.Table) -> pd.Series:
    """Of each spelling. They are checked once each, so a message can give counts, but no row."""
    spelled = encoded.dictionary.to_pandas()
    is_blank = np.append(spelled.isna() | spelled.astype("str").str.strip().isin(["", "\\N"]), True)
    blank = _rows_where(counts, is_blank[encoded.indices.fill_null(-1).to_numpy()])
    if blank:
        raise cells.part.error(f"{ITEM_ID} is blank in {count(blank, 'row')}. Fill it in, or remove those rows.")
    if spelled.dtype.kind == "f" and not ((spelled % 1 == 0) & (spelled.abs() < 2**53)).all():
        raise cells.part.error(f"{ITEM_ID} holds decimals, which are no exact ids. Store ids as text.")
    return (spelled.astype(np.int64) if spelled.dtype.kind == "f" else spelled).astype("str").str.strip()
