"""The items as points. One WebGL trace with numeric colours is far cheaper than a trace for each group."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.group_cells import names_in, separator_of
from fairviz.core.memo import kept
from fairviz.core.text import count
from fairviz.fairness.audit import Audit
from fairviz.present.charts.style import (
    CLUSTER_COLOURS,
    COVERAGE_SCALE,
    MUTED,
    STAR,
    UNFAIRNESS_SCALE,
    VIOLATING,
    Chart,
    axis,
    chart,
    dots,
    line,
    text,
)

# With more items, the map is their density, with the most strongly coloured few on top.
MAX_POINTS = 30_000
DENSE_POINTS = 5_000
DENSITY_BINS = 120
MAX_LINES = 1_000
# In pixels. The legend and the margins take the rest of the height.
HEIGHT = 500
PLOT_HEIGHT = 360
LABEL_HEIGHT = 22


@dataclass(frozen=True)
class Colouring:
    """Higher `values` are drawn on top."""

    values: Array
    marker: dict[str, Any]
    legend: tuple[tuple[str, str], ...] = ()
    # Whether each group lies in one place, where its name can stand.
    is_compact: bool = False


def _groups(places: Array, names: list[str]) -> Colouring:
    """`places` holds each item's place among `names`, or -1 for the grey rest."""
    top = len(CLUSTER_COLOURS)
    scale = [[step / top, colour] for step, colour in enumerate([MUTED, *CLUSTER_COLOURS])]
    legend = (*zip(names, CLUSTER_COLOURS, strict=False), ("other", MUTED))
    return Colouring(places + 1, {"colorscale": scale, "cmin": 0, "cmax": top}, legend)


def by_cluster(clusters: Array, ranked: pd.DataFrame) -> Colouring:
    leading = ranked.head(len(CLUSTER_COLOURS))
    return replace(_groups(leading.index.get_indexer(clusters), list(leading["name"])), is_compact=True)


def by_column(column: pd.Series) -> Colouring:
    """The commonest values. Of a list such as 'Comedy|Drama', the first entry that not every item has."""
    mark, doubt = separator_of(column)
    entries = (
        column.fillna("").astype(object).map(lambda cell: names_in(cell, None if doubt else mark)).explode().fillna("")
    )
    counts = entries.value_counts()
    entries = entries[(entries != "") & ((entries.map(counts) < len(column) * 0.9) | (len(counts) == 1))]
    values = entries.groupby(level=0).first().reindex(column.index)
    leading = values.value_counts().head(len(CLUSTER_COLOURS)).index
    return _groups(leading.get_indexer(values), list(leading))


def by_count(counts: Array, title: str, *, is_unfairness: bool, top: int) -> Colouring:
    ticks = [tick for tick in (0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000) if tick <= top]
    bar = {"title": {"text": title, "side": "right"}, "tickvals": np.log1p(ticks), "ticktext": ticks, "thickness": 10}
    scale = [[0, MUTED], [0.001, (UNFAIRNESS_SCALE if is_unfairness else COVERAGE_SCALE)[0][1]]]
    scale += (UNFAIRNESS_SCALE if is_unfairness else COVERAGE_SCALE)[1:]
    marker = {"colorscale": scale, "cmin": 0, "cmax": np.log1p(max(top, 1)), "colorbar": bar}
    return Colouring(np.log1p(counts).round(2), marker)


