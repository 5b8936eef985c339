"""GS, greedy substitution (Wang and Wang, §5.2): even out each α-cluster, cheapest swap first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import EMPTY, Array, find, kernel, order_by_group, span, starts_of
from fairviz.core.progress import Progress, Step
from fairviz.core.threads import THREADS
from fairviz.fairness.metrics.disparity import PairRule, breaks, coverage_of
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem
from fairviz.methods.swapping import even_out

BATCH_CELLS = 50_000


class GreedySubstitution(Method):
    name = "gs"
    label = "GS"
    mark = ("#E69F00", "square")
    summary = "Greedy substitution swaps an over-shown item for a look-alike from its cluster, cheapest swap first."
    why_no_lipschitz = "its coverage bounds need one β for a whole cluster, and Lipschitz gives each pair its own"
    needs_survey = False

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        return substitute(problem, problem.lists, problem.scores.of, progress)

    def explain(self, problem: Problem, lists: Array) -> str:
        violating = problem.violations(lists).mask
        coverage = coverage_of(lists, problem.pairs.n_items)
        first = problem.pairs.first[violating]
        second = problem.pairs.second[violating]
        inside = problem.clusters[first] == problem.clusters[second]
        one_apart = np.abs(coverage[first] - coverage[second]) < 2
        return (
            "GS evens out each cluster, but never looks at look-alikes in two different clusters, and can pull "
            f"those apart. Pairs still violating: {(~inside).sum():,} across clusters, "
            f"{(inside & one_apart).sum():,} indivisible, {(inside & ~one_apart).sum():,} no eligible user."
        )


def substitute(problem: Problem, lists: Array, score: Callable[[Array, Array], Array], progress: Progress) -> Outcome:
    """GS on any lists and any `score(users, items)`."""
    progress(Step("Clustering", 0))
    n_items = len(problem.clusters)
    k = lists.shape[1]
    lists = lists.copy()
    # An item that may not move, such as a pinned one, is a cluster of its own.
    apart = np.where(problem.scores.table.movable, problem.clusters, n_items + np.arange(n_items))
    clusters = np.unique(apart, return_inverse=True)[1]
    rule = problem.rule
    due = int(np.maximum(rule.to_second, rule.to_first).max(initial=0))
    beta = rule.scale - due, rule.scale
    coverage = coverage_of(lists, n_items)
    highest = np.zeros(n_items, np.int64)
    lowest = np.full(n_items, len(lists))
    np.maximum.at(highest, clusters, coverage)
    np.minimum.at(lowest, clusters, coverage)
    unfair = np.flatnonzero((highest - lowest >= 2) & breaks(highest, lowest, due, rule.scale))

    flat = lists.ravel()
    filled = np.flatnonzero(flat != EMPTY)
    member_starts = starts_of(clusters, n_items)
    slot_starts = starts_of(clusters[flat[filled]], n_items)
    places = filled[order_by_group(clusters[flat[filled]], slot_starts)]
    layout = _Clusters(member_starts, order_by_group(clusters, member_starts), slot_starts, places, k)
    dues = _dues_inside(rule, due, clusters, layout)

    def run(batch: Array) -> Array:
        """Scoring has a cost for each call, so many small clusters are scored in one."""
        starts, users, items, held = _grids(layout, batch, flat)
        scores = score(users, items)
        offers = problem.scores.may_offer(users, items)
        return _even_out_grids(layout, batch, flat, (starts, users, items, held), scores, offers, dues, *beta)

    # Clusters share no slot, so they can be worked on at once. The largest takes longest, and goes first.
    sizes = np.diff(slot_starts) * np.diff(member_starts)
    by_size = unfair[np.argsort(-sizes[unfair])]
    batches = np.split(by_size, np.flatnonzero(np.diff(np.cumsum(sizes[by_size]) // BATCH_CELLS)) + 1)
    logs: list[Array] = []
    # HB's scores come from the device, and MPS serves one thread at a time.
    with ThreadPoolExecutor(1 if problem.scores.device == "mps" else THREADS) as pool:
        for log in pool.map(run, batches if len(unfair) else []):
            progress(Step("Swapping", len(logs) / len(batches)))
            logs.append(log)
    swaps = np.concatenate([np.empty((0, 3), np.int64), *logs])
    of_swap = clusters[swaps[:, 1]]
    return Outcome(lists, swaps=swaps[order_by_group(of_swap, starts_of(of_swap, n_items))])


class _Clusters(NamedTuple):
    """Each cluster's items, and the places in the flattened lists of length `k` that hold one of them."""

    member_starts: Array
    members: Array
    slot_starts: Array
    places: Array
    k: int


