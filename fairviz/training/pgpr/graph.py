"""The graph that PGPR walks. Nodes are numbered items first, then users, then entities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array, kernel, row_product, starts_of
from fairviz.core.schema import HEAD, RELATION, TAIL, TRAIN
from fairviz.io.assemble import rows_of

# The relation between a user and an item of `train`.
PURCHASE = 0
MOST_EDGES = 250
# In place of an edge: the walk stays where it is.
SELF_LOOP = -1


class Edges(NamedTuple):
    """Every link in both directions, grouped by the node that it leaves, in the order of the policy's actions."""

    starts: Array
    targets: Array
    relations: Array


@dataclass(frozen=True)
class Facts:
    """`links` has one row of item, relation and entity for each fact, sorted. `names` holds every node's id."""

    links: Array
    names: pd.Index
    relation_names: pd.Index
    n_items: int

    @classmethod
    def from_table(cls, table: pd.DataFrame, item_ids: pd.Index, user_ids: pd.Index) -> "Facts":
        """The far end of an item's fact is an entity, even where it has an item's id, as PGPR's related products do.

        Three steps can use only an entity that two items share. One without a name, such as `brand:`, says nothing.
        """
        heads = rows_of(item_ids, table[HEAD])
        tails = rows_of(item_ids, table[TAIL])
        items = np.where(heads >= 0, heads, tails).astype(np.int64)
        ends, names = pd.factorize(table[TAIL].where(heads >= 0, table[HEAD]), sort=True)
        relations, relation_names = pd.factorize(table[RELATION], sort=True)
        sharers = np.bincount(np.unique((items << 32 | ends)[items >= 0]) & 0xFFFFFFFF, minlength=len(names))
        is_used = (sharers > 1) & ~names.str.endswith(":")
        nodes = np.cumsum(is_used) - 1 + len(item_ids) + len(user_ids)
        links = pd.DataFrame(np.column_stack([items, relations + 1, nodes[ends]])[(items >= 0) & is_used[ends]])
        return cls(
            links.drop_duplicates().sort_values([0, 1, 2]).to_numpy().copy(),
            item_ids.append([user_ids, names[is_used]]),
            relation_names.insert(PURCHASE, TRAIN),
            len(item_ids),
        )

    def edges(self, interactions: sparse.csr_array) -> Edges:
        """By relation, then best connected first. The policy sees only an edge's place, so that must mean something."""
        users, items = interactions.nonzero()
        purchases = np.column_stack([items, np.full(len(items), PURCHASE), users + self.n_items])
        links = np.concatenate([purchases, self.links])
        sources, relations, targets = np.concatenate([links, links[:, ::-1]]).T
        starts = starts_of(sources, len(self.names))
        order = np.lexsort((targets, -np.diff(starts)[targets], relations, sources))
        return Edges(starts, targets[order], relations[order])


@kernel
def actions(edges: Edges, nodes: Array, shifts: Array, item_scores: Array, rows: Array, paths: Array) -> Array:
    """For each path: the self-loop, the edges to nodes that it has not visited, then `SELF_LOOP` as padding.

    Of too many edges it keeps those whose targets suit the user best. `item_scores[rows]` are the users' scores.
    """
    starts, targets, relations = edges
    found = np.full((len(paths), MOST_EDGES + 1), SELF_LOOP, np.int32)
    for walk in range(len(paths)):
        user = paths[walk, 0]
        first = starts[paths[walk, -1]]
        stop = starts[paths[walk, -1] + 1]
        fits = np.zeros(stop - first, np.float32)
        n_open = stop - first
        for edge in range(first, stop):
            target = targets[edge]
            is_visited = False
            for step in range(paths.shape[1]):
                is_visited |= paths[walk, step] == target
            if is_visited:
                fits[edge - first] = -np.inf
                n_open = n_open - 1
            elif target < item_scores.shape[1]:
                fits[edge - first] = item_scores[rows[walk], target]
            elif len(fits) > MOST_EDGES:
                fits[edge - first] = row_product(nodes, user, nodes, target)
                if relations[edge] != PURCHASE:
                    fits[edge - first] += row_product(shifts, PURCHASE, nodes, target)
                    fits[edge - first] += row_product(shifts, relations[edge], nodes, target)
        bar = np.float32(-np.inf)
        ties = 0
        size = 1
        if n_open > MOST_EDGES:
            bar = np.partition(fits, len(fits) - MOST_EDGES)[len(fits) - MOST_EDGES]
            ties = MOST_EDGES - (fits > bar).sum()
        for place in range(len(fits)):
            is_kept = fits[place] > bar or (fits[place] == bar and ties > 0)
            if is_kept:
                ties -= fits[place] == bar
                found[walk, size] = first + place
                size += 1
    return found
