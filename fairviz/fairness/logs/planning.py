"""How large an A/B test must be to show a fix's gain, and to rule out a loss of clicks."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from fairviz.core.arrays import Array
from fairviz.core.errors import InputError
from fairviz.core.log import Log
from fairviz.core.progress import Progress, Step
from fairviz.core.schema import CLICKED, TIMESTAMP, USER_ID
from fairviz.core.times import DAY
from fairviz.fairness.changes.change import Change
from fairviz.fairness.logs.contrast import N_INDEPENDENT, shortfall_share
from fairviz.fairness.metrics.resampling import margin

POWER = 0.8
# Users in each arm. Tests are tried at sizes that grow by this factor.
FEWEST_USERS = 50
MOST_USERS = 10**7
GROWTH = 1.5
N_TESTS = 400
MOST_DAYS = 3650


@dataclass(frozen=True)
class Plan:
    """The result of `fairviz.plan`, for two equal arms. Users are of both together. None is beyond reach or unknown."""

    method: str
    shortfall_share: float
    shortfall_share_after: float
    users_for_gain: int | None
    days_for_gain: int | None
    click_loss: float
    users_for_clicks: int | None
    days_for_clicks: int | None
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {"notes": list(self.notes)}


def plan_test(served: Change, log: Log, click_loss: float, progress: Progress) -> Plan:
    """`served` is the fix as it would be served."""
    log.require(USER_ID, "A plan")
    before = served.before.shortfall_share
    after = served.after.shortfall_share or 0.0
    if not before or after >= before:
        raise InputError(f"As served, {served.label} does not lower the shortfall share, so there is no gain to show.")
    notes = []
    users_for_gain = _users_for_gain(served, progress)
    days_for_gain = users_for_clicks = days_for_clicks = None
    visits = _visits(log)
    users_by_day = _users_by_day(visits)
    if CLICKED in log.has and visits["clicks"].any():
        users_for_clicks, days_for_clicks = _for_clicks(visits, users_by_day, click_loss)
    else:
        notes.append("The log has no clicks, so nothing can be said of those.")
    if TIMESTAMP not in log.has:
        days_for_clicks = None
        notes.append("The log has no timestamp, so the days are unknown.")
    elif users_for_gain:
        days_for_gain = _days_for(users_for_gain, users_by_day)
    most_users = max(users_for_gain or 0, users_for_clicks or 0)
    if TIMESTAMP in log.has and most_users > users_by_day[-1]:
        notes.append(
            f"The log has {log.n_users:,} users, and too few new ones come for it ever to have {most_users:,}."
        )
    elif most_users > log.n_users:
        notes.append("That is more users than the log has. New ones are taken to come as in its second half.")
    return Plan(
        method=served.method,
        shortfall_share=before,
        shortfall_share_after=after,
        users_for_gain=users_for_gain,
        days_for_gain=days_for_gain,
        click_loss=click_loss,
        users_for_clicks=users_for_clicks,
        days_for_clicks=days_for_clicks,
        notes=(*notes, *served.notes),
    )


def _users_for_gain(served: Change, progress: Progress) -> int | None:
    """Few users blur a gain as well as hiding it in noise, so no formula serves. Tests are played instead."""
    rule = served.before.rule
    arms = [served.before.reach.by_user, served.after.reach.by_user]
    chances = served.before.dataset.traffic_shares
    random = np.random.default_rng(0)

    def shares(arm: sparse.csr_array, times: Array) -> Array:
        return np.array([shortfall_share(arm @ each.astype(float), rule) for each in times])

    def lead(size: float) -> float:
        """The gain that a test of this size sees, beyond what it takes to be found often enough."""
        # Chance makes one arm smaller, by this much on average, and the other is thinned to it.
        smaller = round(size - math.sqrt(size / math.pi))
        wholes = []
        of_halves = 0.0
        for arm in arms:
            times = random.multinomial(smaller, chances, N_TESTS)
            wholes.append(shares(arm, times))
            halves = [shares(arm, random.binomial(times, 0.5)) for _ in range(2)]
            of_halves += np.var(halves[0] - halves[1]) / 2
        gains = wholes[0] - wholes[1]
        usual_margin = margin(of_halves, N_INDEPENDENT)
        # A test estimates its own margin, so that varies too.
        spread = math.sqrt(gains.var() + usual_margin**2 / (2 * N_INDEPENDENT))
        return gains.mean() / (usual_margin + special.ndtri(POWER) * spread + 1e-12)

    size = float(FEWEST_USERS)
    last = None
    while size <= MOST_USERS:
        progress(Step("Playing tests", math.log(size) / math.log(MOST_USERS)))
        found = lead(size)
        if found >= 1:
            overshoot = 0 if last is None else (found - 1) / (found - last)
            return _rounded_up(2 * size / GROWTH**overshoot)
        last = found
        size *= GROWTH
    return None


def _rounded_up(amount: float) -> int:
    """To two digits."""
    step = 10 ** max(int(math.log10(amount)) - 1, 0)
    return math.ceil(amount / step) * step


def _visits(log: Log) -> pd.DataFrame:
    """A row for each user and day, with days counted from 0."""
    day = "0"
    if TIMESTAMP in log.has:
        log = log.during(None, None, "A plan")
        day = f"(time - {log.span().start}) // {DAY}"
    return log.rows.fetch(
        f"SELECT hash({USER_ID}) AS who, ({day})::INT AS day, coalesce(sum(n) FILTER ({CLICKED} > 0), 0)::DOUBLE "
        f"AS clicks FROM {{rows}} WHERE {USER_ID} IS NOT NULL GROUP BY ALL"
    ).to_pandas()


def _users_by_day(visits: pd.DataFrame) -> Array:
    """The distinct users after each day, and on past the log's end."""
    newcomers = np.bincount(visits.groupby("who")["day"].min(), minlength=visits["day"].max() + 1)
    later = np.full(max(MOST_DAYS - len(newcomers), 0), newcomers[len(newcomers) // 2 :].mean())
    return np.append(newcomers, later).cumsum()


def _days_for(n_users: float, users_by_day: Array) -> int | None:
    return int(np.searchsorted(users_by_day, n_users)) + 1 if users_by_day[-1] >= n_users else None


def _for_clicks(visits: pd.DataFrame, users_by_day: Array, loss: float) -> tuple[int, int | None]:
    """Users and days, if the fix in truth costs no clicks. The longer a test runs, the steadier each user's clicks."""
    distance = margin(1, N_INDEPENDENT) + special.ndtri(POWER)
    clicks = visits[visits["clicks"] > 0].sort_values("day")
    so_far = clicks.groupby("who")["clicks"].cumsum()
    n_days = visits["day"].max() + 1
    totals = np.bincount(clicks["day"], clicks["clicks"], n_days).cumsum()
    squares = np.bincount(clicks["day"], so_far**2 - (so_far - clicks["clicks"]) ** 2, n_days).cumsum()
    with np.errstate(divide="ignore", invalid="ignore"):
        relative_variances = np.where(totals > 0, squares * users_by_day[:n_days] / totals**2 - 1, np.inf)
    needed = np.maximum(4 * distance**2 * relative_variances / loss**2, 2 * FEWEST_USERS)
    enough = np.flatnonzero(users_by_day[:n_days] >= needed)
    if len(enough):
        return _rounded_up(needed[enough[0]]), int(enough[0]) + 1
    return _rounded_up(needed[-1]), _days_for(needed[-1], users_by_day)
