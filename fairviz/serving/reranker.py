"""Boosts for one request. After the table is read, this is plain NumPy, and is meant to be ported."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairviz.base.arrays import Array
from fairviz.base.errors import InputError
from fairviz.data.lists import DEFAULT_K
from fairviz.serving.table import BoostSource, read_boosts

UNKNOWN = -1


class Reranker:
    """Ranks by score / spread + boost, where the spread is the standard deviation of that user's scores.

    `boosts` is the file of `--boosts-out`, or `Mitigation.boosts()`. All but `rerank` need the item vectors and their
    ids. Items that the table lacks get no boost. It holds no state, so threads may share it.
    """

    def __init__(
        self, boosts: BoostSource, item_ids: Iterable[Any] = (), item_vectors: ArrayLike | None = None
    ) -> None:
        table = read_boosts(boosts)
        self._k, self._scale, self._has_rules = table.k or DEFAULT_K, table.scale, (table.blocked | table.pinned).any()
        self._row_of: dict[Any, int] = {item_id: row for row, item_id in enumerate(table.item_ids.tolist())}
        # A file holds ids as text, and a server often as numbers.
        self._row_of |= {int(id_): row for id_, row in self._row_of.items() if id_.isdecimal() and id_ == str(int(id_))}
        # The last entry is that of an unknown item.
        self._boosts = np.append(table.values, 0.0)
        self._blocked, self._pinned = np.append(table.blocked, False), np.append(table.pinned, False)
        self._item_ids = np.array(list(item_ids), object)
        self._vectors = None if item_vectors is None else np.asarray(item_vectors, np.float32)
        self._item_rows = self._rows(self._item_ids)
        if self._vectors is not None:
            if self._vectors.ndim != 2 or len(self._vectors) != len(self._item_ids) or (self._item_rows < 0).all():
                raise InputError("Give one row of item_vectors for each of the item_ids, under the ids of the boosts.")
            self._covariance = covariance_of(self._vectors[self._item_rows != UNKNOWN])
            self._place_of = {str(item_id): place for place, item_id in enumerate(self._item_ids)}

    def rerank(
        self, item_ids: Sequence[Any] | Array, scores: ArrayLike, k: int | None = None, *, spread: float | None = None
    ) -> list[Any]:
        """The best k of these candidates.

        Without the user's `spread`, the typical one is used; or, for boosts fitted on candidates, these scores' own.
        """
        ids = item_ids.tolist() if isinstance(item_ids, np.ndarray) else item_ids
        rows, values = self._rows(ids), np.asarray(scores, float)
        if values.shape != rows.shape:
            raise InputError(f"There are {len(rows):,} candidates, but {values.size:,} scores.")
        if self._has_rules:
            places = np.flatnonzero(~self._blocked[rows])
            return [ids[place] for place in places[self._best(rows[places], values[places], k, spread)].tolist()]
        return [ids[place] for place in self._best(rows, values, k, spread).tolist()]

    def recommend(self, user_vector: ArrayLike, k: int | None = None, *, seen: Iterable[Any] = ()) -> list[Any]:
        """The best k of all items but those `seen`."""
        spread, offered = self.spread(user_vector), ~self._blocked[self._item_rows]
        offered[[self._place_of[item_id] for item_id in map(str, seen) if item_id in self._place_of]] = False
        scores = self._item_vectors() @ np.asarray(user_vector, np.float32)
        return self._item_ids[offered][self._best(self._item_rows[offered], scores[offered], k, float(spread))].tolist()

    def spread(self, user_vectors: ArrayLike) -> Array:
        """Of one user's scores, or of each of several users', over the items in the table."""
        users, width = np.asarray(user_vectors, float), self._item_vectors().shape[1]
        if users.shape[-1:] != (width,) or not np.isfinite(users).all():
            raise InputError(f"A user's vector needs {width} finite numbers, as the items' have.")
        return spreads(users, self._covariance)

    def index_vectors(self) -> tuple[Array, Array]:
        """The ids and the vectors, one dimension longer, for an inner-product index. Blocked items are left out."""
        offered = ~self._blocked[self._item_rows]
        vectors = np.column_stack([self._item_vectors(), self._boosts[self._item_rows]]).astype(np.float32)
        return self._item_ids[offered], vectors[offered]

    def query_vectors(self, user_vectors: ArrayLike) -> Array:
        """What to search that index with."""
        return queries(np.asarray(user_vectors), self.spread(user_vectors))

    def _item_vectors(self) -> Array:
        if self._vectors is None:
            raise InputError("This needs the items' vectors: Reranker(boosts, item_ids, item_vectors).")
        return self._vectors

    def _rows(self, item_ids: Sequence[Any] | Array) -> Array:
        return np.fromiter(map(self._row_of.get, item_ids, repeat(UNKNOWN)), np.intp, len(item_ids))

    def _best(self, rows: Array, scores: Array, k: int | None, spread: float | None) -> Array:
        """The places of the best among these candidates."""
        k = self._k if k is None else k
        if k < 1 or not np.isfinite(scores @ scores):
            raise InputError("k must be at least 1, and every score a finite number.")
        spread = spread or self._scale or (len(scores) and float(scores.std())) or 1
        boosted = self._boosts[rows] * spread + scores
        if not self._has_rules:
            return _top(boosted, k)
        # A pinned item keeps the place that the model alone gives it, and gets no other.
        places, is_pinned = _top(scores, k), self._pinned[rows]
        is_free = ~is_pinned[places]
        places[is_free] = _top(np.where(is_pinned, -np.inf, boosted), k)[: is_free.sum()]
        return places


def _top(values: Array, k: int) -> Array:
    lowest_first = -values
    best = lowest_first.argpartition(k)[:k] if k < len(values) else np.arange(len(values))
    return best[lowest_first[best].argsort(kind="stable")]


def covariance_of(item_vectors: Array) -> Array:
    centred = item_vectors - item_vectors.mean(axis=0, dtype=float)
    return centred.T @ centred / len(centred)


def spreads(users: Array, covariance: Array) -> Array:
    variance = (users @ covariance * users).sum(axis=-1)
    return np.sqrt(np.where(variance > 0, variance, 1))


def queries(users: Array, spread: Array) -> Array:
    return np.concatenate([users / spread[..., None], np.ones((*spread.shape, 1))], axis=-1, dtype=np.float32)
