"""The two things a visitor takes away: the report and the saved analysis."""

from dataclasses import replace

import streamlit as st

from fairviz.fairness.audit import Audit
from fairviz.fairness.change import Change
from fairviz.fairness.comparing.result import Comparison
from fairviz.present.report.report import render_report
from fairviz.ui import downloads, models, pairs, session, state
from fairviz.ui.views.groups import chosen_columns
from fairviz.workspace.saved import SUFFIX, pack_analysis


def buttons(audit: Audit | None, result: Change | None) -> None:
    runs = tuple(sorted(session.work().runs, key=lambda run: run is not result))
    # The data's token is a secret of this server, and means nothing elsewhere.
    view = {name: value for name, value in state.as_query().items() if name != "data"}
    settings = audit.settings if audit else session.request().settings
    own_runs = tuple(run for run in runs if not isinstance(run, Comparison))
    workspace, offer = replace(session.workspace(), settings=settings, runs=own_runs, view=view), models.offer()
    if list(chosen := offer.chosen())[1:] != offer.by_default or session.work().name:
        # The file holds the models themselves, under their names.
        view = {name: value for name, value in view.items() if name not in ("models", "against", "likeness_of")}
        judge = offer.name_for("likeness_of") or workspace.likeness_of
        workspace = replace(
            workspace, view=view, models=chosen, likeness_of=judge if judge in chosen and len(chosen) > 1 else None
        )
    (group_by, user_group_by), title = chosen_columns(), state.get("title")
    example = (
        audit.dataset.item_ids[[each for each in pairs.chosen(audit) if each is not None]]
        if audit and (state.get("item") or state.get("pair"))
        else []
    )
    if audit is not None:
        downloads.button(
            "Download the report",
            lambda: render_report(result or audit, runs, group_by, user_group_by, title, *example),
            "fairviz-report.html",
            "description",
            help="One HTML file that works offline and prints.",
        )
        with st.popover("Title"):
            help_text = "Its example is the item or the pair that you last picked."
            st.text_input("The report's title", max_chars=120, help=help_text, **state.bound("title"))
    downloads.button(
        "Save the analysis",
        lambda: pack_analysis(workspace),
        f"analysis{SUFFIX}",
        "save",
        help="The data, settings, runs and compared models in one file. Drop it on the Data page to reopen it.",
    )
