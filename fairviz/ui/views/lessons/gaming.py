"""The lesson on how a count can fall while the harm stays."""

import streamlit as st

from fairviz.fairness.audit import run_audit
from fairviz.fairness.named_pairs import text_of
from fairviz.fairness.settings import Settings
from fairviz.methods.boost.method import Boost
from fairviz.methods.flow.method import Flow
from fairviz.present.charts.tradeoffs import pair_bars
from fairviz.present.words import verdicts
from fairviz.ui import blocks
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY
from fairviz.ui.views.lessons.controls import kept, slider
from fairviz.ui.views.mitigate import LAMBDA_HELP
from fairviz.workspace.runs import Task, run_task


def count_against_harm() -> None:
    movies = LIBRARY.open("movies").dataset
    before = run_audit(movies, Settings(device="cpu"))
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
        result = run_task(movies, Task(before.settings, aims[aim]))
        blocks.heading(verdicts.pair_story(result))
        blocks.text(verdicts.verdict(result))
        blocks.text(movies.description, quiet=True)
    with right:
        plot(pair_bars(result, widest), "widest_pair", "Coverage of the widest pair, before and after")
    blocks.figures(verdicts.mitigation_figures(result))
