"""Flow's two modes: a weight on each violating pair, or no violating pair at all."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fairviz.base.arrays import EMPTY, Array
from fairviz.base.progress import Progress
from fairviz.data.table import count, examples
from fairviz.metrics.disparity import coverage_of
from fairviz.mitigation.flow import exact
from fairviz.mitigation.flow.assignment import assign
from fairviz.mitigation.flow.landscape import Landscape, build_landscape
from fairviz.mitigation.flow.moves import close_total
from fairviz.mitigation.flow.planning import Plan, plan_coverage
from fairviz.mitigation.pool import Pool, slot_pool
from fairviz.mitigation.problem import DEFAULT_LAMBDA, Options, Outcome, Problem, score_loss, utility_at_stake

PENALTY_SCALE = 0.1
STRICT_ATTEMPTS = 3
DRAFT_ROUNDS, FINAL_ROUNDS, STRICT_ROUNDS = range(6), range(2, 6), range(4)


def flow(problem: Problem, options: Options, progress: Progress) -> Outcome:
    if options.weight == 0 or not problem.violations(problem.lists).count:
        return Outcome(problem.lists)
    pool = slot_pool(problem.scores, problem.lists, progress)
    if options.strict:
        return _strict(problem, pool, progress)
    # Prices are coarse when there are only a few slots, and then the optimum is within reach.
    best = exact.solve_exactly(problem, pool, pair_weight(problem, options.weight), effort=2)
    if best is not None:
        return Outcome(as_lists(problem, best))
    return Outcome(plan_and_assign(problem, pool, options.weight, progress))


def plan_and_assign(problem: Problem, pool: Pool, lam: float, progress: Progress) -> Array:
    """The new lists, or the original ones if those are no worse by the objective.

    Every λ starts from one draft, planned at the default λ and kept. Starting from the last run would be as
    quick, but the lists would then depend on how the slider got there.
    """
    start = Plan(problem.coverage, _first_prices(pool))
    land = build_landscape(problem, pool, start.user_prices)
    replan = partial(plan_coverage, land, pool, total=int(start.coverage.sum()))
    draft = problem.scores.dataset.memo.get(
        ("flow draft", *problem.key),
        lambda: replan(start, pair_weight(problem, DEFAULT_LAMBDA), DRAFT_ROUNDS, "Drafting a plan", progress),
    )
    plan = replan(draft, pair_weight(problem, lam), FINAL_ROUNDS, "Planning coverage", progress)
    lists = as_lists(problem, assign(problem.scores, pool, plan.coverage, land.lowest, plan.user_prices, progress))
    return min(problem.lists, lists, key=lambda lists: objective(problem, lists, lam))


def _first_prices(pool: Pool) -> Array:
    """A slot is worth the utility between the user's last item and the next."""
    return -np.log(pool.supply + 0.5)


def pair_weight(problem: Problem, lam: float) -> float:
    """The utility that mending one pair is worth."""
    stake = utility_at_stake(problem.scores, problem.lists)
    return lam * PENALTY_SCALE * stake / problem.violations(problem.lists).count


def objective(problem: Problem, lists: Array, lam: float) -> float:
    """Score loss + λ · 0.1 · (violating pairs / those before)."""
    left = problem.violations(lists).count / problem.violations(problem.lists).count
    return score_loss(problem.scores, problem.lists, lists) + lam * PENALTY_SCALE * left


def as_lists(problem: Problem, assigned: tuple[Array, Array]) -> Array:
    lists = problem.lists.copy()
    lists[(lists != EMPTY) & problem.scores.table.movable[lists]] = assigned[1]
    return lists


def _strict(problem: Problem, pool: Pool, progress: Progress) -> Outcome:
    # More than any slot can cost, for every slot there is.
    weight, prices = 30.0 * problem.lists.size, _first_prices(pool)
    land = build_landscape(problem, pool, prices)
    if (best := exact.solve_exactly(problem, pool, weight, effort=3)) is not None:
        return _explain_block(problem, land, as_lists(problem, best), proven=True)
    found, limited, total = [problem.lists], land, int(problem.coverage.sum())
    for _ in range(STRICT_ATTEMPTS):
        plan, pinned = _level_start(limited, problem.coverage)
        plan, prices, _ = plan_coverage(
            pinned,
            pool,
            Plan(plan, prices),
            weight,
            STRICT_ROUNDS,
            "Planning coverage",
            progress,
            total=total,
            rigid=True,
        )
        close_total(limited, plan, total, weight)
        found.append(as_lists(problem, assign(problem.scores, pool, plan, land.lowest, prices, progress)))
        if not problem.violations(found[-1]).count:
            return Outcome(found[-1])
        reached = coverage_of(found[-1], len(plan))
        if (reached == plan).all():
            break
        # The users could not meet the plan: plan again within what they did reach.
        limited = limited._replace(
            lowest=np.where(reached > plan, reached, np.minimum(limited.lowest, reached)),
            highest=np.where(reached < plan, reached, np.maximum(limited.highest, reached)),
        )

    lists = min(found, key=lambda lists: (problem.violations(lists).count, objective(problem, lists, 0)))
    return _explain_block(problem, land, lists, proven=False)


def _level_start(land: Landscape, coverage: Array) -> tuple[Array, Landscape]:
    """A fair start, with every connected group of look-alikes at its mean, and bounds for the large groups.

    Below a coverage of (1 − β) / β, fair means equal, so a group there moves as one. A large group would
    swing the total too far for any price to meet, so it is kept on the side of that line where it starts.
    """
    links = sparse.csr_array((land.ratios > 0, land.neighbours, land.starts), (len(coverage),) * 2, copy=True)
    links.eliminate_zeros()
    groups = csgraph.connected_components(links, directed=False)[1]
    sizes = np.bincount(groups)
    floors, ceilings, strictest = np.zeros_like(sizes), np.full_like(sizes, coverage.sum()), np.zeros(len(sizes))
    np.maximum.at(floors, groups, land.lowest)
    np.minimum.at(ceilings, groups, land.highest)
    np.maximum.at(strictest, np.repeat(groups, np.diff(land.starts)), land.ratios)
    means = np.bincount(groups, coverage).astype(np.int64) // sizes
    plan = np.clip(np.clip(means, floors, ceilings)[groups], land.lowest, land.highest)
    line = np.ceil(strictest / np.maximum(1 - strictest, 1e-9) - 1e-6).astype(np.int64)[groups]
    large = sizes[groups] > max(coverage.sum() // 100, 8)
    return plan, land._replace(
        lowest=np.where(large, np.maximum(np.minimum(plan, line), land.lowest), land.lowest),
        highest=np.where(large & (plan < line), plan, land.highest),
    )


def _explain_block(problem: Problem, land: Landscape, lists: Array, *, proven: bool) -> Outcome:
    violations = problem.violations(lists)
    if not violations.count:
        return Outcome(lists)
    titles, blocking = problem.scores.dataset.titles, np.flatnonzero(problem.pairs.per_item(violations.mask))
    capped = coverage_of(lists, len(titles))[blocking] >= land.highest[blocking]
    verdict = "No lists can be fair without hiding an item" if proven else "Flow found no fair lists"
    notes = [f"Not fair. {verdict}; these are the closest, with {count(violations.count, 'violating pair')}."]
    if capped.any():
        notes.append(f"No more users may be shown {examples(titles[blocking[capped]])}.")
    if not capped.all():
        notes.append(f"The open slots do not divide evenly among {examples(titles[blocking[~capped]])}.")
    return Outcome(lists, blocking_items=blocking, notes=tuple(notes))
