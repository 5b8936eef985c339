"""A million items: `python -m benchmarks.million FOLDER [audit|boost|faiss|recall ...]`.

FOLDER is Beauty, whose scoring product is the yardstick. The large catalogue is synthetic, and is kept in
FAIRVIZ_MILLION if that names a folder.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fairviz
from benchmarks.measuring import Table, timed
from fairviz.core.arrays import Array, unit_rows
from fairviz.core.table import vector_table
from fairviz.fairness.similarity.pairs import PairFinder

ITEMS = 10**6
DIMENSIONS = 64
GROUP = 12
IMPRESSIONS = 5 * 10**6
USERS = 500_000
CANDIDATES = 50


def write_catalogue(folder: Path) -> None:
    """Groups of look-alikes within departments. Users are offered items of a few groups, the popular ones more."""
    random = np.random.default_rng(0)

    def near(centres: Array, spread: float) -> Array:
        noise = random.standard_normal(centres.shape, np.float32) * np.float32(spread / DIMENSIONS**0.5)
        mixed = centres + noise
        return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)

    departments = near(np.zeros((300, DIMENSIONS), np.float32), 1)
    groups = np.arange(ITEMS) // GROUP
    vectors = near(near(departments[random.integers(300, size=groups[-1] + 1)], 0.9)[groups], 0.3)
    ids = pd.Series(np.arange(ITEMS)).astype("str").str.zfill(7)
    pull = random.normal(size=ITEMS)
    vector_table("item_id", ids, vectors).to_parquet(folder / "item_embeddings.parquet")
    details = {"item_id": ids, "title": "Synthetic item " + ids, "seller": (np.arange(ITEMS) * 7 % 500).astype(str)}
    pd.DataFrame(details).to_parquet(folder / "items.parquet")
    shown = random.choice(ITEMS, IMPRESSIONS, p=np.exp(pull) / np.exp(pull).sum())
    slots = np.arange(IMPRESSIONS)
    log = {
        "item_id": ids.array[shown],
        "request_id": slots // 10,
        "user_id": slots // 10 % USERS,
        "position": slots % 10 + 1,
    }
    log |= {"clicked": random.random(IMPRESSIONS) < 0.03, "random": slots // 10 % 10 == 0}
    pd.DataFrame(log).to_parquet(folder / "impressions.parquet")
    firsts = (
        random.integers(ITEMS // GROUP - 10**4, size=(USERS, 1)) + random.integers(1, 2000, (USERS, 5)).cumsum(axis=1)
    ) * GROUP
    offered = (firsts[:, :, None] + np.arange(CANDIDATES // 5)).ravel()
    scores = (pull[offered] + random.normal(size=len(offered))).astype(np.float32)
    candidates = {"user_id": np.arange(USERS).repeat(CANDIDATES), "item_id": ids.array[offered], "score": scores}
    pd.DataFrame(candidates).to_parquet(folder / "model" / "candidates.parquet")


def audit(table: Table, folder: Path) -> None:
    def whole() -> fairviz.Audit:
        found = fairviz.audit(folder)
        found.to_dict()
        return found

    found, seconds = timed(whole)
    table.row(
        "Audit of a million items, from files",
        seconds,
        f"{found.similar_pairs:,} pairs, recall {found.pair_recall:.2%}",
    )
    table.row("  groups", timed(lambda: fairviz.groups(found))[1])
    table.row("  explain", timed(lambda: fairviz.explain(found.dataset, "0000007").to_dict())[1])
    with tempfile.TemporaryDirectory() as scratch:
        table.row("  report", timed(lambda: fairviz.report(found, Path(scratch) / "report.html"))[1])


def boost(table: Table, folder: Path) -> None:
    roles = {
        "item_embeddings": folder / "item_embeddings.parquet",
        "candidates": folder / "model" / "candidates.parquet",
    }
    data, seconds = timed(lambda: fairviz.load(None, **roles))  # type: ignore[arg-type]
    table.row("Reading 25 million candidates", seconds)
    table.row("Their audit", timed(lambda: fairviz.audit(data))[1])
    table.run(data, "boost")
    table.row("  explain", timed(lambda: fairviz.explain(data, "0000007").to_dict())[1])


def faiss(table: Table, folder: Path) -> None:
    import faiss

    vectors = pd.read_parquet(folder / "item_embeddings.parquet").iloc[:, 1:].to_numpy()
    finder = PairFinder(vectors, "cpu", by_cells=True)
    pairs, seconds = timed(lambda: finder.within(0.1))
    table.row("Search by cells", seconds, f"{len(pairs):,} pairs, recall {finder.recall(pairs):.2%}")
    unit = unit_rows(vectors).astype(np.float32)
    index = faiss.index_factory(DIMENSIONS, "IVF1024,Flat", faiss.METRIC_INNER_PRODUCT)
    building = timed(lambda: index.train(unit[::25]))[1] + timed(lambda: index.add(unit))[1]
    for n_probes in (1, 2, 4, 8, 16):
        faiss.extract_index_ivf(index).nprobe = n_probes
        (starts, _, others), searching = timed(lambda: index.range_search(unit, 0.9))
        ones = np.repeat(np.arange(ITEMS), np.diff(starts).astype(np.int64))
        n_found = len(np.unique((np.minimum(ones, others) << 32 | np.maximum(ones, others))[ones != others]))
        table.row(f"faiss, {n_probes} probes", building + searching, f"{n_found / len(pairs):.2%} of those pairs")
        if n_found >= len(pairs) * 0.999:
            break


def recall(table: Table, beauty: fairviz.Dataset) -> None:
    """With the search by cells forced on, against the whole exact search."""
    assert beauty.similarity_vectors is not None
    titles = fairviz.embed(beauty).iloc[:, 1:].to_numpy()
    for name, vectors, alphas in (("model", beauty.similarity_vectors, (0.24, 0.53)), ("titles", titles, (0.2, 0.4))):
        for alpha in alphas:
            finder = PairFinder(vectors, "cpu", by_cells=True)
            pairs, seconds = timed(partial(finder.within, alpha))
            true = len(pairs) / len(PairFinder(vectors, "cpu").within(alpha))
            table.row(f"Beauty's {name}, α {alpha}", seconds, f"recall {true:.2%}, reported {finder.recall(pairs):.2%}")


if __name__ == "__main__":
    source, *parts = sys.argv[1:]
    with tempfile.TemporaryDirectory() as temporary:
        place = Path(os.environ.get("FAIRVIZ_MILLION", temporary))
        if parts == ["write"]:
            (place / "model").mkdir(parents=True)
            write_catalogue(place)
        elif parts == ["recall"]:
            beauty = fairviz.load(source)
            recall(Table(beauty), beauty)
        elif len(parts) == 1 and (place / "model").exists():
            {"audit": audit, "boost": boost, "faiss": faiss}[parts[0]](Table(fairviz.load(source)), place)
        else:
            # Each in a process of its own, for its peak memory.
            for part in (["write"] if not (place / "model").exists() else []) + (
                parts or ["audit", "boost", "faiss", "recall"]
            ):
                command = [sys.executable, "-m", "benchmarks.million", source, part]
                subprocess.run(command, check=True, env=os.environ | {"FAIRVIZ_MILLION": str(place)})
