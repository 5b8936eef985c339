"""NDCG, precision and recall on held-out items, and how much of them a change gives up."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, slots
from fairviz.fairness.metrics.resampling import bootstrap_of_kinds


@dataclass(frozen=True)
class Accuracy:
    """Means over the users who have a test item. Each runs from 0 to 1; higher is better."""

    ndcg: float
    precision: float
    recall: float


@dataclass(frozen=True)
class AccuracyLoss:
    """(before − after) / before. Negative is a gain; None where there was nothing to lose."""

    ndcg: float | None
    precision: float | None
    recall: float | None


def discounts(k: int) -> Array:
    """1 / log2(rank + 1)."""
    return 1 / np.log2(np.arange(k) + 2)


def hits_of(lists: Array, relevant: sparse.csr_array) -> Array:
    """Whether each slot holds an item that is relevant to its user."""
    hits = np.zeros(lists.shape, bool)
    if (lists != EMPTY).any():
        hits[lists != EMPTY] = relevant[slots(lists)]
    return hits


def per_user_accuracy(lists: Array, relevant: sparse.csr_array, relevant_counts: Array) -> Array:
    """One row of NDCG, precision and recall for each user with a test item.

    DCG sums 1 / log2(rank + 1) over the hits; the ideal list holds min(relevant, k) of them.

    >>> relevant = sparse.csr_array([[False, True, False, True]])
    >>> per_user_accuracy(np.array([[0, 1, 2]]), relevant, np.array([2])).round(4).tolist()
    [[0.3869, 0.3333, 0.5]]
    """
    k = lists.shape[1]
    weights = discounts(lists.shape[1])
    hits = hits_of(lists, relevant)[relevant_counts > 0]
    counts = relevant_counts[relevant_counts > 0]
    ideal = np.cumsum(weights)[np.minimum(counts, k) - 1]
    n_hits = hits.sum(axis=1)
    return np.column_stack([(hits * weights).sum(axis=1) / ideal, n_hits / k, n_hits / counts])


def relative_fall(before: float | None, after: float | None) -> float | None:
    return None if not before or after is None else (before - after) / before


def accuracy_loss(before: Accuracy, after: Accuracy) -> AccuracyLoss:
    return AccuracyLoss(
        relative_fall(before.ndcg, after.ndcg),
        relative_fall(before.precision, after.precision),
        relative_fall(before.recall, after.recall),
    )


def loss_interval(before: Array, after: Array, *, draws: int = 1000) -> tuple[float, float] | None:
    """A 95% paired bootstrap interval, over users, for the relative fall of a mean."""
    outcomes, counts = np.unique(before + 1j * after, return_counts=True)
    totals = bootstrap_of_kinds(counts, draws).figures(lambda times: outcomes @ times)
    totals = totals[totals.real > 0]
    if len(totals) < draws / 2:
        return None
    low, high = np.quantile(1 - totals.imag / totals.real, [0.025, 0.975])
    return float(low), float(high)
