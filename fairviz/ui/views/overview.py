"""Overview: the finding in one sentence, and how it depends on α and β."""

import math

import pandas as pd
import streamlit as st

from fairviz.fairness.audiences import own_pair_table, own_pairs
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import bias_grid
from fairviz.fairness.causes.shapley import length_follows_history
from fairviz.fairness.similarity.likeness import GROUP
from fairviz.fairness.similarity.pairs import PairFinder
from fairviz.present.charts.causes import reach_against
from fairviz.present.charts.overview import bias_heatmap, distance_histogram, long_tail, widest_pairs
from fairviz.present.words import causes, findings, likeness, merit
from fairviz.present.words.numbers import Figure
from fairviz.ui import blocks, controls, pairs, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.stops import PAIRS_AHEAD, share_stops

GRID_BETAS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.9)
GRID_SLOPES = (0.05, 0.1, 0.2, 0.5, 1, 2)


def show() -> None:
    with st.spinner("Auditing…"):
        audit = session.audit(recommended_only=state.get("recommended_only"))
    pair = audit.leading_pair
    blocks.finding(findings.lead(audit), findings.lead_evidence(audit), likeness.why_pair_is_alike(audit, pair))
    with st.container():
        _doubt(audit)
    blocks.text(f"{likeness.splits(audit)} {merit.whole_gap(audit)}")
    with st.container(horizontal=True, vertical_alignment="center"):
        if audit.violating_pairs and audit.dataset.has_lists:
            help_text = "Runs the default fix, within any limits that you have set."
            controls.button("Fix it", _fix, audit, type="primary", icon=":material/balance:", help=help_text)
        if pair is not None:
            pairs.button("Is it deserved?", _weigh, audit, pair, icon=":material/star_half:")
            pairs.button("Why?", pairs.explain_pair, audit, pair, icon=":material/help:")
            pairs.button("See this pair on the map", pairs.show_on_map, audit, pair, icon=":material/scatter_plot:")
        if audit.settings.recommended_only:
            blocks.text("Only items that are shown count here.", quiet=True)
    bias, violating, *others = findings.audit_figures(audit)
    blocks.figures([bias, *others])
    if pair is not None:
        blocks.heading("This gap and the widest others,", "each item once. Click one to see why.")
        figure = widest_pairs(audit, audit.varied_pairs(7, audit.believed, [pair]))
        plot(
            figure,
            "widest",
            "The reach of both items of the widest pairs",
            on_click=lambda items: pairs.explain(*audit.dataset.item_ids[items[::-1]]),
        )
    else:
        _long_tail(audit)
    blocks.text(f"{likeness.choice(audit)} {causes.whole_gap(audit)}", quiet=True)
    more = pickers.folded("overview", "More: every item's reach and its causes, other α and β, and the worst pairs")
    if more:
        with more:
            _more(audit, violating)
    blocks.notice(audit.notes)


def _doubt(audit: Audit) -> None:
    if audit.by_category and likeness.doubt(audit):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            blocks.notice(likeness.doubt(audit), "warning")
            controls.button("Compare within one category", state.put, "within", audit.by_category.column)


def _long_tail(audit: Audit) -> None:
    blocks.heading("Reach of each item.", f"{audit.n_items - audit.items_shown:,} are shown to no one.")
    plot(long_tail(audit.coverage, unit=audit.reach.unit), "long_tail", "Coverage of every item, most shown first")


def _more(audit: Audit, violating: Figure) -> None:
    finder = audit.settings.finder(audit.dataset)
    help_text = "Leave out pairs with an item that no one is shown. This changes the Overview alone."
    controls.switch("Count only items that are shown", state.bound("recommended_only"), help=help_text)
    blocks.figures([violating])
    tail, distances, grid = st.columns(3)
    if audit.violating_pairs:
        with tail:
            _long_tail(audit)
    if finder.total and audit.alike_by != GROUP:
        with distances:
            sampled = len(finder.sample) != finder.total
            blocks.heading("How alike items are.", "Blue is within α" + (" (a sample)." if sampled else "."))
            plot(distance_histogram(finder.sample, audit.alpha), "distances", "Histogram of pair distances")
        with grid:
            blocks.heading("Bias at other settings.", "Click a cell to use it.")
            _grid(audit, finder)
    if audit.causes:
        _causes(audit)
    if audit.violating_pairs and audit.audience:
        _own_pairs(audit)
    if audit.violating_pairs:
        weighted = ", with a lower place counted for less" if audit.rank_weight else ""
        blocks.heading(
            "The worst pairs,", f"each item once. Reach is the number of an item's {audit.reach.unit}s{weighted}."
        )
        pairs.table(audit, audit.varied_pairs(10), "worst")
        blocks.heading(
            "The items with most due.", "An item's due is the reach that it lacks beside its best shown look-alike."
        )
        pairs.named(pd.DataFrame(audit.most_due), "most_due")


def _weigh(audit: Audit, pair: int) -> None:
    pairs.follow(audit, pair)
    session.go_to("merit")


def _causes(audit: Audit) -> None:
    follows = length_follows_history(audit.dataset)
    tie = "" if follows is None else f"The rank correlation of length with history is {follows:.2f}. "
    blocks.heading(
        "Reach against length and history.", f"Likeness ignores length, and scores do not. {tie}Click an item."
    )
    for column, what in zip(st.columns(2), ["length", *(["history"] if follows is not None else [])], strict=False):
        with column:
            plot(
                reach_against(audit, what),
                what,
                f"Each item's reach against its {what}",
                on_click=lambda item: pairs.explain(audit.dataset.item_ids[item]),
            )


def _own_pairs(audit: Audit) -> None:
    own = own_pairs(audit)
    blocks.heading("Unfair for this audience only.", findings.for_audience_only(audit, own))
    if own.mask.any():
        pairs.named(own_pair_table(audit, own, 10), "own_pairs")
        tables.download("Download these pairs", lambda: own_pair_table(audit, own), "audience-pairs")


def _fix(audit: Audit) -> None:
    session.end_errand()
    state.reset(["method", "goal"] if state.get("goal") == "strict" else ["method"])
    pairs.follow_none()
    if audit.settings.recommended_only and audit.leading_pair is not None:
        pairs.follow(audit, audit.leading_pair)
    session.go_to("mitigate")


def _grid(audit: Audit, finder: PairFinder) -> None:
    stops = [share for share in share_stops(finder) if share * finder.total <= PAIRS_AHEAD]
    shares = [s for s in (0.0001, 0.001, 0.005, 0.01, 0.02) if s * finder.total >= 1 and s <= stops[-1] * 1.001]
    shares = shares if len(shares) > 2 else stops[:: math.ceil(len(stops) / 5)]
    name, levels = ("beta", GRID_BETAS) if audit.lipschitz is None else ("lipschitz", GRID_SLOPES)
    values = bias_grid(
        audit.reach, tuple(audit.settings.but({name: level, "alpha": 0}) for level in levels), tuple(shares)
    )

    def use(cell: list[int]) -> None:
        session.set_share(shares[cell[1]])
        state.put(name, levels[cell[0]])

    plot(
        bias_heatmap(values, shares, levels, "β" if name == "beta" else "L"),
        "bias_grid",
        "Bias for several values of α and β",
        on_click=use,
    )
