"""A log of what was shown. A row stands for `n` impressions, mostly one. Each count reads it once, and is then kept."""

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
from fairviz.core.schema import CLICKED, COUNT, ITEM_ID, LOG_COLUMNS, POSITION, PROPENSITY, RANDOM, TIMESTAMP, USER_ID
from fairviz.core.table import Table
from fairviz.core.text import count, examples, plain
from fairviz.core.times import day_of

TALLY = f"SELECT {ITEM_ID}, {POSITION}, {CLICKED}, {RANDOM}, sum(n)::BIGINT AS n FROM {{rows}} GROUP BY ALL"
HAS_PROPENSITY = f"{PROPENSITY} BETWEEN 1e-12 AND 1"
# A user is taken for a crawler above this share of the impressions, and this many times the others' mean.
CRAWLER_SHARE = 0.1
CRAWLER_TIMES = 20
# A column with more values than this cannot split a log.
MOST_LABELS = 20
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
    """`rows` has the columns of `LOG_COLUMNS`, null unless the log `has` them, `n`, and `time` in microseconds."""

    rows: Query
    has: frozenset[str]
    item_ids: pd.Index
    # Each id as the file spells it, and its `item`, which is its place in `item_ids`.
    spellings: pa.Table
    tally: Tally
    notes: tuple[str, ...] = ()
    # The headers of its other columns with few values. They are label0, label1 and so on in `rows`.
    labels: tuple[str, ...] = ()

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
    def _by_user(self) -> tuple[int, int]:
        """The number of users, and the impressions of the busiest."""
        if USER_ID not in self.has:
            return 0, 0
        each = f"SELECT sum(n) AS n FROM {{rows}} WHERE {USER_ID} IS NOT NULL GROUP BY {USER_ID}"
        n_users, most = self.rows.one(f"SELECT count(*), max(n)::BIGINT FROM ({each})")
        return n_users, most or 0

    @property
    def n_users(self) -> int:
        """0 without user ids."""
        return self._by_user[0]

    @property
    def crawler_share(self) -> float:
        """The share of the impressions that went to one user, if that is far beyond the others'. Else 0."""
        n_users, most = self._by_user
        usual = (self.n_rows - most) / max(n_users - 1, 1)
        is_crawler = n_users > 1 and most > max(CRAWLER_SHARE * self.n_rows, CRAWLER_TIMES * usual)
        return most / self.n_rows if is_crawler else 0.0

    @cached_property
    def n_without_propensity(self) -> int:
        return self.rows.one(f"SELECT count(*) - count(*) FILTER ({HAS_PROPENSITY}) FROM {{rows}}")[0]

    @cached_property
    def arm_columns(self) -> list[str]:
        """The headers of the columns that could name the arms of a test."""
        counts = [f"count(DISTINCT {self.label(header)})" for header in self.labels]
        n_values = self.rows.one(f"SELECT {', '.join(counts)} FROM {{rows}}") if counts else []
        return [header for header, n in zip(self.labels, n_values, strict=True) if 1 < n <= MOST_LABELS]

    def label(self, header: str) -> str:
        """The column of `rows` that has this header's values."""
        columns = {name: f"label{number}" for number, name in enumerate(self.labels)}
        if RANDOM in self.has:
            columns[RANDOM] = f"({RANDOM} > 0)::INT"
        for name, column in columns.items():
            if plain(name) == plain(header):
                return column
        others = f"It has {examples(columns, 12)}." if columns else "It has none."
        raise InputError(f"{self.source} has no column '{header}' with at most {MOST_LABELS} values. {others}")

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
            "SELECT min(time), max(time), sum(n) FILTER (time IS NULL)::BIGINT, "
            f"min({TIMESTAMP}::VARCHAR) FILTER (time IS NULL) FROM {{rows}}"
        )
        if unread is not None or start is None:
            fault = "is blank throughout" if unread is None else f"holds '{unread[:40]}', which is no certain time"
            raise InputError(
                f"{self.source}: {TIMESTAMP} {fault}. Write times as 2026-03-17T09:30:00+01:00, or as seconds since "
                "1970. Day and month are never guessed."
            )
        return Span(start, last + 1, undated or 0)

    @kept(4)
    def during(self, start: int | None, stop: int | None, purpose: str) -> "Log":
        self.require(TIMESTAMP, purpose)
        span = self.span()
        start = span.start if start is None else start
        stop = span.stop if stop is None else stop
        is_whole = start <= span.start and stop >= span.stop and not span.undated
        if is_whole:
            return self
        rows = self.rows.then("FROM {rows} WHERE time >= $start AND time < $stop", start=start, stop=stop)
        undated = f"Left out for a blank {TIMESTAMP}: {count(span.undated, 'impression')}."
        covers = f"in that period. It runs from {day_of(span.start)} to {day_of(span.stop - 1)}, in UTC"
        return self._part(rows, covers, *[undated] if span.undated else [])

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
        return self.rows.one(f"SELECT sum(hash({', '.join(LOG_COLUMNS)}, n))::VARCHAR FROM {{rows}}")[0]

    def as_table(self) -> pd.DataFrame:
        """With the columns that it has, under their own names."""
        remedy = "Keep the log's own files beside the other tables instead."
        n_stored = self.rows.one("SELECT count(*) FROM {rows}")[0] if COUNT in self.has else self.n_rows
        limits.require_within(n_stored, limits.SAVED_IMPRESSIONS, "impressions to save", self.source, remedy)
        columns = {name: name for name in LOG_COLUMNS if name in self.has}
        if COUNT in self.has:
            columns["impressions"] = "n"
        if {COUNT, CLICKED} <= self.has:
            columns[CLICKED] = f"{CLICKED} * n"
        # Other columns may be personal, and are kept only where they could name the arms of a test.
        for header in self.arm_columns:
            columns.setdefault(header, self.label(header))
        table = self.rows.fetch(f"SELECT {', '.join(columns.values())} FROM {{rows}}")
        return table.rename_columns(list(columns)).to_pandas(types_mapper=pd.ArrowDtype)


@dataclass(kw_only=True)
class LogTable(Table):
    """Among the tables on their way in, its frame holds only its distinct items."""

    log: Log
