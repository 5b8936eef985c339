"""Every method, in the order that pages show them: ours, then those of installed packages."""

import logging
import re
from collections.abc import Mapping
from dataclasses import MISSING
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from fairviz.core.errors import InputError
from fairviz.core.rules import Rules
from fairviz.fairness.settings import WORDS, Settings
from fairviz.io.readers.names import ALL_ROLES
from fairviz.methods.boost.method import Boost, BoostThenFlow
from fairviz.methods.er.method import EmbeddingReranking
from fairviz.methods.fairrec import FairRec
from fairviz.methods.flow.method import Flow
from fairviz.methods.greedy import GreedySubstitution
from fairviz.methods.hybrid import Hybrid
from fairviz.methods.method import COMPARISON, Method
from fairviz.methods.minimum import MinimumCoverage
from fairviz.methods.options import GOALS, Option

NAME = re.compile(r"[a-z][a-z0-9_-]*")
# An option becomes a flag, a keyword and a link parameter, and these are taken.
RESERVED = re.compile(
    "after|against|alpha|as_json|axis|beta|boosts_out|budget|cluster|colour|column|data|decimal|device|encoding|"
    "fail_if_worse|frontier|goal|grid|help|item|item_group_by|json|k|lambdas?|lesson|likeness_of|lines|lipschitz|"
    "methods?|models|on_run|others|out|pair|progress|recommended_only|save|scheduler|search|share|similar_share|"
    "beam|sort|user|user_group_by|vocd|where|"
    + "|".join([*ALL_ROLES, *WORDS, *(name for name in dir(Method) if name not in GOALS)])
)
_OURS: tuple[type[Method], ...] = (
    Flow,
    Boost,
    BoostThenFlow,
    GreedySubstitution,
    EmbeddingReranking,
    MinimumCoverage,
    Hybrid,
    FairRec,
)
_methods = {method.name: method for method in _OURS}
Registered = TypeVar("Registered", bound=type[Method])


def register_method(method: Registered) -> Registered:
    """Offer a subclass of `Method` wherever fairviz's own methods are offered. It works as a decorator."""
    # The same class again, as when a notebook's cell is rerun, replaces itself.
    rivals = [other for other in _methods.values() if repr(other) != repr(method) or other.name != method.name]
    if not NAME.fullmatch(method.name) or method.name in (COMPARISON, "none", *(other.name for other in rivals)):
        raise InputError(f"{method.__name__} needs a name of its own, in lower case, not '{method.name}'.")
    for name, option in method.options().items():
        if RESERVED.fullmatch(name) or any(other.options().get(name, option) != option for other in rivals):
            raise InputError(f"{method.__name__}: the option '{name}' already means something else. Rename it.")
        if option.kind not in (bool, int, float, str) or option.default is MISSING:
            raise InputError(f"{method.__name__}: '{name}' must be a bool, int, float, str or Literal, with a default.")
    method.label = vars(method).get("label") or method.name
    _methods[method.name] = method
    return method


@cache
def _load_installed() -> None:
    for entry in entry_points(group="fairviz.methods"):
        try:
            register_method(entry.load())
        except Exception as error:  # One broken package must not take the other methods with it.
            logging.getLogger(__name__).warning("The method of %s is left out: %s", entry.value, error)


def methods() -> Mapping[str, type[Method]]:
    _load_installed()
    return _methods


def all_options() -> dict[str, Option]:
    return {name: option for method in methods().values() for name, option in method.options().items()}


def configure(name: str, given: Mapping[str, Any]) -> Method:
    """The method with those of the given options that it has, so that equal runs are equal. None is not given."""
    if name not in methods():
        raise InputError(f"Unknown method '{name}'. Choose one of {', '.join(methods())}.")
    method, known = methods()[name], all_options()
    if unknown := [option for option in given if option not in known]:
        raise InputError(f"No method has an option '{unknown[0]}'. The options are {', '.join(known)}.")
    values = {option: known[option].read(value) for option, value in given.items() if value is not None}
    if sum(values.get(goal, False) is not False for goal in GOALS[:3]) > 1:
        raise InputError("Give only one of λ (--lambda), --strict and --max-score-loss.")
    if values.get("strict") and "strict" not in method.options():
        raise InputError(f"{method.label} cannot promise that no pair violates. Use --strict with --method flow.")
    if broken := [known[each].flag for each in values if _is_promised(known[each], values[each], method)]:
        raise InputError(f"{method.label} cannot do {' or '.join(broken)}. Use --method boost.")
    return method(**{option: value for option, value in values.items() if option in method.options()})


def _is_promised(option: Option, value: Any, method: type[Method]) -> bool:
    """Whether this asks for something that the method cannot give."""
    return option.promise and value not in (None, option.default) and option.name not in method.options()


def refusal(method: type[Method], settings: Settings, rules: Rules) -> str:
    """Why the method cannot run here, or nothing."""
    if settings.lipschitz is not None and method.why_no_lipschitz:
        return f"{method.label} cannot do Lipschitz fairness: {method.why_no_lipschitz}. Use Flow or ER."
    if rules.bounded.any() and not method.meets_bounds:
        return f"{method.label} cannot meet the rules' min_reach and max_reach. Use Boost."
    return ""


def able_methods(settings: Settings, rules: Rules, given: Mapping[str, Any]) -> list[str]:
    known = all_options()
    return [
        name
        for name, method in methods().items()
        if not refusal(method, settings, rules)
        and not any(_is_promised(known[each], given[each], method) for each in given if each in known)
    ]


def unused_options(method: Method, given: Mapping[str, Any]) -> list[str]:
    known = all_options()
    unused = [known[name] for name in given if name not in method.options() and given[name] is not None]
    return [
        f"{method.label} has no {each.label}, so {each.flag} is not used."
        for each in unused
        if given[each.name] != each.default or each.name == "lam"
    ]
