"""The α that holds when none is given."""

import math

import numpy as np

from fairviz.core import limits
from fairviz.core.arrays import EMPTY, Array
from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.progress import Progress
from fairviz.core.table import are_among
from fairviz.fairness.similarity.pairs import PairFinder, Pairs

DEFAULT_SHARE = 0.005
# Where that share would be too many pairs, each item gets about this many look-alikes.
LOOK_ALIKES_EACH = 10
# In a handful of items, one pair an item would be most of all pairs.
MOST_ALIKE = 0.2
# A crowd of nearly equal items can use up any number of pairs. It has, if α comes out below `CROWDED` times the
# distance at which `PAIRED` of the items have a look-alike, and that distance then holds.
PAIRED = 1 / 3
CROWDED = 0.25
# The paper's rule is checked for that only where fewer of the items than this have a look-alike.
FEW_PAIRED = 0.1


def pairs_within_limit(wanted: float) -> int:
    # Short of the limit, since the search has to overshoot a little to find the exact α.
    return min(round(wanted), int(limits.PAIRS * 0.9))


@kept()
def items_in_use(dataset: Dataset) -> Array:
    """Those that someone has taken or been offered. Anyone can add others to a catalogue."""
    used = np.zeros(dataset.n_items, bool)
    used[dataset.seen.indices] = True
    if dataset.supplied_lists is not None:
        used[dataset.supplied_lists[dataset.supplied_lists != EMPTY]] = True
    if dataset.candidates is not None:
        used[dataset.candidates.indices] = True
    if dataset.log:
        used[are_among(dataset.item_ids, dataset.log.item_ids)] = True
    return used if used.any() else ~used


@kept(2)
def one_pair_an_item(finder: PairFinder, dataset: Dataset, widest: float, progress: Progress) -> float:
    """At most `widest`."""
    n_items = int(_counted(finder, dataset).sum())
    return _alpha_giving(finder, dataset, min(2, MOST_ALIKE * (n_items - 1)), widest, progress)


@kept(2)
def papers_alpha(finder: PairFinder, dataset: Dataset, progress: Progress) -> tuple[float, tuple[str, ...]]:
    """With anything that the user should know about it."""
    n_items = dataset.n_items - finder.copies.n_spare
    wanted = math.ceil(max(DEFAULT_SHARE * finder.distinct_total, n_items / 2))
    notes: tuple[str, ...] = ()
    if pairs_within_limit(wanted) < wanted:
        wanted = pairs_within_limit(LOOK_ALIKES_EACH * n_items / 2)
        notes = (
            f"The usual {DEFAULT_SHARE:.1%} of pairs would pass the pair limit, so α is set to give each item about "
            f"{2 * wanted / n_items:.2g} look-alikes.",
        )
    alpha = finder.alpha_for_distinct(wanted, progress)
    counted = _counted(finder, dataset)
    is_paired = _distinct(finder, finder.within(alpha)).per_item() > 0
    if not finder.distinct_total or is_paired[counted].sum() >= FEW_PAIRED * counted.sum():
        return alpha, notes
    usual = _alpha_giving(finder, dataset, min(DEFAULT_SHARE * counted.sum(), LOOK_ALIKES_EACH), 2, progress)
    if alpha >= CROWDED * usual:
        return alpha, notes
    return usual, ("A crowd of nearly equal items would use up the usual share of pairs, so the other items set α.",)


def _counted(finder: PairFinder, dataset: Dataset) -> Array:
    """One item for each vector that is in use."""
    copies = finder.copies
    is_used = items_in_use(dataset) & finder.is_judged
    if not is_used.any():
        is_used = finder.is_judged
    return copies.is_first & np.isin(copies.groups, copies.groups[is_used])


def _distinct(finder: PairFinder, pairs: Pairs) -> Pairs:
    return pairs.among(finder.copies.is_first) if finder.copies.n_spare else pairs


def _alpha_giving(finder: PairFinder, dataset: Dataset, each: float, widest: float, progress: Progress) -> float:
    """The least α at which the items in use have `each` look-alikes on average, unless a crowd has them all."""
    counted = _counted(finder, dataset)
    n_ends = max(math.ceil(each * counted.sum()), 1)
    n_paired = math.ceil(PAIRED * counted.sum())
    if not n_paired:
        return 0.0
    n_pairs = math.ceil(0.6 * each * finder.is_judged.sum()) + finder.copies.n_pairs + 1
    while True:
        alpha = finder.alpha_for(pairs_within_limit(n_pairs), progress)
        pairs = _distinct(finder, finder.within(alpha, progress))
        ends = np.cumsum(counted[pairs.first].astype(np.int64) + counted[pairs.second])
        first_pair = np.full(pairs.n_items, len(pairs))
        for side in (pairs.first, pairs.second):
            np.minimum.at(first_pair, side, np.arange(len(pairs)))
        places = np.searchsorted(ends, n_ends), np.sort(first_pair[counted])[n_paired - 1]
        on_average, for_enough = np.append(pairs.distance, alpha)[np.array(places)].tolist()
        is_all = n_pairs >= finder.total or pairs_within_limit(n_pairs) < n_pairs
        is_far_enough = max(places) < len(pairs) or is_all or alpha >= widest
        if is_far_enough:
            is_crowded = on_average < CROWDED * for_enough and places[1] < len(pairs)
            return min(for_enough if is_crowded else on_average, widest)
        n_pairs *= 2
