"""Served boosts in plain words. Everything here is plain text; whoever shows it escapes it."""

from fairviz.core.table import count
from fairviz.fairness.change import Change
from fairviz.present.words.findings import percent


def _effect(served: Change) -> str:
    fall, cost = served.shortfall_reduction or 0, "accuracy loss" if served.accuracy_loss else "score loss"
    return f"{percent(abs(fall))} {'more' if fall < 0 else 'less'} shortfall, at {percent(served.cost)} {cost}"


def as_served(served: Change) -> list[str]:
    """A server takes each user's plain top k, so it shares out no ties and mends nothing afterwards."""
    hidden = count(served.items_hidden, "item")
    return [f"Served from the boosts alone, these users get {_effect(served)}, with {hidden} hidden.", *served.notes]


def on_new_users(result: Change) -> str:
    if "fitted_users" not in result.extras:
        return ""
    own = percent(result.extras.get("fitted_shortfall_reduction"))
    return (
        f"Served to {count(result.before.n_users, 'user')} whom the fit never saw, the boosts give {_effect(result)}. "
        f"The {result.extras['fitted_users']:,.0f} users of the fit get a reduction of {own}."
    )
