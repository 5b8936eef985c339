"""Compare, for a log of an A/B test."""

import streamlit as st

from fairviz.present.charts.comparisons import by_arm
from fairviz.present.words import arms as words
from fairviz.ui import blocks, pairs, pickers, session, tables
from fairviz.ui.components import plot
from fairviz.ui.internals import DeltaGenerator


def show(column: str, headline: DeltaGenerator) -> None:
    with headline:
        with st.spinner("Counting…"):
            found = session.workspace().arms(session.request().but(arms=column))
        blocks.finding(words.headline(found), *words.details(found))
        blocks.notice(found.notes[:1] if found.users_in_several else [], "warning")
    plot(by_arm(found), "arms", "Shortfall share by arm")
    blocks.text_table(words.differences_table(found))
    blocks.text(words.METHOD, quiet=True)
    more = pickers.folded("compare", "More: every arm, and the pairs whose gap narrowed or widened")
    if more:
        with more:
            blocks.text_table(words.table(found))
            tables.download("Download the arms", lambda: found.arms, "arms")
            for verb, moved in (("narrowed", found.pairs_closed), ("widened", found.pairs_opened)):
                if len(moved):
                    blocks.heading(
                        f"The pairs that {verb}.", "Before is the baseline, and after is scaled to its size."
                    )
                    pairs.named(moved.head(tables.ROWS_SHOWN), verb, total=len(moved), height=300)
                    tables.download(f"Download the pairs that {verb}", moved.copy, f"pairs-{verb}")
    blocks.notice(found.notes[1:] if found.users_in_several else found.notes)
