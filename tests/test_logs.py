"""Audits of logs: reach, merit from clicks, and periods."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from benchmarks.planted_logs import WEIGHTS, judged, paired_vectors, trapped_log, weekly_log
from fairviz import InputError
from tests.builders import pairs, random_tables


def load(log, n_pairs, **more):
    return fairviz.load(impressions=log, item_embeddings=paired_vectors(n_pairs), **more)


def test_a_log_of_the_lists_gives_the_figures_of_the_lists():
    tables = random_tables(0) | {
        "users": pairs([(f"u{n:03d}", "ab"[n < 35]) for n in range(40)]).set_axis(["user_id", "kind"], axis=1)
    }
    lists = fairviz.mitigate(fairviz.load(**tables), "flow", lam=0, k=3).recommendations()
    data = fairviz.load(**tables, impressions=lists[["user_id", "item_id", "rank"]])
    for settings in ({}, {"rank_weight": "log"}, {"audience": "kind=b"}):
        logged, listed = (fairviz.audit(data, alpha=0.2, k=3, reach=reach, **settings) for reach in (None, "lists"))
        assert logged.reach.log and logged.shortfall == pytest.approx(listed.shortfall)
        assert (logged.violating_pairs, logged.chance_bias) == (listed.violating_pairs, listed.chance_bias)
    of_log, of_lists = fairviz.measures(data).values, fairviz.measures(data, k=3, reach="lists").values
    assert of_log == pytest.approx({key: of_lists[key] for key in of_log})


def test_what_a_log_cannot_give_is_named(run, tmp_path):
    pd.DataFrame({"item_id": [0] * 9 + [1]}).to_csv(tmp_path / "impressions.csv", index=False)
    paired_vectors(2).to_csv(tmp_path / "item_embeddings.csv", index=False)
    found = run("audit", tmp_path, "--alpha", 0.01, "--json")
    assert (found["shortfall"], found["k"], found["n_users"], found["accuracy"]) == (7.1, None, None, None)
    assert "shown 9 times, but its look-alike “1” once" in run(
        "audit", tmp_path, "--alpha", 0.01, "--fail-above", 0.1, code=1
    )
    assert run("measures", tmp_path, "--json")["reasons"]["Gini-w_ori"] == "The log has no position."
    assert "no accuracy" in run("groups", tmp_path)
    run("report", tmp_path, "--out", tmp_path / "r.html")
    for command, words in (
        (["mitigate"], "no model"),
        (["audit", "--merit", "clicks"], "no clicked column"),
        (["compare", "--every", "day"], "no timestamp column"),
    ):
        assert words in run(*command, tmp_path, code=2)
    assert "has no impressions" in run("audit", "tiny", "--from", "2026-01-01", code=2)


def test_a_pair_is_judged_only_while_both_were_on_offer():
    days = [(0, 1)] * 90 + [(0, 8)] * 10 + [(1, 8)] * 30 + [(2, 1)] * 5 + [(3, 8)] * 50
    log = pd.DataFrame([(item, f"2026-01-0{day} 12:00") for item, day in days], columns=["item_id", "timestamp"])
    items = pd.DataFrame(
        {
            "item_id": range(4),
            "available_from": ["", "2026-01-08", "", "2026-01-08"],
            "available_until": ["", "", "2026-01-07", ""],
        }
    )
    audit = fairviz.audit(load(log, 2, items=items), alpha=0.01)
    assert (audit.similar_pairs, audit.shortfall, audit.coverage.tolist()) == (1, 17, [100, 30, 5, 50])
    assert audit.violations().iloc[0][["item_id", "coverage", "other_coverage"]].tolist() == ["1", 30, 10]
    assert [(each["item_id"], each["due"]) for each in audit.most_due] == [("0", 17)]


@pytest.mark.slow
@pytest.mark.parametrize(("at_random", "basis"), [(0.15, "random"), (0, "users")])
def test_position_and_targeting_do_not_fool_the_verdicts(at_random, basis):
    log, merits = trapped_log(1, 400_000, 60, 1000, at_random)
    audit = fairviz.audit(load(log, 60), alpha=0.01)
    false, found = judged(audit.violations(), merits)
    assert (false <= 0.05, found >= 0.85, audit.to_dict()["clicks_from"]) == (True, True, basis)
    assert audit.to_dict()["position_weights"] == pytest.approx(WEIGHTS, abs=0.06)
    rates = log.groupby(log["item_id"].astype(str))["clicked"].mean().rename("rate").reset_index()
    by_rate = fairviz.audit(load(log, 60, items=rates), alpha=0.01, merit="rate").violations()
    assert judged(by_rate, merits)[0] > 0.05, "The traps must fool a raw click rate."


def test_propensities_undo_targeting_unless_an_item_was_never_tried():
    random, n = np.random.default_rng(0), 60_000
    is_keen = random.random(n) < 0.2
    chance = np.where(is_keen, 0.6, 0.02)
    is_lesser = random.random(n) < chance
    clicked = random.random(n) < np.where(is_keen, 0.5, 0.05) * np.where(is_lesser, 0.1, 1)
    log = pd.DataFrame(
        {"item_id": is_lesser * 1, "clicked": clicked, "propensity": np.where(is_lesser, chance, 1 - chance)}
    )
    assert fairviz.audit(load(log, 1), alpha=0.01).violations()["verdict"].tolist() == ["deserved"]
    for unsound in (log.assign(propensity=1.0), log.drop(columns="propensity")):
        assert fairviz.audit(load(unsound, 1), alpha=0.01).violations()["verdict"].tolist() == ["unknown"]


def test_places_that_never_vary_decide_nothing():
    random, users = np.random.default_rng(0), np.arange(6000) % 300
    top = pd.DataFrame({"user_id": users, "item_id": 0, "position": 1, "clicked": random.random(6000) < 0.3})
    low = pd.DataFrame({"user_id": users[:1500], "item_id": 1, "position": 9, "clicked": random.random(1500) < 0.04})
    audit = fairviz.audit(load(pd.concat([top, low], ignore_index=True), 1), alpha=0.01)
    assert audit.violations()["verdict"].tolist() == ["unknown"]


def test_the_experiment_that_is_asked_for_settles_the_pair():
    def log(n_more, n_less, n_random):
        items = np.repeat([0, 1, 0, 1], [n_more, n_less, n_random, n_random])
        return pd.DataFrame(
            {
                "item_id": items,
                "random": np.arange(len(items)) >= n_more + n_less,
                "clicked": np.arange(len(items)) % 10 == 0,
            }
        )

    [needed] = fairviz.audit(load(log(20_000, 8000, 30), 1), alpha=0.01).experiment()["random_impressions_each"]
    assert 100 < needed < 500
    assert fairviz.audit(load(log(20_000, 8000, needed), 1), alpha=0.01).violations()["verdict"].tolist() == [
        "undeserved"
    ]


def is_alarm(log, **more):
    return fairviz.compare(load(log, 50, **more), every="week", alpha=0.01).change["verdict"] == "worse"


@pytest.mark.slow
@pytest.mark.parametrize("how", [{"quiet": "request_id"}, {"quiet": "user_id", "other_users": True}])
def test_a_quiet_week_and_other_users_are_no_alarm(how):
    assert sum(is_alarm(weekly_log(seed, 40_000, 50, **how)) for seed in range(12)) <= 1


def test_a_newly_listed_item_is_no_alarm():
    log = weekly_log(0, 100_000, 50)
    log = log[(log["item_id"] % 10 > 1) | (log["timestamp"] >= "2026-02-09")]
    log = log[(log["item_id"] % 10 != 1) | (log["timestamp"] >= "2026-02-15")]
    items = pd.DataFrame({"item_id": range(100), "available_from": ["2026-02-09", "2026-02-15", *[""] * 8] * 10})
    assert not is_alarm(log)
    assert not is_alarm(log, items=items)


def test_the_gate_catches_a_week_in_which_the_lesser_items_were_halved(run, tmp_path):
    paired_vectors(50).to_parquet(tmp_path / "item_embeddings.parquet")
    weekly_log(0, 100_000, 50, halved=True).to_parquet(tmp_path / "impressions.parquet", index=False)
    gate = "compare", tmp_path, "--alpha", 0.01, "--every", "week", "--fail-if-worse", "shortfall"
    found = run(*gate, "--json", code=1)
    assert [row["start"] for row in found["periods"]][::5] == ["2026-01-05", "2026-02-09"]
    assert all(int(pair["other_item_id"]) % 2 for pair in found["pairs_opened"])
    assert "Chance could explain that" in run(*gate, "--until", "2026-02-08")
    with pytest.raises(InputError, match="a comparison takes two"):
        fairviz.compare(tmp_path, every="month", alpha=0.01, until="2026-01-31")


@pytest.mark.slow
def test_the_samples_bad_week_is_found_and_its_clicks_guide_boost():
    data = fairviz.load("shop-log")
    assert fairviz.compare(data, every="week").change["verdict"] == "worse"
    assert fairviz.compare(data, every="week", until="2026-02-22").change["verdict"] == "no clear change"
    plain, guided = (fairviz.mitigate(data, "boost", merit=merit) for merit in ("none", "clicks"))
    assert 0 < guided.after.shortfall < guided.before.shortfall < plain.before.shortfall
    assert not guided.before.reach.log
