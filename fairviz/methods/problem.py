"""What a method may know. Every array is read-only, and nothing leads to the data set or to `test`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairviz.core.arrays import EMPTY, Array, closed_up, holds, listed_in, pack_lists, refilled, slots
from fairviz.core.counted_scores import scores_without_survey
from fairviz.core.memo import Memo, read_only
from fairviz.core.progress import Progress, silent
from fairviz.core.rules import Rules
from fairviz.core.scores import Scores, list_totals, scores_for
from fairviz.fairness.audit import Audit
from fairviz.fairness.metrics.disparity import Tolerance, Violations, coverage_of, find_violations
from fairviz.fairness.similarity.clusters import alpha_clusters
from fairviz.fairness.similarity.pairs import Graph, Pairs

# At λ = 1, removing all of a penalty is worth this much loss.
PENALTY_SCALE = 0.1


@dataclass(frozen=True, eq=False)
class Baseline:
    """One set of lists under one model. `memo` holds what follows from those alone, whatever α and β are."""

    lists: Array
    scores: Scores
    # Of the places in a list. With them, coverage and losses count a place by its weight.
    weights: Array | None = None
    memo: Memo = field(default_factory=lambda: Memo(8), init=False, repr=False)
    problems: Memo = field(default_factory=lambda: Memo(3), init=False, repr=False)

    @cached_property
    def coverage(self) -> Array:
        return read_only(self.coverage_of(self.lists))

    def coverage_of(self, lists: Array) -> Array:
        return coverage_of(lists, len(self.scores.table.items), self.weights)

    @cached_property
    def stakes(self) -> Array:
        """How much better each user's list is than a random one."""
        return read_only(self.scores.utility_over_random(self.lists, self.weights))

    @cached_property
    def utility_at_stake(self) -> float:
        return max(float(self.stakes.sum()), 1e-9)

    @cached_property
    def standardised_total(self) -> float:
        """Over the slots that can move."""
        movable = np.where(self.scores.table.movable[self.lists], self.lists, EMPTY)
        return float(list_totals(self.scores.standardised, movable, self.weights).sum())

    @property
    def standardised_at_stake(self) -> float:
        """Random lists have a standardised score of 0. Where all scores tie, fairness must still be worth something."""
        return max(self.standardised_total, 0.01 * self.lists.size)

    def standardised_loss(self, lists: Array) -> float:
        """Like score loss, in standardised scores."""
        return self._fall(self.scores.standardised, lists) / self.standardised_at_stake

    def score_loss(self, lists: Array) -> float:
        """The fall in summed utility, as a share of the gap between these lists and random ones."""
        return self._fall(self.scores.utility, lists) / self.utility_at_stake

    def user_losses(self, lists: Array) -> Array:
        """Each user's own score loss."""
        fall = self.scores.list_utility(self.lists, self.weights) - self.scores.list_utility(lists, self.weights)
        return np.where(np.abs(fall) > 1e-9, fall, 0) / np.maximum(self.stakes, 1e-9)

    def _fall(self, value: Callable[[Array, Array], Array], lists: Array) -> float:
        if self.weights is not None:
            old, new = (np.where(self.lists != lists, each, EMPTY) for each in (self.lists, lists))
            return float((list_totals(value, old, self.weights) - list_totals(value, new, self.weights)).sum())
        users, removed, added = changed_slots(self.lists, lists).T
        return float(value(users, removed).sum(dtype=float) - value(users, added).sum(dtype=float))


