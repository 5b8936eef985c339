"""A visitor's settings. They are read from the URL when the session starts, and written back on every run."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from fairviz.core.errors import InputError
from fairviz.ui.controls import Tie
from fairviz.ui.link import displaced, parameters


def values() -> dict[str, Any]:
    """By their names in the link."""
    if "settings" not in st.session_state:
        st.session_state["settings"] = {name: option.default for name, option in parameters().items()}
    return st.session_state["settings"]


def get(name: str) -> Any:
    return values()[name]


def put(name: str, value: Any) -> None:
    update(**{name: value})


def update(**changed: Any) -> None:
    current = values()
    own = _own_values()
    current.update(changed, **displaced(changed))
    for name in changed:
        own.pop(name, None)


def reset(names: Sequence[str]) -> None:
    update(**{name: option.default for name, option in parameters().items() if name in names})


def _own_values() -> dict[str, Any]:
    """What the user had chosen, for each setting that an action has borrowed."""
    return st.session_state.setdefault("own_values", {})


def borrow(**changed: Any) -> None:
    """For what an action sets for itself. It holds until `give_back`, unless the user sets it meanwhile."""
    current = values()
    own = _own_values()
    for name, value in changed.items():
        own.setdefault(name, current[name])
        current[name] = value


def give_back() -> None:
    update(**_own_values())


def adopt(query: Mapping[str, str]) -> list[str]:
    """Take the settings of a link or a saved analysis. Returns the names that are unknown, or make no sense."""
    if "budget" in query:
        query = {"goal": "budget", **query}
    # Of two rivals the first is kept. Released links could hold both, and meant α and the slope.
    query = {name: query[name] for name in ("alpha", "lipschitz") if name in query} | dict(query)
    known = parameters()
    refused = []
    taken: dict[str, Any] = {}
    for name, text in query.items():
        try:
            value = known[name].read(text)
            displaced(taken | {name: value})
        except (InputError, KeyError):
            refused.append(name)
        else:
            taken[name] = value
    update(**taken)
    return refused


def as_query() -> dict[str, str]:
    now = values()
    changed = {name: now[name] for name, option in parameters().items() if now[name] != option.default}
    # A budget in a link means that goal, unless the link names another.
    if "budget" in changed:
        changed["goal"] = get("goal")
    return {name: str(int(value) if isinstance(value, bool) else value) for name, value in changed.items()}


def query_string() -> str:
    return urlencode(as_query())


def bound(name: str, shown: Any = None) -> Tie:
    """Ties a widget to a setting. `shown` is the option that stands for it, if not itself."""
    return Tie(name, get(name) if shown is None else shown, partial(put, name))


def benefit() -> str:
    return "shortfall_reduction" if get("axis") == "shortfall" else "bias_reduction"
