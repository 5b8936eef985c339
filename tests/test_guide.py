"""The guide to serving, and the recipe for models without vectors, run as they are written."""

import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import fairviz
from tests.builders import lists_of

DOCS = Path(__file__).parents[1] / "docs"


def blocks(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.S)


class StandardDeviation(list):
    """SQLite lacks STDDEV_POP."""

    step = list.append

    def finalize(self):
        return float(np.std(self))


def by_sql(scores, boosts):
    (query,) = (code for kind, code in blocks((DOCS / "serving.md").read_text("utf-8")) if kind == "sql")
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_aggregate("STDDEV_POP", 1, StandardDeviation)
        scores.to_sql("scores", database)
        boosts.to_sql("boosts", database)
        return pd.read_sql(query, database).sort_values("place").groupby("user_id")["item_id"].agg(list).to_dict()


def test_the_guide_runs_and_its_gate_passes_only_with_the_fix(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in blocks((DOCS / "serving.md").read_text("utf-8")):
        if kind == "csv":
            Path("export/rules.csv").write_text(code)
        elif kind == "python":
            exec(code, names)
        for line in code.splitlines() if kind == "sh" else ():
            run(*shlex.split(line)[1:])
            gate = line
    run(*shlex.split(gate.replace("--recommendations lists.csv", ""))[1:], code=1)
    assert "1" not in set(pd.read_csv("lists.csv", dtype=str)["item_id"])
    scores = (
        (names["users"].iloc[:20] @ names["items"].T)
        .rename_axis(columns="item_id")
        .stack()
        .rename("score")
        .reset_index()
    )
    boosts = pd.read_csv("boosts.csv", dtype={"item_id": str})
    assert by_sql(scores, boosts) == lists_of(fairviz.apply(fairviz.load(candidates=scores), boosts))


def test_ease_is_fixed_and_served_through_its_candidates(movies, tmp_path, monkeypatch):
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
        fairviz.mitigate(fairviz.load(candidates=each, similarity_embeddings=vectors, **tables), "boost", lam=1.5)
        for each in (narrow, wide)
    )
    assert [any("candidates limit" in note for note in each.notes) for each in (limited, free)] == [True, False]
    assert free.shortfall_reduction > limited.shortfall_reduction > 0.2
    few = narrow[narrow["user_id"].isin(movies.user_ids[:50])]
    assert by_sql(few, limited.boosts()) == lists_of(fairviz.apply(fairviz.load(candidates=few), limited.boosts()))
