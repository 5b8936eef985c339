"""A log's shortfall share, period by period, and its last period against the earlier ones."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core import limits
from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.log import Log
from fairviz.core.memo import kept
from fairviz.core.text import count, examples
from fairviz.core.times import DAY, day_of
from fairviz.fairness.audit import Audit
from fairviz.fairness.logs.contrast import PAIRS_NAMED, Shares, opened_pairs, pair_table, rule_among, shortfall_share
from fairviz.fairness.logs.dealing import dealt
from fairviz.fairness.logs.lots import Lots
from fairviz.fairness.reach import Reach
from fairviz.fairness.unjudged import MOST_UNJUDGED, can_be_paired

PERIOD_DAYS = {"day": 1, "week": 7, "month": 30}
# The last period is judged strictly, since a gate does that every week.
ALARM_RISK = 0.01
# A period is too quiet to judge below this share of the usual one's impressions.
QUIET = 0.1
# An item is taken for new if it would have had this many impressions before its first, at its later rate.
MISSED_IF_NEW = 10
# The last period is not judged if items that came or went hold more of the look-alikes' reach in it than this.
MOST_LEFT_OUT = 0.25
NOT_JUDGED = "not judged"


@dataclass(frozen=True, eq=False)
class Timeline:
    """The result of `fairviz.compare(data, every=…)`. The keys of `to_dict` are attributes too, with rows as tables."""

    every: str
    periods: pd.DataFrame
    # Of the last period's shortfall share from the mean of the usual earlier ones: before, after, low, high, verdict.
    change: dict[str, Any]
    pairs_opened: pd.DataFrame
    # Why the change says too little of the log's last period. Empty if that was judged.
    why_not_judged: str
    notes: tuple[str, ...]
    audit: Audit = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        return {
            "every": self.every,
            "periods": self.periods.to_dict("records"),
            "change": self.change,
            "why_not_judged": self.why_not_judged,
            "n_pairs_opened": len(self.pairs_opened),
            "pairs_opened": self.pairs_opened.head(PAIRS_NAMED).to_dict("records"),
            "notes": list(self.notes),
        }


@kept(2)
def timeline_of(audit: Audit, every: str) -> Timeline:
    log, by_start = _periods(audit.reach, every)
    quiet = _quiet(by_start)
    judged = {start: lots for start, lots in by_start.items() if start not in quiet}
    if len(judged) < 2:
        raise InputError(
            f"{log.source} holds {count(len(judged), every)} with enough impressions, and a comparison takes two. "
            "Choose a shorter period with --every, or a longer log."
        )
    parts = list(judged.values())
    is_left_out = _came_or_went(audit.reach, parts)
    rule = rule_among(audit, ~is_left_out, parts)
    shares = Shares.of(parts, rule)
    is_bad = _bad_periods(shares)
    usual = np.flatnonzero(~is_bad[:-1]).tolist()
    change = shares.change(usual, len(parts) - 1, ALARM_RISK)
    why_not_judged = _why_not_judged(audit, every, by_start, quiet, is_left_out)
    has_no_verdict = why_not_judged and (change["verdict"] != "worse" or max(by_start) in quiet)
    if has_no_verdict:
        change["verdict"] = NOT_JUDGED

    days, lengths = np.transpose([_days_in(log, start, every) for start in judged])
    margins = shares.margins()
    periods = pd.DataFrame(
        {
            "start": list(judged),
            "impressions": [lots.size for lots in parts],
            "shortfall_share": shares.values,
            "low": (shares.values - margins).clip(0),
            "high": shares.values + margins,
            "shortfall_share_as_logged": [shortfall_share(lots.totals, rule) for lots in parts],
            "days": days,
            "is_part": days < lengths,
            "is_bad": is_bad,
        }
    )
    earlier = sum((parts[place].reach for place in usual[1:]), parts[usual[0]].reach)
    # Both are at the rate of one whole period.
    before = earlier.sum(axis=1) * lengths[-1] / days[usual].sum()
    after = parts[-1].totals * lengths[-1] / days[-1]
    opened = pair_table(audit.dataset, opened_pairs(rule, earlier, parts[-1].reach), before, after)
    notes = [*audit.notes, *(note for note in log.notes if note not in audit.notes)]
    if quiet:
        notes.append(f"Too quiet to judge, and left out: {count(len(quiet), every)}, from {examples(quiet)}.")
    if is_left_out.any():
        why = "came or went" if audit.reach.windows else "first appear after the start, and so seem newly listed"
        ids = audit.dataset.item_ids[is_left_out]
        notes.append(f"Left out, {count(len(ids), 'item')} that {why}: {examples(ids, 3)}.")
    return Timeline(every, periods, change, opened, why_not_judged, tuple(notes), audit)


@kept(2)
def _periods(reach: Reach, every: str) -> tuple[Log, dict[str, Lots]]:
    """The dated rows, and their lots by each period's first day."""
    if reach.log is None:
        raise InputError("--every follows a log through time. Give impressions, and leave out --reach lists.")
    log = reach.log.during(None, None, "--every")
    span = log.span()
    n_periods = (span.stop - span.start) // (PERIOD_DAYS[every] * DAY)
    limits.require_within(n_periods, limits.PERIODS, f"{every}s", log.source, "Narrow it with --from and --until.")
    by_time = dealt(reach, log, f"date_trunc('{every}', make_timestamp(time))::DATE")
    return log, {start[: len("2026-03-17")]: lots for start, lots in by_time.items()}


