"""Boosts for one request. After the table is read, this is plain NumPy, and is meant to be ported."""

import math
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.errors import InputError
from fairviz.core.lists import DEFAULT_K
from fairviz.core.scores import covariance_of, spreads
from fairviz.serving.copies import BEHIND, Entries, Kinds, one_of_each_set
from fairviz.serving.table import Boosts, BoostSource, read_boosts
from fairviz.serving.ties import first_copies, tie_key

# In place of a boost, so that a request looks each item up once.
BLOCKED = -np.inf
PINNED = np.nan
# Whole-number ids below this are looked up in an array.
FEW_IDS = 2**22
_WHOLE = re.compile("0|[1-9][0-9]{0,18}")


class Reranker:
    """Ranks by score / spread + boost, where the spread is the standard deviation of that user's scores.

    `boosts` is the file of `--boosts-out`, or `Mitigation.boosts()`. All but `rerank` need the item vectors and their
    ids. Items that the table lacks get no boost. It holds no state, so threads may share it.

    A new listing joins the candidates wherever its stand-in is one, and no copy is added beside another.
    Tied items, such as copies, are ordered by a hash of `user_id` and the item. Without one, the scores stand for it.
    """

    def __init__(
        self, boosts: BoostSource, item_ids: Iterable[Any] = (), item_vectors: ArrayLike | None = None
    ) -> None:
        table = read_boosts(boosts)
        self._k = table.k or DEFAULT_K
        self._scale = table.scale
        self._has_rules = (table.blocked | table.pinned).any()
        marked = np.select([table.blocked, table.pinned], [BLOCKED, PINNED], table.values)
        self._lookup = _Lookup(table.item_ids.tolist(), marked)
        self._sets = _Sets(table) if (table.sets != EMPTY).any() else None
        self._item_ids = np.array(list(item_ids), object)
        self._place_of = {str(item_id): place for place, item_id in enumerate(self._item_ids)}
        self._boosts = self._lookup.boosts(self._item_ids)
        self._vectors = None if item_vectors is None else np.asarray(item_vectors, np.float32)
        if self._vectors is not None:
            is_fitted = table.item_ids.get_indexer(list(self._place_of)) >= 0
            has_a_row_each = self._vectors.ndim == 2 and len(self._vectors) == len(is_fitted) == len(self._item_ids)
            if not (has_a_row_each and is_fitted.any()):
                raise InputError("Give one row of item_vectors for each of the item_ids, under the ids of the boosts.")
            self._covariance, self._first_copies = covariance_of(self._vectors[is_fitted]), first_copies(self._vectors)

    def rerank(
        self,
        item_ids: Sequence[Any] | Array,
        scores: ArrayLike,
        k: int | None = None,
        *,
        spread: float | None = None,
        user_id: object = None,
        seen: Iterable[Any] = (),
    ) -> list[Any]:
        """The best k of these candidates. One that is repeated counts once, at its best score.

        Without the user's `spread`, the typical one is used; or, for boosts fitted on candidates, these scores' own.
        No new listing that the user has `seen` is added.
        """
        ids = item_ids if isinstance(item_ids, list) else np.asarray(item_ids)
        is_no_list = isinstance(item_ids, str) or (isinstance(ids, np.ndarray) and ids.ndim != 1)
        if is_no_list:
            raise InputError("Give one user's candidates as a flat list of item ids.")
        if spread is not None and not (np.size(spread) == 1 and 0 < (spread := np.ravel(spread)[0]) < math.inf):
            raise InputError(f"The spread is {spread}. Give one positive number, or leave it out.")
        scores = np.asarray(scores, float)
        found = self._best(ids, self._lookup.boosts(ids), scores, k, spread, user_id, seen)
        if len(set(found)) == len(found):
            return found
        distinct = {ids[place]: scores[place] for place in np.argsort(scores)}
        return self.rerank(
            np.array(list(distinct), object).tolist(),
            [*distinct.values()],
            k,
            spread=spread,
            user_id=user_id,
            seen=seen,
        )

    def recommend(
        self, user_vector: ArrayLike, k: int | None = None, *, seen: Iterable[Any] = (), user_id: object = None
    ) -> list[Any]:
        """The best k of all items but those `seen`."""
        spread = self.spread(user_vector)
        if spread.size != 1:
            raise InputError("`recommend` takes one user's vector. `fairviz.apply` serves many users at once.")
        seen = [seen] if isinstance(seen, str | int | np.integer) else list(seen)
        unseen = np.ones(len(self._item_ids), bool)
        unseen[[self._place_of[item_id] for item_id in map(str, seen) if item_id in self._place_of]] = False
        # Two equal rows of a product can differ in their last bit.
        scores = (self._item_vectors() @ np.asarray(user_vector, np.float32).ravel())[self._first_copies]
        ids = self._item_ids[unseen]
        return self._best(ids, self._boosts[unseen], scores[unseen].astype(float), k, spread.item(), user_id, seen)

    def spread(self, user_vectors: ArrayLike) -> Array:
        """Of one user's scores, or of each of several users', over the items in the table."""
        users = np.asarray(user_vectors, float)
        width = self._item_vectors().shape[1]
        if users.shape[-1:] != (width,) or not np.isfinite(users).all():
            raise InputError(f"A user's vector needs {width} finite numbers, as the items' have.")
        return spreads(users, self._covariance)

    def index_vectors(self, *, multiple_of: int = 1) -> tuple[Array, Array]:
        """The ids and the vectors for an inner-product index, without blocked items. A new listing has its stand-in's.

        They are one dimension longer, and padded with zeros to a `multiple_of`, as a product quantiser needs.
        """
        ids = self._item_ids
        rows = np.flatnonzero(self._boosts != BLOCKED)
        boosts = np.nan_to_num(self._boosts[rows])
        if self._sets:
            table_rows = self._sets.rows_of(ids[rows])
            lenders, new_ids, new_rows = self._sets.trials_among(ids[rows], table_rows, ())
            is_own = ~np.isin(table_rows, new_rows)
            ids = np.append(ids[rows[is_own]], np.array(new_ids, object))
            own_boosts = np.where(self._sets.kinds.on_trial[table_rows], 0, boosts)
            boosts = np.append(own_boosts[is_own], self._sets.boosts[new_rows])
            rows = np.append(rows[is_own], rows[lenders])
        else:
            ids = ids[rows]
        return ids, _padded(np.column_stack([self._item_vectors()[rows], boosts.astype(np.float32)]), multiple_of)

    def query_vectors(self, user_vectors: ArrayLike, *, multiple_of: int = 1) -> Array:
        """What to search that index with."""
        return _padded(queries(np.asarray(user_vectors), self.spread(user_vectors)), multiple_of)

    def _item_vectors(self) -> Array:
        if self._vectors is None:
            raise InputError("This needs the items' vectors: Reranker(boosts, item_ids, item_vectors).")
        return self._vectors

    def _best(
        self,
        ids: Any,
        boosts: Array,
        scores: Array,
        k: int | None,
        spread: float | None,
        user_id: object,
        seen: Iterable[Any],
    ) -> list[Any]:
        k = self._k if k is None else k
        is_malformed = k < 1 or scores.shape != boosts.shape or not math.isfinite(np.add.reduce(scores))
        if is_malformed:
            raise InputError("k must be at least 1, and each candidate needs one finite score.")

        def key(place: int) -> str:
            return tie_key(zlib.crc32(scores.tobytes()) if user_id is None else user_id, ids[place])

        def keys(places: Array) -> list[str]:
            return list(map(key, places))

        def named(places: Array) -> list[Any]:
            return [ids[place] for place in places.tolist()] if isinstance(ids, list) else ids[places].tolist()

        rows = self._sets.rows_of(ids) if self._sets else None
        if self._sets and rows is not None and not self._sets.matter[rows].any():
            rows = None
        if not self._has_rules and rows is None:
            return named(_top(boosts * (spread or self._spread_of(scores)) + scores, k, keys))
        offered = (boosts != BLOCKED).nonzero()[0]
        spread = spread or self._spread_of(scores[offered])
        is_pinned = np.isnan(boosts)
        on_trial = np.zeros(len(scores), bool) if rows is None or not self._sets else self._sets.kinds.on_trial[rows]
        own = scores[offered] / spread
        plain = offered[_top(own - BEHIND * on_trial[offered], k, lambda tied: keys(offered[tied]))]
        boosted = own + np.where(on_trial | is_pinned, 0, boosts)[offered]
        entries = Entries(np.zeros(len(offered), int), offered, boosted, np.isin(offered, plain))
        kinds = Kinds(np.full(len(scores), EMPTY), on_trial, is_pinned)
        if self._sets and rows is not None:
            ids = named(np.arange(len(scores)))
            lenders, new_ids, new_rows = self._sets.trials_among([ids[each] for each in offered], rows[offered], seen)
            places = {row: place for place, row in enumerate(rows.tolist()) if on_trial[place]}
            items = np.array([places.get(row, len(ids) + n) for n, row in enumerate(new_rows.tolist())], int)
            ids += new_ids
            nobody = np.zeros(len(items), int)
            entries = entries.and_also(Entries(nobody, items, own[lenders] + self._sets.boosts[new_rows], nobody > 0))
            kinds = Kinds(*(part[np.append(rows, new_rows)] for part in self._sets.kinds))
        _, items, boosted, _ = one_of_each_set(entries, kinds, lambda _, place: key(place))
        best = iter(items[_top(boosted, k, lambda tied: keys(items[tied]))].tolist())
        # A pinned item keeps the place that the model alone gives it, and gets no other.
        places_taken = [place if is_pinned[place] else next(best, EMPTY) for place in plain.tolist()]
        places_taken = [place for place in (*places_taken, *best) if place != EMPTY]
        return named(np.array(places_taken[:k], int))

    def _spread_of(self, scores: Array) -> float:
        return self._scale or (len(scores) and float(scores.std())) or 1


