"""The files of a log as one table, whatever their size, format and folder.

DuckDB parses no text, and is told the type of every column. It reads only Parquet: the user's own where it lies, and
anything else after fairviz's readers have packed it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from fairviz.core.errors import InputError
from fairviz.core.packed_rows import PackedRows, packed
from fairviz.core.query import Query
from fairviz.core.schema import LOG_COLUMNS
from fairviz.core.text import examples, plain
from fairviz.io.readers import names
from fairviz.io.readers.files.formats import JSON, TEXT, partitions_of, read_source
from fairviz.io.readers.files.sources import Source, reading
from fairviz.io.readers.logs.blocks import as_arrow, blocks_of
from fairviz.io.readers.part import Part, WholeLog, headers_of

ROWS_PEEKED = 1000
_PARQUET = (".parquet", ".pq")


class _Block(NamedTuple):
    """Some or all rows of one file. `content` is its path, or its number among the packed blocks."""

    file: int
    headers: tuple[str, ...]
    kinds: tuple[pa.DataType, ...]
    content: Path | int


def read_log_files(source: Source, encoding: str) -> list[Part]:
    """The part has the log's first rows as its frame."""
    files = source.pieces or (source,)
    if any(file.suffix not in (*TEXT, *JSON, *_PARQUET) for file in files):
        return read_source(source, encoding, one_column=True)
    reader = _Reader(source.name, encoding)
    contents = packed(table for number, file in enumerate(files) for table in reader.tables_of(number, file))
    if not reader.blocks:
        raise InputError(f"{source.name} has no rows. Export it again, or remove it.")
    blocks = _under_the_same_headers(reader.blocks)
    headers = list(dict.fromkeys(header for block in blocks for header in block.headers))
    rows = _joined(source.name, blocks, contents, headers)
    file_names = [file.name for file in files]
    lacking = _lacking(blocks, file_names, headers)
    rows, headers = _with_partitions(rows, headers, file_names)
    first = rows.fetch(f"SELECT * EXCLUDE (piece) FROM {{rows}} LIMIT {ROWS_PEEKED}")
    frame = first.to_pandas(integer_object_nulls=True).set_axis(headers, axis=1)
    part = Part(frame, source.name, reader.notes[:5], reader.has_header, whole=WholeLog(rows, file_names, lacking))
    if len(files) > 1:
        part.mention(f"{len(files):,} files read as one table: {examples((file.base_name for file in files), 3)}.")
    return [part]


class _Reader:
    def __init__(self, name: str, encoding: str) -> None:
        self.name = name
        self.encoding = encoding
        self.blocks: list[_Block] = []
        self.notes: list[str] = []
        self.has_header = True
        self._n_packed = 0

    def tables_of(self, number: int, file: Source) -> Iterator[pa.Table]:
        """What is to be packed of this file, with the file's number as its last column."""
        if file.path and file.read and file.name.lower().endswith(_PARQUET):
            self._note_parquet(number, file.name, file.path)
            return
        for part in blocks_of(file, self.encoding, self.name):
            self.notes += [note for note in part.notes if note not in self.notes]
            if len(part.frame):
                columns = [as_arrow(cells) for _, cells in part.frame.items()]
                kinds = tuple(column.type for column in columns)
                self.blocks.append(_Block(number, self._headers(part), kinds, self._n_packed))
                self._n_packed += 1
                columns.append(pa.array(np.full(len(part.frame), number, np.int32)))
                yield pa.table(columns, names=[f"c{place}" for place in range(len(columns))])

    def _note_parquet(self, number: int, name: str, path: Path) -> None:
        with reading(name), pa.parquet.ParquetFile(path) as file:
            if file.metadata.num_rows:
                headers = headers_of(name, file.schema_arrow.names)
                self.blocks.append(_Block(number, tuple(headers), tuple(file.schema_arrow.types), path))

    def _headers(self, part: Part) -> tuple[str, ...]:
        """`split` leaves the header in the first part alone."""
        if not self.blocks:
            self.has_header = part.has_header
        elif not part.has_header and len(self.blocks[0].headers) == part.frame.shape[1]:
            return self.blocks[0].headers
        return tuple(part.frame.columns)


