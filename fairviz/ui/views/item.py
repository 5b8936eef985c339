"""Item: why one item is shown as much as it is, and what would change that."""

import numpy as np
import streamlit as st

from fairviz.fairness.audit import Audit
from fairviz.fairness.explaining.result import Explanation, explain_item
from fairviz.present.charts.causes import price_curve, waterfall
from fairviz.present.words import causes as words
from fairviz.present.words.verdicts import STANDARDISED
from fairviz.ui import blocks, changes, models, pairs, pickers, session, state
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY
from fairviz.workspace.workspace import Workspace


def show() -> None:
    audit = session.audit()
    found = explain_item(audit, *pairs.chosen(audit))
    blocks.finding(f"{words.headline(found)} {words.verdict(found)}")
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
                st.button("Mend this pair", on_click=pairs.mend, args=(audit, found.pair), type="primary")
            if found.causes:
                st.button("What happens next?", on_click=session.go_to, args=("simulate",))
            st.button("See it on the map", on_click=_on_map, args=(audit, found.item))
    priced = "the price of more lists, a rule that buys them, and " * bool(len(found.price))
    if more := pickers.folded("item", f"More: {priced}all its look-alikes"):
        with more:
            if len(found.price):
                _price(found)
            _look_alikes(found)


def _on_map(audit: Audit, item: int) -> None:
    pickers.choose_item(audit.dataset, item)
    state.put("after", False)
    session.go_to("item_map")


def _wanted(found: Explanation) -> int:
    fewest, most = found.price["lists"].iloc[[0, -1]].tolist()
    return min(max(state.get("wanted_lists") or (fewest + most) // 2, fewest), most)


def _price(found: Explanation) -> None:
    (fewest, most), wanted = found.price["lists"].iloc[[0, -1]].tolist(), _wanted(found)
    left, right = st.columns([3, 2])
    with left:
        plot(price_curve(found, wanted), "price", "The price of each number of lists")
    with right:
        tied = changes.tie("widget_lists", wanted, lambda n: state.put("wanted_lists", n))
        st.number_input("Lists to reach", fewest, most, None, **tied)
        if LIBRARY.accepts_uploads and not found.audit.audience:
            help_text = "Opens a copy of the data with this min_reach, and meets it at the least cost."
            st.button("Make it a rule", on_click=_make_rule, args=(found, wanted), help=help_text)
        blocks.download("Download the rule", lambda: found.rules(wanted), "rules")


def _make_rule(found: Explanation, n_lists: int) -> None:
    kept = {name: state.get(name) for name in ("alpha", "share", "likeness", "merit", "merit_trials", "across")}
    name = f"{models.name_of_open_data().removesuffix(' with rules')} with rules"
    session.work(key := session.add_data(Workspace(found.with_rule(n_lists)))).name = name
    session.use_data(key)
    session.use_default_fix()
    state.update(**kept, **{"lambda": 0.0}, method="boost", keep_closest=0, rank_weight="flat")
    pickers.choose_item(found.audit.dataset, found.item)
    if found.pair is not None:
        pairs.follow(found.audit, found.pair)
    session.go_to("mitigate")


def _look_alikes(found: Explanation) -> None:
    table = words.look_alike_table(found)
    if len(table):
        blocks.heading("Its look-alikes,", "those furthest ahead first. Tick one to set it against that.")

        def set_against(other: int) -> None:
            pairs.explain(*found.audit.dataset.item_ids[[found.item, other]])

        pairs.named(
            table.head(blocks.TABLE_ROWS), f"alike_{found.item}", total=len(table), on_pick=set_against, height=300
        )
