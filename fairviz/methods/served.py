"""What a run's boosts give when they are served: to the users that they were fitted on, and to others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairviz.core.errors import InputError
from fairviz.fairness.audit import Audit
from fairviz.methods.caveats import RULES_HOLD
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import problem_of
from fairviz.methods.result import Mitigation, evaluate
from fairviz.serving.batch import serve_all


class Split(NamedTuple):
    fitted: Audit
    held_out: Audit


def holdout_share(method: Method) -> float | None:
    return getattr(method, "holdout", None)


def split(audit: Audit, share: float) -> Split:
    """The same users are held out every time."""
    order, size = np.random.default_rng(0).permutation(audit.n_users), round(share * audit.n_users)
    if not 0 < size < audit.n_users:
        raise InputError(f"--holdout {share:g} of {audit.n_users:,} users leaves no one on one side. Try 0.5.")
    return Split(audit.of_users(np.sort(order[size:])), audit.of_users(np.sort(order[:size])))


def as_served(result: Mitigation, audience: Audit | None = None) -> Mitigation:
    """Each user's plain top k by boosted score. Nothing shares out ties or mends a limit, as Boost itself does."""
    if audience is None and holdout_share(result.maker):
        return result
    before = audience or result.before
    lists = serve_all(before.dataset, result.boosts(), before.k, before.settings.device).lists
    broken = result.maker.limits(problem_of(before, ranked=True)).broken_by(lists)
    notes = (f"Boosts keep limits on reach only roughly. The served lists miss: {'; '.join(broken)}.",) * bool(broken)
    return evaluate(
        before, result.maker, Outcome(lists, notes, boosts=result.outcome.boosts), result.lam, result.seconds
    )


def on_held_out(fitted: Mitigation, held_out: Audit, method: Method) -> Mitigation:
    """The figures are those of the held-out users. Those of the others, served in the same way, are `extras`."""
    own, served = as_served(fitted), as_served(fitted, held_out)
    figures = {"fitted_users": own.before.n_users, "fitted_shortfall_reduction": own.shortfall_reduction}
    extras = {name: float(value) for name, value in figures.items() if value is not None}
    notes = (*(note for note in fitted.notes if note != RULES_HOLD), *served.notes)
    outcome = replace(served.outcome, extras=extras, notes=notes)
    return replace(served, maker=method, outcome=outcome, extras=extras, notes=notes)
