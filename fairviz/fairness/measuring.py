"""The nine exposure measures of a data set's lists and, where there is `test`, the relevance-aware ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from fairviz.core.dataset import Dataset
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, Step, silent
from fairviz.core.text import count
from fairviz.fairness.logs.counting import rows_in
from fairviz.fairness.metrics.disparity import PairRule
from fairviz.fairness.metrics.exposure import KEYS, Measures, exposure_measures, measures_of_slots
from fairviz.fairness.metrics.frontier import (
    ACCURACIES,
    FAIRNESSES,
    Frontier,
    build_frontier,
    position_of,
    why_no_frontier,
)
from fairviz.fairness.metrics.relevance import Judged, relevance_measures
from fairviz.fairness.reach import Reach
from fairviz.fairness.relevant_ranks import relevant_ranks
from fairviz.io.assemble import CATALOGUE_ROLES

_BY_PLACE = ("Gini-w", "II-D", "AI-D")


@dataclass(frozen=True, kw_only=True)
class JointMeasures(Measures):
    """With the relevance-aware measures and DPFR among the `values`."""

    judged: Judged = field(repr=False)
    frontier: Frontier | None = field(repr=False)
    # The notes on users and test rows that the relevance-aware measures leave out.
    left_out: tuple[str, ...] = field(repr=False)
    # On the frontier's axes.
    position: Mapping[str, float] = field(repr=False)

    def dpfr(self, accuracy: str = ACCURACIES[0], fairness: str = FAIRNESSES[0]) -> float | None:
        return self.frontier.distance(self.position, accuracy, fairness) if self.frontier else None

    def to_dict(self) -> dict[str, object]:
        pairs = {f"DPFR_{one}_{other}": self.dpfr(one, other) for one in ACCURACIES for other in FAIRNESSES}
        return {**self.values, **(pairs if self.frontier else {}), **super().to_dict()}


@kept(4)
def measure_lists(reach: Reach, rule: PairRule | None = None, progress: Progress = silent) -> Measures:
    """Without a rule, VoCD takes the authors' α = 2 and β = 0."""
    if reach.log:
        return _measure_log(reach, rule)
    dataset = reach.dataset
    lists = reach.lists
    exposure = exposure_measures(lists, dataset.n_items, rule)
    if dataset.relevant is None:
        return exposure
    judged = Judged.of(lists[:, : exposure.k], dataset.relevant)
    users = np.flatnonzero(np.diff(dataset.relevant.indptr))
    ranks = relevant_ranks(reach, progress)
    values, reasons = relevance_measures(judged, ranks)
    frontier = None
    position = {}
    seen = dataset.seen[users]
    reason = why_no_frontier(judged, seen)
    if reason:
        reasons["DPFR"] = reason
    else:
        progress(Step("Finding the frontier", 0))
        frontier = _frontier(dataset, exposure.k)
        position = position_of(judged)
    values["DPFR"] = frontier.distance(position, ACCURACIES[0], FAIRNESSES[0]) if frontier else None
    gaps = (
        (dataset.n_users - len(users), "user", "without a test item"),
        (int(dataset.relevant_counts.sum()) - dataset.relevant.nnz, "test row", "outside the catalogue"),
    )
    notes = tuple(f"The relevance-aware measures leave out {count(n, noun)} {why}." for n, noun, why in gaps if n)
    joined = replace(
        exposure,
        values={**exposure.values, **values},
        reasons={**exposure.reasons, **reasons},
        notes=exposure.notes + notes,
    )
    return JointMeasures(**vars(joined), judged=judged, frontier=frontier, left_out=notes, position=position)


def _measure_log(reach: Reach, rule: PairRule | None) -> Measures:
    """Each request counts as one user's list. There are as many as the fullest place has impressions."""
    assert reach.log is not None
    tally = reach.log.tally
    k = reach.k or 1
    is_counted = tally.place < k
    items = rows_in(reach.dataset, reach.log)[tally.item[is_counted]]
    slots = sparse.coo_array((tally.n[is_counted], (items, tally.place[is_counted])), (reach.dataset.n_items, k))
    exposure = measures_of_slots(slots, int(slots.sum(axis=0).max()), rule)
    note = "A log has no test, so the relevance-aware measures are left out."
    if reach.k:
        return replace(exposure, notes=(*exposure.notes, note))
    undefined = {key: "The log has no position." for key in KEYS if key.endswith("_our") or key.startswith(_BY_PLACE)}
    return replace(
        exposure,
        values={**exposure.values, **dict.fromkeys(undefined)},
        reasons={**exposure.reasons, **undefined},
        ranges={},
        notes=(note,),
    )


@kept(3)
def _frontier(dataset: Dataset, k: int) -> Frontier:
    assert dataset.relevant is not None
    users = np.flatnonzero(np.diff(dataset.relevant.indptr))
    return build_frontier(dataset.relevant[users].sorted_indices(), dataset.seen[users], k)


@kept()
def measures_by_k(reach: Reach, rule: PairRule | None, ks: tuple[int, ...]) -> dict[int, Measures]:
    if reach.log:
        return {k: _measure_log(replace(reach, k=k), rule) for k in ks}
    return {k: exposure_measures(reach.lists[:, :k], reach.dataset.n_items, rule) for k in ks}


def catalogue_caveat(dataset: Dataset) -> tuple[str, ...]:
    if any(role in dataset.tables for role in CATALOGUE_ROLES):
        return ()
    return ("With no items table, the catalogue is only the items that occur somewhere, which flatters the measures.",)
