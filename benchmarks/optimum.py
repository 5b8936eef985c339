"""Flow's gap to the optimum, on instances that CP-SAT can solve: `python -m benchmarks.optimum`."""

import numpy as np

import fairviz
from fairviz.core.progress import silent
from fairviz.io.assemble import assemble_frames
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.methods.flow.exact import solve_exactly
from fairviz.methods.flow.method import cost_of_a_pair, objective, plan_and_assign
from fairviz.methods.problem import problem_of


def flow_and_optimum(audit: fairviz.Audit, lam: float) -> tuple[float, float]:
    """The objective after planning and assigning, and its optimum: NaN where that could not be proven."""
    problem = problem_of(audit)
    best = solve_exactly(problem, cost_of_a_pair(problem, lam), effort=5)
    found = objective(problem, plan_and_assign(problem, lam, silent), lam)
    return found, np.nan if best is None else objective(problem, best, lam)


if __name__ == "__main__":
    shops = [assemble_frames("shop", synthetic_shop(20, 25, dimensions=8, seed=seed)) for seed in range(12)]
    audits = [fairviz.audit(shop, similar_share=0.08, k=3) for shop in shops]
    for lam in (0.25, 1, 4):
        gaps = np.array([found / best - 1 for found, best in (flow_and_optimum(audit, lam) for audit in audits)])
        gaps = gaps[~np.isnan(gaps)]
        print(f"λ = {lam}: {len(gaps)} solved, mean gap {gaps.mean():.1%}, worst {gaps.max():.1%}")
