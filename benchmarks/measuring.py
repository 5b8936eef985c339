"""Timing beside a yardstick. "A product" is one float32 users × items product of the data at hand."""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

import fairviz
from fairviz.core.lists import score_factors
from fairviz.methods.run import run_mitigation
from fairviz.workspace.workspace import Workspace

Value = TypeVar("Value")


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def fresh_run(data: fairviz.Dataset | str, method: str, **given: Any) -> fairviz.Mitigation:
    """`fairviz.mitigate`, past the cache of finished runs."""
    workspace = Workspace(fairviz.load(data) if isinstance(data, str) else data)
    request = workspace.request(method=method, **given)
    return run_mitigation(workspace.audit(request), request.maker)


def fastest(work: Callable[[], object]) -> float:
    return min(timed(work)[1] for _ in range(3))


def product_seconds(data: fairviz.Dataset) -> float:
    """In blocks into one buffer, so that fetching gigabytes of fresh memory does not pad the yardstick."""
    factors = score_factors(data)
    blocks = np.array_split(factors.users, -(-data.n_users // 1000))
    buffer = np.empty((len(blocks[0]), data.n_items), np.float32)
    return fastest(lambda: [np.matmul(block, factors.items.T, out=buffer[: len(block)]) for block in blocks])


class Table:
    """Prints each time in seconds and in products, with the process's peak memory so far."""

    def __init__(self, data: fairviz.Dataset) -> None:
        self.product = product_seconds(data)
        print(f"{data.name}, {data.n_users:,} users × {data.n_items:,} items. A product: {self.product:.3f} s")

    def row(self, name: str, seconds: float, figures: str = "") -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        products = seconds / self.product
        print(f"{name:<42}{seconds:7.3f} s {products:6.1f} products {peak:5.2f} GB  {figures}", flush=True)

    def run(self, data: fairviz.Dataset, method: str, **options: Any) -> None:
        name = " ".join([method, *(f"{key}={value}" for key, value in options.items())])
        self.show(name, fresh_run(data, method, **options))

    def show(self, name: str, result: fairviz.Mitigation) -> None:
        before, after = result.before, result.after
        gap = "" if result.optimality_gap is None else f"gap {result.optimality_gap:.2%}, "
        self.row(
            name,
            result.seconds,
            f"count {result.bias_reduction:.1%}, shortfall {result.shortfall_reduction:.1%}, "
            f"widest {result.widest_reduction:.1%}, lifted {result.lifted_share or 0:.0%}, "
            f"idle {result.idle_cut_share or 0:.1%}, "
            f"NDCG loss {result.cost:.2%}, score loss {result.score_loss:.1%}, {gap}"
            f"hidden {result.items_hidden}, left {after.violating_pairs}, "
            f"Gini {before.gini:.3f} → {after.gini:.3f}",
        )
