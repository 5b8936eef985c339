"""One reader for each kind of file. Nothing here unpickles."""

import io
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.errors import InputError
from fairviz.core.text import examples, plain
from fairviz.io.readers.files.json_text import read_json
from fairviz.io.readers.files.parquet import read_parquet
from fairviz.io.readers.files.sources import Source, checked_zip, from_path, is_partition, reading
from fairviz.io.readers.files.text import decode, read_text
from fairviz.io.readers.files.workbook import read_workbook
from fairviz.io.readers.part import INDEX_COLUMN, NoRows, NotATable, Part, from_array, from_sparse, require_size

_RECBOLE = (".inter", ".item", ".user", ".kg", ".link", ".itememb", ".useremb")
TEXT = (".csv", ".tsv", ".txt", ".dat", ".tab", ".emb", ".vec", ".run", ".trec", ".qrels", *_RECBOLE)
JSON = (".json", ".jsonl", ".ndjson")
PICKLES = (".pkl", ".pickle", ".pth", ".pt", ".joblib", ".ckpt")
READABLE = (*TEXT, ".parquet", ".pq", ".xlsx", *JSON, ".npy", ".npz", ".safetensors")
_RECIPES = "Export it with the recipe for your tool in docs/recipes.md."


def read_source(source: Source, encoding: str, *, one_column: bool) -> list[Part]:
    """The tables in a file. Those of a workbook or an array bundle are named `file#name`."""
    if source.pieces:
        return [_join_pieces(source, encoding, one_column)]
    return _read_file(source, source.name, encoding, one_column)


def _read_file(source: Source, table: str, encoding: str, one_column: bool) -> list[Part]:
    name, suffix = source.name, source.suffix
    if name.endswith("/"):
        raise NotATable(f"{name} is a folder, and not one table in parts. Move the files to use up beside it.")
    if source.read is None:
        raise InputError(f"{name} is a broken link, or not a file. Mend or remove it.")
    if suffix in PICKLES:
        raise InputError(f"{name} is a pickle, which could run code, so fairviz does not open it. {_RECIPES}")
    if suffix not in READABLE:
        raise InputError(f"{name} is not a kind of file that fairviz reads. Save it as CSV, Parquet or xlsx.")
    with reading(name):
        data = source.content()
        if not data:
            raise NoRows(f"{name} is empty. Export it again.")
        if suffix in (".parquet", ".pq"):
            return [read_parquet(name, data)]
        if suffix == ".xlsx":
            return read_workbook(name, data)
        if suffix == ".npy":
            return [from_array(name, _array(name, data))]
        if suffix in (".npz", ".safetensors"):
            arrays = dict(read_arrays(name, data) if suffix == ".npz" else _safetensors(data))
            if {"format", "shape", "data"} <= set(arrays):
                return [_sparse_matrix(name, data)]
            return [from_array(f"{name}#{key}", array) for key, array in arrays.items() if array.ndim in (1, 2)]
        return [read_text_file(source, data, encoding, table, one_column=one_column)]


def read_text_file(source: Source, data: bytes, encoding: str, table: str, *, one_column: bool) -> Part:
    """`table` differs from the source's name for one of a table's parts."""
    text = decode(source.name, data, encoding, table)
    if source.suffix in TEXT:
        return read_text(source.name, text, one_column=one_column)
    return read_json(source.name, text, is_lines=source.suffix != ".json" or source.name != table)


def partitions_of(name: str, headers: Iterable[str]) -> dict[str, str]:
    """The columns that a file's folders give it. One that the file has itself stays as it is."""
    own = {plain(header) for header in headers}
    folders = (unquote(folder).split("=", 1) for folder in name.split("/")[:-1] if is_partition(folder))
    return {key: value for key, value in folders if plain(key) not in own}


def _join_pieces(source: Source, encoding: str, one_column: bool) -> Part:
    parts = []
    for piece in source.pieces:
        try:
            parts += _read_file(piece, source.name, encoding, one_column)
        except NoRows:
            continue  # Spark and Dask write a file for an empty partition too.
    parts = [part for part in parts if len(part.frame)]
    if not parts:
        raise InputError(f"{source.name} has no rows. Export it again, or remove it.")
    first = parts[0]
    frames = []
    offset = 0
    joined = Part(first.frame, source.name, [], first.has_header, first.is_array, is_surely_one=source.is_surely_one)
    files = [piece.base_name for piece in source.pieces]
    if len(files) > 1:
        joined.mention(f"{len(files):,} files read as one table: {examples(files, 3)}.")
    for part in parts:
        frame = part.frame
        # `split` leaves the header in the first part alone.
        if not part.has_header and frame.shape[1] == first.frame.shape[1]:
            frame = frame.set_axis(first.frame.columns, axis=1)
        if set(frame.columns) - {INDEX_COLUMN} != set(first.frame.columns) - {INDEX_COLUMN}:
            raise part.error(
                f"its columns ({examples(frame.columns)}) are not those of {first.source} "
                f"({examples(first.frame.columns)}), so the two are not parts of one table. Move one away."
            )
        partitions = partitions_of(part.source, frame.columns)
        frames.append(frame.assign(**partitions).set_axis(frame.index + offset))
        joined.pieces[part.source] = offset
        offset = int(frames[-1].index.max())
        require_size(source.name, offset, frame.shape[1], is_array=part.is_array)
    joined.frame = pd.concat(frames)
    joined.notes += [note for part in parts for note in part.notes][:5]
    return joined


def _sparse_matrix(name: str, data: bytes) -> Part:
    matrix = sparse.load_npz(io.BytesIO(data))
    # scipy's loops trust the indices.
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return from_sparse(name, matrix)


def _array(name: str, data: bytes) -> np.ndarray:
    stream = io.BytesIO(data)
    npy = np.lib.format
    shape, _, dtype = (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(f"{name} holds Python objects, which only unpickling could read. {_RECIPES}")
    require_size(name, math.prod(shape[:1]), math.prod(shape[1:]), is_array=True)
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


def read_one_table(path: Path, what: str) -> Part:
    """For a file that plays no role in a data set."""
    parts = [part for source in from_path(path) for part in read_source(source, "utf-8", one_column=False)]
    if len(parts) != 1:
        raise InputError(f"{path} holds {len(parts)} tables. Save the {what} in a file of their own.")
    return parts[0]
