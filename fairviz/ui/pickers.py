"""Controls that several pages use: finding an item, and switching to the lists after a fix."""

import secrets
from collections.abc import Mapping

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.search import best_matches
from fairviz.fairness.change import Change
from fairviz.ui import changes, session, state
from fairviz.ui.components import scroll_to

MATCHES_OFFERED = 30


def row_of(ids: pd.Index, setting: str) -> int | None:
    return int(ids.get_loc(state.get(setting))) if state.get(setting) in ids else None


def choose_item(dataset: Dataset, item: int) -> None:
    state.put("item", dataset.item_ids[item])


def item_search(dataset: Dataset, coverage: Array) -> None:
    """Searched on the server: a select box with a whole catalogue in it can freeze the browser."""

    def take_first(query: str) -> None:
        for item in best_matches(dataset, query, coverage, 1):
            choose_item(dataset, item)

    query = st.text_input("Find an item by title", key="item_query", icon=":material/search:")
    changes.listen("item_query", take_first)
    if len(found := best_matches(dataset, query, coverage, MATCHES_OFFERED)) > 1:
        # A select box tells its options apart by their labels.
        titles = pd.Series(dataset.titles[found], dataset.item_ids[found])
        labels = titles.mask(titles.duplicated(keep=False), titles + " · " + titles.index).to_dict()
        st.selectbox(
            f"Matches (the best {MATCHES_OFFERED})" if len(found) == MATCHES_OFFERED else "Matches",
            list(labels),
            None,
            format_func=labels.__getitem__,
            placeholder="Go to a match",
            **state.bound("item", [None, *labels]),
        )
    elif query.strip() and not found:
        st.caption("No title has all of these words.")


def after_switch(label: str = "Show the lists after") -> Change | None:
    """The fix chosen on the Mitigate page, once it is switched on and has finished."""
    if session.is_of_log():
        return None
    help_text = "Uses the method and λ chosen on the Mitigate page."
    if not st.toggle(f"{label} {session.offered()[session.method()]}", help=help_text, **state.bound("after")):
        return None
    result, job = session.mitigation()
    if job is not None:
        session.follow(job)
    if result is not None and "holdout" in result.options:
        st.caption("That run is about held-out users alone. Empty its Holdout box, under More, to see it here.")
        return None
    return result


def folded(page: str, label: str) -> DeltaGenerator | None:
    """The rest of a page, if it is open. It is not drawn otherwise, which keeps the sliders quick."""
    is_open = state.get("more") == page
    tied = changes.tie(f"more_{page}", is_open, lambda opened: state.put("more", page if opened else None))
    box = st.expander(label, on_change="rerun", **tied)
    scroll_to(f".st-key-more_{page}", st.session_state.get("unfolded") if is_open else None)
    return box if is_open else None


def unfold(page: str, tab: str | None = None) -> None:
    """For a button, which may be a screen above what it opens."""
    state.update(more=page, tab=tab)
    st.session_state["unfolded"] = secrets.token_hex(8)


def tabs(names: Mapping[str, str], key: str) -> tuple[str, DeltaGenerator]:
    """The open tab, and its name in the link. `names` maps those to labels."""
    chosen, by_label = (
        state.get("tab") if state.get("tab") in names else next(iter(names)),
        {v: k for k, v in names.items()},
    )
    tied = changes.tie(key, names[chosen], lambda label: state.put("tab", by_label[label]), by_label)
    return chosen, st.tabs(list(by_label), on_change="rerun", **tied)[list(names).index(chosen)]


def benefit_switch() -> None:
    labels = {"shortfall": "Shortfall", "count": "Count of unfair pairs"}
    st.segmented_control(
        "Benefit",
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        **state.bound("axis"),
    )
