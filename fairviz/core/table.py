"""One table on its way in, with what is needed to name a place in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError


class Routine(str):
    """A note on how something was read, which changes no result. Only the intake report lists these."""


def weighty(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if not isinstance(note, Routine)]


def distinct_ids(column: pd.Series) -> pd.Series:
    """As text, in the order in which they first appear."""
    return pd.Series(column.unique(), name=column.name).astype("str")


def are_among(ids: pd.Index | pd.Series, known: pd.Index | pd.Series) -> Array:
    """As `isin`, which for text takes seconds for each million that are known."""
    return pd.Index(known).unique().get_indexer(ids) >= 0


@dataclass
class Table:
    """The frame's index holds the row numbers that a person would see in the file."""

    frame: pd.DataFrame
    source: str
    notes: list[str] = field(default_factory=list)

    def error(self, problem: str, row: object = None) -> InputError:
        place = self.source if row is None else f"{self.source}, {self.row_name(row)}"
        return InputError(f"{place}: {problem}")

    def row_name(self, row: Any) -> str:
        return f"row {row}"

    def note(self, text: str) -> None:
        self.notes.append(f"{self.source}: {text}")

    def mention(self, text: str) -> None:
        self.notes.append(Routine(f"{self.source}: {text}"))


def vector_table(id_column: str, ids: Iterable[str], values: Array) -> pd.DataFrame:
    frame = pd.DataFrame(values).add_prefix("e")
    frame.insert(0, id_column, pd.array(list(ids), dtype="str"))
    return frame
