"""Each group's reach over that of its look-alike rivals, at equal merit.

An item is set against the mean of its rivals, so one with many counts no more than one with few. Merits enter as in
Mantel and Haenszel's ratio: each side's reach is weighted by the other's share of their joint merit.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels
from fairviz.fairness.merit.merit import Merit
from fairviz.fairness.metrics.resampling import jackknife, margin
from fairviz.fairness.reach import Reach
from fairviz.fairness.similarity.pairs import Pairs

PARTS = 60
# Added to both sides, so that rivals who are never shown give a large ratio and not an endless one.
HALF = 0.5
# With fewer items that have a rival, a group has no interval, and is not compared with others.
FEWEST_ITEMS = 3


class Rivalries(NamedTuple):
    """A row for each pair and each group that only one of its items is in. `own` is that item."""

    group: Array
    own: Array
    rival: Array
    # What the row adds to the top and to the bottom of its group's ratio.
    top: Array
    bottom: Array


def rivalries(reach: Reach, pairs: Pairs, members: sparse.csr_array, merit: Merit | None) -> Rivalries:
    """`members` is items × groups. A pair without evidence of merit says nothing of equal merit, and is left out."""
    ones = np.append(pairs.first, pairs.second)
    others = np.append(pairs.second, pairs.first)
    rows, group = (members[ones] > members[others]).nonzero()
    own = ones[rows]
    rival = others[rows]
    own_share = np.full(len(own), 0.5)
    if merit is not None:
        own_merit, rivals_merit = merit.of_pairs(own, rival)
        with np.errstate(invalid="ignore"):
            own_share = own_merit / (own_merit + rivals_merit)
    is_known = np.isfinite(own_share)
    group, own, rival, own_share = (each[is_known] for each in (group, own, rival, own_share))
    _, cases, n_rivals = np.unique(group.astype(np.int64) << 32 | own, return_inverse=True, return_counts=True)
    own_reach, rivals_reach = reach.beside(own, rival)
    weights = 2 / n_rivals[cases]
    return Rivalries(group, own, rival, weights * own_reach * (1 - own_share), weights * rivals_reach * own_share)


def log_ratios(tops: sparse.csr_array, bottoms: sparse.csr_array, times: Array) -> Array:
    return np.log((tops @ times + HALF) / (bottoms @ times + HALF))


def with_intervals(logs: Array, variances: Array, n_units: Array) -> dict[str, Array]:
    """From ratios on the log scale."""
    half_width = np.where(n_units >= FEWEST_ITEMS, margin(variances, np.maximum(n_units, 2)), np.nan)
    return {"ratio": np.exp(logs), "low": np.exp(logs - half_width), "high": np.exp(logs + half_width)}


def advantages(found: Rivalries, labels: Labels) -> pd.DataFrame:
    """A row for each group that has a rival. Intervals are over items, which differ far more than chance explains."""
    n_items, n_groups = labels.members.shape

    def by_group(values: Array) -> sparse.csr_array:
        return sparse.csr_array((values, (found.group, np.arange(len(values)))), (n_groups, len(values)))

    def distinct(items: Array) -> Array:
        return np.bincount(np.unique(found.group.astype(np.int64) << 32 | items) >> 32, minlength=n_groups)

    tops = by_group(found.top)
    bottoms = by_group(found.bottom)
    draws = jackknife(n_items, PARTS)
    drawn = draws.figures(
        lambda times: log_ratios(tops, bottoms, times[found.own] * times[found.rival]), n_rows=len(found.own)
    )
    top = tops.sum(axis=1)
    bottom = bottoms.sum(axis=1)
    variances = np.maximum(draws.variance(drawn), 1 / (top + HALF) + 1 / (bottom + HALF))
    n_own = distinct(found.own)
    table = pd.DataFrame(
        {
            "group": labels.names,
            **with_intervals(log_ratios(tops, bottoms, np.ones(len(found.own))), variances, n_own),
            "n_items": n_own,
            "n_rivals": distinct(found.rival),
            "n_pairs": np.bincount(found.group, minlength=n_groups),
        }
    )
    return table[top + bottom > 0]
