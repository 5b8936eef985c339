"""One group's advantage among those of all the others."""

import numpy as np
import pandas as pd

from fairviz.fairness.favouring.own import Advantage
from fairviz.present.charts.style import BEFORE, VIOLATING, Chart, axis, chart, dots, line, text
from fairviz.present.words.favouring import times

# With more groups than this, the others are drawn without names and intervals.
MOST_NAMED = 20


def among_groups(found: Advantage) -> Chart:
    """From the lowest ratio up."""
    own = {"group": found.group, "ratio": found.ratio, "low": found.low, "high": found.high, "n_items": found.n_items}
    rows = pd.DataFrame([*found.others.to_dict("records"), own]).astype({"low": float, "high": float})
    rows["is_own"] = np.arange(len(rows)) == len(rows) - 1
    rows = rows.sort_values("ratio", kind="stable").reset_index(drop=True)
    is_few = len(rows) <= MOST_NAMED

    def trace(name: str, chosen: pd.DataFrame, marker: dict[str, object], *, with_bars: bool) -> dict[str, object]:
        hover = [
            f"{text(row.group)}: {times(row.ratio)} times, by {row.n_items:,} items" for row in chosen.itertuples()
        ]
        bars = {
            "visible": with_bars,
            "array": (chosen["high"] - chosen["ratio"]).fillna(0),
            "arrayminus": (chosen["ratio"] - chosen["low"]).fillna(0),
            "color": marker["color"],
            "width": 0,
        }
        return dots(name, chosen["ratio"], chosen.index.tolist(), marker, hover, error_x=bars)

    traces = [
        line("as much as its rivals", [1, 1], [-1, len(rows)], BEFORE, "dot", hoverinfo="skip"),
        trace("other groups", rows[~rows["is_own"]], {"color": BEFORE, "size": 8 if is_few else 5}, with_bars=is_few),
        trace(text(found.group, 30), rows[rows["is_own"]], {"color": VIOLATING, "size": 14}, with_bars=True),
    ]
    named = rows if is_few else rows[rows["is_own"]]
    names = axis(tickvals=named.index.tolist(), ticktext=[text(name, 22) for name in named["group"]], zeroline=False)
    ticks = _ticks(rows["ratio"].max() / rows["ratio"].min())
    ratios = axis(
        "reach, over that of look-alike rivals", type="log", tickvals=ticks, ticktext=[f"{tick:,g}×" for tick in ticks]
    )
    return chart(traces, ratios, names, 340)


def _ticks(span: float) -> list[float]:
    """`span` is the largest ratio over the smallest."""
    if span > 100:
        return [10.0**power for power in range(-4, 5)]
    ticks = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]
    return ticks if span > 5 else sorted([*ticks, 0.3, 0.7, 0.85, 1.2, 1.5, 3])
