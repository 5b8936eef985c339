"""Simulate: what becomes of a gap, round after round, under each policy."""

from collections.abc import Callable

import streamlit as st

from fairviz.fairness.explaining.result import explain_item
from fairviz.io.writing import to_zip
from fairviz.present.charts.simulation import curves
from fairviz.present.words import simulation as words
from fairviz.simulation.result import Simulation
from fairviz.simulation.scenario import PLAIN_POLICIES, SCENARIO, policy_labels
from fairviz.ui import blocks, changes, downloads, link, pairs, pickers, session, state
from fairviz.ui.components import plot
from fairviz.ui.jobs import Job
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
    request = request.but(
        **({"lam": state.get("lambda")} if set(request.scenario.policy_names) - {*PLAIN_POLICIES} else {})
    )
    key, picture = (session.data_key(), request), st.container()
    stopped, result = st.session_state.get("stopped", (None, None))
    job = None if stopped == key else simulation_job(session.workspace(), request)
    with picture:
        _draw(result) if job is None else growing(job, _draw)
    result = result if job is None else job.result
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _controls(request)
        if job is None:
            st.button("Resume", on_click=st.session_state.pop, args=("stopped",), help="Finished seeds are kept.")
        elif not job.finished.is_set():
            st.button("Stop", on_click=_stop, args=(key, job), icon=":material/stop:")
    if more := pickers.folded("simulate", "More: the world's assumptions, another pair, and the figures"):
        with more:
            _more(result)


def _stop(key: object, job: Job) -> None:
    st.session_state["stopped"] = key, job.result
    session.leave("simulate")


def _pair(result: Simulation) -> tuple[int, int] | None:
    """The item that was picked, with its twin or its rival; else the pair that is followed; else the first twins."""
    stage, ids = result.stage, result.stage.dataset.item_ids
    if not (state.get("item") or state.get("pair")):
        return words.first_pair(result)
    audit = session.audit_of_lists()
    item, rival = pairs.chosen(audit)
    own = ids.get_loc(audit.dataset.item_ids[item])
    if rival is None and own in stage.originals:
        return own, int(stage.twins[stage.originals == own][0])
    rival = explain_item(audit, item, None).rival if rival is None else rival
    return words.first_pair(result) if rival is None else (ids.get_loc(audit.dataset.item_ids[rival]), own)


def _draw(result: Simulation | None) -> None:
    with st.container(key="growing_headline"):
        pair = _pair(result) if result else None
        blocks.finding(words.headline(result, pair) if result else WAITING)
    if result:
        blocks.text(" ".join(words.verdicts(result)) or "Each round, the model learns from the last one's clicks.")
        name = state.get("sim_curve") if pair or state.get("sim_curve") != "pair" else "shortfall_share"
        plot(curves(result, name, pair), "rounds", "Each policy, round by round")
        blocks.text(words.assumptions(result)[0], quiet=True)


def _controls(request: Request) -> None:
    labels, shown = policy_labels(), list(words.CURVES)
    st.selectbox("Show", shown, format_func=words.CURVES.__getitem__, width=180, **state.bound("sim_curve", shown))
    tied = changes.tie(
        "widget_policies",
        request.scenario.policy_names,
        lambda names: state.put("sim_policies", ",".join(names) or "none"),
    )
    st.multiselect("Policies", list(labels), format_func=labels.__getitem__, width=440, **tied)
    last = max(request.scenario.rounds - 1, 1)
    tied = changes.tie(
        "widget_stop", request.scenario.stop_after, lambda n: state.put("sim_stop_after", n), optional=True
    )
    st.number_input("End them after round", 1, last, None, placeholder="never", width=170, **tied)


def _more(result: Simulation | None) -> None:
    with st.container(horizontal=True):
        for name in ("position_bias", "noise", "random_share", "rounds", "seeds", "twins"):
            option, tied = SCENARIO[name], state.bound(f"sim_{name}", optional=name == "twins")
            low, high, step = option.kind(option.low), option.kind(option.high), 1 if option.kind is int else 0.1
            st.number_input(option.label.capitalize(), low, high, None, step, help=option.help, width=150, **tied)
        st.selectbox(
            "Learner", SCENARIO["learner"].choices, format_func=str.upper, width=150, **state.bound("sim_learner")
        )
    if result is None:
        return
    blocks.notice([*words.assumptions(result)[1:], *result.notes])
    stage, audit = result.stage, session.audit_of_lists()
    left, right = st.columns(2)
    with left:
        titles = dict(zip(stage.dataset.item_ids[stage.originals], stage.dataset.titles[stage.originals], strict=True))
        chosen = state.get("item") if state.get("item") in titles and not state.get("pair") else None
        tied = changes.tie("widget_twin", chosen, lambda item_id: state.update(item=item_id, pair=None), titles)
        st.selectbox(
            "Follow a hit and its twin", list(titles), None, format_func=lambda key: f"{titles[key]} · {key}", **tied
        )
    with right:
        pickers.item_search(audit.dataset, audit.coverage)
    blocks.text_table(words.table(result))
    with st.container(horizontal=True):
        blocks.download("Download the curves", lambda: result.curves, "simulation")
        downloads.button("Download the log", lambda: to_zip(result.log_tables()), "simulated-log.zip")
