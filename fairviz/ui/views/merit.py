"""Merit: whether the gaps are deserved."""

from functools import partial

import numpy as np
import streamlit as st

from fairviz.fairness.audit import Audit
from fairviz.fairness.merit.clicks import Clicks
from fairviz.fairness.merit.desert import DESERVED, FAIR
from fairviz.present.charts.merit import drawable_pairs, drawn_pairs, reach_against_merit
from fairviz.present.words import findings, likeness, merit
from fairviz.ui import blocks, pairs, pickers, session, tables
from fairviz.ui.components import plot

HOW = (
    "A lesser item is due less: (1 − β) times its look-alike's reach, times its ratio of merit. That ratio is "
    "estimated, so a verdict needs its whole 90% interval on one side. A point can lie outside the band "
    "and still be undecided."
)


def show() -> None:
    audit = session.audit()
    desert = audit.desert
    followed = pairs.in_focus(audit)
    if not desert.pairs[DESERVED:].any():
        return blocks.finding(findings.headline(audit))
    if desert.merit is None:
        blocks.finding(merit.CANNOT_TELL)
        return blocks.text("Add train, with ratings if you have them, or a column of items such as a conversion rate.")
    pair = next(each for each in (followed, audit.leading_pair, int(desert.verdicts.argmax())) if each is not None)
    blocks.finding(
        findings.pair_sentence(audit, pair), merit.evidence_on(audit, pair), likeness.why_pair_is_alike(audit, pair)
    )
    blocks.notice(pairs.stand_in(audit), "warning")
    with st.container(horizontal=True, vertical_alignment="center"):
        blocks.text(f"{merit.evidence_needed(audit, pair)} {merit.caveat(desert.merit)}", quiet=True)
        pairs.button("Why?", pairs.explain_pair, audit, pair)
        if audit.violates(np.array([pair]))[0] and audit.dataset.has_lists:
            pairs.button("Mend this pair", pairs.mend, audit, pair)
    blocks.figures(merit.gap_figures(audit))
    n_drawable = len(drawable_pairs(audit))
    if n_drawable:
        n_drawn = len(drawn_pairs(audit))
        sample = f" An even sample: {n_drawn:,} of {n_drawable:,} pairs." if n_drawn < n_drawable else ""
        blocks.heading("Reach against merit.", f"Click a pair to read its evidence.{sample}")
        figure = reach_against_merit(audit, pair)
        plot(
            figure,
            "merit",
            "Each pair's ratio of reach against its ratio of merit",
            on_click=partial(pairs.follow_items, audit),
        )
    blocks.text(merit.on_clicks(audit), quiet=True)
    more = pickers.folded("merit", "More: how a verdict is reached, and the pairs under each")
    if more:
        with more:
            _more(audit)


def _more(audit: Audit) -> None:
    blocks.text(HOW)
    names = merit.verdict_names(audit.desert.merit)
    for verdict in (each for each in names if each != FAIR and audit.desert.pairs[each]):
        blocks.heading(f"The widest of those that are {names[verdict]}.")
        table = audit.verdict_table(audit.widest(np.flatnonzero(audit.desert.verdicts == verdict), 5))
        columns = [prefix + name for prefix in ("", "other_") for name in ("item_id", "title", "coverage", "merit")]
        pairs.named(table[columns], f"verdict_{verdict}")
    tables.download("Download every verdict", audit.violations, "verdicts")
    if isinstance(audit.desert.merit, Clicks):
        plan = audit.experiment()
        if len(plan):
            blocks.heading(
                "An experiment that would settle the rest.",
                "Show each item this often, to random users in random places.",
            )
            pairs.named(
                plan.head(tables.ROWS_SHOWN),
                "plan",
                total=len(plan),
                height=250,
            )
            tables.download("Download the experiment", lambda: plan, "experiment")
