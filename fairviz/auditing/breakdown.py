"""An audit seen from closer: by cluster, by item, and over a grid of α and β."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairviz.auditing.audit import Audit
from fairviz.base.arrays import Array
from fairviz.metrics.disparity import Tolerance, disparity, find_violations
from fairviz.similarity.pairs import Pairs


def ranked_clusters(audit: Audit) -> pd.DataFrame:
    """Clusters of two or more items, most violations first. The index is the cluster's number."""
    clusters, coverage, pairs, n = audit.clusters(), audit.coverage, audit.pairs, audit.n_items
    violating = audit.violating
    first, second = pairs.first[violating], pairs.second[violating]
    inside = clusters[first] == clusters[second]
    never_shown = np.minimum(coverage[first], coverage[second]) == 0
    order = np.lexsort((-coverage, clusters))
    numbers, starts, sizes = np.unique(clusters[order], return_index=True, return_counts=True)
    best, worst = order[starts], order[starts + sizes - 1]
    table = pd.DataFrame(
        {
            "name": audit.dataset.titles[best],
            "items": sizes,
            "most": coverage[best],
            "least": coverage[worst],
            "disparity": disparity(coverage[best], coverage[worst]),
            "violations": np.bincount(clusters[first[inside]], minlength=n)[numbers],
            "never_shown": np.bincount(clusters[first[inside & never_shown]], minlength=n)[numbers],
        },
        index=numbers,
    )
    return table[sizes > 1].sort_values(["violations", "disparity", "most"], ascending=False, kind="stable")


def neighbours(audit: Audit, item: int) -> pd.DataFrame:
    """An item's α-neighbours, nearest first. The index is each neighbour's row."""
    pairs, coverage = audit.pairs, audit.coverage
    chosen = np.flatnonzero((pairs.first == item) | (pairs.second == item))
    others = pairs.first[chosen] + pairs.second[chosen] - item
    return pd.DataFrame(
        {
            "title": audit.dataset.titles[others],
            "coverage": coverage[others],
            "distance": pairs.distance[chosen],
            "disparity": disparity(coverage[others], coverage[item]),
            "violates": audit.violating[chosen],
        },
        index=others,
    )


def bias_grid(coverage: Array, pairs: Pairs, alphas: Sequence[float], tolerances: Sequence[Tolerance]) -> Array:
    """Bias for each tolerance (rows) and α (columns); NaN where no pair is similar. `pairs` spans every α."""
    sizes = np.searchsorted(pairs.distance, alphas, side="right")
    masks = (find_violations(coverage, pairs, tolerance).mask for tolerance in tolerances)
    return np.array([[np.count_nonzero(mask[:size]) / size if size else np.nan for size in sizes] for mask in masks])
