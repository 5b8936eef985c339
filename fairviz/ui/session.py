"""What one visitor is looking at: the data, its audit, and the runs made so far."""

import re
import secrets
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import streamlit as st

from fairviz.core.compiling import COMPILER, NOTICE
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import APP_ROOT
from fairviz.core.lists import longest_k
from fairviz.core.progress import Step
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.fairness.settings import LISTS, Settings, counts_by_item, view_for
from fairviz.fairness.similarity.pairs import pair_finder
from fairviz.methods.registry import methods
from fairviz.ui import blocks, changes, internals, link, state
from fairviz.ui.components import is_dragging
from fairviz.ui.jobs import JOBS, Job
from fairviz.ui.library import LIBRARY
from fairviz.ui.stops import share_stops
from fairviz.ui.work import SHELF, Work
from fairviz.workspace.request import Request
from fairviz.workspace.workspace import Workspace

COOKIE = "fairviz_visitor"
POLL_SECONDS = 0.3
QUEUED_POLL_SECONDS = 0.7
DRAFT_SECONDS = 2
# Settings that name something in the data, and so do not carry over to other data.
OF_THE_DATA = (
    *("item", "user", "cluster", "pair", "search", "likeness", "within", "across", "audience", "merit", "merit_trials"),
    *("group_by", "min_group_share", "item_group_by", "user_group_by", "models", "baseline", "against", "likeness_of"),
    *("reach", "from", "until", "arms", "own", "wanted_lists", "title", "sim_twins", "sim_follow"),
)


def page_path(name: str) -> str:
    return str(APP_ROOT / "pages" / f"{name}.py")


def go_to(page: str) -> None:
    """For callbacks, which cannot switch pages themselves."""
    st.session_state["next_page"] = page


def data_key() -> str:
    return state.get("data") or LIBRARY.default


def has_lost_its_data(session_state: Mapping[str, Any]) -> bool:
    """Of any session. One that has shown a page holds results, and so the data, after the library has dropped it."""
    if "open_page" not in session_state:
        return False
    return not LIBRARY.has(session_state["settings"]["data"] or LIBRARY.default)


def workspace() -> Workspace:
    return LIBRARY.open(data_key())


def dataset() -> Dataset:
    return workspace().dataset


def view() -> Dataset:
    """The data under the chosen likeness, and for the chosen audience."""
    return view_for(dataset(), request().settings)


def complain(text: str) -> None:
    """Shown beside the controls, until a setting changes."""
    st.session_state["complaint"] = text, _settings_now()


def _settings_now() -> dict[str, str]:
    return {name: value for name, value in state.as_query().items() if name not in ("more", "tab")}


def complaints() -> list[str]:
    text, query = st.session_state.get("complaint", ("", None))
    if query != _settings_now():
        st.session_state.pop("complaint", None)
    return [text] if query == _settings_now() else []


def likeness() -> str | None:
    """None if nothing says which items are alike."""
    return request().settings.likeness_in(dataset())


def within() -> str:
    return request().settings.for_data(dataset()).within


def set_alpha(alpha: float) -> None:
    """What the data chose with the default α is written down, so that it stays."""
    chosen = request().settings.for_data(dataset())
    state.update(alpha=alpha, share=None, likeness=chosen.likeness, within=chosen.within)


def set_share(share: float) -> None:
    """Of the pairs that could count. A link's share is of all pairs, so under a column it holds the distance."""
    if within():
        return set_alpha(request().settings.finder(view()).alpha_for_share(share))
    state.update(alpha=None, share=share)


def carry_share() -> None:
    """For a change of vectors, after which a distance would mean something else."""
    if state.get("alpha") is not None:
        state.update(alpha=None, share=None if state.get("within") else st.session_state.get("share_in_use"))


def use_data(key: str) -> None:
    """The share of pairs carries over to other data, and the distance does not. A saved analysis brings its own."""
    analysis = LIBRARY.open(key)
    end_errand()
    carry_share()
    is_too_wide = not _slider_reaches(analysis.dataset, state.get("share"))
    has_own_default = analysis.dataset.default_alpha is not None or counts_by_item(analysis.dataset, Settings())
    if is_too_wide or has_own_default:
        state.put("share", None)
    state.reset(OF_THE_DATA)
    if analysis.dataset.log:
        state.reset(["k", "rank_weight"])
    if analysis.settings != Settings():
        state.update(**link.values_of_settings(analysis.settings))
    if analysis.runs:
        use_method_of(analysis.runs[0])
    state.adopt({name: value for name, value in analysis.view.items() if name not in ("data", "device")})
    continue_with(key)
    has_lost_share = is_too_wide and state.get("alpha") is None and state.get("share") is None
    if has_lost_share:
        complain("The share of pairs that you had set is past the end of this data's slider, so α is at its default.")


def continue_with(key: str) -> None:
    """For a new version of the open data. Every setting stays."""
    st.session_state.update(last_result=None, lasso=[])
    for lane in ("run", "sweep", "layout", "simulate", "explore"):
        leave(lane)
    state.put("data", None if key == LIBRARY.default else key)


def _slider_reaches(data: Dataset, share: float | None) -> bool:
    if share is None or data.similarity_vectors is None:
        return True
    return share <= share_stops(pair_finder(data, "cpu"))[-1]


def use_method_of(run: Change) -> None:
    st.session_state["loaded_run"] = run
    state.borrow(**link.values_of_run(run))


def end_errand() -> None:
    """Back to the fix that the user chose, from whatever a button or an opened run has set for itself."""
    state.give_back()
    # A reload forgets what was borrowed.
    if state.get("goal") in link.ERRANDS:
        state.reset(["goal"])


