"""Overview: the finding in one sentence, and how it depends on α and β."""

import math

import pandas as pd
import streamlit as st

from fairviz.fairness.audiences import own_pair_table, own_pairs
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import bias_grid
from fairviz.fairness.similarity.pairs import PairFinder, pair_finder
from fairviz.present.charts.overview import bias_heatmap, distance_histogram, long_tail
from fairviz.present.words import findings
from fairviz.ui import blocks, pairs, session, state
from fairviz.ui.components import plot
from fairviz.ui.stops import PAIRS_AHEAD, share_stops

GRID_BETAS, GRID_SLOPES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.9), (0.05, 0.1, 0.2, 0.5, 1, 2)


def show() -> None:
    with st.spinner("Auditing…"):
        audit = session.audit(recommended_only=state.get("recommended_only"))
    dataset, finder = audit.dataset, pair_finder(audit.dataset, audit.settings.device)
    blocks.finding(findings.headline(audit))
    with st.container(horizontal=True, vertical_alignment="center"):
        if audit.violating_pairs:
            st.button(
                "See this pair on the map",
                on_click=lambda: pairs.show_on_map(audit, audit.worst_pairs(1)[0]),
                icon=":material/scatter_plot:",
            )
            st.button("Fix it", on_click=_fix, args=(audit,), type="primary", icon=":material/balance:")
        help_text = "Leave out pairs with an item that no one is shown. This changes the Overview alone."
        st.toggle("Count only items that are shown", help=help_text, **state.bound("recommended_only"))
    blocks.figures(findings.audit_figures(audit))

    tail, distances, grid = st.columns(3)
    with tail:
        blocks.heading("Reach of each item.", f"{dataset.n_items - audit.items_shown:,} are shown to no one.")
        plot(long_tail(audit.coverage), "long_tail", "Coverage of every item, most shown first")
    if finder.total:
        with distances:
            sampled = len(finder.sample) != finder.total
            blocks.heading("How alike items are.", "Blue is within α" + (" (a sample)." if sampled else "."))
            plot(distance_histogram(finder.sample, audit.alpha), "distances", "Histogram of pair distances")
        with grid:
            blocks.heading("Bias at other settings.", "Click a cell to use it.")
            _grid(audit, finder)
    if audit.violating_pairs and audit.audience:
        _own_pairs(audit)
    if audit.violating_pairs:
        weighted = ", with a lower place counted for less" if audit.rank_weight else ""
        blocks.heading(
            "The worst pairs,", f"each item once. Coverage is the number of lists that hold an item{weighted}."
        )
        pairs.table(audit, audit.varied_pairs(10), "worst")
        blocks.heading(
            "The items with most due.", "An item's due is the lists that it lacks beside its best shown look-alike."
        )
        blocks.table(pd.DataFrame(audit.most_due).drop(columns="item_id"))
    blocks.notice(audit.notes)


def _own_pairs(audit: Audit) -> None:
    own = own_pairs(audit)
    blocks.heading("Unfair for this audience only.", findings.for_audience_only(audit, own))
    if own.mask.any():
        blocks.table(own_pair_table(audit, own, 10).drop(columns=["item_id", "other_item_id"]))
        blocks.download("Download these pairs", lambda: own_pair_table(audit, own), "audience-pairs")


def _fix(audit: Audit) -> None:
    state.update(method=None, pair=None, goal="budget" if state.get("goal") == "budget" else "lambda")
    if audit.settings.recommended_only:
        pairs.follow(audit, audit.worst_pairs(1)[0])
    session.go_to("mitigate")


def _grid(audit: Audit, finder: PairFinder) -> None:
    stops = [share for share in share_stops(finder) if share * finder.total <= PAIRS_AHEAD]
    shares = [s for s in (0.0001, 0.001, 0.005, 0.01, 0.02) if s * finder.total >= 1 and s <= stops[-1] * 1.001]
    shares = shares if len(shares) > 2 else stops[:: math.ceil(len(stops) / 5)]
    name, levels = ("beta", GRID_BETAS) if audit.lipschitz is None else ("lipschitz", GRID_SLOPES)
    values = bias_grid(
        audit.reach, tuple(audit.settings.but({name: level, "alpha": 0}) for level in levels), tuple(shares)
    )
    plot(
        bias_heatmap(values, shares, levels, "β" if name == "beta" else "L"),
        "bias_grid",
        "Bias for several values of α and β",
        on_click=lambda cell: state.update(alpha=None, share=shares[cell[1]], **{name: levels[cell[0]]}),
    )
