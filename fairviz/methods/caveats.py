"""What a reader must know of a run, whatever its method."""

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.lists import scores_are_estimated
from fairviz.core.schema import USER
from fairviz.fairness.audit import Audit
from fairviz.fairness.metrics.harm import shortfalls
from fairviz.methods.limits import most_possible
from fairviz.methods.method import Method
from fairviz.methods.problem import Problem

MUCH_OUT_OF_REACH = 0.1
RULES_HOLD = "Every rule and limit was recounted on these lists, and holds."


def run_notes(audit: Audit, method: Method, problem: Problem, lists: Array) -> list[str]:
    notes = []
    if scores_are_estimated(audit.dataset) and audit.dataset.context == USER:
        notes.append("Scores are estimated: a user without a vector is the mean of their listed and seen items.")
    elif scores_are_estimated(audit.dataset):
        notes.append("Scores are estimated: each list stands for the mean of its items.")
    if audit.rank_weight and not method.weighs_rank:
        notes.append(f"{method.label} ignores the rank weight, and is only scored under it. Boost optimises it.")
    if audit.reach.traffic is not None and not method.weighs_rank:
        notes.append(f"{method.label} ignores the lists' weights, and is only scored under them. Boost follows them.")
    notes += method.idle_options
    if audit.dataset.candidates is not None and (share := _out_of_reach(problem, lists)) > MUCH_OUT_OF_REACH:
        notes.append(
            f"The candidates limit this fix: {share:.0%} of the shortfall that is left belongs to items that are "
            "candidates for too few users to close it. Export more candidates, or add each item's best users to them."
        )
    is_asked = any(method.options()[name].promise for name in method.changed_options())
    has_limits = not problem.rules.is_empty or (is_asked and not method.limits(problem).is_empty)
    if has_limits:
        notes.append(RULES_HOLD)
    return notes


def _out_of_reach(problem: Problem, lists: Array) -> float:
    """The share of shortfall in pairs that would still violate if the lesser item were in every list that it may be."""
    coverage = problem.baseline.coverage_of(lists)
    possible = most_possible(problem)
    pairs = problem.pairs
    left = shortfalls(coverage, problem.rule)
    one = coverage[pairs.first]
    other = coverage[pairs.second]
    best = np.where(one < other, np.minimum(possible[pairs.first], other), one)
    is_beyond = problem.rule.broken_by(best, np.where(one < other, other, np.minimum(possible[pairs.second], one)))
    return float(left[is_beyond].sum() / left.sum()) if left.any() else 0.0
