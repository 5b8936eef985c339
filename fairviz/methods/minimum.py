"""MC, minimum coverage: one of the paper's baselines (§6.1)."""

import heapq

import numpy as np

from fairviz.core.arrays import Array, slots, starts_of
from fairviz.core.memo import kept
from fairviz.core.options import Seed
from fairviz.core.progress import Progress, Step
from fairviz.core.text import count
from fairviz.fairness.changes.baseline import Baseline
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem


class MinimumCoverage(Method):
    name = "mc"
    label = "MC"
    mark = ("#999933", "triangle-up")
    summary = "Minimum coverage lifts every item to half the mean coverage, at the expense of the best-sellers."
    seed: Seed = 0

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        return _lift_to_minimum(problem.baseline, self.seed, progress=progress)


@kept(2)
def _lift_to_minimum(baseline: Baseline, seed: int, *, progress: Progress) -> Outcome:
    """α and β play no part, so moving them needs no new run."""
    scores = baseline.scores
    lists = baseline.lists.copy()
    coverage = baseline.coverage.copy()
    movable = scores.table.movable
    minimum = -(-int(coverage.sum()) // (2 * len(coverage)))

    def users_by_item(users: Array, items: Array) -> list[Array]:
        return np.split(users[np.argsort(items, kind="stable")], starts_of(items, len(coverage))[1:-1])

    def heap_of(items: Array) -> list[tuple[int, int]]:
        items = items[movable[items] & (coverage[items] > minimum)]
        return sorted(zip((-coverage[items]).tolist(), items.tolist(), strict=True))

    holders = users_by_item(*slots(lists))
    givers = heap_of(np.arange(len(coverage)))
    reached = users_by_item(*scores.head()[:2]) if scores.table.head_only else None
    needy = np.random.default_rng(seed).permutation(np.flatnonzero(movable & (coverage < minimum)))
    has_taker = np.zeros(len(lists), bool)
    swaps = []
    for done, taker in enumerate(needy):
        progress(Step("Lifting items", done / len(needy)))
        if reached is not None:
            # Under `candidates` few users may see the taker, and nearly every giver would be tried in vain.
            givers = heap_of(np.unique(slots(lists[reached[taker]])[1]))
        has_taker[:] = False
        has_taker[holders[taker]] = True
        passed_over = []
        while coverage[taker] < minimum and givers:
            entry = heapq.heappop(givers)
            giver = entry[1]
            choices = holders[giver][~has_taker[holders[giver]]]
            choices = choices[scores.may_offer(choices, np.full(len(choices), taker))]
            if not len(choices):
                passed_over.append(entry)
                continue
            user = choices[np.argmax(scores.of(choices, np.full(len(choices), taker)))]
            lists[user, lists[user] == giver] = taker
            holders[giver] = holders[giver][holders[giver] != user]
            has_taker[user] = True
            coverage[giver] -= 1
            coverage[taker] += 1
            swaps.append((user, giver, taker))
            if coverage[giver] > minimum:
                heapq.heappush(givers, (-int(coverage[giver]), giver))
        for entry in passed_over:
            heapq.heappush(givers, entry)
    notes = [f"MC's minimum coverage is {minimum}."]
    short = int((coverage[needy] < minimum).sum())
    if short:
        notes.append(f"It stays out of reach for {count(short, 'item')}: no user with a spare slot may see them.")
    return Outcome(lists, swaps=np.array(swaps, np.int64).reshape(-1, 3), notes=tuple(notes))
