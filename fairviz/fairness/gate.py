"""Whether an audit passes the limits of a CI job."""

from fairviz.core.errors import InputError
from fairviz.core.options import Option
from fairviz.fairness.audit import Audit

MOST_WITHOUT_VECTOR = 0.05


def gate_failures(audit: Audit, most_bias: float | None, most_shortfall: float | None) -> list[str]:
    """An undefined figure fails too: a gate that compared nothing has shown nothing."""
    failures = []
    for flag, limit in (("fail_above", most_bias), ("fail_above_shortfall", most_shortfall)):
        Option(low=0, high=1, name=flag, kind=float).read(limit or 0)
    for name, value, limit, why_undefined in (
        ("bias", audit.bias, most_bias, "no pair is similar"),
        ("shortfall share", audit.shortfall_share, most_shortfall, "no item with a look-alike is shown"),
    ):
        if limit is not None and (value is None or value > limit):
            reason = f"is undefined, as {why_undefined}" if value is None else f"{value:.4g} is above {limit:g}"
            failures.append(f"Failed: {name} {reason}.")
    if not failures and (most_bias, most_shortfall) != (None, None):
        unjudged = audit.reach.share_without_vector
        if unjudged > MOST_WITHOUT_VECTOR:
            raise InputError(
                f"{unjudged:.1%} of the list slots hold an item without a vector, which no audit can judge. A gate "
                f"passes only up to {MOST_WITHOUT_VECTOR:.0%}. Give every listed item a vector, with --item-embeddings."
            )
    return failures
