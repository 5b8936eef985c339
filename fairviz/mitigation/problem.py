"""The one signature that every method has: `method(problem, options, progress) -> Outcome`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairviz.auditing.settings import require_range
from fairviz.base.arrays import EMPTY, Array, listed_in, slots
from fairviz.base.errors import InputError
from fairviz.base.progress import Progress
from fairviz.data.scores import Scores
from fairviz.metrics.disparity import Tolerance, Violations, coverage_of, find_violations
from fairviz.similarity.pairs import Pairs

DEFAULT_LAMBDA = 1.0
ER_PRESETS = ("live", "paper")


@dataclass(frozen=True, kw_only=True)
class Options:
    lam: float | None = None
    strict: bool = False
    max_score_loss: float | None = None
    allow_hiding: bool = False
    preset: str = "live"
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.lam is not None) + self.strict + (self.max_score_loss is not None) > 1:
            raise InputError("Give only one of λ (--lambda), --strict and --max-score-loss.")
        require_range("λ", self.lam, 0, 1e6)
        require_range("The score-loss budget", self.max_score_loss, 0, 1)
        require_range("The seed", self.seed, 0, 2**31 - 1)
        if self.preset not in ER_PRESETS:
            raise InputError(f"Unknown preset '{self.preset}'. Choose {' or '.join(ER_PRESETS)}.")

    @property
    def weight(self) -> float:
        return DEFAULT_LAMBDA if self.lam is None else self.lam


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything a method may know. It holds no test data."""

    lists: Array
    scores: Scores
    pairs: Pairs
    tolerance: Tolerance
    clusters: Callable[[], Array]

    @property
    def coverage(self) -> Array:
        return coverage_of(self.lists, self.pairs.n_items)

    @property
    def key(self) -> tuple[object, ...]:
        """What tells this problem from others on the same data."""
        contents = (hash(array.tobytes()) for array in (self.lists, self.tolerance.numerators))
        return self.scores.device, self.pairs.alpha, len(self.pairs), self.tolerance.denominator, *contents

    @cached_property
    def violations_before(self) -> int:
        return self.violations(self.lists).count

    def violations(self, lists: Array) -> Violations:
        return find_violations(coverage_of(lists, self.pairs.n_items), self.pairs, self.tolerance)


@dataclass(frozen=True)
class Outcome:
    """`lists` may be in any order. `swaps` has a row of user, item out and item in for each step taken."""

    lists: Array
    swaps: Array | None = None
    curve: tuple[Mapping[str, float], ...] = ()
    blocking_items: Array = field(default_factory=lambda: np.empty(0, np.int64))
    notes: tuple[str, ...] = ()


Solver = Callable[[Problem, Options, Progress], Outcome]


def changed_slots(before: Array, after: Array) -> Array:
    """Rows of user, item out and item in, pairing what each list lost with what it gained."""
    lost, gained = (before != EMPTY) & ~listed_in(before, after), (after != EMPTY) & ~listed_in(after, before)
    # Two supplied sets of lists may differ in length; what has no partner is no swap.
    n_swaps = np.minimum(lost.sum(axis=1), gained.sum(axis=1))[:, None]
    users, removed = slots(np.where(lost & (lost.cumsum(axis=1) <= n_swaps), before, EMPTY))
    _, added = slots(np.where(gained & (gained.cumsum(axis=1) <= n_swaps), after, EMPTY))
    return np.column_stack([users, removed, added])


def score_loss(scores: Scores, before: Array, after: Array) -> float:
    """The fall in summed utility, as a share of the gap between the original lists and random ones."""
    if np.array_equal(before, after):
        return 0.0
    users, removed, added = changed_slots(before, after).T
    fall = scores.utility(users, removed).sum() - scores.utility(users, added).sum()
    return float(fall / utility_at_stake(scores, before))


def utility_at_stake(scores: Scores, lists: Array) -> float:
    key = ("stake", scores.device, lists.shape, hash(lists.tobytes()))
    return scores.dataset.memo.get(key, lambda: max(float(scores.utility_over_random(lists).sum()), 1e-9))
