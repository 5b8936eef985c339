"""Widgets' changes, delivered so that none is lost.

Streamlit calls a widget's callback once, and abandons it if the browser asks for another run meanwhile. The next run
then finds the widget unchanged. So each run compares the widgets with what was last delivered, and catches up.
"""

from collections.abc import Callable
from typing import Any

import streamlit as st


def _listeners() -> dict[str, tuple[Any, Callable[[Any], None]]]:
    return st.session_state.setdefault("listeners", {})


def listen(key: str, known: Any, apply: Callable[[Any], None]) -> None:
    """`apply` gets the widget's value when that differs from `known`. It may get one value twice."""
    _listeners()[key] = known, apply


def known(key: str) -> Any:
    return _listeners().get(key, [None])[0]


def deliver() -> None:
    listeners = _listeners()
    for key, (old, apply) in list(listeners.items()):
        if key not in st.session_state:
            listeners.pop(key, None)
        elif (value := st.session_state[key]) != old:
            apply(value)
            listeners[key] = value, apply
