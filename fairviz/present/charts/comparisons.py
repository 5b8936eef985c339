"""Models side by side, over time, and the measures against each other."""

from typing import Any

import pandas as pd

from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.timeline import Timeline
from fairviz.present.charts.style import AFTER, BEFORE, VIOLATING, Chart, axis, chart, dots, line, text
from fairviz.present.words.comparisons import LABELS, amount, measure_name
from fairviz.present.words.over_time import table


def _errors(comparison: Comparison, rows: list[dict[str, Any]], measure: str) -> dict[str, Any]:
    """The interval of each model's difference from the first, which so has none."""
    known = [row for row in comparison.differences if row["measure"] == measure and row["high"] is not None]
    margins = {row["model"]: row["high"] - row["difference"] for row in known}
    return {"array": [margins.get(row["name"], 0) for row in rows], "color": BEFORE, "thickness": 1}


def _hover(row: dict[str, Any], *measures: str) -> str:
    return f"{text(row['name'])}: " + ", ".join(f"{LABELS[each]} {amount(each, row[each])}" for each in measures)


def against_shortfall(comparison: Comparison, measure: str) -> Chart:
    rows = comparison.standings
    trace = dots(
        "models",
        [row["shortfall"] for row in rows],
        [row[measure] for row in rows],
        {"color": [BEFORE, *[AFTER] * (len(rows) - 1)], "size": 12},
        [_hover(row, measure, "shortfall") for row in rows],
        mode="markers+text",
        text=[text(row["name"], 24) for row in rows],
        textposition=["bottom right" if place % 2 else "top right" for place in range(len(rows))],
        error_x=_errors(comparison, rows, "shortfall"),
        error_y=_errors(comparison, rows, measure),
        cliponaxis=False,
    )
    widest = max(row["shortfall"] for row in rows) or 1
    x = axis("summed shortfall; lower is fairer", range=[-0.03 * widest, 1.25 * widest])
    return chart([trace], x, axis(LABELS[measure]), 290, margin={"l": 8, "r": 8, "t": 20, "b": 8})


def over_time(comparison: Comparison, measure: str) -> Chart:
    rows = sorted((row for row in comparison.standings if row["date"]), key=lambda row: row["date"])
    trace = line(
        LABELS[measure],
        [row["date"] for row in rows],
        [row[measure] for row in rows],
        AFTER,
        mode="lines+markers",
        error_y=_errors(comparison, rows, measure),
        hovertext=[_hover(row, measure) for row in rows],
        hoverinfo="text",
    )
    return chart([trace], axis(type="date"), axis(LABELS[measure]), 240)


def agreement_heatmap(taus: pd.DataFrame) -> Chart:
    names = [measure_name(key) for key in taus]
    cells = {
        "type": "heatmap",
        "z": taus.to_numpy(),
        "x": names,
        "y": names,
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": [[0, VIOLATING], [0.5, "#F2F2F2"], [1, AFTER]],
        "colorbar": {"title": {"text": "τ"}, "thickness": 12},
        "hovertemplate": "%{y} and %{x}: τ = %{z:.2f}<extra></extra>",
    }
    return chart([cells], axis(showgrid=False, dtick=1), axis(showgrid=False, dtick=1, autorange="reversed"), 480)


def by_period(timeline: Timeline) -> Chart:
    rows = timeline.periods
    is_worse = timeline.change["verdict"] == "worse"
    hover = [
        f"From {row['from']}: {row['shortfall share']} ({row['interval']})" for _, row in table(timeline).iterrows()
    ]
    trace = line(
        "at equal volume",
        rows["start"],
        rows["shortfall_share"],
        AFTER,
        mode="lines+markers",
        marker={"size": 9, "color": [VIOLATING if is_bad else AFTER for is_bad in (*rows["is_bad"][:-1], is_worse)]},
        error_y={"array": rows["high"] - rows["shortfall_share"], "color": BEFORE, "thickness": 1},
        hovertext=hover,
        hoverinfo="text",
    )
    ends = rows["start"].iloc[[0, -1]]
    usual = line(
        "mean of the usual earlier ones", ends, [timeline.change["before"]] * 2, BEFORE, "dash", hoverinfo="skip"
    )
    dates = axis(type="date", tickvals=rows["start"][:: -(-len(rows) // 10)].tolist(), tickformat="%Y-%m-%d")
    return chart([trace, usual], dates, axis("shortfall share", tickformat=".1%"), 320)


def by_arm(found: Arms) -> Chart:
    rows = found.arms
    verdicts = {row["arm"]: row["verdict"] for row in found.differences if row["measure"] == "shortfall"}
    colours = {"worse": VIOLATING, "better": AFTER}
    names = [text(name, 30) for name in rows["arm"]]
    trace = {
        "type": "bar",
        "orientation": "h",
        "name": "at equal volume",
        "showlegend": False,
        "x": rows["shortfall_share"].tolist(),
        "y": list(range(len(rows))),
        "marker": {"color": [colours.get(verdicts.get(name, ""), BEFORE) for name in rows["arm"]]},
        "error_x": {"array": (rows["high"] - rows["shortfall_share"]).tolist(), "thickness": 1},
        "hovertext": [f"{name}: {share:.1%}" for name, share in zip(names, rows["shortfall_share"], strict=True)],
        "hoverinfo": "text",
    }
    arms = axis(tickvals=trace["y"], ticktext=names, autorange="reversed")
    return chart([trace], axis("shortfall share, at equal volume", tickformat=".0%"), arms, 110 + 45 * len(rows))
