"""A visitor's settings. They are read from the URL when the session starts, and written back on every run."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.ui import changes
from fairviz.ui.link import parameters


def values() -> dict[str, Any]:
    """By their names in the link."""
    if "settings" not in st.session_state:
        st.session_state["settings"] = {name: option.default for name, option in parameters().items()}
    return st.session_state["settings"]


def get(name: str) -> Any:
    return values()[name]


def put(name: str, value: Any) -> None:
    values()[name] = value


def update(**changed: Any) -> None:
    values().update(changed)


def reset(names: Sequence[str]) -> None:
    update(**{name: option.default for name, option in parameters().items() if name in names})


def adopt(query: Mapping[str, str]) -> list[str]:
    """Take the settings of a link or a saved analysis. Returns the names that are unknown, or make no sense."""
    refused, known = [], parameters()
    for name, text in {**({"goal": "budget"} if "budget" in query else {}), **query}.items():
        try:
            put(name, known[name].read(text))
        except (InputError, KeyError):
            refused.append(name)
    return refused


def as_query() -> dict[str, str]:
    now = values()
    changed = {name: now[name] for name, option in parameters().items() if now[name] != option.default}
    # A budget in a link means that goal, unless the link names another.
    changed |= {"goal": get("goal")} if "budget" in changed else {}
    return {name: str(int(value) if isinstance(value, bool) else value) for name, value in changed.items()}


def query_string() -> str:
    return urlencode(as_query())


def bound(name: str, allowed: Sequence[Any] | None = None, shown: Any = None, optional: bool = False) -> dict[str, Any]:
    """Arguments that tie a Streamlit widget to a setting. `shown` is the option that stands for it, if not itself."""
    value = get(name) if shown is None else shown
    value = value if allowed is None or value in allowed else allowed[0]
    return changes.tie(f"widget_{name}", value, lambda answer: put(name, answer), allowed, optional=optional)


def benefit() -> str:
    return "shortfall_reduction" if get("axis") == "shortfall" else "bias_reduction"
