"""One HTML file that needs no network: the finding, the charts, the worst pairs, and how to repeat it."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from fairviz.core.errors import InputError
from fairviz.core.table import short
from fairviz.fairness.audit import Audit
from fairviz.fairness.breakdown import ranked_clusters
from fairviz.fairness.causes.explanation import Explanation, explain_item, explanation_of
from fairviz.fairness.changes.change import Change
from fairviz.fairness.changes.effects import item_changes
from fairviz.fairness.grouping.groups import Groups, find_groups
from fairviz.fairness.intake import intake_report
from fairviz.fairness.measuring import measure_lists
from fairviz.fairness.metrics.exposure import exposure_measures
from fairviz.present.charts import disparity, overview, tradeoffs
from fairviz.present.charts import groups as group_charts
from fairviz.present.charts.causes import waterfall
from fairviz.present.charts.merit import drawable_pairs, reach_against_merit
from fairviz.present.charts.style import Chart, as_json
from fairviz.present.words import causes, figures, findings, likeness, serving, verdicts
from fairviz.present.words import groups as group_words
from fairviz.present.words.commands import repeat_command, where_to_run
from fairviz.present.words.measures import measures_table, why_less_fair
from fairviz.present.words.summary import WHY, summary
from fairviz.workspace.paper import accuracy_loss_table
from fairviz.workspace.served_gain import served_gain_of

PAIRS_LISTED, GROUPS_LISTED = 20, 12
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


def _example(audit: Audit, example: str, against: str) -> Explanation | None:
    if example:
        return explanation_of(audit, example, against)
    if against:
        raise InputError("--against needs --example, the item to set against it.")
    if audit.leading_pair is None:
        return None
    (more,), (less,) = audit.sides(np.array([audit.leading_pair]))
    return explain_item(audit, int(less), int(more))


def render_report(
    subject: Audit | Change,
    others: Sequence[Change] = (),
    group_by: str | None = None,
    user_group_by: str | None = None,
    title: str = "",
    example: str = "",
    against: str = "",
    name: str = "",
) -> str:
    """`others` are more runs: all are listed, and those at the same settings are drawn. `name` renames the data."""
    audit, result = (subject, None) if isinstance(subject, Audit) else (subject.before, subject)
    coverage_after = result.after.coverage if result else None
    charts = {"How often each item is shown": overview.long_tail(audit.coverage, coverage_after, audit.reach.unit)}
    if audit.shortfall_share is not None:
        drawn = len(disparity.sampled_pairs(audit))
        charts[f"Coverage of look-alikes ({drawn:,} of {audit.similar_pairs:,} pairs)"] = disparity.coverage_cone(audit)
    if audit.violating_pairs and audit.desert.merit and len(drawable_pairs(audit)):
        charts["Reach against merit"] = reach_against_merit(audit)
    if audit.violating_pairs and ((clusters := ranked_clusters(audit))["violations"] > 0).sum() > 1:
        charts["Clusters with the most violations"] = disparity.cluster_bars(clusters)
    audit_charts, every = list(charts), [*others, *filter(None, [result])]
    runs = list({(run.title, run.before.settings): run for run in every}.values())
    comparable = [run for run in runs if run.before.settings == audit.settings]
    if any(run.shortfall_reduction for run in comparable):
        charts["Benefit against cost"] = tradeoffs.trade_off_plot(comparable, result, full=True)
    if result is not None and len(changes := item_changes(result)):
        charts["Who gains and who loses most"] = tradeoffs.winners_and_losers(changes)
    before = measure_lists(audit.reach) if audit.reach.log else exposure_measures(audit.lists, audit.n_items)
    after = exposure_measures(result.after.lists, audit.n_items) if result else None
    groups = find_groups(result or audit, group_by, user_group_by)
    by_group, gain = _group_charts(groups), served_gain_of(result) if result else None
    found = _example(audit, example, against)
    first_page = {WHY: waterfall(found, 170)} if found and found.causes and any(found.causes.values()) else {}
    return _render(
        "report.html",
        first_page | charts | by_group,
        title=short(title.strip(), 120) or "Does this recommender treat look-alike items alike?",
        finding=f"{causes.headline(found)} {causes.verdict(found)}" if found and example else findings.headline(audit),
        name=name or audit.dataset.name,
        why_alike=likeness.why_pair_is_alike(audit, found.pair) if found else "",
        likeness=likeness,
        why=WHY,
        groups=groups,
        group_charts=list(by_group),
        group_words=group_words,
        groups_listed=GROUPS_LISTED,
        audit=audit,
        result=result,
        summary=summary(audit, result, gain, found),
        gain=gain,
        serving=serving,
        runs=sorted(runs, key=lambda run: (run not in comparable, run.method, run.lam or 0)),
        audit_charts=audit_charts,
        words=findings,
        numbers=figures,
        verdicts=verdicts,
        command=repeat_command(audit, result),
        where_to_run=where_to_run(audit.dataset),
        why_less_fair=why_less_fair(before, after) if result and after and verdicts.helps(result) else "",
        pairs=audit.pair_table(audit.varied_pairs(PAIRS_LISTED)).to_dict("records"),
        measures=measures_table(before, after).drop(columns="asks"),
        intake=intake_report(audit.dataset),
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
