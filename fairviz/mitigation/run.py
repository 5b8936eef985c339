"""Running a method on an audit: at one λ, strictly, or within a budget."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairviz.auditing.audit import Audit
from fairviz.auditing.named_pairs import pair_numbers
from fairviz.base.arrays import EMPTY
from fairviz.base.errors import InputError
from fairviz.base.progress import Progress, silent, within
from fairviz.compute.device import explain_full_device
from fairviz.data.lists import scores_are_estimated
from fairviz.data.table import count
from fairviz.mitigation.method import Foreign, Method
from fairviz.mitigation.outcome import Outcome, checked
from fairviz.mitigation.problem import Problem, problem_of
from fairviz.mitigation.result import Mitigation, evaluate

# A budget is met by bisecting log2 λ over this range.
BUDGET_EXPONENTS, BUDGET_STEPS = (-8.0, 8.0), 7


def check_request(audit: Audit, method: Method) -> None:
    if audit.lipschitz is not None and method.why_no_lipschitz:
        raise InputError(f"{method.label} cannot do Lipschitz fairness: {method.why_no_lipschitz}. Use Flow or ER.")


def run_mitigation(audit: Audit, method: Method, progress: Progress = silent, notes: Sequence[str] = ()) -> Mitigation:
    check_request(audit, method)
    with explain_full_device(audit.settings.device):
        started = time.perf_counter()
        problem = problem_of(audit, progress)
        if method.pairs:
            problem = problem.about(pair_numbers(audit, method.pairs))
        lam, outcome = (_solve if method.max_score_loss is None else _within_budget)(problem, method, progress)
        seconds = time.perf_counter() - started
        if scores_are_estimated(audit.dataset):
            notes = [
                "Scores are estimated: a user without a vector is the mean of their listed and seen items.",
                *notes,
            ]
        lists = np.take_along_axis(outcome.lists, np.argsort(outcome.lists == EMPTY, kind="stable"), axis=1)
        lists = lists if method.keeps_order else problem.scores.sort_lists(lists)
        return evaluate(audit, method, replace(outcome, lists=lists, notes=(*outcome.notes, *notes)), lam, seconds)


def _solve(problem: Problem, method: Method, progress: Progress) -> tuple[float | None, Outcome]:
    lam = getattr(method, "lam", None) if method.uses_lambda else None
    return lam, checked(method.solve(problem, progress), problem, method.label)


def _within_budget(problem: Problem, method: Method, progress: Progress) -> tuple[float | None, Outcome]:
    """The fairest result found whose score loss fits. It needs no labels."""
    budget, (low, high), has_lambda = method.max_score_loss or 0, BUDGET_EXPONENTS, method.uses_lambda
    unchanged = Outcome(problem.lists, ("No fairer result fits the budget, so the lists are unchanged.",))
    fitting = [(method.unfairness(problem, problem.lists), 0.0, 0.0 if has_lambda else None, unchanged)]
    n_steps = BUDGET_STEPS if has_lambda else 1
    for attempt in range(n_steps):
        exponent = (low + high) / 2
        trial: dict[str, Any] = {"lam": float(f"{2**exponent:.3g}")} if has_lambda else {}
        lam, outcome = _solve(problem, replace(method, **trial), within(progress, f"Try {attempt + 1} of {n_steps}"))
        if (loss := problem.baseline.score_loss(outcome.lists)) <= budget:
            fitting.append((method.unfairness(problem, outcome.lists), loss, lam, outcome))
        low, high = (exponent, high) if loss <= budget else (low, exponent)
    return min(fitting, key=lambda entry: entry[:2])[2:]


def run_comparison(audit: Audit, progress: Progress = silent) -> Mitigation:
    """The audited lists against the data set's `new_recommendations`, taken as they are."""
    supplied = audit.dataset.new_lists
    if supplied is None:
        raise InputError(f"{audit.dataset.name} lacks new_recommendations, the second set of lists to compare.")
    lists = np.pad(supplied, ((0, 0), (0, audit.k)), constant_values=EMPTY)[:, : audit.k].copy()
    unequal = int(((lists != EMPTY).sum(axis=1) != (audit.exposure.lists != EMPTY).sum(axis=1)).sum())
    note = f"The two lists differ in length for {count(unequal, 'user')}, so score loss is undefined."
    with explain_full_device(audit.settings.device):
        problem_of(audit, progress)
    return evaluate(audit, Foreign(), Outcome(lists, (note,) if unequal else ()))
