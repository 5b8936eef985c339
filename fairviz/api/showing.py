"""The report and the dashboard."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fairviz.api.opening import Data, PathLike, Run, analysis_of
from fairviz.core.files import atomic_path
from fairviz.fairness.audit import Audit
from fairviz.fairness.comparing.result import as_change
from fairviz.workspace.saved import SUFFIX, write_analysis


def report(
    result: Audit | Run,
    path: PathLike,
    *,
    runs: Sequence[Run] = (),
    group_by: str | None = None,
    user_group_by: str | None = None,
) -> None:
    """Write a self-contained HTML report. More `runs` join its trade-off plot."""
    from fairviz.present.report.report import render_report

    before, fix = (result, None) if isinstance(result, Audit) else (as_change(result).before, as_change(result))
    page = render_report(before, fix, [*map(as_change, runs)], group_by, user_group_by)
    with atomic_path(Path(path)) as draft:
        draft.write_text(page, "utf-8")


def serve(subject: Data | Audit | Run = "movies", *, port: int = 8501, browser: bool = True) -> None:
    """Open the dashboard, until interrupted. It runs in a process of its own, so a notebook can call this."""
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        write_analysis(analysis_of(subject), path := Path(folder) / f"analysis{SUFFIX}")
        flags = ["--port", str(port), *([] if browser else ["--no-browser"])]
        subprocess.run([sys.executable, "-m", "fairviz", "serve", str(path), *flags], check=True)
