"""Mitigate: choose a method, move λ, and see the benefit beside the cost."""

import math

import numpy as np
import streamlit as st

from fairviz.core import options
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.methods.method import Method
from fairviz.methods.registry import all_options, methods
from fairviz.present.charts.tradeoffs import er_curve, trade_off_plot
from fairviz.present.words import findings, likeness, verdicts
from fairviz.ui import blocks, controls, downloads, exports, link, pairs, pickers, run_names, session, state, tables
from fairviz.ui.components import live_slider, plot
from fairviz.ui.controls import Tie
from fairviz.ui.jobs import Job
from fairviz.ui.views import explanations
from fairviz.ui.wording import in_controls
from fairviz.workspace.request import DEFAULT_METHODS

LAMBDAS = [
    0.0,
    *(2.0**power if power % 1 == 0 else float(f"{2**power:.2g}") for power in (n / 2 for n in range(-8, 9))),
]
BUDGETS = [0, 0.001, 0.002, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3]
FIRST_METHODS = (DEFAULT_METHODS[0], "gs", "er")
GOALS = {"lambda": "Set λ", "budget": "Budget", "strict": "Strict", "pair": "One pair", link.RULES: "The rules"}
NEW_LISTS = "Your new_recommendations, set against today's lists, for the users who have both."
ALL_LISTS = "Download the new lists", "recommendations"
HELD_OUT_LISTS = "Download the held-out users' lists", "recommendations-of-held-out-users"
LAMBDA_HELP = "0 leaves the lists as they are. A larger λ gives up more of the model's score for more fairness."


def show() -> None:
    before = session.audit_of_lists()
    headline = st.container(key="growing_headline")
    if session.is_of_log():
        blocks.text(
            "A fix changes the model's lists, so reach here is counted in those, and not in the log.", quiet=True
        )
    _controls()
    result, job = session.mitigation()
    drafts = list(job.partial) if job else []
    shown = result or (None if job and job.error else next(iter(drafts), st.session_state.get("last_result")))
    with headline:
        if shown:
            _headline(shown)
        else:
            blocks.finding(findings.lead(before), findings.lead_evidence(before))
    with st.container():
        if job and job.error:
            blocks.notice(_why_it_failed(before, job.error), "error")
            return
        blocks.figures(verdicts.main_figures(shown) if shown else findings.audit_figures(before)[:4])
    left, right = st.columns([3, 2])
    with left:
        runs = list(dict.fromkeys([*session.work().runs, *filter(None, [shown])]))
        with st.container(horizontal=True, vertical_alignment="center"):
            blocks.heading("Every run so far.", "Click one to open it.")
            pickers.benefit_switch()
        figure = trade_off_plot(runs, shown, benefit=state.benefit(), names=run_names.of(runs))
        plot(figure, "runs", "Benefit against cost", on_click=run_names.opening(_load))
    with right:
        if job is not None:
            _take_away_later()
            _working(job, shown, drafts)
        elif result is not None:
            _take_away(before, result)
    if result is not None:
        more = pickers.folded("mitigate", "More: who gains and who pays, and serving the fix")
        if more:
            with more:
                explanations.show(result)


def _take_away(before: Audit, result: Change) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        label, name = HELD_OUT_LISTS if "holdout" in result.options else ALL_LISTS
        tables.download(label, result.recommendations, name, type="primary")
        if not result.why_no_boosts:
            controls.button("Serve it", pickers.unfold, "mitigate", "serve")
        exports.buttons(before, result)
    with st.container(key="warnings"):
        blocks.notice(verdicts.warnings(result), "warning" if result.blocking_items or result.items_hidden else "info")


def _take_away_later() -> None:
    label, _ = HELD_OUT_LISTS if "holdout" in dict(session.request().options) else ALL_LISTS
    with st.container(horizontal=True, gap="xsmall"):
        downloads.waiting_button(label)
        exports.waiting_buttons()


def _why_it_failed(audit: Audit, error: str) -> str:
    if state.get("goal") == "pair" and pairs.followed(audit) is None:
        return "The pair to mend is not compared at these settings. Raise α, or mend all pairs again."
    return error


def _headline(result: Change) -> None:
    before = result.before
    pair = verdicts.followed_pair(result, pairs.in_focus(before))
    if pair is None:
        return blocks.finding(verdicts.verdict(result))
    blocks.finding(verdicts.pair_moves(result, pair))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        blocks.beneath(verdicts.pair_outcome(result, pair), verdicts.verdict(result))
        pairs.button("Why?", pairs.explain_pair, before, pair)
        is_still_unfair = all(audit.violates(np.array([pair]))[0] for audit in (before, result.after))
        if is_still_unfair and not len(result.named_pairs):
            pairs.button("Mend this pair", pairs.mend, before, pair, help="Close this pair alone, and see the price.")
    if len(result.named_pairs):
        blocks.text(likeness.why_pair_is_alike(before, pair), quiet=True)
    else:
        blocks.notice([likeness.doubt(before), *pairs.stand_in(before)], "warning")


