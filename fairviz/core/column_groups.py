"""Groups of items or users, from a column of their table."""

import shlex
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.group_cells import SPLIT, WHOLE, names_in, separator_of
from fairviz.core.memo import kept
from fairviz.core.schema import TITLE
from fairviz.core.text import examples, plain

PROVIDERS = ("brand", "seller", "provider", "vendor", "studio", "publisher", "artist", "author")


class UnclearGroups(InputError):
    """A column's cells could each name one group or several. Only work that needs the column is stopped."""


class Labels(NamedTuple):
    """`members` has a row for each row of the table, and a column for each of the sorted `names`."""

    names: Array
    members: sparse.csr_array

    def near_twins(self) -> Array:
        """The names that differ from another only in case, spaces or punctuation, side by side."""
        keys = pd.Series([plain(unicodedata.normalize("NFKC", name)) for name in self.names], dtype=object)
        return self.names[keys[keys.duplicated(keep=False) & (keys != "")].sort_values(kind="stable").index]

    def share_one(self, first: Array, second: Array) -> Array:
        """Whether the two rows of each pair have a group in common."""
        return np.diff((self.members[first] * self.members[second]).indptr) > 0


def column_named(table: pd.DataFrame, column: str, noun: str) -> str:
    for header in (header for header in (column, *table.columns) if header in table and plain(header) == plain(column)):
        return str(header)
    others = f"They have {examples(table.columns, 12)}." if len(table.columns) else f"Add a {noun}s table."
    raise InputError(f"The {noun}s have no column '{column}'. {others}")


def memberships(table: pd.DataFrame, column: str, noun: str) -> Labels:
    """A cell may name several groups. A blank one names none."""
    column = column_named(table, column, noun)
    cells = cells_of(table, column)
    mark, doubt = separator_of(cells)
    if doubt:
        key = f"{noun}s.{column}"
        split, whole = (shlex.quote(f"{key}={answer}") for answer in (SPLIT, WHOLE))
        raise UnclearGroups(
            f"The {noun}s' column '{column}': {examples([doubt])} could name one group or several. Settle it with "
            f"--column {split} or --column {whole}; in Python, with load(…, columns={{{key!r}: {SPLIT!r}}}); on the "
            f"Data page, in the row of the {noun}s file."
        )
    return labels_of(cells, mark)


def cells_of(table: pd.DataFrame, column: str) -> pd.Series:
    return table[column].fillna("").str.strip().reset_index(drop=True)


def labels_of(cells: pd.Series, mark: str | None) -> Labels:
    codes, distinct = pd.factorize(cells)
    lists = pd.Series([names_in(cell, mark) for cell in distinct], dtype=object).iloc[codes].reset_index(drop=True)
    values = lists.explode().dropna().astype("str").str.normalize("NFC")
    groups, names = pd.factorize(values, sort=True)
    entries = (np.ones(len(groups), bool), (values.index.to_numpy(), groups))
    return Labels(np.asarray(names, object), sparse.csr_array(entries, shape=(len(cells), len(names))))


def makes_groups(cells: pd.Series) -> bool:
    """Unlike a constant, a column such as a description that tells most rows apart, or one that raises a question."""
    return 1 < cells.nunique() <= len(cells) / 2 and not separator_of(cells).doubt


@kept()
def item_columns(dataset: Dataset) -> list[str]:
    """Those to offer for grouping, the likeliest first."""

    def rank(column: str) -> tuple[bool, bool]:
        return not makes_groups(dataset.items[column]), plain(column) not in PROVIDERS

    return sorted(dataset.items.columns.drop(TITLE), key=rank)


@kept(8)
def item_labels(dataset: Dataset, column: str) -> Labels:
    return memberships(dataset.items, column, "item")
