"""Why one item is in more lists than another. A score is length × (user · direction) + bias, for unseen items.

Give the one any subset of the other's length, direction, bias and past users, hold every user's bar where it is, and
count the lists that it would enter. The Shapley values of the four sum to the gap.
"""

from dataclasses import dataclass
from itertools import product
from math import factorial

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, listed_in
from fairviz.core.dataset import Dataset
from fairviz.core.lists import scores_are_estimated
from fairviz.core.memo import kept
from fairviz.core.views import by_scores_alone
from fairviz.fairness.reach import Reach, model_reach

LENGTH, DIRECTION, BIAS, SEEN = CAUSES = "length", "direction", "bias", "seen"
# What supplied lists add to the model's own.
RERANKING = "reranking"
# The whole gap is split on about this many pairs and users.
PAIRS_SAMPLED = 200
USERS_SAMPLED = 3000
# A score that is this near its bar meets it.
ROUNDING = 1e-11
_SUBSETS = np.array(list(product((0, 1), repeat=len(CAUSES))))
# Subsets × causes: the weight of each subset's count in each Shapley value.
_SHAPLEY = np.array(
    [
        [(2 * has - 1) * factorial(row.sum() - has) * factorial(3 - row.sum() + has) / factorial(4) for has in row]
        for row in _SUBSETS
    ]
)


def why_no_causes(reach: Reach) -> str:
    dataset = reach.dataset
    if reach.log:
        remedy = (
            " With reach from the model's lists (--reach lists), the gap can be split." if dataset.has_lists else ""
        )
        return f"A log does not say why an item was shown.{remedy}"
    if reach.traffic is not None:
        return "The causes are counted in lists, and cannot follow their weights."
    if dataset.candidates is not None:
        return "Candidates have scores, but not what made them. The causes need user_embeddings and item_embeddings."
    if scores_are_estimated(dataset):
        return "Without user_embeddings for every user, the model's scores are not known, and nor are the causes."
    return ""


@kept()
def lengths_of(dataset: Dataset) -> Array:
    assert dataset.item_vectors is not None
    return np.linalg.norm(dataset.item_vectors.values.astype(np.float64), axis=1)


@kept()
def history_of(dataset: Dataset) -> Array:
    """Each item's users in train."""
    return np.bincount(dataset.whole.seen.indices, minlength=dataset.whole.n_items)


@kept()
def length_follows_history(dataset: Dataset) -> float | None:
    """Spearman's correlation, over the items that have a vector."""
    lengths, history = (each[lengths_of(dataset) > 0] for each in (lengths_of(dataset), history_of(dataset)))
    return (
        float(pd.Series(lengths).rank().corr(pd.Series(history).rank()))
        if np.ptp(lengths) and np.ptp(history)
        else None
    )


@dataclass(frozen=True, eq=False)
class Bars:
    """For some users: the score at each place of their list, and what reaching that place adds to an item's reach."""

    dataset: Dataset
    users: Array
    seen: sparse.csc_array
    bars: Array
    steps: Array

    def counts(self, ones: Array, others: Array) -> Array:
        """Pairs × subsets: the reach of the one, with that subset of what the other has."""
        vectors = self.dataset.item_vectors
        lengths = lengths_of(self.dataset)
        ends = (ones, others)
        assert vectors is not None
        along = [vectors.values[items] / np.maximum(lengths[items], 1e-300)[:, None] @ self.users.T for items in ends]
        biases = [np.zeros(len(items)) if vectors.bias is None else vectors.bias[items] for items in ends]
        is_offered = vectors.present & ~self.dataset.rules.blocked
        is_open = [~self.seen[:, items].T.toarray() & is_offered[items, None] for items in ends]
        counts = np.empty((len(ones), 2, 2, 2, 2))
        for length, direction, bias in product((0, 1), repeat=3):
            if not (bias and vectors.bias is None):
                scores = lengths[ends[length], None] * along[direction] + biases[bias][:, None]
                entered = [scores >= bar for bar in self.bars]
                reach = [
                    sum(step * (each & side).sum(axis=1) for step, each in zip(self.steps, entered, strict=True))
                    for side in is_open
                ]
            counts[:, length, direction, bias] = np.transpose(reach)
        return counts.reshape(len(ones), -1)


@kept(2)
def _bars(reach: Reach, every: int) -> Bars:
    dataset = reach.dataset
    lists = reach.lists[::every]
    items, users = dataset.item_vectors, dataset.user_vectors
    assert items is not None and users is not None
    weights = np.ones(reach.k) if reach.weights is None else reach.weights
    steps = weights - np.append(weights[1:], 0)
    own = users.values[::every].astype(np.float64)
    listed = lists.T[steps > 0]
    bars = np.array([np.einsum("ud,ud->u", own, items.values[place], dtype=float) for place in listed])
    bars += 0 if items.bias is None else items.bias[listed]
    bars = np.where(listed == EMPTY, -np.inf, bars - ROUNDING * np.abs(bars).max())
    return Bars(dataset, own, dataset.seen[::every].tocsc(), bars, steps[steps > 0])


@kept()
def stray_share(reach: Reach, device: str) -> float:
    """Of the supplied slots, those that the model's own lists lack."""
    if reach.dataset.supplied_lists is None or why_no_causes(reach):
        return 0.0
    own = model_reach(by_scores_alone(reach.dataset), reach.k, device, reach.rank_weight)
    return float(np.mean(~listed_in(reach.lists, own.lists)[reach.lists != EMPTY]))


def causes_of(reach: Reach, device: str, item: int, rival: int) -> dict[str, float]:
    """They sum to the rival's reach less the item's. A tie's winner counts as a bias, and a block as seen."""
    own = model_reach(by_scores_alone(reach.dataset), reach.k, device, reach.rank_weight)
    causes = (_bars(own, 1).counts(np.array([item]), np.array([rival])) @ _SHAPLEY)[0]
    gap, own_gap = (float(each.coverage[rival] - each.coverage[item]) for each in (reach, own))
    causes[CAUSES.index(BIAS)] += own_gap - causes.sum()
    found = dict(zip(CAUSES, causes.tolist(), strict=True)) | ({RERANKING: gap - own_gap} if gap != own_gap else {})
    return {name: round(value, 9) + 0.0 for name, value in found.items()}


def causes_of_all(reach: Reach, device: str, more: Array, less: Array) -> dict[str, float] | None:
    """Each cause's share of the gap, as a mean over these pairs."""
    own = model_reach(by_scores_alone(reach.dataset), reach.k, device, reach.rank_weight)
    every = -(-reach.n_users // USERS_SAMPLED)
    gaps, own_gaps = (each.coverage[more] - each.coverage[less] for each in (reach, own))
    counts = _bars(own, every).counts(less, more)
    listed = Reach.of_lists(own.dataset, own.lists[::every], own.rank_weight)
    causes = counts @ _SHAPLEY
    causes[:, CAUSES.index(BIAS)] += listed.coverage[more] - listed.coverage[less] - causes.sum(axis=1)
    shares = (every * causes / gaps[:, None]).mean(axis=0)
    found = dict(zip(CAUSES, shares.tolist(), strict=True))
    found |= {RERANKING: float(np.mean(1 - own_gaps / gaps))} if (gaps != own_gaps).any() else {}
    total = sum(found.values())
    return {name: round(share / total, 4) + 0.0 for name, share in found.items()} if total > 0 else None
