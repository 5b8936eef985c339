"""Options. Each is declared once; its flag, link parameter, widget and checks follow from that."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fairviz.core.errors import InputError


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
    # A method that lacks such an option refuses it, where it would pass over any other with a note.
    promise: bool = False

    @property
    def flag(self) -> str:
        return "--lambda" if self.name == "lam" else "--" + self.name.replace("_", "-")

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
        span = f"a {'whole ' * (self.kind is not float)}number from {self.low:.10g} to {self.high:.10g}"
        raise InputError(f"{self.flag} is {given}. Choose {' or '.join(map(str, self.choices)) or span}.")


Lambda = Annotated[float, Option("λ: the weight on fairness. 0 leaves the lists as they are.", 0, 1e6)]
Seed = Annotated[int, Option("The same seed gives the same result.", 0, 2**31 - 1)]
Budget = Annotated[float | None, Option("The fairest result within this score loss.", 0, 1)]
# What a run aims for. At most one of the first three may be given.
GOALS = ("lam", "strict", "max_score_loss", "pairs")