class _Sets:
    """The table's copies and new listings. Its last row stands for any other item."""

    def __init__(self, table: Boosts) -> None:
        self._ids = table.item_ids.tolist()
        self._rows = _Lookup(self._ids, np.arange(1.0, len(self._ids) + 1))
        self.boosts = table.values
        self.kinds = Kinds(
            np.append(table.sets, EMPTY), np.append(table.stand_ins != EMPTY, False), np.append(table.pinned, False)
        )
        self._trials: dict[int, list[int]] = {}
        for row in np.flatnonzero((table.stand_ins != EMPTY) & ~table.blocked & ~table.pinned).tolist():
            self._trials.setdefault(int(table.stand_ins[row]), []).append(row)
        self._lends = np.isin(np.arange(len(self._ids) + 1), list(self._trials))
        self.matter = self._lends | (self.kinds.sets != EMPTY)

    def rows_of(self, ids: list[Any] | Array) -> Array:
        return self._rows.boosts(ids).astype(int) - 1

    def trials_among(self, ids: list[Any] | Array, rows: Array, seen: Iterable[Any]) -> tuple[Array, list[Any], Array]:
        """Of each new listing whose stand-in is one of these: that one's place, its own id, and its row."""
        had = set(map(str, seen))
        lenders = []
        new_ids = list[Any]()
        new_rows = []
        for place in np.flatnonzero(self._lends[rows]).tolist():
            for row in self._trials[rows[place]]:
                if self._ids[row] not in had:
                    is_number = isinstance(ids[place], int | np.integer) and _WHOLE.fullmatch(self._ids[row])
                    lenders.append(place)
                    new_ids.append(int(self._ids[row]) if is_number else self._ids[row])
                    new_rows.append(row)
        return np.array(lenders, int), new_ids, np.array(new_rows, int)


