"""Merit in plain words. Past demand is never called desert. Everything here is plain text."""

import numpy as np

from fairviz.core.text import count, short
from fairviz.fairness.audit import Audit
from fairviz.fairness.merit.clicks import PROPENSITIES, RANDOM_ROWS, SHARED_USERS, Clicks
from fairviz.fairness.merit.desert import DESERVED, FAIR, UNDESERVED, UNKNOWN
from fairviz.fairness.merit.merit import CLICKS, COLUMN_PREFIX, DEMAND, NONE, RATING, Demand, Merit
from fairviz.present.words.numbers import Figure, percent

CANNOT_TELL = "The data holds no ratings, clicks or history, so fairviz cannot tell whether the gap is deserved."
_LABELS = {
    NONE: "equal reach",
    DEMAND: "in proportion to past demand",
    RATING: "in proportion to ratings",
    CLICKS: "in proportion to clicks",
}
NAMED = tuple(_LABELS)
_SUBJECTS = {DEMAND: "past demand", RATING: "the ratings", CLICKS: "the clicks"}
_BASES = {
    RANDOM_ROWS: "Only lists drawn at random count, so neither position nor targeting can flatter an item.",
    PROPENSITIES: "Clicks are weighted by the propensities, so targeting cannot flatter an item.",
    SHARED_USERS: "Only users who were shown both items count, and a lower place counts as less of a look.",
    "": "An item that is shown at the top, or to its keenest users, gets more clicks. To see past that takes random "
    "rows, sound propensities, or user_id with position, and the log has none of these.",
}


def label(name: str) -> str:
    """What fair means under this merit."""
    return _LABELS.get(name) or f"in proportion to {short(name.removeprefix(COLUMN_PREFIX), 30)}"


def subject(merit: Merit) -> str:
    return f"the column {short(merit.name, 30)}" if merit.is_column else _SUBJECTS[merit.name]


def verdict_names(merit: Merit | None) -> dict[int, str]:
    of_demand = {UNDESERVED: "added by the model", DESERVED: "inherited from past demand"}
    names = of_demand if isinstance(merit, Demand) else {UNDESERVED: "undeserved", DESERVED: "deserved"}
    return names | {UNKNOWN: "not yet known", FAIR: "fair"}


def evidence_on(audit: Audit, pair: int, *, is_lesser_first: bool = False) -> str:
    """Follows a sentence that names both items."""
    merit = audit.desert.merit
    verdict = int(audit.desert.verdicts[pair])
    if merit is None or verdict == FAIR:
        return ""
    (more,), (less,) = audit.sides(np.array([pair]))
    does, explains = ("does", "explains") if merit.is_column or merit.name == DEMAND else ("do", "explain")
    verb = {UNDESERVED: f"{does} not explain", DESERVED: explains, UNKNOWN: "cannot yet decide"}[verdict]
    opening = subject(merit)[0].upper() + subject(merit)[1:]
    records = (
        _click_rates(merit, more, less)
        if isinstance(merit, Clicks)
        else [record_of(merit, each) for each in (more, less)]
    )
    if not records:
        return f"{opening} {verb} that."
    first, second = records[::-1] if is_lesser_first else records
    return f"{opening} {verb} that: the first {first}, and the second {second}."


def _click_rates(merit: Clicks, more: int, less: int) -> list[str]:
    rates = np.concatenate(merit.of_pairs(np.array([more]), np.array([less])))
    if not merit.basis or merit.trials is None or not np.isfinite(rates).all():
        return []
    looks = merit.trials[[more, less]].round().clip(1)
    noun = "random look" if merit.basis == RANDOM_ROWS else "look"
    return [f"is clicked at {percent(rate)} of {count(n, noun)}" for rate, n in zip(rates, looks, strict=True)]


def on_clicks(audit: Audit) -> str:
    """How far the clicks can be trusted, with the position weights."""
    merit = audit.desert.merit
    if not isinstance(merit, Clicks) or not audit.desert.pairs[DESERVED:].any():
        return ""
    if not merit.basis:
        return _BASES[""]
    weights = merit.weights.known
    places = ", ".join("unknown" if each is None else f"{each:.2f}" for each in weights[1:10]) + (
        ", …" if (len(weights) > 10) else ""
    )
    is_thin = audit.desert.pairs[UNKNOWN] > audit.desert.pairs[DESERVED:].sum() / 2
    sentences = (
        f"With {count(merit.n_clicks, 'click')} to go by, there are too few for most verdicts." if is_thin else "",
        f"Beside the first place, the next are looked at this much: {places}." if any(weights[1:]) else "",
        "The log does not show how much each place is looked at." if len(weights) > 1 and not any(weights[1:]) else "",
    )
    return " ".join(filter(None, sentences))


