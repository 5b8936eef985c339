"""Boost's linear programme: the least standardised score lost + Σ cost × shortfall, within the limits."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.memo import kept
from fairviz.fairness.metrics.harm import shortfalls
from fairviz.methods.boost.terms import Terms
from fairviz.methods.boost.tuning import TRIAL_PRICE
from fairviz.methods.problem import PENALTY_SCALE, Problem


class Floors(NamedTuple):
    """Rows that say: the sum of these items' coverage, each with its sign, ≥ `levels`. A cap has the sign −1.

    Each list that a row lacks has a cost, which is infinite but for a trial.
    """

    starts: Array
    items: Array
    signs: Array
    levels: Array
    costs: Array

    def matrix(self, n_items: int) -> sparse.csr_array:
        return sparse.csr_array((self.signs, self.items, self.starts), (len(self.levels), n_items))


class Programme(NamedTuple):
    """For each pair, its items, the share of the other's reach that each is due, and the cost of one list of shortfall.

    For each item, whether it must stay `shown`, and its `fixed` coverage if it is pinned or has no vector.
    `unit` is the least that a slot adds to coverage.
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


class Costs(NamedTuple):
    """Of one list that is lacking: in each pair, and in each item's trial."""

    pairs: Array
    trials: Array

    @classmethod
    def of_pairs(cls, problem: Problem, cost: float) -> "Costs":
        return cls(np.full(len(problem.pairs), cost), np.zeros(len(problem.coverage)))


@kept(2)
def _unit_costs(problem: Problem, focus: float) -> Costs:
    counts = problem.listings.counts(problem.pairs, problem.coverage)
    lacks = shortfalls(problem.coverage, problem.rule) * counts
    # Priced apart from the pairs, so that adding listings changes nothing for the others.
    trials = (problem.discounts + TRIAL_PRICE) * (problem.listings.trial_dues > 0)
    if not lacks.any():
        return Costs(lacks, trials)
    stress = counts * np.maximum(lacks / lacks[lacks > 0].mean(), 1) ** focus
    return Costs(stress * (PENALTY_SCALE * problem.baseline.standardised_at_stake / (stress * lacks).sum()), trials)


def pair_costs(problem: Problem, lam: float, focus: float) -> Costs:
    """Today's shortfall costs λ · 0.1 of the score at stake. `focus` shifts that toward the wide pairs."""
    return Costs(*(lam * part for part in _unit_costs(problem, focus)))


def _trial_lacks(problem: Problem, coverage: Array) -> Array:
    return np.maximum(problem.listings.trial_dues - coverage, 0)


def programme_of(terms: Terms, costs: Costs) -> Programme:
    problem = terms.problem
    limits = terms.limits
    guards = terms.guards
    movable = problem.scores.table.movable
    unit = problem.baseline.least_slot
    shown = (problem.coverage > 0) & movable & (limits.most >= unit)
    least = np.maximum(limits.least * movable, unit * shown)
    items = sparse.eye_array(len(shown), format="csr")
    capped = (limits.most < np.inf) & movable
    floored = limits.group_floors > 0
    groups = limits.groups.members.T.tocsr()[floored]
    on_trial = (costs.trials > 0) & movable
    rows = sparse.vstack([items[least > 0], -items[capped], groups, guards.matrix, items[on_trial]], "csr", float)
    hard = np.concatenate([least[least > 0], -limits.most[capped], limits.group_floors[floored], guards.levels])
    levels = np.append(hard, problem.listings.trial_dues[on_trial])
    row_costs = np.append(np.full(len(hard), np.inf), costs.trials[on_trial])
    floors = Floors(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data, levels, row_costs)
    _, first, second, *_ = problem.rule.arrays(problem.coverage)
    return Programme(
        first, second, *problem.rule.ratios(), costs.pairs, floors, shown, problem.coverage * (1.0 - movable), unit
    )


def penalty(problem: Problem, costs: Costs, lists: Array) -> float:
    """As a share of the standardised score at stake, so that today's pairs give λ · 0.1."""
    coverage = problem.baseline.coverage_of(lists)
    total = (costs.pairs * shortfalls(coverage, problem.rule)).sum() + costs.trials @ _trial_lacks(problem, coverage)
    return float(total) / problem.baseline.standardised_at_stake


def objective(problem: Problem, costs: Costs, lists: Array) -> float:
    return problem.baseline.standardised_loss(lists) + penalty(problem, costs, lists)
