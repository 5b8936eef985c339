"""The pairs and the groups that a change of model leaves worse off."""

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
    items = groups.item_groups
    if not items.empty:
        worse = items[items["stands_out"].notna()]
        rows += [(groups.group_by, row.group, "reach", row.reach, row.reach_after) for row in worse.itertuples()]
    users = groups.user_groups
    if not users.empty:
        worse = users[(users["ndcg_loss_low"] > 0) & ~users["missing"]]
        rows += [(groups.user_group_by, row.group, "ndcg", row.ndcg, row.ndcg_after) for row in worse.itertuples()]
    table = pd.DataFrame(rows, columns=["column", "group", "measure", "before", "after"])
    return table.assign(loss=1 - table["after"] / table["before"]).sort_values("loss", ascending=False, kind="stable")
