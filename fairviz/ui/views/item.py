"""Item: why one item is shown as much as it is, and what would change that."""

import numpy as np
import streamlit as st

from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.present.charts.causes import price_curve, waterfall
from fairviz.present.words import causes as words
from fairviz.present.words.verdicts import STANDARDISED
from fairviz.ui import blocks, controls, link, models, pairs, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY


def show() -> None:
    audit = session.audit()
    found = session.explain(audit, *pairs.chosen(audit))
    blocks.finding(words.headline(found), words.verdict(found), words.why_alike(found))
    blocks.notice(pairs.unknown(audit), "warning")
    blocks.text(words.why(found))
    blocks.figures(words.figures(found))
    left, right = st.columns([3, 2])
    with left:
        if found.causes and any(found.causes.values()):
            plot(waterfall(found), "causes", "The causes of the gap, in lists")
        blocks.notice(found.notes)
    with right:
        pickers.item_search(audit.dataset, audit.coverage)
        if len(found.price):
            blocks.heading("What would change it.", words.price(found, _wanted(found)))
            blocks.text(STANDARDISED, quiet=True)
        with st.container(horizontal=True):
            if found.pair is not None and audit.violates(np.array([found.pair]))[0] and audit.dataset.has_lists:
                pairs.button("Mend this pair", pairs.mend, audit, found.pair, type="primary")
            if found.causes:
                controls.button("What happens next?", _simulate, found, about=(found.item, found.rival))
            controls.button("See it on the map", _on_map, audit, found.item, about=found.item)
    priced = "the price of more lists, a rule that buys them, and " if len(found.price) else ""
    more = pickers.folded("item", f"More: {priced}all its look-alikes")
    if more:
        with more:
            if len(found.price):
                _price(found)
            _look_alikes(found)


def _simulate(found: Explanation) -> None:
    if found.rival is not None:
        pairs.follow_items(found.audit, [found.rival, found.item])
    state.put("sim_follow", True)
    session.go_to("simulate")


def _on_map(audit: Audit, item: int) -> None:
    pickers.choose_item(audit.dataset, item)
    state.put("after", False)
    session.go_to("item_map")


def _wanted(found: Explanation) -> int:
    fewest, most = found.price["lists"].iloc[[0, -1]].tolist()
    return min(max(state.get("wanted_lists") or (fewest + most) // 2, fewest), most)


def _price(found: Explanation) -> None:
    (fewest, most) = found.price["lists"].iloc[[0, -1]].tolist()
    wanted = _wanted(found)
    left, right = st.columns([3, 2])
    with left:
        plot(price_curve(found, wanted), "price", "The price of each number of lists")
    with right:
        controls.number("Lists to reach", fewest, most, state.bound("wanted_lists", wanted))
        if LIBRARY.accepts_uploads and not found.audit.audience:
            help_text = (
                "Opens a copy of the data in which the item must reach this many, and meets that at the least cost."
            )
            controls.button("Make it a rule", _make_rule, found, about=found.item, help=help_text)
        tables.download("Download the rule", lambda: found.rules(wanted), "rules")


def _make_rule(found: Explanation) -> None:
    name = f"{models.name_of_open_data().removesuffix(' with rules')} with rules"
    session.continue_with(models.add_copy(found.with_rule(_wanted(found)), name))
    session.end_errand()
    if found.pair is not None:
        pairs.follow(found.audit, found.pair)
    pickers.choose_item(found.audit.dataset, found.item)
    # The price counts whole lists, so the rule must too.
    state.borrow(method="boost", goal=link.RULES, rank_weight="flat")
    session.go_to("mitigate")


def _look_alikes(found: Explanation) -> None:
    table = words.look_alike_table(found)
    if len(table):
        blocks.heading("Its look-alikes,", "those furthest ahead first. Tick one to set it against that.")

        def set_against(other: int) -> None:
            pairs.explain(*found.audit.dataset.item_ids[[found.item, other]])

        pairs.named(table.head(tables.ROWS_SHOWN), "alike", total=len(table), on_pick=set_against, height=300)
