"""What a user waits for: `python -m benchmarks.live FOLDER [start|default|explain ...]`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import fairviz
from benchmarks.measuring import Table, fastest, fresh_run, timed
from fairviz.core.progress import Step
from fairviz.methods.run import run_mitigation
from fairviz.workspace.workspace import Workspace


def _python(*words: str, **variables: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, *words], check=True, capture_output=True, env=environment | variables)


def start(_: str) -> None:
    imports, audit = (
        fastest(partial(_python, *words))
        for words in (("-c", "import pandas, numba"), ("-m", "fairviz", "audit", "tiny"))
    )
    print(f"fairviz audit tiny: {audit:.2f} s, {audit / imports:.1f} times the import of pandas and numba")
    with tempfile.TemporaryDirectory() as loops, tempfile.TemporaryDirectory() as runs:
        first = timed(
            lambda: _python("-m", "fairviz", "mitigate", "movies", NUMBA_CACHE_DIR=loops, FAIRVIZ_CACHE=runs)
        )[1]
    print(f"The first default fix after an install: {first:.1f} s, {first / imports:.0f} times that import")


def default(source: str) -> None:
    workspace = Workspace(fairviz.load(source))
    table = Table(workspace.dataset)
    fresh_run(workspace.dataset, "boost-flow", alpha=0.53)

    def move(lam: float) -> None:
        request = workspace.request(alpha=0.53, lam=lam)
        drafts = list[float]()
        started = time.perf_counter()

        def watch(step: Step) -> None:
            if step.draft is not None and not drafts:
                workspace.draft(request, step.draft)
                drafts.append(time.perf_counter() - started)

        run_mitigation(workspace.audit(request), request.maker, watch)
        table.row(f"λ moved to {lam:g}: first result", drafts[0])
        table.row("  final", time.perf_counter() - started)

    for lam in (0.5, 0.71, 1.4, 2, 4):
        move(lam)


def explain(source: str) -> None:
    data = fairviz.load(source)
    table = Table(data)
    audit = fairviz.audit(data, alpha=0.24)
    items = data.item_ids[audit.sides(np.random.default_rng(0).choice(audit.worst_pairs(10_000), 30))[1]].unique()
    audit.to_dict()
    seconds = [
        timed(partial(lambda item: fairviz.explain(data, item, alpha=0.24).to_dict(), item))[1] for item in items
    ]
    for name, value in (
        ("the first", seconds[0]),
        ("median", statistics.median(seconds[1:])),
        ("slowest", max(seconds[1:])),
    ):
        table.row(f"An item explained, {name}", value)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, default, explain)}
    for name in sys.argv[2:] or parts:
        parts[name](sys.argv[1])
