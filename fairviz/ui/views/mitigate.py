"""Mitigate: choose a method, move λ, and see the benefit beside the cost."""

import math
from typing import Any

import numpy as np
import streamlit as st

from fairviz.core import options
from fairviz.fairness.audit import Audit
from fairviz.fairness.change import COMPARISON, Change
from fairviz.methods.method import Method
from fairviz.methods.registry import all_options, methods
from fairviz.present.charts.tradeoffs import er_curve, trade_off_plot
from fairviz.present.words import findings, verdicts
from fairviz.ui import blocks, changes, exports, link, pairs, pickers, session, state
from fairviz.ui.components import live_slider, plot
from fairviz.ui.jobs import Job
from fairviz.ui.views import explanations
from fairviz.workspace.request import DEFAULT_METHODS

LAMBDAS = [
    0.0,
    *(2.0**power if power % 1 == 0 else float(f"{2**power:.2g}") for power in (n / 2 for n in range(-8, 9))),
]
BUDGETS = [0, 0.001, 0.002, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3]
FIRST_METHODS = (DEFAULT_METHODS[0], "gs", "er")
GOALS = {"lambda": "Set λ", "budget": "Budget", "strict": "Strict", "pair": "One pair"}
NEW_LISTS = "Your new_recommendations, set against today's lists, for the users who have both."
HELD_OUT_LISTS = "Download the held-out users' lists", "recommendations-of-held-out-users"
LAMBDA_HELP = "0 leaves the lists as they are. A larger λ gives up more of the model's score for more fairness."


def show() -> None:
    before, headline = session.audit_of_lists(), st.container(key="growing_headline")
    if session.is_of_log():
        blocks.text(
            "A fix changes the model's lists, so reach here is counted in those, and not in the log.", quiet=True
        )
    _controls()
    result, job = session.mitigation()
    drafts = list(job.partial) if job else []
    shown = result or (None if job and job.error else next(iter(drafts), st.session_state.get("last_result")))
    with headline:
        _headline(shown) if shown else blocks.finding(findings.headline(before))
    with st.container():
        if job and job.error:
            return session.follow(job)
        blocks.figures(verdicts.main_figures(shown) if shown else findings.audit_figures(before)[:4])
    left, right = st.columns([3, 2])
    with left:
        runs = list(dict.fromkeys([*session.work().runs, *filter(None, [shown])]))
        with st.container(horizontal=True, vertical_alignment="center"):
            blocks.heading("Every run so far.", "Click one to open it.")
            pickers.benefit_switch()
        figure = trade_off_plot(runs, shown, benefit=state.benefit())
        plot(figure, "runs", "Benefit against cost", on_click=lambda place: load_run(runs[min(place, len(runs) - 1)]))
    with right:
        if job is not None:
            _working(job, shown, drafts)
        elif result is not None:
            _take_away(before, result)
    if result is not None and (more := pickers.folded("mitigate", "More: who gains and who pays, and serving the fix")):
        with more:
            explanations.show(result)


def _take_away(before: Audit, result: Change) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        label, name = HELD_OUT_LISTS if "holdout" in result.options else ("Download the new lists", "recommendations")
        blocks.download(label, result.recommendations, name, type="primary")
        if not result.why_no_boosts:
            st.button("Serve it", on_click=pickers.unfold, args=("mitigate", "serve"))
        exports.buttons(before, result)
    with st.container(key="warnings"):
        blocks.notice(verdicts.warnings(result), "warning" if result.blocking_items or result.items_hidden else "info")


def _headline(result: Change) -> None:
    before = result.before
    pair = verdicts.followed_pair(result, pairs.followed(before))
    blocks.finding(verdicts.pair_story(result, pair))
    if pair is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            blocks.text(verdicts.verdict(result))
            st.button("Why?", on_click=pairs.explain_pair, args=(before, pair))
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
    if result.before.settings != session.audit_of_lists().settings:
        state.update(**link.values_of_settings(result.before.settings))
    session.use_method_of(result)


def _choose_method(name: str) -> None:
    """A pair is mended by the method that was asked to. Another one starts on all pairs again."""
    state.update(method=name, goal="lambda" if state.get("goal") == "pair" else state.get("goal"))


def _method_switch(label: str, names: list[str], key: str) -> None:
    offered, chosen = session.offered(), session.method()
    tied = changes.tie(key, chosen if chosen in names else None, _choose_method, names)
    st.segmented_control(label, names, format_func=offered.__getitem__, **tied)


def _controls() -> None:
    chosen, method = session.method(), methods().get(session.method())
    choice, more, slider = st.columns([9, 3, 7], vertical_alignment="bottom")
    with choice:
        _method_switch("Method", list(dict.fromkeys([*FIRST_METHODS, chosen])), "widget_method")
    with more, st.popover("More", width="stretch"):
        _method_switch(
            "Other methods", [name for name in session.offered() if name not in FIRST_METHODS], "other_method"
        )
        if method is not None:
            _options(method)
    if method is None:
        saved = f"These lists were saved from the method {chosen}, which is not installed here."
        return blocks.text(NEW_LISTS if chosen == COMPARISON else saved, quiet=True)
    goal = state.get("goal") if state.get("goal") in link.goals(chosen, state.values()) else "lambda"
    with slider:
        _slider(method, goal)
    unused = [all_options()[name].label for name in link.options_in(state.values()) if name not in method.options()]
    own = session.request().maker.in_words()
    sentences = (
        method.summary,
        f"Set: {', '.join(own)}." * bool(own),
        f"It does not use: {', '.join(unused)}." * bool(unused),
    )
    blocks.text(" ".join(filter(None, sentences)), quiet=True)


def _options(method: type[Method]) -> None:
    goals, labels = (
        link.goals(method.name, state.values()),
        GOALS if "lam" in method.options() else GOALS | {"lambda": "No limit"},
    )
    st.segmented_control(
        "Goal",
        goals,
        format_func=labels.__getitem__,
        required=True,
        help="Budget finds the fairest result within a score loss. Strict (Flow only) allows no violation at all. "
        "One pair mends only the pair above.",
        **state.bound("goal", goals),
    )
    for option in (option for name, option in method.options().items() if name not in options.GOALS):
        _widget(option)


def _slider(method: type[Method], goal: str) -> None:
    if goal == "pair":
        st.button("Mend all pairs again", on_click=state.put, args=("goal", "lambda"))
    elif goal == "budget":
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
            else "not used for this goal" * (goal != "lambda")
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


def _working(job: Job, previous: Change | None, drafts: list[Change]) -> None:
    def draw() -> None:
        if job.points:
            plot(er_curve(list(job.points)), "live_curve", "ER's training curve so far")

    stale = f"The figures above are still those of {previous.title}." if previous else ""
    blocks.heading(
        "Working.", "The figures above are Boost's first answer, and the rest will follow." if drafts else stale
    )
    session.watch(job, draw, until=lambda: job.partial != drafts)
