"""A visitor's settings. They are read from the URL when the session starts, and written back on every run."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from fairviz.auditing.settings import Settings
from fairviz.base import limits
from fairviz.mitigation.problem import Options
from fairviz.mitigation.registry import METHODS
from fairviz.mitigation.result import COMPARISON, Mitigation


def _number(low: float, high: float, kind: Callable[[str], float] = float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not (math.isfinite(value := kind(text)) and low <= value <= high):
            raise ValueError(text)
        return value

    return parse


def _one_of(*options: str) -> Callable[[str], str]:
    return lambda text: options[options.index(text)]


def _switch(text: str) -> bool:
    return _one_of("0", "1")(text) == "1"


# Every name in the URL, with its parser and default. Links depend on these names.
PARAMETERS: dict[str, tuple[Callable[[str], Any], Any]] = {
    "data": (str, None),
    "alpha": (_number(0, 2), None),
    "share": (_number(0, 1), None),
    "beta": (_number(0, 1), 0.1),
    "lipschitz": (_number(0, 1e6), None),
    "k": (_number(1, limits.LIST_LENGTH, int), None),
    "recommended_only": (_switch, False),
    "device": (_one_of("auto", "cpu", "cuda", "mps"), "auto"),
    "method": (_one_of(*METHODS, COMPARISON), "flow"),
    "goal": (_one_of("lambda", "budget", "strict"), "lambda"),
    "lambda": (_number(0, 1e6), 1.0),
    "budget": (_number(0, 1), 0.02),
    "allow_hiding": (_switch, False),
    "preset": (_one_of("live", "paper"), "live"),
    "seed": (_number(0, 2**31 - 1, int), 0),
    "after": (_switch, False),
    "colour": (str, "cluster"),
    "lines": (_switch, False),
    "item": (str, None),
    "user": (str, None),
    "cluster": (str, None),
    "vocd": (_switch, False),
    "lesson": (_number(1, 7, int), 1),
}


def _values() -> dict[str, Any]:
    return st.session_state.setdefault("settings", {})


def get(name: str) -> Any:
    return _values().get(name, PARAMETERS[name][1])


def put(name: str, value: Any) -> None:
    _values()[name] = value


def update(**values: Any) -> None:
    _values().update(values)


def adopt(query: Mapping[str, str]) -> list[str]:
    """Take the settings of a link or a saved analysis. Returns the names whose values make no sense."""
    refused = []
    for name in (name for name in query if name in PARAMETERS):
        try:
            put(name, PARAMETERS[name][0](query[name]))
        except (ValueError, OverflowError):
            refused.append(name)
    return refused


def as_query() -> dict[str, str]:
    changed = {name: get(name) for name, (_, default) in PARAMETERS.items() if get(name) != default}
    return {name: str(int(value) if isinstance(value, bool) else value) for name, value in changed.items()}


def query_string() -> str:
    return urlencode(as_query())


def bound(name: str, allowed: Sequence[Any] | None = None, shown: Any = None) -> dict[str, Any]:
    """Arguments that tie a Streamlit widget to a setting. `shown` is the option that stands for it, if not itself."""
    key, value = f"widget_{name}", get(name) if shown is None else shown

    def store() -> None:
        # During a drag, a select box may answer with the label of an option that it no longer has.
        if allowed is None or st.session_state[key] in allowed:
            put(name, st.session_state[key])

    st.session_state[key] = value if allowed is None or value in allowed else allowed[0]
    return {"key": key, "on_change": store}


def use_settings(settings: Settings) -> None:
    update(alpha=settings.alpha, share=settings.similar_share, lipschitz=settings.lipschitz, k=settings.k)
    put("beta", get("beta") if settings.constant_beta is None else settings.constant_beta)


def use_method_of(result: Mitigation) -> None:
    options = result.options
    goal = "strict" if options.strict else "lambda" if options.max_score_loss is None else "budget"
    update(method=result.method, goal=goal, allow_hiding=options.allow_hiding, preset=options.preset, seed=options.seed)
    for name, value in (("lambda", options.lam), ("budget", options.max_score_loss)):
        if value is not None:
            put(name, value)


def goals(method: str) -> list[str]:
    return ["lambda", "budget", *["strict"] * METHODS[method].can_be_strict]


def options(method: str) -> Options:
    goal = get("goal") if get("goal") in goals(method) else "lambda"
    return Options(
        lam=get("lambda") if goal == "lambda" else None,
        strict=goal == "strict",
        max_score_loss=get("budget") if goal == "budget" else None,
        allow_hiding=get("allow_hiding"),
        preset=get("preset"),
        seed=get("seed"),
    )
