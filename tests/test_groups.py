"""Groups of items and of users, against a plain recount and against chance."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fairviz
from benchmarks.groups import headlines_by_chance, recount_gap
from fairviz.core.user_groups import user_labels
from fairviz.fairness.metrics.subgroups import chance_of_total, ratio_margins
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.present.words import groups as words
from tests.builders import pairs, random_tables, with_coverage

SETTINGS = {"alpha": 0.15, "k": 4}


def labelled(seed=1, **more):
    """Blank cells, several values and a repeated one, a small group, and users with no test item."""
    tables, random = random_tables(seed, 200, 60), np.random.default_rng(seed)
    brands = random.choice(["a", "b", "a|b", "c | a", "b|b", ""], 60).tolist()
    ages = random.choice(["young", "old", "old|young", ""], 200).tolist()
    items = tables["item_embeddings"][["item_id"]].assign(brand=["rare", *brands[1:]])
    users = tables["user_embeddings"][["user_id"]].assign(age=["rare"] * 3 + ages[3:])
    return fairviz.load(**tables | {"items": items, "users": users, "test": tables["test"].iloc[40:]} | more)


def four_items():
    items = pd.DataFrame({"item_id": ["i000", "i001", "i002", "i003"], "seller": ["x", "x", "y", ""]})
    return with_coverage([0, 1, 2, 90], [10, 5, 1, 4], items=items)


def test_a_case_worked_by_hand():
    """At β = 0.1, i001 lacks 4 beside i000. i002 lacks 8 beside i000, and 3.5 beside i001."""
    found = fairviz.groups(four_items(), alpha=0.01)
    columns = ["group", "size", "reach", "reach_share", "catalogue_share", "shortfall_suffered", "shortfall_caused"]
    assert found.item_groups[columns].to_numpy().tolist() == [
        ["y", 1, 1, 0.05, 0.25, 11.5, 0],
        ["x", 2, 15, 0.75, 0.5, 4, 15.5],
        ["(missing)", 1, 4, 0.2, 0.25, 0, 0],
    ]
    assert found.shortfall_between()[0]["x"].to_dict() == {"y": 11.5, "x": 4}
    assert found.to_dict()["user_groups"] == []
    assert found.to_dict()["item_groups"][0]["interaction_share"] is None


@pytest.mark.parametrize("settings", [{}, {"across": "brand"}, {"rank_weight": "log"}])
def test_every_figure_equals_a_recount(settings):
    result = fairviz.mitigate(labelled(), "mc", **SETTINGS, **settings)
    assert result.before.shortfall > 0
    assert recount_gap(fairviz.groups(result)) < 1e-9


def test_small_and_missing_groups_are_marked_and_not_judged():
    found = fairviz.groups(fairviz.mitigate(labelled(), "mc", **SETTINGS))
    for rows in (found.item_groups, found.user_groups):
        assert rows["group"][rows["small"]].tolist() == ["rare"]
        assert rows["group"][rows["missing"]].tolist() == ["(missing)"]
    assert found.user_groups["score_loss_low"].isna().tolist() == found.user_groups["small"].tolist()
    assert len(found.notes) == 6 + len(found.result.notes)


def test_a_column_that_tells_every_row_apart_judges_nothing():
    users = pd.DataFrame({"user_id": [f"u{n:03d}" for n in range(200)], "name": map(str, range(200)), "blank": ""})
    data = labelled(users=users)
    assert fairviz.groups(data, **SETTINGS).user_group_by == "activity"
    found = fairviz.groups(data, group_by="title", user_group_by="Name", **SETTINGS)
    assert [sentence.endswith("large enough to judge.") for sentence in words.details(found)] == [True, True]
    assert fairviz.groups(data, user_group_by="blank", **SETTINGS).user_groups["size"].tolist() == [200]


def test_built_in_groups_are_thirds_that_keep_equals_together():
    seen = {"u000": "0", "u001": "0", "u002": "0", "u003": "3", "u004": "012", "u005": "0123"}
    train = pairs([(user, f"i00{item}") for user, items in seen.items() for item in items])
    data = with_coverage([0, 1, 2, 3, 4], [0, 0, 0, 0, 7], train=train)

    def named(column):
        labels = user_labels(data, column)
        return ["".join(labels.names[row]) for row in labels.members.toarray()]

    assert named("activity") == ["medium"] * 4 + ["heavy", "heavy", "light"]
    assert named("taste") == ["mainstream"] * 3 + ["niche", "mixed", "niche", ""]


def test_the_bound_is_never_below_the_exact_chance():
    values = np.random.default_rng(0).lognormal(0, 2, 11).round()
    for size in (1, 3, 9):
        chosen = np.array([np.isin(range(11), rows) for rows in itertools.combinations(range(11), size)])
        totals, bounds = chosen @ values, chance_of_total(values, sparse.csr_array(chosen.T))
        assert (bounds >= (totals >= totals[:, None]).mean(axis=1) - 1e-12).all()
        assert bounds.min() < 0.3


def test_intervals_are_paired_and_widen_with_the_number_of_groups():
    random = np.random.default_rng(0)
    old = random.uniform(0, 1, 2000)
    fall, members = 0.1 * old + random.normal(0, 0.01, 2000), sparse.csr_array(np.repeat(np.eye(20, dtype=int), 100, 0))
    alone, together = (ratio_margins(fall[None], old[None], members, np.arange(20) < n)[0] for n in (1, 20))
    error = np.std((fall - old * fall[:100].sum() / old[:100].sum())[:100]) / 10 / old[:100].mean()
    # Student's t at 99 degrees of freedom, for 5% and for 5% / 20.
    assert (alone[0], together[0]) == pytest.approx((1.984 * error, 3.103 * error), rel=0.1)
    assert np.isnan(alone[1:]).all()


@pytest.mark.parametrize("method", [None, "mc"])
@pytest.mark.slow
def test_permuted_labels_seldom_give_a_headline(method):
    data = fairviz.load(**synthetic_shop(300, 240, dimensions=8))
    subject = fairviz.audit(data) if method is None else fairviz.mitigate(data, method)
    assert headlines_by_chance(subject, "seller", "segment", 200) <= 10


def test_what_was_planted_in_the_shop_is_found(run):
    found = run("groups", "shop", "--group-by", "seller", "--user-group-by", "segment", "--json")
    assert [found["item_groups"][0][key] for key in ("group", "size", "stands_out")] == ["Seller L", 100, "reach"]
    assert sum(row["reach"] for row in found["item_groups"]) == 30_000
    assert [row["group"] for row in found["user_groups"] if row["stands_out"] == "ndcg"] == ["new"]
    assert "“Seller L” is worst off" in run("groups", "shop")


def test_the_users_who_pay_are_named():
    tables = synthetic_shop(300, 240, dimensions=8)
    lists = fairviz.mitigate(fairviz.load(**tables), lam=0).recommendations().drop(columns="score")
    hurt = lists["user_id"].isin(tables["users"].query("segment == 'regular'")["user_id"])
    new = lists.assign(item_id=lists["item_id"].mask(hurt, np.roll(lists["item_id"], 10)))
    found = fairviz.groups(fairviz.compare(fairviz.load(**tables, new_recommendations=new)))
    assert re.search("the 100 “regular” users pay most.* of their NDCG", words.headline(found))


def test_without_test_data_score_loss_remains():
    found = fairviz.groups(fairviz.mitigate(labelled(test=None), "mc", **SETTINGS))
    rows = json.loads(json.dumps(found.to_dict(), allow_nan=False))["user_groups"]
    assert {row["ndcg"] for row in rows} == {None}
    assert all(row["score_loss"] > 0 for row in rows if not row["small"])


def test_bad_requests_name_their_cause(run, tiny):
    assert "no column 'brand'. They have 'title', 'kind'" in run("groups", "tiny", "--group-by", "brand", code=2)
    assert "'activity', 'taste'" in run("groups", "tiny", "--user-group-by", "age", code=2)
    assert "no column 'brand'" in run("audit", "tiny", "--across", "brand", code=2)
    assert "--lambda is for a fix" in run("groups", "tiny", "--lambda", 2, code=2)
    with pytest.raises(fairviz.InputError, match="lacks train"):
        fairviz.groups(four_items(), user_group_by="taste")
    with pytest.raises(fairviz.InputError, match="takes no settings"):
        fairviz.groups(fairviz.audit(tiny), beta=0.3)


def test_across_leaves_out_a_sellers_own_pairs(run, tmp_path):
    data, path = four_items(), tmp_path / "across.fairviz"
    audit = fairviz.audit(data, alpha=0.01, across="seller")
    assert (audit.similar_pairs, audit.shortfall) == (2, 11.5)
    assert fairviz.mitigate(data, "boost", alpha=0.01, across="seller").after.similar_pairs == 2
    fairviz.save_analysis(audit, path)
    assert run("audit", path, "--json")["shortfall_share"] == pytest.approx(11.5 / 15)
    run("audit", path, "--fail-above-shortfall", 0.7, code=1)
    run("audit", path, "--fail-above-shortfall", 0.7, "--across", "")


def test_the_report_has_the_groups_and_keeps_their_names_as_text(run, tmp_path):
    tables = synthetic_shop(120, 60, dimensions=8)
    tables["items"]["seller"] = "<img src=x>" + tables["items"]["seller"]
    fairviz.save_analysis(fairviz.load(**tables), data := tmp_path / "shop.fairviz")
    run(
        "report",
        data,
        "--method",
        "mc",
        "--group-by",
        "seller",
        "--user-group-by",
        "taste",
        "--out",
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<td>&lt;img src=x&gt;Seller A</td>" in page
    assert "<td>niche</td>" in page
    assert "Who loses to whom, by seller: after" in page
    assert "<img src=x>" not in page
    assert "--group-by is not used" not in page


def test_the_worst_off_loss_is_that_of_the_last_tenth():
    result = fairviz.mitigate(labelled(), "mc", **SETTINGS)
    scores, old, new = result.scores, result.before.lists, result.after.lists
    losses = (scores.list_utility(old) - scores.list_utility(new)) / scores.utility_over_random(old)
    assert result.worst_off_loss == pytest.approx(pd.Series(losses).nlargest(20).mean())


def test_blocked_items_do_not_make_their_seller_look_neglected():
    rules = pd.DataFrame({"item_id": ["i001", "i002"], "blocked": True})
    found = fairviz.groups(fairviz.load(**four_items().tables, rules=rules), alpha=0.01)
    assert found.item_groups[["group", "size", "catalogue_share"]].to_numpy().tolist() == [
        ["x", 1, 0.5],
        ["(missing)", 1, 0.5],
    ]


def test_one_column_gives_both_the_floors_and_the_table(run):
    flags = "--method", "boost", "--lambda", 0, "--group-by", "department", "--min-group-share", 0.9
    rows = pd.DataFrame(run("groups", "shop", *flags, "--json")["item_groups"])
    floors = 9 * rows["size"] * 30_000 // 12_000
    assert (rows["reach"] < floors).any()
    assert (rows["reach_after"] >= floors).all()


def test_labels_as_exports_spell_them():
    tables = random_tables(0)
    brands = ["Café", " Cafe\u0301", "NULL", "N/A", "NA", "Acme", "ACME.", ""] * 3
    tables["items"] = pd.DataFrame({"item_id": tables["item_embeddings"]["item_id"], "brand": brands})
    found = fairviz.groups(fairviz.load(**tables), group_by="brand")
    sizes = found.item_groups.set_index("group")["size"].to_dict()
    assert sizes == {"Café": 6, "(missing)": 9, "NA": 3, "Acme": 3, "ACME.": 3}
    assert "Some values of brand differ only in spelling, and count apart: 'ACME.', 'Acme'." in found.notes
