import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.fairness.audiences import own_pair_table, own_pairs
from tests.builders import random_tables, vectors, write_folder


def with_segments(seed, n_users=90):
    tables = random_tables(seed, n_users)
    segments = np.resize(["a", "b", "a|c", "a"], n_users)
    return tables | {"users": pd.DataFrame({"user_id": tables["user_embeddings"]["user_id"], "segment": segments})}


@pytest.mark.parametrize("audience", [None, "segment=a"])
@pytest.mark.parametrize("has_bias", [False, True])
def test_taste_is_the_correlation_of_standardised_scores(audience, has_bias):
    tables, bias = with_segments(0), np.linspace(-2, 2, 24) * has_bias
    users, items = (tables[role].iloc[:, 1:].to_numpy() for role in ("user_embeddings", "item_embeddings"))
    if has_bias:
        tables["item_embeddings"]["bias"], tables["user_embeddings"]["bias"] = bias, np.arange(90.0)
    scores = (users @ items.T + bias)[tables["users"]["segment"].str.contains("a" if audience else "")]
    standardised = (scores - scores.mean(axis=1, keepdims=True)) / scores.std(axis=1, keepdims=True)
    audit = fairviz.audit(fairviz.load(**tables), alpha=2, likeness="taste", audience=audience)
    expected = 1 - np.corrcoef(standardised.T)[audit.pairs.first, audit.pairs.second]
    assert (audit.similar_pairs, audit.n_users, audit.coverage.sum()) == (276, len(scores), 10 * len(scores))
    assert audit.pairs.distance == pytest.approx(expected, abs=1e-6)


def test_a_pair_that_only_one_audience_takes_for_twins():
    # The two items differ only along a direction that adults ignore, and that divides the children.
    random = np.random.default_rng(0)
    users = np.column_stack(
        [random.normal(1, 1, 80), random.normal(0, 1, 80), np.repeat([0, 1], 40) * random.normal(0, 9, 80)]
    )
    items = [[2, 0, 1], [1.5, 0, -1], [-2, 1, 0], [-1.5, -1, 0]]
    ages = pd.DataFrame({"user_id": [f"u{user:03d}" for user in range(80)], "age": np.repeat(["adult", "child"], 40)})
    data = fairviz.load(item_embeddings=vectors("item", items), user_embeddings=vectors("user", users), users=ages)
    everyone, adults, children = (
        fairviz.audit(data, alpha=0.01, k=1, likeness="taste", audience=name)
        for name in (None, "age=adult", "age=child")
    )
    assert [audit.violating_pairs for audit in (everyone, adults, children)] == [0, 1, 0]
    (row,) = own_pair_table(adults, own_pairs(adults)).to_dict("records")
    assert (row["item_id"], row["other_item_id"], row["other_coverage"]) == ("i000", "i001", 0)
    assert (row["distance_for_all"] > 0.5, row["other_coverage_for_all"]) == (True, everyone.coverage[1])


def test_an_audience_goes_through_every_command(run, tmp_path):
    folder, saved = write_folder(tmp_path / "data", with_segments(1)), tmp_path / "a.fairviz"
    flags = ["--likeness", "taste", "--audience", "segment=a", "--alpha", 0.1]
    found = run(
        "mitigate", folder, *flags, "--method", "boost", "--save", saved, "--out", tmp_path / "new.csv", "--json"
    )
    assert (found["before"]["n_users"], pd.read_csv(tmp_path / "new.csv")["user_id"].nunique()) == (67, 67)
    reopened = fairviz.open_analysis(saved)
    assert (reopened.dataset.n_users, reopened.runs[0].to_dict()) == (90, found)
    assert "for this audience only" in run("audit", saved)
    assert run("measures", folder, *flags, "--json")["QF_ori"] == found["before"]["items_shown"] / 24
    assert (
        run("compare", folder, "--new-recommendations", tmp_path / "new.csv", *flags, "--json")["after"]["bias"]
        == found["after"]["bias"]
    )
    assert run("groups", folder, *flags, "--json")["user_groups"][0]["size"] == 67
    run("report", folder, *flags, "--method", "none", "--out", tmp_path / "report.html")
    assert "--audience segment=a" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("audience", "complaint"),
    [
        ("segment=c", "22 users, too few"),
        ("segment=z", "There are 'a', 'b', 'c'"),
        ("a", "COLUMN=VALUE"),
        ("age=9", "no column 'age'"),
    ],
)
def test_a_bad_audience_is_refused(audience, complaint):
    with pytest.raises(fairviz.InputError, match=complaint):
        fairviz.audit(fairviz.load(**with_segments(0)), likeness="taste", audience=audience)


def test_taste_needs_more_users_than_dimensions():
    with pytest.raises(fairviz.InputError, match="more than 48 users"):
        fairviz.audit(fairviz.load(**random_tables(0, 40, 24, 48)), likeness="taste")
