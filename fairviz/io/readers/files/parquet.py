"""Parquet files, measured before they are unpacked."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from fairviz.core import limits
from fairviz.core.threads import THREADS
from fairviz.io.readers.part import Part, from_frame, require_size, require_text_size


def read_parquet(name: str, data: bytes) -> Part:
    file = pa.parquet.ParquetFile(pa.py_buffer(data))
    meta = file.metadata
    require_size(name, meta.num_rows, meta.num_columns)
    groups = [meta.row_group(group) for group in range(meta.num_row_groups)]
    chunks = [group.column(column) for group in groups for column in range(meta.num_columns)]
    n_values = sum(chunk.num_values for chunk in chunks)
    unpacked = sum(group.total_byte_size for group in groups)
    require_size(name, n_values, 1)
    limits.require_within(unpacked, limits.UNPACKED_BYTES, "bytes unpacked", name, "Export a part of the data.")
    require_text_size(name, unpacked, n_values, len(data))
    size = 0
    for more in _text_sizes(data, meta, chunks):
        size += more
        require_text_size(name, size, n_values, len(data))
    # A null must not turn a column's whole numbers into floats, in which long ones merge.
    return from_frame(name, pd.read_parquet(pa.BufferReader(data), to_pandas_kwargs={"integer_object_nulls": True}))


def _text_sizes(
    data: bytes, meta: pa.parquet.FileMetaData, chunks: list[pa.parquet.ColumnChunkMetaData]
) -> Iterator[int]:
    """Parquet stores a repeated text once, so its headers do not say how large the text becomes."""
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    # Arrow cannot keep this encoding packed, so such columns are measured a few rows at a time.
    shared_starts = {chunk.path_in_schema for chunk in texts if "DELTA_BYTE_ARRAY" in chunk.encodings}
    lengths_first = {chunk.path_in_schema for chunk in texts if "DELTA_LENGTH_BYTE_ARRAY" in chunk.encodings}
    packed = sorted({chunk.path_in_schema for chunk in texts} - shared_starts - lengths_first)

    def packed_size(group: int) -> int:
        own = pa.parquet.ParquetFile(pa.py_buffer(data), metadata=meta, read_dictionary=packed)
        columns = own.read_row_group(group, packed).columns
        return sum(_text_size(chunk) for column in columns for chunk in column.chunks)

    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(packed_size, range(meta.num_row_groups if packed else 0))
    file = pa.parquet.ParquetFile(pa.py_buffer(data))
    for batch in file.iter_batches(128, columns=sorted(shared_starts)) if shared_starts else ():
        yield batch.nbytes
    widths = {column.path: column.length for column in meta.schema if column.physical_type == "FIXED_LEN_BYTE_ARRAY"}
    yield sum(chunk.num_values * widths.get(chunk.path_in_schema, 0) for chunk in chunks)


def _text_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pa.compute.sum(pa.compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_size, array.flatten()))
    return _text_size(array.values) if pa.types.is_nested(array.type) else array.nbytes
