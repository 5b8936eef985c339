"""The other columns of `items` and `users`, as text in which no group is lost or made up."""

import ast
import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd

from fairviz.core.blanks import BLANKS
from fairviz.core.group_cells import MARKS, SPLIT, WHOLE, as_cell, names_in, separator_of, settled
from fairviz.core.schema import TITLE
from fairviz.core.table import Table
from fairviz.core.text import count, examples, plain
from fairviz.io.readers.cells import Cells, without_thousands_points
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.nested import CONTAINERS

_NUMBER = r"[-+]?\d*([.,]\d{3})*[.,]?\d+\s*%?"
# Three digits after a comma could be thousands.
_DECIMAL_COMMA = r"[-+]?\d+(,\d\d?|,\d{4,})?\s*%?"
_THOUSANDS_POINTS = r"0|[-+]?[1-9]\d{0,2}(\.\d{3})*"
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def read_details(cells: Cells, *used: str | None) -> pd.DataFrame:
    frame = cells.part.frame
    columns = {header: _as_text(cells, frame[header]) for header in cells.others(*used)}
    if not cells.choices.decimal:
        columns |= _with_thousands_settled(cells, columns)
    return with_answers(pd.DataFrame(columns, frame.index), cells.role, cells.choices)


def _with_thousands_settled(cells: Cells, columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Beside a column with decimal commas, one that has only numbers such as 553 and 1.845 counts thousands."""

    def holds_only(text: pd.Series, pattern: str, mark: str) -> bool:
        return bool(text.str.contains(mark, regex=False).any() and _filled(text).str.fullmatch(pattern).all())

    written = {header: text for header, text in columns.items() if cells.part.frame[header].dtype.kind not in "fiub"}
    if not any(holds_only(text, _DECIMAL_COMMA, ",") for text in written.values()):
        return {}
    grouped = {header: text for header, text in written.items() if holds_only(text, _THOUSANDS_POINTS, ".")}
    if grouped:
        cells.part.note(f"it has decimal commas, so the points in {examples(grouped)} are taken to mark thousands.")
    return {header: without_thousands_points(text) for header, text in grouped.items()}


def _filled(text: pd.Series) -> pd.Series:
    return text.str.strip().loc[lambda cell: ~cell.isin(BLANKS)]


def _as_text(cells: Cells, column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        if (column.abs() >= 2 ** (np.finfo(column.to_numpy(na_value=np.nan).dtype).nmant + 1)).any():
            cells.part.note(
                f"'{column.name}' holds long numbers as decimals, so some may have merged. Store them as text."
            )
        else:
            # pandas makes decimals of whole numbers once one is missing.
            column = column.astype("Int64")
    is_stored_as_number = column.dtype.kind in "fiub"
    if column.dtype == object:
        column = pd.Series([_flat(cell) for cell in column], column.index, name=column.name)
    text = column.astype("str").fillna("")
    filled = _filled(text)
    if cells.choices.decimal and _are_written_numbers(filled, is_stored_as_number):
        return _with_decimal_points(text, cells.choices.decimal)
    if filled.str.fullmatch(r"(?s)\[[^{}]*\]").sum() > len(filled) / 2:
        return text.map({cell: as_cell(_printed_list(cell.strip())) for cell in text.unique()}).astype("str")
    return settled(text, " ") if str(column.name).endswith(":token_seq") else text


def _are_written_numbers(filled: pd.Series, is_stored_as_number: bool) -> bool:
    return not is_stored_as_number and bool(filled.str.fullmatch(_NUMBER).all())


def _with_decimal_points(text: pd.Series, decimal: str) -> pd.Series:
    """The user's answer is applied now, since a merit is read from this text later."""
    if decimal == ".":
        return text.str.replace(r",(\d{3})", r"\1", regex=True)
    return without_thousands_points(text).str.replace(",", ".")


def _flat(cell: object) -> str:
    if isinstance(cell, CONTAINERS | set):
        return as_cell(name for entry in cell for name in names_in(_flat(entry), None))
    return "" if pd.isna(cell) else str(cell)


def _printed_list(cell: str) -> list[str]:
    """As JSON, Python, numpy or Spark print one."""
    if cell[:1] + cell[-1:] != "[]":
        return [cell]
    with suppress(ValueError, RecursionError):
        return names_in(_flat(json.loads(cell, parse_int=str, parse_float=str)), None)
    with suppress(ValueError, SyntaxError):
        if re.match(r"""[\[\s]+(np\.str_\()?['"]""", cell):
            return [ast.literal_eval(name) for name in _QUOTED.findall(cell)] or [cell]
    return cell[1:-1].split(None if re.fullmatch(r"[\d\s]*", cell[1:-1]) else ",")


def with_answers(frame: pd.DataFrame, role: str, choices: Choices) -> pd.DataFrame:
    """Applies `--column items.material=split` or `=whole`."""
    answers = {plain(key): answer for key, answer in choices.columns.items() if answer in (SPLIT, WHOLE)}
    for header in frame.columns:
        answer = answers.get(plain(f"{role}.{header}"))
        if answer:
            present = (mark for mark in MARKS if frame[header].str.contains(mark, regex=False).any())
            mark = separator_of(frame[header]).mark or next(present, None)
            frame = frame.assign(**{header: settled(frame[header], mark if answer == SPLIT else None)})
    return frame


def one_row_each(table: Table, key: str) -> Table:
    """Rows of one id give it all their groups, unless their titles show that they are rival records."""
    frame = table.frame
    repeats = frame.duplicated(key)
    if not repeats.any():
        return table
    rows = frame[frame.duplicated(key, keep=False)]
    kept = frame[~repeats].copy()
    if TITLE in frame:
        rivals = rows[TITLE].replace("", None).groupby(rows[key].to_numpy()).transform("nunique") > 1
        ids = rows[key][rivals].unique()
        if len(ids):
            table.note(
                f"{count(len(ids), 'id')} in rows with different titles, of which the first is used: {examples(ids)}."
            )
        rows = rows[~rivals]
    differing = [header for header, sizes in rows.groupby(key).nunique().items() if header != TITLE and sizes.max() > 1]
    for header in differing:
        kept[header] = kept[key].map(_gathered(rows[header], rows[key], frame[header])).fillna(kept[header])
    ids = rows[key].unique()
    if len(ids):
        outcome = f"has all its values of {examples(differing)}" if differing else "counts once"
        table.note(f"{count(len(ids), 'id')} in several rows: {examples(ids)}. Each {outcome}.")
    table.frame = kept
    return table


def _gathered(cells: pd.Series, ids: pd.Series, column: pd.Series) -> pd.Series:
    mark, doubt = separator_of(column)
    by_id = cells.groupby(ids.to_numpy())
    if mark and doubt:
        # Joined by the mark in doubt, so that the question stays open.
        return by_id.agg(lambda each: mark.join(name for cell in each.unique() for name in names_in(cell, None)))
    return by_id.agg(lambda each: as_cell(name for cell in each for name in names_in(cell, mark)))
