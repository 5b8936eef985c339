"""Compare, for a log: its last period against the earlier ones, or the arms of a test."""

import streamlit as st

from fairviz.core.text import plain, short
from fairviz.fairness.logs.timeline import PERIOD_DAYS
from fairviz.present.charts.comparisons import by_period
from fairviz.present.words import over_time as words
from fairviz.ui import blocks, controls, pairs, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.internals import DeltaGenerator
from fairviz.ui.views import arms


def show() -> None:
    headline = st.container()
    log = session.dataset().log
    assert log is not None
    columns = log.arm_columns
    column = next((name for name in columns if plain(name) == plain(state.get("arms"))), "")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if columns:
            splits = {"": "Time"} | {name: f"The arms in “{short(name, 30)}”" for name in columns}
            controls.select("Split the log by", splits, state.bound("arms", column), width=260)
        if not column:
            controls.segments("Every", list(PERIOD_DAYS), state.bound("every"))
    if state.get("arms") and not column:
        blocks.notice(f"The link names the column '{short(state.get('arms'))}', which has no arms here.", "warning")
    if column:
        arms.show(column, headline)
    else:
        _periods(headline)


def _periods(headline: DeltaGenerator) -> None:
    with headline:
        with st.spinner("Counting…"):
            timeline = session.workspace().timeline(session.request())
        blocks.finding(words.headline(timeline))
        blocks.text(" ".join(words.details(timeline)))
    plot(by_period(timeline), "periods", "Shortfall share by period")
    blocks.text(words.METHOD, quiet=True)
    more = pickers.folded("compare", "More: every period, and the pairs that widened")
    if more:
        with more:
            blocks.text_table(words.table(timeline))
            tables.download("Download the periods", lambda: timeline.periods, "periods")
            opened = timeline.pairs_opened
            if len(opened):
                blocks.heading("The pairs that widened.", f"Before is the mean of an earlier {timeline.every}.")
                pairs.named(opened.head(tables.ROWS_SHOWN), "opened", total=len(opened), height=300)
                tables.download("Download the pairs", lambda: opened, "pairs-opened")
    blocks.notice(timeline.notes)
