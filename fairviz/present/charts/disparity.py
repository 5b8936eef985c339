"""Pairs of look-alikes and the gap between them."""

from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.text import count, without_shared_start
from fairviz.fairness.audit import Audit
from fairviz.present.charts.style import (
    BEFORE,
    CLUSTER_COLOURS,
    FAIR,
    MUTED,
    NEVER_SHOWN,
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

MAX_HEATMAP_ITEMS = 60
MAX_PAIRS = 2_500


def cluster_bars(ranked: pd.DataFrame) -> Chart:
    top = ranked.head(len(CLUSTER_COLOURS))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": top["violations"],
        "y": list(range(len(top))),
        "customdata": top.index,
        "marker": {"color": CLUSTER_COLOURS},
        "hoverinfo": "text",
        "hovertext": [
            f"{text(row['name'])}<br>{row['items']} items, with a reach of {row['least']} to {row['most']}<br>"
            f"{row['never_shown']:,} one never shown, {row['violations'] - row['never_shown']:,} both shown"
            for row in top.to_dict("records")
        ],
    }
    names = axis(tickvals=bars["y"], ticktext=[text(name, 32) for name in top["name"]], autorange="reversed")
    return chart([bars], axis("violating pairs inside", rangemode="tozero"), names)


def heatmap_items(members: Array, coverage: Array) -> Array:
    """Most shown first. A large cluster is thinned evenly, which keeps its whole range."""
    ordered = members[np.argsort(-coverage[members], kind="stable")]
    return ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), MAX_HEATMAP_ITEMS)).round().astype(int)]


def cluster_heatmap(audit: Audit, items: Array) -> Chart:
    coverage = audit.coverage[items]
    places = list(range(len(items)))
    names = [
        f"{text(title, 50)}: {count(n, audit.reach.unit)}"
        for title, n in zip(audit.dataset.titles[items], coverage, strict=True)
    ]
    cells = {
        "type": "heatmap",
        "z": audit.gaps(items[:, None], items).round(3),
        "hovertext": [[f"{one}<br>{other}" for other in names] for one in names],
        "hovertemplate": "%{hovertext}<br>gap %{z:.0%}<extra></extra>",
        "zmin": 0,
        "zmax": 1,
        "colorscale": UNFAIRNESS_SCALE,
        "colorbar": {
            "title": {"text": "gap beyond merit" if audit.merit else "coverage gap", "side": "right"},
            "tickformat": ".0%",
            "thickness": 10,
        },
    }
    step = -(-len(items) // 20)
    titles = [text(title, 22) for title in without_shared_start(audit.dataset.titles[items][::step].tolist())]
    # Few enough to fit a phone.
    marked = slice(None, None, -(-len(places) // 8))
    x = axis(
        reach_title(audit.reach.unit),
        tickvals=places[marked],
        ticktext=coverage[marked].round(1),
        showgrid=False,
        zeroline=False,
    )
    y = axis(tickvals=places[::step], ticktext=titles, autorange="reversed", showgrid=False, zeroline=False)
    # With room for the titles from the start, Plotly need not draw the chart a second time to fit them.
    return chart([cells], x, y | {"tickfont": {"size": 11}}, 380, margin={"l": 150, "r": 8, "t": 8, "b": 45})


def _pair_dots(audit: Audit, x: Array, y: Array, chosen: Array) -> list[dict[str, Any]]:
    more, less = audit.sides(chosen)
    coverage = audit.coverage
    violating = audit.violates(chosen)
    low = audit.reach_of(chosen)[1]
    items = np.union1d(more, less)
    labels = np.empty(audit.n_items, object)
    labels[items] = [
        f"{text(title, 45)}: {n}"
        for title, n in zip(audit.dataset.titles[items], coverage[items].tolist(), strict=True)
    ]
    hover = labels[more] + "<br>" + labels[less]
    kinds = (
        ("violates, both shown", violating & (low > 0), VIOLATING, "circle"),
        ("violates, one never shown", violating & (low == 0), NEVER_SHOWN, "diamond"),
        ("fair", ~violating, FAIR, "square"),
    )
    style = {"size": 5, "opacity": 0.55} if len(chosen) > 50 else {"size": 12}
    return [
        dots(
            name, x[kind], y[kind], style | {"color": colour, "symbol": symbol}, hover[kind].tolist(), type="scattergl"
        )
        for name, kind, colour, symbol in kinds
    ]


def sampled_pairs(audit: Audit) -> Array:
    return np.arange(0, audit.similar_pairs, max(-(-audit.similar_pairs // MAX_PAIRS), 1))


def coverage_cone(audit: Audit) -> Chart:
    """Axes are log(1 + coverage), so that items with none stay in view."""
    chosen = sampled_pairs(audit)
    top = max(int(audit.coverage.max()), 1)
    x, y = (np.log1p(side).round(3) for side in audit.pairs.reach_in(audit.coverage, chosen))
    traces = _pair_dots(audit, x, y, chosen)
    if audit.beta is not None and audit.rule.is_even:
        high = np.linspace(0, np.log1p(top), 40)
        low = np.log1p(np.expm1(high) * (1 - audit.beta))
        cone = line("β cone", np.r_[high, low[::-1]], np.r_[low, high[::-1]], FAIR, fill="toself", hoverinfo="skip")
        traces.append(cone | {"line": {"color": FAIR, "width": 1}, "fillcolor": "rgba(0,158,115,0.18)"})
    ticks = [tick for tick in (0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10**4, 10**5, 10**6) if tick <= top]
    scale = {"tickvals": np.log1p(ticks), "ticktext": ticks}
    return chart(traces, axis("coverage of one item", **scale), axis("coverage of its look-alike", **scale), 360)


def gap_against_distance(audit: Audit) -> Chart:
    chosen = sampled_pairs(audit)
    pairs = audit.pairs
    gaps = audit.gaps(pairs.first[chosen], pairs.second[chosen])
    x = np.linspace(0, audit.alpha, 60)
    if audit.lipschitz is None:
        limit = line("β", x, np.full(len(x), audit.beta), BEFORE, "dash")
    else:
        limit = line("L × distance", x, np.minimum(audit.lipschitz * x, 1), BEFORE, "dash")
    traces = [*_pair_dots(audit, pairs.distance[chosen].round(4), gaps.round(3), chosen), limit]
    y = axis(
        "gap beyond merit" if audit.merit else "coverage gap (CD)",
        tickformat=".0%",
        range=[-0.04, 1.04],
        zerolinecolor=MUTED,
    )
    return chart(traces, axis("distance between the two items"), y, 360)
