"""A gate never passes what it did not judge, and merit is read as it was meant."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from benchmarks.planted_logs import MONDAY, paired_vectors, weekly_log
from fairviz import InputError
from fairviz.fairness.similarity import pairs as search
from fairviz.present.charts.style import as_json
from fairviz.present.charts.tradeoffs import trade_off_plot
from fairviz.present.words import over_time
from tests.builders import pairs, random_tables, vectors, with_coverage, write_folder

LAST_WEEK = MONDAY + pd.Timedelta(weeks=5)


@pytest.fixture(scope="module")
def log():
    return weekly_log(0, 60_000, 20).drop(columns="request_id")


def by_week(rows, n_pairs=20):
    data = fairviz.load(impressions=rows, item_embeddings=paired_vectors(n_pairs))
    return fairviz.compare(data, every="week", alpha=0.01)


@pytest.mark.parametrize(
    ("case", "words"), [("unknown", "without a vector"), ("new", "came or went"), ("few", "too few")]
)
def test_a_last_week_that_was_not_judged_does_not_pass(log, case, words):
    assert fairviz.gate(by_week(log), fail_if_worse="shortfall")
    is_last = log["timestamp"] >= LAST_WEEK
    if case == "few":
        timeline = by_week(log[~is_last | (log["user_id"] < 3)])
    else:
        timeline = by_week(log.assign(item_id=log["item_id"] + 40 * is_last), 40 if case == "new" else 20)
    assert timeline.change["verdict"] == "not judged"
    assert "clearly" not in over_time.headline(timeline)
    with pytest.raises(InputError, match=words):
        fairviz.gate(timeline, fail_if_worse="shortfall")


def without_lesser_items(rows, start):
    is_then = rows["timestamp"].between(start, start + pd.Timedelta(days=6))
    return rows[~(is_then & (rows["item_id"] % 2 == 1) & (rows["position"] > 2))]


def test_a_part_week_is_scaled_to_a_whole_one_and_said_to_be_a_part(log):
    timeline = by_week(without_lesser_items(log[log["timestamp"] < LAST_WEEK + pd.Timedelta(days=2)], LAST_WEEK))
    assert timeline.periods["days"].tolist() == [7, 7, 7, 7, 7, 2]
    assert "of which the log has 2 days" in over_time.headline(timeline)
    greater = timeline.pairs_opened[["before", "after"]].sum()
    assert greater["after"] == pytest.approx(greater["before"], rel=0.15)


def test_an_earlier_bad_week_is_named_and_flatters_no_later_one(log):
    timeline = by_week(without_lesser_items(log, MONDAY + pd.Timedelta(weeks=2)))
    assert timeline.periods["is_bad"].tolist() == [False, False, True, False, False, False]
    assert timeline.change["verdict"] == "no clear change"
    assert "2026-01-19" in over_time.details(timeline)[0]


@pytest.mark.slow
def test_a_few_pairs_among_many_items_are_all_found(monkeypatch):
    monkeypatch.setattr(search, "EXACT_ITEMS", 1000)
    random = np.random.default_rng(0)
    items = random.normal(size=(20_000, 64))
    items[:40] = items[40:80] + 0.75 * random.normal(size=(40, 64))
    data = fairviz.load(item_embeddings=vectors("item", items), recommendations=pairs([("u", "i000", 1)], "rank"))
    found = fairviz.audit(data, alpha=0.35)
    assert (found.similar_pairs, found.pair_recall) == (fairviz.audit(data, alpha=0.35, exact=True).similar_pairs, 1)
    assert found.similar_pairs >= 40


def test_dropping_the_losers_from_the_likeness_passes_no_gate():
    tables = random_tables(0, 40, 60)
    shown = fairviz.audit(fairviz.load(**tables), k=2).coverage > 0
    data = fairviz.load(**tables, similarity_embeddings=tables["item_embeddings"][shown])
    audit = fairviz.audit(data, k=2, alpha=0.15)
    assert audit.reach.share_without_vector == 0
    with pytest.raises(InputError, match=r"of the items .* are without a vector"):
        fairviz.gate(audit, fail_above_shortfall=0.89)
    with pytest.raises(InputError, match=r"of the items .* are without a vector"):
        fairviz.gate(fairviz.compare({"one": data, "same": data}, k=2, alpha=0.15), fail_if_worse="shortfall")


def test_a_merit_that_is_todays_reach_is_called_that(run, tmp_path):
    tables = random_tables(0, 200, 40)
    plain = fairviz.audit(fairviz.load(**tables), alpha=0.15, k=4)
    items = pd.DataFrame({"item_id": plain.dataset.item_ids, "views": plain.coverage})
    asked = [write_folder(tmp_path / "data", tables | {"items": items}), "--alpha", 0.15, "--k", 4, "--merit", "views"]
    printed = run("audit", *asked, "--fail-above", 0.1)
    assert "views is all but today's reach" in printed
    assert f"Under the paper's rule, the bias is {plain.bias:.4g}" in printed
    run("report", *asked, "--method", "none", "--out", tmp_path / "report.html")
    assert "about as many people" not in (tmp_path / "report.html").read_text()


def rated(first, second):
    rows = [
        (f"u{user:03d}", item, stars)
        for item, own in (("i000", first), ("i001", second))
        for user, stars in enumerate(own)
    ]
    return with_coverage([0, 1], [300, 30], train=pairs(rows, "rating"))


@pytest.mark.parametrize("code", [0, -1, 99])
def test_a_code_for_not_rated_is_no_rating(code):
    audit = fairviz.audit(rated([9] * 160 + [3] * 40, [9] * 40 + [code] * 200), alpha=0.1)
    assert audit.violations()[["other_merit", "verdict"]].values.tolist() == [[1, "undeserved"]]


@pytest.mark.parametrize("dislike", [0, -1])
def test_a_thumb_down_is_a_rating(dislike):
    assert fairviz.audit(rated([1] * 9, [1, dislike, dislike, dislike]), alpha=0.1).desert.merit.values[1] == 0.25


def test_four_stars_are_a_like_where_lower_ratings_were_left_out():
    data = rated([5] * 100, [4] * 100)
    assert fairviz.audit(data, alpha=0.1).evidence == "demand"
    with pytest.raises(InputError, match="every rating is a like"):
        fairviz.audit(data, alpha=0.1, merit="rating")


def with_column(name, cells, **reading):
    return with_coverage([0, 1], [30, 0], items=pd.DataFrame({"item_id": ["i000", "i001"], name: cells}), **reading)


def test_an_average_of_no_reviews_is_no_evidence_and_a_count_of_none_is():
    assert (
        fairviz.audit(with_column("average_rating", [4.5, 0]), alpha=0.1, merit="average_rating").violating_pairs == 1
    )
    assert fairviz.audit(with_column("sales", [4, 0]), alpha=0.1, merit="sales").violating_pairs == 0


@pytest.mark.parametrize(("mark", "cells"), [(",", ["1.250", "980"]), (".", ["1,250", "980"])])
def test_the_decimal_mark_holds_for_merit_and_is_saved(mark, cells, tmp_path):
    audit = fairviz.audit(with_column("reviews", cells, decimal=mark), alpha=0.1, merit="reviews")
    fairviz.save_analysis(audit, tmp_path / "a.fairviz")
    assert fairviz.audit(fairviz.open_analysis(tmp_path / "a.fairviz")).desert.merit.values.tolist() == [1250, 980]


@pytest.mark.parametrize(("stars", "reviews"), [(["4,56", "3"], 1250), (["4.56", "3"], 1.25)])
def test_decimal_commas_in_one_column_show_that_points_in_another_mark_thousands(stars, reviews):
    items = pd.DataFrame({"item_id": ["i000", "i001"], "stars": stars, "reviews": ["1.250", "980"]})
    audit = fairviz.audit(with_coverage([0, 1], [30, 0], items=items), alpha=0.1, merit="reviews")
    assert audit.desert.merit.values.tolist() == [reviews, 980]


def test_a_merits_name_stays_text_in_a_chart():
    result = fairviz.mitigate(with_column("<i>x", [2, 1]), "boost", alpha=0.1, merit="<i>x")
    chart = trade_off_plot([result], result, full=True)
    assert "\\u003ci\\u003ex" not in as_json(chart)
    assert "lt;i" in as_json(chart)
