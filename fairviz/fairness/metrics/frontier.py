"""DPFR: how far lists are from the Pareto frontier of accuracy and fairness (Rampisela et al., WWW 2025)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from fairviz.core.arrays import EMPTY, Array
from fairviz.fairness.metrics.accuracy import discounts
from fairviz.fairness.metrics.exposure import achievable_ranges, entropy, exposure_measures, gini
from fairviz.fairness.metrics.oracle import oracle_lists, swaps_to_fair
from fairviz.fairness.metrics.relevance import Judged

ACCURACIES = ("ndcg", "precision", "recall", "map")
FAIRNESSES = ("Gini_our", "Jain_our", "Ent_our")
Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Frontier:
    """Each accuracy and each fairness, for the oracle's lists and after every swap. It belongs to the data."""

    scores: Mapping[str, Array]

    def points(self, accuracy: str, fairness: str) -> Array:
        return pareto_points(np.column_stack([self.scores[accuracy], self.scores[fairness]]))

    def distance(self, position: Mapping[str, float], accuracy: str, fairness: str) -> float:
        """DPFR. Lower is better; neither axis is rescaled."""
        return math.dist(reference_point(self.points(accuracy, fairness)), (position[accuracy], position[fairness]))


def pareto_points(points: Array) -> Array:
    """The most accurate first; of equally accurate ones, the last."""
    accuracy = points[:, 0].round(12)
    order = np.argsort(-accuracy, kind="stable")
    return points[order[np.append(np.diff(accuracy[order]) != 0, True)]]


def reference_point(points: Array, along: float = 0.5) -> Point:
    """Of the points after the first, the one nearest to this share of the path's length.

    >>> points = pareto_points(np.array([(1, .2), (1, .3), (.9, .5), (.7, .7), (.4, .8), (.2, .9)]))
    >>> [reference_point(points, along) for along in (0, 0.5, 1)]
    [(0.9, 0.5), (0.7, 0.7), (0.2, 0.9)]
    """
    lengths = np.cumsum(np.hypot(*np.diff(points, axis=0).T))
    chosen = 1 + np.abs(lengths - along * lengths[-1]).round(12).argmin() if len(lengths) else 0
    return float(points[chosen, 0]), float(points[chosen, 1])


def why_no_frontier(judged: Judged, seen: sparse.csr_array) -> str:
    if len(judged.lists) < 2 or not 0 < judged.k < judged.n_items:
        return "It needs two users with a test item, and lists that are shorter than the catalogue."
    if (judged.lists == EMPTY).any() or np.diff(seen.indptr).max() > judged.n_items - judged.k:
        return f"It needs {judged.k} unseen items in every list."
    return ""


def position_of(judged: Judged) -> dict[str, float]:
    """Where these lists stand on the frontier's axes."""
    hits = judged.hits
    k = judged.k
    exposure = exposure_measures(judged.lists, judged.n_items)
    by_user = {
        "ndcg": 1 - judged.missed(discounts(k)),
        "precision": hits.mean(axis=1),
        "recall": hits.sum(axis=1) / judged.sizes,
        "map": (hits * hits.cumsum(axis=1)) @ (1 / np.arange(1, k + 1)) / np.minimum(judged.sizes, k),
    }
    accuracies = {name: float(values.mean()) for name, values in by_user.items()}
    return accuracies | {name: exposure[name] or 0.0 for name in FAIRNESSES}


def build_frontier(relevant: sparse.csr_array, seen: sparse.csr_array, k: int) -> Frontier:
    """From running sums over the swaps. Every user has a relevant item, and `why_no_frontier` finds no fault."""
    (m, n) = relevant.shape
    total = relevant.shape[0] * k
    wanted = relevant > seen
    oracle = Judged(oracle_lists(wanted, seen, k), relevant)
    start = position_of(oracle)
    counts = np.bincount(oracle.lists.ravel(), minlength=n)
    swaps = swaps_to_fair(oracle.lists.copy(), wanted, seen)
    weights = discounts(k)

    def running(first: float, steps: Array) -> Array:
        return first + np.append(0, np.cumsum(steps))

    # Hits stay on top, so a user's accuracy follows from their number.
    sizes = oracle.sizes[swaps.users]
    worth: dict[str, Array | float] = {
        "ndcg": weights[np.minimum(swaps.hits - (swaps.gained < 0), k - 1)]
        / oracle.ideal(np.cumsum(weights))[swaps.users],
        "precision": 1 / k,
        "recall": 1 / sizes,
        "map": 1 / np.minimum(sizes, k),
    }
    scores = {name: running(start[name], swaps.gained * worth[name] / m) for name in ACCURACIES}
    high, low = swaps.removed_counts, swaps.added_counts
    spread = special.entr(np.array([high - 1, low + 1, high, low]) / total).T @ np.array([1, 1, -1, -1])
    originals = {
        "Gini": running(gini(counts), swaps.gini_steps / (n * total)),
        "Jain": total**2 / (n * running(float(counts @ counts), 2 * (low - high + 1))),
        "Ent": running(entropy(counts), spread / math.log(n)),
    }
    ranges = achievable_ranges(m, n, k)
    return Frontier(scores | {f"{name}_our": ranges[name].rescaled(values) for name, values in originals.items()})
