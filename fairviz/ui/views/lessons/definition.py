"""Lessons on the definition itself."""

import numpy as np
import streamlit as st

from fairviz.fairness.changes.change import Change
from fairviz.io.synthetic.examples import one_item_each
from fairviz.present.charts.lessons import coverage_with_pairs
from fairviz.present.words import findings
from fairviz.present.words.numbers import Figure
from fairviz.ui import blocks, tables
from fairviz.ui.components import plot
from fairviz.ui.sidebar import ALPHA_HELP, BETA_HELP, BETAS
from fairviz.ui.views.lessons.controls import coverage_inputs, slider
from fairviz.ui.views.lessons.examples import audit_of


def alpha_and_beta() -> None:
    angles = {"Espresso": 0, "Americano": 20, "Latte": 42}
    left, right = st.columns(2)
    with left:
        alpha = slider("α: how alike two items must be", [n / 50 for n in range(21)], 0.1, "lesson_alpha", ALPHA_HELP)
        beta = slider("β: how unequal their reach may be", BETAS, 0.1, "lesson_beta", BETA_HELP)
        dataset = one_item_each(angles, coverage_inputs({"Espresso": 10, "Americano": 9, "Latte": 5}, "chain"))
        audit, every_pair = (audit_of(dataset, alpha=a, beta=beta) for a in (alpha, 2))
        table = every_pair.pair_table(np.arange(3))[["title", "other_title", "distance", "disparity"]]
        verdicts = np.where(
            np.arange(3) >= audit.similar_pairs, "not alike", np.where(every_pair.violating, "unfair", "fair")
        )
        tables.show(table.assign(verdict=verdicts).rename(columns={"title": "item", "other_title": "other"}))
    with right:
        blocks.figures(findings.audit_figures(audit)[:2])
        plot(coverage_with_pairs(audit, list(angles)), "chain", "Coverage of three drinks, with arcs for look-alikes")


def levelling_down() -> None:
    angles = {"Espresso": 0, "Americano": 15, "Cake": 150}
    left, right = st.columns(2)
    with left:
        start = coverage_inputs({"Espresso": 6, "Americano": 1}, "level") | {"Cake": 1}
        slots = start["Espresso"] + start["Americano"]
        help_text = "Americano gives up its slots first, then Espresso."
        moved = int(slider("Slots handed to Cake", range(slots + 1), 0, "lesson_moved", help_text))
    before = audit_of(one_item_each(angles, start), alpha=0.1)
    lists = before.lists.copy()
    row = before.dataset.item_ids.get_loc
    lists[np.concatenate([np.flatnonzero(lists == row(item)) for item in ("Americano", "Espresso")])[:moved]] = row(
        "Cake"
    )
    after = before.recount(lists)
    with left:
        hidden = Figure(
            "Items hidden", str(Change(before=before, after=after).items_hidden), "shown before, and to no one now", ""
        )
        blocks.figures([findings.audit_figures(after)[0], hidden])
    with right:
        plot(coverage_with_pairs(after, list(angles), slots + 1), "levelled", "Coverage of two coffees and a cake")
