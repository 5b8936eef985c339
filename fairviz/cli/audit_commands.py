"""Commands that look at lists and change nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.flags import Flags, GroupBy, Json, Save, UserGroupBy
from fairviz.core import schema
from fairviz.fairness.comparing.bootstrap import SIGNS
from fairviz.fairness.comparing.gate import gated_measures, worse_rows
from fairviz.fairness.gate import gate_failures
from fairviz.fairness.intake import intake_report
from fairviz.io.writing import require_safe_output
from fairviz.present.words import comparisons
from fairviz.workspace.request import NO_FIX
from fairviz.workspace.workspace import Workspace


def intake(flags: Flags, as_json: Json = False) -> None:
    """Show what was read from where, what did not line up, and what that leaves possible."""
    dataset = flags.open().dataset
    found = intake_report(dataset)
    if as_json:
        return output.show_json({"n_users": dataset.n_users, "n_items": dataset.n_items} | found.to_dict())
    output.say(f"{dataset.name}: {dataset.n_users:,} users, {dataset.n_items:,} items", style="bold")
    output.show_table(found.tables)
    output.show_notes([*found.notes, *filter(None, [found.reproduction_note])])
    output.say(*(f"{name}: {f'lacks {lack}' if lack else 'ready'}" for name, lack in found.features.items()))


def audit(
    flags: Flags,
    fail_above: Annotated[float | None, typer.Option(metavar="BIAS", help="Exit 1 if the bias is higher.")] = None,
    fail_above_shortfall: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Exit 1 if the shortfall share is higher.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the unfair pairs, as CSV or Parquet.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Count the look-alike pairs that get unequal reach."""
    with output.progress_bar() as progress:
        workspace = flags.open(out, save=save)
        result = workspace.audit(workspace.request(**flags.asked()), progress)
    failures = gate_failures(result, fail_above, fail_above_shortfall)
    output.write((out, result.violations), (save, lambda: replace(workspace, settings=result.settings)))
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show_notes(filter(None, [intake_report(workspace.dataset).reproduction_note]))
        output.show_audit(result)
    if failures:
        raise output.Unfair(" ".join(failures))


def groups(
    flags: Flags,
    group_by: GroupBy = None,
    user_group_by: UserGroupBy = None,
    method: Annotated[str, typer.Option(help="The fix to show: a method, compare or none.")] = NO_FIX,
    as_json: Json = False,
) -> None:
    """Show which groups of items and of users are worst off, as things are or after a fix."""
    with output.progress_bar() as progress:
        workspace = flags.open()
        request = workspace.request(method=method, **flags.asked()).grouped(group_by, user_group_by)
        found = workspace.groups(request, progress)
    output.show_json(found.to_dict()) if as_json else output.show_groups(found)


def measures(flags: Flags, as_json: Json = False) -> None:
    """Compute the nine exposure measures and, given test, the relevance-aware ones.

    VoCD counts all pairs at β = 0, unless α or β is given.
    """
    with output.progress_bar() as progress:
        result = api.measures(flags.open(), progress=progress, **flags.asked())
    output.show_json(result.to_dict()) if as_json else output.show_measures(result)


def compare(
    flags: Flags,
    others: Annotated[list[str] | None, typer.Argument(help="More models: folders, files or saved analyses.")] = None,
    likeness_of: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model whose vectors say what is alike. Default: the first.")
    ] = None,
    fail_if_worse: Annotated[
        list[str] | None,
        typer.Option(metavar="MEASURE", help=f"Exit 1 if its whole 95% interval is worse. One of {', '.join(SIGNS)}."),
    ] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Set each model against the first. One alone is set against --new-recommendations."""
    gated, test = (
        gated_measures(fail_if_worse or []),
        {role: path for role, path in flags.roles.items() if role == schema.TEST},
    )
    with output.progress_bar() as progress:
        workspace = flags.open(save=save)
        rivals = [api.open_data(source, test, flags.choices) for source in others or []]
        for rival in rivals:
            if save:
                require_safe_output(save, rival.dataset)
        result = api.compare(workspace, *rivals, likeness_of=likeness_of, progress=progress, **flags.asked())
        worse, found = worse_rows(result, gated), result.to_dict() if as_json else None
    output.write((save, lambda: replace(Workspace.of(result), runs=workspace.runs)))
    output.show_json(found) if found else output.show_comparison(result)
    if worse:
        raise output.Unfair(" ".join(f"Failed: {comparisons.finding(row)}" for row in worse))
