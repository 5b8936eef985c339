"""An audit seen from closer: by cluster, by item, by pair, and over a grid of α and β."""

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array, kernel
from fairviz.core.memo import kept
from fairviz.fairness.audit import Audit, rule_for
from fairviz.fairness.metrics.disparity import disparity, find_violations
from fairviz.fairness.reach import Reach
from fairviz.fairness.settings import Settings


def ranked_clusters(audit: Audit) -> pd.DataFrame:
    """Clusters of two or more items, most violations first. The index is the cluster's number."""
    clusters = audit.clusters()
    coverage = audit.coverage
    pairs = audit.pairs
    violations, never_shown = _violations_inside(clusters, coverage, pairs.first, pairs.second, audit.violating)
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
            "violations": violations[numbers],
            "never_shown": never_shown[numbers],
        },
        index=numbers,
    )
    return table[sizes > 1].sort_values(["violations", "disparity", "most"], ascending=False, kind="stable")


@kernel
def _violations_inside(clusters: Array, coverage: Array, first: Array, second: Array, violating: Array) -> Array:
    """Two rows: each cluster's violating pairs, and those of them with an item that is never shown."""
    counts = np.zeros((2, len(clusters)), np.int64)
    for pair in range(len(first)):
        one = first[pair]
        other = second[pair]
        counted = violating[pair] & (clusters[one] == clusters[other])
        counts[0, clusters[one]] += counted
        counts[1, clusters[one]] += counted & (min(coverage[one], coverage[other]) == 0)
    return counts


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
            "disparity": disparity(*audit.reach_of(chosen)),
            "violates": audit.violates(chosen),
        },
        index=others,
    )


def sorted_pairs(audit: Audit, among: Array | None, order: str, most: int | None = None) -> Array:
    """Violating pairs by a column of `Audit.pair_table`, falling if `order` begins with a minus. "" is worst first."""
    if not order:
        return audit.worst_pairs(most, among)
    chosen = audit.worst_pairs(among=among)
    column = order.removeprefix("-")
    is_other = column.startswith("other_")
    reach = audit.reach_of(chosen)
    item = audit.sides(chosen)[is_other]
    keys = {
        "title": lambda: pd.factorize(audit.dataset.items["title"].str.casefold(), sort=True)[0][item],
        "coverage": lambda: reach[is_other],
        "distance": lambda: audit.pairs.distance[chosen],
        "disparity": lambda: disparity(*reach),
        "shortfall": lambda: audit.shortfalls(chosen),
    }[column.removeprefix("other_")]()
    return chosen[np.argsort(keys if column == order else -keys, kind="stable")[:most]]


def described_pairs(audit: Audit, chosen: Array) -> pd.DataFrame:
    """The table of these pairs, with the items' own columns. Their prefix keeps a header from being a formula."""
    own = audit.dataset.items.drop(columns="title")
    sides = zip(audit.sides(chosen), ("item: ", "other item: "), strict=True)
    described = (own.iloc[items].add_prefix(prefix).reset_index(drop=True) for items, prefix in sides)
    return pd.concat([audit.verdict_table(chosen), *described], axis=1)


@kept(4)
def bias_grid(reach: Reach, rows: tuple[Settings, ...], shares: tuple[float, ...]) -> Array:
    """Bias at each of these settings, and each rising share of pairs (columns); NaN where no pair is similar."""
    finder = rows[0].finder(reach.dataset)
    alphas = [finder.alpha_for_share(share) for share in shares]
    grid = []
    for rule in (rule_for(reach, finder.within(alphas[-1]), settings) for settings in rows):
        mask = find_violations(reach.coverage, rule).mask
        sizes = np.searchsorted(rule.pairs.distance, alphas, "right")
        grid.append([np.count_nonzero(mask[:size]) / size if size else np.nan for size in sizes])
    return np.array(grid)
