"""Audits in plain words. Everything here is plain text; whoever shows it escapes it."""

import math

import numpy as np
import pandas as pd

from fairviz.core.dataset import Dataset
from fairviz.core.text import count, short, short_pair
from fairviz.fairness.audiences import OwnPairs
from fairviz.fairness.audit import Audit
from fairviz.fairness.settings import WIDEST_TITLES
from fairviz.fairness.similarity.likeness import GROUP, MODEL, TASTE, TITLE
from fairviz.fairness.similarity.pairs import Pairs
from fairviz.present.words import likeness, merit
from fairviz.present.words.numbers import Figure, lists, percent, shown

# Beyond this distance, two vectors are more than 60° apart.
HARDLY_ALIKE = 0.5
# Above this share of all pairs, being alike is nothing special. A handful of items has no such scale.
MANY_ALIKE = 0.2
FEW_PAIRS = 100
TASTE_MEANS = (
    "By taste, two items are alike if the same users score them high, and the same low. "
    "This definition is fairviz's own, not the papers'."
)
# The orders of `sorted_pairs`.
PAIR_ORDERS = {"": "Widest gap first"} | {
    sign + column: f"{column.replace('_', ' ').capitalize()}, {way}"
    for column in ("distance", "shortfall", "disparity", "title", "coverage", "other_title", "other_coverage")
    for sign, way in zip(
        ("", "-"), ("A to Z", "Z to A") if "title" in column else ("lowest first", "highest first"), strict=True
    )
}


def rule(audit: Audit) -> str:
    tolerance = f"β = {audit.beta:g}" if audit.lipschitz is None else f"L = {audit.lipschitz:g}"
    words = [f", {name.replace('_', ' ')} {short(word)}" for name, word in audit.settings.words.items()]
    return f"α = {audit.alpha:.3g}, {tolerance}{f', k = {audit.k}' if audit.k else ''}{''.join(words)}"


def headline(audit: Audit) -> str:
    return f"{lead(audit)} {lead_evidence(audit)}".strip()


def lead_evidence(audit: Audit) -> str:
    return "" if audit.leading_pair is None else merit.evidence_on(audit, audit.leading_pair)


def lead(audit: Audit) -> str:
    """The finding in one sentence."""
    if not audit.similar_pairs and len(audit.all_pairs):
        why = [f"lie within one group of {short(audit.across or '')}"] if audit.across else []
        if audit.reach.windows:
            why.append("were never on offer together")
        if audit.settings.recommended_only:
            why.append("have an item that no one is shown")
        return f"No pair is left to compare. Those that are alike, {len(audit.all_pairs):,} in all, {' or '.join(why)}."
    if not audit.similar_pairs:
        return "No two items are alike enough to compare. Raise α to count more pairs as look-alikes."
    if audit.leading_pair is None and audit.violating_pairs:
        unfair = count(audit.violating_pairs, "unfair pair")
        return f"{among(audit.audience)}Of {unfair}, none is alike by all that the catalogue knows of its items."
    if audit.leading_pair is None:
        return (
            among(audit.audience)
            + f"No violation: in {count(audit.similar_pairs, 'look-alike pair')}, reach is as even as the rule asks."
        )
    return pair_sentence(audit, audit.leading_pair)


def _users_of(audience: str) -> str:
    column, _, value = audience.partition("=")
    return f"the users whose {short(column.strip())} is {short(value.strip())}"


def among(users: str | None) -> str:
    """Opens a headline that is about one audience."""
    return f"Among {_users_of(users)}: " if users else ""


def pair_sentence(audit: Audit, pair: int) -> str:
    one = np.array([pair])
    (more,), (less,) = audit.sides(one)
    title, other_title = short_pair(*audit.dataset.titles[[more, less]])
    high, low = (shown(each[0], audit.reach.unit) for each in audit.reach_of(one))
    is_partial = audit.reach.windows is not None and audit.reach.windows.is_partial[[more, less]].any()
    return (
        f"{among(audit.audience)}“{title}” is shown {high}, "
        f"{'but' if audit.violates(one)[0] else 'and'} its look-alike “{other_title}” "
        f"{low}{', while both were on offer' if is_partial else ''}."
    )


def size(dataset: Dataset, joint: str = " and ") -> str:
    first = f"{dataset.log.n_rows:,} impressions" if dataset.log else count(dataset.n_users, dataset.context)
    return f"{first}{joint}{dataset.n_items:,} items"


def least_alike(dataset: Dataset, pairs: Pairs) -> str:
    if not len(pairs):
        return ""
    one, other = short_pair(dataset.titles[pairs.first[-1]], dataset.titles[pairs.second[-1]], 40)
    return f"Least alike that still count: “{one}” and “{other}”."


def hardly_alike(pairs: Pairs, alike_by: str | None) -> list[str]:
    """By cosine, or against the data's own distances: some sentence models put all items within 0.3 of each other."""
    if alike_by == GROUP:
        return []
    total = math.comb(pairs.n_items, 2)
    are_too_many = total > FEW_PAIRS and len(pairs) > MANY_ALIKE * total
    # Between titles, the cosine means the same on any data.
    if are_too_many and alike_by != TITLE:
        return [
            f"This α makes {percent(len(pairs) / total, 0)} of all pairs look-alikes, so many are hardly alike by this "
            "data's own distances. Set with --similar-share, α suits any vectors."
        ]
    if not len(pairs) or pairs.distance[-1] <= (WIDEST_TITLES if alike_by == TITLE else HARDLY_ALIKE):
        return []
    cosine = f"{1 - pairs.distance[-1]:z.2f}".replace("-", "−")
    return [f"Some pairs that count are hardly alike: their cosine is only {cosine}. A lower α leaves them out."]


