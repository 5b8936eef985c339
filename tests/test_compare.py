import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairviz
from fairviz.fairness.comparing.agreement import rank_correlations
from fairviz.fairness.comparing.differences import SIGNS, figures_of, recounter
from fairviz.fairness.comparing.entrants import date_in
from fairviz.fairness.comparing.worsening import worse_groups, worse_pairs
from fairviz.fairness.grouping.groups import find_groups
from tests.builders import pairs, random_tables, vectors, with_coverage, write_folder
from tests.released import surface

RULE = {"alpha": 0.2, "k": 3}


def lists_from(tables):
    audit = fairviz.audit(fairviz.load(**tables), **RULE)
    ids, data = audit.lists, audit.dataset
    rows = zip(data.user_ids.repeat(3), data.item_ids[ids.ravel()], [1, 2, 3] * len(ids), strict=True)
    return pairs(list(rows), "rank")


def rows_of(comparison, model=None):
    return {row["measure"]: row for row in comparison.differences if model in (None, row["model"])}


@pytest.fixture(scope="module")
def tables():
    return random_tables(0, 120, 30)


@pytest.fixture(scope="module")
def same_for_all(tables):
    """Three items that have look-alikes, in every list."""
    return lists_from(tables).assign(item_id=["i000", "i001", "i002"] * 120)


@pytest.mark.parametrize(
    ("form", "rank_weight"), [("new_recommendations", None), ("lists", "log"), ("vectors", None), ("fewer first", None)]
)
def test_identical_lists_for_some_users_are_no_change(tables, form, rank_weight):
    some, whole = lists_from(tables)[:90], fairviz.load(**tables)
    fewer = fairviz.load(**tables | {"user_embeddings": tables["user_embeddings"][:30]})
    models = {
        "new_recommendations": [fairviz.load(**tables, new_recommendations=some)],
        "lists": [whole, fairviz.load(recommendations=some)],
        "vectors": [whole, fewer],
        "fewer first": [fewer, whole],
    }[form]
    result = fairviz.compare(*models, **RULE, rank_weight=rank_weight)
    assert {(row["difference"], row["low"], row["high"], row["verdict"]) for row in result.differences} == {
        (0, 0, 0, "same")
    }
    assert (result.bias_reduction, result.accuracy_loss.ndcg, result.score_loss, result.items_hidden) == (0, 0, 0, 0)
    assert result.n_users == result.before.n_users == result.after.n_users == 30
    assert result.models[1]["users_came" if form == "fewer first" else "users_went"] == 90
    assert result.before.bias == fairviz.audit(fewer, **RULE, rank_weight=rank_weight).bias


def test_one_likeness_judges_every_model(tables):
    first, other = fairviz.load(**tables), fairviz.load(**random_tables(1, 120, 30) | {"train": tables["train"]})
    for judge, alike in ((None, first), ("b", other)):
        result = fairviz.compare({"a": first, "b": other}, likeness_of=judge, **RULE)
        for name, model in result.sources.items():
            alone = fairviz.load(**model.tables, similarity_embeddings=alike.tables["item_embeddings"])
            assert result.audits[name].shortfall == fairviz.audit(alone, **RULE).shortfall


def test_items_that_came_or_went_are_in_no_pair():
    """i001 was starved and has gone. i003 is new, and takes one of i000's lists."""
    old = with_coverage([0, 1, 2], [6, 0, 4])
    lists = old.tables["recommendations"].assign(item_id=["i003", *["i000"] * 5, *["i002"] * 4])
    items = vectors("item", [[1, 0]] * 3, ["i000", "i002", "i003"])
    result = fairviz.compare(old, fairviz.load(item_embeddings=items, recommendations=lists), alpha=0.1)
    assert (result.n_items, result.before.similar_pairs) == (2, 1)
    assert (result.models[1]["items_came"], result.models[1]["items_went"]) == (1, 1)
    assert [row["shortfall"] for row in result.models] == pytest.approx([1.4, 0.5])
    assert [row["gini"] for row in result.models] == pytest.approx([1 / 10, 1 / 18])


