"""What a run's boosts give when they are served: to the users that they were fitted on, and to others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairviz.core.errors import InputError
from fairviz.core.memo import kept
from fairviz.core.views import with_users
from fairviz.fairness.audit import Audit
from fairviz.fairness.reach import Reach
from fairviz.methods.caveats import RULES_HOLD
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation, evaluate
from fairviz.methods.outcome import Outcome


class Split(NamedTuple):
    fitted: Audit
    held_out: Audit


def split(audit: Audit, share: float) -> Split:
    return Split(*(audit.of_reach(reach, audit.dataset.notes) for reach in _halves(audit.reach, share)))


@kept(2)
def _halves(reach: Reach, share: float) -> list[Reach]:
    """The same users are held out every time."""
    n_users = reach.dataset.n_users
    order = np.random.default_rng(0).permutation(n_users)
    size = round(share * n_users)
    if not 0 < size < n_users:
        raise InputError(f"--holdout {share:g} of {n_users:,} users leaves no one on one side. Try 0.5.")
    sides = np.sort(order[size:]), np.sort(order[:size])
    return [Reach.of_lists(with_users(reach.dataset, users), reach.lists[users], reach.rank_weight) for users in sides]


@kept(2)
def as_served(result: Mitigation, audience: Audit | None = None) -> Mitigation:
    """Each user's plain top k by boosted score. Nothing shares out ties or mends a limit, as Boost itself does."""
    if audience is None and result.maker.held_out_share:
        return result
    before = audience or result.before
    lists = result.served_to(before)
    broken = result.maker.limits(result.maker.problem_in(before)).broken_by(lists)
    outcome = Outcome(lists, boosts=result.outcome.boosts)
    if broken:
        note = f"Boosts keep limits on reach only roughly. The served lists miss: {'; '.join(broken)}."
        outcome = replace(outcome, notes=(note,), quotes_data=True)
    return evaluate(before, result.maker, outcome, result.lam, result.seconds)


def on_held_out(fitted: Mitigation, held_out: Audit, method: Method) -> Mitigation:
    """The figures are those of the held-out users. Those of the others, served in the same way, are `extras`."""
    own = as_served(fitted)
    served = as_served(fitted, held_out)
    figures = {"fitted_users": own.before.n_users, "fitted_shortfall_reduction": own.shortfall_reduction}
    extras = {name: float(value) for name, value in figures.items() if value is not None}
    notes = (*(note for note in fitted.notes if note != RULES_HOLD), *served.notes)
    quotes_data = fitted.outcome.quotes_data or served.outcome.quotes_data
    outcome = replace(served.outcome, extras=extras, notes=notes, quotes_data=quotes_data)
    return replace(evaluate(held_out, method, outcome, served.lam, served.seconds), fitted=fitted.before)