@dataclass(frozen=True, eq=False)
class Problem:
    """The lists to mend, with the pairs and the rule. `docs/extending.md` says which parts are public."""

    baseline: Baseline
    pairs: Pairs
    tolerance: Tolerance
    item_ids: Array
    titles: Array
    rules: Rules
    item_details: pd.DataFrame
    memo: Memo = field(default_factory=lambda: Memo(16), init=False, repr=False)

    @property
    def lists(self) -> Array:
        return self.baseline.lists

    @property
    def scores(self) -> Scores:
        return self.baseline.scores

    @property
    def coverage(self) -> Array:
        return self.baseline.coverage

    @cached_property
    def clusters(self) -> Array:
        return read_only(alpha_clusters(self.pairs))

    @cached_property
    def graph(self) -> Graph:
        return read_only(self.pairs.graph())

    @cached_property
    def violations_before(self) -> int:
        return self.violations(self.lists).count

    def violations(self, lists: Array) -> Violations:
        return find_violations(self.baseline.coverage_of(lists), self.pairs, self.tolerance)

    def with_movable(self, items: Array) -> Array:
        """The lists with these items, which are in order of user, in place of all that can move."""
        lists = self.lists.copy()
        lists[(lists != EMPTY) & self.scores.table.movable[lists]] = items
        return lists

    def about(self, chosen: Array) -> "Problem":
        """The same lists, with only these pairs to mend."""
        return replace(
            self,
            pairs=_sealed(self.pairs.select(chosen, self.pairs.alpha)),
            tolerance=read_only(
                self.tolerance.select(chosen) if len(self.tolerance.numerators) > 1 else self.tolerance
            ),
        )

    def starting_from(self, lists: Array, scores: Scores | None = None) -> "Problem":
        """The same problem for other lists, such as another method's."""
        lists = read_only(np.array(lists, np.int32))
        return replace(self, baseline=Baseline(lists, scores or self.scores, self.baseline.weights))


def _sealed(pairs: Pairs) -> Pairs:
    return replace(pairs, **{name: read_only(value) for name, value in vars(pairs).items()})


def _content(*arrays: Array) -> tuple[object, ...]:
    return tuple((array.shape, hash(array.tobytes())) for array in arrays)


def _without_blocked(lists: Array, scores: Scores, rules: Rules) -> Array:
    """Supplied lists may hold blocked items. Each gives way to the user's next best, and pinned ones stay put."""
    is_blocked = rules.blocked[lists] & (lists != EMPTY)
    if not is_blocked.any():
        return lists
    users, items, utility = scores.head()
    spare = np.flatnonzero(scores.may_offer(users, items) & ~holds(lists, users, items))
    spare = spare[np.lexsort((-utility[spare], users[spare]))]
    is_pinned = rules.pinned[lists] & (lists != EMPTY)
    others = [np.where(is_blocked | is_pinned, EMPTY, lists), pack_lists(users[spare], items[spare], *lists.shape)]
    return read_only(closed_up(refilled(lists, is_pinned | (lists == EMPTY), closed_up(np.hstack(others)))))


def problem_of(audit: Audit, progress: Progress = silent, *, ranked: bool = False, surveyed: bool = True) -> Problem:
    """Equal inputs give the same object, and so share what it keeps. Only a `ranked` one heeds the rank weight."""
    dataset, lists, pairs = audit.dataset, read_only(audit.exposure.lists), audit.pairs
    scores = (scores_for if surveyed else scores_without_survey)(dataset, audit.k, audit.settings.device, progress)
    weights = read_only(audit.exposure.weights) if ranked else None
    baseline = dataset.heavy_memo.get(
        (type(scores), scores.device, audit.rank_weight if ranked else None, *_content(lists)),
        lambda: Baseline(_without_blocked(lists, scores, dataset.rules), scores, weights),
    )

    def seal() -> Problem:
        tolerance, ids, titles, rules = map(
            read_only, (audit.tolerance, np.asarray(dataset.item_ids), dataset.titles, dataset.rules)
        )
        return Problem(baseline, _sealed(pairs), tolerance, ids, titles, rules, dataset.items.copy())

    contents = _content(pairs.first, pairs.second, audit.tolerance.numerators)
    return baseline.problems.get((audit.tolerance.denominator, *contents), seal)


def changed_slots(before: Array, after: Array) -> Array:
    """Rows of user, item out and item in, pairing what each list lost with what it gained."""
    lost, gained = (before != EMPTY) & ~listed_in(before, after), (after != EMPTY) & ~listed_in(after, before)
    # Two supplied sets of lists may differ in length; what has no partner is no swap.
    n_swaps = np.minimum(lost.sum(axis=1), gained.sum(axis=1))[:, None]
    users, removed = slots(np.where(lost & (lost.cumsum(axis=1) <= n_swaps), before, EMPTY))
    _, added = slots(np.where(gained & (gained.cumsum(axis=1) <= n_swaps), after, EMPTY))
    return np.column_stack([users, removed, added])
