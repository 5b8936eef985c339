"""Every method, in the order that pages show them: ours, then those of installed packages."""

import logging
import re
from collections.abc import Mapping
from dataclasses import MISSING
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from fairviz.core.errors import InputError
from fairviz.core.options import GOALS, Option
from fairviz.core.rules import Rules
from fairviz.fairness.changes.change import COMPARISON
from fairviz.fairness.gating.gate import GATE
from fairviz.fairness.merit.merit import NONE
from fairviz.fairness.settings import SETTINGS, Settings
from fairviz.io.readers.names import ALL_ROLES
from fairviz.methods.boost.method import Boost, BoostThenFlow
from fairviz.methods.er.method import EmbeddingReranking
from fairviz.methods.fairrec import FairRec
from fairviz.methods.flow.method import Flow
from fairviz.methods.greedy import GreedySubstitution
from fairviz.methods.hybrid import Hybrid
from fairviz.methods.method import Method
from fairviz.methods.minimum import MinimumCoverage

NAME = re.compile(r"[a-z][a-z0-9_-]*")
# An option becomes a flag, a keyword and a link parameter, and these are taken.
RESERVED = re.compile(
    "after|against|arms|click_loss|explore|own|as_json|axis|boosts_out|budget|cluster|colour|column|data|decimal|encoding|gate|flags|"
    "frontier|goal|grid|help|item|item_group_by|json|lambdas?|lesson|likeness_of|lines|methods?|models|on_run|others|"
    "every|example|from|more|sim_.*|title|wanted_lists|out|own_options|pair|progress|save|scheduler|search|settings|share|tab|"
    "baseline|beam|refit_every|twin_history|sort|user|user_group_by|vocd|where|"
    + "|".join([*ALL_ROLES, *SETTINGS, *GATE, *(name for name in dir(Method) if name not in GOALS)])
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
    if not NAME.fullmatch(method.name) or method.name in (
        COMPARISON,
        "none",
        "random",
        "share",
        *(other.name for other in rivals),
    ):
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


def is_built_in(method: Method) -> bool:
    return type(method).__module__.startswith("fairviz.")


def all_options() -> dict[str, Option]:
    return {name: option for method in methods().values() for name, option in method.options().items()}


def method_named(name: str) -> type[Method]:
    if name not in methods():
        raise InputError(f"Unknown method '{name}'. Choose one of {', '.join(methods())}.")
    return methods()[name]


def unmet_promise(method: type[Method], options: Mapping[str, Any]) -> str:
    """Why the method cannot give what these options ask for, or nothing."""
    known = all_options()
    lacking = [known[name] for name in options if name not in method.options() and options[name] != known[name].lifted]
    if options.get("strict") and "strict" not in method.options():
        return f"{method.label} cannot promise that no pair violates. Use --strict with --method flow."
    flags = " or ".join(option.flag for option in lacking if option.promise)
    return flags and f"{method.label} cannot do {flags}. Use --method boost."


def refusal(method: type[Method], settings: Settings, rules: Rules) -> str:
    """Why the method cannot run here, or nothing."""
    if settings.lipschitz is not None and method.why_no_lipschitz:
        return f"{method.label} cannot do Lipschitz fairness: {method.why_no_lipschitz}. Use Flow or ER."
    if settings.merit != NONE and method.why_no_merit:
        return f"{method.label} cannot follow a merit: {method.why_no_merit}. Use Boost, ER or GS."
    if rules.bounded.any() and not method.meets_bounds:
        return f"{method.label} cannot meet the rules' min_reach and max_reach. Use Boost."
    return ""
