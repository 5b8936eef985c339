"""Reach and shortfall by groups of items."""

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels
from fairviz.fairness.audit import Audit
from fairviz.fairness.grouping.rows import group_rows, judged
from fairviz.fairness.metrics.subgroups import ratios, stand_out

LEAST_ITEMS = 5
HEATMAP_GROUPS = 10


def item_groups(labels: Labels, before: Audit, after: Audit | None, risk: float) -> pd.DataFrame:
    """Worst off first: by reach against what is deserved, or with `after` by the share of reach lost."""
    in_stock = ~before.dataset.rules.blocked
    rows, members = group_rows(labels, LEAST_ITEMS, in_stock)
    interactions = before.dataset.seen.sum(axis=0) * in_stock * before.dataset.has_train
    rows["catalogue_share"] = rows["size"] / in_stock.sum()
    rows["interaction_share"] = ratios(interactions @ members, interactions.sum())
    rows = rows.join(_figures(before, members))
    deserved = _deserved(before) * in_stock
    is_merited = before.merit is not None
    if is_merited:
        rows["merit_share"] = ratios(deserved @ members, deserved.sum())
    if after is None:
        figure = "reach"
        gains = before.coverage - deserved
        severity = -ratios(rows["reach"].to_numpy(), deserved @ members)
    else:
        rows = rows.join(_figures(after, members).add_suffix("_after"))
        reach = rows["reach"].to_numpy()
        rows["reach_loss"] = ratios(reach - rows["reach_after"].to_numpy(), reach)
        figure = "reach_loss"
        gains = after.coverage - before.coverage
        severity = rows["reach_loss"].to_numpy()

    def beyond_chance(sign: int) -> Array:
        """Either direction can be named, so each takes half of the risk."""
        found = stand_out((sign * gains)[in_stock].round(9), members[in_stock], judged(rows).to_numpy(), risk / 2)
        found &= sign * gains @ members > 0
        if after is not None and is_merited:
            # A move towards what a group merits is no finding.
            found &= sign * (after.coverage - deserved) @ members > 0
        return found

    is_behind = beyond_chance(-1)
    rows["stands_out"] = pd.Series(figure, rows.index).where(is_behind)
    rows["is_ahead"] = beyond_chance(1)
    severity = np.nan_to_num(severity, nan=-np.inf)
    order = np.lexsort((-rows["size"], -severity, ~is_behind, rows["small"], rows["missing"]))
    return rows.iloc[order].reset_index(drop=True)


def _deserved(audit: Audit) -> Array:
    """All reach, shared out by the merit in force. An item without evidence is taken to be like the others."""
    in_stock = ~audit.dataset.rules.blocked
    merit = audit.settings.merit_in(audit.witness)
    merits = np.ones(audit.n_items)
    if merit is not None and np.nansum(merit.values[in_stock]) > 0:
        merits = np.where(np.isnan(merit.values), np.nanmean(merit.values[in_stock]), merit.values)
    return merits * audit.coverage[in_stock].sum() / merits[in_stock].sum()


def _figures(audit: Audit, members: sparse.csr_array) -> pd.DataFrame:
    reach = audit.coverage @ members
    owed = _owed(audit)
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
    chosen = np.flatnonzero(shortfalls)
    more, less = audit.sides(chosen)
    return sparse.coo_array((shortfalls[chosen], (less, more)), (audit.n_items, audit.n_items))


def who_loses_to_whom(labels: Labels, before: Audit, after: Audit | None) -> list[pd.DataFrame]:
    """For each audit, the shortfall of the groups that suffer most before (rows) beside those that cause most."""
    names = labels.names
    members = labels.members.astype(np.int64)
    owed = [_owed(audit) for audit in filter(None, (before, after))]

    def most(by_item: Array) -> Array:
        return np.argsort(-(by_item @ members), kind="stable")[:HEATMAP_GROUPS]

    losers = most(owed[0].sum(axis=1))
    winners = most(owed[0].sum(axis=0))
    cells = [members[:, losers].T @ (each @ members[:, winners].toarray()) for each in owed]
    return [pd.DataFrame(each, names[losers], names[winners]) for each in cells]
