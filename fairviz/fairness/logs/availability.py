"""When items were on offer. A pair is judged only over the time in which both were."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.core.arrays import Array
from fairviz.core.blanks import BLANKS
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.group_cells import names_in
from fairviz.core.memo import kept
from fairviz.core.query import Query
from fairviz.core.schema import AVAILABILITY, AVAILABLE_FROM, AVAILABLE_UNTIL, ITEMS
from fairviz.core.text import examples, plain
from fairviz.core.times import ends, moments, not_a_time
from fairviz.fairness.similarity.pairs import Pairs

ALWAYS = np.iinfo(np.int64).min, np.iinfo(np.int64).max
NOT_ON_OFFER = ("outofstock", "soldout", "discontinued", "unavailable")


@kept()
def offered_between(dataset: Dataset) -> Array | None:
    """Two rows: each item's first moment on offer, and its first moment off. A blank is no limit."""
    headers = {plain(header): header for header in dataset.items}
    first, last = (headers.get(plain(column)) for column in (AVAILABLE_FROM, AVAILABLE_UNTIL))
    if not (first or last):
        return None
    return np.array([_times(dataset, first, moments, ALWAYS[0]), _times(dataset, last, ends, ALWAYS[1])])


def _times(dataset: Dataset, header: str | None, read: Callable[[pd.Series], pd.Series], no_limit: int) -> Array:
    if header is None:
        return np.full(dataset.n_items, no_limit)
    texts = dataset.items[header].fillna("").str.strip()
    times = read(texts)
    unread = np.flatnonzero(times.isna() & ~texts.isin(BLANKS))
    if len(unread):
        text = texts.iloc[unread[0]]
        what = f"{dataset.sources[ITEMS]}: {header} of item '{dataset.item_ids[unread[0]]}'"
        if len(names_in(text, None)) > 1:
            raise InputError(f"{what} differs between its rows: {examples(names_in(text, None))}. Keep one row.")
        raise not_a_time(what, text)
    return times.to_numpy(np.int64, na_value=no_limit)


@kept()
def out_of_stock(dataset: Dataset) -> Array:
    """By the column that product feeds have. Such an item is owed nothing."""
    for header in dataset.items:
        if plain(header) == AVAILABILITY:
            cells = dataset.items[header].fillna("")
            return cells.isin([cell for cell in cells.unique() if plain(cell).endswith(NOT_ON_OFFER)]).to_numpy()
    return np.zeros(dataset.n_items, bool)


@dataclass(frozen=True, eq=False)
class Windows:
    """Time is cut wherever an item came or went. Each item is on offer from its `opens` up to its `closes` cut."""

    opens: Array
    closes: Array
    n_cuts: int
    # Sorted item × `n_cuts` + stretch of time, and the reach that comes before each.
    keys: Array
    totals: Array

    @classmethod
    def of(cls, times: Array, rows: Query, items: Array, is_weighted: bool) -> "Windows":
        """`times` are clipped to the log. `rows` has `time`, `weight` and an `item`, which is a place in `items`."""
        cuts, places = np.unique(times, return_inverse=True)
        counts = rows.fetch(
            "SELECT item, stretch, sum(weight)::DOUBLE AS reach "
            "FROM {rows} ASOF JOIN cuts ON time >= since GROUP BY ALL",
            cuts=pa.table({"since": cuts, "stretch": np.arange(len(cuts))}),
        )
        keys = items[counts["item"].to_numpy()].astype(np.int64) * len(cuts) + counts["stretch"].to_numpy()
        order = np.argsort(keys)
        totals = np.append(0, counts["reach"].to_numpy()[order].cumsum())
        opens, closes = places.reshape(times.shape)
        return cls(opens, closes, len(cuts), keys[order], totals if is_weighted else totals.astype(np.int64))

    def _shared(self, ones: Array, others: Array) -> tuple[Array, Array]:
        start = np.maximum(self.opens[ones], self.opens[others])
        return start, np.maximum(np.minimum(self.closes[ones], self.closes[others]), start)

    def reach(self, ones: Array, others: Array) -> tuple[Array, Array]:
        def of(items: Array) -> Array:
            start, stop = (items.astype(np.int64) * self.n_cuts + cut for cut in self._shared(ones, others))
            return (
                self.totals[np.searchsorted(self.keys, stop)] - self.totals[np.searchsorted(self.keys, start)]
            ).round(6)

        return of(ones), of(others)

    @kept(4)
    def judged(self, pairs: Pairs) -> Pairs:
        """Those whose items were ever on offer together, each with the reach of that time."""
        pairs = pairs.select(np.less(*self._shared(pairs.first, pairs.second)), pairs.alpha)
        return replace(pairs, own_reach=np.column_stack(self.reach(pairs.first, pairs.second)))

    @property
    def is_partial(self) -> Array:
        """Of each item: whether it came or went while the log ran."""
        return (self.opens > self.opens.min()) | (self.closes < self.closes.max())
