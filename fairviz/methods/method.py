"""What a method is. A class holds everything about one method, and an instance holds its options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, dataclass_transform

from fairviz.core.arrays import Array
from fairviz.core.options import Budget, Option, changed, options_of
from fairviz.core.progress import Progress, silent
from fairviz.core.text import count, short
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.named_pairs import rows_of
from fairviz.methods.limits import Limits, limits_of
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem, problem_of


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
    why_no_merit = ""
    # Whether it works on reach weighted by rank and traffic, and whether it meets the rules' bounds on reach.
    weighs_rank = False
    meets_bounds = False
    # Whether it reads ranks or heads. If not, only the items that it adds are ranked, for its score loss.
    needs_survey = True
    # It trains for seconds on any data.
    learns = False

    max_score_loss: Budget = None
    # The ids of the pairs to mend, as CSV rows. If there are any, the problem holds no other pair.
    pairs: Annotated[
        str, Option("Mend only the pairs in this file, with the columns item_id and other_item_id.", placeholder="FILE")
    ] = ""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        raise NotImplementedError

    @property
    def uses_lambda(self) -> bool:
        return "lam" in self.options()

    @property
    def minds_listings(self) -> bool:
        """Whether its problem tells new listings and copies from other items."""
        return False

    def problem_in(self, audit: Audit, progress: Progress = silent) -> Problem:
        return problem_of(
            audit, progress, ranked=self.weighs_rank, surveyed=self.needs_survey, guarded=self.minds_listings
        )

    @property
    def why_no_boosts(self) -> str:
        return f"{self.label} makes lists, and no boosts. Use --method boost for a fix that can be served."

    @property
    def held_out_share(self) -> float | None:
        """Of the users, to be served from boosts that are fitted on the others."""
        return None

    @property
    def idle_options(self) -> tuple[str, ...]:
        """A note on each option that is set, and does nothing beside the others."""
        return ()

    def but(self, **options: Any) -> Self:
        return replace(self, **options)

    def for_boosts(self) -> "Method":
        """The quickest method that gives the same boosts, on all the users that it is given."""
        return self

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
        return changed(self)

    def in_words(self) -> tuple[str, ...]:
        """The changed options, but for the aim that λ stands for."""
        words = []
        for name, value in self.changed_options().items():
            label = self.options()[name].label
            if name == "pairs":
                words.append(count(len({frozenset(row) for row in rows_of(value)}), "named pair"))
            elif name not in ("lam", "max_score_loss"):
                words.append(label if value is True else short(f"{label} {value}".removesuffix(".0"), 30))
        return tuple(words)

    def all_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.options()}

    @classmethod
    def options(cls) -> Mapping[str, Option]:
        return options_of(cls)  # type: ignore[arg-type]
