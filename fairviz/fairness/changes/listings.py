"""New listings and copies. Anyone can add either to a catalogue, so a fix must not owe them what it owes others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept, seal
from fairviz.core.schema import ITEM_ID, TRAIN
from fairviz.core.table import are_among
from fairviz.fairness.audit import Audit
from fairviz.fairness.similarity.catalogue import NO_GROUP, groups_of, provider_column, seller_column
from fairviz.fairness.similarity.ladder import SAME_CONTENT
from fairviz.fairness.similarity.likeness import CONTENT, GROUP, TITLE
from fairviz.fairness.similarity.pairs import COPY_DISTANCE, Pairs

# If items without history hold more of the reach than this, train is too thin to say what is new.
MOSTLY_NEW = 0.5
# A trial is at most this share of the mean reach of the items that are shown.
TRIAL_SIZE = 0.5


@dataclass(frozen=True, eq=False)
class Listings:
    """An entry for each item. `EMPTY` stands for no item."""

    # Whether its shortfall is a reason to move its look-alikes. That of a new listing or a spare copy is not.
    is_owed: Array
    # The lists that a new one is owed as its trial.
    trial_dues: Array
    # The look-alike whose scores a new one takes.
    stand_ins: Array
    # The first item of its set of copies. No list gains a second item of one set.
    copies: Array

    def __post_init__(self) -> None:
        seal(self)

    @classmethod
    def plain(cls, n_items: int) -> "Listings":
        """Every item is treated alike."""
        return cls(np.ones(n_items, bool), np.zeros(n_items), np.full(n_items, EMPTY), np.full(n_items, EMPTY))

    @property
    def on_trial(self) -> Array:
        return np.flatnonzero(self.stand_ins != EMPTY)

    def counts(self, pairs: Pairs, coverage: Array) -> Array:
        """For each pair, whether its lesser item is owed its shortfall."""
        one, other = pairs.reach_in(coverage)
        return (self.is_owed[pairs.first] | (one > other)) & (self.is_owed[pairs.second] | (other > one))

    def with_added_copy(self, old: Array, new: Array) -> Array:
        """The users whose new list has an item that the old one lacks, beside a copy of it."""
        sets = np.where(new == EMPTY, EMPTY, self.copies[new])
        users = np.flatnonzero((sets != EMPTY).sum(axis=1) > 1)
        sets = sets[users]
        has_copy = ((sets[:, :, None] == sets[:, None, :]).sum(axis=2) > 1) & (sets != EMPTY)
        is_added = (new[users, :, None] != old[users, None, :]).all(axis=2)
        return users[(has_copy & is_added).any(axis=1)]


@kept()
def listings_of(audit: Audit) -> Listings:
    dataset = audit.dataset
    assert dataset.item_vectors is not None
    is_scored = dataset.item_vectors.values.any(axis=1)
    if dataset.candidates is not None:
        # An item with a history may simply be no one's candidate.
        is_scored = np.ones(dataset.n_items, bool)
    is_new = ~is_scored | _lacks_history(audit)
    copies = _sets_of_copies(audit)
    rivals, dues = _best_shown_rivals(audit, is_new, copies)
    needs_stand_in = (~is_scored | (audit.coverage == 0)) & ~dataset.rules.pinned
    stand_ins = np.where(needs_stand_in, rivals, EMPTY)

    largest_trial = max(TRIAL_SIZE * audit.coverage.sum() / max(audit.items_shown, 1), 1)
    trial_dues = _shared_trials(rivals, np.minimum(dues, largest_trial))
    is_owed = ~is_new & ~_spare_copies(audit, copies, is_new)
    return Listings(is_owed, trial_dues, stand_ins, _with_siblings(copies, stand_ins))


def _shared_trials(rivals: Array, dues: Array) -> Array:
    """New listings behind one rival share one trial, however their titles differ. Lists are whole."""
    behind = np.flatnonzero(rivals != EMPTY)
    shares = dues[behind] / np.bincount(rivals[behind])[rivals[behind]]
    so_far = pd.Series(shares).groupby(rivals[behind]).cumsum().to_numpy()
    whole = np.zeros(len(rivals))
    whole[behind] = np.floor(so_far + 0.5) - np.floor(so_far - shares + 0.5)
    return whole


@kept()
def has_history(dataset: Dataset) -> Array:
    """Also from users who get no list."""
    found = np.bincount(dataset.seen.indices, minlength=dataset.n_items) > 0
    if TRAIN in dataset.tables:
        found |= are_among(dataset.item_ids, dataset.tables[TRAIN][ITEM_ID])
    return found


def _lacks_history(audit: Audit) -> Array:
    lacks = ~has_history(audit.dataset.whole)
    is_telling = audit.coverage[lacks].sum() < MOSTLY_NEW * audit.coverage.sum()
    return lacks & is_telling


def _joined(n_items: int, first: Array, second: Array) -> Array:
    """For each item, the first of those that these links join it to, or `EMPTY` if it is alone."""
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), (n_items, n_items))
    sets = sparse.csgraph.connected_components(links, directed=False)[1]
    _, firsts, sizes = np.unique(sets, return_index=True, return_counts=True)
    return np.where(sizes[sets] > 1, firsts[sets], EMPTY)


def _sets_of_copies(audit: Audit) -> Array:
    pairs = audit.all_pairs.within(SAME_CONTENT if audit.alike_by in (CONTENT, TITLE) else COPY_DISTANCE)
    return _joined(audit.n_items, pairs.first, pairs.second)


def _with_siblings(copies: Array, stand_ins: Array) -> Array:
    """New listings with one stand-in have the same scores, and so would all go to the same users."""
    on_trial = np.flatnonzero(stand_ins != EMPTY)
    eldest = pd.Series(on_trial).groupby(stand_ins[on_trial]).transform("min").to_numpy()
    copied = np.flatnonzero(copies != EMPTY)
    return _joined(len(copies), np.append(copied, on_trial), np.append(copies[copied], eldest))


def _best_shown_rivals(audit: Audit, is_new: Array, copies: Array) -> tuple[Array, Array]:
    """For each new item, the established one that leaves it shortest, or that it copies; and its due."""
    unfair = np.flatnonzero(audit.violating)
    more, less = audit.sides(unfair)
    is_trial = is_new[less] & ~is_new[more]
    unfair = unfair[is_trial]
    more = more[is_trial]
    less = less[is_trial]
    gaps = audit.shortfalls(unfair)
    is_copy = (copies[less] == copies[more]) & (copies[less] != EMPTY)
    best_last = np.lexsort((-unfair, gaps, is_copy))
    rivals = np.full(audit.n_items, EMPTY)
    rivals[less[best_last]] = more[best_last]
    dues = np.zeros(audit.n_items)
    dues[less[best_last]] = gaps[best_last]
    return rivals, dues + audit.coverage


def _spare_copies(audit: Audit, copies: Array, is_new: Array) -> Array:
    """Of one seller's copies, the best shown stands for all. Where it leads the whole set, so does the next."""
    dataset = audit.dataset
    # All the offers of one product have its brand.
    column = seller_column(dataset) or (None if audit.alike_by == GROUP else provider_column(dataset))
    is_spare = np.zeros(dataset.n_items, bool)
    if column is None:
        return is_spare
    rows = pd.DataFrame({"copies": copies, "seller": groups_of(dataset, column), "reach": audit.coverage})
    rows = rows[(copies != EMPTY) & ~is_new].sort_values("reach", ascending=False, kind="stable")
    leading_seller = rows.groupby("copies")["seller"].transform("first")
    n_standing = 1 + (rows["seller"] == leading_seller)
    is_spare[rows.index] = (rows.groupby(["copies", "seller"]).cumcount() >= n_standing) & (rows["seller"] != NO_GROUP)
    return is_spare
