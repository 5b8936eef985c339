"""Boost's floors beside FairRec, CPFair and P-MMF: `python -m benchmarks.two_sided DATA COLUMN [PART ...]`.

Every method gets the same standardised scores. Each peer runs over a grid of its settings. For each of its best runs,
Boost is then asked for the floor that this run reached. The part `fairdiverse` needs that package.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fairviz
from benchmarks.measuring import fresh_run, timed
from benchmarks.rerankers import MOMENTUM, cpfair, pmmf
from fairviz.core.arrays import Array, listed_in
from fairviz.core.column_groups import item_labels
from fairviz.fairness.metrics.disparity import coverage_of
from fairviz.methods.problem import problem_of
from fairviz.ui.warmup import compile_loops

K = 10
SEEN = -1e7
BLOCK = 500
FLOORS = (0.3, 0.6, 1)
WEIGHTS = (0.1, 0.3, 1)
RATES = (0.01, 0.1, 1, 10)
# A P-MMF group may take this many times its share of the slots. The wider cap leaves the work to the prices.
WIDE_CAP = 20


class Run(NamedTuple):
    floor: float
    score_loss: float
    standardised_loss: float
    seconds: float
    name: str

    def __str__(self) -> str:
        losses = f"score loss {self.score_loss:6.2%}, standardised {self.standardised_loss:6.2%}"
        return f"{self.name:<38} floor {self.floor:.3f}, {losses}, {self.seconds:5.2f} s"


class Contest:
    def __init__(self, source: str, column: str) -> None:
        self.source = source
        self.column = column
        self.data = fairviz.load(source)
        self.baseline = problem_of(fairviz.audit(self.data, k=K)).baseline
        self.members = item_labels(self.data, column).members.astype(np.int64)
        if (self.members.sum(axis=1) > 1).any():
            sys.exit("CPFair and P-MMF need a column with one value for each item.")
        # For the peers, the items without a label are one more group.
        self.groups = np.unique(self.members @ np.arange(1, self.members.shape[1] + 1), return_inverse=True)[1]
        self.shares = np.bincount(self.groups) / self.data.n_items

    def rows(self) -> Iterator[Array]:
        users, items = self.baseline.scores.boosted_vectors(np.zeros(self.data.n_items))
        for start in range(0, self.data.n_users, BLOCK):
            block = users[start : start + BLOCK] @ items.T
            block[self.data.seen[start : start + BLOCK].nonzero()] = SEEN
            yield from block

    def judge(self, name: str, lists: Array, seconds: float) -> Run:
        """The floor is the highest `--min-group-share`, in thousandths, that these lists meet."""
        reach = coverage_of(lists, self.data.n_items) @ self.members
        sizes = self.members.sum(axis=0)
        floor = min(((1000 * (reach + 1) * self.data.n_items - 1) // (sizes * lists.size)).min() / 1000, 1)
        return Run(floor, self.baseline.score_loss(lists), self.baseline.standardised_loss(lists), seconds, name)

    def ours(self, method: str, **options: float | str) -> Run:
        """On freshly read data, so that the time includes scoring, as the peers' does."""
        result = fresh_run(fairviz.load(self.source), method, k=K, **options)
        name = result.maker.label + "".join(f" a = {value}" for key, value in options.items() if key == "guarantee")
        return self.judge(name, result.after.lists, result.seconds)

    def fairrec_runs(self) -> Iterator[Run]:
        return (self.ours("fairrec", guarantee=share) for share in (0.3, 0.6, 1))

    def cpfair_runs(self) -> Iterator[Run]:
        for weight in (1, 3, 10, 100, 1000, 10_000):
            yield self.judge(f"CPFair λ {weight}", *timed(partial(cpfair, self.rows(), self.groups, K, weight)))

    def pmmf_settings(self, cap: float, weight: float, rate: float) -> tuple[Array, float, float]:
        """Scaled, so that one grid of λ and rate suits any cap and any number of groups."""
        unit = np.median(self.shares) ** 2 * K * np.sqrt(self.data.n_items)
        return cap * self.shares, cap * weight, cap**2 * unit * rate

    def pmmf_runs(self) -> Iterator[Run]:
        for point in (*product([1 + 1 / len(self.shares)], [1], (*RATES, 100)), *product([WIDE_CAP], WEIGHTS, RATES)):
            run = partial(pmmf, self.rows(), self.groups, K, self.data.n_users, *self.pmmf_settings(*point))
            yield self.judge("P-MMF cap {:.3g}, λ {}, rate {}".format(*point), *timed(run))

    def against_boost(self, peer: Iterator[Run]) -> None:
        """For the peer's cheapest run that reaches each of `FLOORS`, or else comes nearest."""
        runs = list(peer)
        floors = [min(floor, max(run.floor for run in runs)) for floor in FLOORS]
        best = {min((run for run in runs if run.floor >= floor), key=lambda run: run.score_loss) for floor in floors}
        for run in sorted(best):
            boost = self.ours("boost", lam=0, group_by=self.column, min_group_share=run.floor)
            print(f"\n{run}\n{boost}, {boost.seconds / run.seconds:.2f} of the time", flush=True)


def fairdiverse(contest: Contest) -> None:
    """Whether ours give FairDiverse's lists, and its time. With 2,000 groups, Gurobi's free licence refuses P-MMF."""
    from fairdiverse.recommendation.rerank_model import PMMF, CPFair

    scores = np.array(list(contest.rows()))
    groups = contest.groups
    n_users = contest.data.n_users
    shares, weight, rate = contest.pmmf_settings(WIDE_CAP, 0.1, 0.1)
    config = {"dataset": "data", "item_num": len(groups), "group_num": len(shares), "gamma": MOMENTUM}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        place = Path("recommendation/processed_dataset/data")
        place.mkdir(parents=True)
        (place / "iid2pid.json").write_text(json.dumps(dict(enumerate(groups.tolist()))))
        theirs = CPFair(config | {"lambda": 10}), PMMF(config | {"lambda": weight, "learning_rate": rate})
    # Its constructor cannot take an array.
    theirs[1].weights = shares
    ours = partial(cpfair, scores, groups, K, 10), partial(pmmf, scores, groups, K, n_users, shares, weight, rate)
    for reranker, run in zip(theirs, ours, strict=True):
        (lists, seconds) = timed(partial(reranker.rerank, scores, K))
        (own, own_seconds) = timed(run)
        same = listed_in(own, np.array(lists, np.int32)).mean()
        name = f"FairDiverse's {type(reranker).__name__}, {n_users} users"
        print(f"{name}: {seconds:.2f} s, {seconds / own_seconds:.0f} times ours. {same:.2%} of the slots agree.")


if __name__ == "__main__":
    compile_loops()
    field = Contest(*sys.argv[1:3])
    print(field.judge("As it is", field.baseline.lists, 0))
    peers = {"fairrec": field.fairrec_runs, "cpfair": field.cpfair_runs, "pmmf": field.pmmf_runs}
    for part in sys.argv[3:] or peers:
        fairdiverse(field) if part == "fairdiverse" else field.against_boost(peers[part]())
