"""The lesson on how a count can fall while the harm stays."""

import streamlit as st

from fairviz.fairness.changes.named_pairs import text_of
from fairviz.methods.boost.method import Boost
from fairviz.methods.flow.method import Flow
from fairviz.present.charts.tradeoffs import pair_bars
from fairviz.present.words import verdicts
from fairviz.ui import blocks
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY
from fairviz.ui.views.lessons.controls import kept, slider
from fairviz.ui.views.mitigate import LAMBDA_HELP
from fairviz.workspace.request import Request


def count_against_harm() -> None:
    movies = LIBRARY.open("movies")
    before = movies.audit(Request())
    widest = int(before.worst_pairs(1)[0])
    left, right = st.columns(2)
    with left:
        lam = slider("λ: how much fairness counts", [0, 0.125, 0.25, 0.5, 1], 0, "lesson_gamed", LAMBDA_HELP)
        aims = {
            "The count (Flow)": Flow(lam=float(lam)),
            "The shortfall (Boost)": Boost(lam=float(lam)),
            "Mend this pair": Boost(pairs=text_of(before, widest)),
        }
        aim = st.radio("What to aim at", list(aims), **kept("gaming_aim"))
        result = movies.fix(Request.of(before.settings, aims[aim]))
        blocks.heading(verdicts.pair_story(result, widest))
        blocks.text(verdicts.verdict(result))
        blocks.text(movies.dataset.description, quiet=True)
    with right:
        plot(pair_bars(result, widest), "widest_pair", "Coverage of the widest pair, before and after")
    blocks.figures(verdicts.main_figures(result))
