"""A log of what was shown, with one row for each impression. Each count reads it once, and is then kept."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from fairviz.core import limits
from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, ITEM_ID, LOG_COLUMNS, POSITION, RANDOM, TIMESTAMP, USER_ID
from fairviz.core.table import Table, count
from fairviz.core.times import day_of

TALLY = f"SELECT {ITEM_ID}, {POSITION}, {CLICKED}, {RANDOM}, count(*) AS n FROM {{rows}} GROUP BY ALL"
_LACKS = {
    POSITION: "each impression's place in its list",
    TIMESTAMP: "the time of each impression",
    CLICKED: "which impressions were clicked",
    USER_ID: "who was shown what",
}


class Tally(NamedTuple):
    """How many impressions are alike in all of these. Without positions, every place is 0."""

    item: Array
    place: Array
    clicked: Array
    random: Array
    n: Array

    @classmethod
    def of(cls, counts: pa.Table, items: Array, shift: int = 0) -> "Tally":
        """From the rows of `TALLY`, and the item of each."""
        position, clicked, random = (counts[name].fill_null(0).to_numpy() for name in (POSITION, CLICKED, RANDOM))
        places = np.maximum(position + shift - 1, 0).astype(np.int64)
        return cls(items, places, clicked > 0, random > 0, counts["n"].to_numpy())


class Span(NamedTuple):
    """In microseconds since 1970. `undated` rows are in no period."""

    start: int
    stop: int
    undated: int


@dataclass(frozen=True, eq=False)
class Log:
    """`rows` has the columns of `LOG_COLUMNS`, null unless the log `has` them, and `time`, in microseconds."""

    rows: Query
    has: frozenset[str]
    item_ids: pd.Index
    # Each id as the file spells it, and its `item`, which is its place in `item_ids`.
    spellings: pa.Table
    tally: Tally
    notes: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        return self.rows.source

    @property
    def n_rows(self) -> int:
        return int(self.tally.n.sum())

    @property
    def n_places(self) -> int:
        """0 without positions."""
        return int(self.tally.place.max()) + 1 if POSITION in self.has else 0

    @cached_property
    def n_users(self) -> int:
        """0 without user ids."""
        return self.rows.one(f"SELECT count(DISTINCT {USER_ID}) FROM {{rows}}")[0] if USER_ID in self.has else 0

    @property
    def by_item(self) -> Query:
        return self.rows.then(f"FROM {{rows}} JOIN spellings USING ({ITEM_ID})", spellings=self.spellings)

    def require(self, column: str, purpose: str) -> None:
        if column not in self.has:
            raise InputError(
                f"{purpose} needs {_LACKS[column]}, and {self.source} has no {column} column. If it has one under "
                f"another name, say so with --column impressions.{column}=HEADER."
            )

    @kept()
    def span(self) -> Span:
        start, last, undated, unread = self.rows.one(
            f"SELECT min(time), max(time), count(*) - count(time), min({TIMESTAMP}::VARCHAR) FILTER (time IS NULL) "
            "FROM {rows}"
        )
        if unread is not None or start is None:
            fault = "is blank throughout" if unread is None else f"holds '{unread[:40]}', which is no certain time"
            raise InputError(
                f"{self.source}: {TIMESTAMP} {fault}. Write times as 2026-03-17T09:30:00+01:00, or as seconds since "
                "1970. Day and month are never guessed."
            )
        return Span(start, last + 1, undated)

    @kept(4)
    def during(self, start: int | None, stop: int | None, purpose: str) -> "Log":
        self.require(TIMESTAMP, purpose)
        span = self.span()
        start, stop = span.start if start is None else start, span.stop if stop is None else stop
        if start <= span.start and stop >= span.stop and not span.undated:
            return self
        rows = self.rows.then("FROM {rows} WHERE time >= $start AND time < $stop", start=start, stop=stop)
        undated = f"Left out for a blank {TIMESTAMP}: {count(span.undated, 'impression')}."
        covers = f"in that period. It runs from {day_of(span.start)} to {day_of(span.stop - 1)}, in UTC"
        return self._part(rows, covers, *[undated] * bool(span.undated))

    def of_users(self, user_ids: pd.Index) -> "Log":
        self.require(USER_ID, "--audience")
        audience = pa.table({"id": pa.array(user_ids, pa.string())})
        rows = self.rows.then(f"FROM {{rows}} WHERE {USER_ID}::VARCHAR IN (FROM audience)", audience=audience)
        return self._part(rows, "for that audience")

    def _part(self, rows: Query, where: str, *notes: str) -> "Log":
        counts = rows.then(TALLY).fetch(f"FROM {{rows}} JOIN spellings USING ({ITEM_ID})", spellings=self.spellings)
        if not len(counts):
            raise InputError(f"{self.source} has no impressions {where}.")
        return replace(self, rows=rows, tally=Tally.of(counts, counts["item"].to_numpy()), notes=(*self.notes, *notes))

    @cached_property
    def fingerprint(self) -> str:
        return self.rows.one(f"SELECT sum(hash({', '.join(LOG_COLUMNS)}))::VARCHAR FROM {{rows}}")[0]

    def as_table(self) -> pd.DataFrame:
        """With the columns that it has, under their own names."""
        remedy = "Keep the log's own files beside the other tables instead."
        limits.require_within(self.n_rows, limits.SAVED_IMPRESSIONS, "impressions to save", self.source, remedy)
        table = self.rows.fetch(f"SELECT {', '.join(name for name in LOG_COLUMNS if name in self.has)} FROM {{rows}}")
        return table.to_pandas(types_mapper=pd.ArrowDtype)


@dataclass(kw_only=True)
class LogTable(Table):
    """Among the tables on their way in, its frame holds only its distinct items."""

    log: Log
