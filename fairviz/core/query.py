"""Rows that stay on disk while DuckDB counts them. A user's text reaches it as a value, and never as SQL."""

import glob
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairviz.core.errors import InputError
from fairviz.core.packed_rows import PackedRows, packed

BLOCK_ROWS = 2**20
_CONFIG: dict[str, Any] = {
    "memory_limit": "900MB",
    # An upload's rows must not outlast it in memory.
    "enable_external_file_cache": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@dataclass(frozen=True, eq=False)
class Query:
    """In SQL that is given to it, `{rows}` stands for its own rows."""

    source: str
    sql: str
    values: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, pa.Table | PackedRows] = field(default_factory=dict)
    # Of each file, when it was first read.
    stamps: Mapping[Path, tuple[int, int] | None] = field(default_factory=dict)

    @classmethod
    def of_files(cls, source: str, paths: Sequence[Path], name: str) -> "Query":
        """Parquet files of one schema, with each row's `file_index` last. Their folders' names mean nothing."""
        files = [glob.escape(str(path.resolve())) for path in paths]
        sql = f"SELECT *, file_index FROM read_parquet(${name}, hive_partitioning = false)"
        return cls(source, sql, {name: files}, stamps={path.resolve(): _stamp(path) for path in paths})

    @classmethod
    def of_table(cls, source: str, table: pa.Table | PackedRows, name: str = "given") -> "Query":
        return cls(source, f"FROM {name}", tables={name: table})

    def then(self, sql: str, **given: Any) -> "Query":
        """A table is known by its keyword, and any other value as $keyword."""
        tables = {name: value for name, value in given.items() if isinstance(value, pa.Table)}
        values = {name: value for name, value in given.items() if name not in tables}
        nested = sql.replace("{rows}", f"({self.sql})")
        return replace(self, sql=nested, values={**self.values, **values}, tables={**self.tables, **tables})

    def followed_by(self, other: "Query") -> "Query":
        """The rows of both, which have the same columns."""
        return Query(
            self.source,
            f"{self.sql} UNION ALL {other.sql}",
            {**self.values, **other.values},
            {**self.tables, **other.tables},
            {**self.stamps, **other.stamps},
        )

    @cached_property
    def schema(self) -> pa.Schema:
        return self.fetch("FROM {rows} LIMIT 0").schema

    def fetch(self, sql: str = "FROM {rows}", **given: Any) -> pa.Table:
        query = self.then(sql, **given)
        with query._connected() as connection:
            return connection.sql(query.sql, params=dict(query.values)).to_arrow_table()

    def blocks(self, sql: str = "FROM {rows}", n_rows: int = BLOCK_ROWS) -> Iterator[pa.Table]:
        """For rows that are too many to hold at once."""
        query = self.then(sql)
        with query._connected() as connection:
            reader = connection.sql(query.sql, params=dict(query.values)).to_arrow_reader(n_rows)
            yield from map(pa.table, reader)

    def one(self, sql: str, **given: Any) -> list[Any]:
        """The cells of the first row, or none."""
        return [column[0].as_py() for column in self.fetch(sql, **given).columns if len(column)]

    def worked_out(self) -> "Query":
        """For rows that are dear to make, and would be made anew for each count."""
        return Query.of_table(self.source, self._packed())

    def _packed(self) -> pa.Table | PackedRows:
        blocks = packed(self.blocks())
        return PackedRows(blocks) if blocks else self.schema.empty_table()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine is sent the rows, since it may not have the files."""
        return Query.of_table, (self.source, self._packed())

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        import duckdb

        if any(_stamp(path) != stamp for path, stamp in self.stamps.items()):
            raise InputError(f"{self.source} has changed or gone since it was opened. Open the data again.")
        with _database()[0].cursor() as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            for name, table in self.tables.items():
                connection.register(name, table.as_dataset() if isinstance(table, PackedRows) else table)
            try:
                yield connection
            except duckdb.Error as error:
                reason = " ".join(str(error).splitlines()[:3])[:300]
                raise InputError(f"{self.source} cannot be read ({reason}). Export it again.") from error


@cache
def _database() -> tuple[Any, object]:
    """Opening one takes longer than a small count. It holds no table, and spills into the folder beside it."""
    import duckdb

    spill = tempfile.TemporaryDirectory(prefix="fairviz-")
    return duckdb.connect(config=_CONFIG | {"temp_directory": spill.name}), spill


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
