"""Does the platform favour its own?"""

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz import InputError
from fairviz.io.synthetic.own_label import with_own_label
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.present.charts.groups import GROUPS_DRAWN, reach_bars
from fairviz.present.words import causes, favouring, groups
from tests.builders import pairs, with_coverage, write_folder

OWN = "seller=Own label"


def shop(boost):
    return with_own_label(synthetic_shop(1000, 400, seed=2), boost)


def advantage(tables, **more):
    return fairviz.groups(fairviz.load(**tables), own=OWN, alpha=0.12, **more).advantage


def searches():
    items = pd.DataFrame(
        [(f"{brand}{query}", f"q{query}", brand) for query in range(80) for brand in ("own", "rival")],
        columns=["item_id", "query", "brand"],
    )
    shown = [(f"q{query}", f"own{query}" if query < 60 else f"rival{query}", 1) for query in range(80)]
    return {"items": items, "recommendations": pd.DataFrame(shown, columns=["query", "item_id", "rank"])}


def test_sixty_searches_against_twenty(run, tmp_path):
    asked = ["groups", write_folder(tmp_path / "data", searches()), "--within", "query", "--own", "brand=own"]
    found = run(*asked, "--json")["advantage"]
    assert found["ratio"] == pytest.approx(3, abs=0.06)
    assert 1.3 < found["low"] < 2.2 < 4 < found["high"]
    assert (found["n_items"], found["n_rivals"], found["n_pairs"]) == (80, 80, 80)
    assert "cannot be judged" in run(*asked, "--fail-if-favoured", code=2)


def test_merit_by_hand_and_an_item_counts_once_however_many_rivals_it_has():
    items = pd.DataFrame({"item_id": ["i000", "i001", "i002"], "brand": ["a", "b", "b"], "sales": [4, 1, 1]})
    data = with_coverage([0, 1, 2], [800, 100, 300], items=items)
    equal, merited = (
        fairviz.groups(data, own="brand=a", alpha=0.1, merit=name).advantage for name in ("none", "sales")
    )
    assert (equal.ratio, merited.ratio) == pytest.approx((4, 1), rel=0.01)
    assert (equal.low, equal.pairs["other_item_id"].tolist()) == (None, ["i001"])


@pytest.mark.parametrize("boost", [0, 0.25, 0.5])
def test_the_scores_show_a_hidden_boost_and_its_size(boost):
    found = advantage(shop(boost))
    assert found.favoured == (boost > 0)
    assert found.witnesses[0].boost == pytest.approx(boost, abs=0.07)


def test_what_the_model_itself_gives_is_reported_as_that():
    tables = synthetic_shop(1000, 400, seed=2)
    own_lists = fairviz.mitigate(fairviz.load(**tables), lam=0).recommendations()
    for served in ({}, {"recommendations": own_lists}):
        found = fairviz.groups(fairviz.load(**tables, **served), own="seller=Seller A", alpha=0.12).advantage
        assert "the model itself gives" in favouring.verdict(found)
        # Without served lists there is no witness, and its place among the others decides.
        assert found.favoured == (False if served else found.stands_out)


def test_an_earlier_model_is_a_witness_and_compare_names_the_winner(run, tmp_path):
    old, new = ({role: table for role, table in shop(boost).items() if role != "user_embeddings"} for boost in (0, 0.6))
    comparison = fairviz.compare(fairviz.load(**old), fairviz.load(**new), alpha=0.12)
    scores, earlier, _ = fairviz.groups(comparison, own=OWN).advantage.witnesses
    assert (bool(scores.why_silent), earlier.finds) == (True, True)
    assert not fairviz.groups(comparison, own="seller=Seller C").advantage.favoured
    printed = run("compare", write_folder(tmp_path / "old", old), write_folder(tmp_path / "new", new), "--alpha", 0.12)
    assert "“Own label” gains most" in printed


def log_of(tables, days, click_rates):
    random = np.random.default_rng(0)
    rows = (
        tables["recommendations"]
        .rename(columns={"rank": "position"})
        .merge(pd.DataFrame({"timestamp": days}), how="cross")
    )
    is_own = rows["item_id"].isin(tables["items"].query("seller == 'Own label'")["item_id"])
    return rows.assign(clicked=random.random(len(rows)) < np.where(is_own, *click_rates) / rows["position"])


