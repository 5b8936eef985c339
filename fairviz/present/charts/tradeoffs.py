"""Benefit against cost, and who gains and who pays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.text import count
from fairviz.fairness.changes.change import Change
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.registry import methods
from fairviz.present.charts.style import AFTER, BEFORE, MUTED, VIOLATING, Chart, axis, chart, dots, line, text
from fairviz.present.words.findings import rule
from fairviz.present.words.numbers import percent
from fairviz.present.words.verdicts import BENEFITS, COSTS
from fairviz.workspace.fronts import CAPPED, certified_ceiling, pareto_front

OTHER_SETTINGS = "at other α, β or k"
FADED = {"size": 7, "opacity": 0.35}


def _hover(result: Change) -> str:
    trade_off = "undefined" if result.trade_off is None else f"{result.trade_off:.1f}"
    return (
        f"<b>{text(result.title)}</b> ({text(rule(result.before), 200)})<br>shortfall reduction "
        f"{percent(result.shortfall_reduction)}, bias reduction {percent(result.bias_reduction)}<br>"
        f"{'accuracy' if result.accuracy_loss else 'score'} loss {percent(result.cost)}, T {trade_off}, "
        f"{count(result.items_hidden, 'item')} hidden<br>"
        f"the worst-off tenth of users lose {percent(result.worst_off_loss)} of their score"
    )


def trade_off_plot(
    runs: Sequence[Change],
    current: Change | None = None,
    *,
    benefit: str = "shortfall_reduction",
    cost: str = "cost",
    full: bool = False,
    names: Sequence[str] = (),
) -> Chart:
    """A point's `customdata` is its run's name, of `names`. `full` adds λ curves, intervals and the Pareto front."""

    def points(chosen: Sequence[Change]) -> tuple[list[Any], list[Any]]:
        return [getattr(run, cost) for run in chosen], [getattr(run, benefit) for run in chosen]

    traces: list[dict[str, Any]] = [dots("as it is", [0], [0], {"color": BEFORE, "size": 9}, "the original lists")]
    if full and cost == "standardised_loss":
        traces += _out_of_reach(runs)
    elif full and (front := pareto_front(runs, benefit, cost)):
        traces.append(line("Pareto front", *points(front), MUTED, hoverinfo="skip", opacity=0.5))
        traces[-1]["line"]["width"] = 9
    comparable = [current is None or run.before.settings == current.before.settings for run in runs]
    series = [
        (_series(run) if full else run.label) + ("" if same else f" {OTHER_SETTINGS}")
        for run, same in zip(runs, comparable, strict=True)
    ]
    opened = _opened_by_click(runs, series, list(zip(*points(runs), strict=True)), current)
    for name in dict.fromkeys(series):
        places = sorted((place for place, each in enumerate(series) if each == name), key=lambda p: _step(runs[p]))
        own = [runs[place] for place in places]
        colour, symbol = own[0].mark
        symbol = "triangle-left" if _is_capped(own[0]) else symbol
        # Two series of one method differ in their options.
        if full and any(run.method == own[0].method for run in runs[: min(places)]):
            symbol += "-open"
        marker = {"color": colour, "symbol": symbol} | ({"size": 11} if comparable[places[0]] else FADED)
        targets = [opened[place] for place in places]
        trace = dots(text(name), *points(own), marker, [_hover(runs[place]) for place in targets])
        if names:
            trace["customdata"] = [names[place] for place in targets]
        hidden = [f"{run.items_hidden:,} hidden" if run.items_hidden else "" for run in own]
        trace["showlegend"] = comparable[places[0]]
        trace |= {"mode": "markers+text", "text": hidden, "textposition": "bottom right", "textfont": {"size": 10}}
        if full:
            trace |= {"mode": "lines+markers+text", "line": {"color": colour, "width": 1}}
        if full and cost == "cost":
            ends = np.array([np.subtract(run.ndcg_loss_interval or run.cost or 0, [run.cost or 0] * 2) for run in own])
            trace["error_x"] = {
                "array": ends[:, 1],
                "arrayminus": -ends[:, 0],
                "color": colour,
                "thickness": 1,
                "width": 2,
            }
        traces.append(trace)
    if not all(comparable):
        traces.append(dots(OTHER_SETTINGS, [None], [None], {"color": BEFORE} | FADED, None))
    if current is not None:
        ring = {"symbol": "circle-open", "size": 24, "color": VIOLATING, "line": {"width": 2}}
        traces.append(dots("named above" if full else "this run", *points([current]), ring, None, hoverinfo="skip"))
    name = COSTS["score_loss" if cost == "cost" and runs and not runs[0].accuracy_loss else cost]
    x_axis = axis(f"{name} → worse", tickformat="~%")
    y_axis = axis(f"{BENEFITS[benefit]} reduction → better", tickformat="~%")
    return chart(traces, x_axis, y_axis, 420 if full else 280)


def _is_capped(run: Change) -> bool:
    return isinstance(run, Mitigation) and run.maker in CAPPED


def _series(run: Change) -> str:
    """Runs that differ only in their cap on a user's loss lie on one line."""
    return f"{run.label}, users' loss capped" if _is_capped(run) else run.series


