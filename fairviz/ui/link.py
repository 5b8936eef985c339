"""The names in a link, and the request that they stand for. Links depend on these names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairviz.core.options import GOALS, Option
from fairviz.fairness.changes.change import Change
from fairviz.fairness.logs.timeline import PERIOD_DAYS
from fairviz.fairness.settings import SETTINGS, Settings, displaced_by
from fairviz.methods.registry import all_options, methods
from fairviz.present.words.findings import PAIR_ORDERS
from fairviz.present.words.simulation import CURVES
from fairviz.simulation.scenario import SCENARIO, Scenario
from fairviz.workspace.request import Request

# Each goal, and the option that it sets. All but strict have a parameter of their own name.
GOAL_OPTIONS = {"lambda": "lam", "budget": "max_score_loss", "strict": "strict", "pair": "pairs"}
# One more goal: to meet the data's rules, and mend nothing else.
RULES = "rules"
_RULES_ALONE = {"lam": 0.0, "keep_closest": 0}
# The goals that a button sets for itself.
ERRANDS = ("pair", RULES)
_SETTING_NAMES = {name: name for name in SETTINGS} | {"similar_share": "share", "since": "from"}

_TEXT = Option()
_SWITCH = Option(low=0, high=1, kind=bool, default=False)
_VIEW = {
    **dict.fromkeys(["data", "method", "pair", "item", "user", "cluster", "more", "tab", "frontier"], _TEXT),
    **dict.fromkeys(["item_group_by", "user_group_by", "models", "baseline", "against", "likeness_of"], _TEXT),
    **dict.fromkeys(["after", "lines", "vocd", "own_options"], _SWITCH),
    "goal": Option(default="lambda", choices=(*GOAL_OPTIONS, RULES)),
    "every": Option(default=Request.every, choices=tuple(PERIOD_DAYS)),
    "own": Option(default=""),
    "arms": Option(default=""),
    "wanted_lists": Option(low=1, kind=int),
    "title": Option(default=""),
    "sim_curve": Option(default="pair", choices=tuple(CURVES)),
    # Whether Simulate follows the chosen item or pair, and not the twins. A link that does not say means yes.
    "sim_follow": replace(_SWITCH, default=None),
    **{f"sim_{name}": option for name, option in SCENARIO.items()},
    "search": Option(default=""),
    "sort": Option(default="", choices=tuple(PAIR_ORDERS)),
    "axis": Option(default="shortfall", choices=("shortfall", "count")),
    "colour": Option(default="cluster"),
    "lesson": Option(low=1, high=11, kind=int, default=1),
}


def parameters() -> dict[str, Option]:
    options = all_options()
    found = _VIEW | {_SETTING_NAMES[name]: option for name, option in SETTINGS.items()}
    found["device"] = replace(found["device"], choices=("auto", "cpu", "cuda", "mps"))
    found |= {"lambda": options["lam"], "budget": replace(options["max_score_loss"], default=0.02)}
    return found | {name: option for name, option in options.items() if name not in GOALS}


def displaced(values: Mapping[str, Any]) -> dict[str, Any]:
    """By the rule of the flags: what goes back to its default when these values are set."""
    given = [name for name, key in _SETTING_NAMES.items() if values.get(key) is not None]
    return {_SETTING_NAMES[name]: default for name, default in displaced_by(given).items()}


def goals(method: str, values: Mapping[str, Any]) -> list[str]:
    """Those that this method can aim at. With no method named, one is found that can."""
    own = methods()[method].options() if method in methods() else {}
    found = ["lambda", "budget"]
    if not method or "strict" in own:
        found.append("strict")
    if values["pair"]:
        found.append("pair")
    offers_rules = values["goal"] == RULES and (not method or _RULES_ALONE.keys() <= own.keys())
    if offers_rules:
        found.append(RULES)
    return found


def goal_of(values: Mapping[str, Any]) -> str:
    return values["goal"] if values["goal"] in goals(values["method"] or "", values) else "lambda"


def options_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of any method that are set, without the goals."""
    known = all_options()
    return {name: values[name] for name in known if name not in GOALS and values[name] != known[name].default}


def request_of(values: Mapping[str, Any]) -> Request:
    """Options outlast a change of method, so only the method's own are asked of it."""
    settings = {name: values[key] for name, key in _SETTING_NAMES.items() if values[key] != SETTINGS[name].default}
    request = Request().but(**settings, vocd=values["vocd"], every=values["every"], method=values["method"])
    method = request.method
    if method and method not in methods():
        return request
    goal = goal_of(values)
    aim = _RULES_ALONE if goal == RULES else {GOAL_OPTIONS[goal]: goal == "strict" or values[goal]}
    own = request.but(**aim).maker.options()
    return request.but(**{name: value for name, value in (options_in(values) | aim).items() if name in own})


def scenario_of(values: Mapping[str, Any]) -> Scenario:
    """An end that the rounds no longer reach is none."""
    given = {name: values[f"sim_{name}"] for name in SCENARIO}
    return Scenario().but(given | ({"stop_after": None} if (given["stop_after"] or 0) >= given["rounds"] else {}))


def values_of_settings(settings: Settings) -> dict[str, Any]:
    values = {key: getattr(settings, name) for name, key in _SETTING_NAMES.items() if name != "device"}
    if settings.lipschitz is not None:
        del values["beta"]
    return values


def values_of_run(run: Change) -> dict[str, Any]:
    """Its method, goal and options."""
    own = methods()[run.method].options() if run.method in methods() else {}
    options = {name: option.default for name, option in own.items()} | dict(run.options)
    if run.options.items() >= _RULES_ALONE.items():
        others = {name: options[name] for name in own if name not in (*GOALS, *_RULES_ALONE)}
        return {"method": run.method, "goal": RULES} | others
    goal = next((goal for goal, name in reversed(GOAL_OPTIONS.items()) if name in run.options), "lambda")
    aim = {goal: options[GOAL_OPTIONS[goal]]} if goal != "strict" and GOAL_OPTIONS[goal] in options else {}
    return {"method": run.method, "goal": goal, **aim} | {name: options[name] for name in own if name not in GOALS}
