"""Commands that set new lists against the old."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.group_commands import Fix, GroupBy, UserGroupBy, audit_or_fix, with_floors
from fairviz.cli.options import Device, Json, OpenData, Save, Scheduler
from fairviz.core.errors import InputError
from fairviz.core.table import count
from fairviz.io.writing import write_table
from fairviz.methods.options import GOALS
from fairviz.methods.registry import configure, methods
from fairviz.methods.result import Mitigation, require_servable
from fairviz.methods.served import as_served
from fairviz.present.words import serving
from fairviz.workspace.saved import Analysis
from fairviz.workspace.sweep import LAMBDAS


def _save(analysis: Analysis, results: list[Mitigation], path: Path | None) -> None:
    if path:
        api.save_analysis(replace(analysis, settings=results[0].before.settings, view={}), path, runs=results)


def mitigate(
    open_data: OpenData,
    settings: dict[str, Any],
    options: dict[str, Any],
    method: Annotated[str, typer.Option(help=f"One of {', '.join(methods())}.")] = "flow",
    out: Annotated[Path | None, typer.Option(help="Write the new lists: user_id, item_id, rank, score.")] = None,
    boosts_out: Annotated[Path | None, typer.Option(help="Write Boost's table, which `apply` serves.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Make the lists fairer, and show what that cost."""
    with output.progress_bar() as progress:
        analysis = open_data(out, boosts_out, also_read=options.get("pairs"))
        if boosts_out:
            require_servable(analysis.dataset, configure(method, options))
        result = api.mitigate(analysis, method, progress=progress, **settings, **options)
        served = as_served(result) if boosts_out else None
    if out:
        write_table(result.recommendations(), out)
    if boosts_out:
        write_table(result.boosts(), boosts_out)
    _save(analysis, [result], save)
    if as_json:
        output.show_json(result.to_dict() | ({"served": served.to_dict()} if served else {}))
    else:
        output.show_mitigation(result)
        output.say(*(serving.as_served(served) if served and served is not result else []))
    if options.get("strict") and not result.fair:
        raise output.Unfair(" ".join(result.notes[:1]))
    if result.pairs_left_open:
        raise output.Unfair(f"Not mended: {result.pairs_left_open:,} of the named pairs.")


def apply(
    open_data: OpenData,
    boosts: Annotated[Path, typer.Option(metavar="FILE", help="The table of `mitigate --boosts-out`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Write the lists: user_id, item_id, rank, score.")],
    k: Annotated[int | None, typer.Option("--k", help="The length of a list. Default: that of the fit.")] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Make lists for any users, from the model's scores and a table of boosts."""
    with output.progress_bar() as progress:
        result = api.apply(open_data(out, also_read=str(boosts)), boosts, k=k, device=device, progress=progress)
    write_table(result.recommendations(), out)
    if as_json:
        return output.show_json(result.to_dict())
    output.show_notes(result.notes)
    output.say(f"Wrote lists of {result.k} for {count(result.n_users, 'user')} to {out}.")


def _numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(entry) for entry in text.split(",")]
    except ValueError as error:
        raise InputError(f"{flag} takes numbers with commas between them, not '{text}'.") from error


def sweep(
    open_data: OpenData,
    settings: dict[str, Any],
    sweep_options: dict[str, Any],
    methods: Annotated[str | None, typer.Option(help="Such as flow,er. Default: all.")] = None,
    lambdas: Annotated[str, typer.Option(help="The values of λ.")] = ",".join(map("{:g}".format, LAMBDAS)),
    grid: Annotated[bool, typer.Option("--grid", help="Repeat at the paper's three α and three β.")] = False,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, typer.Option(help="Write the table, as CSV or Parquet.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Run every method over λ. Finished runs are cached, so an interrupted sweep resumes."""
    names, results = [name.strip() for name in methods.split(",")] if methods else None, list[Mitigation]()
    settings |= sweep_options | {"lambdas": _numbers("--lambdas", lambdas), "grid": grid, "scheduler": scheduler}
    with output.progress_bar() as progress:
        table = api.sweep(analysis := open_data(out), names, on_run=results.append, progress=progress, **settings)
    if out:
        write_table(table, out)
    _save(analysis, results, save)
    if as_json:
        return output.show_json({"runs": json.loads(table.to_json(orient="records", double_precision=15))})
    output.show_notes(results[0].before.notes)
    columns = [
        "method",
        "lambda",
        *["alpha", "beta"] * grid,
        "shortfall_reduction",
        "bias_reduction",
        "items_hidden",
        "ndcg_loss",
    ]
    output.show_table(table.sort_values(["alpha", "beta", "method", "lambda"])[[*columns, "score_loss", "pareto"]])


def report(
    open_data: OpenData,
    settings: dict[str, Any],
    options: dict[str, Any],
    method: Fix = "flow",
    group_by: GroupBy = None,
    user_group_by: UserGroupBy = None,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("fairviz-report.html"),
) -> None:
    """Write one self-contained HTML file with the finding, the charts and the cost of a fix."""
    options = with_floors(options, group_by)
    with output.progress_bar() as progress:
        analysis = open_data(out, also_read=options.get("pairs"))
        result, front = audit_or_fix(analysis, method, settings, options, progress), list[Mitigation]()
        if isinstance(result, Mitigation) and result.before.violating_pairs:
            # A method without λ has one point, and is set against Flow's front.
            swept = method if "lam" in result.maker.options() else "flow"
            shared = {name: value for name, value in options.items() if name not in GOALS}
            api.sweep(analysis, [swept], on_run=front.append, progress=progress, **settings, **shared)
    api.report(result, out, runs=(*analysis.runs, *front), group_by=group_by, user_group_by=user_group_by)
    output.say(f"Wrote {out}.")