def _step(run: Change) -> tuple[float, float]:
    return run.lam or 0, run.options.get("max_user_loss", 0)


def _opened_by_click(
    runs: Sequence[Change], series: Sequence[str], spots: Sequence[tuple[float, float]], current: Change | None
) -> list[int]:
    """Tied runs lie on one spot, which stands for the ringed run if that is there, else for its series' first."""
    ringed = {spots[place]: place for place, run in enumerate(runs) if run is current}
    first = dict[tuple[str, tuple[float, float]], int]()
    return [
        ringed.get(spot, first.setdefault((name, spot), place))
        for place, (name, spot) in enumerate(zip(series, spots, strict=True))
    ]


def _out_of_reach(runs: Sequence[Change]) -> list[dict[str, Any]]:
    losses = np.linspace(0, 1, 200) ** 2 * max((run.standardised_loss or 0 for run in runs), default=0)
    ceiling = certified_ceiling(runs, losses)
    if ceiling is None:
        return []
    x = np.append(losses, [losses[-1], 0])
    y = np.append(ceiling, [1, 1])
    region = line(
        "proven out of reach", x, y, BEFORE, fill="toself", fillcolor="rgba(128,128,128,0.25)", hoverinfo="skip"
    )
    return [region | {"line": {"width": 0}}]


def pair_bars(result: Change, pair: int) -> Chart:
    items = np.concatenate(result.before.sides(np.array([pair])))
    traces = [
        {"type": "bar", "name": name, "x": [0, 1], "y": audit.coverage[items], "text": audit.coverage[items].round(1)}
        | {"marker": {"color": colour}, "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip"}
        for name, audit, colour in (("before", result.before, BEFORE), ("after", result.after, AFTER))
    ]
    names = axis(tickvals=[0, 1], ticktext=[text(title, 30) for title in result.before.dataset.titles[items]])
    return chart(traces, names, axis("lists that hold the item"))


def er_curve(points: Sequence[Mapping[str, float]]) -> Chart:
    steps = [point["step"] for point in points]
    series = (("disparity left", "disparity_left", VIOLATING), ("model's score given up", "accuracy_given_up", AFTER))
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
        "hovertext": [
            f"{text(r['title'])}<br>{r['before']:,.0f} → {count(r['after'], 'list')}" for r in rows.to_dict("records")
        ],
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
        hover = [f"{method.label}, {count(hidden, 'item')} hidden" for hidden in rows["items_hidden"]]
        bars = {"type": "bar", "name": method.label, "x": x, "y": rows[column], "hovertext": hover}
        traces.append(bars | {"marker": {"color": method.mark[0]}})
    if column == "trade_off":
        return chart(traces, axis(), axis("T: bias reduction / NDCG loss"), 280)
    return chart(traces, axis(), axis(column.replace("_", " ").replace("ndcg", "NDCG"), tickformat=".0%"), 280)
