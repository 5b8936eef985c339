"""CPFair (Naghiaei et al., SIGIR 2022) and P-MMF (Xu et al., WWW 2023), in the forms that FairDiverse gives them.

FairDiverse multiplies by a dense items × groups matrix for every user, and its P-MMF then solves a programme with a
constraint for each group. These do the same steps by indexing and in closed form, and so finish on 2,000 brands.
`benchmarks.two_sided` sets their lists against FairDiverse's.
"""

from collections.abc import Iterable

import numpy as np

from fairviz.core.arrays import Array

SPENT = 1e4
MOMENTUM = 0.2


def _top(scores: Array, k: int) -> Array:
    return np.argpartition(scores, -k)[-k:]


def cpfair(rows: Iterable[Array], groups: Array, k: int, weight: float) -> Array:
    """Users come one at a time. Each group's scores fall with its share of the reach so far."""
    reach = np.zeros(groups.max() + 1)
    lists = []
    for scores in rows:
        chosen = _top(scores - (weight * reach / (reach.sum() + 1e-5))[groups], k)
        lists.append(chosen)
        np.add.at(reach, groups[chosen], 1)
    return np.array(lists, np.int32)


def pmmf(
    rows: Iterable[Array], groups: Array, k: int, n_users: int, shares: Array, weight: float, rate: float
) -> Array:
    """Users come one at a time. Each group has a price, moved by momentum descent, and a cap: its `shares`."""
    left = n_users * k * shares
    step = rate / np.sqrt(len(groups))
    lists = []
    prices, gradient = np.zeros((2, len(shares)))
    for scores in rows:
        chosen = _top(scores - (prices + SPENT * (left <= 0))[groups], k)
        lists.append(chosen)
        taken = np.bincount(groups[chosen], minlength=len(shares))
        left -= taken
        gradient += MOMENTUM * (shares - taken / k - gradient)
        prices = _within_subsidy(shares * prices - step * gradient / shares, weight) / shares
    return np.array(lists, np.int32)


def _within_subsidy(values: Array, most: float) -> Array:
    """The nearest point whose negative entries add up to no less than −`most`."""
    subsidies = np.sort(-values[values < 0])[::-1]
    cut = ((subsidies.cumsum() - most) / np.arange(1, len(subsidies) + 1)).max(initial=0)
    return np.where(values < 0, np.minimum(values + cut, 0), values)
