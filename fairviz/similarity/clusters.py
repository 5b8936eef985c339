"""α-clusters: a partition of the items into groups in which every pair is α-similar."""

import numpy as np
from scipy import sparse

from fairviz.base.arrays import Array, find, kernel
from fairviz.similarity.pairs import Pairs


def alpha_clusters(pairs: Pairs) -> Array:
    """Each item's cluster, named by its lowest item.

    Pairs are taken from nearest to farthest, and two clusters merge when every cross pair is α-similar.
    """
    graph = pairs.graph()
    # Transposing a symmetric matrix sorts every row in linear time.
    shape = (pairs.n_items, pairs.n_items)
    rows = sparse.csr_array((np.ones(len(graph.neighbours), bool), graph.neighbours, graph.starts), shape).tocsc()
    return _merge(pairs.first, pairs.second, graph.starts, rows.indices.astype(np.int32))


@kernel
def _merge(first: Array, second: Array, starts: Array, common: Array) -> Array:
    """`common[starts[c] : stops[c]]` holds the items that are similar to every member of cluster c."""
    n_items = len(starts) - 1
    stops = starts[1:].copy()
    cluster = np.arange(n_items)
    next_member = np.full(n_items, -1)
    last_member = np.arange(n_items)
    refused = np.full(n_items, -1)
    for pair in range(len(first)):
        one, other = cluster[first[pair]], cluster[second[pair]]
        keeper, joiner = min(one, other), max(one, other)
        if keeper == joiner or refused[keeper] == joiner or refused[joiner] == keeper:
            continue
        member = joiner
        while member >= 0 and find(common, starts[keeper], stops[keeper], member) >= 0:
            member = next_member[member]
        if member >= 0:
            refused[keeper], refused[joiner] = joiner, keeper
            continue
        kept = starts[keeper]
        for place in range(starts[keeper], stops[keeper]):
            if find(common, starts[joiner], stops[joiner], common[place]) >= 0:
                common[kept] = common[place]
                kept += 1
        stops[keeper] = kept
        member = joiner
        while member >= 0:
            cluster[member] = keeper
            member = next_member[member]
        next_member[last_member[keeper]] = joiner
        last_member[keeper] = last_member[joiner]
    return cluster
