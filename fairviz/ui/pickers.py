"""Controls that several pages use: finding an item, and switching to the lists after a fix."""

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.base.arrays import Array
from fairviz.data.dataset import Dataset
from fairviz.mitigation.result import Mitigation
from fairviz.ui import session, state

MATCHES_OFFERED = 30


def row_of(ids: pd.Index, setting: str) -> int | None:
    return int(ids.get_loc(state.get(setting))) if state.get(setting) in ids else None


def matches(dataset: Dataset, query: str) -> Array:
    """A mask of the items whose title holds every word of the query, or whose id it is."""
    titles = dataset.items["title"]
    found = [titles.str.contains(word, case=False, regex=False).to_numpy() for word in query.split()]
    return np.all(found, axis=0) | (dataset.item_ids == query.strip())


def choose_item(dataset: Dataset, item: int) -> None:
    state.put("item", dataset.item_ids[item])


def item_search(dataset: Dataset, coverage: Array) -> None:
    """Searched on the server: a select box with a whole catalogue in it can freeze the browser."""

    def best() -> list[int]:
        query = st.session_state["item_query"].strip()
        found = np.flatnonzero(matches(dataset, query)) if query else np.empty(0, int)
        return found[np.argsort(-coverage[found], kind="stable")][:MATCHES_OFFERED].tolist()

    def take_first() -> None:
        for item in best()[:1]:
            choose_item(dataset, item)

    query = st.text_input("Find an item by title", key="item_query", on_change=take_first, icon=":material/search:")
    if len(found := [dataset.item_ids[item] for item in best()]) > 1:
        titles = {item_id: dataset.titles[dataset.item_ids.get_loc(item_id)] for item_id in found}
        label = f"Matches (the {MATCHES_OFFERED} most shown)" if len(found) == MATCHES_OFFERED else "Matches"
        st.selectbox(label, found, format_func=titles.__getitem__, **state.bound("item", found))
    elif query.strip() and not found:
        st.caption("No title has all of these words.")


def after_switch(label: str = "Show the lists after") -> Mitigation | None:
    """The fix chosen on the Mitigate page, once it is switched on and has finished."""
    help_text = "Uses the method and λ chosen on the Mitigate page."
    if not st.toggle(f"{label} {session.method().label}", help=help_text, **state.bound("after")):
        return None
    result, job = session.mitigation()
    if job is not None:
        session.follow(job)
    return result
