"""The files of a log. Parquet and large text stay on disk; anything else is read as any table is."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from fairviz.core.query import Query
from fairviz.core.table import examples
from fairviz.io.readers.files.formats import JSON, read_source
from fairviz.io.readers.files.sources import Source
from fairviz.io.readers.nested import CONTAINERS
from fairviz.io.readers.part import Part, headers_of

LARGE_TEXT_BYTES = 20 * 10**6
ROWS_PEEKED = 1000
_PARQUET = "read_parquet($files, union_by_name = true)"
# As text, so that the id 007 stays itself.
_CSV = "read_csv($files, union_by_name = true, header = true, all_varchar = true, ignore_errors = false)"
_JSON = "read_json($files, union_by_name = true)"
_READERS = {".parquet": _PARQUET, ".pq": _PARQUET, ".csv": _CSV, ".tsv": _CSV} | dict.fromkeys(JSON, _JSON)


def read_log_files(source: Source, encoding: str) -> list[Part]:
    """A part that stays on disk has its first rows as its frame."""
    files: Sequence[Source] = source.pieces or [source]
    paths, reader = [file.path for file in files if file.path and file.read], _READERS.get(source.suffix)
    if len(paths) < len(files) or reader is None or len({file.suffix for file in files}) > 1:
        return read_source(source, encoding, one_column=True)
    size = sum(path.stat().st_size * (10 if path.suffix == ".gz" else 1) for path in paths)
    if reader != _PARQUET and (size < LARGE_TEXT_BYTES or encoding != "utf-8"):
        return read_source(source, encoding, one_column=True)
    rows = Query.of_files(source.name, reader, paths)
    rows = rows if reader == _PARQUET else rows.as_parquet()
    first = rows.fetch(f"FROM {{rows}} LIMIT {ROWS_PEEKED}")
    frame = first.to_pandas(integer_object_nulls=True).set_axis(headers_of(source.name, first.column_names), axis=1)
    part = Part(frame, source.name, on_disk=rows)
    if len(files) > 1:
        part.mention(f"{len(files):,} files read as one table: {examples((file.base_name for file in files), 3)}.")
    return [part]


def rows_of(part: Part, headers: Sequence[str]) -> Query:
    """These columns, as c0, c1 and so on. No header is written into SQL."""
    if part.on_disk is None:
        columns = {f"c{number}": _as_arrow(part.frame[header]) for number, header in enumerate(headers)}
        return Query.of_table(part.source, pa.table(columns))
    places = [f"#{part.frame.columns.get_loc(header) + 1} AS c{number}" for number, header in enumerate(headers)]
    return part.on_disk.then(f"SELECT {', '.join(places)} FROM {{rows}}")


def _as_arrow(column: pd.Series) -> pa.Array:
    if column.dtype != object:
        return pa.array(column.astype("str") if isinstance(column.dtype, pd.CategoricalDtype) else column)
    if any(isinstance(cell, CONTAINERS) for cell in column):
        cells = [cell if isinstance(cell, CONTAINERS) else [] if pd.isna(cell) else [cell] for cell in column]
        return pa.array([[str(entry) for entry in cell] for cell in cells], pa.list_(pa.string()))
    return pa.array(column.astype("str"))