def item_map(
    audit: Audit,
    layout: Array,
    colouring: Colouring,
    *,
    with_lines: bool,
    chosen: Array,
    is_picked: bool,
    near: Array,
    view: str,
) -> Chart:
    """`chosen` is one item, or the two of a pair. Zoom is kept while `view` stays the same, but follows a pick."""
    dataset, coverage = audit.dataset, audit.coverage
    shown = np.arange(dataset.n_items)
    is_dense = dataset.n_items > MAX_POINTS
    if is_dense:
        shown = np.argpartition(-colouring.values, DENSE_POINTS)[:DENSE_POINTS]
        shown = shown[colouring.values[shown] > 0]
    shown = shown[np.argsort(colouring.values[shown], kind="stable")]
    layout = layout.astype(float).round(3)
    # A few items carry their titles, which WebGL would draw with the escapes showing.
    kind = "scatter" if dataset.n_items < 30 else "scattergl"

    def points(name: str, items: Array, marker: dict[str, Any], **more: Any) -> dict[str, Any]:
        hover = [
            f"{label}<br>in {count(n, audit.reach.unit)}"
            for label, n in zip(_hover_titles(dataset, items), coverage[items].tolist(), strict=True)
        ]
        return dots(name, layout[items, 0], layout[items, 1], marker, hover, type=kind, customdata=items, **more)

    size = 14 if dataset.n_items < 50 else 6 if dataset.n_items < 5000 else 4
    marker = colouring.marker | {"color": colouring.values[shown], "size": size, "opacity": 0.85}
    named = (
        {"mode": "markers+text", "text": _hover_titles(dataset, shown), "textposition": "top center"}
        if kind == "scatter"
        else {}
    )
    traces = [points("items", shown, marker, showlegend=False, **named)]
    if is_dense:
        traces.append(_density(layout))
    if with_lines:
        ends = [layout[side] for side in audit.sides(audit.worst_pairs(MAX_LINES))]
        path = np.stack([*ends, np.full_like(ends[0], np.nan)], axis=1).reshape(-1, 2)
        traces.append(
            line("violating pair", path[:, 0], path[:, 1], VIOLATING, type=kind, opacity=0.3, hoverinfo="skip")
        )
    is_pair = len(chosen) == 2
    if is_pair:
        traces.append(line("this pair", layout[chosen, 0], layout[chosen, 1], VIOLATING, type=kind, hoverinfo="skip"))
    elif len(near):
        traces.append(points("its look-alikes", near, {"symbol": "circle-open", "size": size + 6, "color": VIOLATING}))
    star = {"symbol": "star", "size": size + 14, "color": STAR, "line": {"width": 1.5, "color": "#222"}}
    traces.append(points("chosen item", chosen, star, showlegend=not is_pair))
    names = []
    if is_pair:
        for item, offset in zip(chosen[np.argsort(layout[chosen, 1])], (45, -45), strict=True):
            words = f"<b>{text(dataset.titles[item], 40)}</b><br>in {count(coverage[item], audit.reach.unit)}"
            names.append(_label(words, layout[item], STAR, 0, offset))
    can_be_compact = colouring.is_compact and not is_pair and kind == "scattergl"
    if can_be_compact:
        names += _group_names(layout, colouring, layout[chosen[0]])
    # A zoom can leave a group's name out of sight, so the legend stays.
    traces += [
        dots(text(name, 26), [None], [None], {"color": colour, "size": 9}, None) for name, colour in colouring.legend
    ]
    legend = {
        "orientation": "h",
        "y": 0,
        "yanchor": "top",
        "itemclick": False,
        "itemdoubleclick": False,
        "font": {"size": 11},
    }
    more = {
        "annotations": names,
        "meta": {"focus": _focus(layout, chosen, is_picked)},
        "legend": legend,
        "dragmode": "zoom",
    }
    return chart(traces, axis(visible=False), axis(visible=False), HEIGHT, uirevision=view, **more)


def _label(words: str, spot: Array, colour: str, right: float, down: float) -> dict[str, Any]:
    box = {"bgcolor": "rgba(255,255,255,0.88)", "bordercolor": colour, "borderwidth": 2}
    arrow = {"x": spot[0], "y": spot[1], "ax": right, "ay": down, "arrowcolor": colour, "arrowhead": 0, "arrowwidth": 1}
    return {"text": words, "font": {"size": 11, "color": "#222"}} | box | arrow


def _group_names(layout: Array, colouring: Colouring, star: Array) -> list[dict[str, Any]]:
    """Each name has a line of its own, and points away from the star if that is in line, else from the groups."""
    groups = colouring.legend[:-1]
    centres = np.array([np.median(layout[colouring.values == number + 1], axis=0) for number in range(len(groups))])
    pixels = PLOT_HEIGHT / max(np.ptp(layout[:, 1]), 1e-9)
    lowest = -np.inf
    labels = []
    for number in sorted(range(len(groups)), key=lambda number: -centres[number, 1]):
        (name, colour) = groups[number]
        (x, y) = centres[number]
        lowest = max(-y * pixels, lowest + LABEL_HEIGHT)
        is_right = x > (star[0] if abs(lowest + star[1] * pixels) < LABEL_HEIGHT else centres[:, 0].mean())
        label = _label(text(name, 22), centres[number], colour, 35 if is_right else -45, lowest + y * pixels)
        labels.append(label | {"xanchor": "left" if is_right else "right"})
    return labels


def _focus(layout: Array, chosen: Array, is_picked: bool) -> dict[str, Any]:
    """For the page's script, which alone knows the zoom. It frames a pair, and pans to an item that is out of sight."""
    low = layout[chosen].min(axis=0)
    high = layout[chosen].max(axis=0)
    margin = np.maximum(0.6 * (high - low), 0.06 * np.ptp(layout, axis=0)) + 1e-6
    frame = np.column_stack([low - margin, high + margin]).tolist() if len(chosen) == 2 else None
    return {"items": str(sorted(chosen.tolist())) * is_picked, "centre": ((low + high) / 2).tolist(), "frame": frame}


def _density(layout: Array) -> dict[str, Any]:
    counts, edges = np.histogramdd(layout[:: -(-len(layout) // 200_000)], DENSITY_BINS)
    x, y = ((each[1:] + each[:-1]) / 2 for each in edges)
    scale = [[0, "rgba(128,128,128,0)"], [1, "rgba(110,118,130,0.9)"]]
    cells = {"type": "heatmap", "name": "density", "x": x, "y": y, "z": np.sqrt(counts.T).round(1)}
    return cells | {"colorscale": scale, "showscale": False, "hoverinfo": "skip"}


@kept()
def _escaped(dataset: Dataset) -> Array:
    return np.array([text(title) for title in dataset.titles], object)


def _hover_titles(dataset: Dataset, items: Array) -> list[str]:
    return [*map(text, dataset.titles[items])] if dataset.n_items > MAX_POINTS else _escaped(dataset)[items].tolist()
