"""The beam search that finds each user's candidates, each with the path that explains it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, positions_in_group
from fairviz.core.lists import DEFAULT_K
from fairviz.training.pgpr.embedding import Vectors
from fairviz.training.pgpr.graph import SELF_LOOP, Edges
from fairviz.training.pgpr.walking import Policy, Walks

MOST_CANDIDATES = 100
WALKS_PER_BLOCK = 32_000
MOST_USERS_PER_BLOCK = 256

# From walks and their allowed actions, the log of each action's probability.
Chooser = Callable[[Walks, Array], torch.Tensor]


class Reached(NamedTuple):
    """Each user's candidates in the order of their list. A path is the user's item, a relation, a node and a relation.

    The path of an item that only tops up a short list is `EMPTY`.
    """

    users: Array
    items: Array
    scores: Array
    paths: Array


def by_policy(policy: Policy) -> Chooser:
    return torch.no_grad()(lambda walks, allowed: policy(walks, allowed)[0])


def by_chance(random: np.random.Generator) -> Chooser:
    """The uniform policy, with its ties broken at random."""
    return lambda _, allowed: torch.as_tensor(np.where(allowed, -random.random(allowed.shape), -1e9))


@dataclass(frozen=True)
class Search:
    edges: Edges
    vectors: Vectors
    seen: sparse.csr_array
    beam: Sequence[int]

    def run(self, users: Array, choose: Chooser, report: Callable[[float], None]) -> Reached:
        """`users` are sorted."""
        size = min(max(WALKS_PER_BLOCK // (self.beam[0] * self.beam[1]), 1), MOST_USERS_PER_BLOCK)
        blocks = []
        for start in range(0, len(users), size):
            report(start / len(users))
            blocks.append(self._block(users[start : start + size], choose))
        return Reached(*map(np.concatenate, zip(*blocks, strict=True)))

    def _block(self, users: Array, choose: Chooser) -> Reached:
        walks = Walks.start(self.edges, self.vectors, users, self.seen.shape[1])
        likelihood = np.ones(len(users))
        for width in self.beam:
            edges, allowed = walks.actions()
            log_chances, places = (part.cpu().numpy() for part in choose(walks, allowed).topk(width))
            taken = np.take_along_axis(edges, places, axis=1)
            # A walk that stays anywhere cannot end at a new item.
            parents, ranks = np.nonzero(taken != SELF_LOOP)
            likelihood = likelihood[parents] * (1 + np.exp(log_chances[parents, ranks]))
            walks = walks.along(parents, taken[parents, ranks])

        scores = walks.item_scores
        scores[self.seen[users].nonzero()] = -np.inf
        rows = walks.rows
        items = walks.paths[:, -1]
        best = np.argsort(-likelihood, kind="stable")
        best = best[np.unique((rows << 32 | items)[best], return_index=True)[1]]
        best = best[np.isfinite(scores[rows[best], items[best]])]
        best = best[np.lexsort((-likelihood[best], -scores[rows[best], items[best]], rows[best]))]
        best = best[positions_in_group(rows[best], len(users)) < MOST_CANDIDATES]
        paths = np.stack([walks.paths[best, 1:3], walks.relations[best, 1:]], axis=2).reshape(-1, 4)

        more_rows, more_items = _top_up(scores, rows[best], items[best])
        rows = np.append(rows[best], more_rows)
        items = np.append(items[best], more_items)
        paths = np.vstack([paths, np.full((len(more_rows), 4), EMPTY)])
        order = np.argsort(rows, kind="stable")
        return Reached(users[rows[order]], items[order], scores[rows, items][order], paths[order].astype(np.int32))


def _top_up(scores: Array, rows: Array, items: Array) -> tuple[Array, Array]:
    """For each user with too few candidates, the best other unseen items."""
    lacking = DEFAULT_K - np.bincount(rows, minlength=len(scores))
    short = np.flatnonzero(lacking > 0)
    is_short = lacking[rows] > 0
    rest = scores[short]
    rest[np.searchsorted(short, rows[is_short]), items[is_short]] = -np.inf
    best_scores, best = (part.numpy() for part in torch.as_tensor(rest).topk(min(DEFAULT_K, scores.shape[1])))
    wanted = (np.arange(best.shape[1]) < lacking[short, None]) & np.isfinite(best_scores)
    return short[np.nonzero(wanted)[0]], best[wanted]
