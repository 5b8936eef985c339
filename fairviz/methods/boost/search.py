"""Rounds of descent, rounding and scoring, until the certificate is good."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, Step, within
from fairviz.methods.boost import tuning
from fairviz.methods.boost.copies import jittered, undo_added_copies, with_clashes
from fairviz.methods.boost.duals import Duals, boosts_of, descend, most_reachable
from fairviz.methods.boost.guards import keeping_joint_reach
from fairviz.methods.boost.offers import Offers, first_offers, within_reach
from fairviz.methods.boost.programme import Costs, Programme, objective, pair_costs, penalty, programme_of
from fairviz.methods.boost.rounding import rounded
from fairviz.methods.boost.scoring import FullPass, with_best_of_the_rest
from fairviz.methods.boost.starting import start_of
from fairviz.methods.boost.terms import Terms
from fairviz.methods.boost.trading import traded
from fairviz.methods.boost.user_caps import Caps, caps_on, keep_caps, pulled
from fairviz.methods.problem import JOINT_REACH_KEPT, Problem


class Solution(NamedTuple):
    """The best lists found, with their boosts and their objective; and a `bound` that no lists get below."""

    lists: Array
    boosts: Array
    objective: float
    bound: float
    offers: Offers
    duals: Duals
    full_pass: FullPass | None


def gap(value: float, bound: float) -> float:
    return max(1 - bound / value, 0.0) if value > 0 else 0.0


def search(terms: Terms, costs: Costs, start: Solution | None, progress: Progress) -> Solution:
    """If no lists are found that keep the limits, the last that were tried come back."""
    problem = terms.problem
    baseline = problem.baseline
    programme = programme_of(terms, costs)
    offers, duals = _cold_start(problem, programme) if start is None else _warm_start(start, programme)
    rounds = tuning.COLD_ROUNDS if start is None else tuning.WARM_ROUNDS
    today = np.inf if terms.limits.broken_by(problem.lists) else penalty(problem, costs, problem.lists)
    best = _Lists(today, problem.lists)
    if start is not None and start.objective < np.inf:
        # They keep the same limits, so a λ whose own roundings go badly still ends with a fix.
        best = min(best, _Lists(objective(problem, costs, start.lists), start.lists), key=lambda each: each.value)
    best_boosts = np.zeros(len(problem.coverage))
    bound = -np.inf
    gaps = []
    full_pass = start.full_pass if start else None
    for number in range(tuning.MOST_ROUNDS):
        temperature, n_steps = rounds[min(number, len(rounds) - 1)]
        progress(Step("Finding boosts", number / (number + 2)))
        near = offers
        has_too_many = full_pass and len(offers.items) > tuning.MANY_OFFERS and terms.limits.user_loss is None
        if has_too_many:
            near = with_clashes(problem, within_reach(problem, offers, boosts_of(programme, duals), duals.bars))
        caps = caps_on(terms.limits, near)
        duals, wanted, pulls = _descended(problem, programme, near, caps, duals, temperature, n_steps)
        boosts = boosts_of(programme, duals)
        for lists, is_valid in _roundings(problem, programme, near, wanted, caps, duals, temperature, number):
            value = objective(problem, costs, lists) if is_valid else np.inf
            if value < best.value or best.value == np.inf:
                best = _Lists(value, lists)
        if best.value < np.inf:
            progress(Step("Finding boosts", number / (number + 2), draft=best.lists))
        depth = max(tuning.NEW_SLOTS, problem.lists.shape[1])
        report = within(progress, "Checking every item", (number + 0.5) / (number + 2))
        # Under a pull, the bars are not those of the plain scores.
        last = None if len(pulls) else full_pass
        bars = duals.bars - 2 * temperature
        offers, full_pass = with_best_of_the_rest(problem.scores, offers, boosts, bars, last, depth, report)
        offers = with_clashes(problem, offers)
        # A pull is no inner product, so under caps the bound holds only among the offers, and just ends the search.
        most = most_reachable(programme, wanted if len(pulls) else offers, duals, boosts) - float(pulls @ caps.least)
        proven = (baseline.standardised_total - most) / baseline.standardised_at_stake
        # Boosts are judged by their bound. Early ones can round to good lists and still overshoot when served.
        if proven > bound:
            bound = proven
            best_boosts = boosts
        gaps.append(gap(best.value, bound))
        has_stalled = number >= 4 and gaps[-1] > tuning.STALLED * gaps[-3]
        if gaps[-1] <= tuning.GOOD_GAP or has_stalled:
            break
    if best.lists is problem.lists:
        best_boosts = np.zeros(len(best_boosts))
    elif start is not None and best.lists is start.lists:
        best_boosts = start.boosts
    return Solution(best.lists, best_boosts, best.value, bound, offers, duals, full_pass)


class _Lists(NamedTuple):
    value: float
    lists: Array


def _cold_start(problem: Problem, programme: Programme) -> tuple[Offers, Duals]:
    floors = programme.floors
    is_trial = floors.costs < np.inf
    prices = np.zeros(len(floors.levels))
    prices[is_trial] = start_of(problem).boosts[floors.items[floors.starts[:-1][is_trial]]]
    bars = np.zeros(len(problem.lists), np.float32)
    duals = Duals(np.zeros((len(programme.costs), 2)), np.minimum(prices, floors.costs), bars)
    return with_clashes(problem, first_offers(problem)), duals


def _warm_start(start: Solution, programme: Programme) -> tuple[Offers, Duals]:
    pairs = np.minimum(start.duals.pairs, programme.costs[:, None])
    return start.offers, start.duals._replace(
        pairs=pairs, floors=np.minimum(start.duals.floors, programme.floors.costs)
    )


def _descended(
    problem: Problem, programme: Programme, offers: Offers, caps: Caps, duals: Duals, temperature: float, n_steps: int
) -> tuple[Duals, Offers, Array]:
    """The new duals, the offers as they were wanted under each user's pull, and those pulls."""
    ceilings = _ceilings(programme, offers, duals, problem)
    stretch = tuning.STEPS_A_PULL if len(caps.least) else n_steps
    smooth = jittered(offers, temperature)
    wanted, pulls = pulled(smooth, caps, boosts_of(programme, duals), duals.bars.copy(), temperature)
    for _ in range(0, n_steps, stretch):
        duals = descend(programme, wanted, duals, ceilings, temperature, stretch)
        wanted, pulls = pulled(smooth, caps, boosts_of(programme, duals), duals.bars, temperature)
    return duals, wanted, pulls