def _quiet(by_start: dict[str, Lots]) -> list[str]:
    usual = np.median([lots.size for lots in by_start.values()])
    return [start for start, lots in by_start.items() if lots.size < QUIET * usual or lots.is_too_small]


def _days_in(log: Log, start: str, every: str) -> tuple[int, int]:
    """The days of this period that the log covers, and all of its days."""
    first = pd.Timestamp(start)
    length = first.days_in_month if every == "month" else PERIOD_DAYS[every]
    span = log.span()
    log_first, log_last = (pd.Timestamp(day_of(time)) for time in (span.start, span.stop - 1))
    last = first + pd.Timedelta(days=length - 1)
    return (min(last, log_last) - max(first, log_first)).days + 1, length


def _came_or_went(reach: Reach, parts: list[Lots]) -> Array:
    """Without dates, an item that is listed late looks like one that was starved."""
    if reach.windows:
        return reach.windows.is_partial
    totals = np.array([lots.totals for lots in parts])
    first_period = (totals > 0).argmax(axis=0)
    before = np.append(0, totals.sum(axis=1).cumsum())[first_period]
    return totals.sum(axis=0) * before / (totals.sum() - before) >= MISSED_IF_NEW


def _bad_periods(shares: Shares) -> Array:
    """The earlier ones that are clearly worse than the typical half. They would flatter the last."""
    n_periods = len(shares.values)
    is_bad = np.zeros(n_periods, bool)
    if n_periods < 3:
        return is_bad
    by_distance = np.argsort(np.abs(shares.values - np.median(shares.values)), kind="stable")
    typical = by_distance[: n_periods // 2 + 1].tolist()
    for period in range(n_periods - 1):
        if period not in typical:
            is_bad[period] = shares.change(typical, period, ALARM_RISK / n_periods)["verdict"] == "worse"
    return is_bad


def _why_not_judged(audit: Audit, every: str, by_start: dict[str, Lots], quiet: list[str], is_left_out: Array) -> str:
    start = max(by_start)
    last = by_start[start]
    if start in quiet:
        return f"The last {every}, from {start}, has only {count(last.size, 'impression')}: too few to judge."
    unknown = last.share_on(~can_be_paired(audit))
    if unknown > MOST_UNJUDGED:
        return f"In the last {every}, {unknown:.1%} of the impressions are of an item without a vector."
    paired = last.totals * (audit.all_pairs.per_item() > 0)
    if not paired.any():
        return f"In the last {every}, no item with a look-alike is shown."
    left_out = paired[is_left_out].sum() / paired.sum()
    if left_out > MOST_LEFT_OUT:
        return (
            f"In the last {every}, {left_out:.0%} of the look-alikes' impressions are of items that came or went. "
            "Begin after they came, with --from."
        )
    return ""
