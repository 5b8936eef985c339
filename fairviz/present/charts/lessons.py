"""Pictures of the lessons' tiny examples."""

import numpy as np

from fairviz.fairness.audit import Audit
from fairviz.present.charts.style import AFTER, FAIR, VIOLATING, Chart, axis, chart, line, text


def coverage_with_pairs(audit: Audit, order: list[str], top: int | None = None) -> Chart:
    """A bar for each item, and under the bars an arc for each look-alike pair."""
    items = audit.dataset.item_ids.get_indexer(order)
    places = np.argsort(items)
    top = top or max(int(audit.coverage.max()), 1)
    bars = {"type": "bar", "y": audit.coverage[items], "text": audit.coverage[items], "textposition": "outside"}
    traces = [bars | {"marker": {"color": AFTER}, "showlegend": False, "hoverinfo": "skip", "cliponaxis": False}]
    bend = np.linspace(0, np.pi, 20)
    named = set()
    for first, second, violates in zip(audit.pairs.first, audit.pairs.second, audit.violating, strict=True):
        left, right = sorted((places[first], places[second]))
        x = left + (right - left) * (1 - np.cos(bend)) / 2
        y = -np.sin(bend) * top * min(0.06 + 0.08 * (right - left), 0.3)
        name, colour, dash = ("unfair pair", VIOLATING, "solid") if violates else ("fair pair", FAIR, "dot")
        traces.append(line(name, x, y, colour, dash, showlegend=name not in named, hoverinfo="skip"))
        named.add(name)
    x_axis = axis(tickvals=list(range(len(order))), ticktext=[text(title) for title in audit.dataset.titles[items]])
    y_axis = axis("lists that hold the item", range=[-0.34 * top, 1.15 * top], showticklabels=False, showgrid=False)
    return chart(traces, x_axis, y_axis, 290, showlegend=True)
