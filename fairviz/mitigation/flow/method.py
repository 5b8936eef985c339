"""Flow: plan every item's coverage, with a weight on each violating pair, then assign users to meet the plan."""

from functools import partial

from fairviz.base.arrays import Array
from fairviz.base.progress import Progress
from fairviz.mitigation.flow import exact
from fairviz.mitigation.flow.assignment import assign
from fairviz.mitigation.flow.landscape import build_landscape, quotas_around
from fairviz.mitigation.flow.market import market_of
from fairviz.mitigation.flow.planning import Plan, first_prices, plan_coverage
from fairviz.mitigation.flow.strict import fairest_lists, level_start, strict_outcome
from fairviz.mitigation.pool import Pool, slot_pool
from fairviz.mitigation.problem import DEFAULT_LAMBDA, Options, Outcome, Problem, score_loss, utility_at_stake

PENALTY_SCALE = 0.1
DRAFT_ROUNDS, REFINING_ROUNDS, FAIR_START_ROUNDS = 4, 3, range(3)
# More rounds for a small problem, which can afford them, and for a λ this many times off the draft's.
SPARE_ROUNDS, FAR = 2, 6
FEW_ITEMS, FEW_SLOTS, HIGH_LAMBDA = 500, 50_000, 4


def flow(problem: Problem, options: Options, progress: Progress) -> Outcome:
    if options.weight == 0 or not problem.violations_before:
        return Outcome(problem.lists)
    pool = slot_pool(problem.scores, problem.lists)
    if options.strict:
        return strict_outcome(problem, pool, progress)
    # Prices are coarse when there are only a few slots, and then the optimum is within reach.
    best = exact.solve_exactly(problem, pool, pair_weight(problem, options.weight), effort=2)
    if best is not None:
        return Outcome(best)
    return Outcome(plan_and_assign(problem, pool, options.weight, progress))


def plan_and_assign(problem: Problem, pool: Pool, lam: float, progress: Progress) -> Array:
    """The new lists, or the original ones if those are no worse by the objective.

    Every λ starts from one draft, planned at the default λ and kept. Starting from the last run would be as
    quick, but the lists would then depend on how the slider got there.
    """
    market, weight = market_of(problem, pool), pair_weight(problem, lam)
    start, has_few_items = Plan(problem.coverage, first_prices(market)), pool.shape[1] <= FEW_ITEMS
    dataset, is_small = problem.scores.dataset, problem.lists.size <= FEW_SLOTS
    land = dataset.latest_memo.get(("landscape", *problem.key), lambda: build_landscape(problem, market))
    replan = partial(plan_coverage, land, market, total=int(start.coverage.sum()))
    drafting = range(DRAFT_ROUNDS + SPARE_ROUNDS * is_small)
    draft = dataset.memo.get(
        ("flow draft", *problem.key),
        lambda: replan(start, pair_weight(problem, DEFAULT_LAMBDA), drafting, "Drafting a plan", progress),
    )
    is_far = not DEFAULT_LAMBDA / FAR < lam < DEFAULT_LAMBDA * FAR
    refining = range(DRAFT_ROUNDS, DRAFT_ROUNDS + REFINING_ROUNDS + SPARE_ROUNDS * (is_small or is_far))
    plans = [draft if lam == DEFAULT_LAMBDA else replan(draft, weight, refining, "Planning coverage", progress)]
    # Moves from today's coverage stall where a whole group must jump. Coming from the fair side gets past that.
    # On large data it doubles the time and gains nothing.
    if has_few_items or (lam >= HIGH_LAMBDA and is_small):
        level = start._replace(coverage=level_start(land, problem.coverage)[0])
        plans.append(replan(level, weight, FAIR_START_ROUNDS, "Planning from a fair start", progress, rigid=True))
    found = [assign(problem, market, quotas_around(land, plan), prices, progress) for plan, prices in plans]
    if has_few_items:
        found.append(fairest_lists(problem, market, land, progress))
    return min(problem.lists, *found, key=lambda lists: objective(problem, lists, lam))


def pair_weight(problem: Problem, lam: float) -> float:
    """The utility that mending one pair is worth."""
    stake = utility_at_stake(problem.scores, problem.lists)
    return lam * PENALTY_SCALE * stake / problem.violations_before


def objective(problem: Problem, lists: Array, lam: float) -> float:
    """Score loss + λ · 0.1 · (violating pairs / those before)."""
    left = problem.violations(lists).count / problem.violations_before
    return score_loss(problem.scores, problem.lists, lists) + lam * PENALTY_SCALE * left
