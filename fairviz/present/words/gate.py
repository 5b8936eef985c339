"""A gate's ruling in plain words."""

from collections.abc import Mapping
from typing import Any

from fairviz.fairness.gating.gate import Ruling
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.timeline import Timeline
from fairviz.present.words import arms, comparisons, favouring, over_time

_WHY_UNDEFINED = {"bias": "no pair is similar", "shortfall_share": "no item with a look-alike is shown"}


def failures(ruling: Ruling, result: object) -> str:
    return " ".join(f"Failed: {_failure(row, result)}" for row in ruling.failures)


def _failure(row: Mapping[str, Any], result: object) -> str:
    if isinstance(result, Timeline):
        return over_time.headline(result)
    if isinstance(result, Groups) and result.advantage:
        found = result.advantage
        why = favouring.verdict(found) if any(each.finds for each in found.witnesses) else favouring.place(found)
        return f"{favouring.headline(found)} {why}"
    if isinstance(result, Arms):
        return arms.finding(result, row)
    if "limit" not in row:
        return comparisons.finding(row)
    name = row["measure"].replace("_", " ")
    if row["value"] is None:
        return f"{name} is undefined, as {_WHY_UNDEFINED[row['measure']]}."
    return f"{name} {row['value']:.4g} is above {row['limit']:g}."


def beside_a_pass(ruling: Ruling) -> list[str]:
    return [
        f"Passed under a merit. Under the paper's rule, the {row['measure'].replace('_', ' ')} is "
        f"{row['without_merit']:.4g}."
        for row in ruling.checks
        if row.get("without_merit") is not None
    ]
