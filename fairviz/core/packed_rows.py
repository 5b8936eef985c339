"""Rows of a log that fairviz holds itself: as Parquet, in a file that has no name.

The system removes such a file however the process ends, so no copy of a log is ever left behind.
"""

import mmap
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.parquet


@dataclass(frozen=True, eq=False)
class PackedRows:
    """Each of the `blocks` is a Parquet file. All have one schema."""

    blocks: Sequence[pa.Buffer]

    def as_dataset(self) -> Any:
        """Which DuckDB reads a column at a time."""
        from pyarrow import dataset

        parquet = dataset.ParquetFileFormat()
        fragments = [parquet.make_fragment(block) for block in self.blocks]
        return dataset.FileSystemDataset(fragments, fragments[0].physical_schema, parquet)


def packed(tables: Iterable[pa.Table]) -> list[pa.Buffer]:
    """One block for each table. Only one table is in memory at a time."""
    ends = [0]
    with tempfile.TemporaryFile() as file:
        for table in tables:
            block = pa.BufferOutputStream()
            pa.parquet.write_table(table, block, compression="zstd", row_group_size=2**18)
            ends.append(ends[-1] + file.write(block.getvalue()))
        if len(ends) == 1:
            return []
        file.flush()
        content = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return [content[start:stop] for start, stop in pairwise(ends)]
