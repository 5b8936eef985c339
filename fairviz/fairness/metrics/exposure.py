"""The nine exposure measures studied by Rampisela et al. (TORS 2024), original and corrected.

m users have k of n items each, which makes S = km slots; q, r = divmod(S, n). `_ori` is a measure as first
published. `_our` is the authors' correction: the same measure, rescaled to the range that lists of this
shape can reach, in the same direction. `docs/measures.md` has the formulas.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array
from fairviz.fairness.metrics.accuracy import discounts
from fairviz.fairness.metrics.disparity import PATIENCE, PairRule, find_violations

KEYS = (
    *("Jain_ori", "Jain_our", "QF_ori", "QF_our", "Ent_ori", "Ent_def", "Ent_our", "Gini_ori", "Gini_our"),
    *("Gini-w_ori", "Gini-w_our", "FSat_ori", "FSat_our", "VoCD_ori", "II-D_ori", "AI-D_ori"),
)


@dataclass(frozen=True)
class Range:
    """The ends that lists of this shape can reach. An end that is not `exact` is only a bound."""

    unfairest: float
    fairest: float
    exact: bool = True

    def rescaled(self, values: Array | float) -> Array:
        """From 0 to 1, in the measure's own direction."""
        low, high = sorted((self.unfairest, self.fairest))
        return np.clip((values - low) / (high - low), 0.0, 1.0)


@dataclass(frozen=True)
class Measures:
    """`values` holds every key, None where undefined; `reasons` says why. Both are public."""

    values: Mapping[str, float | None]
    reasons: Mapping[str, str]
    n_users: int
    n_items: int
    k: int
    ranges: Mapping[str, Range] = field(repr=False)
    items_shown: int = field(repr=False)
    notes: tuple[str, ...] = ()

    def __getitem__(self, key: str) -> float | None:
        return self.values[key]

    def to_dict(self) -> dict[str, object]:
        return {**self.values, "reasons": dict(self.reasons), "notes": list(self.notes)}


def gini(values: Array) -> float:
    """Σ (2j − n − 1) y_j / (n Σ y) over ascending y. 0 is equal shares; near 1, one item takes all.

    >>> gini(np.array([0, 0, 0, 4]))
    0.75
    """
    n = len(values)
    total = values.sum()
    return float(((2.0 * np.arange(1, n + 1) - n - 1) * np.sort(values)).sum() / (n * total)) if total else 0.0


def entropy(coverage: Array) -> float:
    """−Σ p log_n p over the items that are shown. From 0 to 1; higher is fairer.

    >>> entropy(np.array([2, 2, 0, 0]))
    0.5
    """
    shares = coverage[coverage > 0] / coverage.sum()
    return float(-(shares * np.log(shares)).sum() / math.log(len(coverage))) + 0.0


def jain(coverage: Array) -> float:
    """S² / (n Σ c²). From 1/n to 1; higher is fairer.

    >>> round(jain(np.array([2, 1, 1])), 2)
    0.89
    """
    return float(coverage.sum()) ** 2 / (len(coverage) * float(np.square(coverage, dtype=float).sum()))


def vocd(coverage: Array, rule: PairRule | None = None) -> float | None:
    """The mean of max(CD − β, 0) over similar pairs of shown items. From 0 to 1; lower is fairer.

    Without a rule, every pair counts and β is 0, as in the authors' setting.

    >>> vocd(np.array([2, 1, 0]))
    0.5
    """
    if rule is None:
        shown = np.sort(coverage[coverage > 0])
        if len(shown) < 2:
            return None
        return float(1 - (np.cumsum(shown)[:-1] / shown[1:]).sum() / math.comb(len(shown), 2))
    both = np.flatnonzero(np.minimum(*rule.pairs.reach_in(coverage)) > 0)
    if not len(both):
        return None
    return find_violations(coverage, rule.select(both)).excess / len(both)


