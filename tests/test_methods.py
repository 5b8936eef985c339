"""One contract, run over every method in the registry."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.fairness.changes import effects
from fairviz.methods.registry import methods
from tests.builders import lists_of, pairs, random_data, random_tables, vectors

SETTINGS = {"alpha": 0.15, "k": 4}
pytestmark = pytest.mark.parametrize("method", methods())


def variant(name):
    tables = random_tables(1)
    if name == "vectors":
        return tables
    deep = fairviz.mitigate(fairviz.load(**tables), lam=0, k=9).recommendations()
    if name == "candidates":
        return tables | {"candidates": deep.drop(columns="rank")}
    # Lists in another order than the vectors', one of them short, and an item that has no vector.
    supplied = deep[deep["rank"] <= 5].assign(rank=lambda rows: 6 - rows["rank"]).drop(columns="score").iloc[3:]
    supplied.loc[(supplied["user_id"] == "u005") & (supplied["rank"] == 2), "item_id"] = "stranger"
    if name == "lists alone":
        del tables["user_embeddings"]
    return tables | {"recommendations": supplied}


@pytest.mark.parametrize("name", ["vectors", "lists", "lists alone", "candidates"])
@pytest.mark.usefixtures("short_er")
def test_contract(method, name):
    tables = variant(name)
    data = fairviz.load(**tables)
    original = fairviz.audit(data, **SETTINGS).lists.copy()
    result = fairviz.mitigate(data, method, lam=8, **SETTINGS)
    new = result.recommendations()
    assert np.array_equal(result.before.lists, original)
    assert not np.array_equal(result.after.lists, original)
    assert new.groupby("user_id")["item_id"].nunique().tolist() == (original >= 0).sum(axis=1).tolist()
    assert new.merge(tables["train"]).empty
    assert new.groupby("user_id")["score"].is_monotonic_decreasing.all()
    if name == "vectors":
        scores = result.scores.of(data.user_ids.get_indexer(new["user_id"]), data.item_ids.get_indexer(new["item_id"]))
        assert new["score"].to_numpy() == pytest.approx(scores, abs=1e-5)
    if name == "candidates":
        assert len(new.merge(tables["candidates"], on=["user_id", "item_id"])) == len(new)
    if name.startswith("lists"):
        assert new[new["item_id"] == "stranger"]["user_id"].tolist() == ["u005"]
    assert any("estimated" in note for note in result.notes) == (name == "lists alone")
    recount = fairviz.audit(fairviz.load(**tables | {"recommendations": new}), **SETTINGS)
    assert (recount.violating_pairs, recount.accuracy) == (result.after.violating_pairs, result.after.accuracy)
    assert len(effects.swap_log(result)) > 0
    assert result.user_losses.min() >= 0


@pytest.mark.usefixtures("short_er")
def test_repeats_under_a_seed_whatever_the_test_data_and_row_order(method):
    tables = random_tables(2)
    other = {role: table.sample(frac=1, random_state=0) for role, table in tables.items() if role != "test"}
    first, second = (fairviz.mitigate(fairviz.load(**each), method, seed=3, **SETTINGS) for each in (tables, other))
    pd.testing.assert_frame_equal(first.recommendations(), second.recommendations())
    assert second.accuracy_loss is None


def test_can_be_cancelled_from_its_progress(method):
    data = random_data(1)
    fairviz.mitigate(data, "flow", lam=0, **SETTINGS)

    def cancel(step):
        raise fairviz.Cancelled

    with pytest.raises(fairviz.Cancelled):
        fairviz.mitigate(data, method, progress=cancel, **SETTINGS)


def test_lambda_zero_turns_off_what_lambda_controls(method):
    result = fairviz.mitigate(random_data(1), method, lam=0, **SETTINGS)
    unchanged = np.array_equal(result.before.lists, result.after.lists)
    assert unchanged == (method in ("flow", "boost", "boost-flow", "er"))


@pytest.mark.usefixtures("short_er")
@pytest.mark.slow
def test_a_budget_is_kept(method):
    assert fairviz.mitigate(random_data(1), method, max_score_loss=0.02, **SETTINGS).score_loss <= 0.02


def test_short_lists_stay_short_and_unseen(method):
    data = fairviz.load(
        item_embeddings=vectors("item", [[1, n / 50] for n in range(5)]),
        user_embeddings=vectors("user", [[1, 1], [1, 2], [2, 1], [1, 3]]),
        train=pairs([("u000", f"i00{n}") for n in range(1, 5)] + [("u003", f"i00{n}") for n in range(5)]),
    )
    lists = lists_of(fairviz.mitigate(data, method, lam=16, alpha=0.1, k=3))
    assert lists["u000"] == ["i000"]
    assert "u003" not in lists


def test_no_similar_pair_is_no_error(method, tiny):
    assert fairviz.mitigate(tiny, method, alpha=0.001).bias_reduction is None


def test_lipschitz_works_or_says_why_not(method):
    if methods()[method].why_no_lipschitz:
        with pytest.raises(fairviz.InputError, match="one β for a whole cluster"):
            fairviz.mitigate(random_data(1), method, lipschitz=2, **SETTINGS)
    else:
        result = fairviz.mitigate(random_data(1), method, lam=8, lipschitz=2, **SETTINGS)
        assert result.after.excess_disparity < result.before.excess_disparity
