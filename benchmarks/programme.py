"""Boost's linear programme without its guards, written out in full for general solvers."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from benchmarks.measuring import timed
from fairviz.core.arrays import Array, holds
from fairviz.methods.boost.programme import Costs
from fairviz.methods.problem import Problem


class Written(NamedTuple):
    """Minimise `costs` · x + `offset`, with `rows` · x from `low` to `high`, and x from `least` to `most`."""

    costs: Array
    offset: float
    rows: sparse.csr_array
    low: Array
    high: Array
    least: Array
    most: Array


def written(problem: Problem, costs: Costs) -> Written:
    """The columns are the slots, then each item's coverage, then each pair's shortfall."""
    scores = problem.scores
    n_users = len(problem.lists)
    n_items = len(problem.coverage)
    n_pairs = len(costs.pairs)
    users, items = np.divmod(np.arange(n_users * n_items), n_items)
    listed = holds(problem.lists, users, items)
    movable = scores.table.movable[items]
    allowed = listed | scores.may_offer(users, items)
    users = users[allowed]
    items = items[allowed]
    listed = listed[allowed]
    movable = movable[allowed]
    gains = scores.standardised(users, items).astype(float) * movable

    def picking(columns: Array, width: int) -> sparse.csr_array:
        return sparse.eye_array(width, format="csr")[columns]

    first = picking(problem.pairs.first, n_items)
    second = picking(problem.pairs.second, n_items)
    to_second, to_first = map(sparse.diags_array, problem.rule.ratios())
    rows = sparse.block_array(
        [
            [picking(users, n_users).T, None, None],
            [picking(items, n_items).T, -sparse.eye_array(n_items), None],
            [None, to_second @ first - second, -sparse.eye_array(n_pairs)],
            [None, to_first @ second - first, -sparse.eye_array(n_pairs)],
        ],
        format="csr",
    )
    sums = np.append(np.bincount(users, listed, n_users), np.zeros(n_items))
    return Written(
        np.concatenate([-gains, np.zeros(n_items), costs.pairs]),
        float(gains[listed].sum()),
        rows,
        np.append(sums, np.full(2 * n_pairs, -np.inf)),
        np.append(sums, np.zeros(2 * n_pairs)),
        np.concatenate([listed & ~movable, np.minimum(problem.coverage, 1), np.zeros(n_pairs)]),
        np.append(np.ones(len(users)), np.full(n_items + n_pairs, np.inf)),
    )


def solve_by_highs(problem: Problem, costs: Costs, *, whole: bool = False) -> float:
    """The optimum as a share of the score at stake, with fractional lists or `whole` ones."""
    lp = written(problem, costs)
    found = optimize.milp(
        lp.costs, integrality=(lp.most == 1) * whole, bounds=(lp.least, lp.most), constraints=(lp.rows, lp.low, lp.high)
    )
    return (found.fun + lp.offset) / problem.baseline.standardised_at_stake


def solve_by_pdlp(problem: Problem, costs: Costs, tolerance: float) -> tuple[float, float]:
    """The objective and the seconds, on two threads and without the time to write the programme."""
    from ortools.pdlp import solvers_pb2
    from ortools.pdlp.python import pdlp

    lp = written(problem, costs)
    given = pdlp.QuadraticProgram()
    parameters = solvers_pb2.PrimalDualHybridGradientParams()
    given.objective_vector = lp.costs
    given.objective_offset = lp.offset
    given.constraint_matrix = sparse.csc_matrix(lp.rows)
    given.constraint_lower_bounds = lp.low
    given.constraint_upper_bounds = lp.high
    given.variable_lower_bounds = lp.least
    given.variable_upper_bounds = lp.most
    criteria = parameters.termination_criteria.simple_optimality_criteria
    criteria.eps_optimal_relative = tolerance
    criteria.eps_optimal_absolute = 0
    parameters.num_threads = 2
    found, seconds = timed(lambda: pdlp.primal_dual_hybrid_gradient(given, parameters))
    return (lp.costs @ found.primal_solution + lp.offset) / problem.baseline.standardised_at_stake, seconds
