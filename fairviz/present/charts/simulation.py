"""A simulation's curves, with bands over its seeds."""

import numpy as np
import pandas as pd

from fairviz.methods.registry import methods
from fairviz.present.charts.style import AFTER, BEFORE, CLUSTER_COLOURS, MUTED, Chart, axis, chart, line, text
from fairviz.present.words.simulation import CURVES
from fairviz.simulation.scenario import NO_POLICY, RANDOM, SHARE, policy_labels
from fairviz.simulation.simulation import Simulation

_COLOURS = {NO_POLICY: BEFORE, SHARE: AFTER, RANDOM: CLUSTER_COLOURS[6]}


def _banded(policy: str, rows: pd.DataFrame, column: str, dash: str) -> list[dict[str, object]]:
    colour = _COLOURS.get(policy) or methods()[policy].mark[0]
    label = text(policy_labels()[policy])
    x = rows["round"].to_numpy()
    edge = np.append(x, x[::-1]), np.append(rows[f"{column}_high"], rows[f"{column}_low"].to_numpy()[::-1])
    band = line("", *edge, colour, fill="toself", fillcolor=colour, opacity=0.15, hoverinfo="skip", showlegend=False)
    hover = "Round %{x}: %{y:,.3~f}<extra>" + label + "</extra>"
    return [
        band,
        line(
            label,
            x,
            rows[column].round(4),
            colour,
            dash,
            mode="lines+markers",
            marker={"size": 4},
            hovertemplate=hover,
            showlegend=dash == "solid",
        ),
    ]


def curves(result: Simulation, name: str, pair: tuple[int, int] | None, height: int = 330) -> Chart:
    """`name` is one of `CURVES`."""
    if name == "pair" and pair is not None:
        table = result.pair_curves(*pair)
        columns = {"one": "solid", "other": "dot"}
        title = "lists (dotted: the second item)"
    else:
        table = result.curves
        columns = {name: "solid"}
        title = CURVES[name].lower()
    traces = [
        trace
        for policy, rows in table.groupby("policy", sort=False)
        for column, dash in columns.items()
        for trace in _banded(str(policy), rows, column, dash)
    ]
    more = {}
    stop = result.scenario.stop_after
    if stop:
        place = {"yref": "paper", "x0": stop + 0.5, "x1": stop + 0.5, "y0": 0, "y1": 1}
        more["shapes"] = [place | {"type": "line", "line": {"color": MUTED, "dash": "dash"}}]
        more["annotations"] = [
            {"x": stop + 0.5, "y": 1, "yref": "paper", "text": "policies end", "showarrow": False, "xanchor": "left"}
        ]
    # A share keeps its whole range, or a twin's one list in a thousand would fill the chart.
    scale = {"tickformat": ".0%", "range": [-0.02, 1]} if name.endswith("_share") else {"rangemode": "tozero"}
    y = axis(title, **scale)
    rounds = result.scenario.rounds
    return chart(traces, axis("round", range=[0.5, rounds + 0.5], dtick=-(-rounds // 10)), y, height, **more)
