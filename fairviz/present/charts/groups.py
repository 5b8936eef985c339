"""Groups of items and of users."""

from typing import Any

import numpy as np
import pandas as pd

from fairviz.fairness.grouping.groups import Groups
from fairviz.present.charts.style import (
    AFTER,
    BEFORE,
    UNFAIRNESS_SCALE,
    VIOLATING,
    Chart,
    axis,
    chart,
    dots,
    line,
    text,
)
from fairviz.present.words.groups import with_interval
from fairviz.present.words.numbers import lists

GROUPS_DRAWN = 12
WINNERS_DRAWN = 3
USER_FIGURES = {"ndcg": "NDCG → better", "ndcg_loss": "NDCG loss → worse", "score_loss": "score loss → worse"}


def _names(names: Any, **more: Any) -> dict[str, Any]:
    """By place, since a name may look like a number or a date, and two may be cut to the same."""
    return axis(tickvals=list(range(len(names))), ticktext=[text(name, 22) for name in names], zeroline=False, **more)


def drawn_groups(groups: Groups) -> pd.DataFrame:
    """The worst off, and the furthest ahead of those that stand out."""
    rows = groups.item_groups
    others = rows.iloc[GROUPS_DRAWN:]
    winners = others[others["is_ahead"]].nlargest(WINNERS_DRAWN, "reach_share").sort_index()
    return pd.concat([rows.head(GROUPS_DRAWN), winners])


def reach_bars(groups: Groups) -> Chart:
    """Groups' share of reach, over their share of the catalogue."""
    rows = drawn_groups(groups)
    series = (
        [("as it is", "", BEFORE)] if groups.result is None else [("before", "", BEFORE), ("after", "_after", AFTER)]
    )
    traces = []
    for name, ending, colour in series:
        ratio = rows[f"reach_share{ending}"] / rows.get("merit_share", rows["catalogue_share"])
        hover = [
            f"{text(row['group'])}: {lists(row[f'reach{ending}'], groups.before.reach.unit)}"
            for row in rows.to_dict("records")
        ]
        bars = {"type": "bar", "orientation": "h", "name": name, "x": ratio, "y": list(range(len(rows)))}
        bars |= {"marker": {"color": colour}, "hovertext": hover, "hoverinfo": "text", "cliponaxis": False}
        traces.append(bars | ({} if groups.result else {"texttemplate": "%{x:.2f}", "textposition": "outside"}))
    traces.append(line("an even share", [1, 1], [-0.5, len(rows) - 0.5], VIOLATING, "dot", hoverinfo="skip"))
    base = "merit" if "merit_share" in rows else "the catalogue"
    x_axis = axis(f"share of reach / share of {base}", rangemode="tozero")
    return chart(traces, x_axis, _names(rows["group"], autorange="reversed"), 340)


def shortfall_heatmap(cells: pd.DataFrame, scale: list[pd.DataFrame]) -> Chart:
    """Its colours span all of `scale`, so that before and after can be compared."""
    hover = [
        [
            f"{text(loser)} lacks {lists(value)}<br>beside {text(winner)}"
            for winner, value in zip(cells, row, strict=True)
        ]
        for loser, row in zip(cells.index, cells.to_numpy(), strict=True)
    ]
    trace = {"type": "heatmap", "z": cells.to_numpy(), "hovertext": hover, "hoverinfo": "text", "zmin": 0}
    trace["zmax"] = max(each.to_numpy().max() for each in scale)
    trace |= {"colorscale": UNFAIRNESS_SCALE, "xgap": 1, "ygap": 1}
    trace["colorbar"] = {"title": {"text": "summed shortfall", "side": "right"}, "thickness": 10}
    x_axis = _names(cells.columns, showgrid=False, tickangle=-35) | {"title": {"text": "causes it", "standoff": 4}}
    y_axis = _names(cells.index, showgrid=False, autorange="reversed") | {
        "title": {"text": "suffers it", "standoff": 4}
    }
    return chart([trace], x_axis, y_axis, 340)


def user_figures(groups: Groups) -> list[str]:
    """Those that can be drawn."""
    rows = groups.user_groups
    wanted = ["ndcg_loss", "score_loss"] if groups.result else ["ndcg"]
    return [name for name in wanted if name in rows and rows[name].notna().any()]


def user_intervals(groups: Groups, figure: str) -> Chart:
    """The groups that stand out and the largest, in their own order."""
    rows = groups.user_groups
    rows = rows.iloc[np.sort(np.lexsort((-rows["size"], rows["stands_out"].isna()))[:GROUPS_DRAWN])]
    marker = {
        "size": 10,
        "color": np.where(rows["stands_out"] == figure, VIOLATING, AFTER).tolist(),
        "symbol": np.where(rows["small"], "circle-open", "circle").tolist(),
    }
    hover = [f"{text(row['group'])}: {with_interval(row, figure)}" for _, row in rows.iterrows()]
    ends = {"array": rows[f"{figure}_high"] - rows[figure], "arrayminus": rows[figure] - rows[f"{figure}_low"]}
    trace = dots(figure, rows[figure], list(range(len(rows))), marker, hover, error_x=ends | {"color": BEFORE})
    x_axis = axis(USER_FIGURES[figure], rangemode="tozero", tickformat="" if figure == "ndcg" else "~%")
    y_axis = _names(rows["group"] + np.where(rows["small"], " (small)", ""), range=[len(rows) - 0.5, -0.5])
    return chart([trace], x_axis, y_axis, 80 + 24 * len(rows))
