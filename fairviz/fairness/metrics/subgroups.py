"""Figures for many groups at once, and whether one of them is more than noise.

`members` is a sparse rows × groups matrix. A row may be in several groups.
"""

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.fairness.metrics.resampling import RISK, bootstrap, margin

DRAWS = 400
# Chernoff's bound holds at every tilt, so a grid only makes it a little looser. In standard deviations.
TILTS = np.geomspace(1e-3, 1e2, 64)


def chance_of_total(values: Array, members: sparse.csr_array) -> Array:
    """For each group, at most this chance that as many rows, drawn at random, have so high a total.

    It is Chernoff's bound, which holds for any values, however skewed, and for draws without replacement.

    >>> members = sparse.csr_array([[True, False]] * 10 + [[False, True]] * 10)
    >>> chance_of_total(np.array([1] * 10 + [0] * 10), members).round(4).tolist()
    [0.001, 1.0]
    """
    if not len(values) or np.ptp(values) == 0:
        return np.ones(members.shape[1])
    standard = (values - values.mean()) / values.std()
    (levels, counts) = np.unique(standard, return_counts=True)
    sizes = members.sum(axis=0)
    totals = members.T @ standard
    exponents = np.zeros(len(sizes))
    for tilt in TILTS:
        # A high total for the group is a low one for the rest, which gives the tighter bound for a large group.
        for n_rows, side in ((sizes, tilt * levels), (len(values) - sizes, -tilt * levels)):
            cumulant = side.max() + np.log(np.exp(side - side.max()) @ counts / len(values))
            exponents = np.minimum(exponents, n_rows * cumulant - tilt * totals)
    return np.exp(exponents)


def stand_out(values: Array, members: sparse.csr_array, judged: Array, risk: float) -> Array:
    """A mask of the `judged` groups whose total is high. Random labels mark any with a chance of at most `risk`."""
    return judged & (chance_of_total(values, members) * judged.sum() <= risk)


def ratios(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


def ratio_margins(tops: Array, bottoms: Array, members: sparse.csr_array, judged: Array) -> Array:
    """Half the width of an interval for Σ top / Σ bottom, for each figure (a row of both) and judged group.

    It is a bootstrap's standard error times Student's t, with Bonferroni's correction: a figure's intervals hold
    together at 95%. Percentiles so far out would need hundreds of draws for each group. A row's top and bottom are
    drawn together, so a change is paired. NaN where the draws do not vary, or one has nothing to divide by.
    """
    chosen = members[:, judged].T
    terms = sparse.vstack([chosen * values for values in (*tops, *bottoms)], format="csr")
    terms.eliminate_zeros()
    draws = bootstrap(members.shape[0], DRAWS)
    drawn = draws.figures(lambda times: ratios(*np.split(terms @ times, 2)))
    variances = draws.variance(drawn)
    is_telling = ~np.isnan(drawn).any(axis=1) & (variances > 1e-24)
    variances = np.where(is_telling, variances, np.nan).reshape(len(tops), -1)
    margins = np.full((len(tops), len(judged)), np.nan)
    margins[:, judged] = margin(variances, chosen.sum(axis=1), RISK / max(judged.sum(), 1))
    return margins
