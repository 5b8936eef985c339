"""Reach and shortfall by groups of items."""

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.labels import Labels
from fairviz.fairness.audit import Audit
from fairviz.fairness.grouping.rows import group_rows, judged
from fairviz.fairness.metrics.subgroups import ratios, stand_out

LEAST_ITEMS = 5
HEATMAP_GROUPS = 10


def item_groups(labels: Labels, before: Audit, after: Audit | None, risk: float) -> pd.DataFrame:
    """Worst off first: by reach for each item, or with `after` by the share of reach lost."""
    in_stock = ~before.dataset.rules.blocked
    rows, members = group_rows(labels, LEAST_ITEMS, in_stock)
    interactions = before.dataset.seen.sum(axis=0) * in_stock
    rows["catalogue_share"] = rows["size"] / in_stock.sum()
    rows["interaction_share"] = ratios(interactions @ members, interactions.sum())
    rows = rows.join(_figures(before, members))
    if after is None:
        figure, harm, severity = "reach", -before.coverage, -rows["reach"] / rows["size"]
    else:
        rows = rows.join(_figures(after, members).add_suffix("_after"))
        reach = rows["reach"].to_numpy()
        rows["reach_loss"] = ratios(reach - rows["reach_after"].to_numpy(), reach)
        figure, harm, severity = "reach_loss", before.coverage - after.coverage, rows["reach_loss"].fillna(-np.inf)
    found = stand_out(harm[in_stock].round(9), members[in_stock], judged(rows).to_numpy(), risk)
    if after is not None:
        found &= severity.to_numpy() > 0
    rows["stands_out"] = pd.Series(figure, rows.index).where(found)
    order = np.lexsort((-rows["size"], -severity, ~found, rows["small"], rows["missing"]))
    return rows.iloc[order].reset_index(drop=True)


def _figures(audit: Audit, members: sparse.csr_array) -> pd.DataFrame:
    reach, owed = audit.coverage @ members, _owed(audit)
    return pd.DataFrame(
        {
            "reach": reach,
            "reach_share": ratios(reach, audit.coverage.sum()),
            "shortfall_suffered": owed.sum(axis=1) @ members,
            "shortfall_caused": owed.sum(axis=0) @ members,
        }
    )


def _owed(audit: Audit) -> sparse.coo_array:
    """Each pair's shortfall, in the row of its lesser item and the column of its greater."""
    shortfalls = audit.shortfalls()
    more, less = audit.sides(chosen := np.flatnonzero(shortfalls))
    return sparse.coo_array((shortfalls[chosen], (less, more)), (audit.n_items, audit.n_items))


def who_loses_to_whom(labels: Labels, before: Audit, after: Audit | None) -> list[pd.DataFrame]:
    """For each audit, the shortfall of the groups that suffer most before (rows) beside those that cause most."""
    names, members = labels.names, labels.members.astype(np.int64)
    owed = [_owed(audit) for audit in filter(None, (before, after))]

    def most(by_item: Array) -> Array:
        return np.argsort(-(by_item @ members), kind="stable")[:HEATMAP_GROUPS]

    losers, winners = most(owed[0].sum(axis=1)), most(owed[0].sum(axis=0))
    cells = [members[:, losers].T @ (each @ members[:, winners].toarray()) for each in owed]
    return [pd.DataFrame(each, names[losers], names[winners]) for each in cells]
