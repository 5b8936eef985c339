"""Text on the pages. Anything that may hold a user's words goes through here, never through Markdown."""

from collections.abc import Sequence
from html import escape

import pandas as pd
import streamlit as st

from fairviz.core.table import weighty
from fairviz.present.words.numbers import Figure
from fairviz.ui.wording import in_controls


def _safe(words: str) -> str:
    return escape(in_controls(words))


def finding(headline: str, *evidence: str) -> None:
    """The headline has room for two lines."""
    st.html(f'<h1 class="fv-finding">{escape(headline)}</h1>')
    if any(evidence):
        beneath(*evidence)


def beneath(*evidence: str) -> None:
    st.html(f'<p class="fv-text fv-evidence">{_safe(" ".join(filter(None, evidence)))}</p>')


def text(words: str, *, quiet: bool = False) -> None:
    classes = "fv-text fv-quiet" if quiet else "fv-text"
    st.html(f'<p class="{classes}">{_safe(words)}</p>')


def heading(title: str, explanation: str = "") -> None:
    st.html(f'<p class="fv-text"><b>{_safe(title)}</b> <span class="fv-quiet">{_safe(explanation)}</span></p>')


def notice(lines: str | Sequence[str], kind: str = "info") -> None:
    """Routine notes are left to the Data page."""
    lines = [line for line in weighty([lines] if isinstance(lines, str) else lines) if line]
    if not lines:
        return
    items = "".join(f"<li>{_safe(line)}</li>" for line in lines)
    body = _safe(lines[0]) if len(lines) == 1 else f"<ul>{items}</ul>"
    role = "alert" if kind == "error" else "note"
    st.html(f'<div class="fv-notice {kind}" role="{role}">{body}</div>')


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
