"""Coverage and the β rule (Wang and Wang, Eq. 2 and 6). Every verdict on a pair comes from `breaks`.

Coverage may be fractional. Where it is whole, verdicts are exact.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numba.extending import register_jitable

from fairviz.core.arrays import EMPTY, Array, fixed, kernel
from fairviz.core.memo import seal
from fairviz.fairness.similarity.pairs import Pairs

RANK_WEIGHTS = ("flat", "log", "geometric")
# The chance that a user looks at the next item of a list.
PATIENCE = 0.8
_PRECISION = 10**9
# Less than any whole coverage can lack, and more than rounding can add.
_MARGIN = 0.5 / _PRECISION


@dataclass(frozen=True, eq=False)
class PairRule:
    """What the lesser item of each pair is due, as an exact share of the greater's reach. In the paper it is 1 − β.

    Each direction has its own numerators over `scale`: one for all pairs, or one for each.
    """

    pairs: Pairs
    to_second: Array
    to_first: Array
    scale: int

    def __post_init__(self) -> None:
        seal(self)

    @classmethod
    def constant(cls, pairs: Pairs, beta: float) -> "PairRule":
        due = 1 - Fraction(beta).limit_denominator(_PRECISION)
        numerators = np.array([due.numerator], np.int64)
        return cls(pairs, numerators, numerators, due.denominator)

    @classmethod
    def lipschitz(cls, pairs: Pairs, slope: float) -> "PairRule":
        dues = _PRECISION - np.rint(np.minimum(slope * pairs.distance, 1) * _PRECISION).astype(np.int64)
        return cls(pairs, dues, dues, _PRECISION)

    def relaxed(self, to_second: Array, to_first: Array) -> "PairRule":
        """With each due times a ratio of merits, from 0 to 1. It is rounded down, so that equality stays fair."""
        if to_second.min(initial=1) == to_first.min(initial=1) == 1:
            return self
        finer = _PRECISION // self.scale
        dues = ((self.to_second, to_second), (self.to_first, to_first))
        forward, backward = ((finer * due * ratios + 1e-6).astype(np.int64) for due, ratios in dues)
        return PairRule(self.pairs, forward, backward, finer * self.scale)

    @cached_property
    def is_even(self) -> bool:
        """Whether both items of each pair are due the same, as in the paper."""
        return np.array_equal(self.to_second, self.to_first)

    def select(self, chosen: Array | slice) -> "PairRule":
        dues = (due if len(due) == 1 else due[chosen] for due in (self.to_second, self.to_first))
        return PairRule(self.pairs.select(chosen, self.pairs.alpha), next(dues), next(dues), self.scale)

    def ratios(self) -> tuple[Array, Array]:
        """Of each pair: the share of the first's reach that the second is due, and the reverse."""
        to_second, to_first = (np.broadcast_to(due, len(self.pairs)) for due in (self.to_second, self.to_first))
        return to_second / self.scale, to_first / self.scale

    def broken_by(self, of_first: Array, of_second: Array) -> Array:
        return breaks(of_first, of_second, np.where(of_first > of_second, self.to_second, self.to_first), self.scale)

    def arrays(self, coverage: Array) -> tuple[Array, Array, Array, Array, Array, int]:
        """For compiled loops, which unsigned items spare the test for negative indices."""
        levels, *ends = self.pairs.levels(coverage)
        first, second = (end.astype(np.int32, copy=False).view(np.uint32) for end in ends)
        return fixed(levels), fixed(first), fixed(second), self.to_second, self.to_first, self.scale


@register_jitable
def due_of(pair: int, of_first: Any, of_second: Any, to_second: Array, to_first: Array) -> Any:
    """The numerator that binds, which is that of the pair's lesser item."""
    row = pair if len(to_second) > 1 else 0
    forward = to_second[row]
    backward = to_first[row]
    return forward if of_first > of_second else backward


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


@register_jitable
def least_fair_part(total: Any, ratio: Any, scale: int) -> Any:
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


def coverage_of(lists: Array, n_items: int, weights: Array | None = None, traffic: Array | None = None) -> Array:
    """The number of lists that hold each item, or the summed weights of its places. A list counts `traffic` times.

    >>> coverage_of(np.array([[0, 1], [0, -1]]), 3).tolist()
    [2, 1, 0]
    >>> coverage_of(np.array([[0, 1], [0, -1]]), 3, np.array([1, 0.5])).tolist()
    [2.0, 0.5, 0.0]
    >>> coverage_of(np.array([[0, 1], [0, -1]]), 3, traffic=np.array([5, 2])).tolist()
    [7, 5, 0]
    """
    if weights is not None:
        # Place by place, so that items with the same places have exactly the same sum.
        by_place = [coverage_of(place[:, None], n_items, traffic=traffic) for place in lists.T]
        return np.sum(weights[:, None] * by_place, axis=0)
    if traffic is not None:
        users, places = np.nonzero(lists != EMPTY)
        return np.bincount(lists[users, places], traffic[users], n_items).round(12).astype(traffic.dtype)
    return np.bincount(lists[lists != EMPTY], minlength=n_items)


def disparity(one: Array, other: Array) -> Array:
    """CD = |a − b| / max(a, b), from 0 (equal, or both unseen) to 1 (one is never shown).

    >>> disparity(np.array([9, 0, 0]), np.array([10, 0, 4])).tolist()
    [0.1, 0.0, 1.0]
    """
    return np.abs(one - other) / np.maximum(np.maximum(one, other), _MARGIN)


def find_violations(coverage: Array, rule: PairRule) -> Violations:
    """The pairs with CD > β, and the sum of CD − β over them."""
    return Violations(*_violations(*rule.arrays(coverage)))


@kernel
def _violations(
    coverage: Array, first: Array, second: Array, to_second: Array, to_first: Array, scale: int
) -> tuple[Array, int, int, int, float]:
    mask = np.empty(len(first), np.bool_)
    count = 0
    never_shown = 0
    unseen = 0
    excess = 0.0
    for pair in range(len(first)):
        one, other = coverage[first[pair]], coverage[second[pair]]
        high = max(one, other)
        low = min(one, other)
        ratio = due_of(pair, one, other, to_second, to_first)
        mask[pair] = unfair = breaks(one, other, ratio, scale)
        count += unfair
        never_shown += unfair & (low == 0)
        unseen += high == 0
        excess += unfair * lack(high, low, ratio, scale) / max(high, _MARGIN)
    return mask, count, never_shown, unseen, excess / scale
