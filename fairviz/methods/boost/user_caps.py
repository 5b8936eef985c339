"""A cap on each user's own score loss. Its dual is a pull toward their own ranking: score + pull × utility."""

from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import EMPTY, Array, kernel, span
from fairviz.core.threads import share_groups
from fairviz.methods.boost.offers import Offers, weight_of
from fairviz.methods.boost.smoothing import weigh_parts
from fairviz.methods.limits import Limits

HALVINGS = 7


class Caps(NamedTuple):
    """The utility of each offer, and the least that each user's list may have. Both are empty if there is no cap."""

    utility: Array
    least: Array


def caps_on(limits: Limits, offers: Offers) -> Caps:
    if limits.user_loss is None:
        return Caps(np.empty(0), np.empty(0))
    baseline = limits.problem.baseline
    users = offers.users()
    scores, lists = baseline.scores, baseline.lists
    today = scores.list_utility(np.where(scores.table.movable[lists], lists, EMPTY), baseline.weights)
    # About 0 at the end of a list, so that a strong pull leaves the user's bar where it was.
    level = np.log(lists.shape[1] + 0.5)
    today += level * (offers.weights.sum(axis=1) if len(offers.weights) else offers.supply)
    return Caps(
        scores.utility(users, offers.items) + level, today - limits.user_loss * np.maximum(baseline.stakes, 0) - 1e-10
    )


def pulled(offers: Offers, caps: Caps, boosts: Array, bars: Array, temperature: float) -> tuple[Offers, Array]:
    """The offers under the least pull at which each user's smoothed list keeps the cap, and those pulls."""
    if not len(caps.least):
        return offers, np.empty(0)
    result = offers._replace(scores=offers.scores.copy())
    runs = share_groups(_pull, offers.starts, result, offers.scores, caps, boosts.astype(np.float32), bars, temperature)
    return result, np.concatenate(runs)


@kernel
def _pull(
    first: int,
    last: int,
    starts: Array,
    offers: Offers,
    plain: Array,
    caps: Caps,
    boosts: Array,
    bars: Array,
    temperature: float,
) -> Array:
    pulls = np.empty(last - first)
    values = np.empty(len(boosts), np.float32)
    near = np.empty(len(boosts), np.int64)
    sums = np.empty((3, len(boosts)))
    for user in range(first, last):
        # The share of the boosted score, against utility, is bisected: pull = 1 / share − 1.
        low = 2.0**-HALVINGS
        high = 1.0
        share = 1.0
        for attempt in range(HALVINGS + 2):
            for slot in span(starts, user):
                offers.scores[slot] = plain[slot] + (1 / share - 1) * caps.utility[slot]
            utility = 0.0
            for found in range(weigh_parts(offers, user, boosts, bars, temperature, values, near, sums)):
                utility += sums[0, found] * caps.utility[near[found]]
            low, high = (share, high) if utility >= caps.least[user] else (low, share)
            if low == 1 or attempt > HALVINGS:
                break
            share = (low + high) / 2 if attempt < HALVINGS else low
        pulls[user - first] = 1 / share - 1
    return pulls


@kernel
def keep_caps(offers: Offers, caps: Caps, boosts: Array, held: Array) -> Array:
    """Remake each whole list that passes its cap, under a growing pull. Returns the utility that users can spare."""
    spare = np.empty(len(caps.least))
    for user in range(len(caps.least)):
        own = slice(offers.starts[user], offers.starts[user + 1])
        weights = held[own]
        utility = caps.utility[own]
        pull = 0.02
        while (weights * utility).sum() < caps.least[user] and pull < 1e15:
            order = np.argsort(-(offers.scores[own] + boosts[offers.items[own]] + pull * utility))
            for place in range(len(order)):
                weights[order[place]] = weight_of(offers, user, place)
            pull *= 2
        spare[user] = (weights * utility).sum() - caps.least[user]
    return spare
