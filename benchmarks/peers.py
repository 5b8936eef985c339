"""fairviz beside implicit and faiss, on a dataset folder: `python -m benchmarks.peers FOLDER [PART ...]`."""

import sys

import faiss
import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.topk import topk
from scipy import sparse

import fairviz
from benchmarks.measuring import Table, fastest, timed
from fairviz.core.arrays import unit_rows
from fairviz.core.compute.host import Host
from fairviz.core.lists import score_factors
from fairviz.core.progress import silent
from fairviz.fairness.metrics.accuracy import per_user_accuracy
from fairviz.fairness.similarity.pairs import PairFinder

ALPHA = 0.61


def search(data: fairviz.Dataset, table: Table) -> None:
    factors = score_factors(data)
    seen = sparse.csr_matrix(data.seen, dtype=np.float32)
    ours = fastest(lambda: Host().top_items(factors, 10, silent))
    theirs = fastest(lambda: topk(factors.items, factors.users, 10, filter_query_items=seen))
    table.row("top 10 for all users", ours, f"implicit {theirs:.3f} s, ratio {ours / theirs:.2f}")

    vectors = data.similarity_vectors
    assert vectors is not None
    unit = unit_rows(vectors).astype(np.float32)
    index = faiss.IndexFlatIP(unit.shape[1])
    index.add(unit)
    ours = fastest(lambda: PairFinder(vectors, "cpu").within(ALPHA))
    theirs = fastest(lambda: index.range_search(unit, 1 - ALPHA))
    table.row(f"pairs within α = {ALPHA}, sorted", ours, f"faiss, unsorted, {theirs:.3f} s, ratio {ours / theirs:.2f}")


def bpr(data: fairviz.Dataset, table: Table) -> None:
    """Both at several lengths of training, so that times can be read off at equal NDCG."""
    assert data.relevant is not None
    seen = sparse.csr_matrix(data.seen, dtype=np.float32)
    for iterations in (100, 400, 1600):
        model = BayesianPersonalizedRanking(64, 0.05, 0.02, iterations=iterations, random_state=0)
        seconds = timed(lambda model=model: model.fit(seen, show_progress=False))[1]  # type: ignore[misc]
        lists = model.recommend(np.arange(data.n_users), seen, 10)[0]
        ndcg = per_user_accuracy(lists, data.relevant, data.relevant_counts)[:, 0].mean()
        table.row(f"implicit's BPR, {iterations} epochs", seconds, f"NDCG@10 {ndcg:.4f}")
    for epochs in (10, 20, None):
        training = fairviz.train(data, "bpr", epochs=epochs, device="cpu")
        assert training.accuracy is not None
        table.row(f"our BPR, {training.epochs} epochs", training.seconds, f"NDCG@10 {training.accuracy.ndcg:.4f}")


if __name__ == "__main__":
    dataset = fairviz.load(sys.argv[1])
    rows = Table(dataset)
    for part in sys.argv[2:] or ("search", "bpr"):
        {"search": search, "bpr": bpr}[part](dataset, rows)
