"""Pair search for large catalogues. Each item is set against the members of the few cells that are nearest to it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array, order_by_group, starts_of
from fairviz.core.compute.factors import Factors
from fairviz.core.compute.host import BLOCK_CELLS, Host
from fairviz.core.progress import Progress, Step, silent

# Items that are searched exactly: one half to choose how wide to search, and the other to measure what that finds.
QUERIES = 2000
QUERY_PAIRS_KEPT = 400_000
LEARNING_ROUNDS = 6
ITEMS_A_CELL_TO_LEARN = 24
# The first search aims above the recall that is promised, so that it seldom needs a second.
RECALL = 0.99
AIM = 0.997


def _nearest(unit: Array, centres: Array, depth: int, progress: Progress = silent) -> Array:
    nothing = sparse.csr_array((len(unit), len(centres)), dtype=bool)
    return Host().top_items(Factors(unit, centres, nothing, np.ones(len(centres), bool)), depth, progress)[0]


@dataclass(frozen=True, eq=False)
class Cells:
    """`unit` is float32."""

    unit: Array

    @cached_property
    def centres(self) -> Array:
        """By spherical k-means on a sample."""
        random = np.random.default_rng(0)
        n_cells = math.ceil(1.5 * math.sqrt(len(self.unit)))
        sample = self.unit[random.permutation(len(self.unit))[: ITEMS_A_CELL_TO_LEARN * n_cells]]
        centres = sample[:n_cells]
        for _ in range(LEARNING_ROUNDS):
            members = np.ones(len(sample), np.float32), (_nearest(sample, centres, 1)[:, 0], np.arange(len(sample)))
            sums = sparse.csr_array(members, (len(centres), len(sample))) @ sample
            lengths = np.linalg.norm(sums, axis=1)
            centres = sums[lengths > 0] / lengths[lengths > 0, None]
        return centres

    @cached_property
    def queries(self) -> Array:
        return np.random.default_rng(1).permutation(len(self.unit))[:QUERIES]

    @cached_property
    def known(self) -> tuple[Array, Array, Array]:
        """The queries' nearest pairs, nearest first: each one's place among the queries, its other item, its cosine."""
        asking = self.unit[self.queries]
        width = BLOCK_CELLS // len(self.queries)
        least = -np.inf
        found = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
        for start in range(0, len(self.unit), width):
            block = asking @ self.unit[start : start + width].T
            places, others = np.divmod(np.flatnonzero(block > least), block.shape[1])
            is_other = self.queries[places] != others + start
            new = places[is_other], others[is_other] + start, block[places, others][is_other]
            found = np.append(found[0], new[0]), np.append(found[1], new[1]), np.append(found[2], new[2])
            if len(found[2]) > 2 * QUERY_PAIRS_KEPT:
                best = np.argpartition(-found[2], QUERY_PAIRS_KEPT)[:QUERY_PAIRS_KEPT]
                found, least = (found[0][best], found[1][best], found[2][best]), found[2][best].min()
        order = np.argsort(-found[2], kind="stable")
        return found[0][order], found[1][order], found[2][order]

    def estimate_alpha(self, n_pairs: float) -> float | None:
        """None if that is more pairs than the queries have kept."""
        place = math.ceil(n_pairs * 2 * len(self.queries) / len(self.unit))
        return max(1 - float(self.known[2][place]), 0) if place < len(self.known[2]) else None

    def sample_pairs(self, alpha: float, half: int) -> tuple[Array, Array]:
        """Within α, beyond what rounding could change."""
        places, others, cosines = self.known
        chosen = (cosines >= 1 - alpha + 1e-5) & (places % 2 == half)
        return self.queries[places[chosen]], others[chosen]

    def probes_for(self, alpha: float) -> int:
        """A pair is found if either item probes the other's own cell."""
        ends = (each[:: max(len(each) // 20_000, 1)] for each in self.sample_pairs(alpha, 0))
        depths = []
        one, other = (self.unit[items] @ self.centres.T for items in ends)
        for own, theirs in ((one, other), (other, one)):
            depths.append((own >= np.take_along_axis(own, theirs.argmax(axis=1)[:, None], 1)).sum(axis=1))
        return max(math.ceil(np.quantile(np.minimum(*depths), AIM)) if len(one) else 0, 2)

    def close_pairs(self, min_cosine: float, n_probes: int, progress: Progress) -> Iterator[tuple[Array, Array]]:
        """Blocks of pairs (first < second), each pair once."""
        probes = _nearest(self.unit, self.centres, n_probes, progress)
        homes = probes[:, 0]
        n_cells = len(self.centres)
        starts = starts_of(homes, n_cells)
        probe_starts = starts_of(probes.ravel(), n_cells)
        members = order_by_group(homes, starts)
        visitors = order_by_group(probes.ravel(), probe_starts) // n_probes
        for cell in np.flatnonzero(np.diff(starts)):
            progress(Step("Finding look-alikes", cell / n_cells))
            own = members[starts[cell] : starts[cell + 1]]
            asking = visitors[probe_starts[cell] : probe_starts[cell + 1]]
            vectors = self.unit[own]
            height = max(BLOCK_CELLS // len(own), 1)
            for start in range(0, len(asking), height):
                rows = asking[start : start + height]
                row, column = np.divmod(np.flatnonzero(self.unit[rows] @ vectors.T >= min_cosine), len(own))
                one = rows[row]
                other = own[column]
                # Where each probes the other's cell, the lower one reports the pair.
                is_kept = (one < other) | ~(probes[other] == homes[one, None]).any(axis=1)
                yield np.minimum(one, other)[is_kept].astype(np.int32), np.maximum(one, other)[is_kept].astype(np.int32)
