"""Options. Each is declared once; its flag, link parameter, widget and checks follow from that."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from fairviz.core.errors import InputError

# Names that Python keeps for itself, and what stands for them in code.
_KEYWORDS = {"lam": "lambda", "since": "from"}


@dataclass(frozen=True)
class Option:
    """For `Annotated[float, Option("What it does.", low=0, high=1)]`. The annotated field supplies the rest."""

    help: str = ""
    low: float = -math.inf
    high: float = math.inf
    name: str = ""
    kind: Any = str
    default: Any = None
    choices: tuple[Any, ...] = ()
    # A method that lacks such an option refuses it, unless it is `lifted`. It passes over any other with a note.
    promise: bool = False
    lifted: Any = None
    # What stands for its value in the command line's help.
    placeholder: str = ""

    @property
    def flag(self) -> str:
        return "--" + _KEYWORDS.get(self.name, self.name).replace("_", "-")

    @property
    def label(self) -> str:
        return "λ" if self.name == "lam" else self.name.replace("_", " ")

    def read(self, given: Any) -> Any:
        """The checked value of a Python argument, or of the text of a flag or a link."""
        with suppress(TypeError, ValueError, OverflowError):
            value = self.kind(int(given) if self.kind is bool else given)
            is_number = self.kind is not str and math.isfinite(value) and value == float(given)
            if (
                value in self.choices
                if self.choices
                else self.kind is str or (is_number and self.low <= value <= self.high)
            ):
                return value
        raise InputError(f"{self.flag} is {given}. Choose {self.allowed}.")

    @property
    def allowed(self) -> str:
        """In words."""
        if self.choices:
            return " or ".join(map(str, self.choices))
        noun = "a number" if self.kind is float else "a whole number"
        if self.high < math.inf:
            return f"{noun} from {self.low:.10g} to {self.high:.10g}"
        return f"{noun} of {self.low:.10g} or more"


@cache
def options_of(holder: Any) -> Mapping[str, Option]:
    """One for each field of a dataclass."""
    hints = get_type_hints(holder, include_extras=True)
    found = {}
    for each in fields(holder):
        hint = hints[each.name]
        hint, option = get_args(hint) if get_origin(hint) is Annotated else (hint, Option())
        hint = get_args(hint)[0] if get_origin(hint) is Union else hint
        choices = get_args(hint) if get_origin(hint) is Literal else option.choices
        kind = type(choices[0]) if choices else (*get_args(hint), hint)[0]
        found[each.name] = replace(option, name=each.name, kind=kind, default=each.default, choices=choices)
    return found


def changed(holder: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults."""
    options = options_of(holder.__class__)
    return {name: value for name, option in options.items() if (value := getattr(holder, name)) != option.default}


Lambda = Annotated[float, Option("λ: the weight on fairness. 0 leaves the lists as they are.", 0, 1e6)]
Seed = Annotated[int, Option("The same seed gives the same result.", 0, 2**31 - 1)]
Budget = Annotated[float | None, Option("The fairest result within this score loss.", 0, 1)]
# What a run aims for. At most one of the first three may be given.
GOALS = ("lam", "strict", "max_score_loss", "pairs")
