"""Items that share one vector, as cold items do when they are all given the mean."""

from dataclasses import dataclass

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.text import count, examples


@dataclass(frozen=True, eq=False)
class Copies:
    """`is_first` marks one item for each vector. The others are spare."""

    is_first: Array
    n_spare: int
    n_items: int
    n_pairs: int
    largest_group: Array
    groups: Array

    @classmethod
    def of(cls, groups: Array) -> "Copies":
        """`groups` numbers each item's vector, and is -1 for an item without one."""
        numbers, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
        is_first = np.zeros(len(groups), bool)
        is_first[firsts] = True
        sizes[numbers < 0] = 1
        largest = np.flatnonzero(groups == numbers[sizes.argmax()])
        n_pairs = int((sizes * (sizes - 1) // 2).sum())
        return cls(is_first, int((sizes - 1).sum()), int(sizes[sizes > 1].sum()), n_pairs, largest, groups)

    def notes(self, titles: Array) -> tuple[str, ...]:
        if not self.n_spare:
            return ()
        return (
            f"{self.n_items:,} items have copies of the same vector, up to {len(self.largest_group):,} of one: "
            f"{examples(titles[self.largest_group], 3)}. A share of pairs counts each vector once. The "
            f"{count(self.n_pairs, 'pair')} of copies are similar at any α, and fair where neither item is shown.",
        )
