"""Where a search starts for new listings. They lie far below every list, and steps from there would be too slow."""

import numpy as np

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.memo import kept
from fairviz.methods.problem import Problem

# A new listing is first offered to this many times the users that it and its siblings are due.
SPARE = 3


@kept()
def trial_start(problem: Problem) -> tuple[Array, Array, Array]:
    """The users and the items of the slots to offer, and for each item the boost at which it would get its due."""
    scores = problem.scores
    dues = problem.listings.trial_dues
    sets = problem.listings.copies
    users, items = slots(problem.lists)
    ends = np.full(len(problem.lists), np.inf)
    np.minimum.at(ends, users, scores.standardised(users, items))
    everyone = np.arange(len(problem.lists))
    found = [np.empty((2, 0), np.int64)]
    boosts = np.zeros(len(dues))
    for item in np.flatnonzero((dues > 0) & scores.table.movable):
        wanted = int(dues[item] if sets[item] == EMPTY else dues[sets == sets[item]].sum())
        able = everyone[scores.may_offer(everyone, np.full(len(everyone), item)) & (ends < np.inf)]
        lags = ends[able] - scores.standardised(able, np.full(len(able), item))
        keenest = np.argpartition(lags, SPARE * wanted)[: SPARE * wanted] if len(able) > SPARE * wanted else slice(None)
        found.append(np.stack([able[keenest], np.full(len(able[keenest]), item)]))
        if len(able):
            boosts[item] = max(np.sort(lags[keenest])[:wanted][-1], 0)
    offered_users, offered_items = np.hstack(found)
    return offered_users, offered_items, boosts
