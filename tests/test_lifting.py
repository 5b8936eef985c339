"""The default fix cuts no item idly, tries new listings out, and gives a cloner nothing. All of it can be served."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.core.arrays import listed_in, slots
from fairviz.core.table import vector_table
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.methods.boost.handover import within_bounds
from fairviz.methods.boost.trials import ahead_of_stand_ins
from fairviz.present.words import verdicts
from tests.builders import random_tables, write_folder
from tests.test_limits import rules

ALPHA = 0.1


def shop(n_clones=0, *, bought=False, scale=0.0):
    """With copies of its most shown item, whose model vectors are that one's times `scale`."""
    tables = synthetic_shop(400, 150, seed=1)
    tables = {role: tables[role] for role in ("item_embeddings", "user_embeddings", "train", "test")}
    vectors = tables["item_embeddings"]
    hit = vectors.set_index("item_id").loc[[hit_of(tables)] * n_clones]
    ids = [f"clone{n}" for n in range(n_clones)]
    items = pd.DataFrame({"item_id": [*vectors["item_id"], *ids], "seller": [*vectors["item_id"], *["c"] * n_clones]})
    items.loc[:1, "seller"] = "first"
    tables["items"] = items
    tables["similarity_embeddings"] = pd.concat([vectors, hit.assign(item_id=ids)], ignore_index=True)
    tables["item_embeddings"] = pd.concat([vectors, (hit * scale).assign(item_id=ids)], ignore_index=True)
    if bought:
        purchases = pd.DataFrame({"user_id": tables["train"]["user_id"].iloc[0], "item_id": ids})
        tables["train"] = pd.concat([tables["train"], purchases], ignore_index=True)
    return tables


def hit_of(tables):
    audit = fairviz.audit(fairviz.load(**tables), alpha=0)
    return audit.dataset.item_ids[audit.coverage.argmax()]


def idle_cuts(result):
    """Slowly, from the definition."""
    before, after = result.before.coverage, result.after.coverage
    more, less = result.before.sides(np.flatnonzero(result.before.violating))
    cuts = {item: max(before[item] - after[item], 0) for item in more}
    lifts = {item: np.maximum(after - before, 0)[less[more == item]].sum() for item in cuts}
    return sum(max(cuts[item] - lifts[item], 0) for item in cuts) / sum(cuts.values())


@pytest.mark.parametrize("options", [{}, {"lam": 8}, {"merit": "demand"}, {"method": "boost", "rank_weight": "log"}])
def test_no_item_loses_more_than_its_lesser_look_alikes_gain(options):
    result = fairviz.mitigate(fairviz.load(**shop()), alpha=ALPHA, **options)
    assert result.shortfall_reduction > 0.2
    assert result.idle_cut_share == pytest.approx(idle_cuts(result)) == pytest.approx(0)


@pytest.mark.parametrize("options", [{"allow_idle_cuts": True}, {"method": "mc"}])
def test_idle_cuts_are_reported_and_the_largest_loser_is_named_with_its_pair(options):
    result = fairviz.mitigate(fairviz.load(**shop()), alpha=0.03, **options)
    assert result.to_dict()["idle_cut_share"] == pytest.approx(idle_cuts(result))
    assert result.idle_cut_share > 0.05
    assert "The largest loser is" in " ".join(verdicts.warnings(result))
    assert any(loser["cut_for"] for loser in result.largest_losers)


def test_a_missed_bound_takes_back_only_the_swap_that_upsets_no_other():
    before = np.array([[0], [1], [2], [3]])
    after = np.array([[4], [4], [4], [0]])
    high = np.array([1, 1, 1, 1, 2])
    # Item 4 is in one list too many. Giving the first user item 0 back would undo the last user's swap too.
    assert within_bounds(after, before, np.zeros(5, int), high).ravel().tolist() == [4, 1, 4, 0]


@pytest.mark.parametrize("seed", range(5))
def test_taking_swaps_back_ends_within_the_bounds(seed):
    random = np.random.default_rng(seed)
    before, after = (random.random((200, 40)).argsort(axis=1)[:, :3] for _ in range(2))
    coverage = np.bincount(before.ravel())
    low, high = coverage - random.integers(3, 9, 40), coverage + random.integers(3, 9, 40)
    found = within_bounds(after, before, low, high)
    reach = np.bincount(found.ravel())
    is_kept = (found == after).all(axis=1)
    assert ((low <= reach) & (reach <= high)).all()
    assert (found[~is_kept] == before[~is_kept]).all()
    assert 0.5 < is_kept.mean() < 1


