"""FairRec (Patro et al., WWW 2020): the field's baseline for fairness to both sides."""

from fractions import Fraction
from typing import Annotated

import numpy as np

from fairviz.core.arrays import EMPTY, Array, find, holds, kernel, span, starts_of
from fairviz.core.memo import kept
from fairviz.core.options import Option, Seed
from fairviz.core.progress import Progress, Step
from fairviz.core.text import count
from fairviz.fairness.changes.baseline import Baseline
from fairviz.methods.method import Method
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem

BLOCK_USERS = 128


class FairRec(Method):
    name = "fairrec"
    label = "FairRec"
    mark = ("#882255", "hourglass")
    summary = "FairRec gives every item an equal number of copies, and users choose among them in turn."
    guarantee: Annotated[float, Option("Each item's copies, as a share of the mean coverage.", 0, 1)] = 1.0
    seed: Seed = 0

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        items, note = _deal(problem.baseline, self.guarantee, self.seed, progress=progress)
        return Outcome(problem.with_movable(items), (note,))


@kept(2)
def _deal(baseline: Baseline, guarantee: float, seed: int, *, progress: Progress) -> tuple[Array, str]:
    """The chosen items in order of user. α and β play no part, so moving them needs no new run."""
    table = baseline.scores.table
    heads = _ranked_heads(baseline)
    room = ((baseline.lists != EMPTY) & table.movable[baseline.lists]).sum(axis=1)
    n_slots = int(room.sum())
    turns = np.random.default_rng(seed).permutation(len(room))
    n_copies = Fraction(str(guarantee)) * n_slots // max(int(table.movable.sum()), 1)
    lists = np.full(baseline.lists.shape, EMPTY, np.int32)

    def take_turns(copies: Array, *, below_head: bool) -> None:
        for _ in range(room.max()):
            waiting = turns[room[turns] > 0]
            for users in np.split(waiting, range(BLOCK_USERS, len(waiting), BLOCK_USERS)):
                progress(Step("Choosing in turn", 1 - room.sum() / max(n_slots, 1)))
                left = np.flatnonzero(copies) if below_head else np.empty(0, np.int64)
                scores = table.users[users] @ table.items[left].T
                _choose(users, heads, left, scores, table.seen_starts, table.seen_items, copies, room, lists)

    copies = n_copies * table.movable
    take_turns(copies, below_head=not table.head_only)
    # With copies to spare, each turn takes the user's best.
    take_turns(len(room) * table.movable, below_head=False)
    chosen = lists[lists != EMPTY]
    short = int((np.bincount(chosen, minlength=len(copies))[table.movable] < n_copies).sum())
    note = f"FairRec promises each item {count(n_copies, 'list')}."
    return chosen, note + (f" That stays out of reach for {count(short, 'item')}." if short else "")


def _ranked_heads(baseline: Baseline) -> tuple[Array, Array]:
    """Where each user's best items start, and those items, best first. A seen item counts only if it is listed now."""
    users, items, utility = baseline.scores.head()
    allowed = np.flatnonzero(baseline.scores.may_offer(users, items) | holds(baseline.lists, users, items))
    ranked = allowed[np.lexsort((-utility[allowed], users[allowed]))]
    return starts_of(users[ranked], len(baseline.lists)), items[ranked]


@kernel
def _choose(
    users: Array,
    heads: tuple[Array, Array],
    left: Array,
    scores: Array,
    seen_starts: Array,
    seen_items: Array,
    copies: Array,
    room: Array,
    lists: Array,
) -> None:
    """Each user takes the best item that has a copy: from the head, else from `left`. One who finds none passes."""
    for row, user in enumerate(users):
        choice = EMPTY
        best = -np.inf
        for place in span(heads[0], user):
            if copies[heads[1][place]] and heads[1][place] not in lists[user]:
                choice = heads[1][place]
                break
        for column in range(len(left) if choice == EMPTY else 0):
            item = left[column]
            is_better = scores[row, column] > best and copies[item] > 0 and item not in lists[user]
            if is_better and find(seen_items, seen_starts[user], seen_starts[user + 1], item) < 0:
                choice = item
                best = scores[row, column]
        if choice != EMPTY:
            copies[choice] -= 1
            room[user] -= 1
            lists[user, room[user]] = choice
