"""Boost's linear programme: the least standardised score lost + Σ cost × shortfall, with no item hidden."""

from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array
from fairviz.metrics.disparity import coverage_of
from fairviz.metrics.harm import shortfalls
from fairviz.mitigation.problem import PENALTY_SCALE, Problem


class Programme(NamedTuple):
    """For each pair, its items, 1 − β, and the cost of one list of shortfall.

    For each item, the `floors` of its coverage, and the `fixed` coverage of one that has no vector and cannot move.
    """

    first: Array
    second: Array
    ratios: Array
    costs: Array
    floors: Array
    fixed: Array


def pair_costs(problem: Problem, lam: float, focus: float) -> Array:
    """Today's shortfall costs λ · 0.1 of the score at stake. `focus` shifts that toward the wide pairs."""
    before = shortfalls(problem.coverage, problem.pairs, problem.tolerance)
    stress = np.maximum(before / before[before > 0].mean(), 1) ** focus
    return stress * (lam * PENALTY_SCALE * problem.baseline.standardised_at_stake / (stress * before).sum())


def programme_of(problem: Problem, costs: Array) -> Programme:
    pairs, movable = problem.pairs, problem.scores.table.movable
    ratios = np.broadcast_to(problem.tolerance.ratios, len(pairs)).copy()
    floors, fixed = np.minimum(problem.coverage, 1.0) * movable, problem.coverage * (1.0 - movable)
    return Programme(pairs.first.astype(np.uint32), pairs.second.astype(np.uint32), ratios, costs, floors, fixed)


def penalty(problem: Problem, costs: Array, lists: Array) -> float:
    """As a share of the standardised score at stake, so that it is λ · 0.1 for today's lists."""
    left = shortfalls(coverage_of(lists, len(problem.coverage)), problem.pairs, problem.tolerance)
    return float((costs * left).sum()) / problem.baseline.standardised_at_stake


def objective(problem: Problem, costs: Array, lists: Array) -> float:
    return problem.baseline.standardised_loss(lists) + penalty(problem, costs, lists)