def request(*, recommended_only: bool = False) -> Request:
    k = state.get("k")
    if k:
        k = min(k, longest_k(dataset()))
    method = state.get("method") if state.get("method") in offered() else None
    values = state.values() | {"k": k, "method": method, "recommended_only": recommended_only}
    # A page asks many times in each run.
    known = st.session_state.get("request")
    if known is None or known[0] != values:
        known = st.session_state["request"] = values, link.request_of(values)
    return known[1]


def audit(*, recommended_only: bool = False) -> Audit:
    # What is in use stays in the cache, however far other visitors drag their sliders.
    st.session_state["audit"] = found = workspace().audit(request(recommended_only=recommended_only))
    return found


def explain(audit: Audit, item: int, rival: int | None) -> Explanation:
    ids = audit.dataset.item_ids
    against = "" if rival is None else ids[rival]
    return workspace().explain(Request(settings=audit.settings, item=ids[item], against=against))


def audit_of_lists() -> Audit:
    """What a fix starts from, whether or not there is a log."""
    st.session_state["audit"] = found = workspace().audit(request().but(reach=LISTS))
    return found


def is_of_log() -> bool:
    return dataset().log is not None and state.get("reach") != LISTS


def add_data(opened: Workspace) -> str:
    return LIBRARY.add(opened, visitor())


def visitor() -> str:
    """The same for every tab of a browser, and after a reload."""
    known = st.context.cookies.get(COOKIE, "")
    return st.session_state.setdefault(
        "visitor", known if re.fullmatch("[0-9a-f]{32}", known) else secrets.token_hex(16)
    )


class Tab(NamedTuple):
    session_id: str
    token: str


def _subscriber(lane: str) -> str | Tab:
    """Each tab follows its own sliders. A training is the visitor's, to watch or cancel from any tab."""
    session_id = internals.session_id()
    if lane == "train" or session_id is None:
        return visitor()
    return st.session_state.setdefault("tab", Tab(session_id, secrets.token_hex(8)))


def work(key: str | None = None) -> Work:
    key = key or data_key()
    return SHELF.open(visitor(), key, LIBRARY.open(key).runs)


def start(lane: str, key: Hashable, task: Callable[[Job], Any], queue: str = "") -> Job:
    return JOBS.join(lane, (data_key(), lane, key), task, _subscriber(lane), queue)


def leave(lane: str) -> None:
    JOBS.leave(lane, _subscriber(lane))


def watch(job: Job, draw: Callable[[], None] | None = None, *, until: Callable[[], bool] = bool) -> None:
    """Show a job's progress without holding up the page, and run the page again when it ends or `until` holds."""

    # Those in a queue look less often, or their polls would slow the work that they wait for.
    @st.fragment(run_every=QUEUED_POLL_SECONDS if JOBS.place_in_queue(job) > 1 else POLL_SECONDS)
    def poll() -> None:
        if job.finished.is_set() or changes.are_waiting():
            st.rerun()
        if draw:
            draw()
        step = job.step
        if step:
            st.progress(min(max(step.fraction, 0.0), 1.0), NOTICE if COMPILER.depth else f"{step.stage}…")
        else:
            st.progress(0.0, f"Waiting for the server: number {JOBS.place_in_queue(job)} in the queue…")
        # After the bar, or a page whose results come quickly would never show that more are due.
        if until():
            st.rerun()

    poll()


def offered() -> dict[str, str]:
    """Names and labels of the installed methods, then of the lists that were made elsewhere."""
    saved = {run.method: run.label for run in workspace().runs if run.method not in methods()}
    supplied = {} if dataset().new_lists is None else {COMPARISON: Change.label}
    return {name: method.label for name, method in methods().items()} | saved | supplied


def method() -> str:
    asked = request()
    return asked.method or asked.maker.name


def kept_run(before: Audit) -> Change | None:
    """Of the chosen method, at these settings."""
    name = method()
    loaded = st.session_state.get("loaded_run")
    runs = [run for run in work().runs if (run.before.settings, run.method) == (before.settings, name)]
    if name not in methods():
        return loaded if loaded in runs else next(iter(runs), None)
    options = request().maker.changed_options()
    return next((run for run in runs if run.options == options), None)


def mitigation() -> tuple[Change | None, Job | None]:
    """The result for the current settings, or else the job that is making it or failed to."""
    before = audit_of_lists()
    own = Workspace(dataset())
    result = kept_run(before)
    if result is None:
        asked = replace(request(), settings=before.settings, vocd=False)
        stored = workspace().runs

        def run(job: Job) -> Change:
            if asked.method in (each.method for each in stored if each.method not in (*methods(), COMPARISON)):
                raise InputError(
                    f"The method {asked.method} is not installed here, so it cannot run at other settings."
                )

            def report(step: Step) -> None:
                job.report(step)
                # A run that is over before the page next looks needs no draft.
                if step.draft is not None and time.monotonic() > due[0]:
                    job.partial[:] = [own.draft(asked, step.draft)]
                    due[0] = time.monotonic() + DRAFT_SECONDS

            due = [time.monotonic() + POLL_SECONDS]
            return own.change(asked, report)

        job = start("run", asked, run, "learn" if method() in methods() and methods()[method()].learns else "")
        # A quick run is worth a short wait: it saves painting the page twice.
        if not job.finished.wait(0.15) or job.error:
            return None, job
        result = job.result
        if not is_dragging():
            work().keep(result)
    leave("run")
    st.session_state["last_result"] = result
    return result, None


def follow(job: Job, draw: Callable[[], None] | None = None) -> None:
    if job.error:
        blocks.notice(job.error, "error")
    else:
        watch(job, draw)