def why_alone(audit: Audit, item: int) -> str:
    """For an item in no pair that counts. Follows its title."""
    pairs = audit.all_pairs
    n_alike = int(np.count_nonzero((pairs.first == item) | (pairs.second == item)))
    if not audit.dataset.has_vector[item]:
        return "nothing is known of what it is like"
    if audit.within and not audit.settings.finder(audit.dataset).is_judged[item]:
        return f"has no {short(audit.within, 30)} to share with another"
    if not n_alike:
        return "has no look-alike at this α"
    if audit.across:
        return f"has no look-alike of another {short(audit.across, 30)} to compare with"
    if audit.settings.recommended_only:
        return "has no pair in which both are shown"
    return "was never on offer together with a look-alike"


def neighbourhood(audit: Audit, item: int, near: pd.DataFrame) -> str:
    reach = shown(audit.coverage[item], audit.reach.unit)
    opening = f"{among(audit.audience)}“{short(audit.dataset.titles[item])}” is shown {reach}"
    if near.empty:
        return f"{opening}, and {why_alone(audit, item)}."
    return f"{opening}. That is unfairly far from {near['violates'].sum():,} of its {count(len(near), 'look-alike')}."


def cluster_sentence(cluster: pd.Series, unit: str) -> str:
    return (
        f"Of {cluster['items']} items that all look like “{short(cluster['name'])}”, one is shown "
        f"{shown(cluster['most'], unit)} and another {shown(cluster['least'], unit)}."
    )


def for_audience_only(audit: Audit, own: OwnPairs) -> str:
    unlike = int(own.unlike_for_all.sum())
    fair = int(own.fair_for_all.sum())
    return (
        f"Of the {count(audit.violating_pairs, 'unfair pair')} for {_users_of(audit.audience or '')}, "
        f"{unlike + fair:,} are so for this audience only. For all users together, {unlike:,} of those are not alike, "
        f"and {fair:,} are fair. A smaller audience has more such pairs by chance, so read the wide ones."
    )


def violation_split(audit: Audit) -> str:
    both = audit.violating_pairs - audit.violating_never_shown
    return f"{audit.violating_never_shown:,} one never shown · {both:,} both shown"


def audit_figures(audit: Audit) -> list[Figure]:
    accuracy = audit.accuracy
    dues = audit.harm.dues
    most_due = lists(dues.max(), audit.reach.unit)
    unequal = "unfair" if audit.merit else "unequal"
    by_chance = f"; chance alone gives {percent(audit.chance_bias)}" if audit.chance_bias is not None else ""
    beyond = "" if audit.violating_beyond_chance is None else f" · {audit.violating_beyond_chance:,} beyond chance"
    log = audit.reach.log
    return [
        Figure(
            "Bias",
            percent(audit.bias),
            f"of {count(audit.similar_pairs, 'look-alike pair')} get {unequal} reach{by_chance}",
            "Violating pairs as a share of the α-similar pairs. Chance is the bias if a coin dealt each pair's lists.",
        ),
        Figure(
            "Violating pairs",
            f"{audit.violating_pairs:,}",
            violation_split(audit) + beyond,
            "Look-alikes whose coverage, the number of lists that hold an item, differs by more than is allowed.",
        ),
        Figure(
            "Shortfall",
            percent(audit.shortfall_share),
            f"{count(int(np.count_nonzero(dues)), 'item')} behind a look-alike, by up to {most_due}",
            "What the less shown item of each pair lacks to be fair, as a share of what the better shown ones have.",
        ),
        Figure(
            "Items shown",
            f"{audit.items_shown:,}",
            f"of {audit.n_items:,}" + (f", to {count(audit.n_users, audit.dataset.context)}" if audit.n_users else ""),
            "Items that are in at least one list.",
        ),
        Figure("Impressions", f"{log.n_rows:,}", "a log gives no NDCG", "The rows of the log that were counted.")
        if log
        else Figure(
            f"Accuracy (NDCG@{audit.k})",
            f"{accuracy.ndcg:.4f}" if accuracy else "unknown",
            f"precision {accuracy.precision:.3f} · recall {accuracy.recall:.3f}"
            if accuracy
            else "there is no test data",
            "How well the lists find the items that users went on to choose. 1 is perfect.",
        ),
    ]


def caveats(audit: Audit) -> list[str]:
    own_space = audit.alike_by in (MODEL, TASTE)
    places = "a lower position counts less" if audit.rank_weight else "every position in a list counts alike"
    found = [
        "Items count as look-alikes by the model's own vectors, which can hide its bias: it may place a neglected "
        "item far from its popular twin. Likeness by content gives an independent view."
        if own_space
        else f"Items are alike by {likeness.judge(audit)}, and the finding is only as good as that.",
        f"Coverage counts {audit.reach.unit}s, not clicks or sales, and {places}.",
        *filter(None, [merit.caveat(audit.desert.merit)]),
        *([TASTE_MEANS] if audit.likeness == TASTE else []),
        "Equal reach for look-alikes is not equal reach for all: a best-seller with no look-alike is left alone.",
    ]
    if audit.accuracy is None and not audit.reach.log:
        found.append("There is no test data, so score loss stands in for accuracy loss.")
    return [*filter(None, [likeness.doubt(audit)]), *hardly_alike(audit.pairs, audit.alike_by), *found]
