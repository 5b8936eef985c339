"""Accuracy and score loss by groups of users."""

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels
from fairviz.fairness.changes.change import Change
from fairviz.fairness.grouping.rows import group_rows, judged
from fairviz.fairness.metrics.subgroups import ratio_margins, ratios, stand_out
from fairviz.fairness.reach import Reach

LEAST_USERS = 30
# The least and the most that each figure can be.
RANGES = {"ndcg": (0, 1), "ndcg_loss": (-np.inf, 1), "score_loss": (-np.inf, np.inf)}


def user_groups(labels: Labels, before: Reach, result: Change | None, risk: float) -> pd.DataFrame:
    """Each figure is a sum over the group's users, divided by another."""
    rows, members = group_rows(labels, LEAST_USERS)
    tested = (before.dataset.relevant_counts > 0).astype(np.int64)
    old = _ndcg(before)
    rows["tested"] = tested @ members
    terms = {"ndcg": (old, tested)}
    if result is not None:
        new = _ndcg(result.after.reach)
        is_known = result.score_loss is not None
        terms["ndcg_loss"] = old - new, old
        terms["score_loss"] = result.user_losses, np.full(before.dataset.n_users, int(is_known))
    tops, bottoms = np.array(list(zip(*terms.values(), strict=True)))
    margins = ratio_margins(tops, bottoms, members, ~rows["small"].to_numpy())
    stands_out = np.full(len(rows), None)
    for name, top, bottom, margin in zip(terms, tops, bottoms, margins, strict=True):
        is_large = rows["size" if name == "score_loss" else "tested"].to_numpy() >= LEAST_USERS
        rows[name] = value = ratios(top @ members, bottom @ members)
        for end, sign in (("low", -1), ("high", 1)):
            rows[f"{name}_{end}"] = np.where(is_large, value + sign * margin, np.nan).clip(*RANGES[name])
        # A group's total of this is positive just where its figure is above that of all users.
        excess = (top - bottom * top.sum() / (bottom.sum() or 1)).round(12) * bottom.any()
        among = judged(rows).to_numpy() & is_large
        if result is None:
            stands_out[stand_out(-excess, members, among, risk)] = name
        elif name != "ndcg":
            stands_out[stand_out(excess, members, among, risk / 2) & (value > 0) & pd.isna(stands_out)] = name
    if result is not None:
        rows["ndcg_after"] = ratios(new @ members, tested @ members)
    return rows.assign(stands_out=stands_out)


def _ndcg(reach: Reach) -> Array:
    """0 for a user who has no test item."""
    values = np.zeros(reach.dataset.n_users)
    known = reach.user_accuracy
    if known is not None:
        values[reach.dataset.relevant_counts > 0] = known[:, 0]
    return values
