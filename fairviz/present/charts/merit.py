"""Each pair's ratio of reach against its ratio of merit."""

import math

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.audit import Audit
from fairviz.fairness.merit.desert import DESERVED, UNDESERVED, UNKNOWN
from fairviz.fairness.merit.desert import FAIR as NO_GAP
from fairviz.present.charts.style import AFTER, FAIR, MUTED, STAR, VIOLATING, Chart, axis, chart, dots, line, text
from fairviz.present.words import merit as words
from fairviz.present.words.numbers import amount

MAX_PAIRS = 2_500
# Ratios of merit beyond this many times, either way, are drawn at the edge.
WIDEST = 8
MARKS = {
    NO_GAP: (FAIR, "square"),
    DESERVED: (AFTER, "triangle-up"),
    UNKNOWN: (MUTED, "diamond"),
    UNDESERVED: (VIOLATING, "circle"),
}


def drawable_pairs(audit: Audit) -> Array:
    """Those with a shown item, and with evidence on both."""
    assert audit.desert.merit is not None
    known = ~np.isnan(audit.desert.merit.values)
    first = audit.pairs.first
    second = audit.pairs.second
    return np.flatnonzero(known[first] & known[second] & (np.add(*audit.pairs.reach_in(audit.coverage)) > 0))


def drawn_pairs(audit: Audit) -> Array:
    drawable = drawable_pairs(audit)
    step = max(math.ceil(len(drawable) / MAX_PAIRS), 1)
    return drawable[::step]


def reach_against_merit(audit: Audit, followed: int | None = None) -> Chart:
    """A point's `customdata` is its two items, which name the pair at any α."""
    merit = audit.desert.merit
    drawable = drawable_pairs(audit)
    assert merit is not None

    def points(name: str, chosen: Array, marker: dict[str, object]) -> dict[str, object]:
        (more, less) = audit.sides(chosen)
        reach = audit.reach_of(chosen)
        titles = audit.dataset.titles
        values = merit.of_pairs(more, less)
        ratios = (values[1] + 1e-12) / (values[0] + 1e-12)
        hover = [
            "<br>".join(
                f"{text(titles[item], 45)}: reach {amount(reach[side][place])}, merit {values[side][place]:.3g}"
                for side, item in enumerate(pair)
            )
            for place, pair in enumerate(zip(more, less, strict=True))
        ]
        x = ratios.clip(1 / WIDEST, WIDEST).round(3)
        y = (reach[1] / reach[0]).round(3)
        return dots(name, x, y, marker, hover, type="scattergl", customdata=np.column_stack([more, less]).tolist())

    drawn = drawn_pairs(audit)
    traces = []
    if audit.beta is not None:
        x = np.geomspace(1 / WIDEST, WIDEST, 41)
        edge = np.append(x, [WIDEST, 1 / WIDEST]), np.append((1 - audit.beta) * np.minimum(x, 1), [1, 1])
        band = line("fair, if the merits are right", *edge, FAIR, fill="toself", hoverinfo="skip")
        traces.append(band | {"line": {"width": 0}, "fillcolor": "rgba(0,158,115,0.15)"})
    style = {"size": 6, "opacity": 0.6} if len(drawn) > 50 else {"size": 14}
    for verdict, (colour, symbol) in MARKS.items():
        own = drawn[audit.desert.verdicts[drawn] == verdict]
        traces.append(points(words.verdict_names(merit)[verdict], own, style | {"color": colour, "symbol": symbol}))
    if followed is not None and followed in drawable:
        star = {"symbol": "star", "size": 20, "color": STAR, "line": {"width": 1.5, "color": "#222"}}
        traces.append(points("this pair", np.array([followed]), star))
    ticks = {
        "tickvals": 2.0 ** np.arange(-3, 4),
        "ticktext": ["⅛ or less", "¼", "½", "equal", "2×", "4×", "8× or more"],
    }
    x_axis = axis(
        f"the less shown item's merit beside its look-alike's, by {text(words.subject(merit))}", type="log", **ticks
    )
    return chart(
        traces, x_axis, axis("its reach, as a share of its look-alike's", tickformat=".0%", range=[-0.05, 1.03]), 380
    )
