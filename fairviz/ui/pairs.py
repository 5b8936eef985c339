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
from fairviz.core.table import count
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import described_pairs, sorted_pairs
from fairviz.fairness.named_pairs import as_text, pair_numbers, rows_of, text_of
from fairviz.present.words import merit
from fairviz.present.words.findings import PAIR_ORDERS
from fairviz.ui import blocks, pickers, session, state


def followed(audit: Audit) -> int | None:
    """None if no pair was picked, or if it is not a pair at these settings."""
    with suppress(InputError):
        if state.get("pair"):
            return int(pair_numbers(audit, state.get("pair"))[0])
    return None


def follow(audit: Audit, pair: int) -> None:
    state.put("pair", text_of(audit, pair))


def follow_items(audit: Audit, items: list[int]) -> None:
    """From a chart, which may have been drawn at another α."""
    state.put("pair", as_text([audit.dataset.item_ids[items]]))


def mend(audit: Audit, pair: int) -> None:
    follow(audit, pair)
    session.use_default_fix()
    state.put("goal", "pair")
    session.go_to("mitigate")


def show_on_map(audit: Audit, pair: int, *, after: bool = False) -> None:
    """With the figures that the visitor has just read."""
    follow(audit, pair)
    state.update(item=None, after=after)
    session.go_to("item_map")


def explain(item_id: str, rival_id: str | None = None) -> None:
    state.update(item=item_id, pair=None if rival_id is None else as_text([(rival_id, item_id)]), wanted_lists=None)
    session.go_to("item")


def explain_pair(audit: Audit, pair: int) -> None:
    explain(*audit.dataset.item_ids[np.concatenate(audit.sides(np.array([pair]))[::-1])])


def named(
    rows: pd.DataFrame, key: str, buttons: Mapping[str, Callable[[int], None]] | None = None, **more: Any
) -> None:
    """A table of items, or of pairs with the better shown item first. Its ids become a link to the Item page."""
    ids = rows[[name for name in ("other_item_id", "item_id") if name in rows]]
    links = {"Why?": lambda row: explain(*ids.loc[row])}
    blocks.table(rows.drop(columns=ids.columns), key=key, buttons={**links, **(buttons or {})}, **more)


def table(audit: Audit, chosen: Array, key: str, **more: Any) -> None:
    rows = audit.pair_table(chosen).set_axis(chosen)
    if audit.desert.merit is not None:
        rows["verdict"] = [*map(merit.verdict_names(audit.desert.merit).get, audit.desert.verdicts[chosen])]
    named(rows, key, {"Mend this pair": partial(mend, audit)} if audit.dataset.has_lists else {}, **more)


def browse(audit: Audit, name: str, on_pick: Callable[[int], None]) -> None:
    """Every violating pair. The server searches and sorts, so the table is the head of the download."""
    query, order, among, total = state.get("search").strip(), state.get("sort"), None, audit.violating_pairs
    if query:
        among = matching_pairs(audit.dataset, query, audit.pairs.first, audit.pairs.second)
        total = int((audit.violating & among).sum())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Search the pairs by title", icon=":material/search:", **state.bound("search"))
        orders = list(PAIR_ORDERS)
        st.selectbox("Sort by", orders, format_func=PAIR_ORDERS.__getitem__, width=250, **state.bound("sort", orders))
        blocks.download("Download the pairs", lambda: described_pairs(audit, sorted_pairs(audit, among, order)), name)
    if query:
        blocks.text(f"Found in {total:,} of {count(audit.violating_pairs, 'pair')}.")

    def sort_by(column: str) -> None:
        if column in PAIR_ORDERS:
            state.put("sort", f"-{column}" if order == column else column)

    chosen = sorted_pairs(audit, among, order, blocks.TABLE_ROWS)
    # A new key drops the tick, which would now mark another pair.
    table(audit, chosen, f"{name}_{hash((query, order))}", total=total, on_pick=on_pick, on_sort=sort_by)


def chosen(audit: Audit) -> tuple[int, int | None]:
    """The item, and the other of the followed pair if it is in it. With neither, the headline's lesser item."""
    item, pair = pickers.row_of(audit.dataset.item_ids, "item"), []
    with suppress(InputError):
        pair = [
            each for row in rows_of(state.get("pair") or "")[:1] for each in audit.dataset.item_ids.get_indexer(row)
        ]
    if len({*pair} - {-1}) != 2 or len(pair) != 2:
        is_led = item is None and audit.leading_pair is not None
        pair = [*np.concatenate(audit.sides(np.array([audit.leading_pair])))] if is_led else []
    if item is None:
        item = int(pair[1] if pair else audit.coverage.argmin())
    return item, int(sum(pair) - item) if item in pair else None
