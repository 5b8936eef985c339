"""Widgets' changes, delivered so that none is lost.

Streamlit calls a widget's callback once, and abandons it if the browser asks for another run meanwhile. The next run
then finds the widget unchanged. So each run compares the widgets with what was last delivered, and catches up.
"""

from collections.abc import Callable, Container
from typing import Any, NamedTuple

import streamlit as st


class _Listener(NamedTuple):
    known: Any
    apply: Callable[[Any], None]
    is_tied: bool


def _listeners() -> dict[str, _Listener]:
    return st.session_state.setdefault("listeners", {})


def listen(key: str, apply: Callable[[Any], None]) -> Any:
    """For a widget that only the browser sets. Returns the value that `apply` last got; it may get one twice."""
    listeners = _listeners()
    listeners[key] = _Listener(listeners[key].known if key in listeners else None, apply, is_tied=False)
    return listeners[key].known


def on_event(key: str, apply: Callable[[dict[str, Any]], None]) -> float | None:
    """For a component that keeps its last `event`. Returns when the last one that was applied was sent.

    The browser repeats a component's state after a change of page, so each event has a time, and is applied once.
    """
    applied = st.session_state.setdefault("events_applied", {})

    def once(value: dict[str, Any]) -> None:
        if (event := value.get("event")) and event["sent"] > applied.get(key, 0):
            apply(event)
            applied[key] = event["sent"]

    listen(key, once)
    return applied.get(key)


def are_waiting() -> bool:
    """For a part of the page that runs by itself, and so may be the run that a click arrives with."""
    return any(st.session_state.get(key, each.known) != each.known for key, each in _listeners().items())


def tie(
    key: str, value: Any, apply: Callable[[Any], None], allowed: Container[Any] | None = None, *, optional: bool = False
) -> dict[str, Any]:
    """Arguments for a widget that shows `value`, and hands each new answer to `apply`. If `optional`, None too."""

    def check(answer: Any) -> None:
        # An emptied box fills again. During a drag, a select box may answer with an option that it no longer has.
        if (optional or answer is not None) and (allowed is None or answer in allowed):
            apply(answer)

    listeners = _listeners()
    st.session_state[key] = value
    listeners[key] = _Listener(value, check, is_tied=True)
    return {"key": key}


def deliver() -> None:
    listeners = _listeners()
    # A box that mirrors a slider lags behind it during a drag, so the slider has the last word.
    for key, listener in sorted(listeners.items(), key=lambda entry: not entry[1].is_tied):
        if key not in st.session_state:
            listeners.pop(key, None)
        elif (value := st.session_state[key]) != listener.known:
            listener.apply(value)
            listeners[key] = listener._replace(known=value)
