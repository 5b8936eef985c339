"""Is the gap deserved? A verdict on each pair that breaks the paper's rule, and the whole gap in three parts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.merit.merit import Merit
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.metrics.harm import shortfalls

VERDICTS = ("fair", "deserved", "unknown", "undeserved")
FAIR, DESERVED, UNKNOWN, UNDESERVED = range(4)
# A gap of this share of the widest makes as good a headline.
COMPARABLE = 0.8


@dataclass(frozen=True, eq=False)
class Desert:
    """Shortfall here is always that of the paper's rule."""

    merit: Merit | None
    # For each pair, its place in `VERDICTS`; and the pairs and the shortfall under each of those.
    verdicts: Array
    pairs: Array
    shortfall: Array
    # Of all shortfall: what is gone at the high bound, what is left at the low one, and what lies between.
    explained: float
    unexplained: float
    unknown: float
    # A pair that lacks much even at the low bound, if any lacks anything.
    clearest: int | None

    def to_dict(self) -> dict[str, object]:
        totals = {
            VERDICTS[verdict]: {
                "pairs": int(self.pairs[verdict]),
                "shortfall": round(float(self.shortfall[verdict]), 6),
            }
            for verdict in (UNDESERVED, DESERVED, UNKNOWN)
        }
        parts = {name: round(getattr(self, name), 6) for name in ("explained", "unexplained", "unknown")}
        return {"evidence": self.merit and self.merit.name, "verdicts": totals, "gap": parts}


def weigh(
    coverage: Array, paper_rule: PairRule, merit: Merit | None, nameable: Callable[[Array], Array] = np.asarray
) -> Desert:
    """A pair is undeserved if it is short even at the low bound, and deserved if it is not even at the high one."""
    plain = shortfalls(coverage, paper_rule)
    low = np.zeros(len(plain))
    high = plain
    if merit is not None:
        low, high = (shortfalls(coverage, paper_rule.relaxed(*bounds)) for bounds in merit.bounds(paper_rule.pairs))
    verdicts = (plain > 0).view(np.int8) + (high > 0) + (low > 0)
    return Desert(
        merit,
        verdicts,
        np.bincount(verdicts, minlength=len(VERDICTS)),
        np.bincount(verdicts, plain, len(VERDICTS)),
        float(plain.sum() - high.sum()),
        float(low.sum()),
        float(high.sum() - low.sum()),
        closest_of_widest(nameable(low)),
    )


def closest_of_widest(gaps: Array) -> int | None:
    """Pairs are in order of distance. The widest gap of all tends to be between the least alike.

    >>> closest_of_widest(np.array([1, 0, 9, 10])), closest_of_widest(np.zeros(2))
    (2, None)
    """
    return int(np.argmax(gaps >= COMPARABLE * gaps.max())) if gaps.any() else None
