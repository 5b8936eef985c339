"""Compare, for a log: its last period against the earlier ones."""

import streamlit as st

from fairviz.fairness.comparing.timeline import PERIOD_DAYS
from fairviz.present.charts.comparisons import by_period
from fairviz.present.words import over_time as words
from fairviz.ui import blocks, pairs, pickers, session, state
from fairviz.ui.components import plot


def show() -> None:
    headline, periods = st.container(), list(PERIOD_DAYS)
    st.segmented_control("Every", periods, required=True, **state.bound("every", periods))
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
            blocks.download("Download the periods", lambda: timeline.periods, "periods")
            if len(opened := timeline.pairs_opened):
                blocks.heading("The pairs that opened.", f"Before is the mean of an earlier {timeline.every}.")
                pairs.named(opened.head(blocks.TABLE_ROWS), "opened", total=len(opened), height=300)
                blocks.download("Download the pairs", lambda: opened, "pairs-opened")
    blocks.notice(timeline.notes)
