"""Compare, for a log: its last period against the earlier ones."""

import streamlit as st

from fairviz.fairness.logs.timeline import PERIOD_DAYS
from fairviz.present.charts.comparisons import by_period
from fairviz.present.words import over_time as words
from fairviz.ui import blocks, controls, pairs, pickers, session, state, tables
from fairviz.ui.components import plot


def show() -> None:
    headline = st.container()
    controls.segments("Every", list(PERIOD_DAYS), state.bound("every"))
    with headline:
        with st.spinner("Counting…"):
            timeline = session.workspace().timeline(session.request())
        blocks.finding(words.headline(timeline))
        blocks.text(words.opened(timeline))
    plot(by_period(timeline), "periods", "Shortfall share by period")
    blocks.text(words.METHOD, quiet=True)
    if more := pickers.folded("compare", "More: every period, and the pairs that opened"):
        with more:
            blocks.text_table(words.table(timeline))
            tables.download("Download the periods", lambda: timeline.periods, "periods")
            if len(opened := timeline.pairs_opened):
                blocks.heading("The pairs that opened.", f"Before is the mean of an earlier {timeline.every}.")
                pairs.named(opened.head(tables.ROWS_SHOWN), "opened", total=len(opened), height=300)
                tables.download("Download the pairs", lambda: opened, "pairs-opened")
    blocks.notice(timeline.notes)
