"""Commands that measure one model, or several side by side."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from fairviz import api
from fairviz.cli import output
from fairviz.cli.options import Json, OpenData, Save
from fairviz.fairness.comparing.bootstrap import SIGNS
from fairviz.fairness.comparing.gate import gated_measures, worse_rows
from fairviz.io.writing import require_safe_output
from fairviz.present.words import comparisons, findings, trust, verdicts
from fairviz.present.words.measures import limits_that_apply, measures_table
from fairviz.present.words.relevance import relevance_limits, relevance_table


def measures(open_data: OpenData, settings: dict[str, Any], as_json: Json = False) -> None:
    """Compute the nine exposure measures and, given test, the relevance-aware ones.

    VoCD counts all pairs at β = 0, unless α or β is given.
    """
    with output.progress_bar() as progress:
        result = api.measures(open_data(), progress=progress, **settings)
    if as_json:
        return output.show_json(result.to_dict())
    output.say(trust.advice(result), style="bold")
    output.show_figures(trust.trusted(result))
    output.show_table(measures_table(result))
    if not (table := relevance_table(result)).empty:
        output.say("")
        output.show_table(table)
    output.show_notes(dict.fromkeys([*limits_that_apply(result), *relevance_limits(result)]))


def compare(
    open_data: OpenData,
    settings: dict[str, Any],
    others: Annotated[list[str] | None, typer.Argument(help="More models: folders, zips or saved analyses.")] = None,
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
    gated = gated_measures(fail_if_worse or [])
    with output.progress_bar() as progress:
        analysis, rivals = open_data(), [open_data(beside=source) for source in others or []]
        for rival in rivals:
            if save:
                require_safe_output(save, rival.dataset)
        result = api.compare(analysis, *rivals, likeness_of=likeness_of, progress=progress, **settings)
        worse, found = worse_rows(result, gated), result.to_dict() if as_json else None
    if save:
        saved = result.as_analysis()
        api.save_analysis(replace(saved, runs=(*analysis.runs, *saved.runs)), save)
    if found:
        output.show_json(found)
    else:
        output.show_notes([*comparisons.model_notes(result), *result.notes, *comparisons.flattered(result)])
        output.say(f"{comparisons.ground(result)} {findings.rule(result.first)}")
        output.say(comparisons.headline(result), "", style="bold")
        output.show_table(comparisons.leaderboard(result))
        for name in list(result.audits)[1:]:
            output.say("", f"{name}, against {next(iter(result.audits))}:")
            output.show_table(comparisons.differences_table(result, name))
        if len(result.audits) == 2:
            output.say("", verdicts.verdict(result.change), verdicts.largest_loss(result.change))
    if worse:
        raise output.Unfair(" ".join(f"Failed: {comparisons.finding(row)}" for row in worse))
