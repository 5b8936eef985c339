"""A visitor's settings. They are read from the URL when the session starts, and written back on every run."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from fairviz.core import limits
from fairviz.core.errors import InputError
from fairviz.core.views import LIKENESSES
from fairviz.fairness.metrics.disparity import RANK_WEIGHTS
from fairviz.fairness.settings import WORDS, Settings
from fairviz.methods.method import Method
from fairviz.methods.options import GOALS, Option
from fairviz.methods.registry import all_options, configure, methods
from fairviz.methods.result import Mitigation
from fairviz.present.words.findings import PAIR_ORDERS
from fairviz.ui import changes

FIRST_METHOD = "boost-flow"
_TEXT, _SWITCH = Option(), Option(low=0, high=1, kind=bool, default=False)
# The names in the URL, beside those of the methods' options. Links depend on them.
_PARAMETERS = {
    "data": _TEXT,
    "alpha": Option(low=0, high=2, kind=float),
    "share": Option(low=0, high=1, kind=float),
    "beta": Option(low=0, high=1, kind=float, default=0.1),
    "lipschitz": Option(low=0, high=1e6, kind=float),
    "k": Option(low=1, high=limits.LIST_LENGTH, kind=int),
    "recommended_only": _SWITCH,
    "rank_weight": Option(default="flat", choices=RANK_WEIGHTS),
    "likeness": Option(choices=LIKENESSES),
    **dict.fromkeys(["across", "audience"], _TEXT),
    "device": Option(default="auto", choices=("auto", "cpu", "cuda", "mps")),
    "method": Option(default="flow"),
    "goal": Option(default="lambda", choices=("lambda", "budget", "strict", "pair")),
    "lambda": Option(low=0, high=1e6, kind=float, default=1.0),
    "budget": Option(low=0, high=1, kind=float, default=0.02),
    **dict.fromkeys(["after", "lines", "vocd"], _SWITCH),
    **dict.fromkeys(["item", "user", "cluster", "pair"], _TEXT),
    **dict.fromkeys(["item_group_by", "user_group_by"], _TEXT),
    **dict.fromkeys(["models", "against", "likeness_of", "frontier"], _TEXT),
    "search": Option(default=""),
    "sort": Option(default="", choices=tuple(PAIR_ORDERS)),
    "axis": Option(default="shortfall", choices=("shortfall", "count")),
    "colour": Option(default="cluster"),
    "lesson": Option(low=1, high=8, kind=int, default=1),
}


def parameters() -> dict[str, Option]:
    return _PARAMETERS | {name: option for name, option in all_options().items() if name not in GOALS}


def _values() -> dict[str, Any]:
    return st.session_state.setdefault("settings", {})


def get(name: str) -> Any:
    return _values().get(name, parameters()[name].default)


def put(name: str, value: Any) -> None:
    _values()[name] = value


def update(**values: Any) -> None:
    _values().update(values)


def reset(names: Sequence[str]) -> None:
    update(**{name: parameters()[name].default for name in names})


def adopt(query: Mapping[str, str]) -> list[str]:
    """Take the settings of a link or a saved analysis. Returns the names whose values make no sense."""
    refused = []
    for name in (name for name in query if name in parameters()):
        try:
            put(name, parameters()[name].read(query[name]))
        except InputError:
            refused.append(name)
    return refused


def as_query() -> dict[str, str]:
    changed = {name: get(name) for name, option in parameters().items() if get(name) != option.default}
    return {name: str(int(value) if isinstance(value, bool) else value) for name, value in changed.items()}


def query_string() -> str:
    """An empty query opens on `FIRST_METHOD`. Any other that names no method means Flow, as released links do."""
    query = as_query() or {"method": get("method")}
    return "" if query == {"method": FIRST_METHOD} else urlencode(query)


def bound(name: str, allowed: Sequence[Any] | None = None, shown: Any = None, optional: bool = False) -> dict[str, Any]:
    """Arguments that tie a Streamlit widget to a setting. `shown` is the option that stands for it, if not itself."""
    value = get(name) if shown is None else shown
    value = value if allowed is None or value in allowed else allowed[0]
    return changes.tie(f"widget_{name}", value, lambda answer: put(name, answer), allowed, optional=optional)


def use_settings(settings: Settings) -> None:
    update(alpha=settings.alpha, share=settings.similar_share, lipschitz=settings.lipschitz, k=settings.k)
    update(**{name: getattr(settings, name) or _PARAMETERS[name].default for name in WORDS})
    put("beta", get("beta") if settings.constant_beta is None else settings.constant_beta)


def use_method_of(result: Mitigation) -> None:
    st.session_state["loaded_maker"] = result.maker
    values = {name: getattr(result.maker, name) for name in result.maker.options()}
    lam, strict, budget, pairs = (values.pop(name, None) for name in GOALS)
    goal = "pair" if pairs else "strict" if strict else "lambda" if budget is None else "budget"
    update(method=result.method, goal=goal, **values)
    if (aim := {"lambda": lam, "budget": budget, "pair": pairs}.get(goal)) is not None:
        put(goal, aim)


def goals(method: type[Method]) -> list[str]:
    return ["lambda", "budget", *["strict"] * ("strict" in method.options()), *["pair"] * bool(get("pair"))]


def options() -> dict[str, Any]:
    """Of every method, without the goals."""
    return {name: get(name) for name in all_options() if name not in GOALS}


def method_named(name: str) -> Method:
    goal = get("goal") if get("goal") in goals(methods()[name]) else "lambda"
    option = {"lambda": "lam", "budget": "max_score_loss", "strict": "strict", "pair": "pairs"}[goal]
    own = {each: value for each, value in options().items() if each in methods()[name].options()}
    return configure(name, own | {option: goal == "strict" or get(goal)})


def benefit() -> str:
    return "shortfall_reduction" if get("axis") == "shortfall" else "bias_reduction"
