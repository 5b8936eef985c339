"""One file of a log, a block of rows at a time. Each block goes through the readers that any table does."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from fairviz.core.errors import InputError
from fairviz.io.readers.files.formats import JSON, TEXT, read_source, read_text_file
from fairviz.io.readers.files.sources import Source, reading
from fairviz.io.readers.nested import CONTAINERS
from fairviz.io.readers.part import NoRows, Part

BLOCK_BYTES = 32 * 10**6


def blocks_of(file: Source, encoding: str, table: str) -> Iterator[Part]:
    if file.suffix not in (*TEXT, *JSON) or file.read is None:
        yield from read_source(file, encoding, one_column=True)
        return
    head = b""
    n_lines = 0
    with reading(file.name), _opened(file) as stream:
        for content in _whole_rows(stream, is_json=file.suffix in JSON, is_utf8=encoding == "utf-8"):
            try:
                # A later block of JSON is a part of a table, in which even a single object is a record.
                part = read_text_file(file, head + content, encoding, "" if n_lines else table, one_column=True)
            except NoRows:
                continue
            except InputError as error:
                raise _renumbered(error, n_lines - head.count(b"\n")) from None
            shows_the_head = not n_lines and file.suffix in TEXT and len(part.frame)
            if shows_the_head:
                head = b"".join(content.splitlines(keepends=True)[: part.frame.index[0] - 1])
            n_lines += content.count(b"\n")
            yield part


def _opened(file: Source) -> Any:
    if file.path is None:
        return io.BytesIO(file.content())
    return gzip.open(file.path) if file.name.lower().endswith(".gz") else file.path.open("rb")


def _whole_rows(stream: IO[bytes], *, is_json: bool, is_utf8: bool) -> Iterator[bytes]:
    """Text whose rows cannot be told by its bytes comes in one block."""
    content = stream.read(BLOCK_BYTES) + stream.readline()
    first_line = content.removeprefix(codecs.BOM_UTF8).partition(b"\n")[0].strip()
    is_one_document = is_json and (first_line[:1], first_line[-1:]) != (b"{", b"}")
    cannot_be_cut = is_one_document or not is_utf8 or b"\0" in content[:1000]
    if cannot_be_cut:
        content += stream.read()
    while content:
        yield content if is_json else content + _rest_of_quoted_cell(stream, content)
        content = stream.read(BLOCK_BYTES) + stream.readline()


def _rest_of_quoted_cell(stream: IO[bytes], content: bytes) -> bytes:
    """A quote that is still open a block's length later is just text."""
    n_quotes = content.count(b'"')
    rest = bytearray()
    while n_quotes % 2 and len(rest) < BLOCK_BYTES:
        line = stream.readline()
        if not line:
            break
        n_quotes += line.count(b'"')
        rest += line
    return bytes(rest)


def _renumbered(error: InputError, n_before: int) -> InputError:
    """A reader counts rows from the start of its block."""
    error.args = (re.sub(r"(?<=, row )\d+", lambda number: str(int(number[0]) + n_before), str(error), count=1),)
    return error


def as_arrow(column: pd.Series) -> pa.Array:
    """In the few types that a log is counted in."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.array(column.astype("str"))
    if column.dtype != object:
        cells = pa.array(column)
        return cells.cast(pa.timestamp("us"), safe=False) if pa.types.is_timestamp(cells.type) else cells
    if not any(isinstance(cell, CONTAINERS) for cell in column):
        return pa.array(column.astype("str"))
    return pa.array([_entries(cell) for cell in column], pa.list_(pa.string()))


def _entries(cell: Any) -> list[str]:
    if isinstance(cell, CONTAINERS):
        return [str(entry) for entry in cell]
    return [] if pd.isna(cell) else [str(cell)]
