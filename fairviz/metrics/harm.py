"""The size of the harm, which a count of violations misses, and how much of that count is chance."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fairviz.base.arrays import Array, kernel
from fairviz.metrics.disparity import Tolerance, breaks, lack, least_fair_part
from fairviz.similarity.pairs import Pairs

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
    return _shortfalls(coverage, pairs.first, pairs.second, *tolerance)


@kernel
def _shortfalls(coverage: Array, first: Array, second: Array, numerators: Array, denominator: int) -> Array:
    found, stride = np.empty(len(first)), 1 if len(numerators) > 1 else 0
    for pair in range(len(first)):
        one, other, ratio = coverage[first[pair]], coverage[second[pair]], denominator - numerators[pair * stride]
        found[pair] = _shortfall(one, other, ratio, denominator)
    return found


@kernel
def _shortfall(one: float, other: float, ratio: int, scale: int) -> float:
    return max(lack(max(one, other), min(one, other), ratio, scale), 0) * breaks(one, other, ratio, scale) / scale


def harm(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Harm:
    return Harm(*_harm(coverage, pairs.first, pairs.second, *tolerance))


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
    return total, greater, dues


def chance(coverage: Array, pairs: Pairs, tolerance: Tolerance) -> Chance:
    """The bias expected if a coin dealt each pair's lists, and the violations that a coin does not explain.

    Those are the ones whose two-sided binomial test passes Benjamini-Hochberg over all the pairs.

    >>> pairs = Pairs(1, np.array([0, 2]), np.array([1, 3]), np.zeros(2), 4)
    >>> chance(np.array([2, 0, 9, 0]), pairs, Tolerance.constant(0.1))
    Chance(bias=0.75, beyond=1)
    """
    levels, places = np.unique(coverage, return_inverse=True)
    kinds, counts = np.unique(_kinds(levels, places, pairs.first, pairs.second, *tolerance), return_counts=True)
    low, least = levels[kinds >> 24 & 0xFFFF], kinds & 0xFFFFFF
    total = levels[kinds >> 40] + low
    p_values = _either_tail(low, total)
    order = np.argsort(p_values)
    passes = p_values[order] <= FALSE_DISCOVERIES * np.cumsum(counts[order]) / len(pairs)
    significant = p_values <= p_values[order][passes].max(initial=-1)
    expected = (counts * _either_tail(least - 1, total)).sum() / len(pairs)
    return Chance(float(expected), int(counts[significant & (low < least)].sum()))


@kernel
def _kinds(levels: Array, places: Array, first: Array, second: Array, numerators: Array, denominator: int) -> Array:
    """For each pair, one number that holds the places of hi and lo among the levels, and the least fair lo."""
    kinds, stride = np.empty(len(first), np.int64), 1 if len(numerators) > 1 else 0
    for pair in range(len(first)):
        one, other = places[first[pair]], places[second[pair]]
        least = least_fair_part(levels[one] + levels[other], denominator - numerators[pair * stride], denominator)
        kinds[pair] = max(one, other) << 40 | min(one, other) << 24 | least
    return kinds


def _either_tail(most: Array, total: Array) -> Array:
    """The chance that one side or the other gets at most `most` of `total` tosses. Each case is worked once."""
    cases, places = np.unique(total << 32 | most + 1, return_inverse=True)
    most, total = (cases & 0xFFFFFFFF) - 1, cases >> 32
    return np.where(most < 0, 0, np.minimum(2 * special.bdtr(np.maximum(most, 0), total, 0.5), 1))[places]