def clones_and_hit(n_clones, **how):
    """The fix, and the reach of the clones and of the hit, in its lists and as served."""
    data = fairviz.load(**shop(n_clones, **how))
    result = fairviz.mitigate(data, alpha=1e-6)
    is_clone = data.item_ids.str.startswith("clone")
    hit = data.item_ids.get_loc(hit_of(shop()))
    found = []
    for lists in (result.after.lists, fairviz.apply(data, result.boosts()).lists):
        n_copies, n_before = ((is_clone[each] | (each == hit)).sum(axis=1) for each in (lists, result.before.lists))
        assert (n_copies <= np.maximum(n_before, 1)).all()
        found.append((is_clone[lists].sum(), (lists == hit).sum() / result.before.coverage[hit]))
    return found


def test_a_clone_gets_a_trial_ten_get_no_more_and_the_hit_keeps_its_lists():
    for (one, kept), (ten, kept_from_ten) in zip(clones_and_hit(1), clones_and_hit(10), strict=True):
        assert min(kept, kept_from_ten) >= 0.95
        assert one > 5
        assert 0.6 * one <= ten <= 1.1 * one


@pytest.mark.parametrize("is_lifted", [True, False])
def test_copies_that_the_fix_lifted_outbid_their_stand_in_when_served(is_lifted):
    data = fairviz.load(**shop(10))
    result = fairviz.mitigate(data, alpha=1e-6)
    problem = result.maker.problem_in(result.before)
    hit = data.item_ids.get_loc(hit_of(shop()))
    boosts = np.where(np.arange(data.n_items) == hit, 0.07, 0)
    lists = result.after.lists if is_lifted else result.before.lists
    served = ahead_of_stand_ins(problem, SimpleNamespace(boosts=boosts, lists=lists)) - problem.discounts
    assert (served[data.item_ids.str.startswith("clone")] > served[hit]).tolist() == [is_lifted] * 10


def test_one_sellers_ten_copies_are_owed_what_one_is():
    gains = []
    for n_clones in (1, 10):
        data = fairviz.load(**shop(n_clones, bought=True, scale=0.5))
        result = fairviz.mitigate(data, alpha=1e-6)
        gains.append((result.after.coverage - result.before.coverage)[data.item_ids.str.startswith("clone")].sum())
    assert 0 < gains[1] == pytest.approx(gains[0], rel=0.2)


def test_a_listed_item_without_any_vector_of_the_models_is_tried_too():
    tables = shop(1)
    tables["item_embeddings"] = tables["item_embeddings"].iloc[:-1]
    lists = fairviz.mitigate(fairviz.load(**shop()), lam=0).recommendations()[["user_id", "item_id", "rank"]]
    lists.loc[9, "item_id"] = "clone0"
    result = fairviz.mitigate(fairviz.load(**tables, recommendations=lists), alpha=1e-6)
    assert (result.recommendations()["item_id"] == "clone0").sum() > 5


def with_new_items_and_copies():
    tables = shop(3)
    vectors = tables["item_embeddings"].set_index("item_id")
    content = tables["similarity_embeddings"].set_index("item_id")
    content.iloc[1:60:2] = content.iloc[0:60:2].to_numpy()
    vectors.iloc[60:150:4] = 0
    tables |= {"item_embeddings": vectors.reset_index(), "similarity_embeddings": content.reset_index()}
    return tables, vectors


@pytest.mark.parametrize("with_rules", [False, True])
def test_apply_and_the_reranker_serve_stand_ins_and_copies_alike(with_rules, tmp_path):
    tables, vectors = with_new_items_and_copies()
    if with_rules:
        tables["rules"] = pd.DataFrame({"item_id": vectors.index[:8], "pinned": [1, 0] * 4, "blocked": [0] * 7 + [1]})
    data = fairviz.load(**tables)
    result = fairviz.mitigate(data, alpha=0.2, lam=2)
    result.boosts().to_csv(tmp_path / "boosts.csv", index=False)
    served = fairviz.apply(data, tmp_path / "boosts.csv").recommendations()
    assert served["item_id"].isin(vectors.index[60:150:4]).sum() > 20
    lists = served.groupby("user_id")["item_id"].agg(list)
    users = tables["user_embeddings"].set_index("user_id")
    seen = tables["train"].groupby("user_id")["item_id"].agg(list)
    reranker = fairviz.Reranker(tmp_path / "boosts.csv", vectors.index, vectors)
    for user_id in lists.index[:150]:
        assert reranker.recommend(users.loc[user_id], seen=seen.get(user_id, []), user_id=user_id) == lists[user_id]

    scores = (users @ vectors.T).stack().rename("score").reset_index()
    by_candidates = fairviz.load(candidates=scores, **{role: tables[role] for role in tables if "embed" not in role})
    again = fairviz.apply(by_candidates, tmp_path / "boosts.csv").recommendations()
    assert (again["item_id"] == served["item_id"]).mean() > 0.999

    ids, indexed = reranker.index_vectors()
    row = result.boosts().query("stand_in_item_id != ''").iloc[0]
    assert indexed[list(ids).index(row.item_id)] == pytest.approx([*vectors.loc[row.stand_in_item_id], row.boost])


