"""The challenge: mend the tiny sample by hand."""

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.arrays import EMPTY
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.io.synthetic.examples import as_lists
from fairviz.methods.problem import problem_of
from fairviz.present.charts.lessons import coverage_with_pairs
from fairviz.present.words.numbers import percent
from fairviz.ui import blocks
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY
from fairviz.ui.views.lessons.controls import kept, list_inputs
from fairviz.ui.views.lessons.examples import audit_of, fix_of

ORDER = ["espresso", "americano", "latte", "green-tea", "jasmine-tea", "cake"]


def by_hand() -> None:
    before = audit_of(LIBRARY.open("tiny").dataset)
    titles = list(before.dataset.titles)
    menus = _menus(before)
    start = {guest: [titles[item] for item in row] for guest, row in zip(menus, before.lists, strict=True)}
    left, right = st.columns([3, 2])
    with left:
        blocks.text("Each menu is in that guest's order of preference, without what they have already had.", quiet=True)
        chosen = []
        for column, guests in zip(st.columns(2), (list(start)[:3], list(start)[3:]), strict=True):
            with column:
                chosen += list_inputs({guest: start[guest] for guest in guests}, menus, "challenge")
    lists = as_lists(chosen, titles, before.k)
    yours = Change(before=before, after=before.recount(lists))
    with right:
        plot(coverage_with_pairs(yours.after, ORDER, before.n_users), "challenge", "Coverage under your lists")
    with left:
        blocks.heading("Every guest needs two items." if (lists == EMPTY).any() else _judge(yours))
        results = {"You": yours}
        if st.toggle("Compare with GS and Flow", **kept("challenge_compared")):
            results["GS"] = fix_of(before, "gs")
            results["Flow, strict"] = fix_of(before, "flow", strict=True)
    rows = [(name, r.after.violating_pairs, r.items_hidden, percent(r.score_loss)) for name, r in results.items()]
    st.table(pd.DataFrame(rows, columns=["Who", "Unfair pairs", "Items hidden", "Score loss"]).set_index("Who"))


def _menus(audit: Audit) -> dict[str, list[str]]:
    scores = problem_of(audit).scores
    items = np.arange(audit.n_items)
    menus = {}
    for user in range(audit.n_users):
        users = np.full(len(items), user)
        liked = np.argsort(-scores.utility(users, items))
        menus[f"Guest {user + 1}"] = list(audit.dataset.titles[liked[scores.may_offer(users, liked)]])
    return menus


def _judge(result: Change) -> str:
    if not result.fair:
        return f"Unfair pairs left: {result.after.violating_pairs}."
    if result.items_hidden:
        return "Fair, but only by hiding an item."
    return f"Solved, at a score loss of {percent(result.score_loss)}."
