"""Running a method on an audit: at one λ, strictly, or within a budget."""

import time
from dataclasses import replace

import numpy as np

from fairviz.auditing.audit import Audit
from fairviz.base.arrays import EMPTY
from fairviz.base.errors import InputError
from fairviz.base.progress import Progress, Step, silent
from fairviz.compute.device import explain_full_device
from fairviz.data.lists import scores_are_estimated
from fairviz.data.scores import scores_for
from fairviz.data.table import count
from fairviz.mitigation.problem import Options, Outcome, Problem, score_loss
from fairviz.mitigation.registry import Method, method_named
from fairviz.mitigation.result import COMPARISON, Mitigation, evaluate

# A budget is met by bisecting log2 λ over this range.
BUDGET_EXPONENTS, BUDGET_STEPS = (-8.0, 8.0), 7


def problem_of(audit: Audit, progress: Progress = silent) -> Problem:
    scores = scores_for(audit.dataset, audit.k, audit.settings.device, progress)
    return Problem(audit.exposure.lists, scores, audit.pairs, audit.tolerance, audit.clusters)


def check_request(audit: Audit, name: str, options: Options) -> Method:
    method = method_named(name)
    if audit.lipschitz is not None and method.why_no_lipschitz:
        raise InputError(f"{method.label} cannot do Lipschitz fairness: {method.why_no_lipschitz}. Use Flow or ER.")
    if options.strict and not method.can_be_strict:
        raise InputError(f"{method.label} cannot promise that no pair violates. Use --strict with --method flow.")
    return method


def run_mitigation(audit: Audit, name: str, options: Options, progress: Progress = silent) -> Mitigation:
    method = check_request(audit, name, options)
    with explain_full_device(audit.settings.device):
        started = time.perf_counter()
        problem = problem_of(audit, progress)
        if options.max_score_loss is None:
            lam, outcome = options.weight, method.solve(problem, options, progress)
        else:
            lam, outcome = _within_budget(problem, method, options, progress)
        seconds = time.perf_counter() - started
        lists = problem.scores.sort_lists(outcome.lists)
        outcome = replace(outcome, lists=lists, notes=outcome.notes + _notes(audit, method, options))
        has_lambda = not (method.why_no_lambda or options.strict)
        return evaluate(audit, name, options, outcome, lam=lam if has_lambda else None, seconds=seconds)


def _within_budget(problem: Problem, method: Method, options: Options, progress: Progress) -> tuple[float, Outcome]:
    """The fairest result found whose score loss fits. It needs no labels."""
    budget, (low, high) = options.max_score_loss, BUDGET_EXPONENTS
    assert budget is not None
    unchanged = Outcome(problem.lists, notes=("No fairer result fits the budget, so the lists are unchanged.",))
    fitting = [(problem.violations_before, 0.0, 0.0, unchanged)]
    n_steps = 1 if method.why_no_lambda else BUDGET_STEPS
    for attempt in range(n_steps):
        exponent = (low + high) / 2
        lam = float(f"{2**exponent:.3g}")

        def report(step: Step, attempt: int = attempt) -> None:
            progress(Step(f"Try {attempt + 1} of {n_steps}: {step.stage}", step.fraction))

        outcome = method.solve(problem, replace(options, lam=lam, max_score_loss=None), report)
        loss = score_loss(problem.scores, problem.lists, outcome.lists)
        if loss <= budget:
            fitting.append((problem.violations(outcome.lists).count, loss, lam, outcome))
        low, high = (exponent, high) if loss <= budget else (low, exponent)
    return min(fitting, key=lambda entry: entry[:2])[2:]


def _notes(audit: Audit, method: Method, options: Options) -> tuple[str, ...]:
    notes = []
    if scores_are_estimated(audit.dataset):
        notes.append("Scores are estimated: a user without a vector is the mean of their listed and seen items.")
    if options.lam is not None and method.why_no_lambda:
        notes.append(method.why_no_lambda)
    if not method.uses_er and (options.allow_hiding or options.preset != "live"):
        notes.append(f"Allowing hiding and the preset apply to ER and HB, not to {method.label}.")
    return tuple(notes)


def run_comparison(audit: Audit, progress: Progress = silent) -> Mitigation:
    """The audited lists against the data set's `new_recommendations`, taken as they are."""
    supplied = audit.dataset.new_lists
    if supplied is None:
        raise InputError(f"{audit.dataset.name} lacks new_recommendations, the second set of lists to compare.")
    lists = np.pad(supplied, ((0, 0), (0, audit.k)), constant_values=EMPTY)[:, : audit.k].copy()
    unequal = int(((lists != EMPTY).sum(axis=1) != (audit.exposure.lists != EMPTY).sum(axis=1)).sum())
    note = f"The two lists differ in length for {count(unequal, 'user')}, so score loss is undefined."
    scores_for(audit.dataset, audit.k, audit.settings.device, progress)
    outcome = Outcome(lists, notes=(note,) if unequal else ())
    return evaluate(audit, COMPARISON, Options(), outcome, lam=None, seconds=0.0)
