"""Coverage disparity (Wang and Wang, Eq. 2 and 6). Violations are decided in integers."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import EMPTY, Array, kernel
from fairviz.similarity.pairs import Pairs

_PRECISION = 10**9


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

    def of(self, chosen: Array) -> Array:
        """The numerators of the chosen pairs."""
        return self.numerators[chosen if len(self.numerators) > 1 else np.zeros_like(chosen)]


@dataclass(frozen=True)
class Violations:
    mask: Array
    count: int
    never_shown: int
    excess: float


def coverage_of(lists: Array, n_items: int) -> Array:
    """The number of lists that hold each item.

    >>> coverage_of(np.array([[0, 1], [0, -1]]), 3).tolist()
    [2, 1, 0]
    """
    return np.bincount(lists[lists != EMPTY], minlength=n_items)


def disparity(one: Array, other: Array) -> Array:
    """CD = |a − b| / max(a, b), from 0 (equal, or both unseen) to 1 (one is never shown).

    >>> disparity(np.array([9, 0, 0]), np.array([10, 0, 4])).tolist()
    [0.1, 0.0, 1.0]
    """
    return np.abs(one - other) / np.maximum(np.maximum(one, other), 1)


def find_violations(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Violations:
    """The pairs with CD > β, and the sum of CD − β over them. Equality is fair."""
    return Violations(*_violations(coverage.astype(np.int64), pairs.first, pairs.second, *tolerance))


@kernel
def _violations(
    coverage: Array, first: Array, second: Array, numerators: Array, denominator: int
) -> tuple[Array, int, int, float]:
    mask = np.empty(len(first), np.bool_)
    stride = 1 if len(numerators) > 1 else 0
    count, never_shown, excess = 0, 0, 0.0
    for pair in range(len(first)):
        one, other = coverage[first[pair]], coverage[second[pair]]
        high, low = max(one, other), min(one, other)
        over = max((high - low) * denominator - numerators[pair * stride] * high, 0)
        mask[pair] = over > 0
        count += over > 0
        never_shown += (over > 0) & (low == 0)
        excess += over / max(high, 1)
    return mask, count, never_shown, excess / denominator
