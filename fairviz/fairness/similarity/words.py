"""The words of a cell, in any script, and their TF-IDF vectors."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pandas as pd
import regex

from fairviz.core import blanks
from fairviz.core.arrays import Array
from fairviz.core.group_cells import PIPE, names_in

# TF-IDF is kept exactly along its main directions. The rest is projected at random, which blurs a cosine by about
# 1 / √RANDOM_DIMENSIONS at most; dropping it would make twins of items that differ in rare words alone.
MAIN_DIMENSIONS = 128
RANDOM_DIMENSIONS = 256
# Raise it when the same texts would give other vectors, since some are kept on disk.
VERSION = 1
_ENTITY = re.compile(r"&(\w+|#\w+);")
# A title such as "<Untitled>" is no markup.
_MARKUP = re.compile(r"</[a-z]\w*\s*>|<(br|hr|img|p|li)\b[^<>]*>|<!--", re.IGNORECASE)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}]"
_RUN = regex.compile(
    rf"((?:[{_UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*)+)|((?:[[\p{{L}}\p{{N}}]--{_UNSPACED}]\p{{M}}*)+)", regex.V1
)
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{M}+")


class _Page(HTMLParser):
    """Collects the text that a reader would see."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.texts.append(data)


def prose_of(cell: str) -> str:
    """Without markup, the signs of a list, or a word that only says that the cell is empty."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell.strip())
    if _MARKUP.search(text):
        page = _Page()
        page.feed(text)
        page.close()
        text = " ".join(" ".join(page.texts).split())
    return ", ".join(name for name in names_in(text, PIPE) if name.lower() not in blanks.IN_LOWER_CASE)


def words_of(text: str) -> list[str]:
    """Letters keep their marks. A script without spaces gives its characters, and each pair of neighbours."""
    words = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text).lower()):
        characters = regex.findall(r"\X", unspaced) if unspaced else [word]
        words += [*characters, *map("".join, pairwise(characters))]
    return words


def _without_idle_accents(texts: list[list[str]]) -> list[list[str]]:
    """Café is cafe, unless accents alone tell two words apart, as in the Vietnamese bàn and bán."""
    accented = {word for words in texts for word in words if not word.isascii()}
    bare = {
        word: unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word))) for word in accented
    }
    spellings = Counter(base for word, base in bare.items() if base != word)
    folded = {word: base for word, base in bare.items() if spellings[base] == 1}
    return [[folded.get(word, word) for word in words] for words in texts]


def tf_idf_vectors(texts: list[str]) -> Array:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.utils.extmath import randomized_svd

    reader = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
    weights = reader.fit_transform(_without_idle_accents([words_of(text) for text in texts]))
    if weights.shape[1] <= MAIN_DIMENSIONS + RANDOM_DIMENSIONS:
        return weights.toarray()
    directions = randomized_svd(weights, min(MAIN_DIMENSIONS, len(texts)), n_iter=4, random_state=0)[2]
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (weights.shape[1], RANDOM_DIMENSIONS))
    main = weights @ directions.T
    return np.column_stack([main, (weights @ signs - main @ (directions @ signs)) / RANDOM_DIMENSIONS**0.5])


def text_vectors(texts: list[str], encode: Callable[[list[str]], Array] = tf_idf_vectors) -> Array:
    """A text without words gets a zero vector, and so is similar to nothing."""
    has_words = np.array([any(map(str.isalnum, text)) for text in texts])
    if not has_words.any():
        return np.zeros((len(texts), 1), np.float32)
    # Each text once, so that equal texts get equal vectors whatever their batch.
    places, distinct = pd.factorize(pd.Series(texts, dtype="str")[has_words])
    found = encode(distinct.tolist())
    vectors = np.zeros((len(texts), found.shape[1]), np.float32)
    vectors[has_words] = found[places].round(5) + 0.0
    return vectors
