"""The measures that judge item fairness together with relevance (Rampisela et al., SIGIR 2024 and TORS 2025).

m users have R relevant items each, of n, and a *hit* is a relevant item in their list. The authors fill users × items
matrices; these forms give the same values from the hits alone. `docs/measures.md` has the formulas.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fairviz.core.arrays import EMPTY, Array, positions_in_group, slots
from fairviz.fairness.metrics.accuracy import discounts, hits_of
from fairviz.fairness.metrics.disparity import PATIENCE

RELEVANCE_KEYS = (
    *("IAA_ori", "IAA_our", "IFD_div_ori", "IFD_div_cut", "IFD_div_our", "IFD_mul_ori", "IFD_mul_our", "HD_ori"),
    *("MME_ori", "IBO_ori", "IBO_our", "IWO_ori", "IWO_our", "II-F_ori", "II-F_our", "AI-F_ori"),
)
BETTER_OFF = 1.1
WORSE_OFF = 0.9
ENVY_BLOCK = 2048
# An impact that lies on a threshold must not fall on either side by rounding.
_MARGIN = 1e-12


@dataclass(frozen=True, eq=False)
class Judged:
    """The lists of the users who have a relevant item, beside those items."""

    lists: Array
    relevant: sparse.csr_array

    @classmethod
    def of(cls, lists: Array, relevant: sparse.csr_array) -> "Judged":
        users = np.flatnonzero(np.diff(relevant.indptr))
        return cls(lists[users], relevant[users].sorted_indices())

    @property
    def n_items(self) -> int:
        return self.relevant.shape[1]

    @property
    def k(self) -> int:
        return self.lists.shape[1]

    @cached_property
    def sizes(self) -> Array:
        """R of each user."""
        return np.diff(self.relevant.indptr).astype(np.int64)

    @cached_property
    def owners(self) -> Array:
        """The user of each entry of `relevant`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def hits(self) -> Array:
        return hits_of(self.lists, self.relevant)

    @cached_property
    def demand(self) -> Array:
        """The number of users to whom each item is relevant."""
        return np.bincount(self.relevant.indices, minlength=self.n_items)

    def ideal(self, running: Array) -> Array:
        """For each user, the entry of `running` for the most hits that their list could hold."""
        return running[np.minimum(self.sizes, self.k) - 1]

    def missed(self, weights: Array) -> Array:
        """The share of the most weight that each user's hits could have, and do not."""
        return 1 - self.hits @ weights / self.ideal(np.cumsum(weights))

    def exposure(self, weights: Array) -> sparse.csr_array:
        places = np.nonzero(self.lists != EMPTY)[1]
        return sparse.csr_array((weights[places], slots(self.lists)), shape=self.relevant.shape)


def iaa(judged: Judged) -> dict[str, float]:
    """The mean of |attention − relevance|, where attention falls in a line to 0 at rank k. Lower is fairer."""
    k = judged.k
    attention = np.arange(k)[::-1] / max(k - 1, 1)
    gaps = (judged.lists != EMPTY) @ attention + judged.sizes - 2 * (judged.hits @ attention)
    return {"IAA_ori": gaps.mean() / judged.n_items, "IAA_our": judged.missed(np.arange(k, 0, -1) / k).mean()}


