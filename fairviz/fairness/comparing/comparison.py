"""A comparison of models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from fairviz.core.column_groups import item_columns
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.comparing.agreement import rank_correlations
from fairviz.fairness.comparing.differences import differences, figures_of
from fairviz.fairness.comparing.entrants import date_in, require_rivals
from fairviz.fairness.comparing.lineup import Lineup, audit_models
from fairviz.fairness.grouping.groups import Groups, find_groups
from fairviz.fairness.measuring import measure_lists
from fairviz.fairness.settings import Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """The result of `fairviz.compare`. The keys of `to_dict` are attributes too, and `audits` has each model's."""

    n_users: int
    n_items: int
    likeness_of: str
    notes: tuple[str, ...]
    audits: Mapping[str, Audit] = field(repr=False)
    # Internal.
    sources: Mapping[str, Dataset] = field(repr=False)
    lineup: Lineup = field(repr=False)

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
            row | {"measures": dict(measure_lists(audit.reach).values), "notes": list(audit.notes)}
            for row, audit in zip(self.standings, self.audits.values(), strict=True)
        ]

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return rank_correlations([row | row["measures"] for row in self.models])

    @property
    def differences(self) -> list[dict[str, Any]]:
        return self.draw()

    @kept()
    def draw(self, progress: Progress = silent) -> list[dict[str, Any]]:
        """The differences, whose intervals take a while."""
        return differences(self.audits, self.lineup.shared, progress)

    @kept(4)
    def change_to(self, name: str) -> Change:
        return Change(before=self.first, after=self.first.of_reach(self.audits[name].reach), notes=self.notes)

    @cached_property
    def groups_by_model(self) -> dict[str, Groups]:
        """The groups of items under each model after the first, by the likeliest column."""
        if not item_columns(self.first.dataset):
            return {}
        return {name: find_groups(self.change_to(name), users=False) for name in list(self.audits)[1:]}

    @property
    def groups_ahead(self) -> list[dict[str, Any]]:
        """Those that gain more reach than chance explains."""
        found = []
        for model, groups in self.groups_by_model.items():
            for row in groups.item_groups.to_dict("records"):
                if row["is_ahead"]:
                    figures = {"before": row["reach"], "after": row["reach_after"]}
                    found.append({"model": model, "column": groups.group_by, "group": row["group"], **figures})
        return found

    def to_dict(self) -> dict[str, object]:
        keys = ("n_users", "n_items", "likeness_of", "models", "differences", "groups_ahead")
        own = {key: getattr(self, key) for key in keys}
        return own | {"agreement": self.agreement.to_dict(), "notes": list(self.notes)}


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoModels(Comparison, Change):
    """A comparison of two is also the change from the first to the second."""

    def to_dict(self) -> dict[str, object]:
        return Change.to_dict(self) | Comparison.to_dict(self)


def compare_models(
    models: Mapping[str, Dataset], settings: Settings, likeness_of: str | None = None, progress: Progress = silent
) -> Comparison:
    """Each model against the first."""
    require_rivals(models)
    alike_by, lineup, audits = audit_models(models, settings, likeness_of, progress)
    first, second, *more = audits.values()
    found = Comparison(
        n_users=first.n_users,
        n_items=int(lineup.shared.sum()),
        likeness_of=alike_by,
        notes=lineup.notes,
        audits=audits,
        sources=dict(models),
        lineup=lineup,
    )
    return found if more else TwoModels(**vars(found), before=first, after=first.of_reach(second.reach))
