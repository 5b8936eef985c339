"""The figures that models are compared by, and a paired bootstrap over users for their differences."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import sparse, special

from fairviz.auditing.audit import Audit
from fairviz.base.arrays import EMPTY, Array, kernel, slots
from fairviz.base.progress import Progress, Step
from fairviz.metrics.disparity import breaks, lack
from fairviz.metrics.exposure import gini

# 1 where more is better.
SIGNS = {
    **dict.fromkeys(("ndcg", "precision", "recall"), 1),
    **dict.fromkeys(("shortfall", "shortfall_share", "bias", "gini"), -1),
    "items_shown": 1,
}
DRAWS = 500
BLOCK_CELLS = 1_000_000
FEWEST_USERS = 5


def figures_of(audit: Audit) -> dict[str, float | None]:
    return {name: getattr(audit if hasattr(audit, name) else audit.accuracy, name, None) for name in SIGNS}


def recounter(audit: Audit, shared: Array) -> Callable[[Array], Array]:
    """A function from the times that each user is counted, a column a draw, to a row for each of `SIGNS`.

    NaN is undefined.
    """
    exposure, (users, items), pairs = audit.exposure, slots(audit.exposure.lists), audit.pairs
    weights = np.ones(audit.k) if exposure.weights is None else exposure.weights
    worth = weights[np.nonzero(exposure.lists != EMPTY)[1]] * shared[items]
    reach = sparse.csr_array((worth, (items, users)), shape=(audit.n_items, audit.n_users))
    # A pair that no one is shown is fair in every draw. The others are put in the order of memory.
    shown = np.flatnonzero(audit.coverage[pairs.first] + audit.coverage[pairs.second])
    shown = shown[np.argsort(pairs.first[shown])]
    rule = pairs.first[shown], pairs.second[shown], audit.tolerance.select(shown).ratios
    tested = np.flatnonzero(audit.dataset.relevant_counts)
    accuracy = np.empty((0, 3)) if exposure.user_accuracy is None else exposure.user_accuracy

    def recount(times: Array) -> Array:
        coverage = reach @ times
        shortfall, greater, violating = _pair_totals(coverage, *rule)
        with np.errstate(invalid="ignore"):
            means = np.einsum("uf,ud->fd", accuracy, times[tested]) / times[tested].sum(axis=0)
            of_pairs = shortfall, shortfall / greater, violating / len(pairs)
        return np.vstack([means, *of_pairs, [gini(draw) for draw in coverage[shared].T], (coverage > 0).sum(axis=0)])

    return recount


@kernel
def _pair_totals(coverage: Array, first: Array, second: Array, ratios: Array) -> Array:
    """As `harm` and `find_violations`, but for all draws at once, which lets the loop use vector instructions."""
    totals = np.zeros((3, coverage.shape[1]))
    shortfall, greater, violating = totals[0], totals[1], totals[2]
    for pair in range(len(first)):
        ones, others, ratio = coverage[first[pair]], coverage[second[pair]], ratios[pair]
        for draw in range(len(ones)):
            high, low = max(ones[draw], others[draw]), min(ones[draw], others[draw])
            is_unfair = breaks(high, low, ratio)
            shortfall[draw] += lack(high, low, ratio) * is_unfair
            greater[draw] += high
            violating[draw] += is_unfair
    return totals


def differences(audits: Mapping[str, Audit], shared: Array, progress: Progress) -> list[dict[str, object]]:
    """A row for each figure of each model after the first: its difference from the first's, with a 95% interval.

    Every model is recounted on the same draws of users. A draw adds noise to coverage, which raises every count of
    unfairness, and the fairer model's most, so percentiles could miss the difference itself. The draws give only its
    standard error.
    """
    (first, *_), random, draws = audits.values(), np.random.default_rng(0), []
    recounters, m, before = [recounter(audit, shared) for audit in audits.values()], first.n_users, figures_of(first)
    width = min(max(BLOCK_CELLS // max(m, first.n_items), 1), 100)
    for done in range(0, DRAWS, width):
        progress(Step("Drawing users", done / DRAWS))
        counts = [np.bincount(random.integers(m, size=m), minlength=m) for _ in range(min(width, DRAWS - done))]
        times = np.array(counts, float).T.copy()
        draws.append([recount(times) for recount in recounters])
    figures, rows = np.concatenate(draws, axis=2), list[dict[str, object]]()
    for model, (name, audit) in list(enumerate(audits.items()))[1:]:
        for column, (measure, after) in enumerate(figures_of(audit).items()):
            n_users = np.count_nonzero(first.dataset.relevant_counts) if column < 3 else m
            start, drawn = before[measure], figures[model, column] - figures[0, column]
            difference = None if start is None or after is None else after - start
            low = high = None
            if difference is not None and n_users >= FEWEST_USERS:
                margin = float(special.stdtrit(n_users - 1, 0.975) * np.nanstd(drawn, ddof=1))
                low, high = difference - margin, difference + margin
            found = {"before": start, "after": after, "difference": difference, "low": low, "high": high}
            rows.append({"model": name, "measure": measure, **found, "verdict": verdict(measure, low, high)})
    return rows


def verdict(measure: str, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "undefined"
    if low == high == 0:
        return "same"
    return "unclear" if low <= 0 <= high else "better" if low * SIGNS[measure] > 0 else "worse"
