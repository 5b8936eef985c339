"""Names, titles and counts as they stand in a sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice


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
    worded = [title.split() for title in titles]
    shared = _shared_start(worded)
    return [
        "…" + " ".join(words[len(shared) :]) if shared and _start(words, len(shared)) == shared else title
        for title, words in zip(titles, worded, strict=True)
    ]


def _shared_start(worded: list[list[str]]) -> tuple[str, ...]:
    shared: tuple[str, ...] = ()
    while True:
        starts = Counter(_start(words, len(shared) + 1) for words in worded)
        del starts[()]
        if not starts or max(starts.values()) <= max(len(worded) / 2, 1):
            return shared
        shared = starts.most_common(1)[0][0]


def _start(words: list[str], length: int) -> tuple[str, ...]:
    """Empty if it would leave no word."""
    return tuple(word.casefold() for word in words[:length]) if length < len(words) else ()


def count(amount: float, noun: str) -> str:
    """Reach is fractional under a rank weight."""
    plural = "queries" if noun == "query" else f"{noun}s"
    return f"{amount:,.1f}".removesuffix(".0") + f" {noun if amount == 1 else plural}"
