"""How steady and how fast ER is: `python -m benchmarks.er [FOLDER [PART ...]]`. Without a folder, only the first."""

import subprocess
import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import fairviz
from benchmarks.measuring import Table, fresh_run
from fairviz.core.schema import USER_ID
from fairviz.fairness.changes.named_pairs import as_text
from fairviz.io.assemble import assemble_frames
from fairviz.io.synthetic.examples import small_shop
from fairviz.ui.views.mitigate import LAMBDAS

ALPHA = 0.24
N_SEEDS = 5
N_TARGETS = 100


def shuffled(data: fairviz.Dataset, seed: int) -> fairviz.Dataset:
    """The same data with the users in another order, which changes the order of every sum."""
    names = pd.Series(np.random.default_rng(seed).permutation(data.user_ids), data.user_ids)
    tables = {
        role: table.assign(**{USER_ID: table[USER_ID].map(names)}) if USER_ID in table else table
        for role, table in data.tables.items()
    }
    return replace(assemble_frames(data.name, tables), default_alpha=data.default_alpha)


def steadiness(data: fairviz.Dataset, **settings: Any) -> None:
    """The live preset draws no random numbers, so each seed also shuffles the users."""
    print(f"{data.name}\n     λ  excess left  score loss  bias reduction by seed")
    copies = [shuffled(data, seed) for seed in range(N_SEEDS)]
    lefts = []
    spreads = []
    for lam in LAMBDAS:
        runs = [fresh_run(copy, "er", lam=lam, seed=seed, **settings) for seed, copy in enumerate(copies)]
        reductions = np.array([run.bias_reduction for run in runs]) * 100
        lefts.append([(run.after.excess_disparity or 0) / (run.before.excess_disparity or 1) for run in runs])
        spreads.append(np.ptp(reductions))
        print(f"{lam:6.3g} {lefts[-1][0]:12.1%} {runs[0].score_loss:11.1%}  {reductions.round(1)}", flush=True)
    rise = np.diff(lefts, axis=0).max()
    print(f"Largest rise of excess disparity: {rise:.1%} of its start. Widest spread: {max(spreads):.1f} points.")


def sampled_spread(data: fairviz.Dataset, **settings: Any) -> None:
    for lam in (0.25, 1, 4):
        runs = [fresh_run(data, "er", lam=lam, preset="paper", seed=seed, **settings) for seed in range(N_SEEDS)]
        print(f"The paper preset at λ = {lam:g}: {(np.array([run.bias_reduction for run in runs]) * 100).round(1)}")


def speed(folder: str) -> None:
    data = fairviz.load(folder)
    table = Table(data)
    fresh_run("tiny", "er")  # Imports torch's optimisers.
    print("The first run also ranks every item for every user.")
    for lam in (0.5, 0.25, 1):
        table.run(data, "er", alpha=ALPHA, lam=lam)
    table.run(data, "er", alpha=ALPHA, allow_hiding=True)
    print("Beside one busy process:")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            table.run(data, "er", alpha=ALPHA)
        finally:
            busy.kill()
    pairs = fairviz.audit(data, alpha=ALPHA).violations()
    for name, targets in (("random", pairs.sample(N_TARGETS, random_state=0)), ("worst", pairs.head(N_TARGETS))):
        result = fresh_run(data, "er", alpha=ALPHA, pairs=as_text(targets))
        figures = f"{result.pairs_left_open} still violate, hidden {result.items_hidden}"
        table.row(f"er on {N_TARGETS} {name} violating pairs", result.seconds, figures)


if __name__ == "__main__":
    parts = sys.argv[2:] or ("steadiness", "speed")[: len(sys.argv)]
    if "steadiness" in parts:
        steadiness(small_shop(), similar_share=0.05, k=3)
        sampled_spread(small_shop(), similar_share=0.05, k=3)
        steadiness(fairviz.load("movies"))
    if "speed" in parts:
        speed(sys.argv[1])
