"""Boost's linear programme: the least standardised score lost + Σ cost × shortfall, within the limits."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.fairness.metrics.harm import shortfalls
from fairviz.methods.boost.guards import Guards
from fairviz.methods.limits import Limits
from fairviz.methods.problem import PENALTY_SCALE, Problem


class Floors(NamedTuple):
    """Rows that say: the sum of these items' coverage, each with its sign, ≥ `levels`. A cap has the sign −1."""

    starts: Array
    items: Array
    signs: Array
    levels: Array

    def matrix(self, n_items: int) -> sparse.csr_array:
        return sparse.csr_array((self.signs, self.items, self.starts), (len(self.levels), n_items))


class Programme(NamedTuple):
    """For each pair, its items, the share of the other's reach that each is due, and the cost of one list of shortfall.

    For each item, whether it must stay `shown`, and its `fixed` coverage if it is pinned or has no vector.
    `unit` is the weight of a list's last place.
    """

    first: Array
    second: Array
    to_second: Array
    to_first: Array
    costs: Array
    floors: Floors
    shown: Array
    fixed: Array
    unit: float


def pair_costs(problem: Problem, lam: float, focus: float) -> Array:
    """Today's shortfall costs λ · 0.1 of the score at stake. `focus` shifts that toward the wide pairs."""
    before = shortfalls(problem.coverage, problem.rule)
    if not before.any():
        return before
    stress = np.maximum(before / before[before > 0].mean(), 1) ** focus
    return stress * (lam * PENALTY_SCALE * problem.baseline.standardised_at_stake / (stress * before).sum())


def programme_of(limits: Limits, guards: Guards, costs: Array) -> Programme:
    problem = limits.problem
    movable, weights = problem.scores.table.movable, problem.baseline.weights
    unit = 1.0 if weights is None else float(weights[-1])
    shown = (problem.coverage > 0) & movable & (limits.most >= unit)
    least, items = np.maximum(limits.least * movable, unit * shown), sparse.eye_array(len(shown), format="csr")
    capped, floored = (limits.most < np.inf) & movable, limits.group_floors > 0
    groups = limits.groups.members.T.tocsr()[floored]
    rows = sparse.vstack([items[least > 0], -items[capped], groups, guards.matrix(len(shown))], "csr", float)
    levels = np.concatenate([least[least > 0], -limits.most[capped], limits.group_floors[floored], guards.levels])
    floors = Floors(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data, levels)
    _, first, second, *_ = problem.rule.arrays(problem.coverage)
    return Programme(
        first, second, *problem.rule.ratios(), costs, floors, shown, problem.coverage * (1.0 - movable), unit
    )


def penalty(problem: Problem, costs: Array, lists: Array) -> float:
    """As a share of the standardised score at stake, so that it is λ · 0.1 for today's lists."""
    left = shortfalls(problem.baseline.coverage_of(lists), problem.rule)
    return float((costs * left).sum()) / problem.baseline.standardised_at_stake


def objective(problem: Problem, costs: Array, lists: Array) -> float:
    return problem.baseline.standardised_loss(lists) + penalty(problem, costs, lists)
