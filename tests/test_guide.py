"""The guide to serving, and the recipe for models without vectors, run as they are written."""

import re
import shlex
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairviz
from tests.builders import lists_of, random_tables
from tests.databases import on_duckdb, postgresql

DOCS = Path(__file__).parents[1] / "docs"


def blocks(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.S)


@pytest.fixture(scope="module", params=["DuckDB", "PostgreSQL"])
def by_sql(request):
    (query,) = (code for kind, code in blocks((DOCS / "serving.md").read_text("utf-8")) if kind == "sql")
    with nullcontext(on_duckdb) if request.param == "DuckDB" else postgresql() as database:

        def lists(scores, boosts, train):
            found = database(query, {"scores": scores, "boosts": boosts, "train": train[["user_id", "item_id"]]})
            return found.sort_values("place").groupby("user_id")["item_id"].agg(list).to_dict()

        yield lists


@pytest.mark.parametrize(("fitted_on", "served_from"), [("all", "all"), ("all", "some"), ("some", "some")])
@pytest.mark.slow
def test_the_sql_gives_the_lists_of_apply(by_sql, fitted_on, served_from):
    """With users of very different spreads, blocked items and copies."""
    tables = random_tables(3, 100, 60) | {"rules": pd.DataFrame({"item_id": ["i007", "i020"], "blocked": 1})}
    tables["item_embeddings"].iloc[50:, 1:] = tables["item_embeddings"].iloc[:10, 1:].to_numpy()
    users, items = (tables[f"{kind}_embeddings"].set_index(f"{kind}_id") for kind in ("user", "item"))
    every = (
        pd.DataFrame(np.einsum("ud,id->ui", users, items), users.index, items.index)
        .stack()
        .rename("score")
        .reset_index()
    )
    scores = {"all": every, "some": every[every.groupby("user_id")["score"].rank(ascending=False, method="min") <= 30]}
    data = {"all": fairviz.load(**tables), "some": fairviz.load(**tables, candidates=scores["some"])}
    boosts = fairviz.mitigate(data[fitted_on], alpha=0.15, lam=4).boosts()
    lists = lists_of(fairviz.apply(data[served_from], boosts))
    assert (
        by_sql(scores[served_from], boosts, tables["train"])
        == lists
        != lists_of(fairviz.apply(data[served_from], boosts.assign(boost=0.0)))
    )
    assert lists_of(fairviz.apply(fairviz.load(**tables, candidates=scores[served_from]), boosts)) == lists


@pytest.mark.slow
def test_the_guide_runs_and_its_gate_passes_only_with_the_fix(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, lines = {}, []
    for kind, code in blocks((DOCS / "serving.md").read_text("utf-8")):
        if kind == "csv":
            Path("export/rules.csv").write_text(code)
        elif kind == "python":
            exec(code, names)
        for line in code.splitlines() if kind == "sh" else ():
            run(*shlex.split(line)[1:])
            lines.append(line)
    (fairness,) = (line for line in lines if "--fail-above-shortfall" in line)
    (accuracy,) = (line for line in lines if "--fail-if-worse ndcg" in line)
    run(*shlex.split(fairness.replace("--recommendations lists.csv", ""))[1:], code=1)
    lists = pd.read_csv("lists.csv", dtype=str)
    assert "1" not in set(lists["item_id"])
    at_random = np.random.default_rng(0).permutation(names["items"].index)
    lists.assign(item_id=np.resize(at_random, len(lists))).to_csv("lists.csv", index=False)
    assert "is worse on NDCG" in run(*shlex.split(accuracy)[1:], code=1)


@pytest.mark.slow
def test_ease_is_fixed_through_its_candidates(movies, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = movies.seen.astype(float).toarray()
    # EASE's inverse by way of the users, who are fewer than the items.
    inverse = np.eye(movies.n_items) - seen.T @ np.linalg.solve(seen @ seen.T + 200 * np.eye(movies.n_users), seen)
    scores = np.where(seen > 0, -np.inf, -seen @ (inverse / np.diag(inverse)))
    section = (DOCS / "recipes.md").read_text("utf-8").partition("## EASE")[2]
    exec(
        blocks(section)[0][1],
        {"np": np, "pd": pd, "scores": scores, "user_ids": movies.user_ids, "item_ids": movies.item_ids},
    )
    wide, tables = (
        pd.read_parquet("candidates.parquet"),
        {role: movies.tables[role] for role in ("items", "train", "test")},
    )
    vectors = fairviz.embed(fairviz.load(candidates=wide, **tables), ["title", "genres"])
    narrow = wide[wide.groupby("user_id")["score"].rank(ascending=False) <= 200]
    limited, free = (
        fairviz.mitigate(
            fairviz.load(candidates=each, similarity_embeddings=vectors, **tables),
            "boost",
            lam=1.5,
            max_item_loss=1,
            allow_idle_cuts=True,
        )
        for each in (narrow, wide)
    )
    assert [any("candidates limit" in note for note in each.notes) for each in (limited, free)] == [True, False]
    assert free.shortfall_reduction > limited.shortfall_reduction > 0.2
