"""Finding items by the words of their titles, whatever their case, accents and punctuation."""

import heapq
import re

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.schema import TITLE

# The marks of Latin, Greek and Cyrillic letters. In other scripts a mark is part of the word.
_ACCENTS_AND_APOSTROPHES = "[\u0300-\u036f'’ʼ]"
_PUNCTUATION = "[!-/:-@\\[-`{-~¡-¿\u2010-\u2027\u3001-\u3011\\s]+"


def _folded(texts: pd.Series) -> pd.Series:
    bare = texts.str.normalize("NFKD").str.casefold().str.replace(_ACCENTS_AND_APOSTROPHES, "", regex=True)
    return bare.str.replace(_PUNCTUATION, " ", regex=True).str.strip()


@kept()
def _titles(dataset: Dataset) -> tuple[pd.Series, pd.Series]:
    """As words; and with only their own spaces, so that "walle" finds WALL·E too."""
    titles = dataset.items[TITLE]
    return _folded(titles), _folded(titles.str.replace(_PUNCTUATION.replace("\\s", ""), "", regex=True))


def _words(query: str) -> list[str]:
    return _folded(pd.Series([query], dtype="str"))[0].split()


def _holding(dataset: Dataset, query: str) -> list[Array]:
    """For each word, a mask of the items whose title holds it. A query of signs alone is taken as it is."""
    words = _words(query)
    if not words:
        return [dataset.items[TITLE].str.contains(query.strip(), regex=False).to_numpy()]
    # The 3 of Toy Story 3 is not the 3 of 1993.
    patterns = (rf"\b{word}\b" if word.isascii() and word.isdigit() else re.escape(word) for word in words)
    return [np.any([each.str.contains(pattern) for each in _titles(dataset)], axis=0) for pattern in patterns]


def matching_items(dataset: Dataset, query: str) -> Array:
    """A mask of the items whose title holds every word. Failing any, of the item whose id it is."""
    found = np.all(_holding(dataset, query), axis=0)
    return found if found.any() else dataset.item_ids == query.strip()


def matching_pairs(dataset: Dataset, query: str, first: Array, second: Array) -> Array:
    """A mask of the pairs whose two titles hold every word between them. Failing any, of those with this id."""
    found = np.all([holds[first] | holds[second] for holds in _holding(dataset, query)], axis=0)
    is_named = dataset.item_ids == query.strip()
    return found if found.any() else is_named[first] | is_named[second]


def best_matches(dataset: Dataset, query: str, coverage: Array, most: int) -> list[int]:
    """An exact title first, with or without its year; then whole words; then the most shown."""
    if not query.strip():
        return []
    words = _words(query)
    found = np.flatnonzero(matching_items(dataset, query))
    titles = dict(zip(found.tolist(), _titles(dataset)[0].iloc[found], strict=True))

    def rank(item: int) -> tuple[bool, bool, int]:
        return _is_exact(words, titles[item]), set(words) <= set(titles[item].split()), coverage[item]

    return heapq.nlargest(most, titles, key=rank)


def exact_matches(dataset: Dataset, query: str, among: list[int]) -> list[int]:
    return [item for item in among if _is_exact(_words(query), _titles(dataset)[0].iloc[item])]


def _is_exact(words: list[str], title: str) -> bool:
    return " ".join(words) in (title, re.sub(r" \d{4}$", "", title))


def plain_titles(dataset: Dataset) -> pd.Series:
    return _titles(dataset)[0]
