"""Reach as a log has it: the impressions of each item."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.log import Log
from fairviz.core.memo import kept
from fairviz.core.query import Query
from fairviz.core.schema import CLICKED, COUNT, POSITION, PROPENSITY, TIMESTAMP, USER_ID
from fairviz.core.text import count, examples
from fairviz.fairness.logs.availability import Windows, offered_between
from fairviz.fairness.metrics.disparity import rank_weights
from fairviz.fairness.reach import Reach

RULED_OUT = {
    POSITION: "--k, a rank weight and the measures that weigh places",
    TIMESTAMP: "periods and changes over time",
    CLICKED: "merit from clicks",
    USER_ID: "audiences and a count of users",
}
COUNTS_LACK = (
    "The log holds counts. They show no retries, and their click rates are a merit only in rows marked random. "
    "Without users, intervals take each impression for independent, and may be too narrow."
)


@kept(4)
def rows_in(dataset: Dataset, log: Log) -> Array:
    """Of each of the log's items, its row in the catalogue."""
    return dataset.item_ids.get_indexer(log.item_ids)


def _worth(log: Log, k: int, rank_weight: str) -> Array:
    """Of each place that the log has."""
    is_counted = np.arange(max(log.n_places, 1)) < (k or 1)
    weights = rank_weights(rank_weight, len(is_counted))
    return is_counted.astype(np.int64) if weights is None else weights * is_counted


def weighted_rows(log: Log, k: int, rank_weight: str) -> Query:
    """The log's rows, with their `item` and `weight`."""
    worth = _worth(log, k, rank_weight)
    return log.by_item.then(
        f"SELECT *, worth.value * n AS weight FROM {{rows}} JOIN worth ON coalesce({POSITION}, 1) = worth.place",
        worth=pa.table({"place": np.arange(1, len(worth) + 1), "value": worth}),
    )


@kept(8)
def log_reach(dataset: Dataset, log: Log, k: int | None, rank_weight: str) -> Reach:
    """Every place counts, unless `k` is given."""
    if k or rank_weight != "flat":
        log.require(POSITION, "--k" if k else "--rank-weight")
    times = offered_between(dataset)
    if times is not None:
        log = log.during(None, None, "The items' available_from and available_until")
    k = min(k or log.n_places, log.n_places)
    tally = log.tally
    rows = rows_in(dataset, log)
    worth = _worth(log, k, rank_weight)
    coverage = np.bincount(rows[tally.item], tally.n * worth[tally.place], dataset.n_items).round(9)
    reach = Reach(dataset, coverage.astype(worth.dtype), k, rank_weight, log=log)
    if times is not None and (times := times.clip(*log.span()[:2])).std(axis=1).any():
        windows = Windows.of(times, weighted_rows(log, k, rank_weight), rows, rank_weight != "flat")
        reach = replace(reach, windows=windows)
    return replace(reach, notes=(*_notes(reach, log, int(tally.n[worth[tally.place] == 0].sum())), *log.notes))


def _notes(reach: Reach, log: Log, beyond: int) -> list[str]:
    dataset = reach.dataset
    other = " It can come from the model's lists instead (--reach lists)." if dataset.has_lists else ""
    notes = [f"Reach is the {count(log.n_rows, 'impression')} of {log.source}.{other}"]
    notes += [
        f"The log has no {column}, which rules out {what}."
        for column, what in RULED_OUT.items()
        if column not in log.has
    ]
    if COUNT in log.has:
        notes.append(COUNTS_LACK)
    if PROPENSITY in log.has and log.n_without_propensity:
        unweighted = count(log.n_without_propensity, "row")
        notes.append(f"No propensity above 0 and up to 1 in {unweighted}: shown, but no evidence by propensity.")
    if log.crawler_share:
        notes.append(
            f"One user has {log.crawler_share:.0%} of the impressions, and may be a crawler. That user can make a gap "
            "alone, so none is called beyond chance. Leave those rows out of the export."
        )
    if beyond:
        notes.append(f"Left out for lying below place {reach.k}: {count(beyond, 'impression')}.")
    if reach.windows:
        partial = count(int(reach.windows.is_partial.sum()), "item")
        notes.append(f"{partial} came or went in this time. Each pair is judged only while both were on offer.")
    if dataset.similarity_vectors is not None and (share := reach.share_without_vector):
        notes.append(
            f"{share * 100:.3g}% of the impressions are of an item without a vector, which the audit cannot judge: "
            f"{examples(dataset.item_ids[~dataset.has_vector & (reach.coverage > 0)], 3)}."
        )
    return notes
