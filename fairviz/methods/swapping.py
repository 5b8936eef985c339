"""GS inside one α-cluster: which items give and take, and the cheapest swap each time."""

import numpy as np

from fairviz.core.arrays import Array, kernel
from fairviz.fairness.metrics.disparity import breaks


@kernel
def _choose_sides(coverage: Array, numerator: int, denominator: int, gives: Array, takes: Array) -> bool:
    """Mark C⁺ in `gives` and C⁻ in `takes`. False once the cluster is fair."""
    size = len(coverage)
    total = 0
    highest = 0
    lowest = coverage[0]
    for count in coverage:
        total = total + count
        highest = max(highest, count)
        lowest = min(lowest, count)
    if not breaks(highest, lowest, denominator - numerator, denominator):
        return False
    # ⌊avg + β·max⌋, with the two fractional parts added apart so that nothing overflows.
    slack, slack_rest = divmod(numerator * highest, denominator)
    carry = (total % size) * denominator + slack_rest * size >= size * denominator
    upper = max(min(total // size + slack + carry, highest), -(-total // size))
    lower = min(-(-(denominator - numerator) * upper // denominator), total // size)
    for item in range(size):
        count = coverage[item]
        gives[item] = count > upper if highest > upper else count > lower
        takes[item] = count < lower if lowest < lower else count < upper
    return True


@kernel
def _sides_by_merit(coverage: Array, shares: Array, gives: Array, takes: Array) -> bool:
    """Items above their proportion of the cluster give, and those below it take."""
    mean = coverage.sum() / shares.sum()
    for item in range(len(coverage)):
        gives[item] = coverage[item] > mean * shares[item]
        takes[item] = coverage[item] < mean * shares[item]
    return True


@kernel
def even_out(
    scores: Array, offers: Array, held: Array, dues: Array, numerator: int, denominator: int
) -> list[tuple[int, int, int]]:
    """Swap within one cluster, updating `held` (users × items). Returns the swaps in order.

    Under a merit, `dues[i, j]` over the denominator is the share of i's coverage that j is due. Else it is empty.

    `costs[i, j]` is a lower bound on the cheapest swap of i for j, and `bounds[i]` one on i's cheapest swap
    of all. Each is made exact only when it comes out on top. Ties go to the lower i, then j, then user.
    """
    n_users, size = scores.shape
    coverage = np.zeros(size, np.int64)
    costs = np.full((size, size), np.inf, np.float32)
    cheapest = np.zeros((size, size), np.int32)
    # A row for each item, so that a search over its holders stays in the cache. What cannot be taken is infinite.
    takeable = np.empty((size, n_users), np.float32)
    row = np.empty(size, np.float32)
    for user in range(n_users):
        for item in range(size):
            row[item] = scores[user, item] if offers[user, item] & ~held[user, item] else np.float32(np.inf)
        for item in range(size):
            takeable[item, user] = row[item]
            if held[user, item]:
                coverage[item] += 1
                for other in range(size):
                    cost = abs(scores[user, item] - row[other])
                    cheapest[item, other] = user if cost < costs[item, other] else cheapest[item, other]
                    costs[item, other] = min(cost, costs[item, other])
    # No item ever passes the cluster's first maximum.
    holders = np.empty((size, coverage.max()), np.uint32)
    held_scores = np.empty((size, coverage.max()), np.float32)
    filled = np.zeros(size, np.int64)
    for user in range(n_users):
        for item in range(size):
            if held[user, item]:
                holders[item, filled[item]] = user
                held_scores[item, filled[item]] = scores[user, item]
                filled[item] += 1

    bounds = np.full(size, -1.0, np.float32)
    gives = np.zeros(size, np.bool_)
    takes = np.zeros(size, np.bool_)
    took = np.zeros(size, np.bool_)
    swaps = []
    by_merit = len(dues) > 0
    is_open = False
    shares = np.array([float(dues[:, item].min()) for item in range(len(dues))])
    while is_open or (
        _sides_by_merit(coverage, shares, gives, takes)
        if by_merit
        else _choose_sides(coverage, numerator, denominator, gives, takes)
    ):
        for other in range(size):
            if takes[other] and not took[other]:
                for item in range(size):
                    bounds[item] = min(bounds[item], costs[item, other])
            took[other] = takes[other]

        while True:
            giver = -1
            bound = np.float32(np.inf)
            for item in range(size):
                if gives[item] and bounds[item] < bound:
                    giver = item
                    bound = bounds[item]
            if giver < 0:
                break
            taker = -1
            best = np.float32(np.inf)
            for other in range(size):
                is_no_better = not takes[other] or costs[giver, other] >= best or coverage[giver] - coverage[other] < 2
                if is_no_better:
                    continue
                if by_merit and not breaks(coverage[giver], coverage[other], dues[giver, other], denominator):
                    continue
                user = cheapest[giver, other]
                if not held[user, giver] or held[user, other]:
                    least = np.float32(np.inf)
                    for place in range(coverage[giver]):
                        holder = holders[giver, place]
                        cost = abs(held_scores[giver, place] - takeable[other, holder])
                        is_first_choice = cost <= least and (cost < least or holder < user)
                        if is_first_choice:
                            least = cost
                            user = holder
                    costs[giver, other] = least
                    cheapest[giver, other] = user
                if costs[giver, other] < best:
                    taker = other
                    best = costs[giver, other]
            bounds[giver] = best
            if best == bound:
                break
        if giver < 0 and by_merit and not is_open:
            # Two items on one side of their proportions can still be unfair to each other.
            gives[:] = True
            takes[:] = True
            is_open = True
            continue
        if giver < 0:
            break

        user = cheapest[giver, taker]
        swaps.append((int(user), giver, taker))
        held[user, giver] = False
        held[user, taker] = True
        place = 0
        while holders[giver, place] != user:
            place += 1
        coverage[giver] -= 1
        holders[giver, place] = holders[giver, coverage[giver]]
        held_scores[giver, place] = held_scores[giver, coverage[giver]]
        holders[taker, coverage[taker]] = user
        held_scores[taker, coverage[taker]] = scores[user, taker]
        takeable[giver, user] = scores[user, giver] if offers[user, giver] else np.inf
        takeable[taker, user] = np.inf
        coverage[taker] += 1
        # The user can now give the taker away, or take the giver back.
        bounds[taker] = -1.0
        took[giver] = False
        for other in range(size):
            item, substitute = (other, giver) if held[user, other] else (taker, other)
            cost = abs(scores[user, item] - scores[user, substitute])
            known = costs[item, substitute]
            is_cheapest = offers[user, substitute] and (
                cost < known or (cost == known and user < cheapest[item, substitute])
            )
            if is_cheapest:
                costs[item, substitute] = cost
                cheapest[item, substitute] = user
    return swaps
