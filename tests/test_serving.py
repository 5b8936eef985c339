import hashlib

import faiss
import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.methods.served import as_served
from fairviz.present.words import verdicts
from tests.builders import lists_of, pairs, random_tables, vectors, write_folder
from tests.test_limits import rules
from tests.test_methods import variant

SETTINGS = {"alpha": 0.15, "k": 4, "lam": 4}


def matrix(table):
    return table.iloc[:, 1:].to_numpy(np.float32)


def reranker_for(boosts, tables):
    return fairviz.Reranker(boosts, tables["item_embeddings"]["item_id"], matrix(tables["item_embeddings"]))


def seen_by(tables):
    return tables["train"].groupby("user_id")["item_id"].agg(set)


def test_one_request_by_hand():
    boosts = pd.DataFrame({"item_id": ["1", "2", "3"], "boost": [-1, 0, 0.6]})
    scores = [4.0, 3.0, 2.0, 3.5]
    # The scores' standard deviation is 0.74, which gives 3.26, 3, 2.44 and, for the new item, 3.5.
    for ids in ([1, 2, 3, 9], np.array([1, 2, 3, 9])):
        assert fairviz.Reranker(boosts).rerank(ids, scores) == [9, 1, 2, 3]
    scaled = fairviz.Reranker(boosts.assign(score_scale=2, k=3))
    assert scaled.rerank(list("1239"), scores) == list("932")
    assert scaled.rerank(list("1239"), scores, 2, spread=0.1) == list("19")
    assert fairviz.Reranker(boosts.assign(rule=["pinned", "blocked", ""])).rerank(list("1239"), scores) == list("193")
    assert (fairviz.Reranker(boosts).rerank([], []), fairviz.Reranker(boosts).rerank([2], [1])) == ([], [2])
    with pytest.raises(fairviz.InputError, match="is a decimal"):
        scaled.rerank(np.array([1.0, 2, 3, 9]), scores)
    for wrong in ([1, 2], [1, 2, 3, np.nan]):
        with pytest.raises(fairviz.InputError, match="score"):
            scaled.rerank(list("1239"), wrong)


@pytest.mark.parametrize("given", [{}, {"blocked": {3: 1, 4: 1}}, {"blocked": {3: 1}, "pinned": {5: 1, 9: 1}}])
@pytest.mark.slow
def test_apply_the_reranker_and_the_formula_agree_on_new_users_and_items(given):
    tables = random_tables(1)
    fit = fairviz.mitigate(fairviz.load(**tables, rules=rules(**given) if given else None), "boost", **SETTINGS)
    later = random_tables(1, 70) | {"item_embeddings": tables["item_embeddings"].copy()}
    later["item_embeddings"].loc[24] = ["new", *matrix(tables["item_embeddings"]).mean(axis=0) * 4]
    served, reranker = fairviz.apply(fairviz.load(**later), fit.boosts()), reranker_for(fit.boosts(), later)
    ids, items, seen = later["item_embeddings"]["item_id"], matrix(later["item_embeddings"]), seen_by(later)
    boosts, lists = fit.boosts().set_index("item_id")["boost"].reindex(ids, fill_value=0), lists_of(served)
    assert (served.n_users, served.new_items, served.k, any("new" in each for each in lists.values())) == (
        70,
        1,
        4,
        True,
    )
    for (user, listed), vector in zip(lists.items(), matrix(later["user_embeddings"]), strict=True):
        scores = pd.Series(items @ vector, ids)
        spread, offered = scores.drop("new").std(ddof=0), scores.drop([*seen[user]])
        assert reranker.recommend(vector, seen=seen[user]) == listed
        assert reranker.rerank(offered.index.tolist(), offered, spread=spread) == listed
        offered = offered.drop([f"i{item:03d}" for item in given.get("blocked", ())], errors="ignore")
        pinned = [f"i{item:03d}" for item in given.get("pinned", ())]
        others = iter((offered / spread + boosts).drop(pinned).dropna().nlargest(4).index)
        assert [item if item in pinned else next(others) for item in offered.nlargest(4).index] == listed


@pytest.mark.slow
def test_an_exact_faiss_index_returns_the_same_lists(movies):
    tables, boosts = movies.tables, fairviz.mitigate(movies, "boost").boosts()
    reranker, seen, lists = reranker_for(boosts, tables), seen_by(tables), lists_of(fairviz.apply(movies, boosts))
    ids, index_vectors = reranker.index_vectors()
    index = faiss.IndexFlatIP(index_vectors.shape[1])
    index.add(index_vectors)
    _, found = index.search(reranker.query_vectors(matrix(tables["user_embeddings"])), len(ids))
    users = tables["user_embeddings"]["user_id"]
    theirs = [
        [item for item in ids[rows[: 10 + len(seen.get(user, ()))]] if item not in seen.get(user, ())][:10]
        for user, rows in zip(users, found, strict=True)
    ]
    assert [set(each) for each in theirs] == [set(lists[user]) for user in users]
    # Two scores can be equal but for the rounding of float32.
    assert sum(each != lists[user] for user, each in zip(users, theirs, strict=True)) <= 2


