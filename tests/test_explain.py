"""Why an item is shown as it is: causes, near misses, the price, the ladder and the report's first page."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz import InputError
from tests.builders import pairs, random_tables, vectors, with_coverage


def test_pulp_fiction_against_platoon(run):
    found = run("explain", "movies", 1090, "--against", 296, "--json")
    assert found["causes"] == {"length": 174, "direction": 49.5, "bias": 0, "seen": -54.5}
    assert (found["reach"], found["against"]["reach"], found["gap"]) == (0, 169, 169)
    assert "has seen 237 interactions with the one and 50 with the other" in run(
        "explain", "movies", "platoon", "--against", "pulp fiction"
    )


def test_words_that_fit_several_titles_or_none_are_refused(movies):
    with pytest.raises(InputError, match=r"Several titles fit .* is “Star Wars"):
        fairviz.explain(movies, "star wars")
    with pytest.raises(InputError, match="No item has"):
        fairviz.explain(movies, "zzzz")


def rough_tables(seed):
    """Whole numbers, so that scores tie; with biases, a blocked item and one without a vector."""
    random, tables = np.random.default_rng(seed), random_tables(seed, 30, 12)
    items = vectors("item", random.integers(-2, 3, (12, 3))).assign(bias=random.integers(0, 2, 12) * (seed % 2))
    rules = pd.DataFrame({"item_id": ["i003"], "blocked": [1]})
    return tables | {
        "item_embeddings": items,
        "user_embeddings": vectors("user", random.integers(-2, 3, (30, 3))),
        "rules": rules,
    }


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_the_causes_sum_to_the_gap_and_ranks_are_exact(seed):
    data, k = fairviz.load(**(tables := rough_tables(seed))), 1 + seed
    users, items = (tables[role].iloc[:, 1:4].to_numpy() for role in ("user_embeddings", "item_embeddings"))
    is_open = ~data.seen.toarray() & (np.arange(12) != 3)
    scores = np.where(is_open, users @ items.T + tables["item_embeddings"]["bias"].to_numpy(), -np.inf)
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1) + 1
    for item, rival in np.random.default_rng(seed).permutation(12).reshape(-1, 2):
        for rank_weight in ("log", "flat"):
            found = fairviz.explain(
                data, f"i{item:03d}", against=f"i{rival:03d}", k=k, alpha=0.5, rank_weight=rank_weight
            ).to_dict()
            assert sum(found["causes"].values()) == pytest.approx(found["gap"], abs=1e-6)
        own = ranks[is_open[:, item], item]
        assert (found["best_rank"], found["just_below"]) == (min(own, default=None), ((own > k) & (own <= 2 * k)).sum())


@pytest.mark.parametrize(
    ("rival", "bias", "seen", "cause"),
    [
        ((2, 0), 0, [], "length"),
        ((1, 0), 1, [], "bias"),
        ((1, 0), 0, ["u000"], "seen"),
        ((0.8, 0.6), 0, [], "direction"),
    ],
)
def test_one_difference_is_the_one_cause(rival, bias, seen, cause):
    items = vectors("item", [(1, 0), rival]).assign(bias=[0, bias])
    train = pairs([(user, "i000") for user in seen] + [("u001", "i000"), ("u001", "i001")])
    data = fairviz.load(item_embeddings=items, user_embeddings=vectors("user", [(1, 1), (1, 1)]), train=train)
    assert {
        name: value for name, value in fairviz.explain(data, "i000", against="i001", k=1).causes.items() if value
    } == {cause: 1}


def test_the_whole_gap_on_movies_is_nearly_all_length(movies):
    assert fairviz.audit(movies).causes == pytest.approx(
        {"length": 0.99, "direction": 0.28, "bias": 0, "seen": -0.27}, abs=0.06
    )


@pytest.mark.slow
@pytest.mark.parametrize("n_lists", [5, 60, 169])
def test_the_price_is_that_of_a_real_run_with_the_rule(movies, n_lists):
    found = fairviz.explain(movies, 1090, against=296)
    real = fairviz.mitigate(found.with_rule(n_lists), "boost", lam=0, keep_closest=0)
    assert real.after.coverage[found.item] == n_lists
    price = found.price.set_index("lists")["standardised_loss"][n_lists]
    # Boost stops within 1% of the optimum, and proves a bound on it.
    assert real.extras["lower_bound"] - 1e-7 <= price <= real.standardised_loss + 1e-7 <= 1.01 * price


def test_scores_that_are_not_the_models_are_not_explained():
    found = fairviz.explain(with_coverage([0, 1], [9, 1]), "i001", alpha=0.1).to_dict()
    assert (found["gap"], found["causes"], found["price"], found["best_rank"], found["just_below"]) == (
        8,
        None,
        [],
        1,
        None,
    )
    assert "scores are not known" in found["notes"][0]
    candidates = pairs([(user, item, score) for user in "ab" for item, score in (("i000", 2), ("i001", 1))], "score")
    data = fairviz.load(item_embeddings=vectors("item", [(1, 0), (1, 0.1)]), candidates=candidates)
    found = fairviz.explain(data, "i001", alpha=0.1, k=1).to_dict()
    assert (found["causes"], found["best_rank"], found["just_below"], found["price"][0]["lists"]) == (None, 2, 2, 1)
    assert "A log does not say why" in fairviz.explain("shop-log", "p001").notes[0]


def test_what_supplied_lists_add_is_a_cause_of_its_own(tiny):
    found = fairviz.explain(tiny, "americano", against="espresso").to_dict()
    assert found["causes"]["reranking"] != 0
    assert sum(found["causes"].values()) == pytest.approx(found["gap"])


def test_the_ladder_rises_past_alpha_and_duplicates_stand_apart():
    titles = pd.DataFrame(
        {"item_id": [f"i{n:03d}" for n in range(6)], "title": ["Red Mug", "N/A", "red mug!", "N/A", "Desk", "Lamp"]}
    )
    found = fairviz.alike(with_coverage([0, 1, 50, 60, 120, 150], [1, 1, 7, 1, 1, 1], items=titles), alpha=0.01)
    assert found.ladder["distance"].is_monotonic_increasing
    assert found.ladder["distance"].iloc[0] < 0.01 < found.ladder["distance"].iloc[-1]
    assert found.duplicates[["item_id", "other_item_id", "same"]].to_numpy().tolist() == [["i002", "i000", "title"]]


def test_a_report_takes_a_title_and_an_example_and_leaves_out_empty_charts(run, tmp_path):
    run(
        "report",
        "movies",
        "--method",
        "none",
        "--title",
        "<i>Q4</i>",
        "--example",
        "platoon",
        "--out",
        tmp_path / "r.html",
    )
    first_page = (tmp_path / "r.html").read_text().partition('id="appendix"')[0]
    assert "<h1>&lt;i&gt;Q4&lt;/i&gt;</h1>" in first_page
    assert '<p class="finding">“Platoon (1986)” is shown to no one' in first_page
    assert '"waterfall"' in first_page
    run("report", "tiny", "--alpha", 0.001, "--out", tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text().count('<div class="chart">') == 1


def test_look_alikes_come_furthest_ahead_first_also_for_the_best_shown():
    found = fairviz.explain(with_coverage([0, 1, 2, 3], [9, 2, 7, 4]), "i000", alpha=0.1)
    assert found.look_alikes["reach"].tolist() == [7, 4, 2]


def test_a_blocked_item_is_not_said_to_lack_look_alikes(run, tmp_path):
    (tmp_path / "rules.csv").write_text("item_id,blocked\nespresso,1\n")
    assert "The rules block it, so it is in no pair" in run(
        "explain", "tiny", "espresso", "--rules", tmp_path / "rules.csv"
    )
