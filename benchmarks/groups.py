"""Checks of the groups' figures: `python -m benchmarks.groups DATA COLUMN [PART ...]`. The tests use them too."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import fairviz
from benchmarks.measuring import Table, fresh_run, timed
from fairviz.core.arrays import slots
from fairviz.core.column_groups import item_labels
from fairviz.core.user_groups import BUILT_IN, user_labels
from fairviz.fairness.changes.change import Change
from fairviz.fairness.grouping.groups import SIDE_RISK
from fairviz.fairness.grouping.items import item_groups
from fairviz.fairness.grouping.users import user_groups
from fairviz.present.words.groups import headline


def _rows(audit: fairviz.Audit) -> pd.DataFrame:
    lists = audit.lists
    (users, items) = slots(lists)
    data = audit.dataset
    ranks = np.nonzero(lists >= 0)[1] + 1
    rows = pd.DataFrame({"user_id": data.user_ids[users], "item_id": data.item_ids[items]})
    return rows.assign(discount=1 / np.log2(ranks + 1))


def _labels(cells: pd.Series, ids: pd.Index) -> pd.Series:
    """A row for each id and each of its groups."""
    names = [sorted({name.strip() for name in cell.split("|")} - {""}) or ["(missing)"] for cell in cells]
    return pd.Series(names, ids).explode().rename("group")


def _item_figures(audit: fairviz.Audit, column: str) -> pd.DataFrame:
    data = audit.dataset
    rows = _rows(audit)
    rows["weight"] = {None: 1, "log": rows["discount"]}[audit.rank_weight]
    reach = rows.groupby("item_id")["weight"].sum().reindex(data.item_ids, fill_value=0)
    labels = _labels(data.items[column], data.item_ids)
    pairs = pd.DataFrame({"one": data.item_ids[audit.all_pairs.first], "other": data.item_ids[audit.all_pairs.second]})
    if audit.across:
        own = labels[labels != "(missing)"]
        joined = pairs.join(own, on="one").join(own.rename("group_other"), on="other")
        pairs = pairs.drop(joined.index[joined["group"] == joined["group_other"]])
    one = pairs["one"].map(reach)
    other = pairs["other"].map(reach)
    lack = ((1 - (audit.beta or 0)) * np.maximum(one, other) - np.minimum(one, other)).clip(lower=0)
    train = data.tables["train"].drop_duplicates(["user_id", "item_id"])["item_id"]
    by_item = {
        "size": 1,
        "reach": reach,
        "reach_share": reach / reach.sum(),
        "catalogue_share": 1 / len(reach),
        "interaction_share": train.value_counts(normalize=True),
        "shortfall_suffered": lack.groupby(pairs["one"].where(one < other, pairs["other"])).sum(),
        "shortfall_caused": lack.groupby(pairs["other"].where(one < other, pairs["one"])).sum(),
    }
    return labels.to_frame().join(pd.DataFrame(by_item)).groupby("group").sum()


def _ndcg(audit: fairviz.Audit) -> pd.Series:
    test = audit.dataset.tables["test"][["user_id", "item_id"]].drop_duplicates()
    ideal = test.groupby("user_id").size().map(lambda n: sum(1 / np.log2(np.arange(min(n, audit.k)) + 2)))
    return _rows(audit).merge(test).groupby("user_id")["discount"].sum().reindex(ideal.index, fill_value=0) / ideal


def _user_figures(result: Change, column: str) -> pd.DataFrame:
    data = result.before.dataset
    scores = result.scores
    old = result.before.lists
    if column in BUILT_IN:
        thirds = user_labels(data, column)
        cells = pd.Series(["".join(thirds.names[row]) for row in thirds.members.toarray()])
    else:
        cells = data.users[column]
    weights = result.before.reach.weights
    fall = scores.list_utility(old, weights) - scores.list_utility(result.after.lists, weights)
    losses = pd.Series(fall / scores.utility_over_random(old, weights), data.user_ids)
    by_user = pd.DataFrame({"ndcg": _ndcg(result.before), "ndcg_after": _ndcg(result.after), "score_loss": losses})
    groups = _labels(cells, data.user_ids).to_frame().join(by_user).groupby("group")
    means = groups.mean().assign(size=groups.size(), tested=groups["ndcg"].count())
    return means.assign(ndcg_loss=1 - means["ndcg_after"] / means["ndcg"].where(means["ndcg"] > 0))


def recount_gap(found: fairviz.Groups) -> float:
    """The widest gap between a figure of a mitigation's groups and its recount in plain pandas."""
    assert found.result and found.group_by and found.user_group_by
    items, after = (_item_figures(audit, found.group_by) for audit in (found.before, found.result.after))
    items = items.join(after.filter(regex="reach|shortfall").add_suffix("_after"))
    items["reach_loss"] = 1 - items["reach_after"] / items["reach"].where(items["reach"] > 0)
    gaps = []
    for ours, plain in (
        (found.item_groups, items),
        (found.user_groups, _user_figures(found.result, found.user_group_by)),
    ):
        ours = ours.set_index("group")[plain.columns]
        gaps.append(ours.fillna(-1).sub(plain.fillna(-1)).abs().to_numpy().max())
    return float(np.max(gaps))


