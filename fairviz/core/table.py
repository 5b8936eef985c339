"""One table on its way in, with what is needed to name a place in it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError


class Routine(str):
    """A note on how something was read, which changes no result. Only the intake report lists these."""


def weighty(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if not isinstance(note, Routine)]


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


def examples(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, for a message."""
    shown = [f"'{str(value)[:60]}'" for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def plain(header: object) -> str:
    """'User ID', 'user-id' and RecBole's 'user_id:token' are all 'userid'."""
    return re.sub(r"[\W_]+", "", re.sub(r":(token|float)(_seq)?$", "", str(header).strip().casefold()))


def short(title: str, length: int = 60) -> str:
    return title if len(title) <= length else title[: length - 1].rstrip() + "…"


def short_pair(one: str, other: str, length: int = 60) -> tuple[str, str]:
    """Each shows where it differs from the other, even if that lies past the cut.

    >>> short_pair("Long lasting nail polish, deep red", "Long lasting nail polish, pale blue", 24)
    ('Long lasting… deep red', 'Long lasting… pale blue')
    """
    differences = (place for place, letters in enumerate(zip(one, other, strict=False)) if len({*letters}) > 1)
    parting = one.rfind(" ", 0, next(differences, min(len(one), len(other)))) + 1
    can_be_cut_at_end = one == other or parting < length - 12 or max(len(one), len(other)) <= length
    if can_be_cut_at_end:
        return short(one, length), short(other, length)
    head = one[: length // 2 + 1].rpartition(" ")[0] + "… "
    return short(head + one[parting:], length), short(head + other[parting:], length)


def without_shared_start(titles: Sequence[str]) -> list[str]:
    """Without the words that most of them begin with, so that labels which are cut short still differ.

    >>> without_shared_start(["Gel polish, red", "Gel polish, blue", "Nail gel"])
    ['…red', '…blue', 'Nail gel']
    """
    shared: list[str] = []
    worded = [title.split() for title in titles]
    while True:
        starts = Counter(_start(words, len(shared) + 1) for words in worded if len(words) > len(shared) + 1)
        start, n_titles = max(starts.items(), key=lambda entry: entry[1], default=("", 0))
        if n_titles <= max(len(titles) / 2, 1):
            break
        shared = start.split()
    return [
        "…" + " ".join(words[len(shared) :])
        if shared and _start(words[:-1], len(shared)) == " ".join(shared)
        else title
        for title, words in zip(titles, worded, strict=True)
    ]


def _start(words: list[str], length: int) -> str:
    return " ".join(words[:length]).casefold()


def count(amount: float, noun: str) -> str:
    """Reach is fractional under a rank weight."""
    plural = "queries" if noun == "query" else f"{noun}s"
    return f"{amount:,.1f}".removesuffix(".0") + f" {noun if amount == 1 else plural}"


def vector_table(id_column: str, ids: Iterable[str], values: Array) -> pd.DataFrame:
    frame = pd.DataFrame(values).add_prefix("e")
    frame.insert(0, id_column, pd.array(list(ids), dtype="str"))
    return frame
