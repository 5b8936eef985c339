"""A log's shortfall share, period by period. Fewer impressions look less fair, so all are judged at one volume."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from fairviz.core import limits
from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.schema import REQUEST_ID, USER_ID
from fairviz.core.table import count, examples
from fairviz.core.times import DAY
from fairviz.fairness.audit import Audit
from fairviz.fairness.logs.counting import rows_in, weighted_rows
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.metrics.harm import harm, shortfalls
from fairviz.fairness.reach import Reach

PERIOD_DAYS = {"day": 1, "week": 7, "month": 30}
# Users, else requests, else rows are dealt into this many lots, which are what is sampled.
LOTS, HALVES, THINNINGS = 128, 80, 24
# The last period is judged more strictly, since a gate does that every week.
RISK, ALARM_RISK = 0.05, 0.01
# A period is too quiet to judge below this share of the usual one's impressions, or with fewer lots than this.
QUIET, FEWEST_LOTS = 0.1, 25
# An item is taken for new if it would have had this many impressions before its first, at its later rate.
MISSED_IF_NEW = 10
PAIRS_NAMED = 10


@dataclass(frozen=True, eq=False)
class Timeline:
    """The result of `fairviz.compare(data, every=…)`. The keys of `to_dict` are attributes too, with rows as tables."""

    every: str
    periods: pd.DataFrame
    # Of the last period's shortfall share from the mean of the earlier ones: before, after, low, high and verdict.
    change: dict[str, Any]
    pairs_opened: pd.DataFrame
    notes: tuple[str, ...]
    audit: Audit = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        return {
            "every": self.every,
            "periods": self.periods.to_dict("records"),
            "change": self.change,
            "n_pairs_opened": len(self.pairs_opened),
            "pairs_opened": self.pairs_opened.head(PAIRS_NAMED).to_dict("records"),
            "notes": list(self.notes),
        }


@kept(2)
def _periods(reach: Reach, every: str) -> tuple[dict[str, sparse.csr_array], dict[str, int], tuple[str, ...]]:
    """By each period's first day: its reach, as items × lots, and its impressions."""
    assert reach.log is not None and every in PERIOD_DAYS
    log = reach.log.during(None, None, "--every")
    n_periods = (log.span().stop - log.span().start) // (PERIOD_DAYS[every] * DAY)
    limits.require_within(n_periods, limits.PERIODS, f"{every}s", log.source, "Narrow it with --from and --until.")
    unit = f"coalesce({USER_ID}::VARCHAR, {REQUEST_ID}::VARCHAR, number::VARCHAR)"
    number = "0" if USER_ID in log.has and REQUEST_ID in log.has else "row_number() OVER ()"
    found = (
        weighted_rows(log, reach.k, reach.rank_weight)
        .fetch(
            f"SELECT date_trunc('{every}', make_timestamp(time))::DATE AS start, item, "
            f"(hash({unit}) % {LOTS})::INT AS lot, "
            f"sum(weight)::DOUBLE AS reach, count(*) AS n FROM (SELECT *, {number} AS number FROM {{rows}}) "
            "WHERE weight > 0 GROUP BY ALL"
        )
        .to_pandas(date_as_object=False)
    )
    items, by_start, sizes = rows_in(reach.dataset, log), {}, {}
    for start, rows in found.groupby("start"):
        cells = items[rows["item"].to_numpy()], rows["lot"].to_numpy()
        by_start[str(start.date())] = sparse.csr_array((rows["reach"].to_numpy(), cells), (reach.dataset.n_items, LOTS))
        sizes[str(start.date())] = int(rows["n"].sum())
    usual = np.median([*sizes.values()])
    quiet = [
        day for day, lots in by_start.items() if sizes[day] < QUIET * usual or len(set(lots.indices)) < FEWEST_LOTS
    ]
    note = f"Too quiet to judge, and left out: {count(len(quiet), every)}, from {examples(quiet)}."
    notes = (*(each for each in log.notes if each not in reach.notes), *[note] * bool(quiet))
    if len(kept_lots := {day: lots for day, lots in by_start.items() if day not in quiet}) < 2:
        raise InputError(
            f"{log.source} holds {count(len(kept_lots), every)} with enough impressions, and a comparison takes two. "
            "Choose a shorter period with --every, or a longer log."
        )
    return kept_lots, sizes, notes


def _volume(lots: sparse.csr_array) -> float:
    """The independent impressions that would be as noisy. Showing one user the same list again adds none."""
    totals, by_lot = lots.sum(axis=1), lots.sum(axis=0)
    shares = totals / totals.sum()
    noise = (lots.data**2).sum() - 2 * (shares @ lots) @ by_lot + (shares @ shares) * (by_lot @ by_lot)
    return float(totals.sum() ** 2 / max(noise, 0.1 * totals.sum()))


def _new_items(totals: Array) -> Array:
    """`totals` is periods × items. Without dates, an item that is listed late looks like one that was starved."""
    before = np.append(0, totals.sum(axis=1).cumsum())[(totals > 0).argmax(axis=0)]
    return totals.sum(axis=0) * before / (totals.sum() - before) >= MISSED_IF_NEW