def achievable_ranges(m: int, n: int, k: int) -> dict[str, Range]:
    """The closed-form ends of each measure, for m full lists of k of n items."""
    total = m * k
    q, r = divmod(total, n)
    even = np.full(n, q) + (np.arange(n) < r)
    ranks = np.arange(1, k + 1)
    weights = discounts(k)
    weights /= n * weights.sum()
    sparse_slots = total <= n
    rotates = m % n == 0
    fairest_weighted = float(((n - (2 * ranks - 1) * m) * weights).sum()) if sparse_slots else 0.0
    attention = PATIENCE ** np.arange(k)
    squares = float((attention**2).sum())
    target = float(attention.sum()) / n
    constant = squares / n - target**2
    known = sparse_slots or rotates
    return {
        "Jain": Range(k / n, jain(even)),
        "QF": Range(k / n, min(total, n) / n),
        "Ent": Range(math.log(k, n), entropy(even)),
        "Gini": Range(1 - k / n, r * (n - r) / (n * total)),
        "Gini-w": Range(float(((n + 1 - 2 * ranks) * weights).sum()), fairest_weighted, known),
        "FSat": Range(-(-(n + r) // (m - q + 1)) / n if q else 1.0, 1.0),
        "VoCD": Range((m - 1) / m, 0.0, exact=False),
        "II-D": Range(constant, constant),
        "AI-D": Range(constant, squares / (n * m) - target**2 if sparse_slots else 0.0, known),
    }


def exposure_measures(lists: Array, n_items: int, rule: PairRule | None = None) -> Measures:
    """All nine, in time and memory linear in the slots. `rule` gives VoCD its α and β."""
    is_filled = lists != EMPTY
    items = lists[is_filled]
    places = np.nonzero(is_filled)[1]
    slots = sparse.coo_array((np.ones(len(items), np.int64), (items, places)), (n_items, lists.shape[1]))
    return measures_of_slots(slots, len(lists), rule)


def measures_of_slots(slots: sparse.coo_array, m: int, rule: PairRule | None) -> Measures:
    """`slots` says how often each item is in each place, over `m` lists."""
    n = slots.shape[0]
    k = int(slots.col.max(initial=-1)) + 1
    coverage = slots.sum(axis=1)
    shown = int(np.count_nonzero(coverage))
    if n < 2 or k == 0:
        reason = "The measures need two items in the catalogue, and one in a list."
        return Measures(dict.fromkeys(KEYS), dict.fromkeys(KEYS, reason), m, n, k, {}, shown)

    values = _originals(slots, m, k, coverage) | {"VoCD_ori": vocd(coverage, rule)}
    reasons = {}
    notes = []
    if shown < n:
        reasons["Ent_ori"] = f"{n - shown:,} of {n:,} items are never shown, and log 0 is undefined."
    if values["VoCD_ori"] is None:
        reasons["VoCD_ori"] = "No two shown items count as similar."
    corrected_keys = [key for key in KEYS if key.endswith("_our")]
    short = m - int(slots.sum(axis=0)[:k].min())
    if short:
        ranges = {}
        reason = f"{short:,} of {m:,} lists are shorter than {k}, and the correction needs lists of one length."
        reasons |= dict.fromkeys(corrected_keys, reason)
        notes.append("Lists differ in length, so the original measures count the slots that are filled.")
    else:
        ranges = achievable_ranges(m, n, k)
        for key in corrected_keys:
            reason = _why_no_correction(key, m, n, k)
            if reason:
                reasons[key] = reason
            else:
                values[key] = _corrected(key.removesuffix("_our"), values, ranges, m * k < n, k / n)
    if k < slots.shape[1]:
        notes.append(f"No list is longer than {k}, so the measures use k = {k}.")
    final = {key: None if key in reasons else values[key] for key in KEYS}
    return Measures(final, reasons, m, n, k, ranges, shown, tuple(notes))


def _originals(slots: sparse.coo_array, m: int, k: int, coverage: Array) -> dict[str, float | None]:
    n = len(coverage)
    items = slots.row
    ranks = slots.col
    filled = slots.sum(axis=0)[:k] / m
    attention = PATIENCE ** np.arange(k)
    target = attention.sum() / n
    attended = np.bincount(items, slots.data * attention[ranks], n) / m
    return {
        "Jain_ori": jain(coverage),
        "QF_ori": float(np.count_nonzero(coverage) / n),
        "Ent_ori": entropy(coverage),
        "Ent_def": entropy(coverage),
        "Gini_ori": gini(coverage),
        "Gini-w_ori": gini(np.bincount(items, slots.data * discounts(k)[ranks], n)),
        "FSat_ori": float(np.mean(coverage >= coverage.sum() // n)),
        "II-D_ori": float((filled @ attention**2) / n - 2 * target * attended.mean() + target**2),
        "AI-D_ori": float(np.mean((attended - target) ** 2)),
    }


def _why_no_correction(key: str, m: int, n: int, k: int) -> str:
    all_lists_score_alike = k == n and not (key == "Gini-w_our" and m >= 2)
    if all_lists_score_alike:
        return "Every list holds the whole catalogue, so the fairest and unfairest lists are the same."
    if m == 1 and key != "FSat_our":
        return "With one user, the fairest and unfairest lists are the same."
    return ""


def _corrected(
    name: str, values: Mapping[str, float | None], ranges: Mapping[str, Range], few_slots: bool, same_lists: float
) -> float:
    value = values[f"{name}_ori"]
    assert value is not None
    if name == "FSat":
        # The authors scale from the score of identical lists. Other lists can score lower, giving below 0.
        return 1.0 if few_slots else (value - same_lists) / (1 - same_lists)
    return float(ranges[name].rescaled(value))