def _roundings(
    problem: Problem,
    programme: Programme,
    offers: Offers,
    wanted: Offers,
    caps: Caps,
    duals: Duals,
    temperature: float,
    number: int,
) -> Iterator[tuple[Array, bool]]:
    """Whole lists, and whether they meet every floor. On small data one rounding can be far off, and many are cheap."""
    boosts = boosts_of(programme, duals)
    n_passes = min(number + 1, tuning.POLISHING_PASSES)
    for attempt in range(min(1 + tuning.FEW_SLOTS // max(len(offers.items), 1), tuning.MOST_ROUNDINGS)):
        shake = tuning.SHAKE if attempt else 0
        shaken = boosts + np.random.default_rng([number, attempt]).normal(0, shake, len(boosts))
        held = rounded(programme, wanted, problem.lists, shaken, duals.bars, temperature)
        if len(caps.least):
            keep_caps(wanted, caps, shaken, held)
        undo_added_copies(problem, offers, held)
        spare = keep_caps(wanted, caps, shaken, held) if len(caps.least) else np.empty(0)
        yield traded(problem, programme, offers, held, duals.floors, caps.utility, spare, n_passes)


def _ceilings(programme: Programme, offers: Offers, duals: Duals, problem: Problem) -> Array:
    """A floor that today's offers cannot meet would get a price that overshoots once the scoring pass adds more."""
    floors = programme.floors
    traffic = problem.baseline.traffic
    times = None if traffic is None else traffic[offers.users()] / traffic[traffic > 0].min()
    n_offers = np.bincount(offers.items, times, len(programme.fixed))
    on_offer = floors.matrix(len(n_offers)) @ (programme.unit * n_offers + programme.fixed)
    is_scarce = (floors.levels > 1) & (on_offer < 2 * floors.levels) & (not problem.scores.table.head_only)
    return np.where(is_scarce, duals.floors + tuning.PRICE_RISE, np.inf).clip(max=floors.costs)


@kept(2)
def _draft(terms: Terms, focus: float, *, progress: Progress) -> Solution:
    return search(terms, pair_costs(terms.problem, 1, focus), None, progress)


def solve_at(terms: Terms, lam: float, focus: float, progress: Progress) -> Solution:
    """Every λ but 0 starts from the solution at λ = 1, so that no result depends on how the slider got there."""
    if not lam:
        without_pairs = replace(terms.limits, problem=terms.problem.about(np.empty(0, np.int64)))
        return search(replace(terms, limits=without_pairs), Costs.of_pairs(without_pairs.problem, 0.0), None, progress)
    draft = _draft(terms, focus, progress=progress if lam == 1 else within(progress, "At λ = 1"))
    # Guards that conflict with the rules do so at any λ.
    is_in_conflict = len(terms.guards.levels) > 0 and draft.objective == np.inf
    if lam == 1 or is_in_conflict:
        return draft
    return search(terms, pair_costs(terms.problem, lam, focus), draft, progress)


def mend_named(terms: Terms, progress: Progress) -> Solution:
    """The one item hands its slots to the other. Only where that leaves a pair open is some of their reach given up."""
    problem = terms.problem
    found = []
    # Dearer than any swap, so that a pair stays open only where no swap closes it.
    costs = Costs.of_pairs(problem, 20 * np.sqrt(len(problem.coverage)))
    for share in (1, JOINT_REACH_KEPT):
        guards = terms.guards.and_also(keeping_joint_reach(problem, share))
        found.append(search(replace(terms, guards=guards), costs, None, progress))
        if found[-1].objective < np.inf and not problem.violations(found[-1].lists).count:
            break
    return min(found, key=lambda each: (each.objective == np.inf, problem.violations(each.lists).count))
