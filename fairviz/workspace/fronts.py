"""The best that runs did reach, and the most that any could."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.changes.change import Change
from fairviz.fairness.settings import Settings
from fairviz.methods.boost.method import UNCAPPED, Boost
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.problem import PENALTY_SCALE
from fairviz.workspace.request import Request

Run = TypeVar("Run", bound=Change)
FRONT_LAMBDAS = (1.0, 0.25, 4.0, 0.5, 2.0, 1 / 8, 8.0, 1 / 16, 16.0)
# Without focus or limits, Boost's objective is plain shortfall, and its certificates speak of all lists.
FREE = Boost(focus=0.0, **UNCAPPED)
CAPPED = tuple(FREE.but(lam=4.0, max_user_loss=cap) for cap in (0.05, 0.02, 0.1, 0.01, 0.2))


def pareto_front(results: Sequence[Run], benefit: str = "bias_reduction", cost: str = "cost") -> list[Run]:
    """The runs that no other beats on both of these figures, cheapest first."""
    points = [(getattr(result, cost), getattr(result, benefit), place) for place, result in enumerate(results)]
    front = []
    best = -math.inf
    for _, loss, place in sorted((paid, -gain, place) for paid, gain, place in points if None not in (paid, gain)):
        if -loss > best:
            front.append(results[place])
            best = -loss
    return front


def front_requests(settings: Settings) -> list[Request]:
    return [Request.of(settings, FREE.but(lam=lam)) for lam in FRONT_LAMBDAS]


def capped_requests(settings: Settings) -> list[Request]:
    """λ is high, so that it is the cap on each user's loss that holds Boost back."""
    return [Request.of(settings, method) for method in CAPPED]


def is_free(run: Change) -> bool:
    return isinstance(run, Mitigation) and run.method == FREE.name and run.maker == FREE.but(lam=run.lam)


def certified_ceiling(results: Sequence[Change], losses: Array) -> Array | None:
    """At each standardised loss, a shortfall reduction that no lists pass without hiding an item.

    Each certificate says that loss + λ · 0.1 · (1 − reduction) is at least its bound, which rules out a half-plane.
    """
    lines = [
        1 - (result.extras["lower_bound"] - losses) / (result.lam * PENALTY_SCALE)
        for result in results
        if is_free(result) and result.lam and "lower_bound" in result.extras
    ]
    return np.minimum(np.min(lines, axis=0), 1) if lines else None
