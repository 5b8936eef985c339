"""Benefit against cost, and who gains and who pays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairviz.base.arrays import Array
from fairviz.charts.style import AFTER, BEFORE, MUTED, VIOLATING, Chart, axis, chart, dots, line, text
from fairviz.experiments.sweep import pareto_front
from fairviz.mitigation.registry import methods
from fairviz.mitigation.result import Mitigation
from fairviz.wording.findings import percent, rule, run_label


def _hover(result: Mitigation) -> str:
    trade_off = "undefined" if result.trade_off is None else f"{result.trade_off:.1f}"
    return (
        f"<b>{text(run_label(result))}</b> ({rule(result.before)})<br>bias reduction {percent(result.bias_reduction)}, "
        f"{result.items_hidden:,} items hidden<br>cost {percent(result.cost)}, T {trade_off}"
    )


def trade_off_plot(
    runs: Sequence[Mitigation], current: Mitigation | None = None, *, full: bool = False, by_score: bool = False
) -> Chart:
    """A point's `customdata` is its place in `runs`. `full` adds λ curves, intervals and the Pareto front."""

    def cost(run: Mitigation) -> float | None:
        return run.score_loss if by_score else run.cost

    traces: list[dict[str, Any]] = [dots("as it is", [0], [0], {"color": BEFORE, "size": 9}, "the original lists")]
    if full and (front := pareto_front(runs)):
        x, y = [run.cost for run in front], [run.bias_reduction for run in front]
        traces.append(line("Pareto front", x, y, MUTED, hoverinfo="skip", opacity=0.5))
        traces[-1]["line"]["width"] = 9
    for method in dict.fromkeys(run.method for run in runs):
        places = sorted((p for p, run in enumerate(runs) if run.method == method), key=lambda p: runs[p].lam or 0)
        own = [runs[place] for place in places]
        colour, symbol = own[0].maker.mark
        comparable = [current is None or run.before.settings == current.before.settings for run in own]
        marker = {"color": colour, "symbol": symbol, "size": 11, "opacity": [1 if same else 0.3 for same in comparable]}
        x, y = [cost(run) for run in own], [run.bias_reduction for run in own]
        trace = dots(text(own[0].maker.label), x, y, marker, [_hover(run) for run in own], customdata=places)
        hidden = [f"{run.items_hidden:,} hidden" if run.items_hidden else "" for run in own]
        trace |= {"mode": "markers+text", "text": hidden, "textposition": "bottom right", "textfont": {"size": 10}}
        if full:
            ends = np.array([np.subtract(run.ndcg_loss_interval or run.cost or 0, [run.cost or 0] * 2) for run in own])
            bars = {"array": ends[:, 1], "arrayminus": -ends[:, 0], "color": colour, "thickness": 1, "width": 2}
            trace |= {"mode": "lines+markers+text", "line": {"color": colour, "width": 1}, "error_x": bars}
        traces.append(trace)
    if current is not None:
        ring = {"symbol": "circle-open", "size": 24, "color": VIOLATING, "line": {"width": 2}}
        traces.append(dots("this run", [cost(current)], [current.bias_reduction], ring, None, hoverinfo="skip"))
    name = "score loss" if by_score or (runs and not runs[0].accuracy_loss) else "accuracy loss (NDCG)"
    x_axis, y_axis = axis(f"{name} → worse", tickformat=".1~%"), axis("bias reduction → better", tickformat=".0%")
    return chart(traces, x_axis, y_axis, 420 if full else 300)


def er_curve(points: Sequence[Mapping[str, float]]) -> Chart:
    steps = [point["step"] for point in points]
    series = (("disparity left", "disparity_left", VIOLATING), ("accuracy given up", "accuracy_given_up", AFTER))
    traces = [line(name, steps, [point[key] for point in points], colour) for name, key, colour in series]
    return chart(traces, axis("training step"), axis("share of the original", tickformat=".0%", rangemode="tozero"))


def training_curve(points: Sequence[Mapping[str, float]]) -> Chart:
    checked = [point for point in points if "validation_ndcg" in point]
    traces = [
        line("loss", [point["epoch"] for point in points], [point["loss"] for point in points], VIOLATING),
        line(
            "validation NDCG", [p["epoch"] for p in checked], [p["validation_ndcg"] for p in checked], AFTER, yaxis="y2"
        ),
    ]
    second = axis("validation NDCG", overlaying="y", side="right", showgrid=False)
    return chart(traces, axis("epoch"), axis("loss"), yaxis2=second)


def winners_and_losers(changes: pd.DataFrame, each: int = 6) -> Chart:
    rows = pd.concat([changes[changes["change"] > 0].head(each), changes[changes["change"] < 0].tail(each)])
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": rows["change"],
        "y": list(range(len(rows))),
        "customdata": rows.index,
        "marker": {"color": np.where(rows["change"] > 0, AFTER, BEFORE).tolist()},
        "hoverinfo": "text",
        "hovertext": [f"{text(r['title'])}<br>{r['before']} → {r['after']} lists" for r in rows.to_dict("records")],
    }
    names = axis(tickvals=bars["y"], ticktext=[text(title, 30) for title in rows["title"]], autorange="reversed")
    return chart([bars], axis("lists lost ← → lists gained"), names)


def loss_by_tenth(losses: Array) -> Chart:
    tenths = [part.mean() for part in np.array_split(np.sort(losses), min(len(losses), 10))]
    bars = {
        "type": "bar",
        "x": list(range(1, len(tenths) + 1)),
        "y": tenths,
        "marker": {"color": [BEFORE] * (len(tenths) - 1) + [VIOLATING]},
        "hovertemplate": "mean score loss %{y:.1%}<extra></extra>",
    }
    groups = "users in tenths" if len(tenths) == 10 else "users"
    return chart([bars], axis(f"{groups}, best off to worst off", dtick=1), axis("score loss", tickformat=".1~%"), 260)


def experiment_bars(results: pd.DataFrame, column: str) -> Chart:
    """One model's part of the paper's Figure 2 (`bias_reduction`) or Figure 3 (`trade_off`)."""
    traces = []
    for name, rows in results.groupby("method", sort=False):
        method = methods()[str(name)]
        x = [[f"α: {share:.1%} of pairs" for share in rows["similar_share"]], [f"β {beta:g}" for beta in rows["beta"]]]
        hover = [f"{method.label}, {hidden:,} items hidden" for hidden in rows["items_hidden"]]
        bars = {"type": "bar", "name": method.label, "x": x, "y": rows[column], "hovertext": hover}
        traces.append(bars | {"marker": {"color": method.mark[0]}})
    if column == "trade_off":
        return chart(traces, axis(), axis("T: bias reduction / NDCG loss"), 280)
    return chart(traces, axis(), axis(column.replace("_", " ").replace("ndcg", "NDCG"), tickformat=".0%"), 280)
