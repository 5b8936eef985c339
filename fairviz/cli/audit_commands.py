"""Commands that look at lists and change nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.flags import Against, Flags, GroupBy, Json, Save, UserGroupBy
from fairviz.core.errors import InputError
from fairviz.core.table import weighty
from fairviz.fairness.comparing.differences import SIGNS
from fairviz.fairness.comparing.gate import Gate
from fairviz.fairness.gate import gate_failures
from fairviz.fairness.intake import intake_report, reproduction_note
from fairviz.present.words import comparisons, findings, over_time
from fairviz.workspace.request import NO_FIX
from fairviz.workspace.workspace import Workspace


def intake(flags: Flags, as_json: Json = False) -> None:
    """Show what was read from where, what did not line up, and what that leaves possible."""
    dataset = flags.open().dataset
    found = intake_report(dataset)
    if as_json:
        return output.show_json({"n_users": dataset.n_users, "n_items": dataset.n_items} | found.to_dict())
    output.say(f"{dataset.name}: {findings.size(dataset, ', ')}", style="bold")
    output.show_table(found.tables)
    notes = [*weighty(found.notes), *found.notes, *filter(None, [found.reproduction_note])]
    output.say(*(f"Note: {note}" for note in dict.fromkeys(notes)))
    output.say(*(f"{name}: {f'lacks {lack}' if lack else 'ready'}" for name, lack in found.features.items()))


def audit(
    flags: Flags,
    fail_above: Annotated[float | None, typer.Option(metavar="BIAS", help="Exit 1 if the bias is higher.")] = None,
    fail_above_shortfall: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Exit 1 if the shortfall share is higher.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the unfair pairs, as CSV or Parquet.")] = None,
    experiment_out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the random impressions that would settle each open pair.")
    ] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Count the look-alike pairs that get unequal reach."""
    with output.progress_bar() as progress:
        workspace = flags.open(out, experiment_out, save=save)
        result = workspace.audit(workspace.request(**flags.asked()), progress)
    failures = gate_failures(result, fail_above, fail_above_shortfall)
    output.write(
        (out, result.violations),
        (experiment_out, result.experiment),
        (save, lambda: replace(workspace, settings=result.settings)),
    )
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show_audit(result, filter(None, [reproduction_note(workspace.dataset)]))
    if failures:
        raise output.Unfair(" ".join(failures))


def explain(
    flags: Flags,
    item: Annotated[str, typer.Argument(help="Its id, or words of its title.")],
    against: Against = "",
    as_json: Json = False,
) -> None:
    """Say why an item is shown as much as it is, and what would change that."""
    with output.progress_bar() as progress:
        found = api.explain(flags.open(), item, against=against, progress=progress, **flags.asked())
    output.show_json(found.to_dict()) if as_json else output.show_explanation(found)


def alike(
    flags: Flags,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the likely duplicates.")] = None,
    as_json: Json = False,
) -> None:
    """Help in choosing α: named pairs at rising distances, and likely duplicate listings."""
    with output.progress_bar() as progress:
        found = api.alike(flags.open(out), progress=progress, **flags.asked())
    output.write((out, lambda: found.duplicates))
    output.show_json(found.to_dict()) if as_json else output.show_alike(found)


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
    every: Annotated[
        str | None, typer.Option(metavar="day|week|month", help="Set a log's last period against its earlier ones.")
    ] = None,
    fail_if_worse: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE",
            help="Exit 1 if its whole 95% interval is worse. "
            f"One of {', '.join(SIGNS)}, or a relevance-aware measure such as DPFR.",
        ),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option(metavar="SHARE", help="The gate lets a measure be worse by this share of the first model's."),
    ] = 0,
    allow_missing_users: Annotated[
        bool,
        typer.Option(
            "--allow-missing-users", help="The gate may pass though a model lacks lists for over 5% of users."
        ),
    ] = False,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Set each model against the first. One alone is set against --new-recommendations, or followed --every week."""
    gate = Gate.of(fail_if_worse or [], tolerance, allow_missing_users)
    if every is not None:
        if others or likeness_of:
            raise InputError("--every follows one log through time, so it takes no other model.")
        return _over_time(flags, every, gate, save, as_json)
    with output.progress_bar() as progress:
        workspace, *rivals = flags.open_models(others or [], save)
        result = api.compare(workspace, *rivals, likeness_of=likeness_of, progress=progress, **flags.asked())
        differences = result.differences + gate.further_rows(result)
        worse, found = gate.failed(result, differences), as_json and result.to_dict() | {"differences": differences}
    output.write((save, lambda: replace(Workspace.of(result), runs=workspace.runs)))
    output.show_json(found) if found else output.show_comparison(result, differences)
    if worse:
        raise output.Unfair(" ".join(f"Failed: {comparisons.finding(row)}" for row in worse))


def _over_time(flags: Flags, every: str, gate: Gate, save: Path | None, as_json: bool) -> None:
    with output.progress_bar() as progress:
        workspace = flags.open(save=save)
        timeline = workspace.timeline(workspace.request(every=every, **flags.asked()), progress)
    has_failed = gate.fails_over_time(timeline)
    output.write((save, lambda: replace(workspace, settings=timeline.audit.settings, view={"every": every})))
    output.show_json(timeline.to_dict()) if as_json else output.show_timeline(timeline)
    if has_failed:
        raise output.Unfair(f"Failed: {over_time.headline(timeline)}")
