"""Pair search where only the items of one group can be alike. Each group is searched by itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairviz.core.arrays import Array

# Up to this size, measuring every pair is quicker than a matrix product for the group.
SMALL = 24
PAIRS_A_BLOCK = 1_000_000
Search = Callable[[Array], Iterator[tuple[Array, Array]]]


@dataclass(frozen=True, eq=False)
class Blocks:
    """`groups` has a number from 0 for each row."""

    groups: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.groups).astype(np.int64)

    @cached_property
    def _members(self) -> Array:
        return np.argsort(self.groups, kind="stable").astype(np.int32)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def total(self) -> int:
        return int((self.sizes * (self.sizes - 1) // 2).sum())

    def draw(self, n_pairs: int) -> tuple[Array, Array]:
        """Evenly among the pairs that share a group."""
        random = np.random.default_rng(0)
        weights = self.sizes * (self.sizes - 1) / 2
        groups = np.sort(random.choice(len(weights), n_pairs, p=weights / weights.sum()))
        one = random.integers(self.sizes[groups])
        other = (one + 1 + random.integers(self.sizes[groups] - 1)) % self.sizes[groups]
        return self._members[self._starts[groups] + one], self._members[self._starts[groups] + other]

    def candidates(self, search: Search | None = None) -> Iterator[tuple[Array, Array]]:
        """Blocks of pairs (first < second): all of them, or in a large group those that `search` finds."""
        for size in np.unique(self.sizes[self.sizes > 1]).tolist():
            members = self._members[self._starts[self.sizes == size, None] + np.arange(size)]
            if search is None or size <= SMALL:
                first, second = np.triu_indices(size, 1)
                for part in np.array_split(members, len(members) * len(first) // PAIRS_A_BLOCK + 1):
                    yield part[:, first].ravel(), part[:, second].ravel()
                continue
            for rows in members:
                for first, second in search(rows):
                    yield rows[first], rows[second]