def _steady_rule(audit: Audit, totals: Array) -> tuple[PairRule, tuple[str, ...]]:
    """For the pairs whose items were on offer throughout, and of which one was shown."""
    pairs, windows = audit.pairs, audit.reach.windows
    is_out = windows.is_partial if windows else _new_items(totals)
    is_shown = totals.sum(axis=0) > 0
    chosen = ~is_out[pairs.first] & ~is_out[pairs.second] & (is_shown[pairs.first] | is_shown[pairs.second])
    if not chosen.any():
        raise InputError("No pair of look-alikes was on offer throughout, and shown. Raise α, or narrow the period.")
    rule = audit.rule.select(np.flatnonzero(chosen))
    why = "came or went" if windows else "first appear after the start, and so seem newly listed"
    note = f"Left out, {count(int(is_out.sum()), 'item')} that {why}: {examples(audit.dataset.item_ids[is_out], 3)}."
    return replace(rule, pairs=replace(rule.pairs, own_reach=None)), (note,) * bool(is_out.any())


@kept(2)
def timeline_of(audit: Audit, every: str) -> Timeline:
    if audit.reach.log is None:
        raise InputError("--every follows a log through time. Give impressions, and leave out --reach lists.")
    by_start, sizes, notes = _periods(audit.reach, every)
    periods = list(by_start.values())
    rule, left_out = _steady_rule(audit, np.array([lots.sum(axis=1) for lots in periods]))
    random, volumes = np.random.default_rng(0), np.array([_volume(lots) for lots in periods])

    def draw(n_draws: int, n_lots: int) -> Array:
        return random.permuted(np.tile(np.arange(LOTS) < n_lots, (n_draws, 1)), axis=1)

    def shares(lots: sparse.csr_array, draws: Array) -> Array:
        harms = (harm(lots @ chosen, rule) for chosen in draws)
        return np.array([each.shortfall / (each.greater or 1) for each in harms])

    # The same halves serve every period, so that users who return count as one sample.
    halves, kept_lots = draw(HALVES, LOTS // 2), np.maximum(np.rint(LOTS * volumes.min() / volumes), 1).astype(int)
    thinned = np.array([shares(lots, draw(THINNINGS, n)) for lots, n in zip(periods, kept_lots, strict=True)])
    halved, values = np.array([shares(lots, halves) for lots in periods]), thinned.mean(axis=1)
    of_thinning, quantile = thinned.var(axis=1) / THINNINGS, special.stdtrit(HALVES / 2, 1 - RISK / 2)
    margins = quantile * np.sqrt(halved.var(axis=1) + of_thinning)
    table = {"start": list(by_start), "impressions": [sizes[day] for day in by_start], "shortfall_share": values}
    table |= {"low": (values - margins).clip(0), "high": values + margins}
    table["shortfall_share_as_logged"] = [shares(lots, draw(1, LOTS))[0] for lots in periods]

    contrast = np.append(np.full(len(periods) - 1, -1 / (len(periods) - 1)), 1)
    rise, margin = (
        contrast @ values,
        special.stdtrit(HALVES / 2, 1 - ALARM_RISK / 2)
        * np.sqrt((contrast @ halved).var() + contrast**2 @ of_thinning),
    )
    ends = {
        "before": values[-1] - rise,
        "after": values[-1],
        "difference": rise,
        "low": rise - margin,
        "high": rise + margin,
    }
    verdict = "worse" if rise > margin else "better" if rise < -margin else "no clear change"
    change = {name: float(value) for name, value in ends.items()} | {"verdict": verdict}
    opened = _opened(audit, rule, sum(periods[1:-1], periods[0]), periods[-1], len(periods) - 1, halves)
    return Timeline(every, pd.DataFrame(table), change, opened, (*audit.notes, *notes, *left_out), audit)


def _opened(
    audit: Audit, rule: PairRule, earlier: sparse.csr_array, last: sparse.csr_array, n_earlier: int, halves: Array
) -> pd.DataFrame:
    """The pairs that are unfair now, and whose lesser item lost more of their joint reach than chance explains."""
    pairs, then, now = rule.pairs, earlier.sum(axis=1), last.sum(axis=1)
    growth = shortfalls(now, rule) - shortfalls(then * now.sum() / then.sum(), rule)
    chosen = np.flatnonzero((growth > 0) & (then[pairs.first] + then[pairs.second] > 0))
    is_swapped = now[pairs.first[chosen]] < now[pairs.second[chosen]]
    ends = np.array([pairs.first[chosen], pairs.second[chosen]])
    more, less = np.where(is_swapped, ends[::-1], ends)

    def fall(old: Array, new: Array) -> Array:
        return np.subtract(*(each[less] / np.maximum(each[less] + each[more], 1e-9) for each in (old, new)))

    whole, joint = fall(then, now), (then[more] + then[less], now[more] + now[less])
    variance = sum((fall(earlier @ half, last @ half) - whole) ** 2 for half in halves) / HALVES
    pooled = (then[less] + now[less]) / sum(joint)
    variance = np.maximum(variance, pooled * (1 - pooled) * (1 / joint[0] + 1 / joint[1]))
    is_clear = whole > -special.stdtrit(HALVES / 2, RISK / 2 / len(pairs)) * np.sqrt(variance)
    order = np.flatnonzero(is_clear)[np.argsort(-growth[chosen][is_clear], kind="stable")]
    columns = dict[str, Any]()
    for prefix, items in (("", more[order]), ("other_", less[order])):
        columns |= {f"{prefix}item_id": audit.dataset.item_ids[items], f"{prefix}title": audit.dataset.titles[items]}
        columns |= {f"{prefix}before": (then[items] / n_earlier).round(1), f"{prefix}after": now[items].round(1)}
    return pd.DataFrame(columns)
