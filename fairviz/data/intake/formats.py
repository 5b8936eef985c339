"""One reader for each kind of file. Nothing here unpickles."""

import io
import json
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from fairviz.base import limits
from fairviz.base.errors import InputError
from fairviz.data.intake.header import ROWS_SEARCHED, find_start, finish
from fairviz.data.intake.part import Part, from_array, from_frame, require_size
from fairviz.data.intake.sources import Source, checked_zip, reading
from fairviz.data.intake.text import decode, read_text

TEXT = (".csv", ".tsv", ".txt", ".dat", ".tab", ".emb", ".vec", ".inter", ".item", ".kg", ".itememb", ".useremb")
PICKLES = (".pkl", ".pickle", ".pth", ".pt", ".joblib", ".ckpt")
READABLE = (*TEXT, ".parquet", ".pq", ".xlsx", ".jsonl", ".ndjson", ".npy", ".npz", ".safetensors")
_RECIPES = "Export it with the recipe for your tool in docs/recipes.md."


def read_source(source: Source, encoding: str, *, one_column: bool) -> list[Part]:
    """The tables in a file. Those of a workbook or an array bundle are named `file#name`."""
    name, suffix = source.name, source.suffix
    if suffix in PICKLES:
        raise InputError(f"{name} is a pickle, which could run code, so fairviz does not open it. {_RECIPES}")
    if suffix not in READABLE:
        raise InputError(f"{name} is not a kind of file that fairviz reads. Save it as CSV, Parquet or xlsx.")
    with reading(name):
        if suffix in (".parquet", ".pq"):
            tables = [_parquet(name, data) for data in source.contents()]
            return [from_frame(name, pa.concat_tables(tables).to_pandas())]
        (data,) = source.contents()
        if suffix == ".xlsx":
            return _workbook(name, data)
        if suffix == ".npy":
            return [from_array(name, _array(name, data))]
        if suffix in (".npz", ".safetensors"):
            arrays = read_arrays(name, data) if suffix == ".npz" else _safetensors(data)
            return [from_array(f"{name}#{key}", array) for key, array in arrays if array.ndim in (1, 2)]
        text = decode(name, data, encoding)
        return [read_text(name, text, one_column=one_column) if suffix in TEXT else _json_lines(name, text)]


def _parquet(name: str, data: bytes) -> pa.Table:
    file = pa.parquet.ParquetFile(pa.py_buffer(data))
    meta = file.metadata
    require_size(name, meta.num_rows, meta.num_columns)
    groups = [meta.row_group(group) for group in range(meta.num_row_groups)]
    values = sum(group.column(column).num_values for group in groups for column in range(meta.num_columns))
    require_size(name, values, 1)
    unpacked = sum(group.total_byte_size for group in groups)
    limits.require_within(unpacked, limits.UNPACKED_BYTES, "bytes unpacked", name, "Export a part of the data.")
    return file.read()


def _array(name: str, data: bytes) -> np.ndarray:
    stream, npy = io.BytesIO(data), np.lib.format
    shape, _, dtype = (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(f"{name} holds Python objects, which only unpickling could read. {_RECIPES}")
    require_size(name, math.prod(shape[:1]), math.prod(shape[1:]))
    if math.prod(shape) * dtype.itemsize > len(data):
        raise InputError(f"{name} is cut short: it announces the shape {shape}. Export it again.")
    return np.load(io.BytesIO(data), allow_pickle=False)


def read_arrays(name: str, data: bytes) -> Iterator[tuple[str, np.ndarray]]:
    archive = checked_zip(name, data)
    for member in archive.namelist():
        key = member.removesuffix(".npy")
        yield key, _array(f"{name}#{key}", archive.read(member))


def _safetensors(data: bytes) -> Iterator[tuple[str, np.ndarray]]:
    # Through torch, because numpy has no bfloat16.
    from safetensors.torch import load

    for key, tensor in sorted(load(data).items()):
        yield key, (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def _workbook(name: str, data: bytes) -> list[Part]:
    checked_zip(name, data)
    sheets = pd.read_excel(io.BytesIO(data), sheet_name=None, header=None, dtype=str, na_filter=False)
    sheets = {sheet: cells.fillna("") for sheet, cells in sheets.items() if cells.size}
    if not sheets:
        raise InputError(f"{name} is empty. Export it again.")
    parts = []
    for sheet, cells in sheets.items():
        rows = cells.head(ROWS_SEARCHED).to_numpy().tolist()
        start = find_start(rows)
        body = cells.set_axis(cells.index + 1).iloc[start.row + start.has_header :]
        parts.append(finish(name if len(sheets) == 1 else f"{name}#{sheet}", body, rows, start))
    return parts


def _json_lines(name: str, text: str) -> Part:
    records = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            # Numbers stay text, so that an id keeps its spelling even when others in its column are missing.
            if line.strip():
                records[number] = dict(json.loads(line, parse_int=str, parse_float=str).items())
        except (json.JSONDecodeError, AttributeError) as error:
            raise InputError(f"{name}, row {number}: this is not a JSON object. Write one object a line.") from error
    part = from_frame(name, pd.DataFrame(list(records.values())))
    part.frame.index = pd.Index(list(records))
    return part
