"""The size of the harm, which a count of violations misses, and how much of that count is chance."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fairviz.core.arrays import Array, kernel
from fairviz.fairness.metrics.disparity import Tolerance, breaks, find_violations, lack, least_fair_part
from fairviz.fairness.similarity.pairs import Pairs

FALSE_DISCOVERIES = 0.05


class Harm(NamedTuple):
    """The summed shortfall; the summed greater coverage; and each item's due, its largest shortfall against any one."""

    shortfall: float
    greater: float
    dues: Array


class Chance(NamedTuple):
    bias: float
    beyond: int


def shortfalls(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Array:
    """For each pair, max((1 − β) · hi − lo, 0): the lists that the lesser item lacks.

    >>> pairs = Pairs(1, np.array([0, 0]), np.array([1, 2]), np.zeros(2), 3)
    >>> shortfalls(np.array([10, 9, 2]), pairs, Tolerance.constant(0.1)).tolist()
    [0.0, 7.0]
    """
    return _shortfalls(coverage, *_unsigned(pairs), *tolerance)


@kernel
def _shortfalls(coverage: Array, first: Array, second: Array, numerators: Array, denominator: int) -> Array:
    found, stride = np.empty(len(first)), 1 if len(numerators) > 1 else 0
    for pair in range(len(first)):
        one, other, ratio = coverage[first[pair]], coverage[second[pair]], denominator - numerators[pair * stride]
        found[pair] = _shortfall(one, other, ratio, denominator)
    return found / denominator


@kernel
def _shortfall(one: float, other: float, ratio: int, scale: int) -> float:
    """Times `scale`, so that sums of whole coverage stay exact."""
    return float(lack(max(one, other), min(one, other), ratio, scale) * breaks(one, other, ratio, scale))


def harm(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Harm:
    return Harm(*_harm(coverage, *_unsigned(pairs), *tolerance))


@kernel
def _harm(
    coverage: Array, first: Array, second: Array, numerators: Array, denominator: int
) -> tuple[float, float, Array]:
    total, greater, dues, stride = 0.0, 0.0, np.zeros(len(coverage)), 1 if len(numerators) > 1 else 0
    for pair in range(len(first)):
        one, other = coverage[first[pair]], coverage[second[pair]]
        short = _shortfall(one, other, denominator - numerators[pair * stride], denominator)
        lesser = first[pair] if one < other else second[pair]
        total, greater, dues[lesser] = total + short, greater + max(one, other), max(dues[lesser], short)
    return total / denominator, greater, dues / denominator


def chance(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Chance:
    """The bias expected if a coin dealt each pair's lists, and the violations that a coin does not explain.

    Those are the ones whose two-sided binomial test passes Benjamini-Hochberg over all the pairs.

    >>> pairs = Pairs(1, np.array([0, 2]), np.array([1, 3]), np.zeros(2), 4)
    >>> chance(np.array([2, 0, 9, 0]), pairs, Tolerance.constant(0.1))
    Chance(bias=0.75, beyond=1)
    """
    (levels, places), (numerators, scale) = np.unique(coverage, return_inverse=True), tolerance
    tally = _tally(places.astype(np.uint32), len(levels), *_unsigned(pairs))
    kinds = np.nonzero(tally)
    counts, low, total = tally[kinds], levels[kinds[1]], levels[kinds[0]] + levels[kinds[1]]
    # By Hoeffding's bound the others pass at any rank, which spares the dearest tests.
    doubtful = (total - 2 * low) ** 2 <= 2 * total * np.log(2 * len(pairs) / FALSE_DISCOVERIES)
    p_values = np.zeros(len(total))
    p_values[doubtful] = _either_tail(low[doubtful], total[doubtful])
    order = np.flatnonzero(doubtful)[np.argsort(p_values[doubtful])]
    ranks = counts[~doubtful].sum() + np.cumsum(counts[order])
    significant = p_values <= p_values[order][p_values[order] <= FALSE_DISCOVERIES * ranks / len(pairs)].max(initial=0)
    if len(numerators) == 1:
        violating = counts * tolerance.broken_by(total - low, low)
    else:
        broken = pairs.select(find_violations(coverage, pairs, tolerance).mask, pairs.alpha)
        violating = _tally(places.astype(np.uint32), len(levels), *_unsigned(broken))[kinds]
        total, counts = coverage[pairs.first] + coverage[pairs.second], np.ones(1)
    cases, which = np.unique(total << 32 | least_fair_part(total, scale - numerators, scale), return_inverse=True)
    unfair = _either_tail((cases & 0xFFFFFFFF) - 1, cases >> 32)[which]
    return Chance(float((counts * unfair).sum() / len(pairs)), int(violating[significant].sum()))


def _unsigned(pairs: Pairs) -> tuple[Array, Array]:
    """Spares compiled loops the test for negative indices."""
    return pairs.first.astype(np.int32, copy=False).view(np.uint32), pairs.second.astype(np.int32, copy=False).view(
        np.uint32
    )


@kernel
def _tally(places: Array, n_levels: int, first: Array, second: Array) -> Array:
    """The pairs at each level of hi and of lo. Levels are few, since together they share the slots there are."""
    tally = np.zeros((n_levels, n_levels), np.int32)
    for pair in range(len(first)):
        one, other = places[first[pair]], places[second[pair]]
        tally[max(one, other), min(one, other)] += 1
    return tally


def _either_tail(most: Array, total: Array) -> Array:
    """The chance that one side or the other gets at most `most` of `total` tosses."""
    return np.where(most < 0, 0, np.minimum(2 * special.bdtr(np.maximum(most, 0), total, 0.5), 1))
