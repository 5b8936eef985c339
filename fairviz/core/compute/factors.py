"""A users × items score matrix, held as its two factors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array


class Survey(NamedTuple):
    """What one pass over all scores keeps.

    For each user, the best items with their scores, and `knots`: the scores at a few ranks. For each item, its
    `fans`: the users who rank it highest.
    """

    best: Array
    scores: Array
    knots: Array
    fans: Array


@dataclass(frozen=True)
class Factors:
    """score = users @ items.T, for the `offered` items that the user has not `seen`."""

    users: Array
    items: Array
    seen: sparse.csr_array
    offered: Array

    def choices(self) -> Array:
        """How many items each user could be offered."""
        return int(self.offered.sum()) - (self.seen @ self.offered.astype(np.int64))

    def seen_in(self, start: int, stop: int) -> tuple[Array, Array]:
        """The seen cells of a block of users, with rows counted from `start`."""
        bounds = self.seen.indptr[start : stop + 1]
        rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        return rows, self.seen.indices[bounds[0] : bounds[-1]]
