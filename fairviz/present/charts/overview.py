"""The whole catalogue at a glance."""

from collections.abc import Sequence

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.audit import Audit
from fairviz.present.charts.style import (
    AFTER,
    BEFORE,
    MUTED,
    UNFAIRNESS_SCALE,
    VIOLATING,
    Chart,
    axis,
    chart,
    dots,
    line,
    reach_title,
    text,
)
from fairviz.present.words.numbers import lists


def curve_points(size: int) -> Array:
    """Enough positions to draw a sorted curve, denser at its steep start."""
    return np.unique(np.concatenate([np.geomspace(1, size, 120), np.linspace(1, size, 120)]).round().astype(int)) - 1


def long_tail(before: Array, after: Array | None = None, unit: str = "list") -> Chart:
    places = curve_points(len(before))
    hover = "The item in place %{x:,}: %{y:,.1~f}<extra></extra>"
    traces = [
        line(name, places + 1, np.sort(coverage)[::-1][places], colour, hovertemplate=hover, fill="tozeroy")
        for name, coverage, colour in (("before", before, BEFORE), ("after", after, AFTER))
        if coverage is not None
    ]
    return chart(traces, axis("items, most shown first"), axis(reach_title(unit), rangemode="tozero"), 270)


def distance_histogram(sorted_distances: Array, alpha: float) -> Chart:
    edges = np.linspace(0, max(float(sorted_distances[-1]), alpha, 0.1) * 1.01, 61)
    shares = np.diff(np.searchsorted(sorted_distances, edges)) / len(sorted_distances)
    bars = {
        "type": "bar",
        "x": (edges[:-1] + edges[1:]) / 2,
        "y": shares,
        "marker": {"color": np.where(edges[:-1] <= alpha, AFTER, MUTED).tolist()},
        "hovertemplate": "%{y:.3%} of pairs lie near %{x:.2f}<extra></extra>",
    }
    mark = {"x": alpha, "y": 1, "yref": "paper", "text": f"α = {alpha:.3g}", "showarrow": False, "xanchor": "left"}
    cut = {
        "type": "line",
        "x0": alpha,
        "x1": alpha,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"color": AFTER, "dash": "dot"},
    }
    y = axis("share of pairs (log scale)", type="log", dtick=1, tickformat="~%")
    return chart([bars], axis("distance (0 = identical)"), y, 270, shapes=[cut], annotations=[mark], bargap=0.05)


def bias_heatmap(grid: Array, shares: Sequence[float], tolerances: Sequence[float], symbol: str) -> Chart:
    cells = {
        "type": "heatmap",
        "z": grid,
        "x": [f"{100 * share:.2g}%".replace("1e+02", "100") for share in shares],
        "y": [f"{tolerance:g}" for tolerance in tolerances],
        "zmin": 0,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": UNFAIRNESS_SCALE,
        "showscale": False,
        "texttemplate": "%{z:.0%}",
        "hovertemplate": f"α = %{{x}} of pairs, {symbol} = %{{y}}: bias %{{z:.1%}}<extra></extra>",
    }
    fixed = {"type": "category", "fixedrange": True, "showgrid": False}
    return chart([cells], axis("α, as a share of pairs", **fixed), axis(f"{symbol}, the gap allowed", **fixed), 270)


def widest_pairs(audit: Audit, chosen: Array) -> Chart:
    """A line for each pair, from the lesser item's reach to the greater's. `customdata` is its two items."""
    (more, less) = audit.sides(chosen)
    rows = np.arange(len(chosen))
    titles = audit.dataset.titles
    gaps = np.full(len(rows), np.nan)
    (high, low) = audit.reach_of(chosen)
    x = np.column_stack([low, high, gaps])
    y = np.column_stack([rows, rows, gaps])
    traces = [line("gap", x.ravel(), y.ravel(), MUTED, hoverinfo="skip", showlegend=False)]
    for name, items, reach, colour in (("an item", less, low, VIOLATING), ("its look-alike", more, high, AFTER)):
        hover = [f"{text(titles[item])}: {lists(n, audit.reach.unit)}" for item, n in zip(items, reach, strict=True)]
        picked = np.column_stack([more, less]).tolist()
        traces.append(dots(name, reach, rows, {"color": colour, "size": 11}, hover, customdata=picked))
    traces[-1] |= {
        "mode": "markers+text",
        "text": [text(title, 32) for title in titles[more]],
        "textposition": "middle right",
    }
    names = axis(
        tickvals=rows,
        ticktext=[text(title, 32) for title in titles[less]],
        autorange="reversed",
        showgrid=False,
        zeroline=False,
    )
    top = float(high.max())
    return chart(traces, axis(reach_title(audit.reach.unit), range=[-0.03 * top, 1.5 * top]), names, 280)
