"""An A/B test, and its plan, in plain words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fairviz.core.text import count, short, short_pair
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.planning import MOST_USERS, POWER, Plan
from fairviz.present.words.findings import among
from fairviz.present.words.numbers import amount, percent, percent_range

METHOD = (
    "Fewer impressions look less fair, so each arm is thinned to the volume of the smallest. Intervals are over users "
    "where the log names them, and hold for all arms together at 95%. The lesser items are those of all arms together."
)
PLAN_METHOD = (
    f"Both are for two equal arms, and a chance of {POWER:.0%}. The shortfall shares are those of the model's own "
    "lists, without and with the boosts, and not the log's. The log gives only the traffic and the clicks. Run whole "
    "weeks, and fix the length beforehand."
)
_VERDICTS = {"worse": "That is clearly worse.", "better": "That is clearly better."}
_BY_CHANCE = "Chance could explain that."


def in_focus(found: Arms) -> str:
    """An arm that is worse, else the one whose shortfall share moved most."""
    worse = [row for row in found.differences if row["verdict"] == "worse"]
    of_shortfall = [row for row in found.differences if row["measure"] == "shortfall"]
    return (worse[0] if worse else max(of_shortfall, key=lambda row: abs(row["difference"])))["arm"]


def label(found: Arms, measure: str) -> str:
    return {
        "shortfall": "shortfall share",
        "clicks": f"clicks for each {found.clicks_per}",
        "lesser_clicks": f"clicks on the lesser items for each {found.clicks_per}",
    }[measure]


def _value(row: Mapping[str, Any], key: str) -> str:
    return percent(row[key]) if row["measure"] == "shortfall" else f"{row[key]:.3g}"


def finding(found: Arms, row: Mapping[str, Any]) -> str:
    verb = "is" if row["measure"] == "shortfall" else "are"
    return (
        f"In “{short(row['arm'], 30)}”, the {label(found, row['measure'])} {verb} {_value(row, 'after')}, against "
        f"{_value(row, 'before')} in “{short(found.baseline, 30)}”. {_VERDICTS.get(row['verdict'], _BY_CHANCE)}"
    )


def _rows(found: Arms) -> list[dict[str, Any]]:
    return [row for row in found.differences if row["arm"] == in_focus(found)]


def headline(found: Arms) -> str:
    shortfall, *of_clicks = _rows(found)
    sentence = among(found.audit.audience) + finding(found, shortfall)
    costs_clicks = any(row["measure"] == "clicks" and row["verdict"] == "worse" for row in of_clicks)
    if shortfall["verdict"] == "better" and costs_clicks:
        return f"{sentence.removesuffix('.')}, but it costs clicks."
    return sentence


def details(found: Arms) -> list[str]:
    sentences = [finding(found, row) for row in _rows(found)[1:]] or ["The log has no clicks to compare."]
    for verb, pairs in (("narrowed", found.pairs_closed), ("widened", found.pairs_opened)):
        own = pairs[pairs["arm"] == in_focus(found)]
        if len(own):
            sentences.append(_pairs(own, verb))
    if len(found.pairs_closed) + len(found.pairs_opened) == 0:
        sentences.append("No single pair moved by more than chance explains.")
    return sentences


def _pairs(pairs: pd.DataFrame, verb: str) -> str:
    pair = pairs.iloc[0]
    title, other_title = short_pair(pair["title"], pair["other_title"])
    return (
        f"The gap clearly {verb} in {count(len(pairs), 'pair')}. At the baseline's size, “{other_title}” goes from "
        f"{amount(round(pair['other_before']))} impressions to {amount(round(pair['other_after']))}, and its "
        f"look-alike “{title}” from {amount(round(pair['before']))} to {amount(round(pair['after']))}."
    )


def table(found: Arms) -> pd.DataFrame:
    rows = found.arms
    return pd.DataFrame(
        {
            "arm": rows["arm"].map(short),
            "users": ["unknown" if pd.isna(users) else f"{users:,}" for users in rows["users"]],
            "impressions": rows["impressions"].map("{:,}".format),
            "shortfall share": rows["shortfall_share"].map(percent),
            "interval": list(map(percent_range, rows["low"], rows["high"])),
            "as logged": rows["shortfall_share_as_logged"].map(percent),
        }
    )


def _change(row: Mapping[str, Any], key: str) -> str:
    if row["measure"] == "shortfall":
        return f"{100 * row[key]:+.1f} points"
    return f"{row[key] / row['before']:+.1%}" if row["before"] else f"{row[key]:+.3g}"


def differences_table(found: Arms) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "arm": short(row["arm"]),
            "measure": label(found, row["measure"]),
            "change": _change(row, "difference"),
            "interval": f"{_change(row, 'low')} to {_change(row, 'high')}",
            "verdict": row["verdict"],
        }
        for row in found.differences
    )


def _size(users: int, days: int | None) -> str:
    return f"{count(users, 'user')}, or {count(days, 'day')} of the log's traffic" if days else count(users, "user")


def plan_for_gain(plan: Plan) -> str:
    gain = f"the shortfall share falls from {percent(plan.shortfall_share)} to {percent(plan.shortfall_share_after)}"
    if plan.users_for_gain is None:
        return f"No test of up to {2 * MOST_USERS:,} users would show that {gain}."
    return f"To show that {gain}, a test takes {_size(plan.users_for_gain, plan.days_for_gain)}."


def plan_for_clicks(plan: Plan) -> str:
    if plan.users_for_clicks is None:
        return ""
    size = _size(plan.users_for_clicks, plan.days_for_clicks)
    return f"To rule out a loss of {percent(plan.click_loss)} of the clicks, if there is none, it takes {size}."
