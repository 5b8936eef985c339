"""What one visitor is looking at: the data, its audit, and the runs made so far."""

import secrets
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import streamlit as st

from fairviz.auditing.audit import Audit, run_audit
from fairviz.auditing.settings import Settings
from fairviz.base.files import APP_ROOT
from fairviz.data.dataset import Dataset
from fairviz.data.lists import longest_k
from fairviz.experiments.runs import Task, run_task
from fairviz.mitigation.method import COMPARISON, Foreign, Method
from fairviz.mitigation.registry import methods
from fairviz.mitigation.result import Mitigation
from fairviz.ui import blocks, state
from fairviz.ui.jobs import JOBS, Job
from fairviz.ui.library import LIBRARY

RUNS_KEPT = 60
POLL_SECONDS = 0.3


def page_path(name: str) -> str:
    return str(APP_ROOT / "pages" / f"{name}.py")


def go_to(page: str) -> None:
    """For callbacks, which cannot switch pages themselves."""
    st.session_state["next_page"] = page


def data_key() -> str:
    return state.get("data") or LIBRARY.default


def dataset() -> Dataset:
    return LIBRARY.open(data_key()).dataset


def use_data(key: str) -> None:
    """The share of pairs carries over to other data, and the distance does not. A saved analysis brings its own."""
    analysis = LIBRARY.open(key)
    if state.get("alpha") is not None:
        state.update(alpha=None, share=st.session_state.get("share_in_use"))
    if analysis.dataset.default_alpha is not None:
        state.put("share", None)
    state.update(data=None if key == LIBRARY.default else key, item=None, user=None, cluster=None, pair=None)
    if analysis.settings != Settings():
        state.use_settings(analysis.settings)
    if analysis.runs:
        state.use_method_of(analysis.runs[0])
    state.adopt({name: value for name, value in analysis.view.items() if name not in ("data", "device")})
    st.session_state.update(runs=list(analysis.runs), last_result=None, lasso=[])
    for lane in ("run", "sweep", "layout"):
        leave(lane)


def settings() -> Settings:
    alpha, slope, k = state.get("alpha"), state.get("lipschitz"), state.get("k")
    return Settings(
        alpha=alpha,
        similar_share=state.get("share") if alpha is None else None,
        beta=state.get("beta") if slope is None else None,
        lipschitz=slope,
        k=k and min(k, longest_k(dataset())),
        device=state.get("device"),
    )


def audit(*, recommended_only: bool = False) -> Audit:
    data, wanted = dataset(), replace(settings(), recommended_only=recommended_only)
    return data.memo.get(("audit", wanted), lambda: run_audit(data, wanted))


def _visitor() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(8))


def start(lane: str, key: Hashable, work: Callable[[Job], Any]) -> Job:
    return JOBS.join(lane, (data_key(), lane, key), work, _visitor())


def leave(lane: str) -> None:
    JOBS.leave(lane, _visitor())


def watch(job: Job, draw: Callable[[], None] | None = None, *, until: Callable[[], bool] = bool) -> None:
    """Show a job's progress without holding up the page, and run the page again when it ends or `until` holds."""

    @st.fragment(run_every=POLL_SECONDS)
    def poll() -> None:
        if job.finished.is_set() or until():
            st.rerun()
        if step := job.step:
            st.progress(min(max(step.fraction, 0.0), 1.0), f"{step.stage}…")
        else:
            st.progress(0.0, f"Waiting for the server: number {JOBS.place_in_queue(job)} in the queue…")
        if draw:
            draw()

    poll()


def offered() -> dict[str, Method]:
    """The installed methods with this visitor's options, then the lists that were made elsewhere."""
    stored = sorted(LIBRARY.open(data_key()).runs, key=lambda run: run.maker == st.session_state.get("loaded_maker"))
    saved = {run.method: run.maker for run in stored if run.method not in methods()}
    supplied = {} if dataset().new_lists is None else {COMPARISON: Foreign()}
    return {name: state.method_named(name) for name in methods()} | saved | supplied


def method() -> Method:
    return offered().get(state.get("method")) or state.method_named("flow")


def runs() -> list[Mitigation]:
    return st.session_state.setdefault("runs", [])


def mitigation() -> tuple[Mitigation | None, Job | None]:
    """The result for the current settings, or else the job that is making it or failed to."""
    before = audit()
    task = Task(before.settings, method())
    result = next((run for run in runs() if Task(run.before.settings, run.maker) == task), None)
    if result is None:
        job = start("run", task, lambda job: run_task(before.dataset, task, job.report))
        # A quick run is worth a short wait: it saves painting the page twice.
        if not job.finished.wait(0.15) or job.error:
            return None, job
        result = job.result
        runs()[:] = [*runs(), result][-RUNS_KEPT:]
    leave("run")
    st.session_state["last_result"] = result
    return result, None


def follow(job: Job, draw: Callable[[], None] | None = None) -> None:
    if job.error:
        blocks.notice(job.error, "error")
    else:
        watch(job, draw)