def ifd_div(judged: Judged) -> dict[str, float]:
    """The mean gap in exposure between two relevant items of a user, within the top k. Lower is fairer."""
    sizes = judged.sizes[:, None]
    weights = discounts(judged.k)

    def spread(hits: Array) -> Array:
        return (hits * (sizes + 1 - 2 * hits.cumsum(axis=1))) @ weights / judged.sizes**2

    found = spread(judged.hits)
    widest = spread(np.arange(judged.k) < (sizes + 1) // 2)
    return {"IFD_div_cut": found.mean(), "IFD_div_our": (found / np.where(widest > 0, widest, 1)).mean()}


def ifd_div_full(judged: Judged, ranks: Array) -> float:
    """The same gap over the whole ranking. `ranks` holds those of the relevant items, from 1, user by user.

    >>> one_user = Judged.of(np.array([[0]]), sparse.csr_array([[True, False, True]]))
    >>> ifd_div_full(one_user, np.array([1, 3]))
    0.125
    """
    owners = judged.owners
    m = len(judged.sizes)
    weights = 1 / np.log2(ranks[np.lexsort((ranks, owners))] + 1)
    sizes = judged.sizes[owners]
    return float(((sizes - 1 - 2 * positions_in_group(owners, m)) * weights / sizes**2).sum() / m)


def ifd_mul(judged: Judged) -> dict[str, float]:
    """The mean squared gap in exposure × relevance between two items. Lower is fairer."""
    n = judged.n_items
    weights = discounts(judged.k)

    def spread(hits: Array) -> Array:
        return 2 * (n * (hits @ weights**2) - (hits @ weights) ** 2) / (n * (n - 1))

    found = spread(judged.hits)
    widest = judged.ideal(np.maximum.accumulate(spread(np.tri(judged.k))))
    return {"IFD_mul_ori": found.mean(), "IFD_mul_our": (found / widest).mean()}


def hellinger(judged: Judged) -> dict[str, float]:
    """Relevance against clicks on the first hit, by position among a user's relevant items. Lower is fairer."""
    m = len(judged.sizes)
    k = judged.k
    owners = judged.owners
    positions = positions_in_group(owners, m)
    first_hits = np.where(judged.hits.any(axis=1), judged.lists[np.arange(m), judged.hits.argmax(axis=1)], EMPTY)
    relevance = np.bincount(positions, 1 / judged.sizes[owners], k)[:k] / m
    clicks = np.bincount(positions[judged.relevant.indices == first_hits[owners]], minlength=k)[:k] / m
    return {"HD_ori": np.sqrt(((np.sqrt(relevance) - np.sqrt(clicks)) ** 2).sum() / 2)}


def impacts(judged: Judged) -> dict[str, float]:
    """An item's impact sums 1 / rank over its hits. MME sets it against another's places; IBO and IWO, chance."""
    n = judged.n_items
    weights = 1 / np.arange(1, judged.k + 1)
    wanted_by = judged.relevant.T.tocsr().astype(float)
    exposure = judged.exposure(weights)
    own = np.bincount(judged.lists[judged.hits], weights[np.nonzero(judged.hits)[1]], n)
    blocks = (wanted_by[start : start + ENVY_BLOCK] @ exposure for start in range(0, n, ENVY_BLOCK))
    best = np.concatenate([block.max(axis=1).toarray().ravel() for block in blocks])
    wanted = judged.demand > 0
    over_chance = own[wanted] / (judged.demand[wanted] * weights.sum() / n)
    better = np.mean(over_chance >= BETTER_OFF - _MARGIN)
    worse = np.mean(over_chance <= WORSE_OFF + _MARGIN)
    envy = np.maximum(best - own, 0).sum() / (len(judged.sizes) * n)
    return {"MME_ori": envy, "IBO_ori": better, "IBO_our": better, "IWO_ori": worse, "IWO_our": worse}


def target_gaps(judged: Judged) -> dict[str, float]:
    """The squared gap to an even share of the best ranks: II-F for each user, AI-F over all. Lower is fairer."""
    n = judged.n_items
    sizes = judged.sizes
    attention = PATIENCE ** np.arange(judged.k)
    targets = (1 - PATIENCE**sizes) / ((1 - PATIENCE) * sizes)
    squares = (judged.lists != EMPTY) @ attention**2 + sizes * targets**2 - 2 * targets * (judged.hits @ attention)
    by_item = (judged.exposure(attention).sum(axis=0) - targets @ judged.relevant) / len(sizes)
    return {
        "II-F_ori": squares.mean() / n,
        "II-F_our": judged.missed(attention).mean(),
        "AI-F_ori": np.mean(by_item**2),
    }


def relevance_measures(judged: Judged, ranks: Array | None = None) -> tuple[dict[str, float | None], dict[str, str]]:
    """A value for every key, and the reason for each that is None. `ranks` is for `ifd_div_full`."""
    n, k = judged.n_items, judged.k
    has_nothing_to_judge = not len(judged.sizes) or n < 2 or k == 0
    if has_nothing_to_judge:
        reason = "These measures need two items in the catalogue, one in a list, and a user with one of them in test."
        return dict.fromkeys(RELEVANCE_KEYS), dict.fromkeys(RELEVANCE_KEYS, reason)
    values = iaa(judged) | ifd_div(judged) | ifd_mul(judged) | hellinger(judged) | impacts(judged) | target_gaps(judged)
    reasons = {}
    if ranks is None:
        reasons["IFD_div_ori"] = "It needs each user's ranking of the whole catalogue, from vectors or from scores."
    else:
        values["IFD_div_ori"] = ifd_div_full(judged, ranks)
    if k == 1:
        reasons["IAA_ori"] = "Its attention divides by k − 1."
    unwanted = int((judged.demand == 0).sum())
    if unwanted:
        reason = f"{unwanted:,} of {n:,} items are relevant to no one, and the original divides by zero for them."
        reasons |= dict.fromkeys(("IBO_ori", "IWO_ori"), reason)
    if judged.sizes.max() > n - k:
        reason = "A user has so many relevant items that no list could miss them all, which the correction assumes."
        reasons |= dict.fromkeys(("IAA_our", "IFD_div_our", "IFD_mul_our", "II-F_our"), reason)
    return {key: None if key in reasons else max(float(values[key]), 0.0) for key in RELEVANCE_KEYS}, reasons
