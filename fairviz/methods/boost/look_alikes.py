"""With lists alone every score is a guess, and all that is known to fit a list is what resembles an item in it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, positions_in_group, slots
from fairviz.core.memo import kept
from fairviz.methods.problem import Problem

# An item makes way for this many of its nearest look-alikes, and for each that has no better shown one.
NEAREST = 30


@kept()
def among_look_alikes(problem: Problem) -> Problem:
    """The same problem, in which a list may gain only a look-alike of an item that it holds."""
    n_items = len(problem.coverage)
    starts, neighbours, _ = problem.graph
    owners = np.repeat(np.arange(n_items), np.diff(starts))
    best_shown = np.zeros(n_items)
    np.maximum.at(best_shown, neighbours, problem.coverage[owners])
    is_kept = (positions_in_group(owners, n_items) < NEAREST) | (problem.coverage[owners] == best_shown[neighbours])
    links = sparse.csr_array((np.ones(is_kept.sum(), bool), (owners[is_kept], neighbours[is_kept])), (n_items, n_items))
    is_filled = problem.lists != EMPTY
    listed = sparse.csr_array((np.ones(is_filled.sum(), bool), slots(problem.lists)), (len(problem.lists), n_items))
    users, items = (listed @ links + listed).sorted_indices().nonzero()
    return replace(problem, baseline=replace(problem.baseline, scores=problem.scores.limited_to(users, items)))