def headlines_by_chance(subject: fairviz.Audit | fairviz.Mitigation, column: str, user_column: str, trials: int) -> int:
    """In how many trials with both sides' labels permuted the headline names a group."""
    found = fairviz.groups(subject, group_by=column, user_group_by=user_column)
    random = np.random.default_rng(0)
    named = 0
    before, result = found.before, found.result
    sides = item_labels(before.dataset, column), user_labels(before.dataset, user_column)
    for _ in range(trials):
        items, users = (
            side._replace(members=side.members[random.permutation(side.members.shape[0])]) for side in sides
        )
        permuted = replace(
            found,
            item_groups=item_groups(items, before, result.after if result else None, SIDE_RISK),
            user_groups=user_groups(users, before.reach, result, SIDE_RISK),
        )
        named += "“" in headline(permuted)
    return named


def recount(data: fairviz.Dataset, column: str) -> None:
    table = Table(data)
    result = fresh_run(data, "boost")
    found, seconds = timed(lambda: fairviz.groups(result, group_by=column))
    table.row(f"{len(found.item_groups):,} groups", seconds, f"within {recount_gap(found):.1g} of the recount")


def floors(data: fairviz.Dataset, column: str) -> None:
    for method, lam in (("boost", 0), ("boost", 1), ("boost-flow", 1)):
        result = fresh_run(data, method, lam=lam, group_by=column, min_group_share=0.3)
        old, new = (
            _item_figures(audit, column).drop("(missing)", errors="ignore") for audit in (result.before, result.after)
        )
        floor = 3 * new["size"] * len(result.recommendations()) // (10 * data.n_items)
        below = f"{(old['reach'] < floor).sum():,} → {(new['reach'] < floor).sum():,} of {len(floor):,} groups"
        losses = f"NDCG loss {result.cost:.1%}, score loss {result.score_loss:.1%}, {result.seconds:.1f} s"
        print(f"{method}, λ = {lam}: {below} below 0.3, {losses}", flush=True)


def chance(data: fairviz.Dataset, column: str) -> None:
    for name, subject in (("as it is", fairviz.audit(data)), ("after Boost", fresh_run(data, "boost"))):
        print(
            f"{name}: {headlines_by_chance(subject, column, 'activity', 200)} headlines in 200 permutations", flush=True
        )


if __name__ == "__main__":
    for part in (recount, floors, chance):
        if part.__name__ in sys.argv[3:] or len(sys.argv) == 3:
            part(fairviz.load(sys.argv[1]), sys.argv[2])
