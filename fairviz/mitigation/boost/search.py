"""Rounds of descent, rounding and scoring, until the certificate is good."""

from typing import NamedTuple

import numpy as np

from fairviz.base.arrays import Array
from fairviz.base.memo import kept
from fairviz.base.progress import Progress, Step, within
from fairviz.mitigation.boost import tuning
from fairviz.mitigation.boost.duals import Duals, boosts_of, descend, most_reachable
from fairviz.mitigation.boost.offers import Offers, first_offers, with_best_of_the_rest
from fairviz.mitigation.boost.programme import objective, pair_costs, penalty, programme_of
from fairviz.mitigation.boost.rounding import whole_lists
from fairviz.mitigation.problem import Problem


class Solution(NamedTuple):
    """The best lists found, with their boosts and their objective; and a `bound` that no lists get below."""

    lists: Array
    boosts: Array
    objective: float
    bound: float
    offers: Offers
    duals: Duals


def gap(value: float, bound: float) -> float:
    return max(1 - bound / value, 0.0) if value > 0 else 0.0


def search(problem: Problem, costs: Array, start: Solution | None, progress: Progress) -> Solution:
    programme, baseline, n_items = programme_of(problem, costs), problem.baseline, len(problem.coverage)
    if start is None:
        offers, rounds = first_offers(baseline), tuning.COLD_ROUNDS
        duals = Duals(np.zeros((len(costs), 2)), np.zeros(n_items), np.zeros(len(problem.lists), np.float32))
    else:
        offers, rounds = start.offers, tuning.WARM_ROUNDS
        duals = start.duals._replace(pairs=np.minimum(start.duals.pairs, costs[:, None]))
    best, gaps = (penalty(problem, costs, problem.lists), problem.lists, np.zeros(n_items)), [np.inf] * 3
    bounds: list[float] = []
    for number in range(tuning.MOST_ROUNDS):
        temperature, n_steps = rounds[min(number, len(rounds) - 1)]
        progress(Step("Finding boosts", number / (number + 2)))
        duals = descend(programme, offers, duals, temperature, n_steps)
        boosts = boosts_of(programme, duals)
        # On small data one rounding can be far off, and many are cheap.
        for attempt in range(min(1 + tuning.FEW_SLOTS // max(len(offers.items), 1), tuning.MOST_ROUNDINGS)):
            shaken = boosts + np.random.default_rng([number, attempt]).normal(0, tuning.SHAKE * bool(attempt), n_items)
            lists = whole_lists(
                problem, programme, offers, shaken, duals.bars, temperature, min(number + 1, tuning.POLISHING_PASSES)
            )
            best = min(best, (objective(problem, costs, lists), lists, boosts), key=lambda found: found[0])
        depth, report = (
            max(tuning.NEW_SLOTS, problem.lists.shape[1]),
            within(progress, "Checking every item", (number + 0.5) / (number + 2)),
        )
        offers = with_best_of_the_rest(baseline, offers, boosts, depth, report)
        bounds.append(
            (baseline.standardised_total - most_reachable(programme, offers, duals, boosts))
            / baseline.standardised_at_stake
        )
        gaps.append(gap(best[0], max(bounds)))
        if gaps[-1] <= tuning.GOOD_GAP or (number >= 4 and gaps[-1] > tuning.STALLED * gaps[-3]):
            break
    return Solution(best[1], best[2], best[0], max(bounds), offers, duals)


@kept
def _draft(problem: Problem, focus: float, *, progress: Progress) -> Solution:
    return search(problem, pair_costs(problem, 1, focus), None, progress)


def solve_at(problem: Problem, lam: float, focus: float, progress: Progress) -> Solution:
    """Every λ starts from the solution at λ = 1, so that no result depends on how the slider got there."""
    draft = _draft(problem, focus, progress=progress)
    return draft if lam == 1 else search(problem, pair_costs(problem, lam, focus), draft, progress)
