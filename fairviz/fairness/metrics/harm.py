"""The size of the harm, which a count of violations misses, and how much of that count is chance."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from fairviz.core.arrays import Array, helper, kernel
from fairviz.fairness.metrics.disparity import PairRule, breaks, due_of, find_violations, lack, least_fair_part

FALSE_DISCOVERIES = 0.05


class Harm(NamedTuple):
    """The summed shortfall; the summed greater coverage; and each item's due, its largest shortfall against any one."""

    shortfall: float
    greater: float
    dues: Array


class Chance(NamedTuple):
    bias: float
    beyond: int


def shortfalls(coverage: Array, rule: PairRule) -> Array:
    """For each pair, max((1 − β) · hi − lo, 0): the lists that the lesser item lacks.

    >>> from fairviz.fairness.similarity.pairs import Pairs
    >>> pairs = Pairs(1, np.array([0, 0]), np.array([1, 2]), np.zeros(2), 3)
    >>> shortfalls(np.array([10, 9, 2]), PairRule.constant(pairs, 0.1)).tolist()
    [0.0, 7.0]
    """
    return _shortfalls(*rule.arrays(coverage))


@kernel
def _shortfalls(coverage: Array, first: Array, second: Array, to_second: Array, to_first: Array, scale: int) -> Array:
    found = np.empty(len(first))
    for pair in range(len(first)):
        one, other = coverage[first[pair]], coverage[second[pair]]
        found[pair] = _shortfall(one, other, due_of(pair, one, other, to_second, to_first), scale)
    return found / scale


@helper
def _shortfall(one: float, other: float, ratio: int, scale: int) -> float:
    """Times `scale`, so that sums of whole coverage stay exact."""
    return float(lack(max(one, other), min(one, other), ratio, scale) * breaks(one, other, ratio, scale))


def left_short(coverage: Array, rule: PairRule) -> sparse.csr_array:
    """Items × items. Each row has a 1 for every look-alike that its item leaves short."""
    unfair = np.flatnonzero(find_violations(coverage, rule).mask)
    first = rule.pairs.first[unfair]
    second = rule.pairs.second[unfair]
    is_first_greater = np.greater(*rule.pairs.reach_in(coverage, unfair))
    ends = np.where(is_first_greater, first, second), np.where(is_first_greater, second, first)
    return sparse.csr_array((np.ones(len(unfair)), ends), shape=(len(coverage), len(coverage)))


def idle_cut_share(before: Array, after: Array, rule: PairRule) -> float | None:
    """Of what the greater items of unfair pairs lose, the part beyond what their lesser look-alikes gain together.

    >>> from fairviz.fairness.similarity.pairs import Pairs
    >>> pairs = Pairs(1, np.array([0, 0]), np.array([1, 2]), np.zeros(2), 4)
    >>> idle_cut_share(np.array([20, 0, 4, 5]), np.array([10, 3, 5, 11]), PairRule.constant(pairs, 0.1))
    0.6
    """
    lesser = left_short(before, rule)
    is_greater = np.diff(lesser.indptr) > 0
    cuts = np.maximum(before - after, 0) * is_greater
    lifts = lesser @ np.maximum(after - before, 0)
    return float(np.maximum(cuts - lifts, 0).sum() / cuts.sum()) if cuts.any() else None


def harm(coverage: Array, rule: PairRule) -> Harm:
    total, greater, dues = _harm(*rule.arrays(coverage))
    pairs = rule.pairs
    if pairs.own_reach is not None:
        of_ends = dues
        dues = np.zeros(len(coverage))
        np.maximum.at(dues, np.column_stack([pairs.first, pairs.second]).ravel(), of_ends)
    return Harm(total, greater, dues)


@kernel
def _harm(
    coverage: Array, first: Array, second: Array, to_second: Array, to_first: Array, scale: int
) -> tuple[float, float, Array]:
    total = 0.0
    greater = 0.0
    dues = np.zeros(len(coverage))
    for pair in range(len(first)):
        one, other = coverage[first[pair]], coverage[second[pair]]
        short = _shortfall(one, other, due_of(pair, one, other, to_second, to_first), scale)
        lesser = first[pair] if one < other else second[pair]
        total = total + short
        greater = greater + max(one, other)
        dues[lesser] = max(dues[lesser], short)
    return total / scale, greater, dues / scale


