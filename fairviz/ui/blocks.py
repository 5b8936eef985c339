"""Text on the pages. Anything that may hold a user's words goes through here, never through Markdown."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from fairviz.io.writing import to_csv
from fairviz.present.words.figures import Figure
from fairviz.ui import downloads

TABLE_ROWS = 500
_PERCENT = ("disparity", "bias", "_loss", "_share", "_reduction", "_gap")
_REACH = (
    "lists",
    "impressions",
    "other_before",
    "other_after",
    "reach",
    "due",
    "shortfall",
    "coverage",
    "other_coverage",
    "before",
    "after",
    "change",
    "most",
    "least",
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
}


def finding(text: str) -> None:
    st.html(f'<h1 class="fv-finding">{escape(text)}</h1>')


def text(words: str, *, quiet: bool = False) -> None:
    st.html(f'<p class="fv-text{" fv-quiet" * quiet}">{escape(words)}</p>')


def heading(title: str, explanation: str = "") -> None:
    st.html(f'<p class="fv-text"><b>{escape(title)}</b> <span class="fv-quiet">{escape(explanation)}</span></p>')


def notice(lines: str | Sequence[str], kind: str = "info") -> None:
    lines = [lines] if isinstance(lines, str) else lines
    if lines:
        items = "".join(f"<li>{escape(line)}</li>" for line in lines)
        body = escape(lines[0]) if len(lines) == 1 else f"<ul>{items}</ul>"
        st.html(f'<div class="fv-notice {kind}" role="{"alert" if kind == "error" else "note"}">{body}</div>')


def figures(cards: Sequence[Figure]) -> None:
    boxes = "".join(
        f'<div class="fv-figure" title="{escape(card.meaning)}">{escape(card.label)}<b>{escape(card.value)}</b>'
        f"<small>{escape(card.detail)}</small></div>"
        for card in cards
    )
    st.html(f'<div class="fv-figures">{boxes}</div>')


def text_table(frame: pd.DataFrame) -> None:
    """For cells that are already text. They wrap, where a grid would clip them."""
    head = "".join(f"<th>{escape(str(column))}</th>" for column in frame.columns)
    rows = "".join(
        "<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in frame.to_numpy()
    )
    st.html(f'<div class="fv-table"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>')


def table(
    frame: pd.DataFrame,
    *,
    total: int | None = None,
    key: str | None = None,
    on_pick: Callable[[int], None] | None = None,
    on_sort: Callable[[str], None] | None = None,
    buttons: Mapping[str, Callable[[int], None]] | None = None,
    height: int | None = None,
) -> None:
    """`on_pick`, and the callback of each of a row's `buttons`, get the row's index label, however the table is sorted.

    With a `total`, these are the first of that many rows. The browser then may not sort, search or download them as if
    they were all, and a click on a header goes to `on_sort`.
    """
    config, more = dict[str, Any](), dict[str, Any]()
    for column in map(str, frame.columns):
        label = _HEADINGS.get(column, column.replace("_", " "))
        if frame[column].dtype.kind == "f":
            is_share = any(mark in column for mark in _PERCENT)
            config[column] = st.column_config.NumberColumn(
                label, format="percent" if is_share else "%.1f" if column.startswith(_REACH) else "%.3g"
            )
        else:
            config[column] = st.column_config.Column(label, width=170 if "title" in column else None)

    def clicked(name: str, act: Callable[[int], None]) -> None:
        act(int(frame.index[st.session_state[name].row]))

    for number, (label, act) in enumerate((buttons or {}).items()):
        frame, name = frame.assign(**{f"action {number}": label}), f"{key}_button_{number}"
        config[f"action {number}"] = st.column_config.ButtonColumn("", key=name, on_click=partial(clicked, name, act))

    def picked() -> None:
        selection = st.session_state[str(key)].selection
        if on_sort and selection.columns:
            on_sort(selection.columns[0])
        elif on_pick and selection.rows:
            on_pick(int(frame.index[selection.rows[0]]))

    # A table whose columns can be selected does not sort itself.
    if modes := ["single-row"] * bool(on_pick) + ["single-column"] * (total is not None):
        more = {"on_select": picked, "selection_mode": modes}
    with st.container(key=None if total is None else f"partial_{key}"):
        st.dataframe(
            frame, hide_index=True, column_config=config, key=key, height=height or "auto", placeholder="", **more
        )
    if total is not None and total > len(frame):
        text(f"Showing the first {len(frame):,} of {total:,} rows. The download has them all.", quiet=True)


def download(label: str, make: Callable[[], pd.DataFrame], name: str, **more: Any) -> None:
    downloads.button(label, lambda: to_csv(make()), f"{name}.csv", **more)
