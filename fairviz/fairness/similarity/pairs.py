"""α-similar pairs. They are found once and sorted by distance, so that any smaller α is a prefix."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairviz.core import limits
from fairviz.core.arrays import Array, kernel, order_by_group, row_product, starts_of, unit_rows
from fairviz.core.compute.device import backend, explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.memo import kept, seal
from fairviz.core.progress import Progress, Step, silent
from fairviz.fairness.similarity.blocks import Blocks
from fairviz.fairness.similarity.catalogue import NO_GROUP, groups_of
from fairviz.fairness.similarity.cells import RECALL, Cells
from fairviz.fairness.similarity.copies import Copies

# The search runs in float32 with this slack; what it finds is measured again in float64.
SEARCH_SLACK = 1e-4
# Up to this many items, an exact search takes under half a minute on two cores.
EXACT_ITEMS = 150_000
SAMPLE_PAIRS = 2_000_000
BLOCK_SIDE = 32
FEW_BLOCKS = 200
# Distances are rounded to this many parts of 1, so that equal vectors are 0 apart and a hand-worked 0.04 is 0.04.
PARTS = 10**12
# Wide enough for one vector that was stored in float32, or printed with five decimals.
COPY_DISTANCE = 1e-9
# A recall of 99% cannot be told from fewer pairs.
FEWEST_SAMPLED = 100


class Graph(NamedTuple):
    """Each item's neighbours, nearest first, and the number of the pair that joins them."""

    starts: Array
    neighbours: Array
    pair_numbers: Array


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every pair with cosine distance ≤ `alpha`, nearest first, with `first` < `second`."""

    alpha: float
    first: Array
    second: Array
    distance: Array
    n_items: int
    # Pairs × 2, where a pair is judged only on the reach that its items had while both were on offer.
    own_reach: Array | None = None

    def __post_init__(self) -> None:
        seal(self)

    def __len__(self) -> int:
        return len(self.first)

    def within(self, alpha: float) -> "Pairs":
        return self.select(slice(int(np.searchsorted(self.distance, alpha, side="right"))), alpha)

    def select(self, chosen: slice | Array, alpha: float) -> "Pairs":
        own_reach = None if self.own_reach is None else self.own_reach[chosen]
        return Pairs(alpha, self.first[chosen], self.second[chosen], self.distance[chosen], self.n_items, own_reach)

    def levels(self, coverage: Array) -> tuple[Array, Array, Array]:
        """The reach that counts, and where in it each pair's first and second item are found."""
        if self.own_reach is None:
            return coverage, self.first, self.second
        firsts = np.arange(0, 2 * len(self), 2, dtype=np.int32)
        return self.own_reach.ravel(), firsts, firsts + 1

    def reach_in(self, coverage: Array, chosen: Array | slice = slice(None)) -> tuple[Array, Array]:
        levels, first, second = self.select(chosen, self.alpha).levels(coverage)
        return levels[first], levels[second]

    def among(self, items: Array) -> "Pairs":
        """The pairs of which both items are in this mask."""
        return self.select(items[self.first] & items[self.second], self.alpha)

    def per_item(self, chosen: Array | slice = slice(None)) -> Array:
        """How many of the chosen pairs each item is in."""
        ends = self.first[chosen], self.second[chosen]
        return np.bincount(ends[0], minlength=self.n_items) + np.bincount(ends[1], minlength=self.n_items)

    def graph(self) -> Graph:
        ends = np.column_stack([self.first, self.second]).ravel()
        starts = starts_of(ends, self.n_items)
        order = order_by_group(ends, starts)
        return Graph(starts, ends[order ^ 1], (order >> 1).astype(np.int32))


