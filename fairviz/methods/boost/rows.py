"""Linear conditions on the items' coverage."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array, positions_in_group
from fairviz.methods.limits import SLACK


class Rows(NamedTuple):
    """They say: `matrix` @ coverage ≥ `levels`."""

    matrix: sparse.csr_array
    levels: Array

    @classmethod
    def none(cls, n_items: int) -> "Rows":
        return cls(sparse.csr_array((0, n_items)), np.empty(0))

    @classmethod
    def of_two(cls, ones: Array, sign: float, others: Array, levels: Array, n_items: int) -> "Rows":
        """`sign` × the coverage of `ones` + that of `others` ≥ `levels`."""
        values = np.tile([sign, 1.0], len(ones))
        items = np.column_stack([ones, others]).ravel()
        starts = 2 * np.arange(len(ones) + 1)
        return cls(sparse.csr_array((values, items, starts), (len(ones), n_items)), levels)

    def and_also(self, more: "Rows") -> "Rows":
        return Rows(sparse.vstack([self.matrix, more.matrix], "csr", float), np.append(self.levels, more.levels))

    def surplus(self, coverage: Array) -> Array:
        return self.matrix @ coverage - self.levels

    def room(self, coverage: Array) -> tuple[Array, Array]:
        """How far each item can move by itself, in whole lists. A row's items, with signs ±1, share its surplus."""
        sizes = np.diff(self.matrix.indptr)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        items = self.matrix.indices
        surplus = np.floor(self.surplus(coverage) + SLACK)[rows]
        shares = np.ceil((surplus - positions_in_group(rows, len(sizes))) / sizes[rows])
        is_added = self.matrix.data > 0
        low = np.zeros(len(coverage))
        high = np.full(len(coverage), np.inf)
        np.maximum.at(low, items[is_added], (coverage[items] - shares)[is_added])
        np.minimum.at(high, items[~is_added], (coverage[items] + shares)[~is_added])
        return low, high
