"""Commands that look at lists and change nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.options import Json, OpenData, Save
from fairviz.fairness.gate import gate_failures
from fairviz.fairness.intake import intake_report
from fairviz.fairness.settings import require_range
from fairviz.io.writing import write_table


def intake(open_data: OpenData, as_json: Json = False) -> None:
    """Show what was read from where, what did not line up, and what that leaves possible."""
    dataset = open_data().dataset
    found = intake_report(dataset)
    if as_json:
        return output.show_json({"n_users": dataset.n_users, "n_items": dataset.n_items} | found.to_dict())
    output.say(f"{dataset.name}: {dataset.n_users:,} users, {dataset.n_items:,} items", style="bold")
    output.show_table(found.tables)
    output.show_notes([*found.notes, *filter(None, [found.reproduction_note])])
    output.say(*(f"{name}: {f'lacks {lack}' if lack else 'ready'}" for name, lack in found.features.items()))


def audit(
    open_data: OpenData,
    settings: dict[str, Any],
    recommended_only: Annotated[bool | None, typer.Option(help="Count only shown items.")] = None,
    fail_above: Annotated[float | None, typer.Option(metavar="BIAS", help="Exit 1 if the bias is higher.")] = None,
    fail_above_shortfall: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Exit 1 if the shortfall share is higher.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the violating pairs, as CSV or Parquet.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Count the look-alike pairs that get unequal reach."""
    require_range("--fail-above", fail_above, 0, 1)
    require_range("--fail-above-shortfall", fail_above_shortfall, 0, 1)
    with output.progress_bar() as progress:
        analysis = open_data(out)
        result = api.audit(analysis, recommended_only=recommended_only, progress=progress, **settings)
    failures = gate_failures(result, fail_above, fail_above_shortfall)
    if out:
        write_table(result.violations(), out)
    if save:
        api.save_analysis(replace(analysis, settings=result.settings), save)
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show_notes(filter(None, [intake_report(analysis.dataset).reproduction_note]))
        output.show_audit(result)
    if failures:
        raise output.Unfair(" ".join(failures))
