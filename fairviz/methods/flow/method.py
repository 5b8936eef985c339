"""Flow: plan every item's coverage, with a cost on each violating pair, then assign users to meet the plan."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.memo import kept
from fairviz.core.options import Lambda, Option
from fairviz.core.progress import Progress
from fairviz.methods.flow import exact, tuning
from fairviz.methods.flow.assignment import assign
from fairviz.methods.flow.landscape import Landscape, landscape_of, quotas_around
from fairviz.methods.flow.market import market_of
from fairviz.methods.flow.planning import Plan, first_prices, plan_coverage
from fairviz.methods.flow.strict import fairest_lists, level_start, strict_outcome
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import JOINT_REACH_KEPT, PENALTY_SCALE, Problem


class Flow(Method):
    name = "flow"
    label = "Flow"
    mark = ("#2B8CD6", "circle")
    summary = "Flow plans how often to show each item, then finds the cheapest lists that do so. It hides no item."
    why_no_merit = "it moves look-alikes to one level together, and a merit gives each its own"

    lam: Lambda = 1.0
    strict: Annotated[bool, Option("No violating pair, whatever it costs.")] = False

    @property
    def uses_lambda(self) -> bool:
        return not (self.strict or self.pairs)

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        has_nothing_to_gain = (self.lam == 0 and self.uses_lambda) or not problem.violations_before
        if has_nothing_to_gain:
            return Outcome(problem.lists)
        if not self.uses_lambda:
            return strict_outcome(_lifting(problem) if self.pairs else problem, progress)
        # Prices are coarse when there are only a few slots, and then the optimum is within reach.
        best = exact.solve_exactly(problem, cost_of_a_pair(problem, self.lam), effort=2)
        return Outcome(plan_and_assign(problem, self.lam, progress) if best is None else best)

    def explain(self, problem: Problem, lists: Array) -> str:
        return "Flow counts all pairs alike, so it mends small gaps and leaves the wide ones. Boost narrows those."


def _lifting(problem: Problem) -> Problem:
    """With a floor under each pair's greater item, at which a fair pair keeps enough of its joint reach."""
    pairs = problem.pairs
    coverage = problem.coverage
    floors = np.zeros(len(problem.coverage))
    greater = np.where(coverage[pairs.first] > coverage[pairs.second], pairs.first, pairs.second)
    joint = JOINT_REACH_KEPT * (coverage[pairs.first] + coverage[pairs.second])
    np.maximum.at(floors, greater, np.ceil(joint / (1 + problem.rule.ratios()[0])))
    return replace(problem, rules=problem.rules._replace(min_reach=np.minimum(floors, coverage)))


@kept()
def _draft(problem: Problem, *, progress: Progress) -> Plan:
    """Every λ starts from this plan at λ = 1. From the last run, the lists would depend on how the slider got there."""
    return _first_plan(problem, landscape_of(problem), 1, progress)


def _first_plan(problem: Problem, landscape: Landscape, lam: float, progress: Progress) -> Plan:
    start = Plan(problem.coverage, first_prices(market_of(problem.baseline)))
    rounds = range(tuning.DRAFT_ROUNDS + tuning.SPARE_ROUNDS * (problem.lists.size <= tuning.FEW_SLOTS))
    return plan_coverage(problem, landscape, start, cost_of_a_pair(problem, lam), rounds, progress, rigid=False)


def plan_and_assign(problem: Problem, lam: float, progress: Progress) -> Array:
    """The new lists, or the original ones if those are no worse by the objective."""
    landscape = landscape_of(problem)
    pair_cost = cost_of_a_pair(problem, lam)
    draft = _draft(problem, progress=progress)
    has_few_items = len(problem.coverage) <= tuning.FEW_ITEMS
    is_small = problem.lists.size <= tuning.FEW_SLOTS
    n_rounds = tuning.REFINING_ROUNDS
    if is_small or not 1 / tuning.FAR < lam < tuning.FAR:
        n_rounds += tuning.SPARE_ROUNDS
    rounds = range(tuning.DRAFT_ROUNDS, tuning.DRAFT_ROUNDS + n_rounds)
    plans = [draft if lam == 1 else plan_coverage(problem, landscape, draft, pair_cost, rounds, progress, rigid=False)]
    # Moves from today's coverage stall where a whole group must jump. Coming from the fair side gets past that.
    # On large data it doubles the time and gains nothing.
    tries_fair_start = has_few_items or (lam >= tuning.HIGH_LAMBDA and is_small)
    if tries_fair_start:
        level = Plan(level_start(landscape, problem.coverage)[0], first_prices(market_of(problem.baseline)))
        rounds = range(tuning.FAIR_START_ROUNDS)
        plans.append(plan_coverage(problem, landscape, level, pair_cost, rounds, progress, rigid=True))
    found = [assign(problem, quotas_around(landscape, plan), prices, progress) for plan, prices in plans]
    if has_few_items:
        found.append(fairest_lists(problem, progress))
    return min(problem.lists, *found, key=lambda lists: objective(problem, lists, lam))


def mend_within(problem: Problem, lam: float, room: Array, bounds: tuple[Array, Array], progress: Progress) -> Array:
    """Flow for lists that it sees only once. Planned coverage is within `room` of today's, and in `bounds`."""
    if not problem.violations_before:
        return problem.lists
    landscape = landscape_of(problem)
    coverage = problem.coverage
    lowest = np.maximum(landscape.lowest, bounds[0])
    highest = np.minimum(landscape.highest, bounds[1])
    landscape = landscape._replace(
        lowest=lowest.astype(landscape.lowest.dtype), highest=highest.astype(landscape.highest.dtype)
    )
    near = landscape._replace(
        lowest=np.maximum(landscape.lowest, coverage - room), highest=np.minimum(landscape.highest, coverage + room)
    )
    plan, prices = _first_plan(problem, near, lam, progress)
    found = assign(problem, quotas_around(landscape, plan), prices, progress, int(tuning.SLACK * coverage.sum()))
    return min(problem.lists, found, key=lambda lists: objective(problem, lists, lam))


def cost_of_a_pair(problem: Problem, lam: float) -> float:
    """The utility that mending one pair is worth."""
    return lam * PENALTY_SCALE * problem.baseline.utility_at_stake / problem.violations_before


def objective(problem: Problem, lists: Array, lam: float) -> float:
    """Score loss + λ · 0.1 · (violating pairs / those before)."""
    left = problem.violations(lists).count / problem.violations_before
    return problem.baseline.score_loss(lists) + lam * PENALTY_SCALE * left
