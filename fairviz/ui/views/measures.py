"""Measures: the few to trust on this data, then all of them with their limits."""

from itertools import product

import pandas as pd
import streamlit as st

from fairviz.fairness.measuring import JointMeasures, catalogue_caveat
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.metrics.frontier import ACCURACIES, FAIRNESSES
from fairviz.present.charts.measures import frontier_plot, lorenz_curve, measures_against_k, range_tracks
from fairviz.present.words import trust, verdicts
from fairviz.present.words.findings import among
from fairviz.present.words.measures import (
    ADVICE,
    agreement,
    concentration,
    limits_that_apply,
    measures_table,
    why_less_fair,
)
from fairviz.present.words.relevance import AXES, relevance_limits, relevance_table
from fairviz.ui import blocks, controls, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.workspace.request import Request

K_VALUES = (1, 2, 3, 5, 10, 15, 20)
FRONTIERS = {f"{one}_{other}": (one, other) for one, other in product(ACCURACIES, FAIRNESSES)}


def show() -> None:
    headline = st.container()
    workspace = session.workspace()
    request = session.request()
    request = request.but(vocd=request.vocd and session.likeness() is not None)
    result = None
    if session.likeness():
        result = pickers.after_switch("Compare with the lists after")
    old = result.before.reach if result else workspace.reach(request)
    new = result.after.reach if result else None
    after = None
    with headline, st.spinner("Measuring…"):
        if result:
            before, after = workspace.measures_around(request, result)
        else:
            before = workspace.measures(request)
    with headline:
        blocks.finding(among(request.settings.audience) + concentration(old), trust.advice(before))
        blocks.figures(trust.trusted(before, after))
        if result and after:
            blocks.text(f"After {result.title}: {agreement(before, after, result.bias_reduction)}")
            blocks.text(why_less_fair(before, after) if verdicts.helps(result) else "", quiet=True)

    blocks.heading("Lorenz curve.", "The further it sags, the less equal.")
    plot(lorenz_curve(old.coverage, new.coverage if new else None), "lorenz", "Lorenz curve of coverage")
    more = pickers.folded("measures", "More: DPFR's frontier, and every measure with its limits")
    if more:
        with more:
            _more(request, before, after)


def _more(request: Request, before: Measures, after: Measures | None) -> None:
    dataset = session.dataset()
    _frontier(before, after)
    if session.likeness():
        help_text = "The authors count all pairs, with β = 0."
        controls.switch("VoCD uses the sidebar's α and β", state.bound("vocd"), help=help_text)
    nine = measures_table(before, after)
    joint = relevance_table(before, after)
    joint_limits = relevance_limits(before)
    with st.expander("The nine exposure measures, and their limits on this data"):
        blocks.heading(
            "From the unfairest to the fairest possible lists.",
            "Right is fairer. Arrows give each number's own direction.",
        )
        if before.ranges:
            plot(range_tracks(before, after), "ranges", "Each measure on its achievable range")
        else:
            blocks.notice("The achievable ranges are known only for lists of one length, and two or more items.")
        blocks.heading("Original and corrected.", ADVICE)
        tables.show(nine)
        limits = dict.fromkeys([*catalogue_caveat(dataset), *limits_that_apply(before)])
        blocks.notice([limit for limit in limits if limit not in joint_limits])
    if not joint.empty:
        with st.expander("The relevance-aware measures, and their limits on this data"):
            tables.show(joint, height=402)
            blocks.notice(joint_limits)
    with st.expander("Other list lengths"):
        _against_k(request, before.k)
    tables.download("Download the measures", lambda: pd.concat([nine, joint]), "measures")


def _frontier(before: Measures, after: Measures | None) -> None:
    if not isinstance(before, JointMeasures) or before.frontier is None:
        why = before.reasons.get("DPFR", "It needs test, as all the relevance-aware measures do.")
        return blocks.heading("There is no DPFR.", why)
    axes = FRONTIERS.get(state.get("frontier")) or next(iter(FRONTIERS.values()))
    blocks.heading(f"DPFR is {before.dpfr(*axes):.3f},", "the distance to the middle of the best possible trade-offs.")
    figure = frontier_plot(before, after if isinstance(after, JointMeasures) else None, *axes)
    plot(figure, "frontier", "The lists against the frontier of accuracy and fairness")
    names = {name: " and ".join(AXES[each] for each in both) for name, both in FRONTIERS.items()}
    controls.select("Its two measures", names, state.bound("frontier"), label_visibility="collapsed")


def _against_k(request: Request, k: int) -> None:
    by_k = session.workspace().measures_by_k(request, (*K_VALUES, k))
    if not by_k:
        return blocks.text("The log has no position.")
    for column, corrected in zip(st.columns(2), (False, True), strict=True):
        with column:
            blocks.heading(
                f"{'Corrected' if corrected else 'Original'} measures against k.", "For the lists as they are."
            )
            plot(
                measures_against_k(by_k, corrected=corrected),
                f"by_k_{corrected}",
                "The measures for other list lengths",
            )
