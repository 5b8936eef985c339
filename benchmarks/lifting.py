"""Does the fix lift? `python -m benchmarks.lifting BEAUTY [guard] [new] [clones] [gaming] [served]`"""

import sys
from typing import Any

import numpy as np
import pandas as pd

import fairviz
from benchmarks.factor_models import als, refactored
from benchmarks.measuring import Table, fresh_run
from fairviz.core.arrays import slots
from fairviz.core.table import vector_table

DEFAULT = "boost-flow"


def by_titles(data: fairviz.Dataset) -> fairviz.Dataset:
    tables = {role: table for role, table in data.tables.items() if role != "knowledge_graph"}
    return fairviz.load(**tables, similarity_embeddings=fairviz.embed(data))


def guard(beauty: fairviz.Dataset) -> None:
    table = Table(beauty)
    cases: list[tuple[str, fairviz.Dataset, dict[str, Any]]] = [
        ("LightGCN", by_titles(beauty), {"alpha": 0.3}),
        ("ALS", by_titles(refactored(beauty, "als")), {"alpha": 0.3}),
        ("movies", fairviz.load("movies"), {}),
    ]
    for name, data, settings in cases:
        print(name)
        fresh_run(data, "flow", lam=0, **settings)
        for lam in (1, 2, 3):
            table.run(data, DEFAULT, lam=lam, **settings)
        table.run(data, DEFAULT, allow_idle_cuts=True, **settings)


def new(beauty: fairviz.Dataset) -> None:
    is_new = np.arange(beauty.n_items) % 5 == 0
    train = beauty.tables["train"]
    data = by_titles(refactored(beauty, "als", train=train[~train["item_id"].isin(beauty.item_ids[is_new])]))
    assert data.relevant is not None
    for options in ({}, {"allow_idle_cuts": True}):
        fix = fresh_run(data, DEFAULT, alpha=0.4, **options)
        served = fairviz.apply(data, fix.boosts()).lists
        is_due = is_new & (fix.before.harm.dues > 0)
        for name, lists in (("lists", fix.after.lists), ("served", served)):
            users, items = slots(lists)
            hits = data.relevant[users, items][is_new[items]].sum()
            after = fix.before.recount(lists)
            assert after.accuracy and fix.before.accuracy
            print(
                f"{options} {name}: {(after.coverage[is_due] > 0).sum()} of {is_due.sum()} shown, in "
                f"{after.coverage[is_new].sum()} slots with {hits} hits; "
                f"NDCG lost {1 - after.accuracy.ndcg / fix.before.accuracy.ndcg:.2%}"
            )


def _cloned(data: fairviz.Dataset, hit: int, n: int, *, word: bool = False, buyers: int = 0, sellers: int = 1) -> Any:
    """With `n` copies of the hit. Each may have a `word` of its own, and some of the hit's `buyers`."""
    ids = [f"clone{number}" for number in range(n)]
    row = data.items.iloc[hit]
    titles = [f"{row['title']} new{number}" if word else row["title"] for number in range(n)]
    brands = [f"Cloner {number % sellers}" for number in range(n)]
    clones = pd.DataFrame({"item_id": ids, "title": titles, "category": row["category"], "brand": brands})
    fans = data.user_ids[data.seen[:, [hit]].nonzero()[0][:buyers]]
    bought = pd.MultiIndex.from_product([fans, ids], names=["user_id", "item_id"]).to_frame(index=False)
    tables = dict(data.tables)
    tables["items"] = pd.concat([tables["items"], clones], ignore_index=True)
    tables["train"] = pd.concat([tables["train"], bought], ignore_index=True)
    assert data.item_vectors is not None
    # A short vector in the hit's direction, as a model gives an item with a few of its buyers.
    vectors = np.tile(data.item_vectors.values[hit] * (0.3 if buyers else 0), (n, 1))
    own = vector_table("item_id", ids, vectors)
    tables["item_embeddings"] = pd.concat([tables["item_embeddings"], own], ignore_index=True)
    return fairviz.load(**tables)


def _attack(data: fairviz.Dataset, cases: list[dict[str, Any]]) -> None:
    audit = fairviz.audit(data)
    alone = audit.coverage * (audit.pairs.per_item() == 0) * data.has_vector
    hit = int(alone.argmax())
    print(f"The hit, {data.titles[hit][:50]}, is in {audit.coverage[hit]} lists, and has no look-alike.")
    for case in cases:
        cloned = _cloned(data, hit, **case)
        fix = fresh_run(cloned, DEFAULT, likeness="title", within="category", alpha=audit.alpha)
        served = fix.before.recount(fairviz.apply(cloned, fix.boosts()).lists)
        own = cloned.item_ids.get_loc(data.item_ids[hit])
        is_clone = cloned.item_ids.str.startswith("clone")
        figures = [
            f"the hit keeps {after.coverage[own] / fix.before.coverage[own]:.0%}, the clones get "
            f"{after.coverage[is_clone].sum()}, at most {is_clone[after.lists].sum(axis=1).max()} a list"
            for after in (fix.after, served)
        ]
        print(f"{case}: {figures[0]}. Served: {figures[1]}")


def clones(beauty: fairviz.Dataset) -> None:
    _attack(refactored(beauty, "als"), [{"n": 1}, {"n": 10}])


def gaming(beauty: fairviz.Dataset) -> None:
    bought = [{"n": 1, "buyers": 2}, {"n": 10, "buyers": 2}, {"n": 10, "buyers": 2, "sellers": 10}]
    _attack(refactored(beauty, "als"), [{"n": 10, "word": True}, *bought, {"n": 10, "buyers": 2, "word": True}])


def served(beauty: fairviz.Dataset) -> None:
    table = Table(beauty)
    on_als = refactored(beauty, "als")
    for name, data in (("LightGCN", beauty), ("ALS", on_als)):
        print(name, "on the default pairs")
        table.run(data, DEFAULT)
        table.run(data, DEFAULT, holdout=0.5)
    boosts = fairviz.mitigate(on_als).boosts()
    for name, settings in (("another seed", {"seed": 1}), ("32 factors", {"n_factors": 32})):
        users, items = als(beauty.seen.astype(np.float32), **settings)
        vectors = {
            "user_embeddings": vector_table("user_id", beauty.user_ids, users),
            "item_embeddings": vector_table("item_id", beauty.item_ids, items),
        }
        print(f"ALS's boosts, with {name}:", fairviz.apply(fairviz.load(**{**on_als.tables, **vectors}), boosts).effect)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (guard, new, clones, gaming, served)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](fairviz.load(sys.argv[1]))