def _under_the_same_headers(blocks: Sequence[_Block]) -> list[_Block]:
    """A later part may spell a column otherwise, as `click` for `clicked`."""
    first = list(blocks[0].headers)

    def renamed(headers: tuple[str, ...]) -> tuple[str, ...]:
        gone = [header for header in first if header not in headers]
        new = [header for header in headers if header not in first]
        same = {header: old for header in new for old in gone if plain(old) == plain(header)}
        for meaning in (*LOG_COLUMNS, names.SLOT, names.LOG_TIME):
            old = names.matching(gone, meaning)
            own = names.matching(new, meaning)
            if len(old) == len(own) == 1:
                same[own[0]] = old[0]
        return tuple(same.get(header, header) for header in headers)

    known = {headers: renamed(headers) for headers in {block.headers for block in blocks}}
    return [block._replace(headers=known[block.headers]) for block in blocks]


def _lacking(blocks: Sequence[_Block], files: list[str], headers: list[str]) -> dict[str, str]:
    held: dict[int, set[str]] = {}
    for block in blocks:
        held.setdefault(block.file, set()).update(block.headers)
    return {header: files[file] for file, own in held.items() for header in headers if header not in own}


def _joined(source: str, blocks: Sequence[_Block], contents: list[pa.Buffer], headers: list[str]) -> Query:
    """With a column for each header, as c0, c1 and so on, and then `piece`."""
    alike: dict[object, list[_Block]] = {}
    kinds: dict[str, set[pa.DataType]] = {header: set() for header in headers}
    for block in blocks:
        alike.setdefault((block.headers, block.kinds, type(block.content)), []).append(block)
        for header, kind in zip(block.headers, block.kinds, strict=True):
            kinds[header].add(kind)
    queries = []
    for number, group in enumerate(alike.values()):
        rows, piece = _rows_of_group(source, group, contents, f"part{number}")
        cells = [f"{_cell(group[0], header, kinds[header])} AS c{place}" for place, header in enumerate(headers)]
        queries.append(rows.then(f"SELECT {', '.join(cells)}, {piece} AS piece FROM {{rows}}"))
    return reduce(Query.followed_by, queries)


def _rows_of_group(source: str, group: list[_Block], contents: list[pa.Buffer], name: str) -> tuple[Query, str]:
    """With the SQL for a row's file."""
    last = f"#{len(group[0].headers) + 1}"
    paths = [block.content for block in group if isinstance(block.content, Path)]
    if paths:
        return Query.of_files(source, paths, name), f"{[block.file for block in group]}[{last}::INT + 1]"
    own = [contents[block.content] for block in group if isinstance(block.content, int)]
    return Query.of_table(source, PackedRows(own), name), last


def _cell(block: _Block, header: str, kinds: set[pa.DataType]) -> str:
    """Where parts store a column in different types, it is text in all of them."""
    if header not in block.headers:
        return "NULL"
    place = block.headers.index(header)
    kind = block.kinds[place]
    cell = f"#{place + 1}"
    if pa.types.is_timestamp(kind):
        cell = f"{cell}::TIMESTAMP"
    if len(kinds) == 1 or all(map(pa.types.is_integer, kinds)):
        return cell
    if pa.types.is_floating(kind):
        return f"CASE WHEN {cell} % 1 = 0 AND abs({cell}) < 9e15 THEN {cell}::BIGINT::VARCHAR ELSE {cell}::VARCHAR END"
    return f"{cell}::VARCHAR"


def _with_partitions(rows: Query, headers: list[str], files: list[str]) -> tuple[Query, list[str]]:
    """The columns that folders such as `day=3` give, inside the log."""
    of_files = [partitions_of(name, headers) for name in files]
    keys = list(dict.fromkeys(key for partitions in of_files for key in partitions))
    for number, key in enumerate(keys):
        values = {f"folders{number}": [partitions.get(key, "") for partitions in of_files]}
        cell = f"($folders{number}::VARCHAR[])[piece + 1] AS c{len(headers) + number}"
        rows = rows.then(f"SELECT * EXCLUDE (piece), {cell}, piece FROM {{rows}}", **values)
    return rows, headers + keys


def rows_of(part: Part, columns: dict[str, str]) -> Query:
    """Each of these headers' columns under its key, and `piece`. No header is written into SQL."""
    if part.whole is None:
        table = pa.table({name: as_arrow(part.frame[header]) for name, header in columns.items()})
        return Query.of_table(part.source, table).then("SELECT *, 0 AS piece FROM {rows}")
    cells = [f"c{part.frame.columns.get_loc(header)} AS {name}" for name, header in columns.items()]
    return replace(part.whole.rows, source=part.source).then(f"SELECT {', '.join(cells)}, piece FROM {{rows}}")
