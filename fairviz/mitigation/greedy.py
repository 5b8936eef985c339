"""GS, greedy substitution (Wang and Wang, §5.2): even out each α-cluster, cheapest swap first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fairviz.base.arrays import EMPTY, Array, find, kernel, order_by_group, starts_of
from fairviz.base.progress import Progress, Step
from fairviz.base.threads import THREADS
from fairviz.metrics.disparity import coverage_of
from fairviz.mitigation.method import Method
from fairviz.mitigation.outcome import Outcome
from fairviz.mitigation.problem import Problem
from fairviz.mitigation.swapping import even_out

BATCH_CELLS = 50_000


class GreedySubstitution(Method):
    name, label, mark = "gs", "GS", ("#E69F00", "square")
    summary = "Greedy substitution swaps an over-shown item for a look-alike from its cluster, cheapest swap first."
    why_no_lipschitz = "its coverage bounds need one β for a whole cluster, and Lipschitz gives each pair its own"

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        return substitute(problem, problem.lists, problem.scores.of, progress)

    def explain(self, problem: Problem, lists: Array) -> str:
        violating, coverage = problem.violations(lists).mask, coverage_of(lists, problem.pairs.n_items)
        first, second = problem.pairs.first[violating], problem.pairs.second[violating]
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
    n_items, k, lists = len(problem.clusters), lists.shape[1], lists.copy()
    # An item that may not move, such as a pinned one, is a cluster of its own.
    apart = np.where(problem.scores.table.movable, problem.clusters, n_items + np.arange(n_items))
    clusters = np.unique(apart, return_inverse=True)[1]
    numerator, denominator = int(problem.tolerance.numerators[0]), problem.tolerance.denominator
    coverage = coverage_of(lists, n_items)
    highest, lowest = np.zeros(n_items, np.int64), np.full(n_items, len(lists))
    np.maximum.at(highest, clusters, coverage)
    np.minimum.at(lowest, clusters, coverage)
    unfair = np.flatnonzero((highest - lowest >= 2) & problem.tolerance.broken_by(highest, lowest))

    flat = lists.ravel()
    filled = np.flatnonzero(flat != EMPTY)
    member_starts, slot_starts = starts_of(clusters, n_items), starts_of(clusters[flat[filled]], n_items)
    members = order_by_group(clusters, member_starts)
    cluster_slots = filled[order_by_group(clusters[flat[filled]], slot_starts)]

    def run(batch: Array) -> list[Array]:
        """Scoring has a cost for each call, so many small clusters are scored in one."""
        places = [cluster_slots[slot_starts[cluster] : slot_starts[cluster + 1]] for cluster in batch]
        items = [members[member_starts[cluster] : member_starts[cluster + 1]] for cluster in batch]
        grids = [_grid(flat, k, *cluster) for cluster in zip(places, items, strict=True)]
        cells = [np.concatenate([grid[side].ravel() for grid in grids]) for side in (0, 1)]
        scores, offers, stop, logs = score(*cells), problem.scores.may_offer(*cells), 0, []
        for own_places, (users, own_items, held) in zip(places, grids, strict=True):
            start, stop = stop, stop + held.size
            own_scores, own_offers = (values[start:stop].reshape(held.shape) for values in (scores, offers))
            rows, out, into = even_out(own_scores, own_offers, held, numerator, denominator).T
            flat[own_places] = own_items[held]
            logs.append(np.column_stack([users[rows, 0], own_items[0, out], own_items[0, into]]))
        return logs

    # Clusters share no slot, so they can be worked on at once. The largest takes longest, and goes first.
    sizes = np.diff(slot_starts) * np.diff(member_starts)
    logs: dict[np.integer, Array] = {}
    by_size = unfair[np.argsort(-sizes[unfair])]
    batches = np.split(by_size, np.flatnonzero(np.diff(np.cumsum(sizes[by_size]) // BATCH_CELLS)) + 1)
    # HB's scores come from the device, and MPS serves one thread at a time.
    with ThreadPoolExecutor(1 if problem.scores.device == "mps" else THREADS) as pool:
        for batch, swaps in zip(batches, pool.map(run, batches if len(unfair) else []), strict=False):
            progress(Step("Swapping", len(logs) / len(unfair)))
            logs.update(zip(batch, swaps, strict=True))
    return Outcome(lists, swaps=np.concatenate([np.empty((0, 3), np.int64), *(logs[cluster] for cluster in unfair)]))


@kernel
def _grid(flat: Array, k: int, places: Array, items: Array) -> tuple[Array, Array, Array]:
    """A cluster's users × items: each cell's user, its item, and whether that is in the user's list."""
    shape = len(places), len(items)
    cell_users, cell_items, held = np.empty(shape, np.int32), np.empty(shape, np.int32), np.zeros(shape, np.bool_)
    row = -1
    for place in places:
        if row < 0 or cell_users[row, 0] != place // k:
            row += 1
            for column in range(len(items)):
                cell_users[row, column], cell_items[row, column] = place // k, items[column]
        held[row, find(items, 0, len(items), flat[place])] = True
    return cell_users[: row + 1], cell_items[: row + 1], held[: row + 1]
