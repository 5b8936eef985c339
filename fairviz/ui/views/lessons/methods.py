"""Lessons on the paper's two methods."""

import streamlit as st

from fairviz.fairness.changes.effects import swap_log, swaps_of
from fairviz.io.synthetic.examples import one_item_each, small_shop
from fairviz.methods.er.method import EmbeddingReranking
from fairviz.present.charts.lessons import coverage_with_pairs
from fairviz.present.charts.tradeoffs import er_curve, trade_off_plot
from fairviz.present.words import findings, verdicts
from fairviz.ui import blocks
from fairviz.ui.components import plot
from fairviz.ui.views.lessons.controls import coverage_inputs, slider
from fairviz.ui.views.lessons.examples import audit_of, fix_of
from fairviz.ui.views.mitigate import LAMBDA_HELP, LAMBDAS
from fairviz.workspace.request import Request
from fairviz.workspace.workspace import Workspace


def greedy_steps() -> None:
    angles = {"Espresso": 0, "Americano": 10, "Latte": 28, "Mocha": 30}
    coverage = coverage_inputs({"Espresso": 8, "Americano": 2, "Latte": 5, "Mocha": 5}, "greedy")
    before = audit_of(one_item_each(angles, coverage), alpha=0.08)
    result = fix_of(before, "gs")
    swaps = swaps_of(result)
    key = f"step_{list(coverage.values())}"
    step = st.session_state.setdefault(key, 0)
    lists = before.lists.copy()
    for user, _, added in swaps[:step]:
        lists[user] = added
    now = before.recount(lists)

    left, right = st.columns(2)
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Back", disabled=step == 0, on_click=st.session_state.update, args=({key: step - 1},))
            st.button(
                "Next swap",
                disabled=step == len(swaps),
                on_click=st.session_state.update,
                args=({key: step + 1},),
                type="primary",
            )
            blocks.text(f"Swap {step} of {len(swaps)}")
        blocks.text(
            "GS sees two clusters: Espresso with Americano, and Latte with Mocha. It takes the cheapest swap first."
        )
        blocks.figures(findings.audit_figures(now)[:2])
        for swap in swap_log(result, step).tail(3).itertuples():
            cost = abs(swap.removed_score - swap.added_score)
            blocks.text(
                f"{swap.user_id} gets {swap.added_title} for {swap.removed_title}, at a cost of {cost:.3f}.", quiet=True
            )
        if step == len(swaps):
            blocks.heading(verdicts.verdict(result))
    with right:
        plot(coverage_with_pairs(now, list(angles), max(coverage.values())), "steps", "Coverage after this many swaps")


def what_lambda_buys() -> None:
    left, right = st.columns(2, vertical_alignment="center")
    with left:
        lam = slider("λ: how much fairness counts", LAMBDAS, 0.25, "lesson_lambda", LAMBDA_HELP)
    shop = small_shop()
    before = audit_of(shop, similar_share=0.05, k=3)
    result = Workspace(shop).fix(Request.of(before.settings, EmbeddingReranking(lam=float(lam))))
    tried = st.session_state.setdefault("lambdas_tried", {})
    tried[lam] = result
    with right:
        blocks.text(f"A synthetic shop with {shop.n_items} items and {shop.n_users} users.")
    # Accuracy on so few users is noise, so the lesson speaks of score alone.
    blocks.figures(verdicts.figures_named(result, "Bias reduction", "Score loss", "Items hidden"))
    left, right = st.columns(2)
    with left:
        plot(
            trade_off_plot(list(tried.values()), result, benefit="bias_reduction", cost="score_loss"),
            "lesson_runs",
            "Each λ that you tried",
        )
    with right:
        if result.curve:
            plot(er_curve(result.curve), "lesson_curve", "ER's training curve")
        else:
            blocks.text("At λ = 0 there is nothing to train for, and the lists stay as they are.")
