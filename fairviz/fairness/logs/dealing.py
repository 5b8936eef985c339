"""Splitting a log into parts, and dealing each into lots, in one pass over its rows."""

from collections import defaultdict
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.log import Log
from fairviz.core.schema import CLICKED, REQUEST_ID, USER_ID
from fairviz.fairness.logs.counting import rows_in, weighted_rows
from fairviz.fairness.logs.lots import LOTS, Lots, lot_of
from fairviz.fairness.reach import Reach

# A part has a column for each lot, and a last one for the loose impressions, which have no user or request.
LOOSE = LOTS
COLUMNS = LOTS + 1
# Few enough to stay in the processor's cache.
BLOCK_ROWS = 2**18


def dealt(reach: Reach, log: Log, part: str, *, with_users: bool = False) -> dict[str, Lots]:
    """By the value of the SQL `part`, which may be blank. Users are dealt, else requests, else single impressions."""
    n_items = reach.dataset.n_items
    rows = rows_in(reach.dataset, log)
    # Items that the catalogue lacks share one last row.
    dealer = _Dealer(np.where(rows < 0, n_items, rows), n_items + 1, with_users and USER_ID in log.has)
    wanted = f"""
        SELECT coalesce(({part})::VARCHAR, '') AS part, item::INT AS item,
            CASE WHEN {USER_ID} IS NULL THEN hash({REQUEST_ID}::VARCHAR) ELSE hash({USER_ID}::VARCHAR) END AS unit,
            {USER_ID} IS NOT NULL AS is_user, {USER_ID} IS NULL AND {REQUEST_ID} IS NULL AS is_loose,
            weight::DOUBLE AS reach, n::DOUBLE AS n, coalesce({CLICKED} > 0, false) AS is_clicked
        FROM {{rows}} WHERE weight > 0"""
    for block in weighted_rows(log, reach.k, reach.rank_weight).blocks(wanted, BLOCK_ROWS):
        dealer.deal(block)
    return dealer.parts()


class _Sums:
    """A matrix that is added up block by block. Only sums of a like size are merged, so no entry is copied often."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows = n_rows
        self._sums: list[sparse.csr_array] = []

    def add(self, values: Array, rows: Array, columns: Array, width: int) -> None:
        for earlier in self._sums:
            earlier.resize((self._n_rows, width))
        latest = sparse.csr_array((values, (rows, columns)), (self._n_rows, width))
        while self._sums and self._sums[-1].nnz <= 2 * latest.nnz:
            latest = latest + self._sums.pop()
        self._sums.append(latest)

    def total(self) -> sparse.csc_array:
        return reduce(add, reversed(self._sums)).tocsc()


class _Dealer:
    def __init__(self, rows: Array, n_rows: int, with_users: bool) -> None:
        self._rows = rows.astype(np.int32)
        self._with_users = with_users
        self._places: dict[str, int] = {}
        self._users: dict[str, list[Array]] = defaultdict(list)
        self._reach = _Sums(n_rows)
        self._clicks = _Sums(n_rows)
        self._loose = _Sums(n_rows)
        self._impressions = np.zeros(0)

    def deal(self, block: pa.Table) -> None:
        cells = {name: block[name].to_numpy() for name in block.column_names if name != "part"}
        parts = block["part"].combine_chunks().dictionary_encode()
        codes = parts.indices.to_numpy()
        names = parts.dictionary.to_pylist()
        places = np.array([self._places.setdefault(name, len(self._places)) for name in names], np.int32)
        width = len(self._places) * COLUMNS
        is_loose = cells["is_loose"]
        rows = self._rows[cells["item"]]
        columns = places[codes] * COLUMNS + np.where(is_loose, LOOSE, lot_of(cells["unit"]))

        self._reach.add(cells["reach"], rows, columns, width)
        for sums, is_chosen in ((self._clicks, cells["is_clicked"]), (self._loose, is_loose)):
            chosen = np.flatnonzero(is_chosen)
            sums.add(cells["n"][chosen], rows[chosen], columns[chosen], width)
        self._impressions = np.pad(self._impressions, (0, width - len(self._impressions)))
        self._impressions += np.bincount(columns, cells["n"], width)
        if self._with_users:
            self._note_users(cells["unit"], cells["is_user"], codes, names)

    def _note_users(self, units: Array, is_user: Array, codes: Array, names: list[str]) -> None:
        # A list's rows mostly stand together, and its first is enough.
        is_first = np.append(True, (units[1:] != units[:-1]) | (codes[1:] != codes[:-1]) | ~is_user[:-1])
        firsts = np.flatnonzero(is_first & is_user)
        for code, name in enumerate(names):
            self._users[name].append(pd.unique(units[firsts[codes[firsts] == code]]))

    def parts(self) -> dict[str, Lots]:
        if not self._places:
            return {}
        totals = [sums.total() for sums in (self._reach, self._clicks, self._loose)]
        random = np.random.default_rng(0)
        parts = {}
        for name, place in sorted(self._places.items()):
            own = slice(place * COLUMNS, (place + 1) * COLUMNS)
            reach, clicks, loose = (total[:, own] for total in totals)
            users = pd.unique(np.concatenate(self._users[name])) if self._with_users else None
            parts[name] = _lots(reach, clicks, loose, self._impressions[own], users, random)
        return parts


def _lots(
    reach: sparse.csc_array,
    clicks: sparse.csc_array,
    loose: sparse.csc_array,
    impressions: Array,
    users: Array | None,
    random: np.random.Generator,
) -> Lots:
    """Loose impressions are dealt from their totals, so a log and its counts are dealt alike."""
    loose_reach, loose_clicks, n_loose = (matrix[:, [LOOSE]].toarray().ravel() for matrix in (reach, clicks, loose))
    more_clicks = _spread(loose_clicks, random)
    more = more_clicks + _spread(n_loose - loose_clicks, random)
    mean_weight = loose_reach / np.maximum(n_loose, 1)
    dealt_reach = reach[:, :LOTS].tocsr() + more.multiply(mean_weight[:, None]).tocsr()
    dealt_clicks = clicks[:, :LOTS].tocsr() + more_clicks
    return Lots(
        reach=dealt_reach[:-1],
        clicks=dealt_clicks[:-1],
        impressions=impressions[:LOTS] + more.sum(axis=0),
        all_clicks=dealt_clicks.sum(axis=0),
        stray_reach=float(dealt_reach[-1:].sum()),
        users=users if users is not None and len(users) else None,
    )


def _spread(counts: Array, random: np.random.Generator) -> sparse.csr_array:
    """Each row's count, at random over the lots."""
    (rows,) = np.nonzero(counts)
    shares = random.multinomial(counts[rows].astype(np.int64), np.full(LOTS, 1 / LOTS))
    places, lots = np.nonzero(shares)
    return sparse.csr_array((shares[places, lots].astype(float), (rows[places], lots)), (len(counts), LOTS))
