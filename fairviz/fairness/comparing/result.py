"""A comparison of models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from fairviz.core.compute.device import explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.memo import Memo, kept
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.comparing.agreement import rank_correlations
from fairviz.fairness.comparing.bootstrap import differences, figures_of
from fairviz.fairness.comparing.entrants import date_in, is_new_lists_of, require_rivals
from fairviz.fairness.comparing.lineup import Lineup, audit_models
from fairviz.fairness.measuring import measure_lists
from fairviz.fairness.metrics.accuracy import accuracy_loss
from fairviz.fairness.settings import Settings
from fairviz.methods.method import Foreign
from fairviz.methods.outcome import Outcome
from fairviz.methods.result import Mitigation, evaluate
from fairviz.methods.run import run_comparison
from fairviz.workspace.saved import Analysis


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `fairviz.compare`. The keys of `to_dict` are attributes too, and `audits` has each model's by name.

    Of two models, it also has a mitigation's keys and attributes, from the first to the second.
    """

    n_users: int
    n_items: int
    likeness_of: str
    differences: list[dict[str, Any]] = field(repr=False)
    notes: tuple[str, ...]
    audits: Mapping[str, Audit] = field(repr=False)
    # Internal.
    sources: Mapping[str, Dataset] = field(repr=False)
    lineup: Lineup = field(repr=False)
    memo: Memo = field(default_factory=lambda: Memo(4), init=False, repr=False)

    @property
    def first(self) -> Audit:
        return next(iter(self.audits.values()))

    @cached_property
    def standings(self) -> list[dict[str, Any]]:
        """`models` without the dearer measures."""
        return [
            {"name": name, "date": (day := date_in(name)) and day.isoformat()}
            | figures_of(audit)
            | self.lineup.churn[name]._asdict()
            for name, audit in self.audits.items()
        ]

    @cached_property
    def models(self) -> list[dict[str, Any]]:
        return [
            row | {"measures": dict(measure_lists(audit.exposure).values), "notes": list(audit.notes)}
            for row, audit in zip(self.standings, self.audits.values(), strict=True)
        ]

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return rank_correlations([row | row["measures"] for row in self.models])

    @property
    def change(self) -> Mitigation:
        if len(self.audits) != 2:
            raise InputError(f"This takes two models, and there are {len(self.audits)}. `fairviz compare` takes more.")
        return self.change_to(list(self.audits)[1])

    @kept
    def change_to(self, name: str) -> Mitigation:
        """From the first model to this one, in the terms of a fix, which the report and the groups take."""
        before, after = self.first, self.audits[name]
        with explain_full_device(before.settings.device):
            change = evaluate(before, Foreign(), Outcome(after.exposure.lists, self.notes))
        loss = accuracy_loss(before.accuracy, after.accuracy) if before.accuracy and after.accuracy else None
        recounted = replace(change.after, exposure=after.exposure, accuracy=after.accuracy)
        return replace(change, after=recounted, accuracy_loss=loss)

    def __getattr__(self, name: str) -> Any:
        if name in _OF_A_CHANGE and len(self.audits) == 2:
            return getattr(self.change, name)
        raise AttributeError(f"A comparison has no '{name}'" + " unless it is of two models." * (name in _OF_A_CHANGE))

    def to_dict(self) -> dict[str, object]:
        keys = ("n_users", "n_items", "likeness_of", "models", "differences")
        own = {key: getattr(self, key) for key in keys} | {"agreement": self.agreement.to_dict()}
        return (self.change.to_dict() if len(self.audits) == 2 else {}) | own | {"notes": list(self.notes)}

    def as_analysis(self) -> Analysis:
        """One data set with its new_recommendations is saved as released, with a run named compare."""
        (first, *others), settings = self.sources.values(), self.first.settings
        if len(others) == 1 and is_new_lists_of(first, others[0]):
            return Analysis(first, settings, (run_comparison(run_audit(first, settings)),))
        return Analysis(first, settings, models=self.sources, likeness_of=self.likeness_of)

    def as_run(self) -> Mitigation:
        for run in self.as_analysis().runs:
            return run
        raise InputError("A comparison of several data sets is no run of one. Save it on its own.")


_OF_A_CHANGE = {name for name in (*dir(Mitigation), *Mitigation.__annotations__) if not name.startswith("_")}


def as_change(result: Mitigation | Comparison) -> Mitigation:
    return result.change if isinstance(result, Comparison) else result


def compare_models(
    models: Mapping[str, Dataset], settings: Settings, likeness_of: str | None = None, progress: Progress = silent
) -> Comparison:
    """Each model against the first."""
    require_rivals(models)
    judge, lineup, audits = audit_models(models, settings, likeness_of, progress)
    first = next(iter(lineup.exposures.values()))
    found = differences(audits, first.shared, progress)
    return Comparison(
        first.dataset.n_users, int(first.shared.sum()), judge, found, lineup.notes, audits, dict(models), lineup
    )
