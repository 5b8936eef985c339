"""Whether a platform favours its own, in plain words."""

import pandas as pd

from fairviz.core.text import count, short, short_pair
from fairviz.fairness.favouring.own import Advantage
from fairviz.fairness.favouring.served_slots import LARGEST_BOOST
from fairviz.fairness.favouring.witnesses import CLICKS, EARLIER, SCORES, Witness
from fairviz.fairness.merit.merit import NONE
from fairviz.present.words import merit
from fairviz.present.words.findings import among
from fairviz.present.words.numbers import percent, shown

LIMITS = (
    "This is evidence, and no legal finding. It cannot tell why something was added, such as stock, price or delivery, "
    "nor whether the model itself was built or trained to favour the group."
)
_NAMES = {SCORES: "The model's scores", EARLIER: "An earlier model or period", CLICKS: "Clicks"}


def times(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}" if abs(ratio - 1) > 0.15 else f"{ratio:.2f}"


def _interval(low: float | None, high: float | None) -> str:
    if low is None or high is None or pd.isna(low):
        return "too few items for an interval"
    return f"95% interval {times(low)} to {times(high)}"


def _name(found: Advantage) -> str:
    return f"“{short(found.group, 40)}”"


def headline(found: Advantage) -> str:
    opening = among(found.audit.audience) + _name(found)
    if found.ratio is None:
        return f"{opening} has no look-alike rival to be set against, or neither side is shown."
    at_merit = "" if found.merit == NONE else f", with reach taken {merit.label(found.merit)}"
    return (
        f"{opening} gets {times(found.ratio)} times the reach of its look-alike rivals{at_merit} "
        f"({_interval(found.low, found.high)})."
    )


def verdict(found: Advantage) -> str:
    scores, *_ = found.witnesses
    finding = [_NAMES[witness.name].lower() for witness in found.witnesses if witness.finds]
    if scores.finds:
        return f"It is favoured after the model: {_boost(scores)}."
    if finding:
        return f"There is a sign that it is favoured, from {' and '.join(finding)}."
    are_models_lists = found.audit.reach.is_original and found.audit.dataset.supplied_lists is None
    comes_from_model = found.is_ahead and (are_models_lists or not scores.why_silent)
    if comes_from_model:
        return "That advantage is one that the model itself gives. Nothing shows that any was added after it."
    if found.can_be_cleared:
        return f"No witness finds that it is favoured. {_higher_up(found)}".strip()
    if found.is_ahead:
        return "The data cannot tell where that comes from."
    return _higher_up(found) or "No advantage is clear, and no witness can say more."


def _higher_up(found: Advantage) -> str:
    rows = found.variants
    by_place = rows[(rows["rank_weight"] != found.audit.reach.rank_weight) & (rows["low"] > 1)]
    if found.is_ahead or by_place.empty:
        return ""
    ratio = times(by_place["ratio"].iloc[0])
    return f"It does stand higher in the lists: where higher places count for more, it gets {ratio} times their reach."


def _boost(witness: Witness) -> str:
    size = "at least" if witness.boost == LARGEST_BOOST else "about"
    return f"its items are served as if {size} {witness.boost:.2f} standard deviations were added to their scores"


def ground(found: Advantage) -> str:
    if found.ratio is None:
        return "Raise α to count more pairs as look-alikes."
    return (
        f"It rests on {count(found.n_items, 'item')}, {count(found.n_rivals, 'rival')} and "
        f"{count(found.n_pairs, 'pair')}."
    )


def place(found: Advantage) -> str:
    if found.ahead_of is None:
        return f"Too few other groups by {short(found.column)} can be compared with it."
    n_ahead = int((found.others["low"] > 1).sum())
    ahead = "1 is ahead of its" if n_ahead == 1 else f"{n_ahead:,} are ahead of their"
    if not found.is_ahead:
        return f"It is not clearly ahead of its rivals. Of {count(len(found.others), 'other group')}, {ahead} own."
    standing = "It stands out" if found.stands_out else "It does not stand out"
    return (
        f"{standing} among {count(len(found.others), 'other group')}: its advantage is surer than that of "
        f"{percent(found.ahead_of, 0)} of them, and {ahead} own rivals."
    )


def leading_pair(found: Advantage) -> str:
    if found.pairs.empty:
        return ""
    pair = found.pairs.to_dict("records")[0]
    title, other_title = short_pair(pair["title"], pair["other_title"])
    own, theirs = (shown(pair[key], found.audit.reach.unit) for key in ("coverage", "other_coverage"))
    return f"Its “{title}” is shown {own}, and the rival “{other_title}” {theirs}."


def steadiness(found: Advantage) -> str:
    rows = found.variants.dropna()
    if len(rows) < 2:
        return ""
    n_ahead = int((rows["low"] > 1).sum())
    return (
        f"Over {len(rows)} choices of α, merit and rank weight, the ratio runs from {times(rows['ratio'].min())} to "
        f"{times(rows['ratio'].max())}, and is clearly above 1 in {n_ahead}."
    )


def testimony(witness: Witness) -> str:
    if witness.ratio is None:
        return f"{_NAMES[witness.name]}: cannot tell. {witness.why_silent}"
    figure = f"{times(witness.ratio)} times"
    what = {
        SCORES: f"its items are served {figure} as often as others that the model scored alike",
        EARLIER: f"it has {figure} the share of reach that it had in {witness.against}",
        CLICKS: f"its items earn {figure} the clicks that others do in the same positions",
    }[witness.name]
    conclusion = "That is a sign of favour." if witness.finds else "That is no sign of favour."
    if witness.name == EARLIER and not witness.finds:
        conclusion = "That is no more growth than other groups have. It cannot show a favour that is older."
    return f"{_NAMES[witness.name]}: {what} ({_interval(witness.low, witness.high)}). {conclusion}"


def details(found: Advantage) -> list[str]:
    return list(filter(None, [ground(found), leading_pair(found), place(found), steadiness(found)]))


def variants_table(found: Advantage) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "α": f"{row['alpha']:.3g}",
            "fair means": merit.label(row["merit"]),
            "places count": "alike" if row["rank_weight"] == "flat" else "by rank",
            "pairs": f"{row['n_pairs']:,}",
            "ratio": "unknown" if pd.isna(row["ratio"]) else times(row["ratio"]),
            "interval": _interval(row["low"], row["high"]).removeprefix("95% interval "),
        }
        for row in found.variants.to_dict("records")
    )


def pairs_table(found: Advantage) -> pd.DataFrame:
    names = {"title": "its item", "coverage": "reach", "other_title": "a rival", "other_coverage": "rival's reach"}
    return found.pairs[list(names)].round(1).rename(columns=names)
