"""Served boosts in plain words. Everything here is plain text; whoever shows it escapes it."""

import pandas as pd

from fairviz.core.text import count
from fairviz.fairness.changes.change import Change
from fairviz.present.words.numbers import count_change, percent
from fairviz.serving.batch import Effect
from fairviz.workspace.served_gain import ServedGain

HOW = (
    "A server divides each user's scores by their spread, adds each item's boost, and takes the top k. It cannot mend "
    "the lists afterwards, so boosts give less than the lists do."
)
_LIVE = "Live, the fix is a small number for each item, added to the model's score."


def to_expect(gain: ServedGain) -> str:
    if gain.new_users is None:
        return f"{_LIVE} That could not be tried on other users than it was made for. {gain.why_not}"
    served = gain.new_users
    before = served.before.violating_pairs
    after = served.after.violating_pairs
    fall = served.shortfall_reduction or 0
    cost = "accuracy" if served.accuracy_loss else "the model's score"
    sentences = [
        _LIVE,
        f"Tried on {count(served.before.n_users, 'user')} who were set aside while it was worked out, it gives "
        f"{percent(abs(fall))} {'more' if fall < 0 else 'less'} shortfall, and costs {percent(served.cost)} of {cost}.",
        f"Their unfair pairs {count_change(before, after)}.",
    ]
    if after > before and fall > 0:
        sentences.append("So the wide gaps narrow, but more pairs are a little uneven.")
    if served.items_hidden:
        sentences.append(f"{count(served.items_hidden, 'item')} would be shown to none of them.")
    return " ".join(sentences)


def table(gain: ServedGain) -> pd.DataFrame:
    rows = {
        "The new lists": gain.lists,
        "Boosts, same users": gain.same_users,
        "Boosts, new users": gain.new_users,
    }
    return pd.DataFrame(
        {
            "": name,
            "users": f"{run.before.n_users:,}",
            "shortfall removed": percent(run.shortfall_reduction),
            "unfair pairs": f"{run.before.violating_pairs:,} → {run.after.violating_pairs:,}",
            "items hidden": f"{run.items_hidden:,}",
            "accuracy loss" if run.accuracy_loss else "score loss": percent(run.cost),
        }
        for name, run in rows.items()
        if run is not None
    ).fillna("")


def misses(gain: ServedGain) -> list[str]:
    """The limits that the served lists do not keep."""
    return list(gain.same_users.notes if gain.same_users else ())


def on_new_users(result: Change) -> str:
    if "fitted_users" not in result.extras:
        return ""
    own = percent(result.extras.get("fitted_shortfall_reduction"))
    return (
        f"These figures and lists are of the {count(result.before.n_users, 'held-out user')} alone, served from boosts "
        f"that were fitted on the other {result.extras['fitted_users']:,.0f}. Those get a reduction of {own}."
    )


def on_this_export(effect: Effect) -> str:
    now = effect.shortfall_reduction
    if now is None:
        return "On this export there is no shortfall for the boosts to remove."
    cost = "" if effect.ndcg_loss is None else f", at {percent(effect.ndcg_loss)} accuracy loss"
    sentence = f"On this export the boosts give {percent(abs(now))} {'more' if now < 0 else 'less'} shortfall{cost}."
    if effect.shortfall_reduction_at_fit is None:
        return f"{sentence} The table does not say what they did at the fit, so fit them again to know."
    sentence += f" At the fit they removed {percent(effect.shortfall_reduction_at_fit)}."
    return f"{sentence} They have gone stale: fit them again on this model." if effect.is_stale else sentence
