"""Flow's strict mode: no violating pair at all, or the items that stand in the way."""

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.progress import Progress
from fairviz.core.text import count, examples
from fairviz.fairness.metrics.disparity import coverage_of
from fairviz.methods.flow import exact
from fairviz.methods.flow.assignment import assign
from fairviz.methods.flow.landscape import Landscape, landscape_of, quotas_around, value_curves
from fairviz.methods.flow.market import market_of
from fairviz.methods.flow.moves import close_total
from fairviz.methods.flow.planning import Plan, first_prices, plan_coverage
from fairviz.methods.flow.tuning import STRICT_ATTEMPTS, STRICT_ROUNDS
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem


def strict_outcome(problem: Problem, progress: Progress) -> Outcome:
    best = exact.solve_exactly(problem, _forbidding_cost(problem), effort=3)
    return _explain_block(problem, fairest_lists(problem, progress) if best is None else best, proven=best is not None)


def _forbidding_cost(problem: Problem) -> float:
    """More than any slot can cost, for every slot there is."""
    return 30.0 * problem.lists.size


def fairest_lists(problem: Problem, progress: Progress) -> Array:
    market = market_of(problem.baseline)
    landscape = landscape_of(problem)
    pair_cost = _forbidding_cost(problem)
    prices = first_prices(market)
    found = [problem.lists]
    limited = landscape
    total = int(problem.coverage.sum())
    for _ in range(STRICT_ATTEMPTS):
        plan, pinned = level_start(limited, problem.coverage)
        plan, prices = plan_coverage(
            problem, pinned, Plan(plan, prices), pair_cost, range(STRICT_ROUNDS), progress, rigid=True
        )
        close_total(limited._replace(values=value_curves(market, prices)), plan, total, pair_cost)
        quotas = quotas_around(landscape, plan)
        found.append(assign(problem, quotas, prices, progress))
        reached = coverage_of(found[-1], len(plan))
        over = landscape.movable & (reached > quotas.high)
        under = reached < quotas.low
        if not problem.violations(found[-1]).count or not (over | under).any():
            break
        # The users could not meet the plan: plan again within what they did reach.
        limited = limited._replace(
            lowest=np.where(over, reached, np.minimum(limited.lowest, reached)),
            highest=np.where(under, reached, np.maximum(limited.highest, reached)),
        )
    return min(found, key=lambda lists: (problem.violations(lists).count, problem.baseline.score_loss(lists)))


def level_start(landscape: Landscape, coverage: Array) -> tuple[Array, Landscape]:
    """A fair start, with every connected group of look-alikes at its mean, and bounds for the large groups.

    Below a coverage of (1 − β) / β, fair means equal, so a group there moves as one. A large group would
    swing the total too far for any price to meet, so it is kept on the side of that line where it starts.
    """
    links = sparse.csr_array(
        (landscape.ratios > 0, landscape.neighbours, landscape.starts), (len(coverage),) * 2, copy=True
    )
    links.eliminate_zeros()
    groups = sparse.csgraph.connected_components(links, directed=False)[1]
    sizes = np.bincount(groups)
    floors = np.zeros_like(sizes)
    ceilings = np.full_like(sizes, coverage.sum())
    strictest = np.zeros(len(sizes))
    np.maximum.at(floors, groups, landscape.lowest)
    np.minimum.at(ceilings, groups, landscape.highest)
    np.maximum.at(strictest, np.repeat(groups, np.diff(landscape.starts)), landscape.ratios)
    means = np.bincount(groups, coverage).astype(np.int64) // sizes
    plan = np.clip(np.clip(means, floors, ceilings)[groups], landscape.lowest, landscape.highest)
    line = np.ceil(strictest / np.maximum(1 - strictest, 1e-9) - 1e-6).astype(np.int64)[groups]
    large = sizes[groups] > max(coverage.sum() // 100, 8)
    return plan, landscape._replace(
        lowest=np.where(large, np.maximum(np.minimum(plan, line), landscape.lowest), landscape.lowest),
        highest=np.where(large & (plan < line), plan, landscape.highest),
    )


def _explain_block(problem: Problem, lists: Array, *, proven: bool) -> Outcome:
    violations = problem.violations(lists)
    if not violations.count:
        return Outcome(lists)
    titles = problem.titles
    blocking = np.flatnonzero(problem.pairs.per_item(violations.mask))
    capped = coverage_of(lists, len(titles))[blocking] >= landscape_of(problem).highest[blocking]
    verdict = "No lists can be fair without hiding an item" if proven else "Flow found no fair lists"
    notes = [f"Not fair. {verdict}; these are the closest, with {count(violations.count, 'violating pair')}."]
    if capped.any():
        notes.append(f"No more users may be shown {examples(titles[blocking[capped]])}.")
    if not capped.all():
        notes.append(f"The open slots do not divide evenly among {examples(titles[blocking[~capped]])}.")
    return Outcome(lists, blocking_items=blocking, notes=tuple(notes), quotes_data=True)
