"""Scores in which each new listing is scored by its stand-in. Its own vector would show it to arbitrary users."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.dataset import Dataset, Embeddings
from fairviz.core.lists import score_factors
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.core.scores import scores_for
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.baseline import Baseline, baseline_of
from fairviz.fairness.changes.listings import Listings, listings_of

# A new listing scores at least this far below the end of any list, in standard deviations. So a trial is never free.
DOUBT = 0.5


class Trials(NamedTuple):
    """`discounts` says for each item by how many standard deviations it scores below its stand-in."""

    baseline: Baseline
    discounts: Array


@kept(2)
def trials_of(audit: Audit, ranked: bool, progress: Progress = silent) -> Trials:
    listings = listings_of(audit)
    own = baseline_of(audit.reach, audit.settings.device, ranked, True, progress)
    if not len(listings.on_trial):
        return Trials(own, np.zeros(audit.n_items))
    if ranked:
        flat = trials_of(audit, False, progress)
        return flat if own.is_plain else flat._replace(baseline=replace(own, scores=flat.baseline.scores))
    discounts = _discounts(own, listings)
    view = _with_stand_ins(audit.dataset, own, listings, discounts)
    scores = scores_for(view, audit.k, audit.settings.device, progress)
    return Trials(replace(own, scores=replace(scores, given_moments=own.scores.moments)), discounts)


def _is_copy_of_stand_in(listings: Listings) -> Array:
    on_trial = listings.on_trial
    own_set = listings.copies[on_trial]
    return (own_set != EMPTY) & (own_set == listings.copies[listings.stand_ins[on_trial]])


def _discounts(own: Baseline, listings: Listings) -> Array:
    """Enough to keep it out of every list, until it is boosted. A copy is not offered beside its stand-in."""
    users, items = slots(own.lists)
    scores = own.scores.standardised(users, items)
    ends = np.full(len(own.lists), np.inf)
    np.minimum.at(ends, users, scores)
    leads = np.zeros(len(listings.stand_ins))
    np.maximum.at(leads, items, scores - ends[users])
    discounts = np.zeros(len(leads))
    on_trial = listings.on_trial
    discounts[on_trial] = DOUBT + leads[listings.stand_ins[on_trial]] * ~_is_copy_of_stand_in(listings)
    return discounts


def _with_stand_ins(dataset: Dataset, own: Baseline, listings: Listings, discounts: Array) -> Dataset:
    on_trial = listings.on_trial
    stand_ins = listings.stand_ins[on_trial]
    spread = own.scores.moments[1]

    def handed_on(cells: sparse.csr_array, chosen: Array | slice = slice(None)) -> sparse.csr_array:
        """The stand-ins' columns, in the places of the new items."""
        entries = np.ones(len(on_trial[chosen]), cells.dtype), (stand_ins[chosen], on_trial[chosen])
        return cells @ sparse.csr_array(entries, (dataset.n_items, dataset.n_items))

    listed = sparse.csr_array((np.ones((own.lists != EMPTY).sum(), bool), slots(own.lists)), dataset.seen.shape)
    withheld = handed_on(dataset.seen) + handed_on(listed, _is_copy_of_stand_in(listings))
    seen = (dataset.seen + (withheld > listed)).sorted_indices()
    if dataset.candidates is not None:
        candidates = _candidates_with_stand_ins(dataset.candidates, listings, discounts, spread)
        assert dataset.item_vectors is not None
        present = dataset.item_vectors.present | (listings.stand_ins != EMPTY)
        model = replace(
            dataset.model, candidates=candidates, item_vectors=replace(dataset.item_vectors, present=present)
        )
        return replace(dataset, model=model, seen=seen)
    factors = score_factors(dataset)
    items = factors.items.copy()
    items[on_trial] = items[stand_ins]
    is_present = factors.offered | (listings.stand_ins != EMPTY)
    model = replace(
        dataset.model,
        item_vectors=Embeddings(np.column_stack([items, -discounts]), is_present),
        user_vectors=Embeddings(np.column_stack([factors.users, spread]), np.ones(dataset.n_users, bool)),
    )
    return replace(dataset, model=model, seen=seen)


def _candidates_with_stand_ins(
    candidates: sparse.csr_array, listings: Listings, discounts: Array, spread: Array
) -> sparse.csr_array:
    scored_as = np.where(listings.stand_ins == EMPTY, np.arange(len(discounts)), listings.stand_ins)
    entries = candidates.tocsc()[:, scored_as].tocoo()
    scores = entries.data - (discounts[entries.col] * spread[entries.row]).astype(entries.dtype)
    return sparse.csr_array((scores, (entries.row, entries.col)), candidates.shape)
