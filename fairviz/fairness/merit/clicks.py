"""Merit from clicks. An item that is shown at the top, or to its keenest users, must not look the better for it.

So rates come from random lists, else are weighted by propensity, else from users who were shown both items.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from fairviz.core.arrays import Array, find, kernel
from fairviz.core.dataset import Dataset
from fairviz.core.log import HAS_PROPENSITY, Log
from fairviz.core.memo import kept
from fairviz.core.schema import CLICKED, COUNT, POSITION, PROPENSITY, USER_ID
from fairviz.fairness.logs.counting import rows_in
from fairviz.fairness.merit.merit import CLICKS, CONFIDENCE, Merit
from fairviz.fairness.merit.positions import PLACES, PositionWeights, fit_weights

RANDOM_ROWS, PROPENSITIES, SHARED_USERS = "random", "propensity", "users"
Z = special.ndtri(CONFIDENCE)
# Propensities must show that the ranker could have given an item about this share of the slots.
LEAST_SUPPORT = 0.7
MOST_WITHOUT_PROPENSITY = 0.01
# Users are sampled so that about this many impressions are held in memory.
ROWS_HELD = 4_000_000
# An experiment has this chance to tell apart merits that differ by as much as they seem to, within these limits.
POWER = 0.8
MARGINS = (np.log(1.25), 2.0)
_PLACE = f"least(coalesce({POSITION}, 1), {PLACES}) - 1"
_CLICK = f"coalesce({CLICKED} > 0, false)::INT"


class Side(NamedTuple):
    """A rate, and what one click adds to it."""

    rate: Array
    unit: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Clicks(Merit):
    """`values` are clicks for each look, and `trials` the looks. With no `basis`, nothing can be decided."""

    basis: str
    weights: PositionWeights
    n_clicks: int
    # Clicks for each impression, over all the rows that the evidence comes from.
    rate: float

    def _sides(self, ones: Array, others: Array) -> tuple[Side, Side, Array | float]:
        """With the variance that the position weights add to the log of their ratio."""
        assert self.trials is not None
        with np.errstate(divide="ignore"):
            return Side(self.values[ones], 1 / self.trials[ones]), Side(self.values[others], 1 / self.trials[others]), 0

    def upper(self, ones: Array, others: Array) -> Array:
        """Each count has Byar's Poisson interval, and the two are joined by MOVER. No click, no lower bound."""
        one, other, variance = self._sides(*np.broadcast_arrays(ones, others))
        with np.errstate(divide="ignore", invalid="ignore"):
            below = one.rate / one.unit
            above = other.rate / other.unit
            down = -3 * np.log(np.maximum(1 - 1 / (9 * below) - Z / (3 * np.sqrt(below)), 0))
            high = (above + 1) * (1 - 1 / (9 * (above + 1)) + Z / (3 * np.sqrt(above + 1))) ** 3
            middle = np.maximum(above, 0.5)
            bound = (
                middle * other.unit / one.rate * np.exp(np.sqrt(np.log(high / middle) ** 2 + down**2 + Z**2 * variance))
            )
        return np.where(np.isnan(bound) | (not self.basis), np.inf, bound)

    def to_settle(self, more: Array, less: Array, least_merit: Array) -> Array:
        """Random impressions of each item. With few looks, an item is taken to be like the others."""
        assert self.trials is not None
        looked_at = self.weights.values.mean()
        rate = max(self.rate, 1e-4)
        looks = self.trials / looked_at
        clicks = np.nan_to_num(self.values * self.trials)
        high, low = ((clicks[items] + 1) / (looks[items] + 1 / rate) for items in (more, less))
        with np.errstate(divide="ignore"):
            margin = np.abs(np.log(low / high / least_merit)).clip(*MARGINS)
        needed = ((Z + special.ndtri(POWER)) / margin) ** 2 * (1 / high + 1 / low)
        step = 10 ** np.maximum(np.floor(np.log10(needed)) - 1, 0)
        return (np.ceil(needed / step) * step).astype(np.int64)

    def details(self) -> dict[str, object]:
        return {"clicks_from": self.basis or None, "position_weights": self.weights.known if self.basis else None}