class PairFinder:
    """Answers every question about one data set's pairs from the widest search so far."""

    def __init__(self, vectors: Array, device: str, *, by_cells: bool = False, groups: Array | None = None) -> None:
        """With `groups`, two items are a pair only if they have the same one."""
        self._n_items = len(vectors)
        self._device = device
        is_usable = vectors.any(axis=1) if groups is None else vectors.any(axis=1) & (groups != NO_GROUP)
        self._items = np.flatnonzero(is_usable).astype(np.int32)
        self._unit = unit_rows(vectors[self._items])
        self._blocks = None if groups is None else Blocks(groups[self._items])
        self.total = self._blocks.total if self._blocks else math.comb(len(self._items), 2)
        is_small_enough = self._blocks is not None and self.total <= math.comb(EXACT_ITEMS, 2)
        self._cells = Cells(self._unit.astype(np.float32)) if by_cells and not is_small_enough else None
        self._found: Pairs | None = None
        # The sorted distances of the pairs found so far that involve no spare copy.
        self._distinct: Array = np.empty(0)
        self._lock = threading.RLock()

    @kept(16)
    def within(self, alpha: float, progress: Progress = silent) -> Pairs:
        found = self._found
        if found is None or found.alpha < alpha:
            found = self._widen(alpha, progress)
        return found.within(alpha)

    def alpha_for(self, n_pairs: int, progress: Progress = silent) -> float:
        """The smallest α that makes at least `n_pairs` pairs similar."""
        n_pairs = min(n_pairs, self.total)
        if n_pairs == 0:
            return 0.0
        if n_pairs > limits.PAIRS:
            raise self._too_many(f"A share of {n_pairs / self.total:.4g}", n_pairs)
        found = self._found
        margin = 1.03
        while found is None or len(found) < n_pairs:
            wanted = min(n_pairs * margin + 4 * math.sqrt(n_pairs), (n_pairs + limits.PAIRS * margin) / 2)
            found = self._widen(min(self.estimate_alpha(wanted) + SEARCH_SLACK * margin, 2.0), progress)
            margin *= 1.5
        return float(found.distance[n_pairs - 1])

    def alpha_for_share(self, share: float, progress: Progress = silent) -> float:
        return self.alpha_for_distinct(math.ceil(round(share * self.distinct_total, 6)), progress)

    def alpha_for_distinct(self, n_pairs: int, progress: Progress = silent) -> float:
        """Like `alpha_for`, with each vector counted once. Copies are 0 apart, and would use up any share."""
        n_pairs = min(n_pairs, self.distinct_total)
        if n_pairs == 0 or not self.copies.n_spare:
            return self.alpha_for(n_pairs, progress)
        wanted = n_pairs + self.copies.n_pairs
        while len(self._distinct) < n_pairs:
            self.alpha_for(wanted, progress)
            found = self._found
            is_first = self.copies.is_first
            assert found is not None
            distinct = found.distance[is_first[found.first] & is_first[found.second]]
            self._distinct = max(self._distinct, distinct, key=len)
            wanted = math.ceil(len(found) * 1.05) + n_pairs - len(distinct)
        return float(self._distinct[n_pairs - 1])

    @property
    def distinct_total(self) -> int:
        if self._blocks:
            return Blocks(self._blocks.groups[self.copies.is_first[self._items]]).total
        return math.comb(len(self._items) - self.copies.n_spare, 2)

    @property
    def is_judged(self) -> Array:
        """The items that could be in a pair."""
        return np.bincount(self._items, minlength=self._n_items) > 0

    @cached_property
    def copies(self) -> Copies:
        # Along any one direction, copies lie side by side.
        along = self._unit @ np.random.default_rng(0).normal(size=self._unit.shape[1])
        order = (np.lexsort((along, self._blocks.groups)) if self._blocks else np.argsort(along)).astype(np.int32)
        differs = distances_between(self._unit, order[:-1], order[1:]) > COPY_DISTANCE
        is_new = np.append(True, differs | ~self._may_pair(order[:-1], order[1:]))[: len(order)]
        groups = np.full(self._n_items, -1)
        groups[self._items[order]] = np.cumsum(is_new) - 1
        return Copies.of(groups)

    def _may_pair(self, first: Array, second: Array) -> Array:
        if self._blocks is None:
            return np.ones(len(first), bool)
        return self._blocks.groups[first] == self._blocks.groups[second]

    def estimate_alpha(self, n_pairs: float) -> float:
        alpha = self._cells.estimate_alpha(n_pairs) if self._cells and not self._blocks else None
        if alpha is not None:
            return alpha
        place = math.ceil(n_pairs / max(self.total, 1) * len(self.sample))
        return float(self.sample[place]) if place < len(self.sample) else 2.0

    @cached_property
    def sample(self) -> Array:
        """The sorted distances of all pairs, or of a fixed random sample where there are many."""
        size, dimensions = self._unit.shape
        if self.total <= SAMPLE_PAIRS // 10 and self._blocks:
            parts = [distances_between(self._unit, *pairs) for pairs in self._blocks.candidates()]
            return np.sort(np.concatenate([np.empty(0), *parts]))
        if self.total <= SAMPLE_PAIRS // 10:
            return np.sort(distances_between(self._unit, *(part.astype(np.int32) for part in np.triu_indices(size, 1))))
        n_blocks = min(SAMPLE_PAIRS, self.total) * 64 // max(dimensions, 64) // BLOCK_SIDE**2
        return np.sort(self._draw(max(n_blocks, FEW_BLOCKS)))

    def _draw(self, n_blocks: int) -> Array:
        """Distances in small random blocks: nearly as good as independent pairs, and done by matrix products."""
        if self._blocks:
            return distances_between(self._unit, *self._blocks.draw(n_blocks * BLOCK_SIDE**2 // 4))
        unit = self._cells.unit if self._cells else self._unit.astype(np.float32)
        cosines = []
        for rows, columns in np.random.default_rng(0).integers(len(unit), size=(n_blocks, 2, BLOCK_SIDE)):
            cosines.append((unit[rows] @ unit[columns].T)[rows[:, None] != columns])
        return np.clip(1 - np.concatenate(cosines), 0, 2)

    def _widen(self, alpha: float, progress: Progress) -> Pairs:
        with explain_full_device(self._device), self._lock:
            if self._found is None or self._found.alpha < alpha:
                self._found = self._search(alpha, progress)
            return self._found

    def _search(self, alpha: float, progress: Progress) -> Pairs:
        def expected(distances: Array) -> int:
            return round(np.mean(distances <= alpha + 1e-6) * self.total)

        # The full sample costs a third of a search, so a few blocks first show whether the limit is anywhere near.
        is_near_limit = self.total > limits.PAIRS and expected(self._draw(FEW_BLOCKS)) > limits.PAIRS / 4
        if is_near_limit and expected(self.sample) > limits.PAIRS:
            raise self._too_many(f"α = {alpha:.4g}", expected(self.sample))
        by_cells = self._by_cells(alpha, progress)
        if by_cells is not None:
            return by_cells

        def exactly(rows: Array) -> Iterator[tuple[Array, Array]]:
            unit = self._unit[rows].astype(np.float32)
            for block in backend(self._device).close_pairs(unit, 1 - alpha - SEARCH_SLACK):
                progress(Step("Finding look-alikes", block[0][-1] / len(unit) if len(block[0]) else 0.0))
                yield block

        found_exactly = self._blocks.candidates(exactly) if self._blocks else exactly(np.arange(len(self._unit)))
        return self._measured(found_exactly, alpha)

    def _by_cells(self, alpha: float, progress: Progress) -> Pairs | None:
        """None where only the exact search can be trusted, or is as quick."""
        if self._cells is None:
            return None
        # Where the sample holds too few pairs to measure recall by, the search goes as far as it takes.
        nearest = self._sampled(2)[:, :FEWEST_SAMPLED].astype(np.int32)
        if nearest.shape[1] < FEWEST_SAMPLED:
            return None
        alpha = max(alpha, float(distances_between(self._unit, *nearest).max()) + SEARCH_SLACK)
        n_probes = self._cells.probes_for(alpha)
        while n_probes < len(self._cells.centres) / 3:
            found = self._measured(self._cells.close_pairs(1 - alpha - SEARCH_SLACK, n_probes, progress), alpha)
            if self.recall(found) >= RECALL:
                return found
            n_probes *= 2
        return None

    def _sampled(self, alpha: float) -> Array:
        """The two ends of the pairs by which recall is measured."""
        assert self._cells is not None
        rows = np.array(self._cells.sample_pairs(alpha, 1))
        return rows[:, self._may_pair(*rows)]

    @kept(4)
    def recall(self, pairs: Pairs) -> float:
        """The share of all pairs within its α that it holds, by items that were searched exactly."""
        if self._cells is None:
            return 1.0
        ends = np.sort(self._items[self._sampled(pairs.alpha)], axis=0).astype(np.int64)
        if ends.shape[1] < FEWEST_SAMPLED:
            # These are the nearest of a wider search, which was either measured or exact.
            wider = self._found
            return self.recall(wider) if wider is not None and wider.alpha > pairs.alpha else 1.0
        near = np.flatnonzero(
            np.isin(pairs.first, ends[0], kind="table") & np.isin(pairs.second, ends[1], kind="table")
        )
        is_found = np.isin(ends[0] << 32 | ends[1], pairs.first[near].astype(np.int64) << 32 | pairs.second[near])
        return float(is_found.mean())

    def _measured(self, blocks: Iterator[tuple[Array, Array]], alpha: float) -> Pairs:
        parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
        n_found = 0
        for first, second in blocks:
            distance = distances_between(self._unit, first, second)
            close = (distance <= alpha) & self._may_pair(first, second)
            parts.append((self._items[first[close]], self._items[second[close]], distance[close]))
            n_found += len(parts[-1][2])
            if n_found > limits.PAIRS:
                raise self._too_many(f"α = {alpha:.4g}", n_found)
        first, second, distance = (np.concatenate(column) for column in zip(*parts, strict=True))
        if self._cells or self._blocks:
            # Equal distances are then in the order that an exact search gives.
            by_rows = np.argsort(first.astype(np.int64) << 32 | second)
            first = first[by_rows]
            second = second[by_rows]
            distance = distance[by_rows]
        order = _stable_order(distance)
        return Pairs(alpha, first[order], second[order], distance[order], self._n_items)

    def _too_many(self, setting: str, n_pairs: int) -> InputError:
        fits = math.floor(self.estimate_alpha(limits.PAIRS * 0.98) * 1000) / 1000
        remedy = f"The largest α that fits is about {fits:g}." if fits > 0 else "Merge items with equal vectors."
        return InputError(
            f"{setting} makes about {n_pairs:,} pairs similar, past the limit of {limits.PAIRS:,}. {remedy}"
        )


def pair_finder(dataset: Dataset, device: str, exact: bool = False, within: str = "") -> PairFinder:
    """A GPU searches any catalogue exactly."""
    return _finder(dataset, device, dataset.n_items > EXACT_ITEMS and device == "cpu" and not exact, within)


@kept(3)
def _finder(dataset: Dataset, device: str, by_cells: bool, within: str) -> PairFinder:
    vectors = dataset.similarity_vectors
    if vectors is None:
        raise InputError(
            f"{dataset.name} lacks item_embeddings, so fairviz cannot tell which items look alike. Add them, "
            "learn them with `fairviz train`, name with --within a column that look-alikes share, or use "
            "`fairviz measures`, which needs only lists."
        )
    groups = groups_of(dataset, within) if within else None
    return PairFinder(vectors * ~dataset.rules.blocked[:, None], device, by_cells=by_cells, groups=groups)


def _stable_order(distance: Array) -> Array:
    """A radix sort, which rounded distances allow. It is several times faster than a stable argsort."""
    parts = np.rint(distance * PARTS).astype(np.int64)
    order = np.arange(len(distance), dtype=np.int32)
    bits = 14
    for shift in range(0, (2 * PARTS).bit_length(), bits):
        digits = (parts >> shift).astype(np.int16)[order] & (2**bits - 1)
        order = order[order_by_group(digits, starts_of(digits, 2**bits))]
    return order


@kernel
def distances_between(unit: Array, first: Array, second: Array) -> Array:
    distance = np.empty(len(first))
    for pair in range(len(first)):
        rounded = np.rint((1 - row_product(unit, first[pair], unit, second[pair])) * PARTS) / PARTS
        distance[pair] = min(max(0.0, rounded), 2.0)
    return distance
