"""α-clusters: a partition of the items into groups in which every pair is α-similar."""

import numpy as np

from fairviz.core.arrays import Array, find, kernel, span, starts_of
from fairviz.core.memo import kept
from fairviz.fairness.similarity.pairs import Pairs


@kept()
def alpha_clusters(pairs: Pairs) -> Array:
    """Each item's cluster, named by its lowest item.

    Pairs are taken from nearest to farthest, and two clusters merge when every cross pair is α-similar.
    """
    starts = starts_of(pairs.first, pairs.n_items) + starts_of(pairs.second, pairs.n_items)
    return _merge(pairs.first, pairs.second, starts, _sorted_neighbours(pairs.first, pairs.second, starts))


@kernel
def _sorted_neighbours(first: Array, second: Array, starts: Array) -> Array:
    """Transposing a symmetric matrix sorts every row in linear time."""
    unsorted = np.empty(starts[-1], np.int32)
    cursor = starts.copy()
    for pair in range(len(first)):
        for item, other in ((first[pair], second[pair]), (second[pair], first[pair])):
            unsorted[cursor[item]] = other
            cursor[item] += 1
    neighbours = np.empty_like(unsorted)
    cursor = starts.copy()
    for item in range(len(starts) - 1):
        for place in span(starts, item):
            neighbours[cursor[unsorted[place]]] = item
            cursor[unsorted[place]] += 1
    return neighbours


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
        keeper = min(one, other)
        joiner = max(one, other)
        is_settled = keeper == joiner or refused[keeper] == joiner or refused[joiner] == keeper
        if is_settled:
            continue
        member = joiner
        while member >= 0 and find(common, starts[keeper], stops[keeper], member) >= 0:
            member = next_member[member]
        if member >= 0:
            refused[keeper] = joiner
            refused[joiner] = keeper
            continue
        kept = starts[keeper]
        mine = starts[keeper]
        theirs = starts[joiner]
        while mine < stops[keeper] and theirs < stops[joiner]:
            item, their_item = common[mine], common[theirs]
            common[kept] = item
            kept += item == their_item
            mine += item <= their_item
            theirs += item >= their_item
        stops[keeper] = kept
        member = joiner
        while member >= 0:
            cluster[member] = keeper
            member = next_member[member]
        next_member[last_member[keeper]] = joiner
        last_member[keeper] = last_member[joiner]
    return cluster
