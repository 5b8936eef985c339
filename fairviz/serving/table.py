"""The table of boosts. `docs/serving.md` describes its columns."""

import os
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fairviz.core import limits
from fairviz.core.arrays import Array
from fairviz.core.dataset import Dataset
from fairviz.core.schema import BLOCKED, ITEM_ID, PINNED
from fairviz.core.scores import Scores
from fairviz.core.table import examples, plain
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.formats import read_one_table
from fairviz.io.readers.part import from_object
from fairviz.serving.ties import first_copies

BOOST, SCALE, LENGTH, RULE = "boost", "score_scale", "k", "rule"
# Scores are summed in float32, which ends at 3e38.
LARGEST_BOOST = 1e30
BoostSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame


class Boosts(NamedTuple):
    """`scale` is the typical spread of a user's scores. It is None if each request's candidates give the spread."""

    item_ids: pd.Index
    values: Array
    blocked: Array
    pinned: Array
    scale: float | None
    k: int | None


def boost_table(dataset: Dataset, scores: Scores, boosts: Array, k: int) -> pd.DataFrame:
    rules, scale = dataset.rules, np.nan if scores.table.head_only else np.median(scores.moments[1])
    return pd.DataFrame(
        {
            ITEM_ID: dataset.item_ids,
            BOOST: _equal_for_copies(dataset, scores, np.where(scores.table.movable, boosts, 0)).round(6) + 0.0,
            SCALE: float(f"{scale:.6g}"),
            LENGTH: k,
            RULE: np.select([rules.blocked, rules.pinned], [BLOCKED, PINNED], ""),
        }
    )


def _equal_for_copies(dataset: Dataset, scores: Scores, boosts: Array) -> Array:
    """Look-alikes with one vector and the same scores get their mean boost. They then tie, and share their users."""
    assert dataset.similarity_vectors is not None
    alike, is_movable = first_copies(dataset.similarity_vectors), scores.table.movable
    if dataset.candidates is None:
        groups = first_copies(np.column_stack([alike, is_movable, scores.table.items]))
    else:
        own, firsts = dataset.candidates, dataset.candidates[:, alike]
        both = (own != 0) * (firsts != 0)
        is_copy = (both.sum(axis=0) > 0) & ((both * (own != firsts)).sum(axis=0) == 0) & is_movable & is_movable[alike]
        groups = np.where(is_copy, alike, np.arange(len(alike)))
    return np.bincount(groups, boosts)[groups] / np.bincount(groups)[groups]


def read_boosts(source: BoostSource) -> Boosts:
    part = from_object("boosts", source) if isinstance(source, pd.DataFrame) else read_one_table(Path(source), "boosts")
    cells = Cells(part, "boosts", Choices())
    columns = {plain(header): part.frame[header] for header in cells.headers}
    if not {plain(ITEM_ID), BOOST} <= set(columns) or part.frame.empty:
        raise part.error(
            f"boosts need rows with the columns item_id and boost, and it has {examples(cells.headers, 8)}. "
            "Make the file with `fairviz mitigate --method boost --boosts-out FILE`."
        )
    ids, values = cells.ids(columns[plain(ITEM_ID)], ITEM_ID), cells.numbers(columns[BOOST], BOOST)
    rules = columns.get(RULE, pd.Series("", ids.index)).astype("str").fillna("").str.strip().str.casefold()
    faults = {
        "boost is blank or not finite": ~np.isfinite(values),
        f"boost is past the limit of {LARGEST_BOOST:g}": np.abs(values) > LARGEST_BOOST,
        "the item_id is repeated": ids.duplicated().to_numpy(),
        f"rule is neither {BLOCKED}, {PINNED} nor blank": ~rules.isin([BLOCKED, PINNED, ""]).to_numpy(),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise part.error(f"{fault}. Mend it, or write the boosts again.", ids.index[rows.argmax()])

    def constant(name: str) -> float | None:
        given = cells.numbers(columns[plain(name)], name) if plain(name) in columns else np.empty(0)
        given = np.unique(given[~np.isnan(given)])
        if len(given) > 1 or not ((given > 0) & np.isfinite(given)).all():
            raise part.error(f"{name} must be one positive number for all rows, not {examples(given, 3)}.")
        return float(given[0]) if len(given) else None

    if (k := constant(LENGTH)) is not None and (k % 1 or k > limits.LIST_LENGTH):
        raise part.error(f"k is {k:g}, but must be a whole number from 1 to {limits.LIST_LENGTH}.")
    blocked, pinned = (rules == BLOCKED).to_numpy(), (rules == PINNED).to_numpy()
    return Boosts(pd.Index(ids), values.astype(float), blocked, pinned, constant(SCALE), None if k is None else int(k))
