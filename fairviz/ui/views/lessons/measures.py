"""Lessons on how the exposure measures mislead."""

import numpy as np
import pandas as pd
import streamlit as st

from fairviz.core.arrays import EMPTY
from fairviz.fairness.metrics.disparity import PairRule, coverage_of
from fairviz.fairness.metrics.exposure import Measures, exposure_measures
from fairviz.fairness.similarity.pairs import PairFinder
from fairviz.io.synthetic.examples import as_lists, directions
from fairviz.present.words.numbers import Figure
from fairviz.ui import blocks, tables
from fairviz.ui.views.lessons.controls import kept, list_inputs, slider

MENU = ("Espresso", "Latte", "Tea", "Cake", "Juice", "Soup", "Toast", "Pie", "Salad")


def _card(measures: Measures, key: str, label: str, detail: str) -> Figure:
    value = measures[key]
    return Figure(label, "undefined" if value is None else f"{value:.2f}", measures.reasons.get(key, detail), key)


def _coverage_table(lists: np.ndarray, menu: tuple[str, ...]) -> None:
    tables.show(pd.DataFrame([coverage_of(lists, len(menu))], columns=list(menu)))


def jain() -> None:
    left, right = st.columns(2)
    menu = MENU[:3]
    with left:
        n_guests = st.number_input("Guests", 1, 4, 2, width=150, **kept("jain_guests"))
        start = {f"Guest {n + 1}": [menu[2 * n % 3], menu[(2 * n + 1) % 3]] for n in range(n_guests)}
        lists = as_lists(list_inputs(start, dict.fromkeys(start, menu), "jain"), menu, 2)
    if (lists == EMPTY).any():
        with right:
            return blocks.notice("Give every guest two items. The 0.89 is the limit for full lists.", "warning")
    measures = exposure_measures(lists, len(menu))
    with right:
        best = f"the best possible is {measures.ranges['Jain'].fairest:.2f}" if measures.ranges else ""
        corrected = _card(measures, "Jain_our", "Jain, corrected", "0 is the unfairest possible, 1 the fairest")
        blocks.figures([_card(measures, "Jain_ori", "Jain, original", best), corrected])
        blocks.heading("Lists that hold each item.", "Jain is (Σ coverage)² / (items × Σ coverage²).")
        _coverage_table(lists, menu)


def blind_spots() -> None:
    left, right = st.columns([2, 3])
    with left:
        size = int(
            slider("Items on the menu", range(4, 10), 4, "lesson_menu", "There are 8 slots: 4 guests with 2 each.")
        )
        help_text = "Espresso lies at 0° and Latte at 15°. Items within about 25° are look-alikes."
        angle = slider("Where Tea's vector points", range(0, 95, 5), 90, "lesson_tea", help_text, "{:g}°".format)
        start = {
            "Guest 1": ["Espresso", "Latte"],
            "Guest 2": ["Espresso", "Tea"],
            "Guest 3": ["Latte", "Cake"],
            "Guest 4": ["Espresso", "Latte"],
        }
        menu = MENU[:size]
        lists = as_lists(list_inputs(start, dict.fromkeys(start, menu), "blind"), menu, 2)
    pairs = PairFinder(directions([0, 15, angle, 150, 185, 220, 255, 290, 325][:size]), "cpu").within(0.1)
    measures = exposure_measures(lists, size, PairRule.constant(pairs, 0))
    few_slots = coverage_of(lists, size).sum() < size
    with right:
        blocks.figures(
            [
                _card(measures, "Ent_ori", "Entropy", "defined only while every item is shown"),
                _card(
                    measures,
                    "FSat_ori",
                    "FSat",
                    "fewer slots than items: always 1" if few_slots else "items with their even share",
                ),
                _card(measures, "QF_ori", "QF", "items shown at all, however often"),
                _card(measures, "II-D_ori", "II-D", "the same for any full lists"),
                _card(measures, "VoCD_ori", "VoCD", "moves with the vectors, on the same lists"),
                _card(measures, "Gini_ori", "Gini", "for comparison; lower is fairer"),
            ]
        )
        blocks.heading("Lists that hold each item.")
        _coverage_table(lists, menu)
