"""The figures that models are compared by, and a paired bootstrap over users for their differences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse, special

from fairviz.core.arrays import EMPTY, Array, kernel, slots
from fairviz.core.progress import Progress, Step
from fairviz.fairness.audit import Audit
from fairviz.fairness.metrics.disparity import breaks, lack
from fairviz.fairness.metrics.exposure import gini

OF_ACCURACY, OF_PAIRS = ("ndcg", "precision", "recall"), ("shortfall", "shortfall_share", "bias")
# These turn on items that are in a list or two. A draw can never show an unshown item, so it understates how they
# vary. They take the jackknife's error.
OF_THE_TAIL = ("gini", "items_shown")
# 1 where more is better.
SIGNS = dict.fromkeys(OF_ACCURACY, 1) | dict.fromkeys(OF_PAIRS, -1) | {"gini": -1, "items_shown": 1}
JACKKNIFE_PARTS = 100
DRAWS = 500
BLOCK_CELLS = 1_000_000
FEWEST_USERS = 5


def figures_of(audit: Audit) -> dict[str, float | None]:
    return {name: getattr(audit if hasattr(audit, name) else audit.accuracy, name, None) for name in SIGNS}


def recounter(audit: Audit, shared: Array) -> Callable[[Array], Array]:
    """A function from the times that each user is counted, a column a draw, to a row for each of `SIGNS`.

    NaN is undefined.
    """
    (users, items), pairs = slots(audit.lists), audit.pairs
    weights = np.ones(audit.k) if audit.reach.weights is None else audit.reach.weights
    worth = weights[np.nonzero(audit.lists != EMPTY)[1]] * shared[items]
    reach = sparse.csr_array((worth, (items, users)), shape=(audit.n_items, audit.n_users))
    # A pair that no one is shown is fair in every draw. The others are put in the order of memory.
    shown = np.flatnonzero(audit.coverage[pairs.first] + audit.coverage[pairs.second])
    shown = shown[np.argsort(pairs.first[shown])]
    rule = pairs.first[shown], pairs.second[shown], *audit.rule.select(shown).ratios()
    tested = np.flatnonzero(audit.dataset.relevant_counts)
    accuracy = np.empty((0, 3)) if audit.reach.user_accuracy is None else audit.reach.user_accuracy

    def recount(times: Array) -> Array:
        coverage = reach @ times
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
    shortfall, greater, violating = totals[0], totals[1], totals[2]
    for pair in range(len(first)):
        ones, others, forward, backward = coverage[first[pair]], coverage[second[pair]], to_second[pair], to_first[pair]
        for draw in range(len(ones)):
            high, low = max(ones[draw], others[draw]), min(ones[draw], others[draw])
            ratio = forward if ones[draw] > others[draw] else backward
            is_unfair = breaks(high, low, ratio)
            shortfall[draw] += lack(high, low, ratio) * is_unfair
            greater[draw] += high
            violating[draw] += is_unfair
    return totals


def standard_errors(audits: Sequence[Audit], shared: Array, progress: Progress) -> Array:
    """Of each model's difference from the first (rows), on each of `SIGNS`. All are recounted on the same users."""
    recounters, m, random = [recounter(audit, shared) for audit in audits], audits[0].n_users, np.random.default_rng(0)
    width = min(max(BLOCK_CELLS // max(m, len(shared)), 1), 100)

    def variances(n_draws: int, times_in: Callable[[int], Array], stage: str) -> Array:
        blocks = []
        for done in range(0, n_draws, width):
            progress(Step(stage, done / n_draws))
            times = np.array([times_in(draw) for draw in range(done, min(done + width, n_draws))], float).T.copy()
            blocks.append([recount(times) for recount in recounters])
        figures: Array = np.concatenate(blocks, axis=2)
        return np.ma.masked_invalid(figures - figures[0]).var(axis=2).filled(np.nan)

    drawn = variances(DRAWS, lambda _: np.bincount(random.integers(m, size=m), minlength=m), "Drawing users")
    n_parts = min(JACKKNIFE_PARTS, m)
    parts = random.permutation(m) % n_parts
    left_out = (n_parts - 1) * variances(n_parts, lambda part: parts != part, "Leaving users out")
    return np.sqrt(np.where(np.isin(list(SIGNS), OF_THE_TAIL), left_out, drawn))


def differences(audits: Mapping[str, Audit], shared: Array, progress: Progress) -> list[dict[str, object]]:
    """A row for each figure of each model after the first: its difference from the first's, with a 95% interval.

    A draw adds noise to coverage, which raises every count of unfairness, and the fairer model's most. So percentiles
    could miss the difference itself, and the draws give only its standard error.
    """
    (first, *_), rows = audits.values(), list[dict[str, object]]()
    errors, before = standard_errors(list(audits.values()), shared, progress), figures_of(first)
    for (name, audit), own_errors in zip(list(audits.items())[1:], errors[1:], strict=True):
        for (measure, after), error in zip(figures_of(audit).items(), own_errors, strict=True):
            n_users = np.count_nonzero(first.dataset.relevant_counts) if measure in OF_ACCURACY else first.n_users
            rows.append(difference_row(name, measure, before[measure], after, error, int(n_users), SIGNS[measure]))
    return rows


def difference_row(
    model: str, measure: str, before: float | None, after: float | None, error: float, n_users: int, sign: int
) -> dict[str, Any]:
    """`sign` is 1 where more is better."""
    difference, low, high = None if before is None or after is None else after - before, None, None
    if difference is not None and n_users >= FEWEST_USERS and np.isfinite(error):
        margin = float(special.stdtrit(n_users - 1, 0.975) * error)
        low, high = difference - margin, difference + margin
    found = {"before": before, "after": after, "difference": difference, "low": low, "high": high}
    return {"model": model, "measure": measure, **found, "verdict": _verdict(sign, low, high)}


def _verdict(sign: int, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "undefined"
    if low == high == 0:
        return "same"
    return "unclear" if low <= 0 <= high else "better" if low * sign > 0 else "worse"
