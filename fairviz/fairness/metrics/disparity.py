"""Coverage and the β rule (Wang and Wang, Eq. 2 and 6). Every verdict on a pair comes from `breaks`.

Coverage may be fractional. Where it is whole, verdicts are exact.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from fairviz.core.arrays import EMPTY, Array, kernel
from fairviz.fairness.similarity.pairs import Pairs

RANK_WEIGHTS = ("flat", "log", "geometric")
# The chance that a user looks at the next item of a list.
PATIENCE = 0.8
_PRECISION = 10**9
# Less than any whole coverage can lack, and more than rounding can add.
_MARGIN = 0.5 / _PRECISION


class Tolerance(NamedTuple):
    """The disparity allowed, as exact fractions: one numerator for all pairs, or one for each."""

    numerators: Array
    denominator: int

    @classmethod
    def constant(cls, beta: float) -> "Tolerance":
        exact = Fraction(beta).limit_denominator(_PRECISION)
        return cls(np.array([exact.numerator], np.int64), exact.denominator)

    @classmethod
    def lipschitz(cls, slope: float, distance: Array) -> "Tolerance":
        return cls(np.rint(np.minimum(slope * distance, 1) * _PRECISION).astype(np.int64), _PRECISION)

    def select(self, chosen: Array) -> "Tolerance":
        """With one numerator for each chosen pair."""
        return self._replace(numerators=self.numerators[chosen if len(self.numerators) > 1 else np.zeros_like(chosen)])

    @property
    def ratios(self) -> Array:
        """1 − β: the least that the lower coverage may be of the higher."""
        return 1 - self.numerators / self.denominator

    def broken_by(self, one: Array, other: Array) -> Array:
        return breaks(one, other, self.denominator - self.numerators, self.denominator)


@register_jitable
def lack(more: Any, less: Any, ratio: Any, scale: Any = 1) -> Any:
    """(1 − β) · more − less, times `scale`, where 1 − β is `ratio` / `scale`."""
    return ratio * more - scale * less


@register_jitable
def breaks(one: Any, other: Any, ratio: Any, scale: Any = 1) -> Any:
    """Whether CD > β. Equality is fair.

    >>> breaks(np.array([10, 10, 0.5]), np.array([9, 8, 0.45]), 0.9).tolist()
    [False, True, False]
    """
    return lack(np.maximum(one, other), np.minimum(one, other), ratio, scale) > _MARGIN * scale


@register_jitable(error_model="numpy")
def fair_range(level: Any, ratio: float) -> tuple[Any, Any]:
    """The whole coverages that are fair beside `level` run from the first of these up to the second."""
    return np.floor(level * ratio - _MARGIN + 1), (level + _MARGIN) / ratio


def least_fair_part(total: Array, ratio: Array, scale: int) -> Array:
    """The fewest of a pair's `total` lists that its lesser item may have."""
    return -(-ratio * total // (ratio + scale))


@dataclass(frozen=True)
class Violations:
    mask: Array
    count: int
    never_shown: int
    # Pairs of which neither item is shown. They count as fair.
    unseen: int
    excess: float


def rank_weights(name: str | None, k: int) -> Array | None:
    """What each place in a list is worth, or None where all count as one list.

    >>> rank_weights("log", 3).round(2).tolist(), rank_weights("geometric", 3).round(2).tolist()
    ([1.0, 0.63, 0.5], [1.0, 0.8, 0.64])
    """
    return {"log": 1 / np.log2(np.arange(k) + 2), "geometric": PATIENCE ** np.arange(k)}.get(name or "")


def coverage_of(lists: Array, n_items: int, weights: Array | None = None) -> Array:
    """The number of lists that hold each item, or the summed weights of its places.

    >>> coverage_of(np.array([[0, 1], [0, -1]]), 3).tolist()
    [2, 1, 0]
    >>> coverage_of(np.array([[0, 1], [0, -1]]), 3, np.array([1, 0.5])).tolist()
    [2.0, 0.5, 0.0]
    """
    if weights is not None:
        # Place by place, so that items with the same places have exactly the same sum.
        return np.sum([weight * coverage_of(place, n_items) for weight, place in zip(weights, lists.T, strict=True)], 0)
    return np.bincount(lists[lists != EMPTY], minlength=n_items)


def disparity(one: Array, other: Array) -> Array:
    """CD = |a − b| / max(a, b), from 0 (equal, or both unseen) to 1 (one is never shown).

    >>> disparity(np.array([9, 0, 0]), np.array([10, 0, 4])).tolist()
    [0.1, 0.0, 1.0]
    """
    return np.abs(one - other) / np.maximum(np.maximum(one, other), _MARGIN)


def find_violations(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Violations:
    """The pairs with CD > β, and the sum of CD − β over them."""
    return Violations(*_violations(coverage, pairs.first, pairs.second, *tolerance))


@kernel
def _violations(
    coverage: Array, first: Array, second: Array, numerators: Array, denominator: int
) -> tuple[Array, int, int, int, float]:
    mask = np.empty(len(first), np.bool_)
    stride = 1 if len(numerators) > 1 else 0
    count, never_shown, unseen, excess = 0, 0, 0, 0.0
    for pair in range(len(first)):
        one, other = coverage[first[pair]], coverage[second[pair]]
        high, low, ratio = max(one, other), min(one, other), denominator - numerators[pair * stride]
        mask[pair] = unfair = breaks(one, other, ratio, denominator)
        count += unfair
        never_shown += unfair & (low == 0)
        unseen += high == 0
        excess += unfair * lack(high, low, ratio, denominator) / max(high, _MARGIN)
    return mask, count, never_shown, unseen, excess / denominator
