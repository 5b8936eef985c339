"""Trades within each user's whole list: first to meet the floors, then to lower the objective."""

from typing import Any, NamedTuple

import numpy as np

from fairviz.core.arrays import Array, helper, kernel, span, summing_kernel
from fairviz.fairness.metrics.disparity import lack
from fairviz.methods.boost.offers import Offers, weight_of
from fairviz.methods.boost.programme import Programme
from fairviz.methods.boost.tuning import FINE_GROWTH, FIRST_FINE, MOST_MENDING_PASSES
from fairviz.methods.problem import Problem

NOTHING = 1e-9


class Edges(NamedTuple):
    """Each item's look-alikes, to be read in order. Beside each: the share that it is due, the item's, and the cost."""

    starts: Array
    neighbours: Array
    theirs: Array
    own: Array
    costs: Array


class Ledger(NamedTuple):
    """Each item's coverage, and its floors with their signs. Each floor's surplus, and its fine for a list short."""

    coverage: Array
    starts: Array
    floors: Array
    signs: Array
    surplus: Array
    fines: Array


def traded(
    problem: Problem,
    programme: Programme,
    offers: Offers,
    held: Array,
    prices: Array,
    utility: Array,
    spare: Array,
    n_passes: int,
) -> tuple[Array, bool]:
    """The lists, and whether they meet every floor. No user gives up more `utility` than they can `spare`."""
    starts, neighbours, pairs = problem.graph
    edges = Edges(starts, neighbours.view(np.uint32), *problem.edge_ratios, programme.costs[pairs])
    worth = held if problem.baseline.traffic is None else held * offers.traffic[offers.users()]
    coverage = np.bincount(offers.items, worth, len(programme.fixed)) + programme.fixed
    rows = programme.floors.matrix(len(coverage)).tocsc()
    surplus = rows @ coverage - programme.floors.levels
    is_hard = programme.floors.costs == np.inf
    fines = np.where(is_hard, prices + FIRST_FINE, programme.floors.costs)
    ledger = Ledger(coverage, rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data, surplus, fines)
    # As in an auction, a floor that stays unmet bids more each time, and so passes its lack on to one that can bear it.
    for number in range(MOST_MENDING_PASSES):
        unmet = is_hard & (surplus < -NOTHING)
        if not unmet.any():
            break
        fines[unmet] += FIRST_FINE * (FINE_GROWTH**number - 1)
        _trade(edges, ledger, offers, held, programme.unit, utility, spare)
    fines[is_hard] = np.inf
    for _ in range(n_passes):
        _trade(edges, ledger, offers, held, programme.unit, utility, spare)
    taken = np.flatnonzero(held)
    if len(offers.weights):
        taken = taken[np.lexsort((-held[taken], offers.users()[taken]))]
    return problem.with_movable(offers.items[taken]), not (surplus[is_hard] < -NOTHING).any()


@summing_kernel
def _step_cost(edges: Edges, ledger: Ledger, item: int, step: float) -> float:
    """What moving an item's coverage by `step` adds to the cost of shortfall and to the fines, for each list moved."""
    (starts, neighbours, theirs, own, costs) = edges
    coverage = ledger.coverage
    old = coverage[item]
    new = coverage[item] + step
    cost = 0.0
    for edge in span(starts, item):
        other = coverage[neighbours[edge]]
        before = max(lack(old, other, theirs[edge]), lack(other, old, own[edge]))
        after = max(lack(new, other, theirs[edge]), lack(other, new, own[edge]))
        cost += costs[edge] * (max(after, 0.0) - max(before, 0.0))
    for entry in span(ledger.starts, item):
        surplus = ledger.surplus[ledger.floors[entry]]
        fine = ledger.fines[ledger.floors[entry]]
        growth = min(surplus, 0.0) - min(surplus + ledger.signs[entry] * step, 0.0)
        changes_fine = growth > NOTHING or (growth < -NOTHING and fine < np.inf)
        if changes_fine:
            cost += fine * growth
    return cost / abs(step)


@helper
def _move(ledger: Ledger, item: int, step: float) -> None:
    ledger.coverage[item] += step
    for entry in span(ledger.starts, item):
        ledger.surplus[ledger.floors[entry]] += ledger.signs[entry] * step


