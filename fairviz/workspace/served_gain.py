"""What a fix's boosts can be promised to give, wherever they are offered."""

from typing import NamedTuple

from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, silent, within
from fairviz.fairness.changes.change import Change
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.served import as_served
from fairviz.workspace.cache import cached_fix

HELD_OUT = 0.5


class ServedGain(NamedTuple):
    """A run with `--holdout` has only `new_users`. Where no fit on half of the users exists, `why_not` says why."""

    lists: Mitigation | None
    same_users: Mitigation | None
    new_users: Mitigation | None
    why_not: str = ""


def served_gain_of(result: Change, progress: Progress = silent) -> ServedGain | None:
    """None if it has no boosts."""
    if result.why_no_boosts or not isinstance(result, Mitigation):
        return None
    if result.maker.held_out_share:
        return ServedGain(None, None, result)
    # At the λ that a budget found, since it is these boosts that are on offer.
    aim = {} if result.lam is None else {"lam": result.lam, "max_score_loss": None}
    trial = result.maker.but(holdout=HELD_OUT, **aim)
    try:
        return ServedGain(result, as_served(result), cached_fix(result.before, trial, within(progress, "On new users")))
    except InputError as error:
        return ServedGain(result, as_served(result), None, str(error))
