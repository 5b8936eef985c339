"""Results on stdout, progress on stderr."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from fairviz.core.files import write_files
from fairviz.core.progress import Progress
from fairviz.core.table import weighty
from fairviz.core.text import count, short
from fairviz.fairness.audiences import own_pairs
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.changes.change import Change
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.favouring.own import Advantage
from fairviz.fairness.gating.gate import Ruling
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.planning import Plan
from fairviz.fairness.logs.timeline import Timeline
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.similarity.ladder import Alike
from fairviz.io.writing import table_bytes
from fairviz.methods.mitigation import Mitigation
from fairviz.present.words import (
    arms,
    causes,
    comparisons,
    favouring,
    findings,
    gate,
    groups,
    likeness,
    merit,
    over_time,
    serving,
    simulation,
    trust,
    verdicts,
)
from fairviz.present.words.measures import limits_that_apply, measures_table
from fairviz.present.words.numbers import Figure, lists
from fairviz.present.words.relevance import relevance_limits, relevance_table
from fairviz.simulation.simulation import Simulation
from fairviz.workspace.saved import pack_analysis
from fairviz.workspace.served_gain import ServedGain
from fairviz.workspace.workspace import Workspace

GROUPS_SHOWN = 15


class Unfair(Exception):
    """The one way to exit code 1. Its text is the reason."""


def printable(text: str) -> str:
    """A title must not be able to send commands to the terminal, or to start a line of its own."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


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


