"""The rules table: which items are blocked or pinned, and bounds on their reach."""

import numpy as np
import pandas as pd

from fairviz.core.schema import BLOCKED, ITEM_ID, MAX_REACH, MIN_REACH, PINNED, RULE_COLUMNS
from fairviz.core.table import Table
from fairviz.core.text import examples
from fairviz.io.readers import names
from fairviz.io.readers.cells import Cells

# Spreadsheets save a truth value in their own language.
_ANSWERS = {
    **dict.fromkeys(
        ["1", "1.0", "1,0", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero", "vero", "waar"], 1.0
    ),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"], 0.0),
    **dict.fromkeys(["", "nan", "na", "null", "none", "\\n"], np.nan),
}


def read_rules(cells: Cells) -> Table:
    """One row an item, with all four columns as numbers. What is not said is NaN."""
    part = cells.part
    key = cells.require(ITEM_ID, names.ANY_ID, position=0)
    headers = {rule: header for rule in RULE_COLUMNS if (header := cells.find(rule))}
    if not headers:
        raise cells.ask(BLOCKED, f"it has none of {', '.join(RULE_COLUMNS)}, only {examples(cells.headers, 8)}.")
    cells.note_unused(cells.others(key, *headers.values()))
    frame = pd.DataFrame({ITEM_ID: cells.ids(part.frame[key], ITEM_ID)} | dict.fromkeys(RULE_COLUMNS, np.nan))
    for rule, header in headers.items():
        frame[rule] = (_switches if rule in (BLOCKED, PINNED) else _reaches)(cells, part.frame[header], rule)
    by_item = frame.groupby(ITEM_ID, sort=False)
    for rule, disagrees in (by_item.nunique() > 1).items():
        if disagrees.any():
            raise part.error(
                f"its rows disagree on {rule} for {examples(disagrees.index[disagrees])}. Keep one of each."
            )
    return _without_conflicts(Table(by_item.first().reset_index(), part.source, part.notes))


def _switches(cells: Cells, column: pd.Series, rule: str) -> pd.Series:
    words = column.astype("str").fillna("").str.strip().str.casefold()
    unclear = ~words.isin(_ANSWERS)
    if unclear.any():
        problem = f"{rule} is {examples(column[unclear], 1)}. Write 1 or true, 0 or false, or leave it blank."
        raise cells.part.error(problem, unclear.idxmax())
    return words.map(_ANSWERS).astype(float)


def _reaches(cells: Cells, column: pd.Series, rule: str) -> pd.Series:
    values = pd.Series(cells.numbers(column, rule), column.index, float)
    values = values.mask((values == np.inf) & (rule == MAX_REACH))
    wrong = values.notna() & ((values < 0) | (values % 1 != 0))
    if wrong.any():
        problem = (
            f"{rule} is {examples(column[wrong], 1)}. Reach counts lists, so write a whole number, or leave it blank."
        )
        raise cells.part.error(problem, wrong.idxmax())
    return values


def _without_conflicts(table: Table) -> Table:
    """Conflicts that show only beside the lists are found when a method runs."""
    frame = table.frame
    blocked = frame[BLOCKED] == 1
    conflicts = {
        "both blocked and pinned": blocked & (frame[PINNED] == 1),
        "blocked, yet with a min_reach": blocked & (frame[MIN_REACH] > 0),
        "min_reach above max_reach": frame[MIN_REACH] > frame[MAX_REACH],
    }
    found = [f"{what}: {examples(frame[ITEM_ID][rows])}" for what, rows in conflicts.items() if rows.any()]
    if found:
        raise table.error(f"its rules conflict ({'; '.join(found)}). Drop one rule of each item.")
    return table