def test_each_snapshot_is_judged_by_its_own_test(tables):
    lists = lists_from(tables)
    later = fairviz.load(**tables | {"test": lists[["user_id", "item_id"]][:150]})
    result = fairviz.compare(fairviz.load(**tables), later, **RULE)
    earlier = fairviz.audit(fairviz.load(**tables | {"test": tables["test"][:100]}), **RULE)
    assert (result.before.accuracy, result.after.accuracy.ndcg) == (earlier.accuracy, pytest.approx(1))
    assert "on the 50 users that all of them hold" in result.notes[0]
    assert rows_of(result)["ndcg"]["verdict"] == "better"


def test_a_model_without_train_borrows_the_first(tables):
    bare = fairviz.load(**{role: tables[role] for role in ("item_embeddings", "user_embeddings")})
    result = fairviz.compare(fairviz.load(**tables), bare, **RULE)
    assert {row["verdict"] for row in result.differences} == {"same"}
    assert "has no train" in result.notes[0]


@pytest.mark.parametrize("rule", [{"beta": 0.1}, {"lipschitz": 1.0, "rank_weight": "log"}])
def test_a_draw_equals_an_audit_of_the_drawn_users(tables, rule):
    drawn = np.random.default_rng(0).integers(120, size=120)
    copies = pd.DataFrame({"user_id": [f"u{user:03d}" for user in drawn], "copy": [f"c{n}" for n in range(120)]})
    lists, test = (
        table.merge(copies).drop(columns="user_id").rename(columns={"copy": "user_id"})
        for table in (lists_from(tables), tables["test"])
    )
    slow = fairviz.load(item_embeddings=tables["item_embeddings"], recommendations=lists, test=test)
    recount = recounter(fairviz.audit(fairviz.load(**tables), **RULE, **rule), np.ones(30, bool))
    expected = figures_of(fairviz.audit(slow, **RULE, **rule))
    assert dict(
        zip(SIGNS, recount(np.bincount(drawn, minlength=120)[:, None] * 1.0)[:, 0], strict=True)
    ) == pytest.approx(expected)


def test_the_interval_of_a_mean_is_the_paired_one(movies):
    result = fairviz.compare(movies)
    old, new = (result.audits[name].reach.user_accuracy[:, 0] for name in ("LightGCN", "BPR"))
    row = rows_of(result, "BPR")["ndcg"]
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_rel(new, old).confidence_interval(), abs=0.0015)
    assert result.audits["LightGCN"].to_dict() == fairviz.audit(movies).to_dict() | {"causes": None}


@pytest.mark.slow
def test_chance_is_seldom_called_a_change(tables):
    """Both models draw every list from one distribution."""
    random, verdicts = np.random.default_rng(0), []
    template, popularity = lists_from(tables), -np.log(np.arange(1, 31))
    for _ in range(12):
        drawn = (np.argsort(-popularity - random.gumbel(size=(120, 30)))[:, :3].ravel() for _ in range(2))
        old, new = (template.assign(item_id=[f"i{item:03d}" for item in items]) for items in drawn)
        data = fairviz.load(**tables, recommendations=old, new_recommendations=new)
        verdicts += [row["verdict"] for row in fairviz.compare(data, **RULE).differences]
    assert np.isin(verdicts, ["better", "worse"]).mean() <= 0.1


def test_items_shown_vary_as_the_items_in_one_list_do():
    """Of 50 users, 16 leave a shared item for one of their own: the error is that of a count of 16 in 50."""
    old, new = (with_coverage(range(17), coverage) for coverage in ([50] + [0] * 16, [34] + [1] * 16))
    row = rows_of(fairviz.compare(old, new, alpha=0.1))["items_shown"]
    assert (row["difference"], row["high"] - 16) == (
        16,
        pytest.approx(stats.t.ppf(0.975, 49) * (49 * 0.32 * 0.68) ** 0.5),
    )