@pytest.mark.parametrize("options", [{}, {"method": "boost", "rank_weight": "log"}, {"max_user_loss": 0.2}])
def test_no_copy_is_added_to_a_list_that_holds_one(options):
    result = fairviz.mitigate(fairviz.load(**with_new_items_and_copies()[0]), alpha=0.2, lam=4, **options)
    pairs = result.before.pairs.within(0)
    copies = {*zip(pairs.first, pairs.second, strict=True), *zip(pairs.second, pairs.first, strict=True)}
    new, old = result.after.lists, result.before.lists
    added = list(zip(*slots(np.where(listed_in(new, old), -1, new)), strict=True))
    assert any(item in pairs.second for _, item in added)
    assert not [item for user, item in added if any((item, other) in copies for other in new[user])]


def test_new_listings_are_tried_on_candidates_too():
    tables, vectors = with_new_items_and_copies()
    scores = (tables["user_embeddings"].set_index("user_id") @ vectors.T).stack().rename("score").reset_index()
    best = scores.sort_values("score").groupby("user_id").tail(40)
    is_new = tables["train"]["item_id"].isin(vectors.index[60:150:4])
    data = fairviz.load(
        candidates=best, similarity_embeddings=tables["similarity_embeddings"], train=tables["train"][~is_new]
    )
    result = fairviz.mitigate(data, alpha=0.2)
    for lists in (result.recommendations(), fairviz.apply(data, result.boosts()).recommendations()):
        assert lists["item_id"].isin(vectors.index[60:150:4]).sum() > 20


def test_with_lists_alone_a_list_gains_only_look_alikes_of_its_own_items():
    tables = shop()
    lists = fairviz.mitigate(fairviz.load(**tables), lam=0, k=5).recommendations()
    data = fairviz.load(recommendations=lists, item_embeddings=tables["item_embeddings"])

    def strangers(**options):
        result = fairviz.mitigate(data, alpha=0.03, lam=4, **options)
        alike = {*zip(result.before.pairs.first, result.before.pairs.second, strict=True)}
        new, old = result.after.lists, result.before.lists
        added = list(zip(*slots(np.where(listed_in(new, old), -1, new)), strict=True))
        assert added
        return sum(not any(tuple(sorted((item, own))) in alike for own in old[user]) for user, item in added)

    assert strangers() == 0 < strangers(allow_idle_cuts=True)


def test_apply_says_when_boosts_have_gone_stale(run, tmp_path):
    tables = shop()
    folder = write_folder(tmp_path / "fit", tables)
    run("mitigate", folder, "--alpha", ALPHA, "--lambda", 4, "--boosts-out", tmp_path / "b.csv")
    flags = ["--boosts", tmp_path / "b.csv", "--out", tmp_path / "lists.csv"]
    fresh = run("apply", folder, *flags, "--json")["effect"]
    assert fresh["shortfall_reduction"] == pytest.approx(fresh["shortfall_reduction_at_fit"])
    assert not fresh["is_stale"]
    vectors = tables["item_embeddings"]
    shuffled = vector_table("item_id", vectors["item_id"], vectors.iloc[::-1, 1:].to_numpy())
    later = write_folder(tmp_path / "later", tables | {"item_embeddings": shuffled})
    assert "They have gone stale" in run("apply", later, *flags)


def test_half_is_a_limit_like_any_other_once_it_is_given():
    tables = random_tables(1)
    top = int(fairviz.audit(fairviz.load(**tables), k=4).coverage.argmax())
    data = fairviz.load(**tables, rules=rules(max_reach={top: 2}))
    with pytest.raises(fairviz.InputError, match="--max-item-loss keeps more reach than max_reach allows"):
        fairviz.mitigate(data, alpha=0.15, k=4, max_item_loss=0.5)


def test_the_simulation_plays_the_served_table_and_refits_it_when_told(monkeypatch):
    from fairviz.simulation import loop

    fits = []
    fit = loop.run_mitigation
    monkeypatch.setattr(loop, "run_mitigation", lambda *given: fits.append(fit(*given)) or fits[-1])
    options = {"rounds": 4, "seeds": 1, "twins": 3, "twin_history": 0, "refit_every": 3, "alpha": ALPHA}
    result = fairviz.simulate(fairviz.load(**shop()), policies="none,boost", **options)
    assert len(fits) == 2
    assert (
        result.runs["boost", 0][0].lists.tolist()
        == fairviz.apply(fits[0].before.dataset, fits[0].boosts()).lists.tolist()
    )
    shares = result.curves.query("round == 1").set_index("policy")["twin_share"]
    assert shares["none"] == 0 < shares["boost"]
    clicks = result.to_dict()["policies"][1]["clicks"]
    assert clicks["low"] < clicks["change"] < clicks["high"]
