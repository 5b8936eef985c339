"""Mitigate: choose a method, move λ, and see the benefit beside the cost."""

import math
from typing import Any

import numpy as np
import streamlit as st

from fairviz.core import options
from fairviz.fairness.change import COMPARISON, Change
from fairviz.fairness.effects import item_changes
from fairviz.methods.registry import all_options, methods
from fairviz.present.charts.overview import long_tail
from fairviz.present.charts.tradeoffs import er_curve, trade_off_plot
from fairviz.present.words import findings, verdicts
from fairviz.ui import blocks, exports, link, pairs, session, state
from fairviz.ui.components import live_slider, plot
from fairviz.ui.jobs import Job
from fairviz.ui.views import explanations

LAMBDAS = [
    0.0,
    *(2.0**power if power % 1 == 0 else float(f"{2**power:.2g}") for power in (n / 2 for n in range(-8, 9))),
]
BUDGETS = [0, 0.001, 0.002, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3]
GOALS = {"lambda": "Set λ", "budget": "Budget", "strict": "Strict", "pair": "One pair"}
NEW_LISTS = "Your new_recommendations, set against today's lists, for the users who have both."
HELD_OUT_LISTS = "Download the held-out users' lists", "recommendations-of-held-out-users"
LAMBDA_HELP = "0 leaves the lists as they are. A larger λ gives up more of the model's score for more fairness."


def show() -> None:
    before = session.audit()
    headline = st.container()
    _controls()
    result, job = session.mitigation()
    shown = result or (None if job and job.error else st.session_state.get("last_result"))
    with headline:
        _headline(shown) if shown else blocks.finding(findings.headline(before))
    with st.container():
        if job and job.error:
            return session.follow(job)
        blocks.figures(verdicts.mitigation_figures(shown) if shown else findings.audit_figures(before))

    left, right = st.columns(2)
    with left:
        runs = list(dict.fromkeys([*session.work().runs, *filter(None, [shown])]))
        blocks.heading("Every run so far.", "Up and left is better. Click one to go back to it.")
        plot(
            trade_off_plot(runs, shown, benefit=state.benefit()),
            "runs",
            "Benefit against cost",
            on_click=lambda place: load_run(runs[place]),
        )
    with right:
        if job is not None:
            _working(job, shown)
        elif shown is not None:
            _second_chart(shown)
    if result is not None:
        blocks.notice(verdicts.warnings(result), "warning" if result.blocking_items or result.items_hidden else "info")
        with st.container(horizontal=True):
            label, name = (
                HELD_OUT_LISTS if "holdout" in result.options else ("Download the new lists", "recommendations")
            )
            blocks.download(label, result.recommendations, name, type="primary")
            exports.buttons(before, result)
        explanations.show(result)


def _headline(result: Change) -> None:
    before = result.before
    pair = verdicts.followed_pair(result, pairs.followed(before))
    blocks.finding(verdicts.pair_story(result, pair))
    if pair is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            blocks.text(verdicts.verdict(result))
            if not len(result.named_pairs) and all(
                audit.violates(np.array([pair]))[0] for audit in (before, result.after)
            ):
                st.button(
                    "Mend this pair",
                    on_click=pairs.mend,
                    args=(before, pair),
                    help="Close this pair alone, and see the price.",
                )


def load_run(result: Change) -> None:
    if result.before.settings != session.audit().settings:
        state.update(**link.values_of_settings(result.before.settings))
    session.use_method_of(result)


def _controls() -> None:
    offered, chosen = session.offered(), session.method()
    choice, aim, slider = st.columns([11, 6, 5])
    tied = state.bound("method", list(offered), chosen)
    choice.segmented_control("Method", list(offered), format_func=offered.__getitem__, required=True, **tied)
    if (method := methods().get(chosen)) is None:
        saved = f"These lists were saved from the method {chosen}, which is not installed here."
        return blocks.text(NEW_LISTS if chosen == COMPARISON else saved, quiet=True)
    goals = link.goals(chosen, state.values())
    labels = GOALS if "lam" in method.options() else GOALS | {"lambda": "No limit"}
    goal = aim.segmented_control(
        "Goal",
        goals,
        format_func=labels.__getitem__,
        required=True,
        help="Budget finds the fairest result within a score loss. Strict (Flow only) allows no violation at all. "
        "One pair mends only the pair above.",
        **state.bound("goal", goals),
    )
    with slider:
        if goal == "budget":
            live_slider(
                "Most score to give up",
                BUDGETS,
                state.get("budget"),
                lambda stop: state.put("budget", stop),
                key="budget_slider",
                help="The largest score loss to accept. No test data is used to meet it.",
                describe=lambda budget: f"{100 * budget:g}%",
            )
        else:
            reason = (
                f"{method.label} has no λ"
                if "lam" not in method.options()
                else ""
                if goal == "lambda"
                else "not used for this goal"
            )
            live_slider(
                "λ: how much fairness counts",
                LAMBDAS,
                state.get("lambda"),
                lambda stop: state.put("lambda", stop),
                key="lambda_slider",
                help=LAMBDA_HELP,
                text=reason or None,
                disabled=bool(reason),
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        unused = [all_options()[name].label for name in link.options_in(state.values()) if name not in method.options()]
        blocks.text(method.summary + f" It does not use: {', '.join(unused)}." * bool(unused), quiet=True)
        if further := [option for name, option in method.options().items() if name not in options.GOALS]:
            with st.popover("More"):
                for option in further:
                    _widget(option)


def _widget(option: options.Option) -> None:
    label, name = option.label.capitalize(), option.name
    tied: dict[str, Any] = state.bound(name, optional=option.default is None) | {"help": option.help or None}
    if name == "group_by":
        st.selectbox(
            label, list(dict.fromkeys(["", *session.dataset().items.columns.drop("title"), state.get(name)])), **tied
        )
    elif option.choices:
        st.radio(label, option.choices, **tied)
    elif option.kind in (int, float):
        low, high = (option.kind(end) if math.isfinite(end) else None for end in (option.low, option.high))
        st.number_input(label, low, high, None, step=1 if option.kind is int else 0.1, placeholder="none", **tied)
    else:
        (st.toggle if option.kind is bool else st.text_input)(label, **tied)


def _working(job: Job, previous: Change | None) -> None:
    def draw() -> None:
        if job.points:
            plot(er_curve(list(job.points)), "live_curve", "ER's training curve so far")

    blocks.heading("Working.", f"The figures above are still those of {previous.title}." if previous else "")
    session.watch(job, draw)


def _second_chart(result: Change) -> None:
    changes = item_changes(result)
    if result.curve:
        blocks.heading(f"{result.label}'s training.", "The lists change only if that pays at this λ.")
        plot(er_curve(result.curve), "curve", "ER's training curve")
    elif len(changes):
        explanations.winners(result, changes)
    else:
        blocks.heading("No item's reach changed.")
        plot(long_tail(result.before.coverage), "unchanged", "Coverage of every item")
