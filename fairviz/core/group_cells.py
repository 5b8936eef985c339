"""How a column of text names groups.

A JSON list such as `["Gold", "Leather"]` says exactly which groups are meant, and survives any file format, so the
readers write whatever they know for sure in that form. Other cells are split only where the column confirms it.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from fairviz.core.blanks import BLANKS

PIPE = "|"
MARKS = (PIPE, ";", ",")
# The user's answers, where a mark is in doubt.
SPLIT, WHOLE = "split", "whole"
# Under this share of a column's values, "Acme, Inc." and "Apex, Inc." are taken as the names that they are.
RARE = 0.05


class Separator(NamedTuple):
    """`mark` is None if each cell is one name. `doubt` is a cell that could as well be one name."""

    mark: str | None
    doubt: str | None = None


def separator_of(cells: pd.Series) -> Separator:
    values = pd.Series([cell for cell in cells.dropna().str.strip().unique() if _listed(cell) is None], dtype="str")
    for mark in MARKS:
        if values.str.contains(mark, regex=False).any() and (found := _judge(values, mark)).mark:
            return found
    return Separator(None)


def _judge(values: pd.Series, mark: str) -> Separator:
    """Only a part that several values share could join rows into a group by mistake."""
    parts = values.str.split(mark, regex=False).explode().str.strip().to_frame("name")
    by_value = parts.groupby(level=0)
    parts = parts.assign(before=by_value.cumcount(), after=by_value.cumcount(ascending=False))
    parts = parts[~parts["name"].isin(BLANKS)].reset_index(names="value")
    parts["is_alone"] = parts["before"] + parts["after"] == 0
    by_name = parts.groupby("name")
    parts["has_own_cell"] = by_name["is_alone"].transform("any")
    # Unlike "Official Store" or "Inc.", a group's name also stands alone, or moves about in the cell.
    parts["is_free"] = parts["has_own_cell"] | (by_name[["before", "after"]].transform("nunique") > 1).all(axis=1)
    shared = parts[(by_name["value"].transform("nunique") > 1) & ~parts["is_alone"]]
    doubtful = Separator(mark, values[shared["value"].iloc[0]] if len(shared) else None)
    if mark != PIPE:
        is_made_of_names = parts[~parts["is_alone"]].groupby("value")["has_own_cell"].agg(["all", "size"])
        is_usual = shared["value"].nunique() > RARE * len(values)
        return doubtful if is_usual or not is_made_of_names.query("all and size > 1").empty else Separator(None)
    # Programs join a list without spaces, and people write a name with them.
    if values.str.contains(r"\S\|\S").sum() >= values.str.contains(r"\s\|\s").sum():
        return Separator(mark) if shared.empty or shared["is_free"].any() else doubtful
    if not shared["is_free"].any():
        return Separator(None)
    return Separator(mark) if shared["is_free"].all() else doubtful


def names_in(cell: str, mark: str | None) -> list[str]:
    names = _listed(cell)
    if names is None:
        names = cell.split(mark) if mark else [cell]
    return [bare for name in names if (bare := name.strip()) not in BLANKS]


def _listed(cell: str) -> list[str] | None:
    try:
        names = json.loads(cell) if cell.startswith('["') else None
    except (ValueError, RecursionError):
        return None
    return names if names and all(isinstance(name, str) for name in names) else None


def as_cell(names: Iterable[str]) -> str:
    """Text that names exactly these groups, whatever the rest of its column holds."""
    kept = [name for name in dict.fromkeys(map(str.strip, names)) if name not in BLANKS]
    is_plain = len(kept) < 2 and not any(sign in name for name in kept for sign in (*MARKS, "["))
    return "".join(kept) if is_plain else json.dumps(kept, ensure_ascii=False)


def settled(cells: pd.Series, mark: str | None) -> pd.Series:
    return cells.map({cell: as_cell(names_in(cell, mark)) for cell in cells.unique()}).astype("str")
