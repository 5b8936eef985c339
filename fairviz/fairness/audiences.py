"""What is unfair for one audience, and not for all users together."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from fairviz.core.arrays import Array, unit_rows
from fairviz.fairness.audit import Audit
from fairviz.fairness.settings import view_for
from fairviz.fairness.similarity.pairs import distances_between


class OwnPairs(NamedTuple):
    """Masks over the audit's pairs, of those that violate for its audience alone; and the figures for all users."""

    unlike_for_all: Array
    fair_for_all: Array
    distance: Array
    coverage: Array

    @property
    def mask(self) -> Array:
        return self.unlike_for_all | self.fair_for_all


def own_pairs(audit: Audit) -> OwnPairs:
    settings = replace(audit.settings, audience="")
    pairs = audit.pairs
    everyone = view_for(audit.dataset, settings)
    assert everyone.similarity_vectors is not None
    reach = settings.reach_in(everyone)
    coverage = reach.coverage
    distance = distances_between(unit_rows(everyone.similarity_vectors), pairs.first, pairs.second)
    is_uneven = settings.rule(everyone, replace(pairs, distance=distance)).broken_by(
        *reach.beside(pairs.first, pairs.second)
    )
    is_alike = distance <= audit.alpha
    violating = audit.violating
    return OwnPairs(violating & ~is_alike, violating & is_alike & ~is_uneven, distance, coverage)


def own_pair_table(audit: Audit, own: OwnPairs, most: int | None = None) -> pd.DataFrame:
    """All of them, worst first; or the `most` worst, with each item once."""
    chosen = audit.worst_pairs(among=own.mask) if most is None else audit.varied_pairs(most, own.mask)
    more, less = audit.sides(chosen)
    for_all = {
        "coverage_for_all": own.coverage[more],
        "other_coverage_for_all": own.coverage[less],
        "distance_for_all": own.distance[chosen],
    }
    return audit.pair_table(chosen).drop(columns=["disparity", "shortfall"]).assign(**for_all)
