"""Simulate: what becomes of a gap, round after round, under each policy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from fairviz.core.dataset import Dataset
from fairviz.core.text import short
from fairviz.io.writing import to_zip
from fairviz.methods.registry import methods
from fairviz.present.charts.simulation import curves
from fairviz.present.words import simulation as words
from fairviz.simulation.scenario import SCENARIO, policy_labels
from fairviz.simulation.simulation import Simulation
from fairviz.ui import blocks, controls, downloads, link, pairs, pickers, session, state, tables
from fairviz.ui.components import plot
from fairviz.ui.controls import Tie
from fairviz.ui.jobs import Job
from fairviz.ui.views.mitigate import lambda_slider
from fairviz.workspace.request import Request
from fairviz.workspace.workspace import Workspace

WAITING = "What becomes of a gap, if what is shown is clicked and what is clicked is shown?"


def simulation_job(workspace: Workspace, request: Request) -> Job:
    """Its `result` is the simulation so far."""

    def work(job: Job) -> Simulation:
        for so_far in workspace.simulate(request, job.report):
            job.result = so_far
        return job.result

    job = session.start("simulate", (workspace.dataset.name, request), work)
    job.finished.wait(0.15)
    return job


def growing(job: Job, draw: Callable[[Simulation | None], None]) -> None:
    if job.error or not job.finished.is_set():
        session.follow(job, lambda: draw(job.result))
    else:
        draw(job.result)


def show() -> None:
    asked = session.request()
    request = Request(settings=asked.settings, scenario=link.scenario_of(state.values()))
    has_lambda = any("lam" in methods()[name].options() for name in request.scenario.policy_names if name in methods())
    if has_lambda:
        request = request.but(lam=state.get("lambda"))
    key = (session.data_key(), request)
    picture = st.container()
    stopped, result = st.session_state.get("stopped", (None, None))
    job = None if stopped == key else simulation_job(session.workspace(), request)
    with picture:
        if job is None:
            _draw(result)
        else:
            growing(job, _draw)
    result = result if job is None else job.result
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _controls(request)
        if has_lambda:
            with st.container(width=220):
                lambda_slider()
        if job is None:
            controls.button("Resume", st.session_state.pop, "stopped", None, help="Finished seeds are kept.")
        elif not job.finished.is_set():
            controls.button("Stop", _stop, key, job, icon=":material/stop:")
    _follow_switch()
    more = pickers.folded("simulate", "More: the world's assumptions, another pair, and the figures")
    if more:
        with more:
            _more(result)


def _stop(key: object, job: Job) -> None:
    st.session_state["stopped"] = key, job.result
    session.leave("simulate")


def _is_following() -> bool:
    return bool(state.get("sim_follow") and (state.get("item") or state.get("pair")))


def _follow(dataset: Dataset, item: int) -> None:
    pairs.follow_none()
    pickers.choose_item(dataset, item)
    state.put("sim_follow", True)


def _follow_switch() -> None:
    if state.get("item") or state.get("pair"):
        audit = session.audit_of_lists()
        title = short(audit.dataset.titles[pairs.chosen(audit)[0]], 40)
        with st.container(horizontal=True, vertical_alignment="center"):
            controls.switch("Follow the item that you picked:", state.bound("sim_follow", _is_following()))
            blocks.text(f"“{title}”")
        if _is_following():
            blocks.notice(pairs.unknown(audit), "warning")


def _pair(result: Simulation) -> tuple[int, int] | None:
    """The item that was picked, with its twin or its rival; else the pair that is followed; else the first twins."""
    world = result.world
    ids = result.world.dataset.item_ids
    if not _is_following():
        return words.first_pair(result)
    audit = session.audit_of_lists()
    item, rival = pairs.chosen(audit)
    own = ids.get_loc(audit.dataset.item_ids[item])
    if rival is None and own in world.originals:
        return own, int(world.twins[world.originals == own][0])
    rival = session.explain(audit, item, None).rival if rival is None else rival
    return None if rival is None else (ids.get_loc(audit.dataset.item_ids[rival]), own)


def _draw(result: Simulation | None) -> None:
    with st.container(key="growing_headline"):
        pair = _pair(result) if result else None
        blocks.finding(*(words.finding(result, pair) if result else [WAITING]))
    follows_no_pair = result and pair is None and _is_following()
    if follows_no_pair:
        blocks.notice("The item that you picked has no twin and no look-alike, so this is about all pairs.", "warning")
    if result:
        blocks.text(" ".join(words.verdicts(result)) or "Each round, the model learns from the last one's clicks.")
        name = state.get("sim_curve") if pair or state.get("sim_curve") != "pair" else "shortfall_share"
        plot(curves(result, name, pair), "rounds", "Each policy, round by round")
        why_less = words.why_clicks_fall(result) if name == "clicks" else ""
        blocks.text(f"{words.assumptions(result)[0]} {why_less}", quiet=True)


def _controls(request: Request) -> None:
    controls.select("Show", words.CURVES, state.bound("sim_curve"), width=180)
    tie = Tie(
        "policies", request.scenario.policy_names, lambda names: state.put("sim_policies", ",".join(names) or "none")
    )
    controls.several("Policies", policy_labels(), tie, width=400)
    ends = replace(SCENARIO["stop_after"], high=max(request.scenario.rounds - 1, 1))
    tie = state.bound("sim_stop_after")._replace(value=request.scenario.stop_after)
    controls.optional_number("End them after round", ends, tie, placeholder="never", width=170)


def _assumption(name: str) -> None:
    option = SCENARIO[name]
    label = option.label.capitalize()
    tie = state.bound(f"sim_{name}")
    if option.default is None:
        return controls.optional_number(label, option, tie, help=option.help, width=150)
    step = 1 if option.kind is int else 0.1
    controls.number(
        label, option.kind(option.low), option.kind(option.high), tie, step=step, help=option.help, width=150
    )


def _more(result: Simulation | None) -> None:
    with st.container(horizontal=True):
        for name in (
            "position_bias",
            "noise",
            "random_share",
            "rounds",
            "seeds",
            "twins",
            "twin_history",
            "refit_every",
        ):
            _assumption(name)
        learners = {name: name.upper() for name in SCENARIO["learner"].choices}
        controls.select("Learner", learners, state.bound("sim_learner"), width=150)
    if result is None:
        return
    blocks.notice([*words.assumptions(result)[1:], *result.notes])
    world = result.world
    audit = session.audit_of_lists()
    left, right = st.columns(2)
    with left:
        hits = audit.dataset.item_ids.get_indexer(world.dataset.item_ids[world.originals])
        chosen = pickers.row_of(audit.dataset.item_ids, "item") if _is_following() and not state.get("pair") else None
        tie = Tie("twin", chosen, partial(_follow, audit.dataset))
        controls.select("Follow a hit and its twin", pickers.item_labels(audit.dataset, hits), tie, required=False)
    with right:
        pickers.item_search(audit.dataset, audit.coverage, _follow)
    blocks.text_table(words.table(result))
    with st.container(horizontal=True):
        tables.download("Download the curves", lambda: result.curves, "simulation")
        downloads.button("Download the log", lambda: to_zip(result.log_tables()), "simulated-log.zip")