@kernel
def _trade(
    edges: Edges, ledger: Ledger, offers: Offers, held: Array, unit: float, utility: Array, spare: Array
) -> None:
    """Make each user's best trades. In one, a slot at or above some place and a slot below it change weights."""
    items = offers.items
    scores = offers.scores
    starts = offers.starts
    is_capped = len(spare) > 0
    raising = np.empty(len(ledger.coverage))
    lowering = np.empty(len(ledger.coverage))
    for number in range(len(raising)):
        # Of the type that it has below, so that the cost is compiled once.
        item: Any = np.uint32(number)
        raising[item] = _step_cost(edges, ledger, item, unit)
        lowering[item] = _step_cost(edges, ledger, item, -unit)
    # For each of a user's slots, the held slot with a copy of its item, which alone it may replace.
    rivals = np.full(len(ledger.coverage), -1)
    for user in range(len(offers.supply)):
        supply = offers.supply[user]
        start = starts[user]
        times = offers.traffic[user]
        if times == 0:
            continue
        for place in range(supply - 1, -1 if len(offers.weights) else max(supply - 2, -1), -1):
            level = weight_of(offers, user, place)
            for _ in range(2 * supply if place == supply - 1 else 2):
                _find_rivals(offers, user, held, rivals)
                out = -1
                into = -1
                least_loss = np.inf
                most_gain = -np.inf
                for slot in span(starts, user):
                    if held[slot] >= level:
                        if scores[slot] + lowering[items[slot]] < least_loss:
                            out = slot
                            least_loss = scores[slot] + lowering[items[slot]]
                    elif scores[slot] - raising[items[slot]] > most_gain and rivals[slot - start] < 0:
                        into = slot
                        most_gain = scores[slot] - raising[items[slot]]
                gain = most_gain - least_loss
                for entry in _clashing(offers, user):
                    slot = offers.clashes.slots[entry]
                    rival = rivals[slot - start]
                    if rival >= 0 and held[rival] >= level:
                        handed = scores[slot] - raising[items[slot]] - scores[rival] - lowering[items[rival]]
                        if handed > gain:
                            out = rival
                            into = slot
                            gain = handed
                if gain <= 1e-6:
                    break
                if is_capped and (held[out] - held[into]) * (utility[out] - utility[into]) > spare[user]:
                    out, into = _best_affordable(
                        offers, user, raising, lowering, held, rivals, utility, level, spare[user]
                    )
                    if out < 0:
                        break
                # The two costs may be stale, so they are worked out again, each after the other.
                giver, taker = items[out], items[into]
                step = times * (held[out] - held[into])
                lowering[giver] = _step_cost(edges, ledger, giver, -step)
                _move(ledger, giver, -step)
                raising[taker] = _step_cost(edges, ledger, taker, step)
                if scores[into] - raising[taker] - scores[out] - lowering[giver] > 1e-6:
                    held[out], held[into] = held[into], held[out]
                    raising[giver], lowering[taker] = -lowering[giver], -raising[taker]
                    _move(ledger, taker, step)
                    if is_capped:
                        spare[user] -= step / times * (utility[out] - utility[into])
                else:
                    _move(ledger, giver, step)
        for entry in _clashing(offers, user):
            rivals[offers.clashes.slots[entry] - start] = -1


@helper
def _clashing(offers: Offers, user: int) -> range:
    clashes = offers.clashes
    return range(clashes.starts[clashes.user_starts[user]], clashes.starts[clashes.user_starts[user + 1]])


@helper
def _find_rivals(offers: Offers, user: int, held: Array, rivals: Array) -> None:
    clashes = offers.clashes
    for clash in span(clashes.user_starts, user):
        holder = -1
        for entry in span(clashes.starts, clash):
            if held[clashes.slots[entry]] > 0:
                holder = clashes.slots[entry]
        for entry in span(clashes.starts, clash):
            slot = clashes.slots[entry]
            rivals[slot - offers.starts[user]] = -1 if slot == holder else holder


@helper
def _best_affordable(
    offers: Offers,
    user: int,
    raising: Array,
    lowering: Array,
    held: Array,
    rivals: Array,
    utility: Array,
    level: float,
    spare: float,
) -> tuple[int, int]:
    """The slots of one user's best trade that gives up no more utility than is spare, or -1 twice."""
    items = offers.items
    scores = offers.scores
    best = (-1, -1)
    most = 1e-6
    for out in span(offers.starts, user):
        if held[out] < level:
            continue
        for into in span(offers.starts, user):
            gain = (scores[into] - raising[items[into]]) - (scores[out] + lowering[items[out]])
            is_affordable = (held[out] - held[into]) * (utility[out] - utility[into]) <= spare
            is_open = held[into] < level and rivals[into - offers.starts[user]] in (-1, out)
            is_best = is_open and is_affordable and gain > most
            if is_best:
                best = (out, into)
                most = gain
    return best
