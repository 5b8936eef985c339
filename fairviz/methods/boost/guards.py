"""What Boost will not do, whatever it would gain: cut an item and lift no look-alike, or widen the closest pairs."""

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.memo import kept
from fairviz.fairness.metrics.harm import left_short
from fairviz.fairness.similarity.pairs import COPY_DISTANCE, Pairs
from fairviz.methods.boost.rows import Rows
from fairviz.methods.limits import SLACK
from fairviz.methods.problem import Problem


@kept()
def _with_their_lesser(problem: Problem) -> tuple[Array, sparse.csr_array]:
    """The greater items of unfair pairs, and a row for each with the look-alikes that it leaves short."""
    lesser = left_short(problem.coverage, problem.rule)
    greater = np.flatnonzero(np.diff(lesser.indptr))
    # What a new listing or a spare copy gains excuses no cut.
    return greater, lesser[greater] @ sparse.diags_array(problem.listings.is_owed.astype(float))


def _uncut(problem: Problem) -> Array:
    """What a max_reach takes away is no cut of the fix's own."""
    return np.minimum(problem.coverage, np.floor(problem.rules.max_reach))


def no_idle_cut(problem: Problem) -> Rows:
    """An item, together with the look-alikes that it leaves short, keeps the reach that they have."""
    greater, lesser = _with_their_lesser(problem)
    matrix = lesser + sparse.eye_array(len(problem.coverage), format="csr")[greater]
    return Rows(matrix, matrix @ _uncut(problem))


def least_without_idle_cut(problem: Problem, coverage: Array) -> Array:
    """How low each item may go from here, even if all do.

    Only gains count, which leaves more room than the linear rows. Half of what a greater item has to spare is its
    own, and the rest is shared by its look-alikes in proportion to their gains.
    """
    greater, lesser = _with_their_lesser(problem)
    moves = coverage - _uncut(problem)
    gains = np.maximum(moves, 0)
    lifts = lesser @ gains
    spare = np.maximum(lifts + np.minimum(moves[greater], 0), 0)
    links = lesser.tocoo()
    share_to_spare = np.ones(len(coverage))
    np.minimum.at(share_to_spare, links.col, (spare / 2 / np.maximum(lifts, 1))[links.row])
    given_back = np.floor(gains * share_to_spare)
    low = np.where(given_back < gains, coverage - given_back, 0)
    kept_lifts = lesser @ (gains - given_back)
    low[greater] = np.maximum(low[greater], np.minimum(_uncut(problem)[greater] - kept_lifts, coverage[greater]))
    return low


def never_wider(problem: Problem, n_closest: int) -> Rows:
    """All copies, and this many of the closest pairs, end at most one list further apart than they are."""
    coverage = problem.coverage
    if not n_closest:
        return Rows.none(len(coverage))

    def closest(pairs: Pairs) -> Array:
        n_pairs = max(n_closest, int(np.searchsorted(pairs.distance, COPY_DISTANCE, side="right")))
        # Else a seller's spare copies would have to rise with the one that stands for them.
        is_owed = problem.listings.counts(pairs, coverage)[:n_pairs]
        return np.column_stack([pairs.first[:n_pairs], pairs.second[:n_pairs]])[is_owed]

    ends = closest(problem.all_pairs)
    if problem.pairs is not problem.all_pairs:
        ends = np.unique(np.vstack([ends, closest(problem.pairs)]), axis=0)
    ones, others = np.vstack([ends, ends[:, ::-1]]).T
    return Rows.of_two(ones, -1, others, -1.0 - np.abs(coverage[ones] - coverage[others]), len(coverage))


def keeping_joint_reach(problem: Problem, share: float) -> Rows:
    """The two items of each pair keep this share of what they have together."""
    first, second = problem.pairs.first, problem.pairs.second
    levels = share * (problem.coverage[first] + problem.coverage[second])
    if problem.baseline.is_plain:
        levels = np.ceil(levels - SLACK)
    return Rows.of_two(first, 1, second, levels, len(problem.coverage))