@dataclass(frozen=True, eq=False, kw_only=True)
class SharedUsers(Clicks):
    """Both matrices are items × users. `mixes` says how each item's looks are spread over the places."""

    looks: sparse.csr_array
    clicks: sparse.csr_array
    mixes: Array

    def _sides(self, ones: Array, others: Array) -> tuple[Side, Side, Array | float]:
        """Mantel and Haenszel's rates, with each user as a stratum."""
        matrices = [part for each in (self.looks, self.clicks) for part in (each.indptr, each.indices, each.data)]
        one, other = (
            _among_shared(a.ravel(), b.ravel(), *matrices).T.reshape(4, *ones.shape)
            for a, b in ((ones, others), (others, ones))
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            # A user who clicks one item again and again is less evidence than as many users.
            by_user = one[2] / one[0] ** 2 + other[2] / other[0] ** 2 - 2 * one[3] / (one[0] * other[0])
            spread = np.fmax(by_user / (one[1] / one[0] ** 2 + other[1] / other[0] ** 2), 1)
            sides = [Side(each[0], np.where(each[0] > 0, spread * each[1] / each[0], 1)) for each in (one, other)]
        return sides[0], sides[1], _distances(self.mixes, ones.ravel(), others.ravel()).reshape(ones.shape)

    def of_pairs(self, ones: Array, others: Array) -> tuple[Array, Array]:
        """The second is scaled to the first's users."""
        one, other, _ = self._sides(ones, others)
        return self.values[ones], self.values[ones] * other.rate / np.where(one.rate > 0, one.rate, np.nan)


@kernel
def _among_shared(
    ones: Array,
    others: Array,
    starts: Array,
    users: Array,
    looks: Array,
    click_starts: Array,
    clickers: Array,
    clicks: Array,
) -> Array:
    """For the one's clicks, each weighted by the other's share of that user's looks.

    Their sum, its Poisson variance, the sum of squares by user, and of products with the other's.
    """
    sums = np.zeros((len(ones), 4))
    for pair in range(len(ones)):
        one = ones[pair]
        other = others[pair]
        for entry in range(click_starts[one], click_starts[one + 1]):
            user = clickers[entry]
            theirs = find(users, starts[other], starts[other + 1], user)
            if theirs < 0:
                continue
            own = find(users, starts[one], starts[one + 1], user)
            back = find(clickers, click_starts[other], click_starts[other + 1], user)
            share = looks[theirs] / (looks[theirs] + looks[own])
            term = clicks[entry] * share
            sums[pair, 0] += term
            sums[pair, 1] += term * share
            sums[pair, 2] += term * term
            if back >= 0:
                sums[pair, 3] += term * clicks[back] * (1 - share)
    return sums


@kernel
def _distances(rows: Array, ones: Array, others: Array) -> Array:
    squares = np.zeros(len(ones))
    for pair in range(len(ones)):
        for column in range(rows.shape[1]):
            squares[pair] += (rows[ones[pair], column] - rows[others[pair], column]) ** 2
    return squares


@kept(4)
def clicks_in(dataset: Dataset, log: Log) -> Clicks:
    log.require(CLICKED, f"--merit {CLICKS}")
    tally = log.tally
    shape = (dataset.n_items, min(max(log.n_places, 1), PLACES))

    def by_place(chosen: Array) -> sparse.csr_array:
        cells = rows_in(dataset, log)[tally.item[chosen]], np.minimum(tally.place[chosen], PLACES - 1)
        return sparse.csr_array((tally.n[chosen], cells), shape)

    if tally.random.any():
        return _from_counts(by_place(tally.random), by_place(tally.random & tally.clicked), RANDOM_ROWS)
    has_rows = COUNT not in log.has
    why_not = _why_no_propensities(log) if has_rows else ""
    has_propensities = has_rows and PROPENSITY in log.has and not why_not
    if has_propensities:
        weighted = _by_propensity(dataset, log, shape)
        if weighted:
            return weighted
        why_not = " The propensities are not used: they do not show that any item was tried on all kinds of users."
    if has_rows and {USER_ID, POSITION} <= log.has:
        found = _by_shared_users(dataset, log, shape)
    else:
        found = _from_counts(by_place(tally.n > 0), by_place(tally.clicked), "")
    return replace(found, remark=found.remark + why_not)


def _why_no_propensities(log: Log) -> str:
    """A few rows without one are left out. More would leave a sample of unknown bias."""
    if PROPENSITY not in log.has or log.n_without_propensity <= MOST_WITHOUT_PROPENSITY * log.n_rows:
        return ""
    return f" The propensities are not used: {log.n_without_propensity:,} rows have none above 0 and up to 1."


def _from_counts(shown: sparse.csr_array, clicks: sparse.csr_array, basis: str) -> Clicks:
    weights = fit_weights(*(sparse.csr_array(each.sum(axis=0)[None]) for each in (shown, clicks)))
    looks = shown @ weights.values
    n_clicks = int(clicks.sum())
    rates = clicks.sum(axis=1) / np.where(looks > 0, looks, np.nan)
    return Clicks(CLICKS, rates, looks, basis=basis, weights=weights, n_clicks=n_clicks, rate=n_clicks / shown.sum())


def _by_propensity(dataset: Dataset, log: Log, shape: tuple[int, int]) -> Clicks | None:
    """None unless they show that the ranker tried items on all kinds of users."""
    terms = ", ".join(f"sum({top} / {PROPENSITY}::DOUBLE ** {power})" for power in (1, 2) for top in (1, _CLICK))
    item, place, *sums = log.by_item.fetch(
        f"SELECT item, {_PLACE}, {terms} FROM {{rows}} WHERE {HAS_PROPENSITY} GROUP BY ALL"
    ).columns
    cells = rows_in(dataset, log)[item.to_numpy()], place.to_numpy()
    shown, clicks, shown_squares, click_squares = (sparse.csr_array((each.to_numpy(), cells), shape) for each in sums)
    is_supported = shown.sum(axis=1) >= LEAST_SUPPORT * log.n_rows
    if not is_supported.any():
        return None
    # Weighted counts, scaled down to the plain ones that would say as much.
    scale = clicks.sum() / (click_squares.sum() or 1) or 1
    weights = fit_weights(*(sparse.csr_array(scale * each.sum(axis=0)[None]) for each in (shown, clicks)))
    with np.errstate(divide="ignore", invalid="ignore"):
        looks = shown @ weights.values
        totals = clicks.sum(axis=1)
        trials = np.fmin(looks**2 / (shown_squares @ weights.values), looks * totals / click_squares.sum(axis=1))
        rates = np.where(is_supported, totals / looks, np.nan)
    n_clicks = int(log.tally.n[log.tally.clicked].sum())
    trials = np.where(is_supported, trials, 0)
    return Clicks(
        CLICKS, rates, trials, basis=PROPENSITIES, weights=weights, n_clicks=n_clicks, rate=clicks.sum() / shown.sum()
    )


def _by_shared_users(dataset: Dataset, log: Log, shape: tuple[int, int]) -> Clicks:
    one_in = -(-log.n_rows // ROWS_HELD)
    found = log.by_item.fetch(
        f"SELECT item, hash({USER_ID}::VARCHAR) AS who, {_PLACE}, {_CLICK} FROM {{rows}} "
        f"WHERE {USER_ID} IS NOT NULL AND who % {one_in} = 0"
    )
    items = rows_in(dataset, log)[found[0].to_numpy()]
    users = np.unique(found[1].to_numpy(), return_inverse=True)[1]
    places = found[2].to_numpy()
    is_clicked = found[3].to_numpy() > 0
    n_users = users.max(initial=0) + 1
    cases = np.unique(items * n_users + users, return_inverse=True)[1]

    def total(values: Array, rows: Array, columns: Array, size: tuple[int, int]) -> sparse.csr_array:
        return sparse.csr_array((values[values > 0].astype(float), (rows[values > 0], columns[values > 0])), size)

    weights = fit_weights(*(total(each, cases, places, (len(cases), shape[1])) for each in (places >= 0, is_clicked)))
    looks, clicks = (total(each, items, users, (shape[0], n_users)) for each in (weights.values[places], is_clicked))
    seen = np.where(looks.sum(axis=1) > 0, looks.sum(axis=1), np.nan)
    mixes = total(weights.values[places], items, places, shape) @ np.linalg.cholesky(weights.covariance) / seen[:, None]
    return SharedUsers(
        CLICKS,
        clicks.sum(axis=1) / seen,
        np.nan_to_num(seen),
        basis=SHARED_USERS,
        weights=weights,
        n_clicks=int(is_clicked.sum()),
        rate=float(is_clicked.sum() / max(len(is_clicked), 1)),
        remark=f" One user in {one_in} is used." if one_in > 1 else "",
        looks=looks,
        clicks=clicks,
        mixes=mixes,
    )
