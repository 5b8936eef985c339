"""Parts of a log set against each other. Fewer impressions look less fair, so all are judged at one volume."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.fairness.audit import Audit
from fairviz.fairness.logs.lots import LOTS, Lots
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.metrics.harm import harm, shortfalls
from fairviz.fairness.metrics.resampling import RISK, Draws, margin, subsamples

# The same halves serve every part, so that users who are in several count as one sample.
HALVES = subsamples(LOTS, LOTS // 2, 80)
# Halves overlap, so they say as much as this many independent units.
N_INDEPENDENT = 41
THINNINGS = 24
PAIRS_NAMED = 10


def rule_among(audit: Audit, is_counted: Array, parts: Sequence[Lots]) -> PairRule:
    """For the pairs of these items of which one was shown."""
    pairs = audit.pairs
    is_shown = sum(lots.totals for lots in parts) > np.zeros(audit.n_items)
    both_count = is_counted[pairs.first] & is_counted[pairs.second]
    chosen = np.flatnonzero(both_count & (is_shown[pairs.first] | is_shown[pairs.second]))
    if not len(chosen):
        raise InputError("No pair of look-alikes was on offer throughout, and shown. Raise α, or narrow the period.")
    rule = audit.rule.select(chosen)
    return replace(rule, pairs=replace(rule.pairs, own_reach=None))


def shortfall_share(coverage: Array, rule: PairRule) -> float:
    """0 where no look-alike is shown."""
    found = harm(np.ascontiguousarray(coverage), rule)
    return found.shortfall / (found.greater or 1)


@dataclass(frozen=True)
class Shares:
    """Each part's shortfall share at the volume of the smallest, with what its intervals need."""

    values: Array
    halved: Array
    of_thinning: Array

    @classmethod
    def of(cls, parts: Sequence[Lots], rule: PairRule) -> "Shares":
        def drawn(lots: Lots, draws: Draws) -> Array:
            return draws.figures(
                lambda times: np.array([shortfall_share(each, rule) for each in (lots.reach @ times).T])
            )

        least = min(lots.volume for lots in parts)
        thinnings = [
            subsamples(LOTS, LOTS * least / lots.volume, THINNINGS, seed) for seed, lots in enumerate(parts, 1)
        ]
        thinned = np.array([drawn(lots, draws) for lots, draws in zip(parts, thinnings, strict=True)])
        halved = np.array([drawn(lots, HALVES) for lots in parts])
        return cls(thinned.mean(axis=1), halved, thinned.var(axis=1) / THINNINGS)

    def variance(self, weights: Array) -> float:
        """Of a weighted sum of the values."""
        return float(HALVES.variance(weights @ self.halved) + weights**2 @ self.of_thinning)

    def margins(self) -> Array:
        return np.array([margin(self.variance(own), N_INDEPENDENT) for own in np.eye(len(self.values))])

    def change(self, baseline: Sequence[int], part: int, risk: float) -> dict[str, Any]:
        """Of one part from the mean of others."""
        weights = np.zeros(len(self.values))
        weights[list(baseline)] = -1 / len(baseline)
        weights[part] = 1
        before = self.values[list(baseline)].mean()
        return change_of(before, self.values[part], self.variance(weights), risk, sign=-1)


def change_of(before: float, after: float, variance: float, risk: float, *, sign: int) -> dict[str, Any]:
    """`sign` is 1 where more is better."""
    difference = after - before
    half_width = margin(variance, N_INDEPENDENT, risk)
    verdict = "no clear change"
    if abs(difference) > half_width:
        verdict = "better" if difference * sign > 0 else "worse"
    figures = {"before": before, "after": after, "difference": difference}
    figures |= {"low": difference - half_width, "high": difference + half_width}
    return {name: float(value) for name, value in figures.items()} | {"verdict": verdict}


def opened_pairs(rule: PairRule, old: sparse.csr_array, new: sparse.csr_array) -> tuple[Array, Array]:
    """The greater and the lesser item of the pairs that are unfair now, widest growth first.

    In each, the lesser item lost more of their joint reach than chance explains. Both matrices are items × lots.
    """
    pairs = rule.pairs
    then = old.sum(axis=1)
    now = new.sum(axis=1)
    growth = shortfalls(now, rule) - shortfalls(then * now.sum() / then.sum(), rule)
    chosen = np.flatnonzero((growth > 0) & (then[pairs.first] + then[pairs.second] > 0))
    ends = np.array([pairs.first[chosen], pairs.second[chosen]])
    more, less = np.where(now[ends[0]] < now[ends[1]], ends[::-1], ends)

    def lesser_part(reach: Array) -> Array:
        return reach[less] / np.maximum(reach[less] + reach[more], 1e-9)

    fall = lesser_part(then) - lesser_part(now)
    halved = HALVES.figures(lambda times: lesser_part(old @ times) - lesser_part(new @ times), n_rows=len(chosen))
    joint_then = then[more] + then[less]
    joint_now = now[more] + now[less]
    pooled = (then[less] + now[less]) / (joint_then + joint_now)
    of_a_coin = pooled * (1 - pooled) * (1 / joint_then + 1 / joint_now)
    variance = np.maximum(((halved - fall[:, None]) ** 2).mean(axis=1), of_a_coin)
    clear = np.flatnonzero(fall > margin(variance, N_INDEPENDENT, RISK / len(pairs)))
    order = clear[np.argsort(-growth[chosen][clear], kind="stable")]
    return more[order], less[order]


def pair_table(dataset: Dataset, pairs: tuple[Array, Array], before: Array, after: Array) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for prefix, items in zip(("", "other_"), pairs, strict=True):
        columns[f"{prefix}item_id"] = dataset.item_ids[items]
        columns[f"{prefix}title"] = dataset.titles[items]
        columns[f"{prefix}before"] = before[items].round(1)
        columns[f"{prefix}after"] = after[items].round(1)
    return pd.DataFrame(columns)
