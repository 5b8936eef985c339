"""Which columns of an embedding table are its dimensions, and which is its id."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from fairviz.core.text import plain
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.files.header import is_number
from fairviz.io.readers.part import INDEX_COLUMN, Part

ROWS_SAMPLED = 1000
DWARFS = 10
_BOOKKEEPING = re.compile(r"(item|user|row|internal|remap)?(idx|index|ix|num|number|no|row|id|code)|unnamed\d+|level0")


def numbered_columns(part: Part, columns: list[str]) -> list[str]:
    """The headers that count up, such as e0, e1, …, in the order of their numbers."""
    families: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for column in columns if part.has_header else []:
        match = re.fullmatch(r"(.*?)(\d{1,5})(\D*)", column)
        if match:
            families[match[1], match[3]][int(match[2])] = column
    whole = [family for family in families.values() if min(family) < 2 <= len(family) == max(family) - min(family) + 1]
    return [family[number] for family in whole for number in sorted(family)]


def dimension_columns(part: Part, columns: list[str]) -> list[str]:
    """Numbered columns where there are some. Otherwise all that are neither text nor a count of something."""
    if part.is_array:
        return columns
    numbered = numbered_columns(part, columns)
    if numbered:
        return numbered
    named = [column for column in columns if not _BOOKKEEPING.fullmatch(plain(column))]
    # Most columns show by their first cell that they hold coordinates.
    top = part.frame[named].iloc[0].astype("str").fillna("")
    samples = {c: _sample(part, c) for c in named if not re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", top[c])}
    numeric = [column for column in named if column not in samples or not _is_text(samples[column])]
    whole = [c for c in numeric if c in samples and samples[c].str.fullmatch(r"\d+(\.0)?").all()]
    if not whole or len(whole) == len(numeric):
        return numeric
    largest = {column: _largest(_sample(part, column)) for column in numeric}
    scale = max(largest[column] for column in numeric if column not in whole)
    # A count or a year beside the coordinates would decide every cosine alone.
    spare = [c for c in whole if counts_rows(part.frame[c]) or largest[c] > max(DWARFS * scale, DWARFS)]
    return [column for column in numeric if column not in spare]


def _largest(sample: pd.Series) -> float:
    return float(pd.to_numeric(sample.str.replace(",", "."), errors="coerce").abs().max())


def unnamed_id_column(cells: Cells, id_column: str) -> str | None:
    """The first column, if it is text or distinct whole numbers, and no other column could be the id as well."""
    part = cells.part
    if part.is_array or len(cells.headers) < 2:
        return None
    numbered = numbered_columns(part, cells.headers)
    first = cells.headers[0]
    spare = [header for header in cells.headers if header not in numbered] if numbered else []
    fitting = [header for header in spare if header == INDEX_COLUMN or _could_be_ids(_sample(part, header))]
    if len(fitting) > 1:
        raise cells.ask(id_column, f"it has no {id_column} column, and '{fitting[0]}' or '{fitting[1]}' could be it.")
    # R, Spark and pandas number an id column along with the rest: V1, V2, ….
    may_begin_with_ids = not fitting and (first == INDEX_COLUMN or _could_be_ids(_sample(part, first)))
    if may_begin_with_ids:
        fitting = [first]
    if fitting:
        part.mention(f"{'the first column' if fitting[0] == first else repr(fitting[0])} is taken as the id.")
    return next(iter(fitting), None)


def _sample(part: Part, column: str) -> pd.Series:
    return part.frame[column].head(ROWS_SAMPLED).astype("str").fillna("").str.strip()


def _are_words(sample: pd.Series) -> pd.Series:
    return ~sample.map(lambda cell: is_number(cell) or cell.lower() in ("", "nan", "inf", "-inf")).astype(bool)


def _is_text(sample: pd.Series) -> bool:
    return _are_words(sample.head(50).str.replace("−", "-")).sum() > (sample.head(50) != "").sum() / 2


def _could_be_ids(sample: pd.Series) -> bool:
    return (_are_words(sample).any() or sample.str.fullmatch(r"\d+").all()) and sample.nunique() > len(sample) / 2


def counts_rows(column: pd.Series) -> bool:
    if len(column) < 4 or not str(column.iloc[0]).strip().isdigit():
        return False
    values = np.sort(pd.to_numeric(column, errors="coerce").to_numpy(float))
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())
