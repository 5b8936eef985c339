"""Served boosts, rank weights, rules and content vectors: `python -m benchmarks.serving FOLDER [speed|effect]`."""

import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pandas as pd

import fairviz
from benchmarks.measuring import Table, fastest, fresh_run, timed
from fairviz.core.lists import score_factors
from fairviz.io.writing import write_table
from fairviz.methods.served import as_served

ALPHA = 0.24
CANDIDATES = 500


def microseconds(*works: Callable[[], object]) -> list[float]:
    """In turns, so that a busy moment hits all alike."""
    return np.min([[timeit.timeit(work, number=200) * 5e3 for work in works] for _ in range(30)], axis=0).tolist()


def one_request(data: fairviz.Dataset, boosts: pd.DataFrame) -> None:
    factors = score_factors(data)
    items = np.random.default_rng(0).choice(data.n_items, CANDIDATES, replace=False)
    scores = factors.items[items] @ factors.users[0]
    texts = data.item_ids[items].tolist()
    with_rules = fairviz.Reranker(boosts.assign(rule=np.where(np.arange(data.n_items) % 10, "", "blocked")))
    by_text = fairviz.Reranker(boosts)
    by_number = fairviz.Reranker(boosts.assign(item_id=range(data.n_items)))

    def plain() -> list[str]:
        best = np.argpartition(-scores, 10)[:10]
        return [texts[place] for place in best[np.argsort(-scores[best])].tolist()]

    yardstick, *times = microseconds(
        plain,
        lambda: by_number.rerank(items, scores),
        lambda: by_text.rerank(texts, scores),
        lambda: with_rules.rerank(texts, scores),
    )
    for kind, time in zip(
        ("an array of whole numbers", "a list of text", "text, with 10% blocked"), times, strict=True
    ):
        print(f"Reranker, ids as {kind}: {time:.1f} µs, {time / yardstick:.1f} × a plain top 10 ({yardstick:.1f} µs)")


def against_faiss(data: fairviz.Dataset, boosts: pd.DataFrame) -> None:
    factors = score_factors(data)
    served = fairviz.apply(data, boosts)
    reranker = fairviz.Reranker(boosts, data.item_ids, factors.items)
    index = faiss.IndexFlatIP(factors.items.shape[1] + 1)
    index.add(reranker.index_vectors()[1])
    _, found = index.search(reranker.query_vectors(factors.users), served.k + int(data.seen.sum(axis=1).max()))
    unseen = ~data.seen[np.arange(data.n_users)[:, None], found].toarray()
    lists = np.take_along_axis(found, np.argsort(~unseen, axis=1, kind="stable"), axis=1)[:, : served.k]
    same = [
        (one == other).all(axis=1).sum() for one, other in ((lists, served.lists), map(np.sort, (lists, served.lists)))
    ]
    print(f"faiss gives apply's list to {same[0]:,} of {data.n_users:,} users, and its items to {same[1]:,}")


def speed(data: fairviz.Dataset, table: Table) -> None:
    boosts = fresh_run(data, "boost", alpha=ALPHA).boosts()
    one_request(data, boosts)
    table.row("apply, with its table of lists", fastest(lambda: fairviz.apply(data, boosts).recommendations()))
    against_faiss(data, boosts)
    vectors, seconds = timed(lambda: fairviz.embed(data, ["title", "category"]))
    table.row("TF-IDF of title and category", seconds)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("vectors.parquet", "vectors.csv"):
            table.row(f"  and writing {name}", timed(partial(write_table, vectors, Path(folder) / name))[1])


def effect(folder: str, data: fairviz.Dataset, table: Table) -> None:
    plain = fresh_run(data, "boost", alpha=ALPHA)
    table.show("boost", plain)
    table.show("  served to the same users", as_served(plain))
    held = fresh_run(data, "boost", alpha=ALPHA, holdout=0.5)
    table.show("  fitted on half, served to the others", held)
    own = held.extras["fitted_shortfall_reduction"]
    print(f"  Their own half gets {own:.1%}, so the others get {(held.shortfall_reduction or 0) / own:.1%} of that")
    for lam in (1, 1.2, 1.4):
        table.run(data, "boost", alpha=ALPHA, rank_weight="log", lam=lam)
    table.show("flow, scored under log", fresh_run(data, "flow", alpha=ALPHA, rank_weight="log"))
    table.run(data, "boost", alpha=ALPHA, max_user_loss=0.05)
    blocked = np.random.default_rng(0).choice(data.item_ids, data.n_items // 10, replace=False)
    stocked = fairviz.load(folder, rules=pd.DataFrame({"item_id": blocked, "blocked": 1}))
    free = fresh_run(stocked, "boost", alpha=ALPHA)
    table.show("10% blocked", free)
    print(f"  NDCG before any fix: {plain.before.accuracy} → {free.before.accuracy}")
    ruled = fresh_run(stocked, "boost", alpha=ALPHA, max_item_loss=0.3)
    table.show("  and --max-item-loss 0.3", ruled)
    before, after = (
        result.recommendations()["item_id"].value_counts().reindex(data.item_ids, fill_value=0)
        for result in (fresh_run(stocked, "boost", alpha=ALPHA, lam=0), ruled)
    )
    print(f"  Recount: {after[blocked].sum()} blocked slots; {(10 * after < 7 * before).sum()} items lose over 30%")


if __name__ == "__main__":
    folder, *parts = sys.argv[1:]
    data = fairviz.load(folder)
    table = Table(data)
    if parts != ["effect"]:
        speed(data, table)
    if parts != ["speed"]:
        effect(folder, data, table)