@pytest.mark.parametrize(("boost", "click_rates", "expected"), [(0, (0.3, 0.3), False), (0.6, (0.15, 0.3), True)])
def test_a_log_has_all_three_witnesses(boost, click_rates, expected):
    earlier = log_of(shop(0), ["2026-01-01"], (0.3, 0.3))
    later = log_of(shop(boost), ["2026-01-05", "2026-01-09"], click_rates)
    found = advantage(shop(0) | {"impressions": pd.concat([earlier, later]), "recommendations": None})
    assert [(witness.why_silent, witness.finds) for witness in found.witnesses] == [("", expected)] * 3


def test_groups_follow_the_merit_and_name_a_winner():
    coverage = [40] * 10 + [4] * 30
    ids = [f"i{item:03d}" for item in range(40)]
    items = pd.DataFrame({"item_id": ids, "brand": np.repeat(list("abcd"), 10)})
    train = pairs([(f"u{user:03d}", item) for item, n in zip(ids, coverage, strict=True) for user in range(n)])
    data = with_coverage(np.arange(40) % 10 * 9, coverage, items=items, train=train)
    assert "“a” is furthest ahead" in groups.headline(fairviz.groups(data, alpha=0.001))
    by_demand = fairviz.groups(data, alpha=0.001, merit="demand").item_groups
    assert not (by_demand["is_ahead"] | by_demand["stands_out"].notna()).any()


def test_the_winner_is_drawn_though_there_are_more_groups_than_bars():
    names = reach_bars(fairviz.groups("own-label"))["layout"]["yaxis"]["ticktext"]
    assert (len(names), names[-1]) == (GROUPS_DRAWN + 1, "Own label")


def test_the_sample_in_the_causes_the_gate_and_the_report(run, tmp_path):
    assert causes.whole_gap(fairviz.audit("own-label")).split("%")[1].startswith(" of the served slots are not in")
    assert "favoured after the model" in run("groups", "own-label", "--own", OWN, "--fail-if-favoured", code=1)
    run("groups", "own-label", "--own", "seller=Seller C", "--fail-if-favoured")
    run("report", "own-label", "--own", OWN, "--method", "none", "--out", tmp_path / "report.html")
    assert "no legal finding" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("own", "words"), [("seller", "COLUMN=VALUE"), ("brand=x", "no column"), ("seller=own", "'Own label'")]
)
def test_a_group_that_is_not_there(own, words):
    with pytest.raises(InputError, match=words):
        fairviz.groups("own-label", own=own)


def daily_report(own_impressions):
    """Six sellers of ten products, alike on each of 30 days."""
    sellers = ["us", *"abcde"]
    items = pd.DataFrame(
        [(f"{seller}{product}", seller, f"p{product}") for seller in sellers for product in range(10)],
        columns=["item_id", "seller", "product"],
    )
    days = pd.DataFrame({"day": pd.date_range("2026-03-01", periods=30).astype(str)})
    counts = items.assign(impressions=np.where(items["seller"] == "us", own_impressions, 10)).merge(days, how="cross")
    return fairviz.load(items=items, impressions=counts[["item_id", "day", "impressions"]])


@pytest.mark.parametrize(("own_impressions", "passed"), [(100, False), (10, True)])
def test_an_earlier_period_does_not_clear_a_favour_that_is_older_than_the_log(own_impressions, passed):
    found = fairviz.groups(daily_report(own_impressions), own="seller=us", within="product")
    earlier = found.advantage.witnesses[1]
    assert (earlier.why_silent, earlier.finds) == ("", False)
    assert fairviz.gate(found, fail_if_favoured=True).passed == passed


def test_a_favour_in_the_order_alone_is_named():
    rows = [(f"q{query}", f"{seller}{query}", rank) for query in range(99) for rank, seller in enumerate("abc", 1)]
    lists = pd.DataFrame(rows, columns=["query", "item_id", "rank"])
    items = pd.DataFrame({"item_id": lists["item_id"], "seller": lists["item_id"].str[0], "product": lists["query"]})
    found = fairviz.groups(fairviz.load(items=items, recommendations=lists), own="seller=a", within="product").advantage
    assert found.ratio == 1
    # 1 against the mean of 1 / log₂ 3 and 1 / 2.
    assert "where higher places count for more, it gets 1.8 times" in favouring.verdict(found)