class _Lookup:
    """Finding the boosts costs more than ranking by them, so it is done in the two quickest ways that Python has."""

    def __init__(self, item_ids: list[str], boosts: Array) -> None:
        # A file holds ids as text, and a server often as numbers.
        numbers = {int(id_): row for row, id_ in enumerate(item_ids) if _WHOLE.fullmatch(id_)}
        self._packed = {item_id: boost.tobytes() for item_id, boost in zip(item_ids, boosts, strict=True)}
        self._by_number = None
        if numbers and max(numbers) < FEW_IDS:
            # Both ends stand for unknown ids.
            self._by_number = np.zeros(max(numbers) + 3)
            self._by_number[np.array(list(numbers)) + 1] = boosts[list(numbers.values())]

    def boosts(self, item_ids: list[Any] | Array) -> Array:
        if isinstance(item_ids, np.ndarray):
            if self._by_number is not None and item_ids.dtype in (np.int64, np.int32):
                return self._by_number.take(item_ids + 1, mode="clip")
            item_ids = item_ids.tolist()
        try:
            return np.frombuffer(b"".join(itemgetter(*item_ids)(self._packed)))
        except (KeyError, TypeError):  # A new item, ids that are not text, or fewer than two.
            if item_ids and isinstance(item_ids[0], float):
                raise InputError(f"The id {item_ids[0]} is a decimal. Give ids as text or whole numbers.") from None
            return np.frombuffer(b"".join(map(self._packed.get, map(str, item_ids), repeat(bytes(8)))))


def _top(values: Array, k: int, keys: Callable[[Array], list[str]]) -> Array:
    """One more than k is sorted, which shows a tie at the end of the list too."""
    lowest_first = -values
    best = lowest_first.argpartition(k)[: k + 1] if k < len(values) else np.arange(len(values))
    found = lowest_first[best]
    if len(set(found.tolist())) == len(found):
        return best[found.argsort()[:k]]
    near = np.flatnonzero(~(lowest_first > found.max()))
    return near[np.lexsort((np.array(keys(near)), lowest_first[near]))[:k]]


def _padded(vectors: Array, multiple_of: int) -> Array:
    if multiple_of < 1:
        raise InputError(f"multiple_of is {multiple_of}. Choose a whole number of 1 or more.")
    return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, -vectors.shape[-1] % multiple_of)])


def queries(users: Array, spread: Array) -> Array:
    return np.concatenate([users / spread[..., None], np.ones((*spread.shape, 1))], axis=-1, dtype=np.float32)
