"""GS, greedy substitution (Wang and Wang, §5.2): even out each α-cluster, cheapest swap first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fairviz.base.arrays import EMPTY, Array, kernel, order_by_group, starts_of
from fairviz.base.progress import Progress, Step
from fairviz.compute.host import THREADS
from fairviz.metrics.disparity import coverage_of
from fairviz.mitigation.problem import Options, Outcome, Problem


def greedy_substitution(problem: Problem, options: Options, progress: Progress) -> Outcome:
    return substitute(problem, problem.lists, problem.scores.of, progress)


def substitute(problem: Problem, lists: Array, score: Callable[[Array, Array], Array], progress: Progress) -> Outcome:
    """GS on any lists and any `score(users, items)`."""
    progress(Step("Clustering", 0))
    clusters, lists = problem.clusters(), lists.copy()
    n_items, k = len(clusters), lists.shape[1]
    numerator, denominator = int(problem.tolerance.numerators[0]), problem.tolerance.denominator
    coverage = coverage_of(lists, n_items)
    highest, lowest = np.zeros(n_items, np.int64), np.full(n_items, len(lists))
    np.maximum.at(highest, clusters, coverage)
    np.minimum.at(lowest, clusters, coverage)
    gaps = highest - lowest
    unfair = np.flatnonzero((gaps >= 2) & (gaps * denominator > numerator * highest))

    flat = lists.ravel()
    filled = np.flatnonzero(flat != EMPTY)
    member_starts, slot_starts = starts_of(clusters, n_items), starts_of(clusters[flat[filled]], n_items)
    members = order_by_group(clusters, member_starts)
    cluster_slots = filled[order_by_group(clusters[flat[filled]], slot_starts)]

    def even_out(cluster: int) -> Array:
        items = members[member_starts[cluster] : member_starts[cluster + 1]]
        places = cluster_slots[slot_starts[cluster] : slot_starts[cluster + 1]]
        users, rows = np.unique(places // k, return_inverse=True)
        grid = np.repeat(users, len(items)), np.tile(items, len(users))
        offers = problem.scores.may_offer(*grid).reshape(len(users), -1)
        held = np.zeros(offers.shape, bool)
        held[rows, np.searchsorted(items, flat[places])] = True
        swaps = _even_out(score(*grid).reshape(offers.shape), offers, held, numerator, denominator)
        flat[places] = items[np.nonzero(held)[1]]
        return np.column_stack([users[swaps[:, 0]], items[swaps[:, 1]], items[swaps[:, 2]]])

    log = [np.empty((0, 3), np.int64)]
    # Clusters share no slot, so they can be worked on at once.
    with ThreadPoolExecutor(THREADS) as pool:
        for done, swaps in enumerate(pool.map(even_out, unfair)):
            progress(Step("Swapping", done / len(unfair)))
            log.append(swaps)
    return Outcome(lists, swaps=np.concatenate(log))


@kernel
def _choose_sides(coverage: Array, numerator: int, denominator: int, gives: Array, takes: Array) -> bool:
    """Mark C⁺ in `gives` and C⁻ in `takes`. False once the cluster is fair."""
    size, total, highest, lowest = len(coverage), 0, 0, coverage[0]
    for count in coverage:
        total, highest, lowest = total + count, max(highest, count), min(lowest, count)
    if (highest - lowest) * denominator <= numerator * highest:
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
def _even_out(scores: Array, offers: Array, held: Array, numerator: int, denominator: int) -> Array:
    """Swap within one cluster, updating `held` (users × items). Returns the swaps in order.

    `costs[i, j]` is a lower bound on the cheapest swap of i for j, and `bounds[i]` one on i's cheapest swap
    of all. Each is made exact only when it comes out on top. Ties go to the lower i, then j, then user.
    """
    n_users, size = scores.shape
    coverage = np.zeros(size, np.int64)
    costs = np.full((size, size), np.inf, np.float32)
    cheapest = np.zeros((size, size), np.int32)
    for user in range(n_users):
        for item in range(size):
            if held[user, item]:
                coverage[item] += 1
                for other in range(size):
                    cost = abs(scores[user, item] - scores[user, other])
                    if offers[user, other] and not held[user, other] and cost < costs[item, other]:
                        costs[item, other], cheapest[item, other] = cost, user
    # No item ever passes the cluster's first maximum.
    holders = np.empty((size, coverage.max()), np.int32)
    filled = np.zeros(size, np.int64)
    for user in range(n_users):
        for item in range(size):
            if held[user, item]:
                holders[item, filled[item]] = user
                filled[item] += 1

    bounds = np.full(size, -1.0, np.float32)
    gives, takes, took = np.zeros(size, np.bool_), np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    swaps = []
    while _choose_sides(coverage, numerator, denominator, gives, takes):
        for other in range(size):
            if takes[other] and not took[other]:
                for item in range(size):
                    bounds[item] = min(bounds[item], costs[item, other])
            took[other] = takes[other]

        while True:
            giver, bound = -1, np.float32(np.inf)
            for item in range(size):
                if gives[item] and bounds[item] < bound:
                    giver, bound = item, bounds[item]
            if giver < 0:
                break
            taker, best = -1, np.float32(np.inf)
            for other in range(size):
                if not takes[other] or costs[giver, other] >= best or coverage[giver] - coverage[other] < 2:
                    continue
                user = cheapest[giver, other]
                if not held[user, giver] or held[user, other]:
                    least = np.float32(np.inf)
                    for place in range(coverage[giver]):
                        holder = holders[giver, place]
                        if offers[holder, other] and not held[holder, other]:
                            cost = abs(scores[holder, giver] - scores[holder, other])
                            if cost < least or (cost == least and holder < user):
                                least, user = cost, holder
                    costs[giver, other], cheapest[giver, other] = least, user
                if costs[giver, other] < best:
                    taker, best = other, costs[giver, other]
            bounds[giver] = best
            if best == bound:
                break
        if giver < 0:
            break

        user = cheapest[giver, taker]
        swaps.append((np.int64(user), giver, taker))
        held[user, giver], held[user, taker] = False, True
        place = 0
        while holders[giver, place] != user:
            place += 1
        coverage[giver] -= 1
        holders[giver, place] = holders[giver, coverage[giver]]
        holders[taker, coverage[taker]] = user
        coverage[taker] += 1
        # The user can now give the taker away, or take the giver back.
        bounds[taker], took[giver] = -1.0, False
        for other in range(size):
            item, substitute = (other, giver) if held[user, other] else (taker, other)
            cost, known = abs(scores[user, item] - scores[user, substitute]), costs[item, substitute]
            if offers[user, substitute] and (cost < known or (cost == known and user < cheapest[item, substitute])):
                costs[item, substitute], cheapest[item, substitute] = cost, user

    log = np.empty((len(swaps), 3), np.int64)
    for step in range(len(swaps)):
        log[step, 0], log[step, 1], log[step, 2] = swaps[step]
    return log
