"""Each user's true chance to click each item: a logistic function of the loaded model's standardised score."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.lists import score_factors
from fairviz.core.memo import kept
from fairviz.core.scores import covariance_of, spreads

CELLS_SAMPLED = 300_000
ROWS_AT_ONCE = 50_000


def uniform(*keys: Array | int) -> Array:
    """Between 0 and 1, and a function of the keys alone, so that every policy meets the same luck. SplitMix64."""
    state = np.zeros(1, np.uint64)
    for key in keys:
        state = state + np.asarray(key).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return ((state >> np.uint64(12)) + 0.5) / 2**52


@dataclass(frozen=True, eq=False)
class Truth:
    """The product of `users` and `items` is the standardised score."""

    users: Array
    items: Array
    slope: float = 1
    intercept: float = 0

    def standardised(self, users: Array, items: Array) -> Array:
        parts = (slice(start, start + ROWS_AT_ONCE) for start in range(0, max(len(users), 1), ROWS_AT_ONCE))
        return np.concatenate(
            [np.einsum("nd,nd->n", self.users[users[part]], self.items[items[part]]) for part in parts]
        )

    def chance(self, users: Array, items: Array, noise: float, seed: int) -> Array:
        """If the item is looked at. The noise is a taste of that user for that item, the same in every round."""
        stray = noise * special.ndtri(uniform(seed, users, items)) if noise else 0
        return special.expit(self.slope * (self.standardised(users, items) + stray) + self.intercept)


@kept()
def truth_of(dataset: Dataset) -> Truth:
    """Fitted to the held-out interactions; to those of train, for lack of any."""
    from scipy import optimize

    factors = score_factors(dataset)
    offered = factors.items[factors.offered]
    users = factors.users / spreads(factors.users, covariance_of(offered))[:, None]
    raw = Truth(users.astype(np.float32), factors.items - offered.mean(axis=0))
    liked = dataset.relevant if dataset.relevant is not None and dataset.relevant.nnz else dataset.seen
    judged = np.flatnonzero(np.diff(liked.indptr))
    random = np.random.default_rng(0)
    cells = random.choice(judged, CELLS_SAMPLED), random.integers(dataset.n_items, size=CELLS_SAMPLED)
    is_passed = ~dataset.seen[cells] & ~liked[cells]
    hits = raw.standardised(*liked.nonzero())
    misses = raw.standardised(cells[0][is_passed], cells[1][is_passed])
    cells_each = len(judged) * dataset.n_items / CELLS_SAMPLED

    def loss(line: Array) -> float:
        missed = np.logaddexp(0, line[0] * misses + line[1]).sum()
        # The last term keeps the slope finite where the scores tell hits from misses without fail.
        return (np.logaddexp(0, -line[0] * hits - line[1]).sum() + cells_each * missed + line[0] ** 2 / 20) / len(hits)

    slope, intercept = optimize.minimize(loss, [1.0, -5.0]).x
    return Truth(raw.users, raw.items, float(slope), float(intercept))
