"""The two things a visitor takes away: the report and the saved analysis."""

from dataclasses import replace

from fairviz.fairness.audit import Audit
from fairviz.methods.result import Mitigation
from fairviz.present.report.report import render_report
from fairviz.ui import downloads, session, state
from fairviz.ui.library import LIBRARY
from fairviz.ui.views.groups import chosen_columns
from fairviz.workspace.saved import SUFFIX, pack_analysis


def buttons(audit: Audit | None, result: Mitigation | None) -> None:
    runs = tuple(sorted(session.work().runs, key=lambda run: run is not result))
    # The data's token is a secret of this server, and means nothing elsewhere.
    view = {name: value for name, value in state.as_query().items() if name != "data"}
    settings = audit.settings if audit else session.settings()
    analysis = replace(LIBRARY.open(session.data_key()), settings=settings, runs=runs, view=view)
    columns = chosen_columns()
    if audit is not None:
        downloads.button(
            "Download the report",
            lambda: render_report(result.before if result else audit, result, runs, *columns),
            "fairviz-report.html",
            "description",
            help="One HTML file that works offline and prints.",
        )
    downloads.button(
        "Save the analysis",
        lambda: pack_analysis(analysis),
        f"analysis{SUFFIX}",
        "save",
        help="The data, settings and runs in one file. Drop it on the Data page to reopen it.",
    )
