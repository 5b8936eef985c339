"""What a method is. A class holds everything about one method, and an instance holds its options."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Literal, dataclass_transform, get_args, get_origin, get_type_hints

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress
from fairviz.methods.limits import Limits, limits_of
from fairviz.methods.options import Budget, Option
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem

# The `method` of a result that compares two supplied sets of lists.
COMPARISON = "compare"


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True)
class Method:
    """Annotated attributes are options. One named `lam` is λ, which sweeps and budgets vary."""

    name = ""
    label = ""
    summary = ""
    # Raise it whenever the results change, so that cached runs are not reused.
    version = 1
    # A colour and a Plotly symbol.
    mark = ("#A6611A", "pentagon")
    # Whether the order within a returned list counts. If not, each list is put in the model's order.
    keeps_order = False
    why_no_lipschitz = ""
    # Whether it works on rank-weighted reach, and whether it meets the rules' bounds on reach.
    weighs_rank = False
    meets_bounds = False
    # Whether it reads ranks or heads. If not, only the items that it adds are ranked, for its score loss.
    needs_survey = True

    max_score_loss: Budget = None
    # The ids of the pairs to mend, as CSV rows. If there are any, the problem holds no other pair.
    pairs: Annotated[str, Option("Mend only the pairs in this file, with the columns item_id and other_item_id.")] = ""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        raise NotImplementedError

    @property
    def uses_lambda(self) -> bool:
        return "lam" in self.options()

    @property
    def why_no_boosts(self) -> str:
        return f"{self.label} makes lists, and no boosts. Use --method boost for a fix that can be served."

    def limits(self, problem: Problem) -> Limits:
        """What its lists are checked against."""
        return limits_of(problem)

    def unfairness(self, problem: Problem, lists: Array) -> float:
        """What a budget is spent on lowering."""
        return problem.violations(lists).count

    def explain(self, problem: Problem, lists: Array) -> str:
        """Why pairs still violate in `lists`, for the reader."""
        return ""

    def changed_options(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {name: value for name, each in self.options().items() if (value := getattr(self, name)) != each.default}

    @classmethod
    @cache
    def options(cls) -> Mapping[str, Option]:
        hints, found = get_type_hints(cls, include_extras=True), {}
        for each in fields(cls):
            hint, option = (
                get_args(hints[each.name])
                if get_origin(hints[each.name]) is Annotated
                else (hints[each.name], Option())
            )
            choices = get_args(hint) if get_origin(hint) is Literal else ()
            kind = type(choices[0]) if choices else (*get_args(hint), hint)[0]
            found[each.name] = replace(option, name=each.name, kind=kind, default=each.default, choices=choices)
        return found


class Foreign(Method):
    """Stands for whatever made lists that no installed method made. It keeps their options for the next save."""

    name: str = COMPARISON
    label: str = "New lists"
    summary: str = "Your new_recommendations, set against today's lists as they are."
    stored: tuple[tuple[str, Any], ...] = ()
    mark = ("#CC6677", "star")
    keeps_order = True

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        raise InputError(f"{self.summary} It cannot run at other settings.")

    @classmethod
    def options(cls) -> Mapping[str, Option]:  # type: ignore[override]
        return {}

    def changed_options(self) -> dict[str, Any]:
        return dict(self.stored)
