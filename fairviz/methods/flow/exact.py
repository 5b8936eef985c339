"""Flow's problem solved to optimality by CP-SAT. Only tiny instances allow it."""

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.metrics.disparity import lack
from fairviz.methods.pool import slot_pool
from fairviz.methods.problem import Problem

MAX_CELLS = 600
COST_UNIT = 10_000


def solve_exactly(problem: Problem, pair_cost: float, effort: float) -> Array | None:
    """The best lists. None if it is too large to prove them best in about `effort` seconds."""
    n_users = len(problem.lists)
    n_items = len(problem.coverage)
    if n_users * n_items > MAX_CELLS:
        return None
    from ortools.sat.python import cp_model

    pool = slot_pool(problem.baseline).extended(problem.scores, *np.divmod(np.arange(n_users * n_items), n_items))
    model = cp_model.CpModel()
    taken = np.array([model.new_bool_var("") for _ in pool.users])
    for user in np.unique(pool.users):
        model.add(sum(taken[pool.users == user]) == int(pool.supply[user]))
    coverage = [model.new_int_var(int(least), n_users, "") for least in problem.least_coverage]
    for item in np.unique(pool.items):
        model.add(sum(taken[pool.items == item]) == coverage[item])
    for item in np.setdiff1d(np.arange(n_items), pool.items):
        model.add(coverage[item] == int(problem.coverage[item]))
    pairs = problem.pairs
    scale = problem.rule.scale
    violating = [model.new_bool_var("") for _ in range(len(pairs))]
    ratios = np.broadcast_to(problem.rule.to_second, len(pairs)).tolist()
    for first, second, ratio, violates in zip(pairs.first, pairs.second, ratios, violating, strict=True):
        for one, other in ((first, second), (second, first)):
            model.add(lack(coverage[other], coverage[one], ratio, scale) <= 0).only_enforce_if(~violates)
    costs = np.rint(-pool.utility * COST_UNIT).astype(int).tolist() + [round(pair_cost * COST_UNIT)] * len(pairs)
    model.minimize(cp_model.LinearExpr.weighted_sum([*taken, *violating], costs))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = effort
    solver.parameters.linearization_level = 2
    solver.parameters.catch_sigint_signal = False  # Or it removes Python's handler for Ctrl-C.
    if solver.solve(model) != cp_model.OPTIMAL:
        return None
    chosen = np.array([solver.boolean_value(variable) for variable in taken], bool)
    return problem.with_movable(pool.items[chosen])