def chance(coverage: Array, rule: PairRule) -> Chance:
    """The bias expected if a coin dealt each pair's lists, and the violations that a coin does not explain.

    Those are the ones whose two-sided binomial test passes Benjamini-Hochberg over all the pairs.

    >>> from fairviz.fairness.similarity.pairs import Pairs
    >>> pairs = Pairs(1, np.array([0, 2]), np.array([1, 3]), np.zeros(2), 4)
    >>> chance(np.array([2, 0, 9, 0]), PairRule.constant(pairs, 0.1))
    Chance(bias=0.75, beyond=1)
    """
    if not rule.is_even:
        return _chance_by_merit(coverage, rule)
    pairs = rule.pairs
    (reach, first, second) = rule.arrays(coverage)[:3]
    levels, places = np.unique(reach, return_inverse=True)
    of_pairs = _kinds(places, len(levels), first, second)
    kinds, counts = _tally(of_pairs, len(levels) ** 2)
    low = levels[kinds % len(levels)]
    total = low + levels[kinds // len(levels)]
    # By Hoeffding's bound the others pass at any rank, which spares the dearest tests.
    doubtful = (total - 2 * low) ** 2 <= 2 * total * np.log(2 * len(pairs) / FALSE_DISCOVERIES)
    p_values = np.zeros(len(total))
    p_values[doubtful] = _either_tail(low[doubtful], total[doubtful])
    order = np.flatnonzero(doubtful)[np.argsort(p_values[doubtful])]
    ranks = counts[~doubtful].sum() + np.cumsum(counts[order])
    significant = p_values <= p_values[order][p_values[order] <= FALSE_DISCOVERIES * ranks / len(pairs)].max(initial=0)
    if len(rule.to_second) == 1:
        violating = counts * rule.broken_by(total - low, low)
    else:
        violating = np.bincount(np.searchsorted(kinds, of_pairs), find_violations(coverage, rule).mask, len(kinds))
        total = reach[first] + reach[second]
        counts = np.ones(1)
    cases, which = np.unique(total << 32 | least_fair_part(total, rule.to_second, rule.scale), return_inverse=True)
    unfair = _either_tail((cases & 0xFFFFFFFF) - 1, cases >> 32)[which]
    return Chance(float((counts * unfair).sum() / len(pairs)), int(violating[significant].sum()))


def _chance_by_merit(coverage: Array, rule: PairRule) -> Chance:
    """The coin favours each item by what it is due, so it is fair where the merits may be equal."""
    log_factorials = special.gammaln(np.arange(2 * coverage.max() + 1) + 1.0)
    unfair, p_values = _weighted_coins(*rule.arrays(coverage), log_factorials)
    small = np.sort(p_values[p_values <= FALSE_DISCOVERIES])
    level = small[small <= FALSE_DISCOVERIES * np.arange(1, len(small) + 1) / len(p_values)].max(initial=-1)
    return Chance(unfair / len(p_values), int((find_violations(coverage, rule).mask & (p_values <= level)).sum()))


@kernel
def _weighted_coins(
    coverage: Array, first: Array, second: Array, to_second: Array, to_first: Array, scale: int, log_factorials: Array
) -> tuple[float, Array]:
    """The expected number of violations, and for each pair twice its smaller tail."""
    unfair = 0.0
    p_values = np.ones(len(first))
    for pair in range(len(first)):
        one = coverage[first[pair]]
        other = coverage[second[pair]]
        forward = to_second[pair]
        backward = to_first[pair]
        total = one + other
        share = forward / (forward + backward) if forward != backward else 0.5
        if total:
            unfair += _tail(least_fair_part(total, forward, scale) - 1, total, share, log_factorials)
            unfair += _tail(least_fair_part(total, backward, scale) - 1, total, 1 - share, log_factorials)
            lesser, its_share = (other, share) if other < share * total else (one, 1 - share)
            p_values[pair] = min(2 * _tail(lesser, total, its_share, log_factorials), 1.0)
    return unfair, p_values


@helper
def _tail(most: int, total: int, share: float, log_factorials: Array) -> float:
    """The binomial chance of at most `most`, summed downwards until the terms are nothing beside it."""
    is_certain = most < 0 or share <= 0 or share >= 1
    if is_certain:
        return 1.0 if most >= 0 and (share <= 0 or most >= total) else 0.0
    ways = log_factorials[total] - log_factorials[most] - log_factorials[total - most]
    term = found = np.exp(ways + most * np.log(share) + (total - most) * np.log(1 - share))
    odds = (1 - share) / share
    while most > 0 and term > 1e-9 * found:
        term *= odds * most / (total - most + 1)
        found = found + term
        most = most - 1
    return found


@kernel
def _kinds(places: Array, n_levels: int, first: Array, second: Array) -> Array:
    """One number for each pair's two levels of reach."""
    kinds = np.empty(len(first), np.int64)
    for pair in range(len(first)):
        one, other = places[first[pair]], places[second[pair]]
        kinds[pair] = max(one, other) * n_levels + min(one, other)
    return kinds


def _tally(kinds: Array, n_possible: int) -> tuple[Array, Array]:
    """Lists have few levels, since together they share the slots there are. A log may have thousands."""
    if n_possible > 4 * len(kinds):
        return np.unique(kinds, return_counts=True)
    counts = np.bincount(kinds)
    found = np.flatnonzero(counts)
    return found, counts[found]


def _either_tail(most: Array, total: Array) -> Array:
    """The chance that one side or the other gets at most `most` of `total` tosses."""
    return np.where(most < 0, 0, np.minimum(2 * special.bdtr(np.maximum(most, 0), total, 0.5), 1))
