"""Comparisons in plain words. Everything here is plain text; whoever shows it escapes it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.text import count, short
from fairviz.fairness.audit import MANY_UNSEEN
from fairviz.fairness.changes.change import Change
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.comparing.joint import JOINT_SIGNS
from fairviz.fairness.gating.rulings import MOST_WITHOUT_LIST
from fairviz.fairness.grouping.groups import Groups
from fairviz.present.words.numbers import lists, percent

LABELS = {
    "ndcg": "NDCG",
    "precision": "precision",
    "recall": "recall",
    "shortfall": "shortfall",
    "shortfall_share": "shortfall share",
    "bias": "bias",
    "gini": "Gini",
    "items_shown": "items shown",
}
# Few enough for a terminal of 80 columns.
ON_THE_BOARD = ("ndcg", "recall", "shortfall", "bias", "gini", "items_shown")
MEANINGS = "Shortfall sums the unfair gaps of all pairs. For it, bias and Gini, lower is fairer."
INTERVALS = "Both are recounted on the same samples of users. A verdict needs the whole interval on one side of 0."
FEW_MODELS = 5
_LAYOUTS = dict.fromkeys(("ndcg", "precision", "recall", "gini"), ".4f") | {
    "bias": ".1%",
    "shortfall_share": ".1%",
    "items_shown": ",.0f",
}


def amount(measure: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    layout = _LAYOUTS.get(
        measure, ".3g" if measure in JOINT_SIGNS else ",.1f" if abs(value) < 100 and value % 1 else ",.0f"
    )
    sign = sign if value else ""
    return f"{value:{sign}z{layout}}".replace("-", "−")


def interval(row: Mapping[str, Any]) -> str:
    return "" if row["low"] is None else " to ".join(amount(row["measure"], row[end], "+") for end in ("low", "high"))


def finding(row: Mapping[str, Any]) -> str:
    measure = row["measure"]
    return (
        f"{short(row['model'])} is {row['verdict']} on {LABELS.get(measure, measure)}: "
        f"{amount(measure, row['before'])} → {amount(measure, row['after'])} (95% interval {interval(row)})."
    )


def ground(comparison: Comparison) -> str:
    return (
        f"{count(len(comparison.audits), 'model')} on {count(comparison.n_users, comparison.first.dataset.context)} "
        "and "
        f"{count(comparison.n_items, 'item')}, with the {count(comparison.first.similar_pairs, 'look-alike pair')} "
        f"of {short(comparison.likeness_of)}."
    )


def against_first(comparison: Comparison, name: str) -> str:
    rows = {row["measure"]: row for row in comparison.differences if row["model"] == name}
    opening = f"Against “{short(next(iter(comparison.audits)))}”, “{short(name)}”"
    missing = comparison.lineup.missing[name]
    if missing > MOST_WITHOUT_LIST:
        opening += f" has no list for {percent(missing, 0)} of the users. For the others, it"
    if not any(row["difference"] for row in rows.values()):
        return f"{opening} shows no change."

    def clause(measure: str, what: str) -> str:
        row = rows[measure]
        if row["verdict"] not in ("better", "worse"):
            return f"no clear change in {what}"
        size = f"{percent(abs(row['difference']) / row['before'], 0)} " if row["before"] else ""
        return f"{size}{'more' if row['difference'] > 0 else 'less'} {what}"

    accuracy = "" if rows["ndcg"]["difference"] is None else f", and {clause('ndcg', 'accuracy')}"
    return f"{opening} has {clause('shortfall', 'shortfall')}{accuracy}."


def in_focus(comparison: Comparison) -> str:
    """The latest snapshot, else the second model."""
    return max(comparison.standings[1:], key=lambda row: row["date"] or "")["name"]


def headline(comparison: Comparison) -> str:
    """Two models, or snapshots over time, read as a change; more read as a contest."""
    rows = comparison.standings
    if len(rows) == 2 or all(row["date"] for row in rows):
        return against_first(comparison, in_focus(comparison))

    def lead(measure: str, sign: int, what: str) -> str:
        best = max(sign * row[measure] for row in rows)
        names = [short(row["name"]) for row in rows if sign * row[measure] == best]
        return f"{' and '.join(names)} {'has' if len(names) == 1 else 'tie for'} the {what}"

    accuracy = "" if comparison.first.accuracy is None else lead("ndcg", 1, "best accuracy, and ")
    return f"Of {len(rows)} models, {accuracy}{lead('shortfall', -1, 'least shortfall between look-alikes')}."


def model_notes(comparison: Comparison) -> list[str]:
    """From reading each model. One that an earlier model has too is not repeated."""
    found = dict[str, str]()
    for name, audit in comparison.audits.items():
        found |= {note: f"{short(name)}: {note.removeprefix(f'{name}: ')}" for note in audit.notes if note not in found}
    return list(found.values())


def flattered(comparison: Comparison) -> list[str]:
    found = []
    for name, audit in comparison.audits.items():
        unseen = audit.unseen_pairs
        if unseen > MANY_UNSEEN * audit.similar_pairs:
            found.append(
                f"Bias flatters “{short(name)}”: in {percent(unseen / audit.similar_pairs, 0)} of the pairs it shows "
                "neither item, which counts as fair. Go by the shortfall."
            )
    return found


def leaderboard(comparison: Comparison) -> pd.DataFrame:
    """The most accurate first, or without test the fairest."""
    rows = sorted(comparison.standings, key=lambda row: (-(row["ndcg"] or 0), row["shortfall"]))
    known = [measure for measure in ON_THE_BOARD if any(row[measure] is not None for row in rows)]
    return pd.DataFrame([{"model": row["name"]} | {LABELS[m]: amount(m, row[m]) for m in known} for row in rows])


def differences_table(differences: Sequence[Mapping[str, Any]], name: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "measure": LABELS.get(row["measure"], row["measure"]),
            "difference": amount(row["measure"], row["difference"], "+"),
            "95% interval": interval(row),
            "verdict": row["verdict"],
        }
        for row in differences
        if row["model"] == name and row["difference"] is not None
    )


def worst_pair(change: Change, pair: int) -> str:
    (more,), (less,) = change.after.sides(np.array([pair]))
    titles = change.after.dataset.titles
    old = change.before.coverage
    new = change.after.coverage
    moves = (
        f"“{short(titles[item])}” goes from {old[item]:,.0f} to {lists(new[item], change.after.reach.unit)}"
        for item in (more, less)
    )
    return f"The worst: {', and its look-alike '.join(moves)}."


def pairs_table(change: Change, pairs: Array) -> pd.DataFrame:
    (more, less) = change.after.sides(pairs)
    old = change.before.coverage
    table = change.after.pair_table(pairs).drop(columns=["distance", "disparity"])
    for column, before in (("coverage", old[more]), ("other_coverage", old[less])):
        table.insert(table.columns.get_loc(column), f"{column}_before", before)
    table.insert(len(table.columns) - 1, "shortfall_before", change.before.shortfalls(pairs))
    return table


def grouped_by(groups: Groups) -> str:
    sides = (("Items", groups.group_by), ("Users", groups.user_group_by))
    found = [f"{noun} are grouped by {short(column)}." for noun, column in sides if column]
    return " ".join([*found, "The Groups page sets the columns."] if found else groups.notes)


def groups_table(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": f"{row.column}: {row.group}",
            "loses": f"{percent(row.loss, 0)} of its {LABELS.get(row.measure, row.measure)}",
            "from, to": f"{amount(row.measure, row.before)} → {amount(row.measure, row.after)}",
        }
        for row in rows.itertuples()
    )


def measure_name(key: str) -> str:
    return LABELS.get(key) or key.rsplit("_", 1)[0].replace("_div", "÷").replace("_mul", "×")


def agreement(comparison: Comparison) -> str:
    taus = comparison.agreement
    n_models = len(comparison.audits)
    if len(taus) < 2:
        return "No two measures tell these models apart."
    anchor = "ndcg" if "ndcg" in taus else taus.index[0]
    others = taus[anchor].drop(anchor)
    opposed = ", ".join(map(measure_name, others.index[others < 0]))
    sentences = [
        "Kendall's τ is 1 where two measures put the models in one order, best first.",
        f"{(others > 0).sum()} of {len(others)} measures lean toward {measure_name(anchor)}'s order of the models"
        + (f". Against it: {opposed}." if opposed else "."),
    ]
    if n_models < FEW_MODELS:
        sentences.append(f"With only {n_models} models, τ has few values to take, and agreement may be chance.")
    return " ".join(sentences)