def show(result: Any, in_words: Callable[[Any], None], as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    else:
        in_words(result)


def enforce(ruling: Ruling, result: object) -> None:
    if not ruling.passed:
        raise Unfair(gate.failures(ruling, result))
    say(*gate.beside_a_pass(ruling), stderr=True)


def show_notes(notes: Iterable[str]) -> None:
    notes = list(notes)
    say(*(f"Note: {note}" for note in weighty(notes)), style="yellow")
    n_routine = len(notes) - len(weighty(notes))
    if n_routine:
        say(f"`fairviz intake` lists {count(n_routine, 'routine note')} on how the files were read.", style="dim")


def show_table(frame: pd.DataFrame) -> None:
    table = Table(*(str(column).replace("_", " ") for column in frame.columns), box=None, pad_edge=False)
    for row in frame.to_numpy(object):
        table.add_row(*("" if pd.isna(c) else f"{c:.3g}" if isinstance(c, float) else printable(str(c)) for c in row))
    console = _console()
    if not console.is_terminal:
        # A file or a pipe has no width to cut the cells to.
        console.width = 1000
    console.print(table)


def show_figures(figures: list[Figure]) -> None:
    say("", *(f"  {figure.label:<21}{figure.value:>10}   {figure.detail}" for figure in figures), "")


def show_audit(audit: Audit, more_notes: Iterable[str] = ()) -> None:
    show_notes([*findings.hardly_alike(audit.pairs, audit.alike_by), *audit.notes, *more_notes])
    say(f"{audit.dataset.name}: {findings.rule(audit)}")
    say(f"{likeness.choice(audit)} To repeat that: {likeness.flags(audit)}", "")
    say(findings.headline(audit), style="bold")
    say(*filter(None, [likeness.doubt(audit)]), style="yellow")
    say(*filter(None, [likeness.why_pair_is_alike(audit, audit.leading_pair), likeness.splits(audit)]))
    say(*filter(None, [merit.whole_gap(audit), merit.on_clicks(audit), causes.whole_gap(audit)]))
    show_figures(findings.audit_figures(audit))
    if audit.audience and audit.violating_pairs:
        say(findings.for_audience_only(audit, own_pairs(audit)), "")
    due = audit.most_due[:3]
    if due:
        say(
            "Most due: "
            + "; ".join(f"“{short(str(each['title']))}” lacks {lists(each['due'], audit.reach.unit)}" for each in due)
            + ".",
            "",
        )


def show_explanation(found: Explanation) -> None:
    say(causes.headline(found), style="bold")
    say(*filter(None, [causes.why_alike(found), causes.verdict(found), causes.why(found)]), "")
    if found.causes:
        say("The lists that it would gain or lose by taking on the other's:")
        say(*(f"  {causes.LABELS[name]:<28}{causes.signed(value):>10}" for name, value in found.causes.items()), "")
    say(causes.near_misses(found))
    price = found.price
    if len(price):
        say(*(causes.price(found, n) for n in price["lists"].iloc[sorted({len(price) // 4, len(price) - 1})]))
        say("For that, give it a min_reach in rules, and mitigate --method boost --lambda 0 --keep-closest 0.")
    table = causes.look_alike_table(found)
    if len(table):
        say("", f"Of its {count(len(table), 'look-alike')}, furthest ahead first:")
        show_table(table.head(5))
    show_notes(found.notes)


def show_alike(found: Alike) -> None:
    say(
        f"α is {found.alpha:.3g}. Read down, and give the last distance that you would call alike as --alpha.",
        style="bold",
    )
    # Rounded up, so that the pair counts at the α that is read off.
    distances = [f"{math.ceil(each * 10**4) / 10**4:.4f}" for each in found.ladder["distance"]]
    show_table(found.ladder.assign(distance=distances).drop(columns=["item_id", "other_item_id"]))
    say("", causes.duplicates(found))
    if len(found.duplicates):
        show_table(found.duplicates.head(GROUPS_SHOWN))


def show_mitigation(result: Mitigation) -> None:
    show_audit(result.before)
    say(f"{result.title}:")
    say(*dict.fromkeys([verdicts.pair_story(result), verdicts.verdict(result)]), style="bold")
    show_figures(verdicts.mitigation_figures(result))
    say(*verdicts.warnings(result))


def show_served_gain(gain: ServedGain) -> None:
    say("", serving.to_expect(gain), style="bold")
    show_table(serving.table(gain))
    show_notes(serving.misses(gain))


def show_advantage(found: Advantage) -> None:
    say(favouring.headline(found), favouring.verdict(found), style="bold")
    say(*favouring.details(found), "")
    say(*map(favouring.testimony, found.witnesses), "")
    show_table(favouring.variants_table(found))
    if len(found.pairs):
        say("", "The pairs that carry it:")
        show_table(favouring.pairs_table(found))
    say("", favouring.LIMITS)


def show_groups(found: Groups) -> None:
    if found.advantage:
        audit = found.advantage.audit
        say(f"{audit.dataset.name}: {findings.rule(audit)}")
        show_advantage(found.advantage)
        return show_notes(audit.notes)
    say(f"{found.before.dataset.name}: {findings.rule(found.before)}")
    say(groups.headline(found), style="bold")
    say(*groups.details(found))
    for title, table in groups.tables(found, GROUPS_SHOWN).items():
        say("", title)
        show_table(table)
    show_notes(found.notes)


def show_measures(result: Measures) -> None:
    say(trust.advice(result), style="bold")
    show_figures(trust.trusted(result))
    show_table(measures_table(result))
    table = relevance_table(result)
    if not table.empty:
        say("")
        show_table(table)
    show_notes(dict.fromkeys([*limits_that_apply(result), *relevance_limits(result)]))


def show_comparison(result: Comparison, differences: list[dict[str, Any]]) -> None:
    show_notes([*comparisons.model_notes(result), *result.notes, *comparisons.flattered(result)])
    say(f"{comparisons.ground(result)} {findings.rule(result.first)}")
    say(comparisons.headline(result), style="bold")
    say(*groups.in_comparison(result.groups_by_model), "")
    show_table(comparisons.leaderboard(result))
    for name in list(result.audits)[1:]:
        say("", f"{name}, against {next(iter(result.audits))}:")
        show_table(comparisons.differences_table(differences, name))
    if isinstance(result, Change):
        say("", verdicts.verdict(result), verdicts.largest_loss(result))


def show_timeline(timeline: Timeline) -> None:
    show_notes(timeline.notes)
    say(over_time.headline(timeline), style="bold")
    say(*over_time.details(timeline), "", over_time.METHOD)
    show_table(over_time.table(timeline))


def show_arms(found: Arms) -> None:
    show_notes(found.notes)
    say(arms.headline(found), style="bold")
    say(*arms.details(found), "", arms.METHOD)
    show_table(arms.table(found))
    say("")
    show_table(arms.differences_table(found))


def show_plan(plan: Plan) -> None:
    say(arms.plan_for_gain(plan), style="bold")
    say(*filter(None, [arms.plan_for_clicks(plan)]), "", arms.PLAN_METHOD)
    show_notes(plan.notes)


def show_simulation(result: Simulation) -> None:
    say(simulation.headline(result, simulation.first_pair(result)), style="bold")
    say(*simulation.verdicts(result), "")
    show_table(simulation.table(result))
    show_notes([*simulation.assumptions(result), *result.notes])


def write(*outputs: tuple[Path | None, Callable[[], pd.DataFrame | Workspace]]) -> None:
    """Those that have a path replace their files together."""
    made = {path: make() for path, make in outputs if path}
    write_files(
        {path: pack_analysis(it) if isinstance(it, Workspace) else table_bytes(it, path) for path, it in made.items()}
    )
