"""What each exposure measure says, where it misleads on the data at hand, and where the measures disagree."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairviz.fairness.metrics.exposure import KEYS, Measures
from fairviz.fairness.reach import Reach


@dataclass(frozen=True)
class About:
    asks: str
    higher_is_fairer: bool


MEASURES = {
    "Jain": About("How evenly are the slots spread?", True),
    "QF": About("What share of the items is shown at all?", True),
    "Ent": About("How hard is it to guess the item in a slot?", True),
    "Gini": About("How unequal is coverage?", False),
    "Gini-w": About("How unequal is coverage, when top ranks count more?", False),
    "FSat": About("What share of the items gets its even share?", True),
    "VoCD": About("How far apart is the coverage of similar shown items?", False),
    "II-D": About("How far is each user's attention from random?", False),
    "AI-D": About("How far is each item's total attention from random?", False),
}
ADVICE = (
    "Rampisela et al. advise the original measures for judging how much fairer one system is than another, and "
    "the corrected ones for judging how close a system is to the fairest that is possible. With fewer slots than "
    "items, they advise a measure other than FSat."
)


def plain_value(measures: Measures, name: str) -> float | None:
    """The original measure. For entropy, the form that skips unshown items and so is always defined."""
    return measures["Ent_def" if name == "Ent" else f"{name}_ori"]


def plain_name(name: str) -> str:
    """What `plain_value` is called, in charts and tables alike."""
    return "Ent (shown items)" if name == "Ent" else name


def concentration(reach: Reach) -> str:
    coverage = reach.coverage
    top = max(len(coverage) // 10, 1)
    share = np.sort(coverage)[-top:].sum() / (coverage.sum() or 1)
    if reach.rank_weight != "flat":
        whole = "the rank-weighted reach"
    else:
        whole = "all impressions" if reach.log else "all slots"
    return (
        f"The most shown {top:,} of {len(coverage):,} items take {share:.0%} of {whole}, "
        f"and {(coverage == 0).sum():,} get none."
    )


def undefined(measures: Measures, keys: Container[str]) -> list[str]:
    reasons = {key: reason for key, reason in measures.reasons.items() if key in keys}
    return [
        f"Undefined here ({', '.join(key for key in reasons if reasons[key] == reason)}): {reason}"
        for reason in dict.fromkeys(reasons.values())
    ]


def limits_that_apply(measures: Measures) -> list[str]:
    m = measures.n_users
    n = measures.n_items
    k = measures.k
    found = list(measures.notes)
    if measures.ranges and m * k < n:
        found.append(f"Fewer slots ({m * k:,}) than items ({n:,}): FSat is always 1, and the others cannot look fair.")
    elif measures.ranges and m * k % n:
        found.append(
            f"{m * k:,} slots do not divide among {n:,} items, so even the fairest lists score "
            f"{measures.ranges['Jain'].fairest:.4f} on Jain and {measures.ranges['Gini'].fairest:.4f} on Gini."
        )
    if measures.ranges and not measures.ranges["Gini-w"].exact:
        found.append("The fairest Gini-w and AI-D are not known for this shape; 0 stands in, and may be out of reach.")
    fsat = measures["FSat_our"]
    if fsat is not None and fsat < 0:
        found.append("Corrected FSat is below 0: these lists satisfy fewer items than identical lists would.")
    found += undefined(measures, KEYS)
    if measures.items_shown < n:
        found.append(f"VoCD ignores the items that no one is shown ({n - measures.items_shown:,} here).")
    found.append("QF counts an item shown once like one shown to everyone.")
    if measures.ranges:
        found.append("With one list a user, II-D depends on n and k alone, so no change of lists can move it.")
    return found


def direction(old: float | None, new: float | None, *, higher_is_fairer: bool) -> str:
    if old is None or new is None:
        return "undefined"
    if abs(new - old) <= 1e-9 * max(abs(old), 1e-9):
        return "unchanged"
    return "fairer" if (new > old) == higher_is_fairer else "less fair"


def _vote(name: str, before: Measures, after: Measures) -> str:
    old = plain_value(before, name)
    new = plain_value(after, name)
    return direction(old, new, higher_is_fairer=MEASURES[name].higher_is_fairer)


def agreement(before: Measures, after: Measures, bias_reduction: float | None) -> str:
    """Whether the measures and (α, β)-bias give the same verdict on a change of lists."""
    votes = {plain_name(name): _vote(name, before, after) for name in MEASURES}
    if bias_reduction is not None:
        votes["(α, β)-bias"] = "fairer" if bias_reduction > 0 else "less fair" if bias_reduction < 0 else "unchanged"
    fairer, worse = (", ".join(name for name in votes if votes[name] == vote) for vote in ("fairer", "less fair"))
    if fairer and worse:
        return f"The measures disagree. Fairer by {fairer}; less fair by {worse}."
    if not fairer and not worse:
        return "No measure moves."
    return f"Every measure that moves calls the new lists {'fairer' if fairer else 'less fair'}: {fairer or worse}."


def why_less_fair(before: Measures, after: Measures) -> str:
    """For a change that helps look-alikes, and that some measures call less fair."""
    worse = [plain_name(name) for name in MEASURES if _vote(name, before, after) == "less fair"]
    if not worse:
        return ""
    sentences = [f"The new lists are less fair by {', '.join(worse)}. That does not contradict their gain."]
    if worse != ["VoCD"]:
        sentences.append(
            "These measures ask how even reach is across the catalogue. The fix evens it only between look-alikes, "
            "and the slots that it moves for that can widen the gaps between items that are not alike."
        )
    if "VoCD" in worse:
        sentences.append("VoCD compares only shown items, so a neglected item's first few lists can count against it.")
    return " ".join([*sentences, f"Items shown: {before.items_shown:,} before, {after.items_shown:,} after."])


def measures_table(before: Measures, after: Measures | None = None) -> pd.DataFrame:
    def shown(measures: Measures, key: str) -> str:
        if key not in measures.values:
            return "none exists"
        return "undefined" if measures[key] is None else f"{measures[key]:.4g}"

    def row(name: str, label: str, original: str) -> dict[str, str]:
        cells = {"measure": label, "fairer is": "higher" if MEASURES[name].higher_is_fairer else "lower"}
        for column, key in (("original", original), ("corrected", f"{name}_our")):
            cells[column] = shown(before, key)
            if after is not None:
                cells[f"{column}, after"] = shown(after, key)
        if after is not None:
            cells["verdict"] = (
                "undefined" if None in (before[original], after[original]) else _vote(name, before, after)
            )
        return cells | {"asks": MEASURES[name].asks}

    rows = [row(name, name, f"{name}_ori") for name in MEASURES]
    rows.insert(list(MEASURES).index("Ent") + 1, row("Ent", plain_name("Ent"), "Ent_def"))
    return pd.DataFrame(rows)
