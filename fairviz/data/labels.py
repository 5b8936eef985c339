"""Groups of items or users, from a column of their table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.base.arrays import Array
from fairviz.base.errors import InputError
from fairviz.data.intake.names import plain
from fairviz.data.table import examples

SEPARATOR = "|"


class Labels(NamedTuple):
    """`members` has a row for each row of the table, and a column for each of the sorted `names`."""

    names: Array
    members: sparse.csr_array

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
    cells = table[column_named(table, column, noun)].fillna("").reset_index(drop=True)
    values = cells.str.split(SEPARATOR, regex=False).explode().str.strip()
    values = values[values != ""]
    groups, names = pd.factorize(values, sort=True)
    entries = (np.ones(len(groups), bool), (values.index.to_numpy(), groups))
    return Labels(np.asarray(names, object), sparse.csr_array(entries, shape=(len(table), len(names))))
