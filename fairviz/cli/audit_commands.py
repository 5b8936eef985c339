"""Commands that look at lists and change nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.flags import Against, Flags, GroupBy, Json, Own, Save, UserGroupBy
from fairviz.core.errors import InputError
from fairviz.core.table import weighty
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.comparing.differences import SIGNS
from fairviz.fairness.gating.gate import Ruling
from fairviz.fairness.intake import reproduction_note
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.timeline import Timeline
from fairviz.present.words import findings
from fairviz.workspace.request import NO_FIX, Request
from fairviz.workspace.workspace import Workspace


def intake(flags: Flags, as_json: Json = False) -> None:
    """Show what was read from where, what did not line up, and what that leaves possible."""
    workspace = flags.open()
    dataset = workspace.dataset
    found = workspace.intake()
    if as_json:
        return output.show_json({"n_users": dataset.n_users, "n_items": dataset.n_items} | found.to_dict())
    output.say(f"{dataset.name}: {findings.size(dataset, ', ')}", style="bold")
    output.show_table(found.tables)
    notes = [*weighty(found.notes), *found.notes, *filter(None, [found.reproduction_note])]
    output.say(*(f"Note: {note}" for note in dict.fromkeys(notes)))
    output.say(*(f"{name}: {f'lacks {lack}' if lack else 'ready'}" for name, lack in found.features.items()))


def audit(
    flags: Flags,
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
        request = workspace.request(**flags.asked())
        result = workspace.audit(request, progress)
    ruling = workspace.gate(request, result)
    output.write(
        (out, result.violations),
        (experiment_out, result.experiment),
        (save, lambda: replace(workspace, settings=result.settings)),
    )
    if as_json:
        output.show_json(result.to_dict())
    else:
        output.show_audit(result, filter(None, [reproduction_note(workspace.dataset)]))
    output.enforce(ruling, result)


def explain(
    flags: Flags,
    item: Annotated[str, typer.Argument(help="Its id, or words of its title.")],
    against: Against = "",
    as_json: Json = False,
) -> None:
    """Say why an item is shown as much as it is, and what would change that."""
    with output.progress_bar() as progress:
        found = api.explain(flags.open(), item, against=against, progress=progress, **flags.asked())
    output.show(found, output.show_explanation, as_json)


def alike(
    flags: Flags,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the likely duplicates.")] = None,
    as_json: Json = False,
) -> None:
    """Help in choosing α: named pairs at rising distances, and likely duplicate listings."""
    with output.progress_bar() as progress:
        found = api.alike(flags.open(out), progress=progress, **flags.asked())
    output.write((out, lambda: found.duplicates))
    output.show(found, output.show_alike, as_json)


def groups(
    flags: Flags,
    group_by: GroupBy = None,
    user_group_by: UserGroupBy = None,
    own: Own = None,
    method: Annotated[str, typer.Option(help="The fix to show: a method, compare or none.")] = NO_FIX,
    as_json: Json = False,
) -> None:
    """Show which groups of items and of users are worst off, or whether the platform favours its --own."""
    with output.progress_bar() as progress:
        workspace = flags.open()
        request = workspace.request(method=method, own=own, **flags.asked()).grouped(group_by, user_group_by)
        found = workspace.groups(request, progress)
    ruling = workspace.gate(request, found)
    output.show(found, output.show_groups, as_json)
    output.enforce(ruling, found)


def measures(flags: Flags, as_json: Json = False) -> None:
    """Compute the nine exposure measures and, given test, the relevance-aware ones.

    VoCD counts all pairs at β = 0, unless α or β is given.
    """
    with output.progress_bar() as progress:
        result = api.measures(flags.open(), progress=progress, **flags.asked())
    output.show(result, output.show_measures, as_json)


def compare(
    flags: Flags,
    others: Annotated[list[str] | None, typer.Argument(help="More models: folders, files or saved analyses.")] = None,
    likeness_of: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model whose vectors say what is alike. Default: the first.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="day|week|month", help="Set a log's last period against its earlier ones.")
    ] = None,
    arms: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Set the arms of an A/B test in a log against its control.")
    ] = None,
    fail_if_worse: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE",
            help="Exit 1 if its whole 95% interval is worse. "
            f"One of {', '.join(SIGNS)}, a relevance-aware measure such as DPFR, or clicks between arms.",
        ),
    ] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Set each model against the first. One alone is set against --new-recommendations, or its log is split."""
    gated = Request().but(fail_if_worse=fail_if_worse, **flags.of_gate())
    with output.progress_bar() as progress:
        workspace, *rivals = flags.open_models(others or [], save)
        asked = {"likeness_of": likeness_of, "every": every, "arms": arms} | flags.of_audit()
        result: Comparison | Timeline | Arms = api.compare(workspace, *rivals, progress=progress, **asked)
        ruling = workspace.gate(gated, result)
    if isinstance(result, Comparison):
        _show_models(result, ruling, replace(Workspace.of(result), runs=workspace.runs), save, as_json)
    else:
        if save and rivals:
            raise InputError("Logs that lie side by side are not saved. Join them, with a column for the arm.")
        view = {"every": every} if every else {"arms": str(arms)}
        output.write((save, lambda: replace(workspace, settings=result.audit.settings, view=view)))
        output.show(result, output.show_timeline if every else output.show_arms, as_json)
    output.enforce(ruling, result)


def _show_models(result: Comparison, ruling: Ruling, saved: Workspace, save: Path | None, as_json: bool) -> None:
    further = [row for row in ruling.checks if row["measure"] not in SIGNS]
    differences = result.differences + [{key: row[key] for key in result.differences[0]} for row in further]
    output.write((save, lambda: saved))
    if as_json:
        output.show_json(result.to_dict() | {"differences": differences})
    else:
        output.show_comparison(result, differences)
