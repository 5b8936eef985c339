"""Differences on the relevance-aware measures, with intervals from a paired jackknife over users."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairviz.core.arrays import Array
from fairviz.fairness.audit import Audit
from fairviz.fairness.comparing.differences import difference_row
from fairviz.fairness.measuring import JointMeasures, measure_lists, relevant_ranks
from fairviz.fairness.metrics.frontier import ACCURACIES, FAIRNESSES, position_of
from fairviz.fairness.metrics.relevance import RELEVANCE_KEYS, Judged, relevance_measures

# 1 where more is better.
JOINT_SIGNS = {key: 1 if key.startswith("IBO") else -1 for key in (*RELEVANCE_KEYS, "DPFR")}
PARTS = 30


def joint_differences(audits: Mapping[str, Audit], measures: Sequence[str]) -> list[dict[str, Any]]:
    if not measures:
        return []
    first, *others = audits
    tested = np.flatnonzero(audits[first].dataset.relevant_counts)
    n_parts, parts = min(PARTS, len(tested)), np.full(audits[first].n_users, -1)
    parts[tested] = np.random.default_rng(0).permutation(len(tested)) % max(n_parts, 1)
    left_out = {
        name: np.array([_of_users(audit, parts != part, measures) for part in range(n_parts)], float)
        for name, audit in audits.items()
    }
    values, rows = {name: measure_lists(audit.reach).values for name, audit in audits.items()}, []
    for name in others:
        spread = (left_out[name] - left_out[first]).var(axis=0) if n_parts else np.full(len(measures), np.nan)
        for measure, error in zip(measures, np.sqrt((n_parts - 1) * spread), strict=True):
            before, after = values[first].get(measure), values[name].get(measure)
            rows.append(difference_row(name, measure, before, after, error, len(tested), JOINT_SIGNS[measure]))
    return rows


def _of_users(audit: Audit, kept: Array, measures: Sequence[str]) -> list[float | None]:
    """DPFR keeps the frontier of all users, which is the same for every model."""
    whole, relevant = measure_lists(audit.reach), audit.dataset.relevant
    if relevant is None or not isinstance(whole, JointMeasures):
        return [None] * len(measures)
    judged, ranks = Judged.of(audit.lists[kept, : whole.k], relevant[kept]), relevant_ranks(audit.reach)
    values = relevance_measures(judged, None if ranks is None else ranks[np.repeat(kept, np.diff(relevant.indptr))])[0]
    if "DPFR" in measures and whole.frontier:
        values["DPFR"] = whole.frontier.distance(position_of(judged), ACCURACIES[0], FAIRNESSES[0])
    return [values.get(measure) for measure in measures]
