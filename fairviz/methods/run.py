"""Running a method on an audit: at one λ, strictly, or within a budget."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairviz.core.arrays import EMPTY, closed_up, refilled
from fairviz.core.compute.device import explain_full_device
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent, within
from fairviz.core.table import count
from fairviz.fairness.audit import Audit
from fairviz.fairness.named_pairs import pair_numbers
from fairviz.methods.caveats import run_notes
from fairviz.methods.limits import require_possible
from fairviz.methods.method import Foreign, Method
from fairviz.methods.outcome import Outcome, checked
from fairviz.methods.problem import Baseline, Problem, problem_of
from fairviz.methods.registry import refusal
from fairviz.methods.result import Mitigation, evaluate, judge_of, require_servable
from fairviz.methods.served import holdout_share, on_held_out, split

# A budget is met by bisecting log2 λ over this range.
BUDGET_EXPONENTS, BUDGET_STEPS = (-8.0, 8.0), 7


def check_request(audit: Audit, method: Method) -> None:
    if reason := refusal(type(method), audit.settings, audit.dataset.rules):
        raise InputError(reason)


def run_mitigation(audit: Audit, method: Method, progress: Progress = silent, notes: Sequence[str] = ()) -> Mitigation:
    check_request(audit, method)
    if share := holdout_share(method):
        require_servable(audit.dataset, method)
        unsplit: dict[str, Any] = {"holdout": None}
        fitted, held_out = split(audit, share)
        return on_held_out(run_mitigation(fitted, replace(method, **unsplit), progress, notes), held_out, method)
    with explain_full_device(audit.settings.device):
        started = time.perf_counter()
        problem = problem_of(audit, progress, ranked=method.weighs_rank, surveyed=method.needs_survey)
        if method.pairs:
            problem = problem.about(pair_numbers(audit, method.pairs))
        require_possible(method.limits(problem))
        if method.max_score_loss is None:
            lam, outcome = _solve(problem, method, progress)
        else:
            lam, outcome = _within_budget(problem, judge_of(audit, method), method, progress)
        seconds = time.perf_counter() - started
        notes = (*outcome.notes, *run_notes(audit, method, problem, outcome.lists), *notes)
        return evaluate(audit, method, replace(outcome, notes=notes), lam, seconds)


def _solve(problem: Problem, method: Method, progress: Progress) -> tuple[float | None, Outcome]:
    """The lists come back checked, and in their final order."""
    outcome = checked(method.solve(problem, progress), problem, method.label)
    lists = closed_up(outcome.lists)
    if not method.keeps_order and problem.baseline.weights is None:
        lists = problem.scores.sort_lists(lists)
    if (pinned := problem.rules.pinned).any():
        others = closed_up(np.where(pinned[lists], EMPTY, lists))
        lists = refilled(problem.lists, pinned[problem.lists] & (problem.lists != EMPTY), others)
    if broken := method.limits(problem).broken_by(lists):
        raise InputError(
            f"{method.label} found no lists that keep every rule, so the rules may conflict. "
            f"Not met: {'; '.join(broken)}. Loosen these, or the others."
        )
    return getattr(method, "lam", None) if method.uses_lambda else None, replace(outcome, lists=lists)


def _within_budget(
    problem: Problem, judge: Baseline, method: Method, progress: Progress
) -> tuple[float | None, Outcome]:
    """The fairest result found whose score loss, by the `judge`, fits. It needs no labels."""
    budget, (low, high), has_lambda = method.max_score_loss or 0, BUDGET_EXPONENTS, method.uses_lambda
    least = Outcome(problem.lists, ("No fairer result fits the budget, so the lists are unchanged.",))
    if method.limits(problem).broken_by(problem.lists):
        least = _solve(problem, _at(method, 0.0), progress)[1]
    if (loss := judge.score_loss(least.lists)) > budget:
        raise InputError(f"The rules alone cost a score loss of {loss:.3g}. Raise the budget, or loosen them.")
    fitting = [(method.unfairness(problem, least.lists), loss, 0.0 if has_lambda else None, least)]
    n_steps = BUDGET_STEPS if has_lambda else 1
    for attempt in range(n_steps):
        exponent = (low + high) / 2
        trial = _at(method, float(f"{2**exponent:.3g}"))
        lam, outcome = _solve(problem, trial, within(progress, f"Try {attempt + 1} of {n_steps}"))
        if (loss := judge.score_loss(outcome.lists)) <= budget:
            fitting.append((method.unfairness(problem, outcome.lists), loss, lam, outcome))
        low, high = (exponent, high) if loss <= budget else (low, exponent)
    return min(fitting, key=lambda entry: entry[:2])[2:]


def _at(method: Method, lam: float) -> Method:
    change: dict[str, Any] = {"lam": lam} if method.uses_lambda else {}
    return replace(method, **change)


def run_comparison(audit: Audit, progress: Progress = silent) -> Mitigation:
    """The audited lists against the data set's `new_recommendations` as a run, for the pages that show a fix."""
    supplied = audit.dataset.new_lists
    if supplied is None:
        raise InputError(f"{audit.dataset.name} lacks new_recommendations, the second set of lists to compare.")
    lists = np.pad(supplied, ((0, 0), (0, audit.k)), constant_values=EMPTY)[:, : audit.k].copy()
    # These pages count every user, and one without a new list has not lost the old.
    absent = lists[:, 0] == EMPTY
    lists[absent] = audit.exposure.lists[absent]
    kept = f"There is no new list for {count(int(absent.sum()), 'user')}, who keep today's. Compare leaves them out."
    unequal = int(((lists != EMPTY).sum(axis=1) != (audit.exposure.lists != EMPTY).sum(axis=1)).sum())
    note = f"The two lists differ in length for {count(unequal, 'user')}, so score loss is undefined."
    with explain_full_device(audit.settings.device):
        problem_of(audit, progress)
    return evaluate(audit, Foreign(), Outcome(lists, (kept,) * bool(absent.any()) + (note,) * bool(unequal)))
