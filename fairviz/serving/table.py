"""The table of boosts. `docs/serving.md` describes its columns."""

import json
import os
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fairviz.core import limits
from fairviz.core.arrays import EMPTY, Array, first_copies
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.options import changed
from fairviz.core.schema import BLOCKED, ITEM_ID, PINNED
from fairviz.core.scores import Scores
from fairviz.core.text import examples, plain
from fairviz.fairness.changes.listings import Listings
from fairviz.fairness.settings import Settings
from fairviz.io.readers.cells import Cells
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.files.formats import read_one_table
from fairviz.io.readers.part import Part, from_object

BOOST, SCALE, LENGTH, RULE = "boost", "score_scale", "k", "rule"
STAND_IN, COPY_OF, FIT = "stand_in_item_id", "copy_of_item_id", "fit"
# Scores are summed in float32, which ends at 3e38.
LARGEST_BOOST = 1e30
BoostSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame


class Fit(NamedTuple):
    """The settings of the audit that boosts were fitted to, and what they did when served to its users."""

    settings: Settings
    shortfall_reduction: float | None


class Boosts(NamedTuple):
    """`scale` is the typical spread of a user's scores. It is None if each request's candidates give the spread.

    `stand_ins` are rows, and `sets` number the sets of copies. Both are `EMPTY` for an item that has none.
    """

    item_ids: pd.Index
    values: Array
    blocked: Array
    pinned: Array
    scale: float | None
    k: int | None
    stand_ins: Array
    sets: Array
    fit: Fit | None


def boost_table(dataset: Dataset, scores: Scores, boosts: Array, k: int, listings: Listings) -> pd.DataFrame:
    rules = dataset.rules
    scale = np.nan if scores.table.head_only else np.median(scores.moments[1])
    boosts = _equal_for_copies(dataset, scores, np.where(scores.table.movable, boosts, 0))
    on_trial = listings.on_trial
    # Siblings then tie, and share their users.
    boosts[on_trial] = pd.Series(boosts[on_trial]).groupby(listings.stand_ins[on_trial]).transform("mean")
    ids = np.append(dataset.item_ids, "")
    return pd.DataFrame(
        {
            ITEM_ID: dataset.item_ids,
            BOOST: boosts.round(6) + 0.0,
            SCALE: float(f"{scale:.6g}"),
            LENGTH: k,
            RULE: np.select([rules.blocked, rules.pinned], [BLOCKED, PINNED], ""),
            STAND_IN: pd.array(ids[listings.stand_ins], dtype="str"),
            COPY_OF: pd.array(ids[listings.copies], dtype="str"),
        }
    )


def with_fit(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """In the first row alone, which keeps the file small."""
    settings = {name: value for name, value in changed(fit.settings).items() if name != "device"}
    text = json.dumps({"settings": settings, "shortfall_reduction": fit.shortfall_reduction})
    return table.assign(**{FIT: [text, *[""] * (len(table) - 1)]})


def _equal_for_copies(dataset: Dataset, scores: Scores, boosts: Array) -> Array:
    """Look-alikes with one vector and the same scores get their mean boost. They then tie, and share their users."""
    assert dataset.similarity_vectors is not None
    alike = first_copies(dataset.similarity_vectors)
    is_movable = scores.table.movable
    if dataset.candidates is None:
        groups = first_copies(np.column_stack([alike, is_movable, scores.table.items]))
    else:
        own = dataset.candidates
        firsts = dataset.candidates[:, alike]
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
    ids = cells.ids(columns[plain(ITEM_ID)], ITEM_ID)
    values = cells.numbers(columns[BOOST], BOOST)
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

    k = constant(LENGTH)
    is_no_length = k is not None and (k % 1 or k > limits.LIST_LENGTH)
    if is_no_length:
        raise part.error(f"k is {k:g}, but must be a whole number from 1 to {limits.LIST_LENGTH}.")
    blocked = (rules == BLOCKED).to_numpy()
    pinned = (rules == PINNED).to_numpy()
    item_ids = pd.Index(ids)

    def named_rows(name: str) -> Array:
        given = columns.get(plain(name), pd.Series("", ids.index))
        is_filled = (given.astype("str").fillna("").str.strip() != "").to_numpy()
        found = np.full(len(ids), EMPTY)
        if is_filled.any():
            found[is_filled] = item_ids.get_indexer(cells.ids(given[is_filled], name))
        if (found[is_filled] == EMPTY).any():
            row = ids.index[(is_filled & (found == EMPTY)).argmax()]
            raise part.error(f"{name} names an item that has no row. Write the boosts again.", row)
        return found

    stand_ins = named_rows(STAND_IN)
    sets = named_rows(COPY_OF)
    # A new listing has two scores, of which only the better counts.
    sets = np.where((sets == EMPTY) & (stand_ins != EMPTY), len(ids) + np.arange(len(ids)), sets)
    length = None if k is None else int(k)
    fit = _fit(part, columns.get(FIT))
    return Boosts(item_ids, values.astype(float), blocked, pinned, constant(SCALE), length, stand_ins, sets, fit)


def _fit(part: Part, column: pd.Series | None) -> Fit | None:
    texts = [] if column is None else [text for text in column.dropna().astype("str").unique() if text.strip()]
    if not texts:
        return None
    try:
        stored = json.loads(texts[0])
        reduction = stored["shortfall_reduction"]
        return Fit(Settings().but(stored["settings"]), None if reduction is None else float(reduction))
    except (ValueError, KeyError, TypeError, AttributeError, InputError) as error:
        raise part.error(f"its {FIT} column is damaged. Remove it, or write the boosts again.") from error
