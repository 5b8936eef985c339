"""The witness of the model's own scores: was something added to a group's after the model?

Each of a user's best items lies some way above or below the end of the model's own list. Other items show how often
one that lies there is served. A group that is served more often than that has had help.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array, holds, starts_of
from fairviz.core.lists import DEFAULT_K, scores_are_estimated
from fairviz.core.memo import kept
from fairviz.core.schema import RANDOM, USER_ID
from fairviz.core.scores import scores_for
from fairviz.core.views import by_scores_alone
from fairviz.fairness.favouring.witnesses import LEAST_EVIDENCE, SCORES, Witness, of_one_group
from fairviz.fairness.logs.counting import rows_in, weighted_rows
from fairviz.fairness.reach import Reach

# Users are told apart by how closely their best items crowd, since noise moves more of them where they do.
CROWDS = 6
# In standard deviations of a user's scores. The steps are fine near the end of the list, and one lies at it.
_STEPS = np.geomspace(0.005, 4, 24)
EDGES = np.concatenate([-_STEPS[::-1], [0], _STEPS])
# A smaller boost is not worth the name, and lies within what this estimate can be off by.
LEAST_BOOST = 0.03
LARGEST_BOOST = 3.0
# A log's users are sampled so that about this many impressions are held in memory.
ROWS_HELD = 4_000_000


class Chances(NamedTuple):
    """A row for each user and each of their best items."""

    items: Array
    leads: Array
    crowds: Array
    # The share of the user's lists that held it.
    served: Array


def why_silent(reach: Reach) -> str:
    dataset = reach.dataset
    if not dataset.has_lists or scores_are_estimated(dataset):
        return "It takes the model's own scores: user_embeddings with item_embeddings, or candidates."
    if reach.log and USER_ID not in reach.log.has:
        return "It takes a log that names its users."
    if not reach.log and dataset.supplied_lists is None:
        return "These lists are the model's own. It takes the lists that were served, or a log."
    return ""


@kept()
def _chances(reach: Reach, device: str) -> Chances:
    dataset = reach.dataset
    k = min(reach.k or DEFAULT_K, 100)
    scores = scores_for(by_scores_alone(dataset), k, device)
    users, items, _ = scores.head()
    standardised = scores.standardised(users, items)
    ranks = scores.table.head_ranks
    sizes = np.diff(starts_of(users, dataset.n_users))

    def at_rank(rank: Array | int) -> Array:
        return np.bincount(users, standardised * (ranks == np.minimum(rank, sizes)[users]), dataset.n_users)

    ends = (at_rank(k) + at_rank(k + 1)) / 2
    depth = at_rank(k) - at_rank(3 * k)
    crowds = (pd.Series(depth).rank(pct=True).to_numpy() * CROWDS).astype(int).clip(max=CROWDS - 1)
    if reach.log:
        shares = _logged_shares(reach, k)
        served = shares[users, items]
        is_served_any = shares.sum(axis=1) > 0
    else:
        served = holds(reach.lists, users, items).astype(float)
        is_served_any = np.ones(dataset.n_users, bool)
    is_free = ((sizes > k) & is_served_any)[users] & scores.table.movable[items]
    found = items, standardised - ends[users], crowds[users], served
    return Chances(*(each[is_free] for each in found))


def _logged_shares(reach: Reach, k: int) -> sparse.csr_array:
    """Users × items. Each user counts once, however often they came."""
    log = reach.log
    assert log is not None
    one_in = -(-log.n_rows // ROWS_HELD)
    found = weighted_rows(log, reach.k, "flat").fetch(
        f"SELECT {USER_ID}::VARCHAR AS who, item, sum(weight)::DOUBLE FROM {{rows}} WHERE {USER_ID} IS NOT NULL "
        f"AND coalesce({RANDOM}, 0) = 0 AND hash(who) % {one_in} = 0 GROUP BY ALL"
    )
    users = reach.dataset.user_ids.get_indexer(found[0].to_pandas())
    is_known = users >= 0
    users = users[is_known]
    items = rows_in(reach.dataset, log)[found[1].to_numpy()][is_known]
    counts = found[2].to_numpy()[is_known]
    n_lists = np.maximum(np.bincount(users, counts) / k, 1e-9)
    return sparse.csr_array((counts / n_lists[users], (users, items)), reach.dataset.seen.shape)


def by_scores(reach: Reach, is_own: Array, device: str) -> Witness:
    if why_silent(reach):
        return Witness(SCORES, why_silent=why_silent(reach))
    chances = _chances(reach, device)
    own = is_own[chances.items]
    cells = chances.crowds * (len(EDGES) + 1) + np.searchsorted(EDGES, chances.leads)

    def of_others(values: Array | None) -> Array:
        return np.bincount(cells[~own], None if values is None else values[~own], CROWDS * (len(EDGES) + 1))

    sizes = of_others(None)
    rates = of_others(chances.served) / np.maximum(sizes, 1)
    own &= sizes[cells] > 0
    expected = rates[cells[own]]
    served = chances.served[own]
    if max(served.sum(), expected.sum()) < LEAST_EVIDENCE:
        return Witness(SCORES, why_silent="Too few of its items are near any user's list.")
    by_item = [np.bincount(chances.items[own], each, len(is_own)) for each in (served, expected)]
    least_variance = ((served - expected) ** 2).sum() / max(served.sum(), expected.sum()) ** 2
    ratio, low, high = of_one_group(by_item[0], by_item[1], is_own, least_variance)
    own_chances = Chances(*(each[own] for each in chances))
    boost = _boost(own_chances, rates.reshape(CROWDS, -1), sizes.reshape(CROWDS, -1), served.sum() - expected.sum())
    return Witness(SCORES, low > 1 and boost >= LEAST_BOOST, ratio, low, high, boost)


def _boost(own: Chances, rates: Array, sizes: Array, surplus: float) -> float:
    """The rise in the group's scores at which other items would have been served as much more."""
    middles = np.concatenate([EDGES[:1], (EDGES[:-1] + EDGES[1:]) / 2, EDGES[-1:]])
    curves = [
        (own.leads[own.crowds == crowd], middles[sizes[crowd] > 0], rates[crowd, sizes[crowd] > 0])
        for crowd in np.unique(own.crowds)
    ]

    def expected(boost: float) -> float:
        return sum(np.interp(leads + boost, known, rate).sum() for leads, known, rate in curves)

    wanted = expected(0) + surplus
    if abs(surplus) < 1e-9:
        return 0.0
    if not expected(-LARGEST_BOOST) < wanted < expected(LARGEST_BOOST):
        return float(np.copysign(LARGEST_BOOST, surplus))
    # Importing it would slow every start.
    from scipy import optimize

    return float(optimize.brentq(lambda boost: expected(boost) - wanted, -LARGEST_BOOST, LARGEST_BOOST, xtol=1e-3))
