"""Pairs that a user names. In options and links they are CSV rows of two ids."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.text import examples, plain
from fairviz.fairness.audit import Audit
from fairviz.io.readers.files.formats import read_one_table

COLUMNS = ["item_id", "other_item_id"]
NamedPairs: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Iterable[Sequence[object]]


def as_text(pairs: NamedPairs) -> str:
    """From a file, a table or pairs of ids."""
    if isinstance(pairs, str | os.PathLike):
        pairs = read_one_table(Path(pairs), "pairs").frame
    if isinstance(pairs, pd.DataFrame):
        headers = {plain(header): header for header in pairs.columns}
        if not {plain(column) for column in COLUMNS} <= set(headers):
            raise InputError(f"The pairs need the columns item_id and other_item_id, not {examples(pairs.columns)}.")
        pairs = pairs[[headers[plain(column)] for column in COLUMNS]].astype(object).to_numpy()
    text = io.StringIO()
    csv.writer(text).writerows([str(item_id).strip() for item_id in pair] for pair in pairs)
    if not text.getvalue():
        raise InputError("No pair is named. Name at least one, or leave --pairs out.")
    return text.getvalue().removesuffix("\r\n")


def text_of(audit: Audit, pair: int) -> str:
    return as_text([audit.dataset.item_ids[np.concatenate(audit.sides(np.array([pair])))]])


def rows_of(text: str) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(text, newline="")))
    except csv.Error as error:
        raise InputError(f"The pairs cannot be read ({error}).") from error


def pair_numbers(audit: Audit, text: str) -> Array:
    """Their places among the audit's pairs, in the order named and without repeats."""
    rows = rows_of(text)
    pairs = audit.pairs
    if any(len(row) != 2 for row in rows):
        raise InputError("Each pair needs exactly two item ids.")
    ids = np.array(rows, object).ravel()
    items = audit.dataset.item_ids.get_indexer(ids)
    if (items < 0).any():
        raise InputError(
            f"The pairs name {examples(ids[items < 0])}, but the items are {examples(audit.dataset.item_ids)}."
        )
    first, second = np.sort(items.reshape(-1, 2)).T
    near = np.flatnonzero(np.isin(pairs.first, first))
    keys = pd.Index(pairs.first[near].astype(np.int64) * pairs.n_items + pairs.second[near])
    places = keys.get_indexer(first * pairs.n_items + second)
    if (places < 0).any():
        one, other = rows[int(np.argmin(places))]
        raise InputError(
            f"'{one}' and '{other}' are not look-alikes at α = {audit.alpha:.3g}. Raise α, or leave them out."
        )
    return pd.unique(near[places])
