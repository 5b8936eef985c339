"""Differences on the relevance-aware measures, with intervals from a paired jackknife over users."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.audit import Audit
from fairviz.fairness.comparing.differences import difference_row
from fairviz.fairness.measuring import JointMeasures, measure_lists
from fairviz.fairness.metrics.frontier import ACCURACIES, FAIRNESSES, position_of
from fairviz.fairness.metrics.relevance import RELEVANCE_KEYS, Judged, relevance_measures
from fairviz.fairness.metrics.resampling import jackknife
from fairviz.fairness.relevant_ranks import relevant_ranks

# 1 where more is better.
JOINT_SIGNS = {key: 1 if key.startswith("IBO") else -1 for key in (*RELEVANCE_KEYS, "DPFR")}
PARTS = 30


def joint_differences(audits: Mapping[str, Audit], measures: Sequence[str]) -> list[dict[str, Any]]:
    if not measures:
        return []
    first, *others = audits
    tested = np.flatnonzero(audits[first].dataset.relevant_counts)
    values = {name: measure_lists(audit.reach).values for name, audit in audits.items()}
    variances = _variances(list(audits.values()), tested, measures)
    rows = []
    for name, own_variances in zip(others, variances, strict=True):
        for measure, variance in zip(measures, own_variances, strict=True):
            before = values[first].get(measure)
            after = values[name].get(measure)
            rows.append(difference_row(name, measure, before, after, variance, len(tested), JOINT_SIGNS[measure]))
    return rows


def _variances(audits: Sequence[Audit], tested: Array, measures: Sequence[str]) -> Array:
    """Of each later model's difference from the first (rows), on each measure."""
    if not len(tested):
        return np.full((len(audits) - 1, len(measures)), np.nan)

    def from_first(is_counted: Array) -> Array:
        is_kept = np.ones(audits[0].n_users, bool)
        is_kept[tested] = is_counted
        figures = np.array([_of_users(audit, is_kept, measures) for audit in audits], float)
        return figures[1:] - figures[0]

    draws = jackknife(len(tested), PARTS)
    return draws.variance(draws.figures(lambda times: np.stack([from_first(each) for each in times.T], axis=-1)))


def _of_users(audit: Audit, kept: Array, measures: Sequence[str]) -> list[float | None]:
    """DPFR keeps the frontier of all users, which is the same for every model."""
    whole = measure_lists(audit.reach)
    relevant = audit.dataset.relevant
    if relevant is None or not isinstance(whole, JointMeasures):
        return [None] * len(measures)
    judged = Judged.of(audit.lists[kept, : whole.k], relevant[kept])
    ranks = relevant_ranks(audit.reach)
    values = relevance_measures(judged, None if ranks is None else ranks[np.repeat(kept, np.diff(relevant.indptr))])[0]
    if "DPFR" in measures and whole.frontier:
        values["DPFR"] = whole.frontier.distance(position_of(judged), ACCURACIES[0], FAIRNESSES[0])
    return [values.get(measure) for measure in measures]
