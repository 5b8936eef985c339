"""What a visitor takes away: the report, the file with sliders and the saved analysis."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from fairviz.core.text import short
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.settings import Settings
from fairviz.present.explorer.explorer import render_explorer
from fairviz.present.report.report import render_report
from fairviz.ui import blocks, controls, downloads, models, offered_models, pairs, session, state
from fairviz.ui.views.groups import chosen_columns, chosen_own
from fairviz.workspace.exploring import explore
from fairviz.workspace.request import Request
from fairviz.workspace.saved import SUFFIX, pack_analysis

REPORT = "Download the report"
SAVE = "Save the analysis"


def buttons(audit: Audit | None, result: Change | None) -> None:
    runs = tuple(sorted(session.work().runs, key=lambda run: run is not result))
    if audit is not None:
        _report(audit, result, runs)
        _explorer(audit)
    downloads.button(
        SAVE,
        _saver(audit.settings if audit else session.request().settings, runs),
        f"analysis{SUFFIX}",
        "save",
        help="The data, settings, runs and compared models in one file. Drop it on the Data page to reopen it.",
    )


def waiting_buttons() -> None:
    downloads.waiting_button(REPORT, "description")
    downloads.waiting_button(SAVE, "save")


def _picked(audit: Audit) -> list[int]:
    """The item or the pair that the visitor picked last, if any."""
    has_no_pick = pairs.unknown(audit) or not (state.get("item") or state.get("pair"))
    if has_no_pick:
        return []
    return [item for item in pairs.chosen(audit) if item is not None]


def _report(audit: Audit, result: Change | None, runs: tuple[Change, ...]) -> None:
    group_by, user_group_by = chosen_columns()
    title = state.get("title")
    name = models.name_of_open_data()
    example, against, *_ = [*(audit.dataset.item_ids[item] for item in _picked(audit)), "", ""]
    workspace = session.workspace()
    request = workspace.request(item=example, against=against, own=chosen_own()).grouped(group_by, user_group_by)
    downloads.button(
        REPORT,
        lambda: render_report(workspace.dossier(request, result or audit, runs), title, name),
        "fairviz-report.html",
        "description",
        help="One HTML file that works offline and prints.",
    )
    with st.popover("Title"):
        controls.text("The report's title", state.bound("title"), max_chars=120)
        titles = " and ".join(f"“{short(title)}”" for title in audit.dataset.titles[_picked(audit)])
        fix = f"Its fix is {result.title}." if result else "It has no fix."
        blocks.text(f"The report leads with {titles or 'the finding'}. {fix}", quiet=True)


def _explorer(audit: Audit) -> None:
    """It takes dozens of runs, so it is made on request, and offered for as long as the settings stay."""
    if audit.lipschitz is not None or not audit.similar_pairs:
        return
    wanted = session.data_key(), audit.settings
    if st.session_state.get("explorer_for") != wanted:
        session.leave("explore")
        help_text = (
            "One HTML file to send, in which α, β and λ still move. It opens at this α and β, and on the default "
            "fix. Its fixes are run now, which takes a while."
        )
        icon = ":material/tune:"
        controls.button(
            "Make a file with sliders", lambda: st.session_state.update(explorer_for=wanted), icon=icon, help=help_text
        )
        return
    workspace = session.workspace()
    job = session.start(
        "explore", audit.settings, lambda job: explore(workspace, Request(settings=audit.settings), job.report)
    )
    if not job.finished.is_set() or job.error:
        with st.container(width=320):
            return session.follow(job)
    title = state.get("title")
    name = models.name_of_open_data()
    downloads.button(
        "Download the file with sliders",
        lambda: render_explorer(job.result, title, name),
        "fairviz-explore.html",
        "tune",
    )


def _saver(settings: Settings, runs: tuple[Change, ...]) -> Callable[[], bytes]:
    offer = offered_models.offer()
    workspace = session.workspace()
    n_own = len(workspace.own_models())
    kept = dict(list(offer.models.items())[:n_own]) | offer.chosen()
    # The data's token is a secret of this server. Other models are in the file, under their names.
    view = {name: value for name, value in state.as_query().items() if name not in ("data", "models", "likeness_of")}
    for setting in ("against", "baseline"):
        if offer.name_for(setting) in kept:
            view[setting] = str(offer.name_for(setting)).replace("|", "/")
    if list(offer.chosen()) != list(kept):
        view["models"] = "|".join(name.replace("|", "/") for name in list(offer.chosen())[1:])
    judge = offer.judge()
    if judge in (None, offer.open_name):
        judge = None
    else:
        settings = offer.settings()
        view = {name: value for name, value in view.items() if name not in ("alpha", "share")}
    is_derived = len(kept) == n_own and not workspace.models and workspace.dataset.new_lists is not None
    name = models.name_of_open_data()

    def save() -> bytes:
        saved = replace(
            workspace,
            dataset=replace(workspace.dataset, name=name),
            settings=settings,
            runs=tuple(run for run in runs if not isinstance(run, Comparison)),
            view=view,
            models={} if len(kept) == 1 or is_derived else kept,
            likeness_of=judge,
        )
        return pack_analysis(saved)

    return save
