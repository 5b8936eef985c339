"""What an audit cannot judge, and which so looks fair. A gate refuses to pass much of it."""

import numpy as np

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.errors import InputError
from fairviz.core.text import examples
from fairviz.fairness.audit import Audit
from fairviz.fairness.similarity.catalogue import NO_GROUP, groups_of

MOST_UNJUDGED = 0.05


def ceilings(audit: Audit) -> dict[str, float]:
    """The most that any lists could score under this rule."""
    dues = np.maximum(*audit.rule.ratios())
    if not len(dues):
        return {}
    return {"bias": float(np.mean(dues > 0)), "shortfall_share": float(dues.max())}


def can_be_paired(audit: Audit) -> Array:
    dataset = audit.dataset
    if not audit.settings.within:
        return dataset.has_vector
    return dataset.has_vector & (groups_of(dataset, audit.settings.within) != NO_GROUP)


def _lack(audit: Audit) -> str:
    return f"a vector or a {audit.settings.within}" if audit.settings.within else "a vector"


def require_little(share: float, what: str) -> None:
    """`what` completes "so many per cent of"."""
    if share > MOST_UNJUDGED:
        raise InputError(
            f"{share:.1%} of {what}, which no audit can judge. A gate passes only up to {MOST_UNJUDGED:.0%}."
        )


def require_slots_judged(audit: Audit) -> None:
    is_out = ~can_be_paired(audit)
    if audit.reach.log:
        share = audit.coverage[is_out].sum() / (audit.coverage.sum() or 1)
        require_little(share, f"the impressions are of an item without {_lack(audit)}")
    else:
        listed = audit.lists[audit.lists != EMPTY]
        require_little(is_out[listed].sum() / max(len(listed), 1), f"the slots hold an item without {_lack(audit)}")


def require_items_judged(audit: Audit) -> None:
    """An item that no one is shown holds no slot, and is just the kind that a gate is for."""
    is_counted = ~audit.dataset.rules.blocked
    if audit.reach.counted is not None:
        is_counted = is_counted & audit.reach.counted
    is_out = is_counted & ~can_be_paired(audit)
    named = examples(audit.dataset.item_ids[is_out], 3)
    require_little(is_out.sum() / max(is_counted.sum(), 1), f"the items ({named}) are without {_lack(audit)}")


def require_binding(audit: Audit) -> None:
    if not ceilings(audit).get("bias"):
        raise InputError("shortfall cannot be judged: the rule binds no pair.")
