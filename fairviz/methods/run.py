"""Running a method on an audit: at one λ, strictly, or within a budget."""

import time
from dataclasses import replace

import numpy as np

from fairviz.core.arrays import EMPTY, Array, closed_up, refilled
from fairviz.core.compute.device import explain_full_device
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent, within
from fairviz.fairness.audit import Audit
from fairviz.fairness.changes.baseline import Baseline
from fairviz.fairness.changes.change import judge_of
from fairviz.fairness.changes.named_pairs import pair_numbers
from fairviz.fairness.merit.merit import NONE
from fairviz.methods.caveats import run_notes
from fairviz.methods.limits import require_possible
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation, evaluate, require_servable
from fairviz.methods.outcome import Outcome, checked
from fairviz.methods.problem import Problem
from fairviz.methods.registry import is_built_in, refusal
from fairviz.methods.served import on_held_out, split

# A budget is met by bisecting log2 λ over this range.
BUDGET_EXPONENTS = (-8.0, 8.0)
BUDGET_STEPS = 7


def check_request(audit: Audit, method: Method) -> None:
    settings = audit.settings.but({"merit": NONE}) if audit.rule.is_even else audit.settings
    reason = refusal(type(method), settings, audit.dataset.rules)
    if reason:
        raise InputError(reason)


def run_mitigation(audit: Audit, method: Method, progress: Progress = silent) -> Mitigation:
    check_request(audit, method)
    if method.held_out_share:
        require_servable(audit.dataset, method)
        fitted, held_out = split(audit, method.held_out_share)
        return on_held_out(run_mitigation(fitted, method.for_boosts(), within(progress, "Fitting")), held_out, method)
    with explain_full_device(audit.settings.device):
        started = time.perf_counter()
        problem = method.problem_in(audit, progress)
        if method.pairs:
            problem = problem.about(pair_numbers(audit, method.pairs))
        require_possible(method.limits(problem))
        if method.max_score_loss is None:
            lam, outcome = _solve(problem, method, progress)
        else:
            judge = judge_of(audit, method.needs_survey, method.minds_listings)
            lam, outcome = _within_budget(problem, judge, method, progress)
        seconds = time.perf_counter() - started
        notes = (*outcome.notes, *run_notes(audit, method, problem, outcome.lists))
        return evaluate(audit, method, replace(outcome, notes=notes), lam, seconds)


def _solve(problem: Problem, method: Method, progress: Progress) -> tuple[float | None, Outcome]:
    """The lists come back checked, and in their final order."""
    outcome = checked(method.solve(problem, progress), problem, method.label)
    if outcome.notes and not is_built_in(method):
        # Nothing is known of what another author's notes hold.
        outcome = replace(outcome, quotes_data=True)
    return _in_order(problem, method, outcome)


def as_draft(audit: Audit, method: Method, lists: Array) -> Mitigation:
    """The figures of lists that a method reported on its way."""
    problem = method.problem_in(audit)
    lam, outcome = _in_order(problem, method, Outcome(lists))
    return replace(evaluate(audit, method, outcome, lam, 0), label=f"{method.label} so far")


def _in_order(problem: Problem, method: Method, outcome: Outcome) -> tuple[float | None, Outcome]:
    lists = closed_up(outcome.lists)
    if not method.keeps_order and problem.baseline.weights is None:
        lists = problem.scores.sort_lists(lists)
    pinned = problem.rules.pinned
    if pinned.any():
        others = closed_up(np.where(pinned[lists], EMPTY, lists))
        lists = refilled(problem.lists, pinned[problem.lists] & (problem.lists != EMPTY), others)
    broken = method.limits(problem).broken_by(lists)
    if broken:
        raise InputError(
            f"{method.label} found no lists that keep every rule, so the rules may conflict. "
            f"Not met: {'; '.join(broken)}. Loosen these, or the others."
        )
    return method.all_options()["lam"] if method.uses_lambda else None, replace(outcome, lists=lists)


def _within_budget(
    problem: Problem, judge: Baseline, method: Method, progress: Progress
) -> tuple[float | None, Outcome]:
    """The fairest result found whose score loss, by the `judge`, fits. It needs no labels."""
    budget = method.max_score_loss or 0
    (low, high) = BUDGET_EXPONENTS
    has_lambda = method.uses_lambda
    least = Outcome(problem.lists, ("No fairer result fits the budget, so the lists are unchanged.",))
    if method.limits(problem).broken_by(problem.lists):
        least = _solve(problem, _at(method, 0.0), progress)[1]
    loss = judge.score_loss(least.lists)
    if loss > budget:
        raise InputError(f"The rules alone cost a score loss of {loss:.3g}. Raise the budget, or loosen them.")
    fitting = [(method.unfairness(problem, least.lists), loss, 0.0 if has_lambda else None, least)]
    n_steps = BUDGET_STEPS if has_lambda else 1
    for attempt in range(n_steps):
        exponent = (low + high) / 2
        trial = _at(method, float(f"{2**exponent:.3g}"))
        lam, outcome = _solve(problem, trial, within(progress, f"Try {attempt + 1} of {n_steps}"))
        loss = judge.score_loss(outcome.lists)
        if loss <= budget:
            fitting.append((method.unfairness(problem, outcome.lists), loss, lam, outcome))
        low, high = (exponent, high) if loss <= budget else (low, exponent)
    return min(fitting, key=lambda entry: entry[:2])[2:]


def _at(method: Method, lam: float) -> Method:
    return method.but(lam=lam) if method.uses_lambda else method
