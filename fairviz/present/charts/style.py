"""Colours that mean the same everywhere, and the frame that every figure shares.

Figures are Plotly's plain dictionaries: building its validating objects costs more than the recount behind them.
The palette is Okabe and Ito's, which is safe for colour-blind readers and legible on light and dark.
"""

import html
from typing import Any

from plotly.io.json import to_json_plotly

from fairviz.present.words.findings import short

Chart = dict[str, Any]

BEFORE, AFTER, MUTED = "#8A919C", "#2B8CD6", "#B4B9C0"
FAIR, VIOLATING, NEVER_SHOWN = "#009E73", "#D55E00", "#CC79A7"
STAR = "#FFD400"
GRID = "rgba(128,128,128,0.2)"
UNFAIRNESS_SCALE = [[0, "#FDF0E3"], [0.5, "#F0A860"], [1, "#B04400"]]
COVERAGE_SCALE = [[0, "#C9DDF0"], [0.5, "#3D95D8"], [1, "#1B4F9C"]]
CLUSTER_COLOURS = [
    "#E69F00",
    "#56B4E9",
    "#44AA99",
    "#D4C400",
    "#0072B2",
    "#CC6677",
    "#AA4499",
    "#999933",
    "#8866DD",
    "#A6611A",
]


def text(title: str, length: int = 70) -> str:
    """A user's words, made inert: Plotly would render links and styles in them."""
    return html.escape(short(title, length), quote=False).replace("%{", "%&#123;")


def reach_title(unit: str) -> str:
    return "lists that hold the item" if unit == "list" else f"{unit}s of the item"


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 6},
        "gridcolor": GRID,
        "zerolinecolor": GRID,
        "automargin": True,
        **more,
    }


def chart(traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], height: int = 300, **more: Any) -> Chart:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
    }
    return {"data": traces, "layout": layout | more}


def line(name: str, x: Any, y: Any, colour: str, dash: str = "solid", **more: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": x,
        "y": y,
        "line": {"color": colour, "dash": dash},
        **more,
    }


def dots(name: str, x: Any, y: Any, marker: dict[str, Any], hover: Any, **more: Any) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker}
    return trace | {"hovertext": hover, "hoverinfo": "text"} | more


def as_json(figure: Chart) -> str:
    """Safe inside a script element: Plotly's encoder escapes angle brackets."""
    return to_json_plotly(figure)
