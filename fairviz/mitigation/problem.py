"""What a method may know. Every array is read-only, and nothing leads to the data set or to `test`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fairviz.auditing.audit import Audit
from fairviz.base.arrays import EMPTY, Array, listed_in, slots
from fairviz.base.memo import Memo, read_only
from fairviz.base.progress import Progress, silent
from fairviz.data.scores import Scores, scores_for
from fairviz.metrics.disparity import Tolerance, Violations, coverage_of, find_violations
from fairviz.similarity.clusters import alpha_clusters
from fairviz.similarity.pairs import Graph, Pairs

# At λ = 1, removing all of a penalty is worth this much loss.
PENALTY_SCALE = 0.1


@dataclass(frozen=True, eq=False)
class Baseline:
    """One set of lists under one model. `memo` holds what follows from those alone, whatever α and β are."""

    lists: Array
    scores: Scores
    memo: Memo = field(default_factory=lambda: Memo(8), init=False, repr=False)
    problems: Memo = field(default_factory=lambda: Memo(3), init=False, repr=False)

    @cached_property
    def coverage(self) -> Array:
        return read_only(coverage_of(self.lists, len(self.scores.table.items)))

    @cached_property
    def utility_at_stake(self) -> float:
        return max(float(self.scores.utility_over_random(self.lists).sum()), 1e-9)

    @cached_property
    def standardised_total(self) -> float:
        """Over the slots that can move."""
        users, items = slots(np.where(self.scores.table.movable[self.lists], self.lists, EMPTY))
        return float(self.scores.standardised(users, items).sum(dtype=float))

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
        scores = self.scores
        at_stake = np.maximum(scores.utility_over_random(self.lists), 1e-9)
        return (scores.list_utility(self.lists) - scores.list_utility(lists)) / at_stake

    def _fall(self, value: Callable[[Array, Array], Array], lists: Array) -> float:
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
        return find_violations(coverage_of(lists, self.pairs.n_items), self.pairs, self.tolerance)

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
        return replace(self, baseline=Baseline(read_only(np.array(lists, np.int32)), scores or self.scores))


def _sealed(pairs: Pairs) -> Pairs:
    return replace(pairs, **{name: read_only(value) for name, value in vars(pairs).items()})


def _content(*arrays: Array) -> tuple[object, ...]:
    return tuple((array.shape, hash(array.tobytes())) for array in arrays)


def problem_of(audit: Audit, progress: Progress = silent) -> Problem:
    """Equal inputs give the same object, and so share what it keeps."""
    dataset, lists, pairs = audit.dataset, read_only(audit.exposure.lists), audit.pairs
    scores = scores_for(dataset, audit.k, audit.settings.device, progress)
    baseline = dataset.heavy_memo.get((scores.device, *_content(lists)), lambda: Baseline(lists, scores))

    def seal() -> Problem:
        return Problem(
            baseline, _sealed(pairs), *map(read_only, (audit.tolerance, np.asarray(dataset.item_ids), dataset.titles))
        )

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
