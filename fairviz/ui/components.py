"""The parts of the pages that run in the browser: charts, live sliders, the address bar and downloads."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from fairviz.present.charts.style import Chart, as_json
from fairviz.ui import changes, internals

ASSETS = Path(__file__).with_name("assets")
_MARKUP = {
    "plot": '<div class="fv-plot" role="img" style="color: var(--st-text-color)"></div>',
    "slider": '<div class="label"><span class="name"></span><span class="hint">?</span></div>'
    '<output></output><input type="range" min="0">',
    "address": "<span></span>",
    "download": "<span></span>",
    "scroll": "<span></span>",
}


@cache
def _component(name: str, server: object) -> Callable[..., Any]:
    """Registered once for each server; the tests start several in one process."""
    return st.components.v2.component(
        f"fairviz_{name}",
        html=_MARKUP[name],
        js="".join((ASSETS / f"{script}.js").read_text("utf-8") for script in ("shared", name)),
        css=(ASSETS / "slider.css").read_text("utf-8") if name == "slider" else None,
        # Plotly puts its styles in the document's head, which a shadow root would not see.
        isolate_styles=name == "slider",
    )


def _mount(name: str, **arguments: Any) -> None:
    _component(name, internals.server())(**arguments)


def plot(
    figure: Chart,
    key: str,
    description: str,
    *,
    on_click: Callable[[Any], None] | None = None,
    on_lasso: Callable[[list[int]], None] | None = None,
    holds_still: str | None = None,
) -> None:
    """A callback gets the `customdata` of what was picked, or [row, column] of a heatmap's cell.

    A chart that grows by itself holds still under a moving pointer, so that a point can be clicked. `holds_still` names
    what it shows: a chart of something else is drawn at once.
    """
    # A component's key is a name in the session's state, where "runs" or "lasso" already mean something.
    key = f"chart_{key}"

    def picked(event: dict[str, Any]) -> None:
        callback = on_click if event["kind"] == "click" else on_lasso
        if callback:
            callback(event["picked"])

    _, arrived = changes.on_event(key, picked)
    data = {"figure": as_json(figure), "height": figure["layout"]["height"], "description": description}
    data |= {"clickable": on_click is not None, "tools": on_lasso is not None, "holds_still": holds_still}
    _mount("plot", key=key, data=data, on_event_change=arrived)


def live_slider(
    label: str,
    stops: Sequence[float],
    value: float,
    on_move: Callable[[float], None],
    *,
    key: str,
    help: str,
    describe: Callable[[float], str] = "{:g}".format,
    text: str | None = None,
    disabled: bool = False,
) -> None:
    """`value` need not be a stop. `text` replaces its description once the server has answered."""

    def moved(move: dict[str, Any]) -> None:
        on_move(stops[min(max(int(move["index"]), 0), len(stops) - 1)])
        st.session_state["held_slider"] = key if move.get("held") else None

    answered, arrived = changes.on_event(key, moved)
    data = {
        "label": label,
        "help": help,
        "stops": [describe(stop) for stop in stops],
        "index": min(range(len(stops)), key=lambda index: abs(stops[index] - value)),
        "text": text or describe(value),
        "answered": answered,
        "disabled": disabled,
    }
    _mount("slider", key=key, data=data, on_event_change=arrived)


def is_dragging() -> bool:
    """A slider that has left the page is not held, whatever it last said."""
    key = st.session_state.get("held_slider")
    return key is not None and key in st.session_state


def set_address(query: str, page: str, cookie: str) -> None:
    """`page` makes this run again after a switch of pages, which clears the query."""
    _mount("address", key="address", data={"query": query, "page": page, "cookie": cookie})


def start_download(token: str | None) -> None:
    _mount("download", key="downloader", data={"token": token})


def scroll_to(selector: str, token: str | None) -> None:
    """Once for each token."""
    if token:
        _mount("scroll", key="scroller", data={"selector": selector, "token": token})
