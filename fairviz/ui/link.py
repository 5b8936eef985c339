"""The names in a link, and the request that they stand for. Links depend on these names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairviz.core.options import GOALS, Option
from fairviz.fairness.change import Change
from fairviz.fairness.comparing.timeline import PERIOD_DAYS
from fairviz.fairness.settings import SETTINGS, Settings
from fairviz.methods.registry import all_options, methods
from fairviz.present.words.findings import PAIR_ORDERS
from fairviz.present.words.simulation import CURVES
from fairviz.simulation.scenario import SCENARIO, Scenario
from fairviz.workspace.request import Request

# Each goal, and the option that it sets. All but strict have a parameter of their own name.
GOAL_OPTIONS = {"lambda": "lam", "budget": "max_score_loss", "strict": "strict", "pair": "pairs"}
_SETTING_NAMES = {name: name for name in SETTINGS} | {"similar_share": "share", "since": "from"}

_TEXT, _SWITCH = Option(), Option(low=0, high=1, kind=bool, default=False)
_VIEW = {
    **dict.fromkeys(["data", "method", "pair", "item", "user", "cluster", "more", "tab"], _TEXT),
    **dict.fromkeys(["item_group_by", "user_group_by", "models", "against", "likeness_of", "frontier"], _TEXT),
    **dict.fromkeys(["after", "lines", "vocd", "own_options"], _SWITCH),
    "goal": Option(default="lambda", choices=tuple(GOAL_OPTIONS)),
    "every": Option(default=Request.every, choices=tuple(PERIOD_DAYS)),
    "wanted_lists": Option(low=1, kind=int),
    "title": Option(default=""),
    "sim_curve": Option(default="pair", choices=tuple(CURVES)),
    **{f"sim_{name}": option for name, option in SCENARIO.items()},
    "search": Option(default=""),
    "sort": Option(default="", choices=tuple(PAIR_ORDERS)),
    "axis": Option(default="shortfall", choices=("shortfall", "count")),
    "colour": Option(default="cluster"),
    "lesson": Option(low=1, high=10, kind=int, default=1),
}


def parameters() -> dict[str, Option]:
    options = all_options()
    found = _VIEW | {_SETTING_NAMES[name]: option for name, option in SETTINGS.items()}
    found["device"] = replace(found["device"], choices=("auto", "cpu", "cuda", "mps"))
    found |= {"lambda": options["lam"], "budget": replace(options["max_score_loss"], default=0.02)}
    return found | {name: option for name, option in options.items() if name not in GOALS}


def goals(method: str, values: Mapping[str, Any]) -> list[str]:
    """Those that can be chosen. With no method named, one is found that can."""
    is_strict = not method or (method in methods() and "strict" in methods()[method].options())
    return ["lambda", "budget", *["strict"] * is_strict, *["pair"] * bool(values["pair"])]


def options_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of any method that are set, without the goals."""
    known = all_options()
    return {name: values[name] for name in known if name not in GOALS and values[name] != known[name].default}


def request_of(values: Mapping[str, Any]) -> Request:
    """Options outlast a change of method, so only the method's own are asked of it."""
    settings = {name: values[key] for name, key in _SETTING_NAMES.items() if values[key] != SETTINGS[name].default}
    if "alpha" in settings:
        settings.pop("similar_share", None)
    if "lipschitz" in settings:
        settings.pop("beta", None)
    request, method = (
        Request().but(**settings, vocd=values["vocd"], every=values["every"], method=values["method"]),
        values["method"] or "",
    )
    if method and method not in methods():
        return request
    goal = values["goal"] if values["goal"] in goals(method, values) else "lambda"
    aim = {GOAL_OPTIONS[goal]: goal == "strict" or values[goal]}
    own = request.but(**aim).maker.options()
    return request.but(**{name: value for name, value in (options_in(values) | aim).items() if name in own})


def scenario_of(values: Mapping[str, Any]) -> Scenario:
    """An end that the rounds no longer reach is none."""
    given = {name: values[f"sim_{name}"] for name in SCENARIO}
    return Scenario().but(given | ({"stop_after": None} if (given["stop_after"] or 0) >= given["rounds"] else {}))


def values_of_settings(settings: Settings) -> dict[str, Any]:
    return {key: getattr(settings, name) for name, key in _SETTING_NAMES.items() if name != "device"}


def values_of_run(run: Change) -> dict[str, Any]:
    """Its method, goal and options."""
    own = methods()[run.method].options() if run.method in methods() else {}
    options = {name: option.default for name, option in own.items()} | dict(run.options)
    goal = next((goal for goal, name in reversed(GOAL_OPTIONS.items()) if name in run.options), "lambda")
    aim = {goal: options[GOAL_OPTIONS[goal]]} if goal != "strict" and GOAL_OPTIONS[goal] in options else {}
    return {"method": run.method, "goal": goal, **aim} | {name: options[name] for name in own if name not in GOALS}
