"""Any user's score and rank for any item, without a users × items matrix.

Each user has a *head*: the best items, with exact scores and ranks. Supplied lists come first in it and take
the user's highest scores. Below the head, the score is the dot product and the rank is read off a few
*knots* of the user's sorted scores. With a `candidates` table, nothing lies below the head.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fairviz.core.arrays import EMPTY, Array, find, kernel, positions_in_group, row_product, slots, starts_of
from fairviz.core.compute.device import backend
from fairviz.core.dataset import Dataset
from fairviz.core.lists import ranked_candidates, score_factors
from fairviz.core.memo import kept, read_only
from fairviz.core.progress import Progress, silent

N_KNOTS = 32
N_FANS = 32


class ScoreTable(NamedTuple):
    """What compiled loops need to score and to offer an item. Heads are sorted by item within a user."""

    users: Array
    items: Array
    head_starts: Array
    head_items: Array
    head_scores: Array
    head_ranks: Array
    ceilings: Array
    seen_starts: Array
    seen_items: Array
    movable: Array
    head_only: bool
    # Whether a head's scores differ from the dot products, so that they must be looked up.
    reordered: bool


class RankProfile(NamedTuple):
    knot_ranks: Array
    knots: Array
    fans: Array


@dataclass(frozen=True, eq=False)
class Scores:
    """Read-only. `of`, `may_offer` and `utility` are public; they take a user's row beside each item's."""

    table: ScoreTable
    choices: Array
    profile: RankProfile
    device: str
    # Those of the model's own scores, where these are a variation on them.
    given_moments: tuple[Array, Array] | None = field(default=None, kw_only=True)

    def of(self, users: Array, items: Array) -> Array:
        return _scores(self.table, users.astype(np.int32), items.astype(np.int32))

    def may_offer(self, users: Array, items: Array) -> Array:
        return _offers(self.table, users.astype(np.int32), items.astype(np.int32))

    def utility(self, users: Array, items: Array) -> Array:
        """−log of the item's rank for the user."""
        profile = self.profile
        pair = (users.astype(np.int32), items.astype(np.int32))
        return -_log_ranks(self.table, profile.knot_ranks, profile.knots, self.choices, *pair)

    def list_utility(self, lists: Array, weights: Array | None = None) -> Array:
        return list_totals(self.utility, lists, weights)

    def utility_over_random(self, lists: Array, weights: Array | None = None) -> Array:
        """For each user, how much better the list is than a random one of the same length."""
        random_slot = -special.gammaln(self.choices + 1) / np.maximum(self.choices, 1)
        lengths = (lists != EMPTY).sum(axis=1) if weights is None else (lists != EMPTY) @ weights
        return self.list_utility(lists, weights) - lengths * random_slot

    def sort_lists(self, lists: Array) -> Array:
        """Each list in the model's order."""
        filled = lists != EMPTY
        listed = slots(lists)
        keys = np.full((2, *lists.shape), np.inf)
        keys[0][filled] = -self.of(*listed)
        keys[1][filled] = self._precedence(*listed)
        return np.take_along_axis(lists, np.lexsort((lists, *keys)), axis=1).astype(np.int32)

    def _precedence(self, users: Array, items: Array) -> Array:
        """The lower goes first. Scores settle its ties."""
        return -self.utility(users, items)

    def head(self) -> tuple[Array, Array, Array]:
        """The user, item and utility of every head entry, sorted by user and item."""
        users = np.repeat(np.arange(len(self.choices), dtype=np.int32), np.diff(self.table.head_starts))
        return users, self.table.head_items, -np.log(self.table.head_ranks)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The mean and the standard deviation of each user's scores."""
        if self.given_moments is not None:
            return self.given_moments
        table = self.table
        if table.head_only:
            users = self.head()[0]
            sizes = np.maximum(self.choices, 1)
            mean = np.bincount(users, table.head_scores, len(sizes)) / sizes
            variance = np.bincount(users, (table.head_scores - mean[users]) ** 2, len(sizes)) / sizes
            return read_only(mean), read_only(np.sqrt(np.where(variance > 0, variance, 1)))
        items = table.items[table.movable | table.items.any(axis=1)].astype(np.float64)
        return read_only(table.users @ items.mean(axis=0)), read_only(spreads(table.users, covariance_of(items)))

    def standardised(self, users: Array, items: Array) -> Array:
        mean, spread = self.moments
        return ((self.of(users, items) - mean[users]) / spread[users]).astype(np.float32)

    def limited_to(self, users: Array, items: Array) -> "Scores":
        """The same scores, with only these slots on offer. They are sorted by user and item."""
        table = self.table._replace(
            head_starts=starts_of(users, len(self.choices)),
            head_items=items.astype(np.int32),
            head_scores=self.of(users, items),
            head_ranks=np.rint(np.exp(-self.utility(users, items))).astype(np.int32),
            head_only=True,
            reordered=True,
        )
        profile = self.profile._replace(fans=self.profile.fans[:, :0].copy())
        return replace(self, table=read_only(table), profile=read_only(profile), given_moments=self.moments)

    def boosted_vectors(self, boosts: Array) -> tuple[Array, Array]:
        """Of the users and the items. Their product is the standardised score plus the item's boost."""
        table, (mean, spread) = self.table, self.moments
        users = np.column_stack([table.users, -mean.astype(np.float32), spread.astype(np.float32)]) / spread[
            :, None
        ].astype(np.float32)
        return users, np.column_stack([table.items, np.ones(len(boosts), np.float32), boosts.astype(np.float32)])


