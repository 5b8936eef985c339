"""Merit's verdicts, fixes and speed: `python -m benchmarks.merit FOLDER [PART ...]`. Coat lies beside FOLDER."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fairviz
from benchmarks.measuring import Table, fresh_run, timed
from fairviz.fairness.merit.desert import DESERVED, FAIR, UNDESERVED, UNKNOWN, weigh
from fairviz.fairness.merit.evidence import merit_of
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.similarity.pairs import pair_finder
from fairviz.methods.boost.method import UNCAPPED
from fairviz.present.words import findings
from fairviz.ui.warmup import compile_loops

ALPHAS = (0.24, 0.53)


def false_verdicts(shop: fairviz.Dataset) -> tuple[float, float]:
    """Of the pairs that break the paper's rule: the share whose ratings contradict the planted quality, and decide."""
    truth, found = (fairviz.audit(shop, merit=name).desert.verdicts for name in ("quality", "rating"))
    truth, found = truth[truth != FAIR], found[truth != FAIR]
    return float(np.mean((found != truth) & (found != UNKNOWN))), float(np.mean(found != UNKNOWN))


def planted(_folder: str) -> None:
    print(
        "On shop, {:.2%} of the verdicts are false, and {:.1%} are decided".format(
            *false_verdicts(fairviz.load("shop"))
        )
    )


def coat(folder: str) -> None:
    """Reach is the number of users who chose a coat. Their ratings' verdicts are set against random ratings'."""
    source = Path(folder).parent / "coat"

    def rated(name: str) -> fairviz.Dataset:
        stars = np.loadtxt(source / f"{name}.ascii")
        rows = pd.DataFrame(np.argwhere(stars), columns=["user_id", "item_id"]).assign(rating=stars[stars > 0])
        return fairviz.load(item_embeddings=np.loadtxt(source / "item_features.ascii"), train=rows)

    chosen = rated("train")
    random = rated("test")
    for name, alpha in (("the same features", 0), ("at most one other feature", 0.25)):
        rule = PairRule.constant(pair_finder(chosen, "cpu").within(alpha), 0.1)
        reach = chosen.seen.sum(axis=0)
        own, check = (weigh(reach, rule, merit_of(data, "rating", "", None)).verdicts for data in (chosen, random))
        print(f"Coats with {name}: {len(own):,} pairs, of which {(own != FAIR).sum():,} break the rule")
        for verdict, opposite, word in ((UNDESERVED, DESERVED, "undeserved"), (DESERVED, UNDESERVED, "deserved")):
            counts = [int((check[own == verdict] == each).sum()) for each in (verdict, opposite, UNKNOWN)]
            print(
                f"  {sum(counts)} {word}: the random ratings confirm {counts[0]}, "
                f"contradict {counts[1]}, cannot decide {counts[2]}"
            )


def fixes(folder: str) -> None:
    for source, alpha in (("movies", None), (folder, None), (folder, ALPHAS[0])):
        data = fairviz.load(source)
        table = Table(data)
        for options, lambdas in (({"focus": 0, **UNCAPPED}, (1, 0.5, 2)), ({}, (1, 2, 4))):
            for lam in lambdas:
                result = fresh_run(data, "boost", alpha=alpha, merit="demand", lam=lam, **options)
                table.show(f"α {alpha}, λ {lam}, {'uncapped, focus 0' if options else 'default'}", result)
                top = result.before.coverage.argmax()
                print(f"  the best-seller keeps {result.after.coverage[top]} of {result.before.coverage[top]}")


def speed(folder: str) -> None:
    """In turns, each on data whose items are already ranked."""
    times = {"none": list[float](), "demand": list[float]()}
    for _ in range(3):
        data = fairviz.load(folder)
        fresh_run(data, "flow", alpha=ALPHAS[1], lam=0)
        for merit, found in times.items():
            found.append(fresh_run(data, "boost", alpha=ALPHAS[1], merit=merit).seconds)
    table = Table(data)
    for merit, found in times.items():
        table.row(f"Boost, merit {merit}", min(found), f"{min(found) / min(times['none']):.2f} times its usual time")

    def overview(merit: str, beta: float) -> None:
        audit = fairviz.audit(data, alpha=ALPHAS[1], merit=merit, beta=beta)
        findings.headline(audit), findings.audit_figures(audit)

    for merit in times:
        table.row(
            f"β moved, merit {merit}", min(timed(partial(overview, merit, beta))[1] for beta in (0.2, 0.3, 0.4, 0.5))
        )


if __name__ == "__main__":
    compile_loops()
    for part in (planted, coat, fixes, speed):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(sys.argv[1])