def test_boosts_fitted_on_candidates_are_served_from_scores_alone():
    tables = variant("candidates")
    fit = fairviz.mitigate(fairviz.load(**tables), "boost", **SETTINGS)
    # A ranker may scale and shift each user's scores as it likes.
    later = tables["candidates"].assign(score=lambda rows: rows["score"] * (1 + rows.index // 9) + 7)
    lists, reranker = (
        lists_of(fairviz.apply(fairviz.load(candidates=later), fit.boosts())),
        fairviz.Reranker(fit.boosts()),
    )
    assert lists == lists_of(as_served(fit))
    assert all(
        reranker.rerank(rows["item_id"].tolist(), rows["score"]) == lists[user]
        for user, rows in later.groupby("user_id")
    )
    assert as_served(fit).shortfall_reduction > 0.7 * fit.shortfall_reduction > 0


def test_the_datas_rules_replace_those_of_the_table():
    tables = random_tables(1)
    top, second = np.argsort(-fairviz.audit(fairviz.load(**tables), k=4).coverage)[:2]
    boosts = fairviz.mitigate(fairviz.load(**tables, rules=rules(blocked={top: 1})), "boost", **SETTINGS).boosts()
    old, new = (
        fairviz.apply(fairviz.load(**tables, rules=each), boosts).lists for each in (None, rules(blocked={second: 1}))
    )
    assert (top in old, second in old, top in new, second in new) == (False, True, True, False)


def test_holdout_reports_users_that_the_fit_never_saw(tmp_path):
    tables = random_tables(2, 400)
    result = fairviz.mitigate(fairviz.load(**tables), "boost", holdout=0.25, **SETTINGS)
    held = set(result.recommendations()["user_id"])
    fitted, others = (
        fairviz.load(
            **{role: t[t["user_id"].isin(held) == side] if "user_id" in t else t for role, t in tables.items()}
        )
        for side in (False, True)
    )
    own = fairviz.mitigate(fitted, "boost", **SETTINGS)
    assert (len(held), result.extras["fitted_users"], result.boosts()["boost"].equals(own.boosts()["boost"])) == (
        100,
        300,
        True,
    )
    assert lists_of(fairviz.apply(others, own.boosts())) == lists_of(result)
    assert result.before.shortfall == fairviz.audit(others, alpha=0.15, k=4).shortfall
    assert result.extras["fitted_shortfall_reduction"] == as_served(own).shortfall_reduction
    assert verdicts.warnings(result)[0].startswith("These figures and lists are of the 100 held-out users alone")
    fairviz.save_analysis(result, tmp_path / "a.fairviz")
    saved = fairviz.open_analysis(tmp_path / "a.fairviz")
    assert (saved.dataset.n_users, saved.runs[0].to_dict()) == (400, result.to_dict())
    assert saved.runs[0].boosts().equals(result.boosts())


def test_the_commands(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "data", random_tables(1))
    found = run("mitigate", "data", "--method", "boost", "--k", 4, "--alpha", 0.15, "--boosts-out", "b.csv", "--json")
    assert run("apply", "data", "--boosts", "b.csv", "--out", "lists.csv", "--json")["k"] == 4
    recount = run("audit", "data", "--recommendations", "lists.csv", "--alpha", 0.15, "--json")
    assert recount["shortfall"] == found["served"]["after"]["shortfall"] < found["before"]["shortfall"]
    pd.read_csv("b.csv").iloc[::-1].to_csv("excel.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    run("apply", "data", "--boosts", "excel.csv", "--out", "again.csv")
    assert pd.read_csv("again.csv").equals(pd.read_csv("lists.csv"))
    assert "is an input" in run("apply", "data", "--boosts", "b.csv", "--out", "b.csv", code=2)
    assert "same file" in run("mitigate", "data", "--out", "c.csv", "--boosts-out", "c.csv", code=2)
    assert "makes lists, and no boosts" in run("mitigate", "data", "--method", "flow", "--boosts-out", "c.csv", code=2)
    boost = ["mitigate", "data", "--method", "boost"]
    assert "cannot cap each user" in run(*boost, "--max-user-loss", 0.1, "--boosts-out", "c.csv", code=2)
    assert "no one on one side" in run(*boost, "--holdout", 1, code=2)
    assert "None of the boosts' item ids" in run("apply", "tiny", "--boosts", "b.csv", "--out", "c.csv", code=2)


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"item_id": ["a"], "weight": [1]}, "columns item_id and boost"),
        ({"item_id": ["a", "b"], "boost": [1, None]}, "blank or not finite"),
        ({"item_id": ["a"], "boost": [1e39]}, "past the limit"),
        ({"item_id": ["a", "a"], "boost": [1, 2]}, "repeated"),
        ({"item_id": ["a", "b"], "boost": [1, 2], "score_scale": [1, 2]}, "one positive number"),
        ({"item_id": ["a"], "boost": [1], "rule": ["banned"]}, "neither blocked"),
        ({"item_id": ["a"], "boost": [1], "k": [2.5]}, "whole number"),
    ],
)
def test_a_bad_table_is_refused(columns, complaint):
    with pytest.raises(fairviz.InputError, match=complaint):
        fairviz.Reranker(pd.DataFrame(columns))


