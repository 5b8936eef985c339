"""Boost's quality and speed: `python -m benchmarks.boost FOLDER [PART ...]`."""

import sys

import fairviz
from benchmarks.engine import ALPHAS
from benchmarks.factor_models import refactored
from benchmarks.measuring import Table, fresh_run, timed
from benchmarks.programme import solve_by_pdlp
from fairviz.io.assemble import assemble_frames
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.methods.boost.method import UNCAPPED
from fairviz.methods.boost.programme import pair_costs
from fairviz.methods.problem import problem_of
from fairviz.methods.registry import methods
from fairviz.ui.warmup import compile_loops

LAMBDAS = (0.5, 1, 2)


def speed(folder: str) -> None:
    """The first run on fresh data also ranks every item for every user."""
    for name, alpha in ((folder, ALPHAS[1]), ("movies", None)):
        for method in ("boost", "boost-flow"):
            data = fairviz.load(name)
            table = Table(data)
            for lam in (1, 0.5, 0.7, 1.4, 2, 4)[: 6 if method == "boost" else 3]:
                table.run(data, method, alpha=alpha, lam=lam)


def quality(folder: str) -> None:
    movies = fairviz.load("movies")
    beauty = fairviz.load(folder)
    for data, alpha in ((movies, None), *((beauty, alpha) for alpha in ALPHAS)):
        table = Table(data)
        for lam in LAMBDAS:
            table.run(data, "boost-flow", alpha=alpha, lam=lam)
            table.run(data, "boost", alpha=alpha, lam=lam, **UNCAPPED)


def side_by_side(folder: str) -> None:
    for data in (fairviz.load("movies"), fairviz.load(folder)):
        table = Table(data)
        for method in methods():
            table.run(data, method)
        table.run(data, "boost", **UNCAPPED)
        table.run(data, "boost-flow", allow_idle_cuts=True)
        table.run(data, "boost-flow", holdout=0.5)


def factors(folder: str) -> None:
    for source in ("movies", folder):
        for model in ("svd", "als"):
            print(model, "factors of", source)
            data = refactored(fairviz.load(source), model)
            (Table(data)).run(data, "boost-flow")


def pdlp(_folder: str) -> None:
    """Both solve the programme over every unseen item. PDLP's answer is fractional, and is not rounded."""
    for size in ((200, 150), (671, 1000)):
        shop = assemble_frames("synthetic shop", synthetic_shop(*size, dimensions=32))
        table = Table(shop)
        result = fresh_run(shop, "boost", similar_share=0.005, **UNCAPPED)
        bound = result.extras["lower_bound"]
        gap = result.extras["optimality_gap"]
        table.row("Boost", result.seconds, f"bound {bound:.5f}, objective {bound / (1 - gap):.5f}")
        problem = problem_of(result.before)
        value, seconds = solve_by_pdlp(problem, pair_costs(problem, 1, 0.5), tolerance=0.01)
        table.row("PDLP to 1%", seconds, f"objective {value:.5f}, {seconds / result.seconds:.0f} times Boost")


if __name__ == "__main__":
    print(f"Compiling, or loading compiled loops: {timed(compile_loops)[1]:.1f} s")
    for part in (speed, side_by_side, quality, factors, pdlp):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(sys.argv[1])
