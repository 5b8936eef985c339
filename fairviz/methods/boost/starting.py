"""Where a search starts for the items that are due much. With too few users on offer, their prices would overshoot."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.memo import kept
from fairviz.core.scores import N_FANS
from fairviz.fairness.metrics.harm import harm
from fairviz.methods.problem import Problem

# A new listing is first offered to this many times the users that it and its siblings are due.
SPARE = 3
# Of the other items, only so many get more users than their fans.
MOST_ITEMS = 1000
BLOCK = 64


class Start(NamedTuple):
    """Further slots to offer, and for each new listing the boost at which it would get its due."""

    users: Array
    items: Array
    boosts: Array


@kept()
def start_of(problem: Problem) -> Start:
    scores = problem.scores
    listings = problem.listings
    boosts = np.zeros(len(problem.coverage))
    if scores.table.head_only:
        return Start(np.empty(0, np.int64), np.empty(0, np.int64), boosts + problem.discounts)
    sets = np.where(listings.copies == EMPTY, np.arange(len(boosts)), listings.copies)
    shared_dues = pd.Series(listings.trial_dues).groupby(sets).transform("sum").to_numpy() * (listings.trial_dues > 0)
    dues = harm(problem.coverage, problem.rule).dues * listings.is_owed
    # In lists of the mean traffic.
    lists_a_view = len(problem.lists) / problem.baseline.total(np.ones(len(problem.lists)))
    shared_dues = np.ceil(shared_dues * lists_a_view)
    dues = dues * lists_a_view
    dues[np.argsort(-dues, kind="stable")[MOST_ITEMS:]] = 0
    wanted = np.where(dues > N_FANS, dues + problem.coverage * lists_a_view, SPARE * shared_dues) * scores.table.movable
    wanted = np.minimum(wanted, len(problem.lists)).astype(np.int64)

    users, items = slots(problem.lists)
    ends = np.full(len(problem.lists), 1e6, np.float32)
    np.minimum.at(ends, users, scores.standardised(users, items))
    user_vectors, item_vectors = scores.boosted_vectors(boosts)
    chosen = np.flatnonzero(wanted)
    found = [np.empty(0, np.int64)]
    for start in range(0, len(chosen), BLOCK):
        block = chosen[start : start + BLOCK]
        for item, lags in zip(block, ends - item_vectors[block] @ user_vectors.T, strict=True):
            if shared_dues[item]:
                everyone = np.arange(len(lags))
                lags[~scores.may_offer(everyone, np.full(len(lags), item))] = 1e6
                boosts[item] = max(np.sort(lags)[: int(shared_dues[item])][-1], 0)
            found.append(np.argpartition(lags, wanted[item] - 1)[: wanted[item]])
    return Start(np.concatenate(found), np.repeat(chosen, wanted[chosen]), boosts)
