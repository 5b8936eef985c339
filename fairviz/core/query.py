"""Rows that stay on disk while DuckDB counts them. A user's text reaches it as a value, and never as SQL."""

import glob
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairviz.core.errors import InputError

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
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    # Of each file, when it was first read.
    stamps: Mapping[Path, tuple[int, int] | None] = field(default_factory=dict)
    # A folder of its own files, which lasts as long as it does.
    scratch: object = None

    @classmethod
    def of_files(cls, source: str, reader: str, paths: Sequence[Path]) -> "Query":
        """`reader` is a call of a table function on `$files`."""
        files = [glob.escape(str(path.resolve())) for path in paths]
        return cls(source, f"FROM {reader}", {"files": files}, stamps={path.resolve(): _stamp(path) for path in paths})

    @classmethod
    def of_table(cls, source: str, table: pa.Table) -> "Query":
        return cls(source, "FROM given", tables={"given": table})

    def then(self, sql: str, **given: Any) -> "Query":
        """A table is known by its keyword, and any other value as $keyword."""
        tables = {name: value for name, value in given.items() if isinstance(value, pa.Table)}
        values = {name: value for name, value in given.items() if name not in tables}
        nested = sql.replace("{rows}", f"({self.sql})")
        return replace(self, sql=nested, values={**self.values, **values}, tables={**self.tables, **tables})

    def fetch(self, sql: str = "FROM {rows}", **given: Any) -> pa.Table:
        query = self.then(sql, **given)
        with query._connected() as connection:
            return connection.sql(query.sql, params=dict(query.values)).to_arrow_table()

    def one(self, sql: str, **given: Any) -> list[Any]:
        """The cells of the first row, or none."""
        return [column[0].as_py() for column in self.fetch(sql, **given).columns if len(column)]

    def as_parquet(self) -> "Query":
        """For text, which would be parsed anew for each count."""
        path = Path((scratch := tempfile.TemporaryDirectory(prefix="fairviz-")).name) / "rows.parquet"
        with self._connected() as connection:
            connection.execute(f"COPY ({self.sql}) TO $copy", {**self.values, "copy": str(path)})
        return replace(Query.of_files(self.source, "read_parquet($files)", [path]), scratch=scratch)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        import duckdb

        if any(_stamp(path) != stamp for path, stamp in self.stamps.items()):
            raise InputError(f"{self.source} has changed or gone since it was opened. Open the data again.")
        with _database()[0].cursor() as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            for name, table in self.tables.items():
                connection.register(name, table)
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
