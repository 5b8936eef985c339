"""Both sides of one audit, or of one change of lists."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairviz.core.column_groups import Labels, UnclearGroups, column_named, item_columns, item_labels
from fairviz.core.memo import kept
from fairviz.core.text import count, examples
from fairviz.core.user_groups import MEANINGS, user_column, user_columns, user_labels
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.favouring.own import Advantage
from fairviz.fairness.grouping.items import LEAST_ITEMS, item_groups, who_loses_to_whom
from fairviz.fairness.grouping.users import LEAST_USERS, user_groups
from fairviz.fairness.metrics.resampling import RISK
from fairviz.fairness.reach import Reach

# Either side can give the headline, so each takes half of the risk.
SIDE_RISK = RISK / 2


@dataclass(frozen=True, eq=False)
class Groups:
    """The result of `fairviz.groups`. The keys of `to_dict` are attributes too, with the rows as tables."""

    group_by: str | None
    user_group_by: str | None
    item_groups: pd.DataFrame = field(repr=False)
    user_groups: pd.DataFrame = field(repr=False)
    notes: tuple[str, ...]
    # Internal.
    before: Audit = field(repr=False)
    result: Change | None = field(repr=False)
    # Public. Of the group that was named as the platform's own.
    advantage: Advantage | None = field(default=None, repr=False)

    @property
    def method(self) -> str | None:
        return None if self.result is None else self.result.method

    def shortfall_between(self) -> list[pd.DataFrame]:
        """Before, and after if there is a change. Items without a label are no group, and would drown the rest."""
        if self.group_by is None or not self.before.violating_pairs or self.item_groups["missing"].all():
            return []
        labels = item_labels(self.before.dataset, self.group_by)
        return who_loses_to_whom(labels, self.before, self.result.after if self.result else None)

    def to_dict(self) -> dict[str, Any]:
        keys = ("group_by", "user_group_by", "method")
        tables = {"item_groups": self.item_groups, "user_groups": self.user_groups}
        rows = {
            key: table.astype(object).where(table.notna(), None).to_dict("records") for key, table in tables.items()
        }
        found = {key: getattr(self, key) for key in keys} | rows
        return found | {"advantage": self.advantage and self.advantage.to_dict(), "notes": list(self.notes)}


def find_groups(
    subject: Audit | Change, group_by: str | None = None, user_group_by: str | None = None, *, users: bool = True
) -> Groups:
    """A column that is not named is the likeliest, unless the run's floors or `across` name one for the items."""
    before, result = (subject, None) if isinstance(subject, Audit) else (subject.before, subject)
    dataset = before.dataset
    items = pd.DataFrame()
    of_users = pd.DataFrame()
    named = group_by or (result.options.get("group_by") if result else None) or before.settings.across
    group_by = named or next(iter(item_columns(dataset)), None)
    user_group_by = user_group_by or next(iter(user_columns(dataset)), None)
    notes = ["There are no item groups: add a column such as brand to the items table."]
    try:
        if group_by is not None:
            group_by = column_named(dataset.items, group_by, "item")
            labels = item_labels(dataset, group_by)
            items = item_groups(labels, before, result.after if result else None, SIDE_RISK)
            notes = _notes(items, labels, group_by, "item", LEAST_ITEMS)
            if dataset.rules.blocked.any():
                notes.append("Blocked items are left out of their groups.")
    except UnclearGroups as question:
        # A column that nobody asked for must not stop a report.
        if named:
            raise
        group_by = None
        notes = [str(question)]
    if not users:
        user_group_by = None
    elif before.reach.log:
        user_group_by = None
        notes.append("A log gives no accuracy, so there are no user groups. --audience audits one group's impressions.")
    elif user_group_by is None:
        notes.append("There are no user groups: add a users table, or train.")
    else:
        user_group_by = user_column(dataset, user_group_by)
        labels = user_labels(dataset, user_group_by)
        of_users = _user_groups(result or before.reach, user_group_by).copy()
        notes += [] if user_group_by in dataset.users else [MEANINGS[user_group_by]]
        notes += _notes(of_users, labels, user_group_by, "user", LEAST_USERS)
        notes += [] if before.accuracy else ["There is no test data, so the accuracy of user groups is unknown."]
    return Groups(
        group_by,
        user_group_by,
        items,
        of_users,
        tuple(dict.fromkeys([*before.notes, *(result.notes if result else ()), *notes])),
        before,
        result,
    )


@kept(4)
def _user_groups(subject: Reach | Change, column: str) -> pd.DataFrame:
    """The bootstrap is the dearest step. As things are, α and β play no part in it."""
    reach, result = (subject, None) if isinstance(subject, Reach) else (subject.before.reach, subject)
    return user_groups(user_labels(reach.dataset, column), reach, result, SIDE_RISK)


def _notes(rows: pd.DataFrame, labels: Labels, column: str, noun: str, least: int) -> list[str]:
    missing = int(rows["size"][rows["missing"]].sum())
    small = int((rows["small"] & ~rows["missing"]).sum())
    several = int((labels.members.sum(axis=1) > 1).sum())
    twins = labels.near_twins()
    notes = {
        f"Some values of {column} differ only in spelling, and count apart: {examples(twins, 4)}.": len(twins),
        f"{column} is missing for {count(missing, noun)}, shown as one row.": missing,
        f"By {column}, {count(small, 'group')} of under {least} {noun}s: too small to judge, and marked so.": small,
        f"{column} has several values for {count(several, noun)}. Each counts in full in all of its groups.": several,
    }
    return [note for note, amount in notes.items() if amount]
