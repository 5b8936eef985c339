"""Whether an audit passes the limits of a CI job."""

import numpy as np

from fairviz.core.errors import InputError
from fairviz.core.options import Option
from fairviz.fairness.audit import Audit

MOST_WITHOUT_VECTOR = 0.05


def ceilings(audit: Audit) -> dict[str, float]:
    """The most that any lists could score under this rule."""
    dues = np.maximum(*audit.rule.ratios())
    return {"bias": float(np.mean(dues > 0)), "shortfall share": float(dues.max())} if len(dues) else {}


def gate_failures(audit: Audit, most_bias: float | None, most_shortfall: float | None) -> list[str]:
    """An undefined figure fails too, as nothing was compared. A gate that cannot fail is refused."""
    failures = []
    for flag, name, value, limit, why_undefined in (
        ("fail_above", "bias", audit.bias, most_bias, "no pair is similar"),
        (
            "fail_above_shortfall",
            "shortfall share",
            audit.shortfall_share,
            most_shortfall,
            "no item with a look-alike is shown",
        ),
    ):
        if limit is None:
            continue
        (option := Option(low=0, high=1, name=flag, kind=float)).read(limit)
        if value is None:
            failures.append(f"Failed: {name} is undefined, as {why_undefined}.")
        elif limit >= (ceiling := ceilings(audit)[name]):
            raise InputError(
                f"{option.flag} {limit:g} can never fail: under this rule, the {name} is at most {ceiling:.4g}. "
                "Set a lower limit, or allow a smaller gap."
            )
        elif value > limit:
            failures.append(f"Failed: {name} {value:.4g} is above {limit:g}.")
    unjudged = audit.reach.share_without_vector
    if not failures and (most_bias, most_shortfall) != (None, None) and unjudged > MOST_WITHOUT_VECTOR:
        raise InputError(
            f"{unjudged:.1%} of the slots hold an item without a vector, which no audit can judge. A gate "
            f"passes only up to {MOST_WITHOUT_VECTOR:.0%}. Give every listed item a vector, with --item-embeddings."
        )
    return failures
