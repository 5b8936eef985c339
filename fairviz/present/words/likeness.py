"""What counts as alike, and how far to believe it, in plain words."""

import shlex

import numpy as np

from fairviz.core.text import count, short
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.shapley import history_of
from fairviz.fairness.similarity.belief import BELIEVABLE
from fairviz.fairness.similarity.likeness import CONTENT, GROUP, MODEL, TASTE, TITLE
from fairviz.present.words.numbers import percent

WORDS_NAMED = 8
JUDGES = {
    MODEL: "the model's own vectors",
    CONTENT: "the separate similarity vectors",
    TASTE: "how the users score them",
    TITLE: "the words of their titles",
}


def judge(audit: Audit) -> str:
    """Follows "alike by"."""
    column = short(audit.within or "", 30)
    if audit.alike_by == GROUP:
        return f"having the same {column}"
    words = JUDGES[audit.alike_by]
    if audit.alike_by == TITLE and audit.across:
        words += f", less the {short(audit.across, 30)}"
    return f"{words}, within one {column}" if column else words


def choice(audit: Audit) -> str:
    each = audit.similar_pairs / audit.n_items
    return f"Items are alike by {judge(audit)}: {count(audit.similar_pairs, 'pair')}, or {each:.2g} an item."


def flags(audit: Audit) -> str:
    """Those that give the same pairs."""
    words = ["--likeness", audit.alike_by]
    if audit.within:
        words += ["--within", audit.within]
    if audit.alike_by != GROUP:
        words += ["--alpha", repr(audit.alpha)]
    return shlex.join(words)


def doubt(audit: Audit) -> str:
    """To stand beside the headline, if most of the shortfall is between unlike items."""
    split = audit.by_category
    if split is None or split.within_share is None or split.within_share >= BELIEVABLE:
        return ""
    column = short(split.column, 30)
    return (
        f"Only {percent(split.within_share, 0)} of the shortfall lies within one {column}, so most of these pairs are "
        f"not alike to a shopper. Mend that with --within {shlex.quote(column)}."
    )


def splits(audit: Audit) -> str:
    sentences = []
    category = audit.by_category
    if category and category.within_share is not None and not doubt(audit):
        share = "All" if category.within_share == 1 else percent(category.within_share, 0)
        sentences.append(f"{share} of the shortfall lies within one {short(category.column, 30)}.")
    provider = audit.by_provider
    if provider and provider.within_share is not None:
        column = short(provider.column, 30)
        within, between, unknown = (percent(part / audit.shortfall, 0) for part in provider[1:])
        sentence = f"{within} is among one {column}'s own variants, and {between} is between rivals"
        sentence = f"Of the shortfall, {sentence}"
        sentences.append(
            f"{sentence}; for {unknown} the {column} is not known." if provider.unknown else f"{sentence}."
        )
    return " ".join(sentences)


def why_alike(audit: Audit, one: int, other: int) -> str:
    found = audit.grounds(one, other)
    reasons = [f"both have the {short(column, 30)} “{short(name, 40)}”" for column, name in found.groups.items()]
    if found.words:
        named = ", ".join(short(word, 25) for word in found.words[:WORDS_NAMED])
        more = f" and {len(found.words) - WORDS_NAMED} more" if len(found.words) > WORDS_NAMED else ""
        reasons.append(f"their titles share “{named}”{more}")
    goes_by_people = audit.alike_by in (MODEL, TASTE)
    are_fans_telling = found.fans and (goes_by_people or not reasons)
    if are_fans_telling:
        fewer = int(history_of(audit.dataset)[[one, other]].min())
        reasons.append(f"of the {count(fewer, 'user')} who took the rarer one, {found.fans:,} took the other too")
    if not reasons:
        return f"They are alike by {judge(audit)} alone."
    return f"Why alike: {'; '.join(reasons)}."


def why_pair_is_alike(audit: Audit, pair: int | None) -> str:
    if pair is None:
        return ""
    (more,), (less,) = audit.sides(np.array([pair]))
    return why_alike(audit, more, less)
