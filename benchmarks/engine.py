"""Speed and quality of the engine on a dataset folder: `python -m benchmarks.engine FOLDER [PART ...]`."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow.csv

import fairviz
from benchmarks.factor_models import refactored
from benchmarks.measuring import Table, fastest, fresh_run, timed
from fairviz.core.progress import silent
from fairviz.core.table import vector_table
from fairviz.fairness.metrics.exposure import exposure_measures
from fairviz.fairness.similarity.layout import cached_umap_layout, pca_layout
from fairviz.ui.warmup import compile_loops

ALPHAS = (0.24, 0.53, 0.61)
PARTS = ("audit", "flow", "paper", "factors", "movies", "reading", "layout")


class Bench:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.data = fairviz.load(folder)
        self.table = Table(self.data)

    def audit(self) -> None:
        self.table.row("load and audit, cold", timed(lambda: fairviz.audit(self.folder, alpha=ALPHAS[-1]))[1])
        fairviz.audit(self.data, alpha=ALPHAS[-1])
        for alpha in ALPHAS:
            audit, seconds = timed(partial(fairviz.audit, self.data, alpha=alpha))
            counts = f"{audit.similar_pairs} similar, {audit.violating_pairs} violating, {audit.accuracy}"
            self.table.row(f"recount at α = {alpha}", seconds, counts)
        self.table.row("nine measures", timed(lambda: exposure_measures(audit.lists, audit.n_items))[1])

    def flow(self) -> None:
        """The first run also ranks every item for every user. The first at each α drafts the plan."""
        for alpha in (ALPHAS[1], ALPHAS[0], ALPHAS[2]):
            for lam in (1, 1.4, 1.7, 2, 2.8):
                self.table.run(self.data, "flow", alpha=alpha, lam=lam)
        self.table.run(self.data, "flow", alpha=ALPHAS[1], strict=True)

    def paper(self) -> None:
        """A run's `seconds` end with its lists. GS then takes a scoring pass for its score loss, timed here too."""
        for alpha in ALPHAS:
            fresh = fairviz.load(self.folder)
            fairviz.audit(fresh, alpha=alpha)
            result, seconds = timed(partial(fresh_run, fresh, "gs", alpha=alpha))
            self.table.show(f"gs alpha={alpha}, freshly read", result)
            self.table.row("the same with its score loss", seconds)
        for method in ("mc", "hb"):
            self.table.run(self.data, method, alpha=ALPHAS[0])

    def factors(self) -> None:
        for model in ("svd", "als"):
            data = refactored(self.data, model)
            print(f"{model}: {fairviz.audit(data).items_shown} items shown")
            for lam in (0.35, 0.5, 0.7):
                self.table.run(data, "flow", similar_share=0.005, lam=lam)

    def movies(self) -> None:
        movies = fairviz.load("movies")
        table = Table(movies)
        for method in ("gs", "mc", "hb"):
            table.run(movies, method)
        for method in ("er", "flow"):
            for lam in (1 / 16, 1 / 4, 1, 4, 16):
                table.run(movies, method, lam=lam)

    def reading(self) -> None:
        values = np.random.default_rng(0).normal(size=(100_000, 128)).astype(np.float32)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "item_embeddings.csv"
            table = pyarrow.table(vector_table("item_id", map(str, range(len(values))), values))
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))
            bare, ours = (fastest(partial(read, path)) for read in (pyarrow.csv.read_csv, fairviz.load))
        self.table.row("a 100,000 × 128 CSV", ours, f"pyarrow {bare:.2f} s")

    def layout(self) -> None:
        vectors = self.data.similarity_vectors
        assert vectors is not None
        self.table.row("map by PCA", timed(partial(pca_layout, vectors))[1])
        for name, points in (("UMAP's start, with any compiling", vectors[:5000]), ("map by UMAP", vectors)):
            self.table.row(name, timed(partial(cached_umap_layout, points, uuid4().hex, silent))[1])


if __name__ == "__main__":
    print(f"Compiling, or loading compiled loops: {timed(compile_loops)[1]:.1f} s")
    bench = Bench(sys.argv[1])
    for part in sys.argv[2:] or PARTS:
        getattr(bench, part)()
