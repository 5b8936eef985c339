"""The lesson on merit."""

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.fairness.merit.merit import DEMAND, NONE, RATING
from fairviz.fairness.settings import Settings
from fairviz.io.synthetic.examples import three_coffees
from fairviz.present.charts.lessons import coverage_with_pairs
from fairviz.present.words import findings, merit
from fairviz.ui import blocks, tables
from fairviz.ui.components import plot
from fairviz.ui.views.lessons.controls import kept
from fairviz.ui.views.lessons.examples import audit_of


def equal_or_in_proportion() -> None:
    left, right = st.columns([3, 2])
    with left:
        name = st.radio("Fair means", [NONE, DEMAND, RATING], format_func=merit.label, **kept("lesson_merit"))
        audit = audit_of(three_coffees(), alpha=0.1, merit=name)
        for pair in np.flatnonzero(audit.dataset.titles[audit.sides(np.arange(3))[0]] == "Espresso").tolist():
            evidence = merit.evidence_on(audit, pair) if name != NONE else "The paper's rule asks for equal reach."
            blocks.heading(
                "Unfair." if audit.violating[pair] else "Allowed.", f"{findings.pair_sentence(audit, pair)} {evidence}"
            )
        bought, liked = (Settings(merit=each).merit_in(audit.dataset) for each in (DEMAND, RATING))
        assert bought is not None and liked is not None
        columns = {"item": audit.dataset.titles, "buyers": bought.values.astype(int), "liked_share": liked.values}
        tables.show(pd.DataFrame(columns))
    with right:
        plot(
            coverage_with_pairs(audit, ["Flat white", "Espresso", "Instant"]), "proportion", "Coverage of three coffees"
        )