def _load(result: Change) -> None:
    """This chart draws the runs at other settings apart, so a click on one asks for its settings too."""
    session.end_errand()
    if result.before.settings != session.audit_of_lists().settings:
        state.update(**link.values_of_settings(result.before.settings))
    session.use_method_of(result)


def _choose_method(name: str) -> None:
    """An errand is run by the method that was sent on it. Another one starts on all pairs again."""
    if state.get("goal") in link.ERRANDS:
        session.end_errand()
    state.put("method", name)
    if state.get("goal") not in link.goals(name, state.values()):
        state.reset(["goal"])


def _choose_goal(goal: str) -> None:
    if state.get("goal") in link.ERRANDS:
        session.end_errand()
    if goal == "pair":
        return state.borrow(goal=goal)
    if goal not in link.goals(state.get("method") or "", state.values()):
        state.reset(["method"])
    state.put("goal", goal)


def _method_switch(label: str, names: list[str]) -> None:
    offered = {name: session.offered()[name] for name in names}
    controls.segments(label, offered, Tie(label, session.method(), _choose_method), required=False)


def _controls() -> None:
    chosen = session.method()
    method = methods().get(chosen)
    goal = link.goal_of(state.values())
    choice, more, slider = st.columns([9, 3, 7], vertical_alignment="bottom")
    with choice:
        _method_switch("Method", [*FIRST_METHODS, chosen])
    with more, st.popover("More", width="stretch"):
        _method_switch("Other methods", [name for name in session.offered() if name not in FIRST_METHODS])
        if method is not None:
            _options(method, goal)
    if method is None:
        saved = f"These lists were saved from the method {chosen}, which is not installed here."
        return blocks.text(NEW_LISTS if chosen == COMPARISON else saved, quiet=True)
    with slider:
        _slider(method, goal)
    sentences = [method.summary]
    own = session.request().maker.in_words()
    if own:
        sentences.append(f"Set: {', '.join(own)}.")
    unused = [all_options()[name].label for name in link.options_in(state.values()) if name not in method.options()]
    if unused:
        sentences.append(f"It does not use: {', '.join(unused)}.")
    blocks.text(" ".join(sentences), quiet=True)


def _options(method: type[Method], goal: str) -> None:
    # Every goal is offered. One that this method cannot aim at brings in a method that can.
    labels = {name: GOALS[name] for name in link.goals("", state.values())}
    if "lam" not in method.options():
        labels["lambda"] = "No limit"
    help_text = (
        "Budget finds the fairest result within a score loss. Strict allows no violation at all, and uses Flow. "
        "One pair mends only the pair that you picked."
    )
    controls.segments("Goal", labels, Tie("goal", goal, _choose_goal), help=help_text)
    for name, option in method.options().items():
        if name not in options.GOALS:
            _widget(option)


def _slider(method: type[Method], goal: str) -> None:
    if goal in link.ERRANDS:
        controls.button("Mend all pairs again" if goal == "pair" else "Mend the pairs too", session.end_errand)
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
    elif "lam" not in method.options():
        lambda_slider(f"{method.label} has no λ")
    else:
        lambda_slider("" if goal == "lambda" else "not used for this goal")


def lambda_slider(why_not: str = "") -> None:
    live_slider(
        "λ: how much fairness counts",
        LAMBDAS,
        state.get("lambda"),
        lambda stop: state.put("lambda", stop),
        key="lambda_slider",
        help=LAMBDA_HELP,
        text=why_not or None,
        disabled=bool(why_not),
    )


def _widget(option: options.Option) -> None:
    label = option.label.capitalize()
    tie = state.bound(option.name)
    help_text = in_controls(option.help) or None
    if option.name == "group_by":
        controls.select(label, ["", *session.dataset().items.columns.drop("title"), tie.value], tie, help=help_text)
    elif option.choices:
        controls.segments(label, option.choices, tie, help=help_text)
    elif option.kind is bool:
        controls.switch(label, tie, help=help_text)
    elif option.kind is str:
        controls.text(label, tie, help=help_text)
    elif option.default is None:
        controls.optional_number(label, option, tie, placeholder="none", help=help_text)
    else:
        low, high = (option.kind(end) if math.isfinite(end) else None for end in (option.low, option.high))
        tie = tie._replace(value=option.kind(tie.value))
        controls.number(label, low, high, tie, step=1 if option.kind is int else 0.1, help=help_text)


def _working(job: Job, previous: Change | None, drafts: list[Change]) -> None:
    def draw() -> None:
        if job.points:
            plot(er_curve(list(job.points)), "live_curve", "ER's training curve so far")

    stale = f"The figures above are still those of {previous.title}." if previous else ""
    blocks.heading(
        "Working.", "The figures above are Boost's first answer, and the rest will follow." if drafts else stale
    )
    session.watch(job, draw, until=lambda: job.partial != drafts)
