"""All that one search of Boost is held to."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.memo import kept
from fairviz.methods.boost.guards import least_without_idle_cut, never_wider, no_idle_cut
from fairviz.methods.boost.rows import Rows
from fairviz.methods.limits import Limits
from fairviz.methods.problem import Problem


class Safeguards(NamedTuple):
    """Unlike limits, these give way where they conflict with the rules."""

    n_closest: int = 0
    no_idle_cut: bool = False


@dataclass(frozen=True, eq=False)
class Terms:
    limits: Limits
    guards: Rows
    safeguards: Safeguards

    @property
    def problem(self) -> Problem:
        return self.limits.problem

    def room(self, coverage: Array) -> tuple[Array, Array]:
        """How far each item can move by itself from here, and keep the safeguards."""
        low, high = never_wider(self.problem, self.safeguards.n_closest).room(coverage)
        if self.safeguards.no_idle_cut:
            low = np.maximum(low, least_without_idle_cut(self.problem, coverage))
        return low, high


@kept(4)
def terms_of(limits: Limits, safeguards: Safeguards) -> Terms:
    guards = never_wider(limits.problem, safeguards.n_closest)
    if safeguards.no_idle_cut:
        guards = guards.and_also(no_idle_cut(limits.problem))
    return Terms(limits, guards, safeguards)
