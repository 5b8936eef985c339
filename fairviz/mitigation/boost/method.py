"""Boost, and Boost followed by Flow."""

from typing import Annotated

import numpy as np

from fairviz.base.arrays import Array
from fairviz.base.progress import Progress
from fairviz.mitigation.boost.handover import boosted_problem
from fairviz.mitigation.boost.programme import objective, pair_costs, penalty
from fairviz.mitigation.boost.search import Solution, gap, search, solve_at
from fairviz.mitigation.boost.tuning import FLOW_SHARE, ROOM_LISTS, ROOM_SHARE
from fairviz.mitigation.flow.method import Flow, mend_within
from fairviz.mitigation.method import Method
from fairviz.mitigation.options import Lambda, Option
from fairviz.mitigation.outcome import Outcome
from fairviz.mitigation.problem import PENALTY_SCALE, Problem


class Boost(Method):
    name, label, mark = "boost", "Boost", ("#D55E00", "hexagon")
    summary = "Boost adds one number to each item's scores, to narrow the gaps at the least cost. It hides no item."
    lam: Lambda = 1.0
    focus: Annotated[float, Option("How much more the widest pairs count: from 0, no more, to 1.", 0, 1)] = 0.5

    @property
    def uses_lambda(self) -> bool:
        return not self.pairs

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        if not problem.violations_before or (self.lam == 0 and not self.pairs):
            return Outcome(problem.lists, extras={"optimality_gap": 0.0})
        if self.pairs:
            # Dearer than any swap, so that a pair stays open only where no swap closes it.
            costs = np.full(len(problem.pairs), 20 * np.sqrt(len(problem.coverage)))
            found = search(problem, costs, None, progress)
        else:
            found = self._finish(problem, solve_at(problem, self.lam, self.focus, progress), progress)
        extras = {"optimality_gap": gap(found.objective, found.bound), "lower_bound": found.bound}
        return Outcome(found.lists, extras=extras)

    def _finish(self, problem: Problem, found: Solution, progress: Progress) -> Solution:
        return found

    def unfairness(self, problem: Problem, lists: Array) -> float:
        return problem.violations_before and penalty(problem, pair_costs(problem, 1, self.focus), lists)

    def explain(self, problem: Problem, lists: Array) -> str:
        return "Boost weighs gaps by their size, so small ones remain. Boost + Flow mends those too."


class BoostThenFlow(Boost):
    name, label, mark = "boost-flow", "Boost + Flow", ("#009E73", "star-diamond")
    summary = "Boost narrows the wide gaps, then Flow mends the many small ones. It hides no item."
    version = Boost.version + Flow.version

    def _finish(self, problem: Problem, found: Solution, progress: Progress) -> Solution:
        boosted = boosted_problem(problem, found)
        room = (ROOM_SHARE * boosted.coverage + ROOM_LISTS).astype(np.int64)
        flow_lam = self.lam * FLOW_SHARE * boosted.violations_before / problem.violations_before
        # Flow sees shortfall only through the boosts, so its lists are judged by the whole objective.
        lists = min(
            found.lists,
            mend_within(boosted, flow_lam, room, progress),
            key=lambda lists: problem.baseline.standardised_loss(lists) + self.lam * self.unfairness(problem, lists),
        )
        costs = pair_costs(problem, self.lam, self.focus)
        return found._replace(lists=lists, objective=objective(problem, costs, lists))

    def unfairness(self, problem: Problem, lists: Array) -> float:
        left = problem.violations(lists).count / max(problem.violations_before, 1)
        return super().unfairness(problem, lists) + FLOW_SHARE * PENALTY_SCALE * left

    def explain(self, problem: Problem, lists: Array) -> str:
        return ""
