"""Why a gap arises, and what would change it, in plain words."""

import pandas as pd

from fairviz.core.text import count, short, short_pair
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.causes.shapley import (
    BIAS,
    DIRECTION,
    LENGTH,
    RERANKING,
    SEEN,
    history_of,
    length_follows_history,
    stray_share,
)
from fairviz.fairness.merit.desert import VERDICTS
from fairviz.fairness.similarity.ladder import Alike
from fairviz.present.words import findings, likeness, merit
from fairviz.present.words.numbers import Figure, amount, lists, percent, shown

# From this rank correlation on, length is said to follow history.
FOLLOWS = 0.5
LABELS = {
    LENGTH: "vector length",
    DIRECTION: "direction of taste",
    BIAS: "bias and ties",
    SEEN: "who has already seen it",
    RERANKING: "re-ranking after the model",
}
# A cause with less than this share of the gap is not named.
NOTABLE = 0.05
_MEANINGS = {
    LENGTH: "which is the strength that the model gives an item, whoever is looking",
    DIRECTION: "which is how many users an item appeals to",
    BIAS: "a bonus that the model adds to an item for everyone",
    SEEN: "since no one is offered an item twice",
    RERANKING: "since the lists that were served are not the model's own",
}
_MAINLY = {
    LENGTH: "the model holds the better shown one to be stronger (a longer vector), which lifts its score for all who "
    "like either",
    DIRECTION: "the better shown one points at the tastes of more users",
    BIAS: "the model adds more to every score of the better shown one, or their scores tie and the lower id wins",
    SEEN: "more users have already seen the less shown one, or may not be offered it",
    RERANKING: "the supplied lists differ from the model's own",
}


def signed(value: float) -> str:
    return f"{value:+,.1f}".removesuffix(".0").replace("-", "−")


def strays(audit: Audit) -> str:
    """It comes before any cause in the model."""
    share = stray_share(audit.reach, audit.settings.device)
    if share < NOTABLE:
        return ""
    return (
        f"{percent(share, 0)} of the served slots are not in the model's own lists, so something acts after the model. "
        "Groups can tell whom it favours."
    )


def whole_gap(audit: Audit) -> str:
    if not audit.causes:
        return ""
    main, *others = sorted(audit.causes, key=audit.causes.__getitem__, reverse=True)
    adding = [LABELS[name] for name in others if audit.causes[name] >= NOTABLE]
    narrowing = [LABELS[name] for name in others if audit.causes[name] <= -NOTABLE]
    share = audit.causes[main]
    size = "all of the gap" if share >= 1 - NOTABLE / 2 else f"{percent(share, 0)} of the gap"
    sentences = [
        *filter(None, [strays(audit)]),
        f"The main cause is {LABELS[main]}, {_MEANINGS[main]}. It accounts for {size}.",
    ]
    if main == LENGTH and (length_follows_history(audit.dataset) or 0) >= FOLLOWS:
        sentences.append("It follows how much the model has seen of an item.")
    if adding:
        sentences.append(f"The gap is widened by {' and '.join(adding)}.")
    if narrowing:
        sentences.append(f"It would be wider still but for {' and '.join(narrowing)}.")
    return " ".join(sentences)


def headline(found: Explanation) -> str:
    audit = found.audit
    titles = found.audit.dataset.titles
    own, theirs = (shown(reach, audit.reach.unit) for reach in found.reaches)
    title, rivals_title = short_pair(titles[found.item], titles[found.item if found.rival is None else found.rival])
    opening = f"{findings.among(audit.audience)}“{title}” is shown {own}"
    if found.rival is None and audit.dataset.rules.blocked[found.item]:
        return f"{opening}. The rules block it, so it is in no pair."
    if found.rival is None:
        return f"{opening}, and {findings.why_alone(audit, found.item)}."
    return f"{opening}, and {'its look-alike ' if found.pair is not None else ''}“{rivals_title}” {theirs}."


def why_alike(found: Explanation) -> str:
    return likeness.why_pair_is_alike(found.audit, found.pair)


def verdict(found: Explanation) -> str:
    if found.pair is None:
        return ""
    if found.audit.desert.merit is None and found.audit.desert.verdicts[found.pair]:
        return merit.CANNOT_TELL
    own, theirs = found.reaches
    return merit.evidence_on(found.audit, found.pair, is_lesser_first=own < theirs) or "That is within the rule."


def why(found: Explanation) -> str:
    own, theirs = found.reaches
    if not found.causes or found.rival is None or own == theirs:
        return ""
    causes = {name: value if own < theirs else -value for name, value in found.causes.items()}
    dataset = found.audit.dataset
    main = max(causes, key=causes.__getitem__)
    sentence = f"The gap of {lists(abs(theirs - own), found.audit.reach.unit)} arises mainly because {_MAINLY[main]}."
    sentence = f"{strays(found.audit)} {sentence}".strip()
    less, more = history_of(dataset)[[found.item, found.rival] if own < theirs else [found.rival, found.item]]
    follows_history = main == LENGTH and more > less and (length_follows_history(dataset) or 0) >= FOLLOWS
    if follows_history:
        sentence += f" The model has seen {count(more, 'interaction')} with the one and {less:,} with the other."
    return sentence


def near_misses(found: Explanation) -> str:
    (best, below) = found.near_misses
    k = found.audit.k
    if best is None:
        return "It has no rank for any user." if below is not None else ""
    missed = (
        "" if below is None else f" For {count(below, 'user')} it is just below the cut, in places {k + 1} to {2 * k}."
    )
    return f"Its best place in any user's ranking is {best:,}.{missed}"


def price(found: Explanation, n_lists: int) -> str:
    loss = found.price.set_index("lists")["standardised_loss"][n_lists]
    losers = found.giving_way(n_lists)[:3]
    named = ", ".join(f"“{short(each['title'], 40)}” ({each['lists_lost']:,})" for each in losers)
    cost = f"Reaching {lists(n_lists)} would cost {percent(loss, 2)} of the model's standardised score."
    return f"{cost} Those that give way most: {named}."


def figures(found: Explanation) -> list[Figure]:
    table = found.look_alikes
    unit = found.audit.reach.unit
    (best, below) = found.near_misses
    ahead = int(((table["verdict"] != "fair") & (table["reach"] > found.audit.coverage[found.item])).sum())
    cards = [
        Figure("Reach", amount(found.audit.coverage[found.item]), f"{unit}s", "How much it is shown."),
        Figure("Look-alikes", f"{len(table):,}", f"{ahead:,} of them well ahead of it", "The items within α of it."),
    ]
    if best:
        cards.append(
            Figure("Best place", f"{best:,}", "in any user's ranking", "Among the items that the user has not seen.")
        )
    meaning = "Users for whom it is within one list's length below the cut."
    return cards + (
        [] if below is None else [Figure("Near misses", f"{below:,}", "users have it just below the cut", meaning)]
    )


def look_alike_table(found: Explanation) -> pd.DataFrame:
    names = dict(
        zip(VERDICTS, map(merit.verdict_names(found.audit.desert.merit).get, range(len(VERDICTS))), strict=True)
    )
    return found.look_alikes.assign(verdict=found.look_alikes["verdict"].map(names))


def duplicates(found: Alike) -> str:
    if found.duplicates.empty:
        return "No listing seems to be a duplicate of another."
    return f"{count(len(found.duplicates), 'listing')} with the same title, words or vector as another."