def test_estimated_scores_cannot_be_served():
    with pytest.raises(fairviz.InputError, match="model's own scores"):
        fairviz.mitigate(fairviz.load(**variant("lists alone")), "boost", **SETTINGS).boosts()


@pytest.mark.parametrize(("users_with_the_twin", "is_limited"), [(1, True), (30, False)])
def test_a_run_says_when_candidates_limit_it(users_with_the_twin, is_limited):
    rows = [(f"u{user}", item, score) for user in range(30) for item, score in (("i000", 9), ("i002", 0))]
    rows += [(f"u{user}", "i001", 1) for user in range(users_with_the_twin)]
    data = fairviz.load(
        candidates=pairs(rows, "score"), similarity_embeddings=vectors("item", [[1, 0], [1, 0.01], [0, 1]])
    )
    notes = fairviz.mitigate(data, "boost", alpha=0.01, k=1, lam=0.1).notes
    assert any("The candidates limit this fix: 100%" in note for note in notes) == is_limited


@pytest.mark.parametrize("scores_from", ["vectors", "candidates"])
def test_copies_share_their_users_when_served(scores_from):
    items = vectors("item", [[1, 0]] * 3 + [[0, 1], [-1, 0]])
    tables = {"item_embeddings": items, "user_embeddings": vectors("user", [[1, n / 400] for n in range(300)])}
    scores = pd.DataFrame(
        matrix(tables["user_embeddings"]) @ matrix(items).T, tables["user_embeddings"]["user_id"], items["item_id"]
    )
    if scores_from == "candidates":
        tables = {"similarity_embeddings": items, "candidates": scores.stack().rename("score").reset_index()}
    data = fairviz.load(**tables)
    boosts = fairviz.mitigate(data, alpha=0.01, k=1).boosts()
    lists, reranker = lists_of(fairviz.apply(data, boosts)), fairviz.Reranker(boosts, items["item_id"], matrix(items))
    for user, own in scores.iterrows():
        expected = [min(own.index[:3], key=lambda item: hashlib.md5(f"{user}:{item}".encode()).hexdigest())]
        assert lists[user] == expected == reranker.rerank(own.index.tolist(), own, user_id=user)
        assert reranker.recommend([own["i000"], own["i003"]], user_id=user) == expected
    nameless = [reranker.rerank(own.index.tolist(), own)[0] for _, own in scores.iterrows()]
    for firsts in ([each[0] for each in lists.values()], nameless):
        assert pd.Series(firsts).value_counts().between(80, 120).tolist() == [True] * 3


def test_a_request_as_people_send_it():
    ids, items = ["americano", "a", "latte"], np.array([[3, 0], [2, 0], [1, 1]])
    reranker = fairviz.Reranker(pd.DataFrame({"item_id": ids, "boost": 0.0}), ids, items)
    assert reranker.recommend([1, 0], seen="americano") == reranker.recommend([[1, 0]], seen=["americano"]) == ids[1:]
    for repeated in (["a", "a", "latte", "americano"], np.array(["a", "a", "latte", "americano"])):
        assert reranker.rerank(repeated, [9, 8, 2, 1], 2) == ["a", "latte"]
    for spread in (np.nan, -1, 0, np.inf):
        with pytest.raises(fairviz.InputError, match="one positive number"):
            reranker.rerank(ids, [1, 2, 3], spread=spread)
    with pytest.raises(fairviz.InputError, match="one user's vector"):
        reranker.recommend(items)


def test_padded_vectors_fit_a_product_quantiser(movies):
    reranker = reranker_for(fairviz.mitigate(movies, "boost").boosts(), movies.tables)
    users = matrix(movies.tables["user_embeddings"])[:5]
    plain, padded = (reranker.index_vectors(multiple_of=n)[1] for n in (1, 8))
    assert (plain.shape[1], faiss.IndexPQ(padded.shape[1], 8, 4, faiss.METRIC_INNER_PRODUCT).d) == (65, 72)
    assert reranker.query_vectors(users, multiple_of=8) @ padded.T == pytest.approx(
        reranker.query_vectors(users) @ plain.T, abs=1e-4
    )