def covariance_of(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=0, dtype=float)
    return centred.T @ centred / len(centred)


def spreads(users: Array, covariance: Array) -> Array:
    """The standard deviation of each user's scores, over items with this covariance. 1 if the scores all tie."""
    variance = (users @ covariance * users).sum(axis=-1)
    return np.sqrt(np.where(variance > 0, variance, 1))


def list_totals(value: Callable[[Array, Array], Array], lists: Array, weights: Array | None) -> Array:
    """Each user's sum of `value(user, item)`, times the weight of the item's place if there are any."""
    users, items = slots(lists)
    places = 1 if weights is None else weights[np.nonzero(lists != EMPTY)[1]]
    return np.bincount(users, value(users, items) * places, minlength=len(lists))


def scores_for(dataset: Dataset, k: int, device: str, progress: Progress = silent) -> Scores:
    depth = 48 if k <= 12 else 96 if k <= 40 else 192
    return _surveyed(dataset, depth, device, progress)


@kept(3)
def _surveyed(dataset: Dataset, depth: int, device: str, progress: Progress) -> Scores:
    factors = score_factors(dataset)
    listed = dataset.supplied_lists
    head_only = dataset.candidates is not None
    knot_ranks = np.unique(np.geomspace(min(32, dataset.n_items), dataset.n_items, N_KNOTS).round()).astype(np.int64)
    if head_only:
        users, items, scores = ranked_candidates(dataset)
        knots = np.zeros((dataset.n_users, len(knot_ranks)), np.float32)
        fans = np.empty((dataset.n_items, 0), np.int32)
    else:
        depth += 0 if listed is None else listed.shape[1]
        best, best_scores, knots, fans = backend(device).survey(factors, depth, knot_ranks, N_FANS, progress)
        users, items = slots(best)
        scores = best_scores[best != EMPTY]
    if listed is not None:
        users, items, scores = _put_listed_first(listed, users, items, scores)
    table = score_table(dataset, users, items, scores)
    head_sizes = np.diff(table.head_starts)
    choices = head_sizes if head_only else np.maximum(factors.choices(), head_sizes)
    profile = RankProfile(knot_ranks, knots, fans)
    return Scores(read_only(table), read_only(choices.astype(np.int64)), read_only(profile), device)


