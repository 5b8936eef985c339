"""A merit, and the bounds on how much better it shows one item to be than its look-alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fairviz.core.arrays import Array
from fairviz.core.memo import kept
from fairviz.fairness.similarity.pairs import Pairs

NONE, DEMAND, RATING, CLICKS = "none", "demand", "rating", "clicks"
# Before a column's name, where that is also one of the words above.
COLUMN_PREFIX = "column:"
CONFIDENCE = 0.95


class Bounds(NamedTuple):
    """On the second's merit over the first's, and on the reverse. None is above 1, as merit only relaxes the rule."""

    to_second: Array
    to_first: Array


@dataclass(frozen=True, eq=False)
class Merit:
    """A number for each item, or NaN. It is exact, unless it is a share of `trials`."""

    name: str
    values: Array
    trials: Array | None = None
    is_column: bool = False
    # What a reader must know of how it was read.
    remark: str = ""

    def upper(self, ones: Array, others: Array) -> Array:
        """The one-sided 95% bound on the merit of `others` over that of `ones`. Without evidence it is infinite.

        Each share has a Jeffreys interval, and the two are joined on the log scale by MOVER (Zou and Donner, 2008).

        >>> Merit("exact", np.array([4, 1, np.nan])).upper(np.array([0, 1, 0]), np.array([1, 0, 2])).tolist()
        [0.25, 4.0, inf]
        """
        middle, down, up = self._intervals
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.where(middle[others] == middle[ones], 1, middle[others] / middle[ones])
        bound = ratio if self.trials is None else ratio * np.exp(np.sqrt(up[others] ** 2 + down[ones] ** 2))
        return np.where(np.isnan(bound), np.inf, bound)

    def of_pairs(self, ones: Array, others: Array) -> tuple[Array, Array]:
        """The two values that a verdict sets side by side."""
        return self.values[ones], self.values[others]

    def details(self) -> dict[str, object]:
        """What an audit's JSON says of how it was estimated."""
        return {}

    @cached_property
    def _intervals(self) -> tuple[Array, Array, Array]:
        if self.trials is None:
            return self.values, np.empty(0), np.empty(0)
        shape = self.values * self.trials + 0.5, (1 - self.values) * self.trials + 0.5
        low, middle, high = (special.betaincinv(*shape, level) for level in (1 - CONFIDENCE, 0.5, CONFIDENCE))
        return middle, np.log(middle / low), np.log(high / middle)

    @kept(2)
    def bounds(self, pairs: Pairs) -> tuple[Bounds, Bounds]:
        """The low and the high ones. β plays no part, so moving it costs nothing here."""
        forward = self.upper(pairs.first, pairs.second)
        backward = self.upper(pairs.second, pairs.first)
        high = Bounds(np.minimum(forward, 1), np.minimum(backward, 1))
        low = (1 / np.maximum(reverse, 1) for reverse in (backward, forward))
        return Bounds(*map(np.minimum, low, high)), high


@dataclass(frozen=True, eq=False)
class Demand(Merit):
    """Counts of interactions, which past exposure has made."""

    def upper(self, ones: Array, others: Array) -> Array:
        """The odds of the 95th percentile of Beta(others + 1, ones). Each pair of counts is worked out once."""
        levels, places, known = self._table
        ones, others = np.broadcast_arrays(places[ones], places[others])
        is_new = np.isnan(known[ones, others])
        rows, columns = np.divmod(np.unique(ones[is_new] * len(levels) + others[is_new]), len(levels))
        share = special.betaincinv(levels[columns] + 1, levels[rows], CONFIDENCE)
        known[rows, columns] = np.where(
            np.isnan(share) | (levels[rows] == 0), np.inf, share / np.maximum(1 - share, 1e-300)
        )
        return known[ones, others]

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        levels, places = np.unique(self.values, return_inverse=True)
        return levels, places, np.full((len(levels), len(levels)), np.nan)
