"""The pair that a visitor follows, and tables of pairs to follow or to mend."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.search import matching_pairs
from fairviz.core.text import count, short
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import described_pairs, sorted_pairs
from fairviz.fairness.changes.named_pairs import as_text, pair_numbers, rows_of, text_of
from fairviz.present.words import merit
from fairviz.present.words.findings import PAIR_ORDERS
from fairviz.ui import blocks, controls, pickers, session, state, tables


def followed(audit: Audit) -> int | None:
    """None if no pair was picked, or if it is not a pair at these settings."""
    with suppress(InputError):
        if state.get("pair"):
            return int(pair_numbers(audit, state.get("pair"))[0])
    return None


def _follow(text: str | None) -> None:
    """What was picked last is the subject, so an older item gives way. Mending a pair ends with that pair."""
    is_another = _ids_in(text) != _ids_in(state.get("pair"))
    if is_another and state.get("goal") == "pair":
        session.end_errand()
    state.update(pair=text, item=None, sim_follow=None)


def _ids_in(text: str | None) -> set[str]:
    with suppress(InputError):
        return {item_id for row in rows_of(text or "") for item_id in row}
    return set()


def follow(audit: Audit, pair: int) -> None:
    _follow(text_of(audit, pair))


def follow_items(audit: Audit, items: list[int]) -> None:
    """From a chart, which may have been drawn at another α."""
    _follow(as_text([audit.dataset.item_ids[items]]))


def follow_none() -> None:
    _follow(None)


def mend(audit: Audit, pair: int) -> None:
    session.end_errand()
    follow(audit, pair)
    state.borrow(method=None, goal="pair")
    session.go_to("mitigate")


def button(label: str, act: Callable[[Audit, int], None], audit: Audit, pair: int, **more: Any) -> None:
    """It acts on the pair that was on screen when it was clicked."""
    controls.button(label, act, audit, pair, about=text_of(audit, pair), **more)


def show_on_map(audit: Audit, pair: int, *, after: bool = False) -> None:
    """With the figures that the visitor has just read."""
    follow(audit, pair)
    state.put("after", after)
    session.go_to("item_map")


def explain(item_id: str, rival_id: str | None = None) -> None:
    _follow(None if rival_id is None else as_text([(rival_id, item_id)]))
    state.update(item=item_id, wanted_lists=None)
    session.go_to("item")


def explain_pair(audit: Audit, pair: int) -> None:
    explain(*audit.dataset.item_ids[np.concatenate(audit.sides(np.array([pair]))[::-1])])


def named(
    rows: pd.DataFrame, name: str, buttons: Mapping[str, Callable[[int], None]] | None = None, **more: Any
) -> None:
    """A table of items, or of pairs with the better shown item first. Its ids become a link to the Item page."""
    ids = rows[[column for column in ("other_item_id", "item_id") if column in rows]]
    links = {"Why?": lambda row: explain(*ids.loc[row])}
    tables.show(rows.drop(columns=ids.columns), name=name, buttons={**links, **(buttons or {})}, **more)


def table(audit: Audit, chosen: Array, name: str, **more: Any) -> None:
    rows = audit.pair_table(chosen).set_axis(chosen)
    if audit.desert.merit is not None:
        rows["verdict"] = [*map(merit.verdict_names(audit.desert.merit).get, audit.desert.verdicts[chosen])]
    named(rows, name, {"Mend this pair": partial(mend, audit)} if audit.dataset.has_lists else {}, **more)


def browse(audit: Audit, name: str, on_pick: Callable[[int], None]) -> None:
    """Every violating pair. The server searches and sorts, so the table is the head of the download."""
    query = state.get("search").strip()
    order = state.get("sort")
    among = None
    total = audit.violating_pairs
    if query:
        among = matching_pairs(audit.dataset, query, audit.pairs.first, audit.pairs.second)
        total = int((audit.violating & among).sum())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.text("Search the pairs by title", state.bound("search"), icon=":material/search:")
        controls.select("Sort by", PAIR_ORDERS, state.bound("sort"), width=250)
        tables.download("Download the pairs", lambda: described_pairs(audit, sorted_pairs(audit, among, order)), name)
    if query:
        blocks.text(f"Found in {total:,} of {count(audit.violating_pairs, 'pair')}.")

    def sort_by(column: str) -> None:
        if column in PAIR_ORDERS:
            state.put("sort", f"-{column}" if order == column else column)

    chosen = sorted_pairs(audit, among, order, tables.ROWS_SHOWN)
    table(audit, chosen, name, total=total, on_pick=on_pick, on_sort=sort_by)


def _followed_items(audit: Audit) -> list[int]:
    """Both, whether or not they are look-alikes at these settings. None, unless the data has both."""
    with suppress(InputError):
        for row in rows_of(state.get("pair") or "")[:1]:
            items = audit.dataset.item_ids.get_indexer(row).tolist()
            if len(items) == len(set(items) - {-1}) == 2:
                return items
    return []


def chosen(audit: Audit) -> tuple[int, int | None]:
    """The item, and the other of the followed pair if it is in it. With neither, the headline's lesser item."""
    item = pickers.row_of(audit.dataset.item_ids, "item")
    pair = _followed_items(audit)
    if item is None and not pair and audit.leading_pair is not None:
        pair = np.concatenate(audit.sides(np.array([audit.leading_pair]))).tolist()
    if item is None:
        item = pair[1] if pair else int(audit.coverage.argmin())
    rival = sum(pair) - item if item in pair else None
    return item, rival


def unknown(audit: Audit) -> list[str]:
    """For a page that has to show something in place of what the link names."""
    found = []
    if state.get("item") and state.get("item") not in audit.dataset.item_ids:
        found.append(f"This data has no item “{short(state.get('item'))}”, which the link names. Another is shown.")
    if state.get("pair") and not _followed_items(audit):
        found.append(f"This data has no pair “{short(state.get('pair'))}”, which the link names. Another is shown.")
    return found


def in_focus(audit: Audit) -> int | None:
    """For a page about a pair: the followed one, or the chosen item's widest if that was picked since."""
    item = pickers.row_of(audit.dataset.item_ids, "item")
    if item is None or item in _followed_items(audit):
        return followed(audit)
    own = np.flatnonzero((audit.pairs.first == item) | (audit.pairs.second == item))
    return int(audit.widest(own, 1)[0]) if len(own) else None


def stand_in(audit: Audit) -> list[str]:
    """Why a page about a pair shows another than the one that was picked."""
    if unknown(audit) or in_focus(audit) is not None:
        return unknown(audit)
    titles = audit.dataset.titles
    item = pickers.row_of(audit.dataset.item_ids, "item")
    items = _followed_items(audit)
    if item is not None and item not in items:
        return [f"“{short(titles[item])}” is in no pair at these settings, so other items are shown."]
    if items:
        one, other = (short(title) for title in titles[items])
        return [f"“{one}” and “{other}” are not compared at these settings, so another pair is shown."]
    return []