def _put_listed_first(listed: Array, users: Array, items: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Move each user's listed items to the front. The scores stay in place, so they take the highest."""
    n_users = len(listed)
    unlisted = np.ones(len(users), bool)
    for column in listed.T:
        unlisted &= column[users] != items
    listed_users, listed_items = slots(listed)
    new_users = np.concatenate([listed_users, users[unlisted]])
    order = np.argsort(new_users, kind="stable")
    new_users = new_users[order]
    new_items = np.concatenate([listed_items, items[unlisted]])[order]
    sizes = np.bincount(users, minlength=n_users)
    places = np.minimum(positions_in_group(new_users, n_users), sizes[new_users] - 1)
    source = np.where(places < 0, len(scores), (np.cumsum(sizes) - sizes)[new_users] + places)
    return new_users, new_items, np.append(scores, np.float32(0))[source]


def score_table(dataset: Dataset, users: Array, items: Array, scores: Array) -> ScoreTable:
    """From the heads' entries, in order of user and then of rank."""
    factors = score_factors(dataset)
    n_users = dataset.n_users
    head_only = dataset.candidates is not None
    starts = starts_of(users, n_users)
    order = np.argsort(users.astype(np.int64) << 32 | items)
    ceilings = np.zeros(n_users, np.float32)
    last = np.append(users[1:] != users[:-1], True)[: len(users)]
    ceilings[users[last]] = scores[last]
    return ScoreTable(
        users=factors.users,
        items=factors.items,
        head_starts=starts,
        head_items=items[order].astype(np.int32),
        head_scores=scores[order],
        head_ranks=(order - starts[users] + 1).astype(np.int32),
        ceilings=ceilings,
        seen_starts=factors.seen.indptr.astype(np.int64),
        seen_items=factors.seen.indices.astype(np.int32),
        movable=factors.offered & ~dataset.rules.pinned,
        head_only=head_only,
        reordered=head_only or dataset.supplied_lists is not None,
    )


@kernel
def _scores(table: ScoreTable, users: Array, items: Array) -> Array:
    scores = np.empty(len(users), np.float32)
    starts = table.head_starts
    head_items = table.head_items
    head_scores = table.head_scores
    user_vectors = table.users
    item_vectors = table.items
    ceilings = table.ceilings
    for entry in range(len(users)):
        user = users[entry]
        item = items[entry]
        scores[entry] = row_product(user_vectors, user, item_vectors, item)
        if table.reordered:
            place = find(head_items, starts[user], starts[user + 1], item)
            if place >= 0:
                scores[entry] = head_scores[place]
            elif table.head_only or scores[entry] > ceilings[user]:
                scores[entry] = ceilings[user]
    return scores


@kernel
def _offers(table: ScoreTable, users: Array, items: Array) -> Array:
    allowed = np.empty(len(users), np.bool_)
    seen_starts = table.seen_starts
    seen_items = table.seen_items
    movable = table.movable
    head_starts, head_items = table.head_starts, table.head_items
    for entry in range(len(users)):
        user = users[entry]
        item = items[entry]
        allowed[entry] = movable[item] and find(seen_items, seen_starts[user], seen_starts[user + 1], item) < 0
        if table.head_only and find(head_items, head_starts[user], head_starts[user + 1], item) < 0:
            allowed[entry] = False
    return allowed


@kernel
def _log_ranks(table: ScoreTable, knot_ranks: Array, knots: Array, choices: Array, users: Array, items: Array) -> Array:
    log_ranks = np.empty(len(users))
    starts = table.head_starts
    head_items = table.head_items
    head_ranks = table.head_ranks
    user_vectors, item_vectors = table.users, table.items
    for entry in range(len(users)):
        user = users[entry]
        item = items[entry]
        place = find(head_items, starts[user], starts[user + 1], item)
        if place >= 0:
            log_ranks[entry] = np.log(np.float64(head_ranks[place]))
            continue
        score = row_product(user_vectors, user, item_vectors, item)
        above = 0
        for knot in range(len(knot_ranks)):
            above += knots[user, knot] >= score
        rank = 0.0
        if above == len(knot_ranks) or table.head_only:
            rank = choices[user]
        elif above > 0:
            high, low = knots[user, above - 1], knots[user, above]
            best = min(knot_ranks[above - 1], choices[user])
            worst = min(knot_ranks[above], choices[user])
            rank = best + (worst - best) * (high - score) / (high - low)
        log_ranks[entry] = np.log(max(rank, starts[user + 1] - starts[user] + 1.0))
    return log_ranks
