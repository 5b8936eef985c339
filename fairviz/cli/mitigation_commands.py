"""Commands that set new lists against the old."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.flags import Against, Device, Flags, GroupBy, Json, Own, Save, Scheduler, UserGroupBy
from fairviz.core.errors import InputError
from fairviz.core.text import count
from fairviz.fairness.changes.change import Change
from fairviz.io.writing import require_new_folder, require_safe_output, write_folder
from fairviz.methods.mitigation import Mitigation, require_servable
from fairviz.methods.registry import methods
from fairviz.present.words.serving import on_this_export
from fairviz.workspace.request import DEFAULT_METHODS, Request
from fairviz.workspace.sweep import LAMBDAS, front_around, results_table, run_sweep
from fairviz.workspace.workspace import Workspace


def _file(help_text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=help_text)


def _with_runs(workspace: Workspace, results: list[Mitigation]) -> Workspace:
    return replace(workspace, settings=results[0].before.settings, view={}, runs=(*workspace.runs, *results))


def mitigate(
    flags: Flags,
    method: Annotated[
        str | None, typer.Option(help=f"One of {', '.join(methods())}. Default: {DEFAULT_METHODS[0]}.")
    ] = None,
    out: Annotated[Path | None, _file("Write the new lists: user_id, item_id, rank, score.")] = None,
    boosts_out: Annotated[Path | None, _file("Write Boost's table, which `apply` serves.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Make the lists fairer, and show what that cost."""
    with output.progress_bar() as progress:
        workspace = flags.open(out, boosts_out, save=save)
        request = workspace.request(method=method, **flags.asked())
        if boosts_out:
            require_servable(workspace.dataset, request.maker)
        result = workspace.fix(request, progress)
        gain = workspace.served_gain(result, progress) if boosts_out else None
    output.write(
        (out, result.recommendations), (boosts_out, result.boosts), (save, lambda: _with_runs(workspace, [result]))
    )
    if as_json:
        served = {"served": gain.same_users or result, "held_out": gain.new_users} if gain else {}
        output.show_json(result.to_dict() | {key: run and run.to_dict() for key, run in served.items()})
    else:
        output.show_mitigation(result)
        if gain:
            output.show_served_gain(gain)
    if result.options.get("strict") and not result.fair:
        raise output.Unfair(" ".join(result.notes[:1]))
    if result.pairs_left_open:
        raise output.Unfair(f"Not mended: {result.pairs_left_open:,} of the named pairs.")


def apply(
    flags: Flags,
    boosts: Annotated[Path, typer.Option(metavar="FILE", help="The table of `mitigate --boosts-out`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Write the lists: user_id, item_id, rank, score.")],
    k: Annotated[int | None, typer.Option("--k", help="The length of a list. Default: that of the fit.")] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Make lists for any users, from the model's scores and a table of boosts."""
    with output.progress_bar() as progress:
        result = api.apply(flags.open(out, also_read=boosts), boosts, k=k, device=device, progress=progress)
    output.write((out, result.recommendations))
    if as_json:
        return output.show_json(result.to_dict())
    output.show_notes(result.notes)
    output.say(f"Wrote lists of {result.k} for {count(result.n_users, result.dataset.context)} to {out}.")
    if result.effect:
        output.say(on_this_export(result.effect), style="bold")


def plan(
    flags: Flags,
    method: Annotated[str | None, typer.Option(help=f"The fix to test. Default: {DEFAULT_METHODS[0]}.")] = None,
    click_loss: Annotated[
        float, typer.Option(metavar="SHARE", help="The loss of clicks that the test is to rule out.")
    ] = Request.click_loss,
    as_json: Json = False,
) -> None:
    """Say how many users and days an A/B test of the fix takes, on traffic like the log's."""
    with output.progress_bar() as progress:
        result = api.plan(flags.open(), method, click_loss=click_loss, progress=progress, **flags.asked())
    output.show(result, output.show_plan, as_json)


def _numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(entry) for entry in text.split(",")]
    except ValueError as error:
        raise InputError(f"{flag} takes numbers with commas between them, not '{text}'.") from error


