"""Grids of figures, whose rows can be ticked or acted on."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from fairviz.io.writing import to_csv
from fairviz.ui import blocks, changes, downloads

ROWS_SHOWN = 500
RowAction = Callable[[int], None]
_PERCENT = ("disparity", "bias", "_loss", "_share", "_reduction", "_gap")
_REACH = (
    *("lists", "impressions", "reach", "coverage", "other_coverage", "due", "shortfall", "most", "least"),
    *("before", "after", "other_before", "other_after", "change"),
)
_HEADINGS = {
    "alpha": "α",
    "beta": "β",
    "lambda": "λ",
    "similar_share": "share of pairs",
    "ndcg_loss": "NDCG loss",
    "ndcg_loss_low": "at least (95%)",
    "ndcg_loss_high": "at most (95%)",
    "trade_off": "trade-off T",
    "gini_after": "Gini after",
    "pareto": "Pareto",
    "coverage": "reach",
    "other_coverage": "its reach",
}
_TITLE_WIDTH = 170


def show(
    frame: pd.DataFrame,
    *,
    total: int | None = None,
    name: str = "",
    on_pick: RowAction | None = None,
    on_sort: Callable[[str], None] | None = None,
    buttons: Mapping[str, RowAction] | None = None,
    height: int | None = None,
) -> None:
    """`on_pick`, and the action of each of a row's `buttons`, get the row's index label, however the table is sorted.

    With a `total`, these are the first of that many rows. The browser then may not sort, search or download them as if
    they were all, and a click on a header goes to `on_sort`. A table with any of these needs a `name`.
    """
    config = {column: _column(column, frame[column]) for column in map(str, frame.columns)}
    modes = []
    if on_pick:
        modes.append("single-row")
    if total is not None:
        # A table whose columns can be selected does not sort itself.
        modes.append("single-column")

    def picked(selection: Any) -> None:
        if on_sort and selection.columns:
            on_sort(selection.columns[0])
        elif on_pick and selection.rows:
            on_pick(int(frame.index[selection.rows[0]]))

    def clicked(act: RowAction, click: Any) -> None:
        act(int(frame.index[click.row]))

    # Other rows make another table, so that a tick or a click stays with the row that it was on.
    rows = _identity(frame) if name else None
    shown = frame
    for label, act in (buttons or {}).items():
        key, note = changes.on_click(f"{name}_{label}", partial(clicked, act), rows)
        column = f"action: {label}"
        shown = shown.assign(**{column: label})
        # Pinned, or a narrow window would push them out of sight.
        config[column] = st.column_config.ButtonColumn(
            "", key=key, on_click=_pass_on, args=(key, note), pinned=True, width=28 + 6 * len(label)
        )
    selecting: dict[str, Any] = {}
    if modes:
        key, note = changes.on_click(name, lambda state: picked(state.selection), rows)
        selecting = {"key": key, "on_select": partial(_pass_on, key, note), "selection_mode": modes}
    with st.container(key=None if total is None else f"partial_{name}"):
        st.dataframe(shown, hide_index=True, column_config=config, height=height or "auto", placeholder="", **selecting)
    if total is not None and total > len(frame):
        blocks.text(f"Showing the first {len(frame):,} of {total:,} rows. The download has them all.", quiet=True)


def _pass_on(key: str, note: Callable[[Any], None]) -> None:
    note(st.session_state[key])


def _identity(frame: pd.DataFrame) -> bytes:
    """Of the rows and their order, whatever their figures."""
    return (
        pd.util.hash_pandas_object(frame.select_dtypes(exclude=["number", "bool"]).reset_index()).to_numpy().tobytes()
    )


def _column(name: str, cells: pd.Series) -> Any:
    label = _HEADINGS.get(name, name.replace("_", " "))
    if cells.dtype.kind != "f":
        return st.column_config.Column(label, width=_TITLE_WIDTH if "title" in name else None)
    if any(mark in name for mark in _PERCENT):
        return st.column_config.NumberColumn(label, format="percent")
    return st.column_config.NumberColumn(label, format="%.1f" if name.startswith(_REACH) else "%.3g")


def download(label: str, make: Callable[[], pd.DataFrame], name: str, **more: Any) -> None:
    downloads.button(label, lambda: to_csv(make()), f"{name}.csv", **more)
