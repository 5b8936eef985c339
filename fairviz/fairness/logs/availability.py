"""When items were on offer. A pair is judged only over the time in which both were."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.core.arrays import Array
from fairviz.core.blanks import BLANKS
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.query import Query
from fairviz.core.schema import AVAILABLE_FROM, AVAILABLE_UNTIL, ITEMS
from fairviz.core.table import plain
from fairviz.core.times import moment
from fairviz.fairness.similarity.pairs import Pairs

ALWAYS = np.iinfo(np.int64).min, np.iinfo(np.int64).max


@kept()
def offered_between(dataset: Dataset) -> Array | None:
    """Two rows: each item's first moment on offer, and its first moment off. A blank is no limit."""
    headers = {plain(header): header for header in dataset.items}
    times, columns = np.repeat(np.array(ALWAYS)[:, None], dataset.n_items, 1), (AVAILABLE_FROM, AVAILABLE_UNTIL)
    for side, column in enumerate(columns):
        if header := headers.get(plain(column)):
            codes, texts = pd.factorize(dataset.items[header].fillna("").str.strip())
            what = f"{dataset.sources[ITEMS]}: {header}"
            moments = [ALWAYS[side] if text in BLANKS else moment(text, what, is_end=bool(side)) for text in texts]
            times[side] = np.array(moments)[codes]
    return times if any(plain(column) in headers for column in columns) else None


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
