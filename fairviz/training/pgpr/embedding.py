"""PGPR's first stage: vectors in which (head + relation) · tail is high for a fact. It runs on the CPU."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array, starts_of, summing_kernel
from fairviz.training.pgpr.graph import PURCHASE, Facts

DIMENSIONS = 100
NEGATIVES = 5
RATE = 0.05
ROWS_PER_CALL = 20_000
# This many rows share their false entities, which then stay in the processor's cache.
ROWS_PER_DRAW = 16


class Vectors(NamedTuple):
    """`nodes` and the relations' `shifts` end in a row of zeros, which -1 picks. Biases are by relation and tail."""

    nodes: Array
    shifts: Array
    biases: Array

    def of_users(self, nodes: Array) -> Array:
        """Vectors whose product with an item's is the user's score."""
        return self.nodes[nodes] + self.shifts[PURCHASE]


class _Draws(NamedTuple):
    """What an epoch draws from. A group is one item's facts of one relation; `false_tails` is grouped by relation."""

    links: Array
    bias_of: Array
    group_starts: Array
    item_groups: Array
    false_starts: Array
    false_tails: Array


class Embedding:
    def __init__(self, facts: Facts, random: np.random.Generator) -> None:
        self.facts = facts
        self.random = random
        (items, relations, tails) = facts.links.T
        n_relations = len(facts.relation_names)
        keys, bias_of, counts = np.unique(relations << 32 | tails, return_inverse=True, return_counts=True)
        # Any item is as likely a false purchase. Other false tails are drawn by frequency^0.75.
        pool = np.append(np.arange(facts.n_items), np.repeat(keys, (2 * counts**0.75).round().astype(int)))
        groups = np.flatnonzero(np.diff(items << 32 | relations, prepend=-1))
        self.draws = _Draws(
            facts.links,
            bias_of + facts.n_items,
            np.append(groups, len(items)),
            starts_of(items[groups], facts.n_items),
            starts_of(pool >> 32, n_relations),
            pool & 0xFFFFFFFF,
        )
        nodes, shifts = (
            random.uniform(-0.005, 0.005, (size + 1, DIMENSIONS)).astype(np.float32)
            for size in (len(facts.names), n_relations)
        )
        nodes[-1] = shifts[-1] = 0
        self.vectors = Vectors(nodes, shifts, np.zeros(facts.n_items + len(keys), np.float32))

    def epoch(self, interactions: sparse.csr_array, pace: float, tick: Callable[[], None]) -> float:
        """One step for each purchase, and for one random fact of each relation of its item. Returns the mean loss."""
        users, items = interactions.nonzero()
        rows = np.column_stack([users + self.facts.n_items, items]).astype(np.int64)
        rows = rows[self.random.permutation(len(rows))]
        loss = 0.0
        for start in range(0, len(rows), ROWS_PER_CALL):
            tick()
            part = rows[start : start + ROWS_PER_CALL]
            loss += _descend(self.vectors, self.draws, part, RATE * pace, self.random)
        return loss / len(rows)


@summing_kernel
def _descend(vectors: Vectors, draws: _Draws, rows: Array, rate: float, random: np.random.Generator) -> float:
    (nodes, shifts, biases) = vectors
    (links, bias_of, group_starts, item_groups, false_starts, false_tails) = draws
    query = np.empty(nodes.shape[1], np.float32)
    pull = np.empty(nodes.shape[1], np.float32)
    loss = 0.0
    negatives = np.empty((len(shifts), NEGATIVES), np.int64)
    drawn_at = np.full(len(shifts), -ROWS_PER_DRAW)
    for row in range(len(rows)):
        user, item = rows[row, 0], rows[row, 1]
        # The place before the item's first group stands for the purchase.
        for group in range(item_groups[item] - 1, item_groups[item + 1]):
            head = user
            relation = PURCHASE
            tail = item
            bias = item
            if group >= item_groups[item]:
                fact = _pick(group_starts, group, random.random())
                head = item
                relation = links[fact, 1]
                tail = links[fact, 2]
                bias = bias_of[fact]
            for axis in range(len(query)):
                query[axis] = nodes[head, axis] + shifts[relation, axis]
                pull[axis] = 0
            if relation == PURCHASE or row >= drawn_at[relation] + ROWS_PER_DRAW:
                drawn_at[relation] = row
                for sample in range(NEGATIVES):
                    negatives[relation, sample] = false_tails[_pick(false_starts, relation, random.random())]
            likelihood = 1.0
            for sample in range(NEGATIVES + 1):
                if sample:
                    tail = negatives[relation, sample - 1]
                logit = biases[bias]
                for axis in range(len(query)):
                    logit += query[axis] * nodes[tail, axis]
                chance = 1 / (1 + np.exp(-min(max(logit, -20.0), 20.0)))
                likelihood *= 1 - chance if sample else chance
                step = np.float32(rate * ((sample == 0) - chance))
                biases[bias] += step
                for axis in range(len(query)):
                    pull[axis] += step * nodes[tail, axis]
                    nodes[tail, axis] += step * query[axis]
            loss -= np.log(likelihood)
            for axis in range(len(query)):
                nodes[head, axis] += pull[axis]
                # Every row moves the relations, so at the full rate they would only shake.
                shifts[relation, axis] += np.float32(0.02) * pull[axis]
    return loss


@summing_kernel
def _pick(starts: Array, group: int, share: float) -> int:
    return int(starts[group] + int(share * (starts[group + 1] - starts[group])))
