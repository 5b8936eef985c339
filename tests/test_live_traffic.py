"""Counts, lists for pages and queries, their weights, and the arms of an A/B test."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from benchmarks.planted_logs import log_of_a_test, paired_vectors, two_armed_log, weekly_log
from fairviz import InputError
from fairviz.fairness.logs import dealing
from fairviz.present.words import findings
from tests.builders import random_tables, write_folder

VECTORS = paired_vectors(20)


def of_log(rows, **reading):
    return fairviz.load(impressions=rows, item_embeddings=VECTORS, **reading)


def as_counts(rows, *keys):
    return rows.groupby(["item_id", *keys], as_index=False).agg(
        impressions=("clicked", "size"), clicks=("clicked", "sum")
    )


@pytest.fixture(scope="module")
def rows():
    log = weekly_log(0, 30_000, 20, halved=True).drop(columns=["user_id", "request_id"])
    return log.assign(clicked=log.index % 9 == 0, random=log.index % 4 == 0)


@pytest.mark.parametrize(
    "settings", [{}, {"k": 3}, {"rank_weight": "log"}, {"since": "2026-02-01"}, {"merit": "clicks"}]
)
def test_a_log_and_its_counts_give_one_audit(rows, settings, tmp_path):
    counts = of_log(as_counts(rows, "timestamp", "position", "random"))
    fairviz.save_analysis(counts, tmp_path / "counts.fairviz")
    whole = fairviz.audit(of_log(rows), alpha=0.01, **settings)
    for data in (counts, tmp_path / "counts.fairviz"):
        found = fairviz.audit(data, alpha=0.01, **settings)
        assert (found.coverage.tolist(), found.shortfall) == (whole.coverage.tolist(), whole.shortfall)
        assert found.verdicts == whole.verdicts


def test_a_log_and_its_counts_give_the_same_periods_and_gate(rows):
    whole, counted = (
        fairviz.compare(of_log(each), every="week", alpha=0.01) for each in (rows, as_counts(rows, "timestamp"))
    )
    assert counted.periods.equals(whole.periods)
    assert not fairviz.gate(counted, fail_if_worse="shortfall")


def test_a_daily_report_is_counted_and_its_click_rates_are_no_merit(run, tmp_path):
    report = pd.DataFrame(
        {"date": "2026-03-02", "item_id": [0, 1], "impressions": ["9,000", "100"], "clicks": [900, 1]}
    )
    folder = write_folder(tmp_path / "data", {"daily_report": report, "item_embeddings": VECTORS})
    found = run("audit", folder, "--alpha", 0.01, "--fail-above-shortfall", 0.5, "--json", code=1)
    assert (found["shortfall"], found["clicks_from"], found["verdicts"]["unknown"]["pairs"]) == (8000, None, 1)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"impressions": [5, -1]}, "no whole number"),
        ({"impressions": [5, None]}, "no whole number"),
        ({"impressions": [5, 2], "clicks": [1, 3]}, "more clicks than impressions in 1 row, as for item '1'"),
        ({"impressions": ["9.000", "12"]}, "--decimal"),
    ],
)
def test_bad_counts_are_named(cells, words):
    with pytest.raises(InputError, match=words):
        of_log(pd.DataFrame({"item_id": [0, 1]} | cells))


def carousel():
    """Each page shows its nearest items by a score that favours long vectors. Items 0 and 1 are copies."""
    items = random_tables(3, 4, 60)["item_embeddings"].set_index("item_id")
    items.iloc[1] = items.iloc[0]
    scores = (items @ items.T).rename_axis(columns="similar_item_id").stack().rename("score").reset_index()
    unit = scores["item_id"].replace("i001", "i000") == scores["similar_item_id"].replace("i001", "i000")
    lists = scores[~unit].sort_values("score", ascending=False).groupby("item_id").head(4)
    return items.reset_index(), lists.assign(rank=lists.groupby("item_id").cumcount() + 1).drop(columns="score"), scores


@pytest.mark.parametrize("method", ["boost-flow", "flow", "gs", "mc"])
@pytest.mark.parametrize("renamed", [{}, {"item_id": "user_id", "similar_item_id": "item_id"}])
def test_no_item_is_offered_on_its_own_page_nor_is_a_copy(method, renamed, tmp_path):
    items, lists, _ = carousel()
    folder = write_folder(tmp_path / "data", {"item_embeddings": items, "carousel": lists.rename(columns=renamed)})
    result = fairviz.mitigate(folder, method, alpha=0.2, lam=4)
    fairviz.save_analysis(result, tmp_path / "a.fairviz")
    new = fairviz.open_analysis(tmp_path / "a.fairviz").runs[0].recommendations().replace("i001", "i000")
    assert not np.array_equal(result.after.lists, result.before.lists)
    assert not (new["item_id"] == new["similar_item_id"]).any()
    assert "pages" in findings.headline(result.before)


def test_served_boosts_keep_an_item_off_its_own_page():
    items, _, scores = carousel()
    data = fairviz.load(item_embeddings=items, candidates=scores)
    served = (
        fairviz.apply(data, fairviz.mitigate(data, alpha=0.2, k=4).boosts()).recommendations().replace("i001", "i000")
    )
    assert (len(served), (served["item_id"] == served["similar_item_id"]).sum()) == (240, 0)


def test_queries_and_their_weights_by_hand(run, tmp_path):
    lists = pd.DataFrame({"query": ["mug", "mug", "cup"], "item_id": [0, 2, 1], "rank": [1, 2, 1]})
    plain = fairviz.audit(fairviz.load(item_embeddings=VECTORS, recommendations=lists), alpha=0.01)
    assert "for one query" in findings.headline(plain)
    traffic = pd.DataFrame({"query": ["mug", "cup"], "weight": [90, 10]})
    for tables in ({"results": lists.merge(traffic)}, {"results": lists, "queries": traffic}):
        folder = write_folder(tmp_path / str(len(tables)), tables | {"item_embeddings": VECTORS})
        assert run("audit", folder, "--alpha", 0.01, "--json")["shortfall"] == (81 - 10) + 81
    with pytest.raises(InputError, match="no number from 0 up for 1 list: 'cup'"):
        fairviz.load(item_embeddings=VECTORS, recommendations=lists, users=traffic.head(1))


def test_a_persons_weight_and_a_weight_for_each_item_are_no_traffic():
    lists = pd.DataFrame({"user_id": ["a", "a", "b"], "item_id": [0, 2, 1], "weight": [0.9, 0.4, 0.7]})
    users = pd.DataFrame({"user_id": ["a", "b"], "weight": [60, 85]})
    assert fairviz.audit(fairviz.load(item_embeddings=VECTORS, recommendations=lists, users=users)).coverage.sum() == 3


def weighted_and_repeated(seed):
    tables = random_tables(seed, 300, 40)
    users = tables["user_embeddings"]["user_id"]
    traffic = pd.DataFrame({"user_id": users, "traffic": np.random.default_rng(seed).integers(0, 6, len(users))})
    copies = pd.DataFrame({"user_id": users.repeat(traffic["traffic"]).to_numpy()}).assign(copy=lambda rows: rows.index)

    def repeated(table):
        rows = copies.merge(table)
        return rows.assign(user_id=rows["user_id"] + "-" + rows.pop("copy").astype(str))

    by_user = {role: repeated(tables[role]) for role in ("user_embeddings", "train", "test")}
    return fairviz.load(**tables, users=traffic), fairviz.load(**tables | by_user)


@pytest.mark.parametrize(("seed", "settings"), [(0, {}), (1, {"rank_weight": "log"}), (2, {"lam": 4})])
def test_whole_weights_equal_repeated_contexts(seed, settings):
    one, other = (fairviz.mitigate(data, "boost", alpha=0.15, k=4, **settings) for data in weighted_and_repeated(seed))
    assert one.before.coverage == pytest.approx(other.before.coverage)
    assert (one.before.shortfall, one.before.accuracy.ndcg) == pytest.approx(
        (other.before.shortfall, other.before.accuracy.ndcg)
    )
    bounds = [run.extras["lower_bound"] for run in (one, other)]
    objectives = [bound / (1 - run.optimality_gap) for bound, run in zip(bounds, (one, other), strict=True)]
    assert max(bounds) <= min(objectives) + 1e-9
    assert one.optimality_gap < 0.15
    assert one.shortfall_reduction == pytest.approx(other.shortfall_reduction, abs=0.03)
    assert one.score_loss == pytest.approx(other.score_loss, rel=0.15)


def test_other_methods_say_that_they_ignore_weights_and_models_are_compared_under_them():
    data, _ = weighted_and_repeated(0)
    result = fairviz.mitigate(data, "gs", alpha=0.15, k=4)
    assert any("ignores the lists' weights" in note for note in result.notes)
    assert fairviz.compare(data, result, alpha=0.15, k=4).after.shortfall == result.after.shortfall


def arms_of(rows, **more):
    return fairviz.compare(of_log(rows), arms="arm", alpha=0.01, **more)


@pytest.mark.parametrize("treated", [0.5, 0.1])
def test_equal_arms_pass_and_an_arm_that_halves_the_lesser_items_fails(treated):
    assert fairviz.gate(arms_of(two_armed_log(0, 200_000, 20, treated)), fail_if_worse="shortfall,clicks")
    worse = arms_of(two_armed_log(0, 200_000, 20, treated, halved=True))
    assert {row["measure"]: row["verdict"] for row in worse.differences} == dict.fromkeys(
        ["shortfall", "clicks", "lesser_clicks"], "worse"
    )
    assert (worse.pairs_opened["other_item_id"].astype(int) % 2 == 1).all()
    assert (len(worse.pairs_opened) > 3, len(worse.pairs_closed)) == (True, 0)


def test_the_baseline_the_clicks_and_shared_users(run, tmp_path):
    rows = two_armed_log(0, 40_000, 20, 0.7).drop(columns="request_id")
    found = arms_of(rows)
    by_arm = rows.groupby("arm")
    clicks = found.differences[1]
    assert (found.baseline, found.users_in_several) == ("control", 0)
    assert [clicks["before"], clicks["after"]] == pytest.approx(
        (by_arm["clicked"].sum() / by_arm["user_id"].nunique()).tolist()
    )
    assert arms_of(rows.replace({"control": "old"})).baseline == "treated"
    leaking = arms_of(rows.assign(arm=rows["arm"].mask(rows.index % 2 == 0, "control")))
    assert f"{by_arm['user_id'].nunique()['treated']} users in more than one arm" in leaking.notes[0]
    with pytest.raises(InputError, match="no column 'bucket'"):
        fairviz.compare(of_log(rows), arms="bucket")

    control = write_folder(
        tmp_path / "control", {"impressions": by_arm.get_group("control"), "item_embeddings": VECTORS}
    )
    treated = write_folder(tmp_path / "treated", {"impressions": by_arm.get_group("treated")})
    assert run("compare", control, treated, "--alpha", 0.01, "--json")["differences"] == [
        pytest.approx(row) for row in found.differences
    ]


def test_dealing_in_many_blocks_loses_no_row_and_no_user(monkeypatch):
    monkeypatch.setattr(dealing, "BLOCK_ROWS", 2048)
    # The second arm first appears in a late block, and some rows name no one.
    rows = two_armed_log(0, 20_000, 20, 0.7).drop(columns="request_id").sort_values("arm", ignore_index=True)
    rows["user_id"] = rows["user_id"].astype("str").mask(rows.index % 7 == 0)
    audit = fairviz.audit(of_log(rows), alpha=0.01)
    log = audit.reach.log
    parts = dealing.dealt(audit.reach, log, log.label("arm"), with_users=True)
    assert list(parts) == ["control", "treated"]
    for name, own in rows.groupby("arm"):
        by_item = own.groupby(own["item_id"].astype("str"))["clicked"].agg(["size", "sum"])
        by_item = by_item.reindex(audit.dataset.item_ids, fill_value=0)
        assert parts[name].totals == pytest.approx(by_item["size"])
        assert parts[name].clicks.sum(axis=1).tolist() == by_item["sum"].tolist()
        assert (parts[name].size, len(parts[name].users)) == (len(own), own["user_id"].nunique())


def test_arms_without_clicks_do_not_pass_a_gate_on_clicks():
    with pytest.raises(InputError, match="clicks cannot be judged"):
        fairviz.gate(arms_of(two_armed_log(0, 40_000, 20, 0.5).drop(columns="clicked")), fail_if_worse="clicks")


def test_the_samples_test_is_read_saved_and_gated(run, tmp_path):
    printed = run(
        "compare", "shop-log", "--arms", "arm", "--fail-if-worse", "shortfall", "--save", tmp_path / "a.fairviz"
    )
    assert "That is clearly better" in printed
    assert "Failed: In “damped”, the clicks" in run(
        "compare", tmp_path / "a.fairviz", "--arms", "arm", "--fail-if-worse", "clicks", code=1
    )


@pytest.mark.slow
def test_a_test_of_the_planned_size_mostly_finds_the_gain():
    shop = fairviz.load("shop-log")
    planned = fairviz.plan(shop, click_loss=0.1)
    served = fairviz.apply(shop, fairviz.mitigate(shop).boosts())
    lists = {"control": fairviz.mitigate(shop, lam=0).recommendations(), "fixed": served.recommendations()}

    def finds(seed):
        log = log_of_a_test(seed, lists, planned.users_for_gain)
        data = fairviz.load(impressions=log, item_embeddings=shop.tables["item_embeddings"])
        return fairviz.compare(data, arms="arm", alpha=0.08).differences[0]["verdict"] == "better"

    assert 12 <= sum(map(finds, range(20))) < 20
    assert planned.days_for_gain <= planned.days_for_clicks < 56
    assert fairviz.plan(shop, click_loss=0.05).days_for_clicks > planned.days_for_clicks
