"""Slots that the market lacks for a plan."""

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.scores import Scores
from fairviz.methods.flow.market import Market, Quotas

BLOCK = 64


def more_fans(scores: Scores, market: Market, quotas: Quotas, coverage: Array) -> tuple[Array, Array]:
    """Users for the items that must rise to a large part of those that they have on the market."""
    n_users = len(market.supply)
    scarce = (np.diff(market.starts[n_users:]) < 2 * quotas.low + 10) & (not scores.table.head_only)
    items = np.flatnonzero(scarce & (quotas.low > coverage))
    return _keenest(scores, np.arange(n_users), items, 3 * quotas.low[items] + 20)


def bridges(scores: Scores, users: Array, items: Array, quotas: Quotas, attempt: int) -> tuple[Array, Array]:
    """Given the slots taken, ways out of the items above their quota, and into those below it."""
    coverage = np.bincount(items, minlength=len(quotas.low))

    def holders(chosen: Array) -> Array:
        return np.flatnonzero(np.bincount(users[chosen[items]]))

    short = np.flatnonzero(coverage < quotas.low)
    wanted = (10 + 2 * (quotas.low - coverage)[short]) << attempt
    ways_in = _keenest(scores, holders(coverage > quotas.low), short, wanted)
    ways_out = _best(scores, holders(coverage > quotas.high), np.flatnonzero(coverage < quotas.high), 12 << attempt)
    return np.append(ways_in[0], ways_out[0]), np.append(ways_in[1], ways_out[1])


def _keenest(scores: Scores, users: Array, items: Array, wanted: Array) -> tuple[Array, Array]:
    """For each item, its `wanted` keenest of `users`, judged against each user's own head."""
    found = [np.empty(0, np.int64)]
    wanted = np.minimum(wanted, len(users))
    if wanted.any():
        table = scores.table
        mean = scores.moments[0][users].astype(np.float32)
        scale = np.maximum(table.ceilings[users] - mean, np.float32(1e-12))
        vectors = table.users[users]
        for start in range(0, len(items), BLOCK):
            block = (mean - table.items[items[start : start + BLOCK]] @ vectors.T) / scale
            found += [users[np.argpartition(row, n - 1)[:n]] for row, n in zip(block, wanted[start:], strict=False)]
    return np.concatenate(found), np.repeat(items, wanted)


def _best(scores: Scores, users: Array, items: Array, wanted: int) -> tuple[Array, Array]:
    """For each user, the `wanted` best of `items`."""
    found = [np.empty(0, np.int64)]
    wanted = min(wanted, len(items))
    vectors = scores.table.items[items]
    for start in range(0, len(users) if wanted else 0, BLOCK):
        block = -scores.table.users[users[start : start + BLOCK]] @ vectors.T
        found.append(items[np.argpartition(block, wanted - 1)[:, :wanted]].ravel())
    return np.repeat(users, wanted), np.concatenate(found)
