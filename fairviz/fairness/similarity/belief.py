"""How far an audit's pairs can be believed, by what the catalogue knows besides the likeness that chose them."""

import math
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array, unit_rows
from fairviz.core.dataset import Dataset
from fairviz.core.schema import SIMILARITY_EMBEDDINGS
from fairviz.fairness.settings import Settings
from fairviz.fairness.similarity import catalogue
from fairviz.fairness.similarity.catalogue import NO_GROUP
from fairviz.fairness.similarity.likeness import GROUP, MODEL, TASTE, own_likeness
from fairviz.fairness.similarity.pairs import Pairs, pair_finder

# With less of the shortfall than this within one category, the pairs are mostly not alike.
BELIEVABLE = 0.5
# Only this many of the widest pairs are looked at for naming.
CANDIDATES = 3000
# A second opinion agrees if the titles share this much of their words, or the content is this near among all pairs.
SHARED_WORDS = 0.3
NEAREST_CONTENT = 0.05


class Split(NamedTuple):
    """The shortfall of the pairs that share a value of `column`, of those that differ, and of those that lack one."""

    column: str
    within: float
    between: float
    unknown: float

    @property
    def within_share(self) -> float | None:
        known = self.within + self.between
        return self.within / known if known else None

    def to_dict(self) -> dict[str, object]:
        return self._asdict() | {"within_share": self.within_share}


class Grounds(NamedTuple):
    """What two items have in common. `groups` maps a column to the value that both have."""

    words: list[str]
    groups: dict[str, str]
    fans: int | None


def split_by(column: str | None, dataset: Dataset, pairs: Pairs, gaps: Array) -> Split | None:
    if column is None:
        return None
    groups = catalogue.groups_of(dataset, column)
    one = groups[pairs.first]
    other = groups[pairs.second]
    is_known = (one != NO_GROUP) & (other != NO_GROUP)
    parts = (is_known & (one == other), is_known & (one != other), ~is_known)
    within, between, unknown = (round(float(gaps[part].sum()), 6) for part in parts)
    return Split(column, within, between, unknown)


def nameable(dataset: Dataset, settings: Settings, pairs: Pairs, gaps: Array) -> Array:
    """These gaps, with 0 for each pair that some evidence calls unlike, or that is too narrow to be looked at."""
    category = catalogue.category_column(dataset)
    likeness = settings.likeness or own_likeness(dataset)
    has_content = SIMILARITY_EMBEDDINGS in dataset.tables and dataset.whole.n_items == dataset.n_items
    has_words = category is not None and catalogue.has_titles(dataset)
    needs_second_opinion = likeness in (MODEL, TASTE) and (has_content or has_words)
    if category and likeness != GROUP:
        groups = catalogue.groups_of(dataset, category)
        one = groups[pairs.first]
        other = groups[pairs.second]
        gaps = gaps * ((one == other) | (one == NO_GROUP) | (other == NO_GROUP))
    if not needs_second_opinion:
        return gaps
    widest = np.flatnonzero(gaps)
    widest = widest[np.argsort(-gaps[widest], kind="stable")[:CANDIDATES]]
    agrees = _content_agrees if has_content else _words_agree
    agreed = widest[agrees(dataset, pairs.first[widest], pairs.second[widest])]
    found = np.zeros(len(gaps))
    found[agreed] = gaps[agreed]
    return found


def _content_agrees(dataset: Dataset, first: Array, second: Array) -> Array:
    vectors = dataset.whole.similarity_vectors
    assert vectors is not None
    sample = pair_finder(dataset.whole, "cpu").sample
    distances = 1 - (unit_rows(vectors[first]) * unit_rows(vectors[second])).sum(axis=1)
    return distances <= (sample[int(NEAREST_CONTENT * len(sample))] if len(sample) else 2) + 1e-6


def _words_agree(dataset: Dataset, first: Array, second: Array) -> Array:
    titles = catalogue.own_titles(dataset)

    def agree(one: str, other: str) -> bool:
        own = set(catalogue.title_words(one))
        theirs = set(catalogue.title_words(other))
        return len(own & theirs) >= SHARED_WORDS * math.sqrt(len(own) * len(theirs))

    return np.array(list(map(agree, titles[first], titles[second])), bool)


def grounds(dataset: Dataset, settings: Settings, one: int, other: int) -> Grounds:
    both = np.array([one, other])
    category = catalogue.category_column(dataset)
    groups = {}
    for column in filter(None, [category, settings.within]):
        own, theirs = catalogue.groups_of(dataset, column)[both]
        if own == theirs != NO_GROUP:
            groups[column] = str(catalogue.grouping_of(dataset, column).names[own])
    words = []
    # Without a category, titles are taken for names, as those of films are.
    if category or (settings.likeness or own_likeness(dataset)) not in (MODEL, TASTE):
        texts = catalogue.texts_without(dataset, settings.across, both)
        words = [word for word in catalogue.title_words(texts[0]) if word in catalogue.title_words(texts[1])]
    fans = int((dataset.seen[:, both].sum(axis=1) == 2).sum()) if dataset.has_train else None
    return Grounds(words, groups, fans)
