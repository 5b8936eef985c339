"""One HTML file that needs no network: the finding, the charts, the worst pairs, and how to repeat it."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from fairviz.core.text import short
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import ranked_clusters
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.changes.change import Change
from fairviz.fairness.changes.effects import item_changes
from fairviz.fairness.grouping.groups import Groups
from fairviz.present.charts import disparity, overview, tradeoffs
from fairviz.present.charts import groups as group_charts
from fairviz.present.charts.causes import waterfall
from fairviz.present.charts.favouring import among_groups
from fairviz.present.charts.merit import drawable_pairs, reach_against_merit
from fairviz.present.charts.style import Chart, as_json
from fairviz.present.words import causes, favouring, findings, likeness, serving, verdicts
from fairviz.present.words import groups as group_words
from fairviz.present.words import numbers as figures
from fairviz.present.words.commands import repeat_command, where_to_run
from fairviz.present.words.measures import measures_table, why_less_fair
from fairviz.present.words.summary import WHY, summary
from fairviz.workspace.dossier import Dossier
from fairviz.workspace.paper import accuracy_loss_table

TITLE = "Does this recommender treat look-alike items alike?"
OWN_CHART = "Each group against its look-alike rivals"
PAIRS_LISTED = 20
GROUPS_LISTED = 12
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)


def _render(template: str, charts: Mapping[str, Chart], **values: Any) -> str:
    for figure in charts.values():
        for trace in figure["data"]:
            # WebGL canvases print badly, and need a graphics driver.
            trace["type"] = trace["type"].replace("scattergl", "scatter")
    drawn = {title: as_json(figure) for title, figure in charts.items()}
    return _templates.get_template(template).render(
        charts=drawn, plotly=get_plotlyjs(), version=version("fairviz"), **values
    )


def _group_charts(groups: Groups) -> dict[str, Chart]:
    between = groups.shortfall_between()
    return {
        f"Who loses to whom, by {groups.group_by}{when}": group_charts.shortfall_heatmap(cells, between)
        for when, cells in zip((": before", ": after") if groups.result else ("",), between, strict=False)
        if cells.size > 1 and between[0].to_numpy().any()
    }


def _own_charts(groups: Groups) -> dict[str, Chart]:
    if groups.advantage is None or groups.advantage.ratio is None:
        return {}
    return {OWN_CHART: among_groups(groups.advantage)}


def _audit_charts(audit: Audit, result: Change | None) -> dict[str, Chart]:
    coverage_after = result.after.coverage if result else None
    charts = {"How often each item is shown": overview.long_tail(audit.coverage, coverage_after, audit.reach.unit)}
    if audit.shortfall_share is not None:
        drawn = len(disparity.sampled_pairs(audit))
        charts[f"Coverage of look-alikes ({drawn:,} of {audit.similar_pairs:,} pairs)"] = disparity.coverage_cone(audit)
    if not audit.violating_pairs:
        return charts
    if audit.desert.merit and len(drawable_pairs(audit)):
        charts["Reach against merit"] = reach_against_merit(audit)
    clusters = ranked_clusters(audit)
    if (clusters["violations"] > 0).sum() > 1:
        charts["Clusters with the most violations"] = disparity.cluster_bars(clusters)
    return charts


def _fix_charts(result: Change | None, comparable: list[Change]) -> dict[str, Chart]:
    charts = {}
    if any(run.shortfall_reduction for run in comparable):
        charts["Benefit against cost"] = tradeoffs.trade_off_plot(comparable, result, full=True)
    changes = pd.DataFrame() if result is None else item_changes(result)
    if len(changes):
        charts["Who gains and who loses most"] = tradeoffs.winners_and_losers(changes)
    return charts


def _first_page_charts(example: Explanation | None) -> dict[str, Chart]:
    if example is None or not example.causes:
        return {}
    return {WHY: waterfall(example, 170)} if any(example.causes.values()) else {}


def _finding(dossier: Dossier) -> str:
    if dossier.example and dossier.is_example_chosen:
        return f"{causes.headline(dossier.example)} {causes.verdict(dossier.example)}"
    return findings.headline(dossier.audit)


def _why_less_fair(dossier: Dossier) -> str:
    if dossier.result is None or dossier.measures_after is None:
        return ""
    return why_less_fair(dossier.measures_before, dossier.measures_after) if verdicts.helps(dossier.result) else ""


def render_report(dossier: Dossier, title: str = "", name: str = "") -> str:
    """All its runs are listed, and those at the same settings are drawn. `name` renames the data."""
    audit = dossier.audit
    result = dossier.result
    example = dossier.example
    comparable = [run for run in dossier.runs if run.before.settings == audit.settings]
    audit_charts = _audit_charts(audit, result)
    by_group = _group_charts(dossier.groups)
    return _render(
        "report.html",
        _first_page_charts(example)
        | audit_charts
        | _fix_charts(result, comparable)
        | by_group
        | _own_charts(dossier.groups),
        title=short(title.strip(), 120) or TITLE,
        finding=_finding(dossier),
        name=name or audit.dataset.name,
        why_alike=likeness.why_pair_is_alike(audit, example.pair) if example else "",
        likeness=likeness,
        why=WHY,
        advantage=dossier.groups.advantage,
        favouring=favouring,
        own_chart=OWN_CHART,
        groups=dossier.groups,
        group_charts=list(by_group),
        group_words=group_words,
        groups_listed=GROUPS_LISTED,
        audit=audit,
        result=result,
        summary=summary(audit, result, dossier.gain, example),
        gain=dossier.gain,
        serving=serving,
        runs=sorted(dossier.runs, key=lambda run: (run not in comparable, run.method, run.lam or 0)),
        audit_charts=list(audit_charts),
        words=findings,
        numbers=figures,
        verdicts=verdicts,
        command=repeat_command(audit, result),
        where_to_run=where_to_run(audit.dataset),
        why_less_fair=_why_less_fair(dossier),
        pairs=audit.pair_table(audit.varied_pairs(PAIRS_LISTED)).to_dict("records"),
        measures=measures_table(dossier.measures_before, dossier.measures_after).drop(columns="asks"),
        intake=dossier.intake,
    )


def render_experiment(results: pd.DataFrame) -> str:
    """The counterparts of the paper's Figure 2, Table 2 and Figure 3."""
    charts = {
        f"{title}: {dataset}, {model}": tradeoffs.experiment_bars(rows, column)
        for title, column in (
            ("Figure 2, bias reduction", "bias_reduction"),
            ("Figure 3, trade-off", "trade_off"),
            ("Shortfall reduction", "shortfall_reduction"),
        )
        for (dataset, model), rows in results.groupby(["dataset", "model"], sort=False)
    }
    return _render("experiment.html", charts, losses=accuracy_loss_table(results))
