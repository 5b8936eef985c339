"""Results on stdout, progress on stderr."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pandas as pd
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from fairviz.core.progress import Progress
from fairviz.fairness.audiences import own_pairs
from fairviz.fairness.audit import Audit
from fairviz.methods.result import Mitigation
from fairviz.present.words import findings, verdicts


class Unfair(Exception):
    """The one way to exit code 1. Its text is the reason."""


def printable(text: str) -> str:
    """A title must not be able to send commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*lines: str, style: str | None = None, stderr: bool = False) -> None:
    for line in lines:
        _console(stderr=stderr).print(printable(line), style=style, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = _console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading", total=1.001)
        yield lambda step: bar.update(task, description=step.stage, completed=step.fraction)


def show_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def show_notes(notes: Iterable[str]) -> None:
    say(*(f"Note: {note}" for note in notes), style="dim")


def show_table(frame: pd.DataFrame) -> None:
    table = Table(*(str(column).replace("_", " ") for column in frame.columns), box=None, pad_edge=False)
    for row in frame.to_numpy(object):
        table.add_row(*("" if pd.isna(c) else f"{c:.3g}" if isinstance(c, float) else printable(str(c)) for c in row))
    _console().print(table)


def show_figures(figures: list[findings.Figure]) -> None:
    say("", *(f"  {figure.label:<21}{figure.value:>10}   {figure.detail}" for figure in figures), "")


def show_audit(audit: Audit) -> None:
    show_notes([*audit.notes, *findings.hardly_alike(audit.pairs)])
    say(f"{audit.dataset.name}: {findings.rule(audit)}")
    say(findings.headline(audit), style="bold")
    show_figures(findings.audit_figures(audit))
    if audit.audience and audit.violating_pairs:
        say(findings.for_audience_only(audit, own_pairs(audit)), "")
    if due := audit.most_due[:3]:
        say(
            "Most due: "
            + "; ".join(f"“{findings.short(str(each['title']))}” lacks {findings.lists(each['due'])}" for each in due)
            + ".",
            "",
        )


def show_mitigation(result: Mitigation) -> None:
    show_audit(result.before)
    say(f"{verdicts.run_label(result)}:")
    say(*dict.fromkeys([verdicts.pair_story(result), verdicts.verdict(result)]), style="bold")
    show_figures(verdicts.mitigation_figures(result))
    say(*verdicts.warnings(result))
