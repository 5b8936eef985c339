"""Speed and quality of the engine on a dataset folder: `python -m benchmarks.engine FOLDER [PART ...]`.

Each time stands beside its yardstick from the same run. "A product" is one float32 users × items product.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow.csv

import fairviz
from benchmarks.factor_models import refactored
from fairviz.data.lists import score_factors
from fairviz.data.table import vector_table
from fairviz.metrics.exposure import exposure_measures
from fairviz.ui.warmup import compile_loops

ALPHAS = (0.24, 0.53, 0.61)
Value = TypeVar("Value")


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


class Bench:
    def __init__(self, folder: str) -> None:
        self.folder, self.data = folder, fairviz.load(folder)
        factors = score_factors(self.data)
        # In blocks, so that the yardstick's own gigabyte stays out of the peak memory.
        blocks = np.array_split(factors.users, 20)
        self.product = min(timed(lambda: [(b @ factors.items.T).shape for b in blocks])[1] for _ in range(3))
        print(f"A product: {self.product:.2f} s")

    def row(self, name: str, seconds: float, figures: str = "") -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        print(
            f"{name:<42}{seconds:7.3f} s {seconds / self.product:6.1f} products {peak:5.2f} GB  {figures}", flush=True
        )

    def run(self, data: fairviz.Dataset, method: str, **options: Any) -> None:
        r = fairviz.mitigate(data, method, **options)
        self.row(
            " ".join([method, *(f"{key}={value}" for key, value in options.items())]),
            r.seconds,
            f"reduction {r.bias_reduction:.1%}, NDCG loss {r.cost:.1%}, score loss {r.score_loss:.1%}, hidden "
            f"{r.items_hidden}, left {r.after.violating_pairs}, "
            f"Gini {r.before.exposure.gini:.3f} → {r.after.exposure.gini:.3f}",
        )

    def audit(self) -> None:
        self.row("load and audit, cold", timed(lambda: fairviz.audit(self.folder, alpha=ALPHAS[-1]))[1])
        fairviz.audit(self.data, alpha=ALPHAS[-1])
        for alpha in ALPHAS:
            audit, seconds = timed(partial(fairviz.audit, self.data, alpha=alpha))
            self.row(
                f"recount at α = {alpha}",
                seconds,
                f"{audit.similar_pairs} similar, {audit.violating_pairs} violating, {audit.accuracy}",
            )
        self.row("nine measures", timed(lambda: exposure_measures(audit.exposure.lists, audit.n_items))[1])

    def paper(self) -> None:
        for alpha in ALPHAS:
            self.run(self.data, "gs", alpha=alpha)
        for allow_hiding in (False, True):
            self.run(self.data, "er", alpha=ALPHAS[0], allow_hiding=allow_hiding)
        for method in ("mc", "hb"):
            self.run(self.data, method, alpha=ALPHAS[0])

    def flow(self) -> None:
        for alpha in ALPHAS:
            self.run(self.data, "flow", alpha=alpha, lam=1.4)
        self.run(self.data, "flow", alpha=ALPHAS[1], strict=True)

    def factors(self) -> None:
        for model in ("svd", "als"):
            data = refactored(self.data, model)
            print(f"{model}: {fairviz.audit(data).items_shown} items shown")
            for lam in (0.35, 0.7):
                self.run(data, "flow", similar_share=0.005, lam=lam)

    def movies(self) -> None:
        movies = fairviz.load("movies")
        for method in ("gs", "mc", "hb"):
            self.run(movies, method)
        for method in ("er", "flow"):
            for lam in (1 / 16, 1 / 4, 1, 4, 16):
                self.run(movies, method, lam=lam)

    def reading(self) -> None:
        values = np.random.default_rng(0).normal(size=(100_000, 128)).astype(np.float32)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "item_embeddings.csv"
            table = pyarrow.table(vector_table("item_id", map(str, range(len(values))), values))
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))
            bare, ours = (
                min(timed(partial(read, path))[1] for _ in range(3)) for read in (pyarrow.csv.read_csv, fairviz.load)
            )
        self.row("a 100,000 × 128 CSV", ours, f"pyarrow {bare:.2f} s, so the goal is {1.5 * bare + 1:.2f} s")


if __name__ == "__main__":
    print(f"Compiling, or loading compiled loops: {timed(compile_loops)[1]:.1f} s")
    bench = Bench(sys.argv[1])
    for part in sys.argv[2:] or ("audit", "paper", "flow", "factors", "movies", "reading"):
        getattr(bench, part)()
