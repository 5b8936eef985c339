"""Controls that the lessons share. Their values belong to the lesson, not to the sidebar."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from fairviz.ui.components import live_slider


def kept(key: str) -> dict[str, Any]:
    """Arguments that keep a widget's value while another lesson or page is open."""
    return {"key": key, "persist_state": "session"}


def slider(
    label: str,
    stops: Sequence[float],
    start: float,
    key: str,
    help: str,
    describe: Callable[[float], str] = "{:g}".format,
) -> float:
    value = min(st.session_state.setdefault(key, start), stops[-1])
    live_slider(
        label,
        stops,
        value,
        lambda stop: st.session_state.update({key: stop}),
        key=f"{key}_slider",
        help=help,
        describe=describe,
    )
    return value


def coverage_inputs(start: Mapping[str, int], key: str) -> dict[str, int]:
    """The first item keeps at least one list, so that there is something to audit."""
    with st.container(horizontal=True):
        return {
            item: st.number_input(f"Lists with {item}", int(place == 0), 20, count, width=150, **kept(f"{key}_{item}"))
            for place, (item, count) in enumerate(start.items())
        }


def list_inputs(start: Mapping[str, Sequence[str]], menus: Mapping[str, Sequence[str]], key: str) -> list[list[str]]:
    return [
        st.multiselect(guest, menus[guest], items, max_selections=len(items), **kept(f"{key}_{guest}"))
        for guest, items in start.items()
    ]
