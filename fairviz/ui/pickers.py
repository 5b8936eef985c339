"""Controls that several pages use: finding an item, and switching to the lists after a fix."""

import secrets
from collections.abc import Callable, Mapping, Sequence

import pandas as pd
import streamlit as st

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.search import best_matches
from fairviz.fairness.changes.change import Change
from fairviz.ui import controls, link, session, state
from fairviz.ui.components import scroll_to
from fairviz.ui.controls import Tie
from fairviz.ui.internals import DeltaGenerator

MATCHES_OFFERED = 30
_ERRANDS = {"pair": ", on one pair", link.RULES: ", for the rules alone"}


def row_of(ids: pd.Index, setting: str) -> int | None:
    return int(ids.get_loc(state.get(setting))) if state.get(setting) in ids else None


def choose_item(dataset: Dataset, item: int) -> None:
    state.update(item=dataset.item_ids[item], sim_follow=None)


def item_labels(dataset: Dataset, items: Sequence[int] | Array) -> dict[int, str]:
    """A select box tells its options apart by their labels, so a title that is taken gets a number."""
    titles = pd.Series(dataset.titles[items], items)
    repeats = titles.groupby(titles).cumcount()
    return titles.mask(repeats > 0, titles + " (" + (repeats + 1).astype("str") + ")").to_dict()


def item_search(dataset: Dataset, coverage: Array, choose: Callable[[Dataset, int], None] = choose_item) -> None:
    """Searched on the server: a select box with a whole catalogue in it can freeze the browser."""
    # The words stay in the box only while the item that they found is the chosen one.
    query, chosen_then = st.session_state.get("item_query", ("", None))
    if chosen_then != (session.data_key(), state.get("item")):
        query = ""

    def take(words: str, items: Sequence[int]) -> None:
        for item in items:
            choose(dataset, item)
        st.session_state["item_query"] = words, (session.data_key(), state.get("item"))

    tie = Tie("item_query", query, lambda words: take(words, best_matches(dataset, words, coverage, 1)))
    controls.text("Find an item by title", tie, icon=":material/search:")
    found = best_matches(dataset, query, coverage, MATCHES_OFFERED)
    if len(found) > 1:
        label = f"Matches (the best {MATCHES_OFFERED})" if len(found) == MATCHES_OFFERED else "Matches"
        tie = Tie("match", row_of(dataset.item_ids, "item"), lambda item: take(query, [item]))
        controls.select(label, item_labels(dataset, found), tie, required=False, placeholder="Go to a match")
    elif query.strip() and not found:
        st.caption("No title has all of these words.")


def after_switch(label: str = "Show the lists after") -> Change | None:
    """The fix chosen on the Mitigate page, once it is switched on and has finished."""
    if session.is_of_log():
        return None
    fix = session.offered()[session.method()] + _ERRANDS.get(link.goal_of(state.values()), "")
    if not controls.switch(f"{label} {fix}", state.bound("after"), help="Uses the fix chosen on the Mitigate page."):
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
    tie = Tie(f"more_{page}", is_open, lambda opened: state.put("more", page if opened else None))
    box, key = controls.expander(label, tie)
    scroll_to(f".st-key-{key}", st.session_state.get("unfolded") if is_open else None)
    return box if is_open else None


def unfold(page: str, tab: str | None = None) -> None:
    """For a button, which may be a screen above what it opens."""
    state.update(more=page, tab=tab)
    st.session_state["unfolded"] = secrets.token_hex(8)


def tabs(labels: Mapping[str, str], name: str) -> tuple[str, DeltaGenerator]:
    """The open tab, and its name in the link. `labels` are by those names."""
    chosen = state.get("tab") if state.get("tab") in labels else next(iter(labels))
    by_label = {label: each for each, label in labels.items()}
    tie = Tie(name, labels[chosen], lambda label: state.put("tab", by_label[label]))
    return chosen, controls.tabs(list(by_label), tie)


def benefit_switch() -> None:
    labels = {"shortfall": "Shortfall", "count": "Count of unfair pairs"}
    controls.segments("Benefit", labels, state.bound("axis"), label_visibility="collapsed")
