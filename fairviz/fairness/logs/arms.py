"""The arms of an A/B test, each against the baseline. They share no users, so they are treated as periods are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.blanks import BLANKS
from fairviz.core.errors import InputError
from fairviz.core.log import MOST_LABELS, Log
from fairviz.core.memo import kept
from fairviz.core.schema import CLICKED, POSITION
from fairviz.core.text import count, examples
from fairviz.fairness.audit import Audit
from fairviz.fairness.logs.contrast import (
    HALVES,
    PAIRS_NAMED,
    Shares,
    change_of,
    opened_pairs,
    pair_table,
    rule_among,
    shortfall_share,
)
from fairviz.fairness.logs.dealing import dealt
from fairviz.fairness.logs.lots import FEWEST_LOTS, Lots
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.metrics.harm import left_short
from fairviz.fairness.metrics.resampling import RISK
from fairviz.fairness.reach import Reach
from fairviz.fairness.unjudged import can_be_paired

CONTROL = "control"
ARM_MEASURES = ("shortfall", "clicks", "lesser_clicks")


@dataclass(frozen=True, eq=False)
class Arms:
    """The result of `fairviz.compare(data, arms=…)`. The keys of `to_dict` are attributes too, with rows as tables."""

    baseline: str
    # What clicks are counted for: each "user", or each "impression".
    clicks_per: str
    arms: pd.DataFrame
    # For each arm but the baseline, and each measure: before, after, difference, low, high and verdict.
    differences: list[dict[str, Any]]
    pairs_closed: pd.DataFrame
    pairs_opened: pd.DataFrame
    users_in_several: int
    notes: tuple[str, ...]
    audit: Audit = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        found: dict[str, object] = {"baseline": self.baseline, "clicks_per": self.clicks_per}
        found["arms"] = self.arms.astype(object).where(self.arms.notna(), None).to_dict("records")
        found["differences"] = self.differences
        for name, pairs in (("pairs_closed", self.pairs_closed), ("pairs_opened", self.pairs_opened)):
            found[f"n_{name}"] = len(pairs)
            found[name] = pairs.head(PAIRS_NAMED).to_dict("records")
        return found | {"users_in_several": self.users_in_several, "notes": list(self.notes)}


@kept(2)
def arms_by_column(audit: Audit, column: str) -> Arms:
    log = audit.reach.log
    if log is None:
        raise InputError("--arms splits a log. Give impressions, and leave out --reach lists.")
    arms, notes = _split(audit.reach, log, column)
    return _compared(audit, arms, CLICKED in log.has, notes)


def arms_of_logs(audit: Audit, logs: Mapping[str, Log]) -> Arms:
    """On the catalogue and the pairs of the audit."""
    arms = {}
    for name, log in logs.items():
        if audit.k:
            log.require(POSITION, "A comparison with a log that has positions")
        (arms[name],) = dealt(_as_long_as(audit, log), log, "0", with_users=True).values()
    return _compared(audit, arms, all(CLICKED in log.has for log in logs.values()), [])


def _as_long_as(audit: Audit, log: Log) -> Reach:
    """Every place of each log counts, unless k was given."""
    return Reach(audit.dataset, audit.coverage, audit.settings.k or log.n_places, audit.reach.rank_weight)


@kept(2)
def _split(reach: Reach, log: Log, column: str) -> tuple[dict[str, Lots], list[str]]:
    by_value = dealt(reach, log, log.label(column), with_users=True)
    parts = {name: lots for name, lots in by_value.items() if name not in BLANKS}
    if not 2 <= len(parts) <= MOST_LABELS:
        raise InputError(
            f"{log.source}: '{column}' holds {count(len(parts), 'value')} ({examples(parts)}), and a test has from 2 "
            f"to {MOST_LABELS} arms."
        )
    notes = []
    n_counted = int(log.tally.n[log.tally.place < max(reach.k, 1)].sum())
    n_blank = n_counted - sum(lots.size for lots in parts.values())
    if n_blank:
        notes.append(f"Left out for a blank {column}: {count(n_blank, 'impression')}.")
    return parts, notes


def _n_in_several(parts: list[Lots]) -> int:
    named = [lots.users for lots in parts if lots.users is not None]
    if not named:
        return 0
    users = pd.Series(np.concatenate(named))
    return int(users[users.duplicated()].nunique())


def _baseline(arms: Mapping[str, Lots]) -> str:
    named = [name for name in arms if name.casefold() == CONTROL]
    return named[0] if named else max(arms, key=lambda name: arms[name].size)


def _compared(audit: Audit, arms: Mapping[str, Lots], has_clicks: bool, notes: list[str]) -> Arms:
    for name, arm in arms.items():
        if arm.is_too_small:
            raise InputError(f"The arm '{name[:40]}' is too small to judge: it takes some {FEWEST_LOTS + 5} users.")
    baseline = _baseline(arms)
    arms = {baseline: arms[baseline], **arms}
    parts = list(arms.values())
    windows = audit.reach.windows
    rule = rule_among(audit, ~windows.is_partial if windows else np.ones(audit.n_items, bool), parts)
    shares = Shares.of(parts, rule)
    users = [lots.users_by_lot for lots in parts if lots.users_by_lot is not None]
    has_users = len(users) == len(parts)
    units = users if has_users else [lots.impressions for lots in parts]
    clicks = _clicks(parts, rule) if has_clicks else {}
    risk = RISK / (len(arms) - 1)

    differences = []
    closed: list[pd.DataFrame] = []
    opened: list[pd.DataFrame] = []
    for place, name in list(enumerate(arms))[1:]:
        differences.append({"arm": name, "measure": "shortfall", **shares.change([0], place, risk)})
        for measure, by_lot in clicks.items():
            change = _change_of_rate(by_lot[0], units[0], by_lot[place], units[place], risk)
            differences.append({"arm": name, "measure": measure, **change})
        # At the size of the baseline.
        reach = parts[0].totals, parts[place].totals * parts[0].size / parts[place].size
        for tables, (old, new) in ((opened, (0, place)), (closed, (place, 0))):
            pairs = opened_pairs(rule, parts[old].reach, parts[new].reach)
            tables.append(pair_table(audit.dataset, pairs, *reach).assign(arm=name))

    is_unjudged = ~can_be_paired(audit)
    margins = shares.margins()
    table = {
        "arm": list(arms),
        "users": pd.array([None if lots.users is None else len(lots.users) for lots in parts], "Int64"),
        "impressions": [lots.size for lots in parts],
        "shortfall_share": shares.values,
        "low": (shares.values - margins).clip(0),
        "high": shares.values + margins,
        "shortfall_share_as_logged": [shortfall_share(lots.totals, rule) for lots in parts],
        "share_without_vector": [lots.share_on(is_unjudged) for lots in parts],
        "share_with_look_alike": [lots.share_on(audit.all_pairs.per_item() > 0) for lots in parts],
    }
    n_shared = _n_in_several(parts)
    if n_shared:
        notes = [f"{count(n_shared, 'user')} in more than one arm, which blurs any difference.", *notes]
    return Arms(
        baseline=baseline,
        clicks_per="user" if has_users else "impression",
        arms=pd.DataFrame(table),
        differences=differences,
        pairs_closed=pd.concat(closed, ignore_index=True),
        pairs_opened=pd.concat(opened, ignore_index=True),
        users_in_several=n_shared,
        notes=(*notes, *audit.notes),
        audit=audit,
    )


def _clicks(parts: list[Lots], rule: PairRule) -> dict[str, list[Array]]:
    """By measure, each arm's clicks by lot.

    The lesser items are those of all arms together. Chosen in one arm, they would rise in the others by chance.
    """
    together = np.sum([lots.totals for lots in parts], axis=0)
    is_lesser = left_short(together, rule).sum(axis=0) > 0
    return {
        "clicks": [lots.all_clicks for lots in parts],
        "lesser_clicks": [is_lesser.astype(float) @ lots.clicks for lots in parts],
    }


def _change_of_rate(old: Array, old_units: Array, new: Array, new_units: Array, risk: float) -> dict[str, Any]:
    """Each has a number for each lot."""
    with np.errstate(invalid="ignore", divide="ignore"):
        halved = HALVES.figures(lambda times: (new @ times) / (new_units @ times) - (old @ times) / (old_units @ times))
    before = old.sum() / old_units.sum()
    after = new.sum() / new_units.sum()
    return change_of(before, after, float(HALVES.variance(halved)), risk, sign=1)
