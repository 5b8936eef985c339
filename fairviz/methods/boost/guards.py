"""What Boost will not do to single pairs, whatever it would gain: widen the closest, or level a named one down."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.fairness.similarity.pairs import COPY_DISTANCE, Pairs
from fairviz.methods.limits import SLACK
from fairviz.methods.problem import Problem


class Guards(NamedTuple):
    """Rows that say: `one_signs` × the coverage of `ones` + that of `others` ≥ `levels`."""

    ones: Array
    one_signs: Array
    others: Array
    levels: Array

    def surplus(self, coverage: Array) -> Array:
        return self.one_signs * coverage[self.ones] + coverage[self.others] - self.levels

    def matrix(self, n_items: int) -> sparse.csr_array:
        values = np.column_stack([self.one_signs, np.ones(len(self.ones))]).ravel()
        items = np.column_stack([self.ones, self.others]).ravel()
        return sparse.csr_array((values, items, 2 * np.arange(len(self.ones) + 1)), (len(self.ones), n_items))

    def and_also(self, more: "Guards") -> "Guards":
        return Guards(*map(np.concatenate, zip(self, more, strict=True)))

    def room(self, coverage: Array) -> tuple[Array, Array]:
        """How far each item can move by itself, under the guards on gaps. A pair's two share its surplus."""
        low, high, surplus = np.zeros(len(coverage)), np.full(len(coverage), np.inf), self.surplus(coverage)
        np.minimum.at(high, self.ones, coverage[self.ones] + np.ceil(surplus / 2))
        np.maximum.at(low, self.others, coverage[self.others] - np.floor(surplus / 2))
        return low, high


NO_GUARDS = Guards(*[np.empty(0, np.int64)] * 4)


def never_wider(problem: Problem, n_closest: int) -> Guards:
    """All copies, and this many of the closest pairs, end at most one list further apart than they are."""
    if not n_closest:
        return NO_GUARDS

    def closest(pairs: Pairs) -> Array:
        n_pairs = max(n_closest, int(np.searchsorted(pairs.distance, COPY_DISTANCE, side="right")))
        return np.column_stack([pairs.first[:n_pairs], pairs.second[:n_pairs]])

    ends = closest(problem.all_pairs)
    if problem.pairs is not problem.all_pairs:
        ends = np.unique(np.vstack([ends, closest(problem.pairs)]), axis=0)
    ones, others = np.vstack([ends, ends[:, ::-1]]).T
    return Guards(ones, -np.ones(len(ones)), others, -1.0 - np.abs(problem.coverage[ones] - problem.coverage[others]))


def keeping_joint_reach(problem: Problem, share: float) -> Guards:
    """The two items of each pair keep this share of what they have together."""
    first, second = problem.pairs.first, problem.pairs.second
    levels = share * (problem.coverage[first] + problem.coverage[second])
    return Guards(
        first, np.ones(len(first)), second, np.ceil(levels - SLACK) if problem.baseline.weights is None else levels
    )
