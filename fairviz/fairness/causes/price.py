"""What it costs to put an item in more lists: it takes the slots that the model would miss least."""

import heapq
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.core.memo import kept
from fairviz.fairness.changes.baseline import Baseline

# As in the default fix.
KEPT_SHARE = 0.5


class Price(NamedTuple):
    """Of each further list in turn: its user, the item that gives way, and the standardised loss so far."""

    users: Array
    displaced: Array
    losses: Array


@kept()
def _slot_values(baseline: Baseline) -> Array:
    """Infinite where a slot cannot move."""
    values = np.full(baseline.lists.shape, np.inf)
    is_filled = baseline.lists != EMPTY
    values[is_filled] = baseline.scores.standardised(*slots(baseline.lists))
    return np.where(baseline.scores.table.movable[baseline.lists], values, np.inf)


def price_of(baseline: Baseline, item: int, more_lists: int, floors: Array) -> Price:
    """The cheapest first. No item gives way below its floor, or below half of its reach."""
    lists = baseline.lists
    values = _slot_values(baseline)
    coverage = baseline.coverage
    users = np.arange(len(lists))
    users = users[baseline.scores.may_offer(users, np.full(len(users), item)) & (lists != item).all(axis=1)]
    costs = values[users] - baseline.scores.standardised(users, np.full(len(users), item))[:, None]
    spare = coverage - np.ceil(np.maximum(coverage * KEPT_SHARE, floors))
    cheapest = costs.min(axis=1)
    waiting = iter(np.argsort(cheapest, kind="stable").tolist())
    heap = list[tuple[float, int]]()
    upcoming = next(waiting, None)
    taken = list[tuple[int, int, float]]()
    while len(taken) < more_lists and (heap or upcoming is not None):
        if upcoming is not None and (not heap or cheapest[upcoming] <= heap[0][0]):
            row = upcoming
            upcoming = next(waiting, None)
        else:
            row = heapq.heappop(heap)[1]
        place = int(costs[row].argmin())
        cost = float(costs[row, place])
        if cost == np.inf:
            continue
        displaced = lists[users[row], place]
        if spare[displaced] >= 1:
            spare[displaced] -= 1
            taken.append((users[row], displaced, cost))
        else:
            costs[row, place] = np.inf
            heapq.heappush(heap, (costs[row].min(), row))
    chosen, displaced, paid = np.reshape(taken, (-1, 3)).T
    return Price(chosen.astype(np.int64), displaced.astype(np.int64), paid.cumsum() / baseline.standardised_at_stake)
