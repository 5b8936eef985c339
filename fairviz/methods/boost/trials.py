"""The boosts that serve the trials of new copies."""

import numpy as np

from fairviz.core.arrays import EMPTY, Array
from fairviz.fairness.metrics.disparity import coverage_of
from fairviz.methods.boost.search import Solution
from fairviz.methods.problem import Problem

# Enough to win a tie, in standard deviations.
AHEAD = 1e-3


def ahead_of_stand_ins(problem: Problem, solution: Solution) -> Array:
    """The boosts, with new copies just ahead of their stand-in wherever the fix lifted them more than it.

    Copies tie for every user, so in serving the largest boost of a set takes all the lists that the set gains.
    """
    listings = problem.listings
    trials = listings.on_trial
    sets = listings.copies[trials]
    trials = trials[(sets != EMPTY) & (sets == listings.copies[listings.stand_ins[trials]])]
    stand_ins = listings.stand_ins[trials]
    n_items = len(solution.boosts)
    gains = coverage_of(solution.lists, n_items) - coverage_of(problem.lists, n_items)
    gains_behind = np.bincount(stand_ins, gains[trials], n_items)
    is_ahead = gains_behind[stand_ins] > np.maximum(gains[stand_ins], 0)
    winning = solution.boosts[stand_ins] + problem.discounts[trials] + AHEAD
    boosts = solution.boosts.copy()
    boosts[trials] = np.where(is_ahead, np.maximum(boosts[trials], winning), boosts[trials])
    return boosts