def _dues_inside(rule: PairRule, due: int, clusters: Array, layout: _Clusters) -> tuple[Array, Array]:
    """Where each cluster's items × items matrix of dues starts, and all of those. Without merit it is empty."""
    first = rule.pairs.first
    second = rule.pairs.second
    sizes = np.diff(layout.member_starts)
    inside = np.flatnonzero((rule.to_second != rule.to_first) & (clusters[first] == clusters[second]))
    (forward, backward) = (np.broadcast_to(each, len(first))[inside] for each in (rule.to_second, rule.to_first))
    own = clusters[first[inside]]
    starts = np.append(0, np.cumsum(sizes**2 * np.isin(np.arange(len(sizes)), own)))
    places = np.empty_like(clusters)
    places[layout.members] = np.arange(len(clusters)) - layout.member_starts[clusters[layout.members]]
    dues = np.full(starts[-1], due)
    one = places[first[inside]]
    other = places[second[inside]]
    dues[starts[own] + one * sizes[own] + other] = forward
    dues[starts[own] + other * sizes[own] + one] = backward
    return starts, dues


# A cluster's grid is its users × its items. These are where each grid starts, and each cell's user, its item,
# and whether that is in the user's list.
Grids = tuple[Array, Array, Array, Array]


@kernel
def _grids(layout: _Clusters, batch: Array, flat: Array) -> Grids:
    member_starts, members, slot_starts, places, k = layout
    starts = np.zeros(len(batch) + 1, np.int64)
    most = 0
    for cluster in batch:
        most += len(span(slot_starts, cluster)) * len(span(member_starts, cluster))
    users = np.empty(most, np.int32)
    items = np.empty(most, np.int32)
    held = np.empty(most, np.bool_)
    stop = 0
    for number, cluster in enumerate(batch):
        first = member_starts[cluster]
        last = member_starts[cluster + 1]
        user = -1
        for slot in span(slot_starts, cluster):
            if places[slot] // k != user:
                user = places[slot] // k
                for member in range(first, last):
                    users[stop] = user
                    items[stop] = members[member]
                    held[stop] = False
                    stop += 1
            held[stop - last + find(members, first, last, flat[places[slot]])] = True
        starts[number + 1] = stop
    return starts, users[:stop], items[:stop], held[:stop]


@kernel
def _even_out_grids(
    layout: _Clusters,
    batch: Array,
    flat: Array,
    grids: Grids,
    scores: Array,
    offers: Array,
    dues: tuple[Array, Array],
    above: int,
    below: int,
) -> Array:
    """Rewrite the clusters' places in `flat`, with β = above / below. Returns the swaps: user, item out and item in."""
    (starts, users, items, held) = grids
    swaps = []
    for number, cluster in enumerate(batch):
        start = starts[number]
        stop = starts[number + 1]
        size = len(span(layout.member_starts, cluster))
        own_scores = scores[start:stop].reshape(-1, size)
        own_offers = offers[start:stop].reshape(-1, size)
        own_dues = dues[1][dues[0][cluster] : dues[0][cluster + 1]].reshape(-1, size)
        for row, out, into in even_out(
            own_scores, own_offers, held[start:stop].reshape(-1, size), own_dues, above, below
        ):
            swaps.append((users[start + row * size], items[start + out], items[start + into]))
        slot = layout.slot_starts[cluster]
        for cell in range(start, stop):
            if held[cell]:
                flat[layout.places[slot]] = items[cell]
                slot += 1
    log = np.empty((len(swaps), 3), np.int64)
    for step in range(len(swaps)):
        log[step, 0], log[step, 1], log[step, 2] = swaps[step]
    return log
