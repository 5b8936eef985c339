"""Why a result looks as it does: for items, for users, and for the pairs that remain."""

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, listed_in
from fairviz.core.schema import ITEM_ID, USER_ID
from fairviz.fairness.breakdown import neighbours
from fairviz.fairness.changes.baseline import changed_slots
from fairviz.fairness.changes.change import Change
from fairviz.fairness.metrics.disparity import disparity, find_violations

MENDED, HELD, BROKEN, STILL = "now fair", "stays fair", "newly unfair", "still unfair"


def item_changes(result: Change) -> pd.DataFrame:
    """Every item whose coverage moved, greatest gain first. The index is the item's row."""
    before = result.before.coverage
    after = result.after.coverage
    dataset = result.before.dataset
    items = np.flatnonzero(before != after)
    items = items[np.argsort((before - after)[items], kind="stable")]
    columns = {"before": before[items], "after": after[items], "change": (after - before)[items]}
    hidden = result.hidden[items]
    names = {ITEM_ID: dataset.item_ids[items], "title": dataset.titles[items]}
    return pd.DataFrame(names | columns | {"hidden": hidden}).set_axis(items)


def binding_neighbours(result: Change, item: int) -> pd.DataFrame:
    """An item's look-alikes. One `binds` it if the pair is fair now, but would not be at the item's old coverage."""
    before = neighbours(result.before, item)
    after = neighbours(result.after, item)
    pairs = result.after.pairs
    theirs = after["coverage"].to_numpy()
    at_old = result.after.coverage.copy()
    at_old[item] = result.before.coverage[item]
    unfair_at_old = find_violations(
        at_old, result.after.rule.select((pairs.first == item) | (pairs.second == item))
    ).mask
    was = before["violates"].to_numpy()
    still = after["violates"].to_numpy()
    table = pd.DataFrame(
        {
            "title": after["title"],
            "before": before["coverage"],
            "after": theirs,
            "pair": np.select([was & still, was, still], [STILL, MENDED, BROKEN], HELD),
            "binds": unfair_at_old & ~still,
            "disparity": disparity(theirs, result.after.coverage[item]),
        }
    )
    return table.sort_values("binds", ascending=False, kind="stable")


def swaps_of(result: Change) -> Array:
    """The method's own steps where it took steps, else what each list lost paired with what it gained."""
    if result.swaps is not None:
        return result.swaps
    return changed_slots(result.before.lists, result.after.lists)


def swap_log(result: Change, most: int | None = None) -> pd.DataFrame:
    (users, removed, added) = swaps_of(result)[:most].T
    dataset = result.before.dataset
    return pd.DataFrame(
        {
            USER_ID: dataset.user_ids[users],
            f"removed_{ITEM_ID}": dataset.item_ids[removed],
            "removed_title": dataset.titles[removed],
            "removed_score": result.scores.of(users, removed),
            f"added_{ITEM_ID}": dataset.item_ids[added],
            "added_title": dataset.titles[added],
            "added_score": result.scores.of(users, added),
        }
    )


def user_lists(result: Change, user: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One user's list before and after, with the model's score and rank of each item."""
    before, after = (audit.lists[[user]] for audit in (result.before, result.after))

    def described(lists: Array, other: Array, change: str) -> pd.DataFrame:
        items = lists[lists != EMPTY]
        users = np.full(len(items), user)
        return pd.DataFrame(
            {
                "title": result.before.dataset.titles[items],
                "change": np.where(listed_in(lists, other)[lists != EMPTY], "", change),
                "score": result.scores.of(users, items),
                "model_rank": np.exp(-result.scores.utility(users, items)).round().astype(int),
            }
        )

    return described(before, after, "removed"), described(after, before, "added")
