"""The nine exposure measures, and DPFR's frontier."""

from collections.abc import Mapping

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.measuring import JointMeasures
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.metrics.frontier import reference_point
from fairviz.present.charts.overview import curve_points
from fairviz.present.charts.style import AFTER, BEFORE, CLUSTER_COLOURS, FAIR, GRID, Chart, axis, chart, dots, line
from fairviz.present.words.measures import MEASURES, plain_name, plain_value
from fairviz.present.words.relevance import AXES

FRONTIER_POINTS = 200


def range_tracks(before: Measures, after: Measures | None = None) -> Chart:
    """Each measure on a track from the unfairest to the fairest value that lists of this shape can have."""
    traces = []
    labels = []
    for row, (name, ends) in enumerate((name, before.ranges[name]) for name in MEASURES):
        span = ends.fairest - ends.unfairest
        track = line("", [0, 1], [row, row], GRID, showlegend=False, hoverinfo="skip")
        traces.append(track | {"line": {"color": GRID, "width": 14}})
        labels_at_ends = (f"{ends.unfairest:.3g}", f"{ends.fairest:.3g}" + ("" if ends.exact else " (bound)"))
        labels += [
            {
                "x": x,
                "y": row,
                "text": end,
                "xanchor": anchor,
                "yshift": 15,
                "showarrow": False,
                "font": {"size": 11},
            }
            for x, end, anchor in zip((0, 1), labels_at_ends, ("left", "right"), strict=True)
        ]
        if abs(span) < 1e-15:
            labels.append({"x": 0.5, "y": row, "text": "the same for any lists", "showarrow": False})
            continue
        for when, measures, colour, symbol in (
            ("before", before, BEFORE, "circle"),
            ("after", after, AFTER, "diamond"),
        ):
            if measures is not None and (value := plain_value(measures, name)) is not None:
                marker = {"color": colour, "size": 14, "symbol": symbol}
                hover = f"{plain_name(name)}, {when}: {value:.4g}"
                first = after is not None and not any(trace["name"] == when for trace in traces)
                traces.append(dots(when, [(value - ends.unfairest) / span], [row], marker, hover, showlegend=first))
    names = [f"{plain_name(name)} {'↑' if about.higher_is_fairer else '↓'}" for name, about in MEASURES.items()]
    x = axis(tickvals=[0, 1], ticktext=["unfairest", "fairest"], range=[-0.05, 1.05], fixedrange=True, zeroline=False)
    y = axis(
        tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.7], showgrid=False, zeroline=False
    )
    return chart(traces, x, y, 380, annotations=labels)


def lorenz_curve(before: Array, after: Array | None = None) -> Chart:
    places = np.r_[0, len(before) - curve_points(len(before))[::-1]]
    traces = [line("equal exposure", [0, 1], [0, 1], FAIR, "dot")]
    for name, coverage, colour in (
        ("before" if after is not None else "these lists", before, BEFORE),
        ("after", after, AFTER),
    ):
        if coverage is not None:
            shares = np.r_[0, np.cumsum(np.sort(coverage))] / max(coverage.sum(), 1)
            hover = "The least shown %{x:.0%} of items get %{y:.1%} of the slots<extra></extra>"
            traces.append(line(name, places / len(before), shares[places], colour, hovertemplate=hover))
    return chart(
        traces, axis("share of items, least shown first", tickformat=".0%"), axis("share of slots", tickformat=".0%")
    )


def measures_against_k(by_k: Mapping[int, Measures], *, corrected: bool) -> Chart:
    traces = []
    for name, colour in zip(MEASURES, CLUSTER_COLOURS, strict=False):
        if not corrected or f"{name}_our" in next(iter(by_k.values())).values:
            values = [
                measures[f"{name}_our"] if corrected else plain_value(measures, name) for measures in by_k.values()
            ]
            arrow, dash = ("↑", "solid") if MEASURES[name].higher_is_fairer else ("↓", "dash")
            traces.append(line(f"{plain_name(name)} {arrow}", list(by_k), values, colour, dash, mode="lines+markers"))
    return chart(traces, axis("k, the length of a list"), axis("corrected value" if corrected else "original value"))


def frontier_plot(before: JointMeasures, after: JointMeasures | None, accuracy: str, fairness: str) -> Chart:
    """DPFR is the length of the dotted line."""
    assert before.frontier is not None
    points = before.frontier.points(accuracy, fairness)
    x, y = reference_point(points)
    drawn = points[np.unique(np.linspace(0, len(points) - 1, FRONTIER_POINTS).astype(int))]
    traces = [
        line("frontier", drawn[:, 0], drawn[:, 1], FAIR),
        dots("its middle", [x], [y], {"color": FAIR, "size": 12, "symbol": "star"}, f"{x:.3f}, {y:.3f}"),
    ]
    for name, measures, colour in (("before" if after else "these lists", before, BEFORE), ("after", after, AFTER)):
        if measures is not None and measures.frontier is not None:
            own_x = measures.position[accuracy]
            own_y = measures.position[fairness]
            hover = f"{own_x:.3f}, {own_y:.3f}: DPFR {measures.dpfr(accuracy, fairness):.3f}"
            traces.append(line("", [own_x, x], [own_y, y], colour, "dot", showlegend=False, hoverinfo="skip"))
            traces.append(dots(name, [own_x], [own_y], {"color": colour, "size": 12}, hover))
    fairer = "lower" if fairness == "Gini_our" else "higher"
    ends = {"range": [-0.04, 1.04]}
    return chart(traces, axis(AXES[accuracy], **ends), axis(f"{AXES[fairness]}; {fairer} is fairer", **ends), 330)