def test_the_gate_fails_only_on_a_clear_loss(tables, same_for_all, tmp_path, run):
    lists = lists_from(tables)
    old = write_folder(tmp_path / "old", tables)
    bad = write_folder(tmp_path / "bad", {"recommendations": same_for_all})
    nudged = write_folder(tmp_path / "nudged", {"recommendations": pd.concat([same_for_all[:3], lists[3:]])})
    flags = ["--alpha", 0.2, "--fail-if-worse"]
    assert "Failed: bad is worse on shortfall" in run("compare", old, nudged, bad, *flags, "shortfall", code=1)
    found = run("compare", write_folder(nudged, tables), old, *flags, "shortfall", "--fail-if-worse", "NDCG", "--json")
    (row,) = (row for row in found["differences"] if row["measure"] == "shortfall")
    assert row["low"] < 0 < row["difference"]
    run("compare", bad, old, *flags, "shortfall")
    assert "Choose one of ndcg" in run("compare", old, bad, *flags, "luck", code=2)
    assert "cannot be judged" in run("compare", old, bad, "--alpha", 0, "--fail-if-worse", "bias", code=2)
    unknown = lists.assign(item_id=lists["item_id"].where(lists["rank"] == 1, "x" + lists["item_id"]))
    strange = write_folder(tmp_path / "strange", {"recommendations": unknown})
    assert "without a vector" in run("compare", old, strange, *flags, "shortfall", code=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"user_id": "nobody"}, "shares no user"),
        ({"item_id": ["x", "y", "z"]}, "shares no item"),
    ],
)
def test_models_that_share_nothing_are_refused(tables, change, message):
    other = fairviz.load(recommendations=lists_from(tables)[:3].assign(**change))
    with pytest.raises(fairviz.InputError, match=message):
        fairviz.compare(fairviz.load(**tables), other)


def test_two_models_keep_the_released_keys_and_more_have_their_own(run):
    released = json.loads((surface.HERE / "6756db6.json").read_text())["outputs"]["compare"]["keys"]
    two, three = run("compare", "tiny", "tiny", "--json"), run("compare", "tiny", "tiny", "tiny", "--json")
    assert {key for key in released if "[]" not in key} <= surface.key_paths(two)
    assert [model["name"] for model in three["models"]] == ["tiny", "tiny (2)", "tiny (3)"]
    assert "before" not in three
    result = fairviz.compare("tiny", "tiny")
    assert [key for key in two if not hasattr(result, key.replace("lambda", "lam"))] == []


def test_saved_models_open_again(tables, same_for_all, tmp_path, run):
    weeks = [write_folder(tmp_path / f"2025-W0{n}", random_tables(n, 120, 30)) for n in (1, 2)]
    weeks.append(write_folder(tmp_path / "2025-W03", {"recommendations": same_for_all}))
    saved = tmp_path / "weeks.fairviz"
    found = run("compare", *weeks, "--likeness-of", "2025-W02", "--beta", 0.3, "--save", saved, "--json")
    assert [model["date"] for model in found["models"]] == ["2024-12-30", "2025-01-06", "2025-01-13"]
    assert json.loads(zipfile.ZipFile(saved).read("analysis.json"))["format"] == 4
    again = run("compare", saved, "--json")
    assert {key: again[key] for key in ("differences", "models", "likeness_of")}.items() <= found.items()
    run("audit", saved, "--save", saved)
    run("mitigate", saved, "--method", "gs", "--save", saved)
    assert "is an input" in run("compare", weeks[0], saved, "--save", saved, code=2)
    assert list(fairviz.open_analysis(saved).models) == ["2025-W01", "2025-W02", "2025-W03"]


def test_a_data_set_with_new_lists_is_saved_and_reported(tables, same_for_all, tmp_path, run):
    folder = write_folder(tmp_path / "export", tables | {"new_recommendations": same_for_all})
    result = fairviz.compare(folder, **RULE)
    fairviz.save_analysis(result, tmp_path / "both.fairviz")
    assert fairviz.compare(tmp_path / "both.fairviz").to_dict() == result.to_dict()
    fairviz.save_analysis(result.before, saved := tmp_path / "a.fairviz")
    run("report", folder, "--method", "compare", "--alpha", 0.2, "--k", 3, "--out", tmp_path / "one.html")
    assert f"fairviz compare {folder} --alpha" in (tmp_path / "one.html").read_text("utf-8")
    fairviz.report(two := fairviz.compare(folder, saved, **RULE), tmp_path / "two.html")
    assert "The new_recommendations of a.fairviz are not among the models." in two.notes
    assert f"fairviz compare {folder} a.fairviz --alpha" in (tmp_path / "two.html").read_text("utf-8")


