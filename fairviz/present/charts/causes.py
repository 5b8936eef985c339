"""The causes of a gap, and the price of closing it."""

import numpy as np

from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.causes.shapley import history_of, lengths_of
from fairviz.present.charts.style import AFTER, BEFORE, FAIR, MUTED, VIOLATING, Chart, axis, chart, dots, line, text
from fairviz.present.words.causes import LABELS, signed
from fairviz.present.words.numbers import amount, lists

MAX_ITEMS = 3000


def waterfall(found: Explanation, height: int = 250) -> Chart:
    """From the item's reach to its rival's."""
    assert found.causes is not None and found.rival is not None
    causes = {name: value for name, value in found.causes.items() if value}
    titles = found.audit.dataset.titles
    own, theirs = found.reaches
    names = [text(titles[found.item], 30), *(LABELS[name] for name in causes), text(titles[found.rival], 30)]
    bars = {
        "type": "waterfall",
        "orientation": "h",
        "measure": ["absolute", *["relative"] * len(causes), "total"],
        "x": [own, *causes.values(), 0],
        "y": list(range(len(names))),
        "text": [amount(own), *map(signed, causes.values()), amount(theirs)],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "connector": {"line": {"color": MUTED, "width": 1}},
    } | {
        side: {"marker": {"color": colour}}
        for side, colour in (("increasing", VIOLATING), ("decreasing", FAIR), ("totals", AFTER))
    }
    levels = np.cumsum([0, own, *causes.values()])
    x = axis("lists, as it takes on each trait of the other", range=[levels.min(), levels.max() * 1.15 + 0.1])
    return chart(
        [bars],
        x,
        axis(tickvals=bars["y"], ticktext=names, autorange="reversed", showgrid=False, zeroline=False),
        height,
    )


def price_curve(found: Explanation, chosen: int) -> Chart:
    rows = found.price
    drawn = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, 200).round().astype(int))]
    curve = line(
        "price", drawn["lists"], drawn["standardised_loss"], AFTER, hovertemplate="%{x} lists: %{y:.3%}<extra></extra>"
    )
    mark = dots(
        "chosen",
        [chosen],
        rows["standardised_loss"][rows["lists"] == chosen],
        {"color": VIOLATING, "size": 11},
        [lists(chosen)],
    )
    y = axis("loss of standardised score", tickformat=".2~%", rangemode="tozero")
    return chart([curve, mark], axis("lists that would hold it"), y, 250, showlegend=False)


def reach_against(audit: Audit, what: str) -> Chart:
    """`what` is length or history. A point's `customdata` is its item."""
    values = lengths_of(audit.dataset) if what == "length" else history_of(audit.dataset)
    items = np.argsort(audit.coverage, kind="stable")[:: -(-audit.n_items // MAX_ITEMS)]
    hover = [f"{text(audit.dataset.titles[item], 45)}: {lists(audit.coverage[item])}" for item in items]
    marker = {"color": BEFORE, "size": 5, "opacity": 0.6}
    points = dots(
        "items",
        values[items].round(3),
        audit.coverage[items].round(1),
        marker,
        hover,
        type="scattergl",
        customdata=items.tolist(),
    )
    return chart(
        [points],
        axis("vector length" if what == "length" else "interactions in train"),
        axis("lists that hold the item"),
        270,
    )
