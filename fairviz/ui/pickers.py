"""Controls that several pages use: finding an item, and switching to the lists after a fix."""

import heapq
import re

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.fairness.change import Change
from fairviz.ui import changes, session, state

MATCHES_OFFERED = 30


def row_of(ids: pd.Index, setting: str) -> int | None:
    return int(ids.get_loc(state.get(setting))) if state.get(setting) in ids else None


def matches(dataset: Dataset, query: str) -> Array:
    """A mask of the items whose title holds every word of the query. Failing any, of the item whose id it is."""
    titles = dataset.items["title"]
    found = np.all([titles.str.contains(word, case=False, regex=False).to_numpy() for word in query.split()], axis=0)
    return found if found.any() else dataset.item_ids == query.strip()


def best_matches(dataset: Dataset, query: str, coverage: Array) -> list[int]:
    """An exact title first, with or without its year; then whole words; then the most shown."""
    if not (words := query.casefold().split()):
        return []
    found = np.flatnonzero(matches(dataset, query))
    whole_words = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in words]

    def rank(item: int) -> tuple[bool, bool, int]:
        title = " ".join(dataset.titles[item].casefold().split())
        is_exact = " ".join(words) in (title, re.sub(r" \(\d{4}\)$", "", title))
        return is_exact, all(word.search(title) for word in whole_words), coverage[item]

    return heapq.nlargest(MATCHES_OFFERED, found.tolist(), key=rank)


def choose_item(dataset: Dataset, item: int) -> None:
    state.put("item", dataset.item_ids[item])


def item_search(dataset: Dataset, coverage: Array) -> None:
    """Searched on the server: a select box with a whole catalogue in it can freeze the browser."""

    def take_first(query: str) -> None:
        for item in best_matches(dataset, query, coverage)[:1]:
            choose_item(dataset, item)

    query = st.text_input("Find an item by title", key="item_query", icon=":material/search:")
    changes.listen("item_query", take_first)
    if len(found := best_matches(dataset, query, coverage)) > 1:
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
    help_text = "Uses the method and λ chosen on the Mitigate page."
    if not st.toggle(f"{label} {session.offered()[session.method()]}", help=help_text, **state.bound("after")):
        return None
    result, job = session.mitigation()
    if job is not None:
        session.follow(job)
    if result is not None and "holdout" in result.options:
        st.caption("That run is about held-out users alone. Empty its Holdout box to see it here.")
        return None
    return result
