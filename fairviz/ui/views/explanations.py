"""The lower half of the Mitigate page: why each item moved, and what each user got."""

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.text import count
from fairviz.fairness.changes import effects
from fairviz.fairness.changes.change import Change
from fairviz.present.charts.overview import long_tail
from fairviz.present.charts.tradeoffs import er_curve, loss_by_tenth, winners_and_losers
from fairviz.present.words import findings, verdicts
from fairviz.present.words.numbers import percent
from fairviz.ui import blocks, controls, pairs, pickers, state, tables
from fairviz.ui.components import plot
from fairviz.ui.views import paths, serving


def show(result: Change) -> None:
    views = {"items": _items, "users": _users, "swaps": _swaps, "pairs": _remaining, "serve": serving.show}
    labels = "Items", "Users", "Swap log", "Pairs that remain", "Boosts to serve"
    name, tab = pickers.tabs(dict(zip(views, labels, strict=True)), "explanation")
    with tab:
        views[name](result)


def _winners(result: Change, changes: pd.DataFrame) -> None:
    blocks.heading("Winners and losers.", f"The largest of {len(changes):,} changes.")
    plot(
        winners_and_losers(changes),
        "winners",
        "Items that gain and lose most",
        on_click=lambda item: pickers.choose_item(result.before.dataset, item),
    )


def _items(result: Change) -> None:
    dataset = result.before.dataset
    changes = effects.item_changes(result)
    shown = verdicts.main_figures(result)
    blocks.figures([figure for figure in verdicts.mitigation_figures(result) if figure not in shown])
    if result.curve:
        blocks.heading(f"{result.label}'s training.", "The lists change only if that pays at this λ.")
        plot(er_curve(result.curve), "curve", "ER's training curve")
    if changes.empty:
        return blocks.text("No item's coverage changed.")
    item = pickers.row_of(dataset.item_ids, "item")
    item = int(changes.index[0]) if item is None else item
    left, right = st.columns(2)
    with left:
        _winners(result, changes)
        blocks.heading("Reach of each item, before and after.")
        plot(long_tail(result.before.coverage, result.after.coverage), "tails", "Coverage before and after")
        tables.download("Download every change", lambda: changes, "coverage-changes")
        blocks.heading("The largest losers.")
        pairs.named(
            pd.DataFrame(result.largest_losers, columns=["item_id", "title", "before", "after"]), "losers", height=220
        )
        if result.items_hidden:
            blocks.heading("Items hidden.", "They were shown before, and to no one now.")
            pairs.named(changes[changes["hidden"]][["item_id", "title", "before"]], "hidden", height=220)
    with right:
        pickers.item_search(dataset, result.before.coverage)
        near = effects.binding_neighbours(result, item)
        blocks.text(verdicts.why_it_moved(result, item, near))
        if len(near):
            tables.show(near.drop(columns="disparity"), height=280)


def _users(result: Change) -> None:
    dataset = result.before.dataset
    losses = result.user_losses
    left, right = st.columns(2)
    with left:
        worst = percent(result.worst_off_loss)
        blocks.heading(
            f"The worst-off tenth of users lose {worst} of their score.",
            f"{(losses != 0).sum():,} of {len(losses):,} lists change.",
        )
        plot(loss_by_tenth(losses), "user_losses", "Score loss by tenth of users")
    user = pickers.row_of(dataset.user_ids, "user")
    with right:
        typed = controls.text("User id", state.bound("user"), placeholder="The user who loses most")
        if user is None:
            user = int(np.argmax(losses))
            blocks.notice(["There is no user with that id."] if typed else [], "warning")
        history = dataset.titles[dataset.seen[[user]].indices]
        blocks.heading(
            f"User {dataset.user_ids[user]} loses {percent(losses[user])}.",
            f"Items in their history: {len(history):,}.",
        )
        tables.show(pd.DataFrame({"history": history}), height=180)
    for column, name, table in zip(st.columns(2), ("Before", "After"), effects.user_lists(result, user), strict=True):
        with column:
            blocks.heading(name)
            tables.show(table)
    paths.show(result, user)


def _swaps(result: Change) -> None:
    log = effects.swap_log(result, tables.ROWS_SHOWN)
    order = "in the order made" if result.swaps is not None else "user by user"
    blocks.heading(f"{count(len(effects.swaps_of(result)), 'swap')},", f"{order}. Scores are the model's own.")
    tables.show(
        log.drop(columns=["removed_item_id", "added_item_id"]), name="swaps", total=len(effects.swaps_of(result))
    )
    tables.download("Download the swap log", lambda: effects.swap_log(result), "swaps")


def _remaining(result: Change) -> None:
    after = result.after
    if not after.violating_pairs:
        return blocks.text("No pair violates.")
    blocks.heading(
        f"Pairs that still violate: {after.violating_pairs:,}.",
        f"{findings.violation_split(after)}. Tick one to follow it.",
    )
    pairs.browse(after, "remaining-pairs", lambda pair: pairs.follow(result.before, pair))