def sweep(
    flags: Flags,
    methods: Annotated[str | None, typer.Option(help="Such as flow,er. Default: all.")] = None,
    lambdas: Annotated[str, typer.Option(help="The values of λ.")] = ",".join(map("{:g}".format, LAMBDAS)),
    grid: Annotated[bool, typer.Option("--grid", help="Repeat at the paper's three α and three β.")] = False,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, _file("Write the table, as CSV or Parquet.")] = None,
    save: Save = None,
    as_json: Json = False,
) -> None:
    """Run every method over λ. Finished runs are cached, so an interrupted sweep resumes."""
    names = [name.strip() for name in methods.split(",")] if methods else None
    values = _numbers("--lambdas", lambdas)
    with output.progress_bar() as progress:
        workspace = flags.open(out, save=save)
        results, notes = run_sweep(
            workspace, workspace.request(**flags.asked()), names, values, grid, scheduler, progress
        )
    table = results_table(results)
    output.write((out, lambda: table), (save, lambda: _with_runs(workspace, results)))
    if as_json:
        return output.show_json(
            {"runs": json.loads(table.to_json(orient="records", double_precision=15)), "notes": notes}
        )
    output.show_notes([*results[0].before.notes, *notes])
    columns = [
        "method",
        "lambda",
        *(["alpha", "beta"] if grid else []),
        "shortfall_reduction",
        "bias_reduction",
        "items_hidden",
    ]
    table = table.sort_values(["alpha", "beta", "method", "lambda"])
    output.show_table(table[[*columns, "ndcg_loss", "score_loss", "pareto"]])


def simulate(
    flags: Flags,
    log_out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER|FILE", help="Write the impressions. A folder has the twins' vectors too, for an audit."
        ),
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Simulate the feedback loop in a world fitted to this model. Finished seeds are cached, so it resumes."""
    folder, file = (None, log_out) if log_out and log_out.suffix in (".csv", ".gz", ".parquet") else (log_out, None)
    with output.progress_bar() as progress:
        workspace = flags.open(file)
        if folder:
            require_new_folder(folder)
            require_safe_output(folder, workspace.dataset)
        result = api.simulate(workspace, scheduler=scheduler, progress=progress, **flags.asked())
    output.write((file, result.log))
    if folder:
        write_folder(result.log_tables(), folder)
    output.show(result, output.show_simulation, as_json)


def report(
    flags: Flags,
    method: Annotated[
        str | None, typer.Option(help=f"The fix to show: a method, compare or none. Default: {DEFAULT_METHODS[0]}.")
    ] = None,
    group_by: GroupBy = None,
    user_group_by: UserGroupBy = None,
    own: Own = None,
    out: Annotated[Path, _file("The HTML file to write.")] = Path("fairviz-report.html"),
    title: Annotated[str, typer.Option(help="The report's title.")] = "",
    example: Annotated[
        str, typer.Option(metavar="ITEM", help="The item to lead with: an id, or words of a title.")
    ] = "",
    against: Against = "",
    explore: Annotated[
        bool, typer.Option("--explore", help="Write five screens with sliders that work offline, and not the report.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Write one HTML file: a page with the finding, its cause and the fix, and then an appendix."""
    with output.progress_bar() as progress:
        workspace = flags.open(out)
        request = workspace.request(method=method, **flags.asked()).grouped(group_by, user_group_by)
        names_a_fix_to_explore = explore and (method or request.options)
        if names_a_fix_to_explore:
            raise InputError("--explore runs the default fix, GS and ER at several λ, so it takes no method or option.")
        result = workspace.audit(request, progress) if explore else workspace.subject(request, progress)
        front = front_around(workspace, result, progress, scheduler) if isinstance(result, Change) else []
        api.report(
            result,
            out,
            runs=() if explore else (*workspace.runs, *front),
            group_by=group_by,
            user_group_by=user_group_by,
            own=own,
            title=title,
            example=example,
            against=against,
            explore=explore,
            scheduler=scheduler,
            progress=progress,
        )
    output.say(f"Wrote {out}.")
