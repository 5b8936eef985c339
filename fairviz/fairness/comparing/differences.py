"""The figures that models are compared by, and a paired bootstrap over users for their differences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fairviz.core.arrays import Array, kernel
from fairviz.core.progress import Progress
from fairviz.fairness.audit import Audit
from fairviz.fairness.metrics.disparity import breaks, lack
from fairviz.fairness.metrics.exposure import gini
from fairviz.fairness.metrics.resampling import RISK, Draws, bootstrap, jackknife, margin

OF_ACCURACY = ("ndcg", "precision", "recall")
OF_PAIRS = ("shortfall", "shortfall_share", "bias")
# These turn on items that are in a list or two. A draw can never show an unshown item, so it understates how they
# vary. They take the jackknife's error.
OF_THE_TAIL = ("gini", "items_shown")
# 1 where more is better.
SIGNS = dict.fromkeys(OF_ACCURACY, 1) | dict.fromkeys(OF_PAIRS, -1) | {"gini": -1, "items_shown": 1}
JACKKNIFE_PARTS = 100
DRAWS = 500
FEWEST_USERS = 5


def figures_of(audit: Audit) -> dict[str, float | None]:
    return {name: getattr(audit if hasattr(audit, name) else audit.accuracy, name, None) for name in SIGNS}


def recounter(audit: Audit, shared: Array) -> Callable[[Array], Array]:
    """A function from the times that each user is counted, a column a draw, to a row for each of `SIGNS`.

    NaN is undefined.
    """
    pairs = audit.pairs
    traffic = audit.reach.traffic
    # A pair that no one is shown is fair in every draw. The others are put in the order of memory.
    shown = np.flatnonzero(audit.coverage[pairs.first] + audit.coverage[pairs.second])
    shown = shown[np.argsort(pairs.first[shown])]
    rule = pairs.first[shown], pairs.second[shown], *audit.rule.select(shown).ratios()
    tested = np.flatnonzero(audit.dataset.relevant_counts)
    accuracy = np.empty((0, 3)) if audit.reach.user_accuracy is None else audit.reach.user_accuracy

    def recount(times: Array) -> Array:
        if traffic is not None:
            times = times * traffic[:, None]
        coverage = audit.reach.by_user @ times
        shortfall, greater, violating = _pair_totals(coverage, *rule)
        with np.errstate(invalid="ignore"):
            means = np.einsum("uf,ud->fd", accuracy, times[tested]) / times[tested].sum(axis=0)
            of_pairs = shortfall, shortfall / greater, violating / len(pairs)
        return np.vstack([means, *of_pairs, [gini(draw) for draw in coverage[shared].T], (coverage > 0).sum(axis=0)])

    return recount


@kernel
def _pair_totals(coverage: Array, first: Array, second: Array, to_second: Array, to_first: Array) -> Array:
    """As `harm` and `find_violations`, but for all draws at once, which lets the loop use vector instructions."""
    totals = np.zeros((3, coverage.shape[1]))
    shortfall = totals[0]
    greater = totals[1]
    violating = totals[2]
    for pair in range(len(first)):
        ones = coverage[first[pair]]
        others = coverage[second[pair]]
        forward = to_second[pair]
        backward = to_first[pair]
        for draw in range(len(ones)):
            high = max(ones[draw], others[draw])
            low = min(ones[draw], others[draw])
            ratio = forward if ones[draw] > others[draw] else backward
            is_unfair = breaks(high, low, ratio)
            shortfall[draw] += lack(high, low, ratio) * is_unfair
            greater[draw] += high
            violating[draw] += is_unfair
    return totals


def variances(audits: Sequence[Audit], shared: Array, progress: Progress) -> Array:
    """Of each model's difference from the first (rows), on each of `SIGNS`. All are recounted on the same users."""
    recounters = [recounter(audit, shared) for audit in audits]

    def from_first(times: Array) -> Array:
        figures = np.array([recount(times) for recount in recounters])
        return figures - figures[0]

    def by(draws: Draws) -> Array:
        return draws.variance(draws.figures(from_first, progress, n_rows=len(shared)))

    n_users = audits[0].n_users
    drawn = by(bootstrap(n_users, DRAWS))
    left_out = by(jackknife(n_users, JACKKNIFE_PARTS))
    return np.where(np.isin(list(SIGNS), OF_THE_TAIL), left_out, drawn)


def differences(audits: Mapping[str, Audit], shared: Array, progress: Progress) -> list[dict[str, object]]:
    """A row for each figure of each model after the first: its difference from the first's, with a 95% interval.

    A draw adds noise to coverage, which raises every count of unfairness, and the fairer model's most. So percentiles
    could miss the difference itself, and the draws give only its standard error.
    """
    first_name, *others = audits
    first = audits[first_name]
    before = figures_of(first)
    n_tested = int(np.count_nonzero(first.dataset.relevant_counts))
    rows = []
    for name, own_variances in zip(others, variances(list(audits.values()), shared, progress)[1:], strict=True):
        for (measure, after), variance in zip(figures_of(audits[name]).items(), own_variances, strict=True):
            n_users = n_tested if measure in OF_ACCURACY else first.n_users
            rows.append(difference_row(name, measure, before[measure], after, variance, n_users, SIGNS[measure]))
    return rows


def difference_row(
    model: str,
    measure: str,
    before: float | None,
    after: float | None,
    variance: float,
    n_users: int,
    sign: int,
    risk: float = RISK,
) -> dict[str, Any]:
    """`sign` is 1 where more is better."""
    difference = None if before is None or after is None else after - before
    low = high = None
    is_measurable = n_users >= FEWEST_USERS and np.isfinite(variance)
    if difference is not None and is_measurable:
        half_width = float(margin(variance, n_users, risk))
        low = difference - half_width
        high = difference + half_width
    found = {"before": before, "after": after, "difference": difference, "low": low, "high": high}
    return {"model": model, "measure": measure, **found, "verdict": _verdict(sign, low, high)}


def _verdict(sign: int, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "undefined"
    if low == high == 0:
        return "same"
    return "unclear" if low <= 0 <= high else "better" if low * sign > 0 else "worse"
