"""Commands that set new lists against the old."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from fairviz.auditing.audit import Audit, run_audit
from fairviz.auditing.settings import Settings
from fairviz.base.errors import InputError
from fairviz.base.files import atomic_path
from fairviz.base.progress import Progress
from fairviz.cli import output
from fairviz.cli.options import (
    AllowHiding,
    Json,
    Save,
    Scheduler,
    Seed,
    data_flags,
    method_flags,
    over_saved,
    settings_flags,
    with_groups,
)
from fairviz.data.writing import write_table
from fairviz.experiments.saved import Analysis, write_analysis
from fairviz.experiments.sweep import LAMBDAS, paper_grid, plan_tasks, sweep_table
from fairviz.mitigation.problem import Options
from fairviz.mitigation.registry import METHODS, method_named
from fairviz.mitigation.result import Mitigation
from fairviz.mitigation.run import run_comparison, run_mitigation

MethodName = Annotated[str, typer.Option(metavar="|".join(METHODS), help="How to make the lists fairer.")]


def _audited(open_data: Callable[[], Analysis], settings: Settings, progress: Progress) -> tuple[Analysis, Audit]:
    analysis = open_data()
    return analysis, run_audit(analysis.dataset, over_saved(settings, analysis), progress)


def _save(analysis: Analysis, results: list[Mitigation], path: Path | None) -> None:
    if path:
        write_analysis(Analysis(analysis.dataset, results[0].before.settings, (*analysis.runs, *results)), path)


def _show(result: Mitigation, as_json: bool) -> None:
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show_mitigation(result)


@with_groups(open_data=data_flags, settings=settings_flags, options=method_flags)
def mitigate(
    open_data: Callable[[], Analysis],
    settings: Settings,
    options: Options,
    method: MethodName = "flow",
    out: Annotated[Path | None, typer.Option(help="Write the new lists: user_id, item_id, rank, score.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Make the lists fairer, and show what that cost."""
    method_named(method)
    with output.progress_bar() as progress:
        analysis, before = _audited(open_data, settings, progress)
        result = run_mitigation(before, method, options, progress)
    if out:
        write_table(result.recommendations(), out)
    _save(analysis, [result], save)
    _show(result, as_json)
    if options.strict and not result.fair:
        output.say(*result.notes[:1], stderr=True)
        raise typer.Exit(1)


@with_groups(open_data=data_flags, settings=settings_flags)
def compare(open_data: Callable[[], Analysis], settings: Settings, save: Save = None, as_json: Json = False) -> None:
    """Set today's lists against those of --new-recommendations."""
    with output.progress_bar() as progress:
        analysis, before = _audited(open_data, settings, progress)
        result = run_comparison(before, progress)
    _save(analysis, [result], save)
    _show(result, as_json)


def _numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(entry) for entry in text.split(",")]
    except ValueError as error:
        raise InputError(f"{flag} takes numbers with commas between them, not '{text}'.") from error


@with_groups(open_data=data_flags, settings=settings_flags)
def sweep(
    open_data: Callable[[], Analysis],
    settings: Settings,
    methods: Annotated[str | None, typer.Option(help="Such as flow,er. Default: all.")] = None,
    lambdas: Annotated[str, typer.Option(help="The values of λ.")] = ",".join(f"{lam:g}" for lam in LAMBDAS),
    grid: Annotated[bool, typer.Option("--grid", help="Repeat at the paper's three α and three β.")] = False,
    allow_hiding: AllowHiding = False,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, typer.Option(help="Write the table, as CSV or Parquet.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Run every method over λ. Finished runs are cached, so an interrupted sweep resumes."""
    with output.progress_bar() as progress:
        analysis = open_data()
        settings = over_saved(settings, analysis)
        all_settings = paper_grid(settings) if grid else [settings]
        names = [name.strip() for name in methods.split(",")] if methods else None
        options = Options(allow_hiding=allow_hiding, seed=seed)
        tasks = plan_tasks(all_settings, names, _numbers("--lambdas", lambdas), options)
        results, table = sweep_table(analysis.dataset, tasks, progress, scheduler)
    if out:
        write_table(table, out)
    _save(analysis, results, save)
    if as_json:
        return output.show_json({"runs": json.loads(table.to_json(orient="records", double_precision=15))})
    output.show_notes(results[0].before.notes)
    columns = ["method", "lambda", *["alpha", "beta"] * grid, "bias_reduction", "items_hidden", "ndcg_loss"]
    output.show_table(table.sort_values(["alpha", "beta", "method", "lambda"])[[*columns, "score_loss", "pareto"]])


@with_groups(open_data=data_flags, settings=settings_flags, options=method_flags)
def report(
    open_data: Callable[[], Analysis],
    settings: Settings,
    options: Options,
    method: Annotated[
        str, typer.Option(metavar="|".join([*METHODS, "compare", "none"]), help="The fix to show.")
    ] = "flow",
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("fairviz-report.html"),
) -> None:
    """Write one self-contained HTML file with the finding, the charts and the cost of a fix."""
    from fairviz.reporting.report import render_report

    with output.progress_bar() as progress:
        analysis, before = _audited(open_data, settings, progress)
        if method in ("none", "compare"):
            result = run_comparison(before, progress) if method == "compare" else None
        else:
            result = run_mitigation(before, method, options, progress)
    with atomic_path(out) as draft:
        draft.write_text(render_report(before, result, analysis.runs), "utf-8")
    output.say(f"Wrote {out}.")
