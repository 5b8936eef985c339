"""The pairs and the groups that a change of model leaves worse off."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.fairness.changes.change import Change
from fairviz.fairness.grouping.groups import Groups


def worse_pairs(change: Change) -> Array:
    """The numbers of the pairs whose shortfall rose, the largest rise first."""
    rises = (change.after.shortfalls() - change.before.shortfalls()).round(9)
    chosen = np.flatnonzero(rises > 0)
    return chosen[np.argsort(-rises[chosen], kind="stable")]


def worse_groups(groups: Groups) -> pd.DataFrame:
    """Groups of items that lose more reach than chance explains, and of users whose NDCG falls beyond its interval."""
    rows = []
    if not (items := groups.item_groups).empty:
        worse = items[items["stands_out"].notna()]
        rows += [(groups.group_by, row.group, "reach", row.reach, row.reach_after) for row in worse.itertuples()]
    if not (users := groups.user_groups).empty:
        worse = users[(users["ndcg_loss_low"] > 0) & ~users["missing"]]
        rows += [(groups.user_group_by, row.group, "ndcg", row.ndcg, row.ndcg_after) for row in worse.itertuples()]
    table = pd.DataFrame(rows, columns=["column", "group", "measure", "before", "after"])
    return table.assign(loss=1 - table["after"] / table["before"]).sort_values("loss", ascending=False, kind="stable")


def groups_ahead(by_model: Mapping[str, Groups]) -> list[dict[str, Any]]:
    """The groups of items that gain more reach than chance explains. Their gain is every other group's loss."""
    found = []
    for model, groups in by_model.items():
        for row in groups.item_groups.to_dict("records"):
            if row["is_ahead"]:
                figures = {"before": row["reach"], "after": row["reach_after"]}
                found.append({"model": model, "column": groups.group_by, "group": row["group"], **figures})
    return found
