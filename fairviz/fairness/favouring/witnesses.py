"""What a witness says, and the two that compare a group with itself: over time, and by its clicks."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array
from fairviz.core.column_groups import Labels
from fairviz.core.errors import InputError
from fairviz.core.schema import CLICKED, POSITION, TIMESTAMP
from fairviz.fairness.favouring.advantage import FEWEST_ITEMS, HALF, PARTS, log_ratios, with_intervals
from fairviz.fairness.logs.counting import rows_in
from fairviz.fairness.logs.dealing import dealt
from fairviz.fairness.metrics.resampling import jackknife
from fairviz.fairness.reach import Reach

SCORES, EARLIER, CLICKS = "scores", "earlier", "clicks"
# A group stands out beyond this share of the others, if there are at least so many.
BEYOND = 0.95
FEWEST_OTHERS = 4
# A witness needs this much reach, or this many expected clicks, to say anything.
LEAST_EVIDENCE = 20
# A growth must also lie this many standard deviations above that of the typical group.
UNUSUAL = 2.5


@dataclass(frozen=True)
class Witness:
    """`ratio` is what the group got over what was expected. Without one, `why_silent` says what the witness lacks."""

    name: str
    finds: bool = False
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    # Of the scores: what would have to be added to the group's, in standard deviations of a user's scores.
    boost: float | None = None
    # Of an earlier model or period: what the group is set against.
    against: str = ""
    why_silent: str = ""

    def to_dict(self) -> dict[str, object]:
        return asdict(self)


def ratios_by_item(got: Array, expected: Array, members: sparse.csr_array) -> dict[str, Array]:
    """For each group, with an interval over its items."""
    tops = members.T.multiply(got).tocsr()
    bottoms = members.T.multiply(expected).tocsr()
    draws = jackknife(len(got), PARTS)
    variances = draws.variance(draws.figures(lambda times: log_ratios(tops, bottoms, times)))
    n_items = (got + expected > 0).astype(int) @ members
    return with_intervals(log_ratios(tops, bottoms, np.ones(len(got))), variances + 1e-12, n_items)


def of_one_group(got: Array, expected: Array, is_own: Array, least_variance: float) -> tuple[float, float, float]:
    """The ratio, low and high. The interval is no narrower than chance alone makes it."""
    found = ratios_by_item(got, expected, sparse.csr_array(is_own[:, None]))
    ratio, low, high = (float(found[key][0]) for key in ("ratio", "low", "high"))
    least = np.exp(1.96 * np.sqrt(least_variance))
    return ratio, float(np.fmin(low, ratio / least)), float(np.fmax(high, ratio * least))


def beyond_others(own: float, others: Array) -> bool:
    return len(others) >= FEWEST_OTHERS and float(np.mean(own > others)) >= BEYOND


def by_growth(before: Array, after: Array, labels: Labels, group: int, against: str) -> Witness:
    """Whether it gained more than groups do. Every change of model moves some."""
    expected = before * after.sum() / max(before.sum(), HALF)
    found = ratios_by_item(after, expected, labels.members)
    is_telling = np.isfinite(found["low"]) & ((after + expected) @ labels.members >= 2 * LEAST_EVIDENCE)
    others = np.log(found["ratio"][is_telling & (np.arange(len(is_telling)) != group)])
    if not is_telling[group] or len(others) < FEWEST_OTHERS:
        return Witness(EARLIER, why_silent="It takes more reach, and more groups to set this one among.")
    ratio, low, high = (float(found[key][group]) for key in ("ratio", "low", "high"))
    typical = np.median(others)
    spread = 1.4826 * np.median(np.abs(others - typical))
    is_unusual = bool(np.log(ratio) > typical + UNUSUAL * spread) and beyond_others(np.log(ratio), others)
    return Witness(EARLIER, low > 1 and is_unusual, ratio, low, high, against=against)


def by_periods(reach: Reach, labels: Labels, group: int) -> Witness:
    """The last third of a log's time against the first."""
    silent = Witness(EARLIER, why_silent="It takes an earlier model's lists, or a log with times.")
    if reach.log is None or TIMESTAMP not in reach.log.has:
        return silent
    try:
        log = reach.log.during(None, None, "An earlier period")
    except InputError as error:
        return Witness(EARLIER, why_silent=str(error))
    span = log.span()
    thirds = dealt(reach, log, f"3 * (time - {span.start}) // {span.stop - span.start}")
    if "2" not in thirds:
        return silent
    is_steady = ~reach.windows.is_partial if reach.windows else True
    before, after = (thirds[name].totals * is_steady for name in ("0", "2"))
    return by_growth(before, after, labels, group, "the first third of the log")


def by_clicks(reach: Reach, is_own: Array) -> Witness:
    """An item that is placed higher than it merits earns fewer clicks than others do in that place."""
    log = reach.log
    if log is None or not {CLICKED, POSITION} <= log.has:
        return Witness(CLICKS, why_silent="It takes a log with positions and clicks.")
    tally = log.tally
    items = rows_in(reach.dataset, log)[tally.item]
    shown = tally.n * ~tally.random
    clicks = shown * tally.clicked
    of_others = ~is_own[items]
    others_shown = np.bincount(tally.place, shown * of_others)
    rates = np.bincount(tally.place, clicks * of_others) / np.maximum(others_shown, 1)
    is_comparable = others_shown[tally.place] > 0
    got = np.bincount(items, clicks * is_comparable, len(is_own))
    expected = np.bincount(items, shown * rates[tally.place], len(is_own))
    total = expected[is_own].sum()
    if total < LEAST_EVIDENCE or np.count_nonzero(expected[is_own]) < FEWEST_ITEMS:
        return Witness(CLICKS, why_silent="There are too few clicks to tell.")
    ratio, low, high = of_one_group(got, expected, is_own, 1 / total + 1 / clicks[of_others].sum())
    return Witness(CLICKS, high < 1, ratio, low, high)