def record_of(merit: Merit, item: int) -> str:
    """Follows the item's name."""
    value = merit.values[item]
    if isinstance(merit, Clicks):
        return (
            f"is clicked at {percent(value)} of its looks"
            if merit.basis and np.isfinite(value)
            else "has no sound click rate"
        )
    if np.isnan(value):
        return "has no value" if merit.is_column else "has no rating"
    if merit.trials is None:
        return f"has {value:.4g}" if merit.is_column else f"has {count(value, 'interaction')}"
    if merit.is_column:
        return f"has {percent(value)} in {count(merit.trials[item], 'trial')}"
    return f"is liked by {percent(value, 0)} of {count(merit.trials[item], 'rater')}"


def evidence_needed(audit: Audit, pair: int) -> str:
    """An interval narrows with the root of the evidence, and must come to lie on one side of the pair's own ratio."""
    merit = audit.desert.merit
    one = np.array([pair])
    (more, less) = audit.sides(one)
    if merit is None or audit.desert.verdicts[pair] != UNKNOWN:
        return ""
    if isinstance(merit, Clicks):
        needed = merit.to_settle(more, less, audit.least_merit(one))[0]
        return f"About {needed:,} more random impressions of each would settle it."
    with np.errstate(divide="ignore", invalid="ignore"):
        high, low, own = np.log([merit.upper(more, less), 1 / merit.upper(less, more), audit.least_merit(one)]).ravel()
        times = ((high - low) / (high + low - 2 * own)) ** 2
    if not np.isfinite(times):
        return "Only showing the item will tell."
    return f"If the figures hold, about {float(f'{max(times, 1.5):.2g}'):,g} times the evidence would settle it."


def _shares(audit: Audit) -> list[str]:
    parts = audit.desert.explained, audit.desert.unexplained, audit.desert.unknown
    return [percent(round(part / sum(parts), 9), 0) for part in parts]


def whole_gap(audit: Audit) -> str:
    merit = audit.desert.merit
    if not audit.desert.pairs[DESERVED:].any():
        return ""
    if merit is None:
        return CANNOT_TELL
    explained, unexplained, unknown = _shares(audit)
    if isinstance(merit, Demand):
        return (
            f"Of the whole gap, {explained} is inherited from past demand, {unexplained} is added by the model, and "
            f"{unknown} is not yet known. Past exposure made that demand, so it cannot show that a gap is fair."
        )
    return (
        f"Of the whole gap, {explained} is explained by {subject(merit)}, "
        f"{unexplained} is not, and {unknown} is not yet known."
    )


def gap_figures(audit: Audit) -> list[Figure]:
    """The three parts of the gap, each with the pairs of the verdict that goes with it."""
    names = verdict_names(audit.desert.merit)
    is_demand = isinstance(audit.desert.merit, Demand)
    labels = ("Inherited", "Added by the model") if is_demand else ("Explained", "Unexplained")
    meanings = (
        "Shortfall that is gone even if the lesser item is as good as the evidence allows.",
        "Shortfall that is left even if the lesser item is as poor as the evidence allows.",
        "Shortfall between the two. More evidence would settle it.",
    )
    return [
        Figure(name, share, f"of the gap · {count(int(audit.desert.pairs[verdict]), 'pair')} {names[verdict]}", meaning)
        for name, share, verdict, meaning in zip(
            (*labels, "Not yet known"), _shares(audit), (DESERVED, UNDESERVED, UNKNOWN), meanings, strict=True
        )
    ]


def caveat(merit: Merit | None) -> str:
    return "" if merit is None else (_limit_of(merit) + merit.remark).strip()


def _limit_of(merit: Merit) -> str:
    if merit.is_column:
        return f"The column {short(merit.name, 30)} is taken as exact." if merit.trials is None else ""
    if isinstance(merit, Clicks):
        return _BASES[merit.basis]
    if merit.name == DEMAND:
        return "An item that was never shown has no demand, so demand can excuse a newcomer's gap."
    return "Raters choose what they rate, so an item that only its fans find can look better than it is."