def test_a_report_of_three_models_is_refused(tmp_path, run):
    fairviz.save_analysis(fairviz.compare("tiny", "tiny", "tiny"), saved := tmp_path / "three.fairviz")
    assert "takes two models" in run("report", saved, "--method", "compare", "--out", tmp_path / "r.html", code=2)


def test_a_released_file_opens_as_one_model_and_its_run_equals_the_comparison():
    opened = fairviz.open_analysis(surface.HERE / "6756db6.fairviz")
    run, result = opened.runs[-1].to_dict(), fairviz.compare(opened).to_dict()
    assert (opened.models, run["method"]) == ({}, "compare")
    run["before"]["causes"] = None
    assert {key: result[key] for key in run} == run


def test_a_fix_joins_as_one_more_model(tables, tmp_path):
    data = fairviz.load(**tables)
    fix = fairviz.mitigate(data, "gs", **RULE)
    fairviz.save_analysis(fix, tmp_path / "fix.fairviz")
    for result in (fairviz.compare(data, fix, **RULE), fairviz.compare(tmp_path / "fix.fairviz")):
        assert list(result.audits) == ["my data", "GS"]
        assert (result.after.to_dict(), result.score_loss) == (fix.after.to_dict(), fix.score_loss)


def test_the_pairs_and_groups_that_got_worse():
    """Twenty fair pairs. The second item of ten of them, all of one seller, loses its lists to the first."""
    items = pd.DataFrame({"item_id": [f"i{n:03d}" for n in range(40)], "seller": ["b", "a"] * 10 + ["c"] * 20})
    old = with_coverage(np.arange(40) // 2 * 10, [5] * 40, items=items)
    new = with_coverage(np.arange(40) // 2 * 10, [10, 0] * 10 + [5] * 20)
    change = fairviz.compare(old, new, alpha=0.001)
    assert change.after.shortfalls(worse_pairs(change)).tolist() == [9] * 10
    assert worse_groups(find_groups(change)).to_numpy().tolist() == [["seller", "a", "reach", 50, 0, 1]]


def test_rank_correlations_are_kendalls_with_better_turned_up():
    ndcg, gini, dpfr = np.random.default_rng(0).integers(5, size=(3, 8))
    models = [{"ndcg": a, "Gini_ori": b, "DPFR": c, "bias": 1} for a, b, c in zip(ndcg, gini, dpfr, strict=True)]
    taus = rank_correlations(models)
    assert list(taus) == ["ndcg", "Gini_ori", "DPFR"]
    assert taus["ndcg"]["Gini_ori"] == pytest.approx(-stats.kendalltau(ndcg, gini).statistic)
    assert taus["DPFR"]["Gini_ori"] == pytest.approx(stats.kendalltau(dpfr, gini).statistic)


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("runs/2025-03-17/export", "2025-03-17"),
        ("als_20250317", "2025-03-17"),
        ("2025-03", "2025-03-01"),
        ("v2048", None),
    ],
)
def test_dates_in_names(name, day):
    assert str(date_in(name)) == str(day)


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [
        ({"Algorithm": ["ALS"] * 360 + ["Pop"] * 360}, ["--where", "Algorithm=ALS"]),
        ({"distance": [0.3, 0.2, 0.1] * 120}, ["--column", "recommendations.score=-distance"]),
    ],
)
def test_the_remedy_for_a_second_models_file_works(tables, same_for_all, tmp_path, run, columns, remedy):
    lists = (
        pd.concat([lists_from(tables), same_for_all])
        if "Algorithm" in columns
        else lists_from(tables).drop(columns="rank")[::-1]
    )
    lists.assign(**columns).to_csv(path := tmp_path / "other.csv", index=False)
    command = ["compare", write_folder(tmp_path / "live", tables), path, "--alpha", 0.2, "--k", 3]
    assert remedy[0] in run(*command, code=2)
    assert {row["verdict"] for row in run(*command, *remedy, "--json")["differences"]} == {"same"}
