"""Which merits a data set holds, and reading each from it."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import Array
from fairviz.core.column_groups import column_named
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.log import Log
from fairviz.core.memo import kept
from fairviz.core.text import plain, short
from fairviz.fairness.merit.cells import numbers_in, refuse_rows
from fairviz.fairness.merit.clicks import clicks_in
from fairviz.fairness.merit.merit import CLICKS, COLUMN_PREFIX, DEMAND, NONE, RATING, Demand, Merit
from fairviz.fairness.similarity.pairs import Pairs

# A rating in the top quarter of its scale is a like: 4 or 5 of five stars, and 8 to 10 of ten.
LIKED_FROM = 0.75
# With fewer likes than this share, the numbers are counts, such as plays, and no scale.
FEWEST_LIKES = 0.02
NINES = (99, 999, 9999)
_AVERAGE = r"(average|avg|mean)?(star|review|user)?(rating|stars|score)(average|avg|mean)?"
# A correlation with reach, among the items that have a look-alike.
NEARLY_REACH = 0.98


@kept(4)
def merit_of(dataset: Dataset, name: str, trials: str, log: Log | None) -> Merit:
    """From all of the data's users, whichever of them are audited."""
    means_logged_clicks = name == CLICKS and not trials and (log or CLICKS not in dataset.items)
    if means_logged_clicks:
        if log is None:
            raise InputError(f"--merit {CLICKS} needs impressions, the log of what was shown and clicked. Add it.")
        return clicks_in(dataset, log)
    whole = dataset.whole
    if whole is not dataset:
        merit = merit_of(whole, name, trials, log)
        rows = whole.item_ids.get_indexer(dataset.item_ids)
        if dataset.item_ids is whole.item_ids:
            return merit
        values = np.append(merit.values, np.nan)[rows]
        counts = None if merit.trials is None else np.append(merit.trials, np.nan)[rows]
        return replace(merit, values=values, trials=counts)
    means_column = name != DEMAND and (name != RATING or (not _has_ratings(dataset) and RATING in dataset.items))
    if means_column:
        return _column(dataset, name.removeprefix(COLUMN_PREFIX), trials)
    if trials:
        raise InputError(f"--merit-trials is for a column of items. {name} has its own counts, so leave it out.")
    lacks_evidence = not dataset.has_train or (name == RATING and not _has_ratings(dataset))
    if lacks_evidence:
        lacks = "a rating column in train. Name it with --column rating=HEADER" if name == RATING else "train. Add it"
        raise InputError(f"--merit {name} needs {lacks}, or choose another merit.")
    return _ratings(dataset) if name == RATING else Demand(DEMAND, _per_item(dataset))


@kept()
def merit_names(dataset: Dataset) -> list[str]:
    """Those that the data holds, the best evidence first. Columns come last, as only the user knows what they mean."""
    found = []
    numeric = [name for name, cells in dataset.items.items() if cells.head(1000).str.fullmatch(r"[\d.,%]+").any()]
    columns = [_as_merit_name(str(name)) for name in numeric if name != schema.TITLE]
    if dataset.log and schema.CLICKED in dataset.log.has:
        found.append(CLICKS)
    usual = [RATING, DEMAND] if _has_ratings(dataset) else [DEMAND]
    for name in usual + columns:
        with suppress(InputError):
            merit_of(dataset, name, "", dataset.log)
            found.append(name)
    return found


def _as_merit_name(column: str) -> str:
    return COLUMN_PREFIX + column if column in (NONE, DEMAND, RATING, CLICKS) else column


def _has_ratings(dataset: Dataset) -> bool:
    return schema.RATING in dataset.whole.tables.get(schema.TRAIN, ())


@kept(4)
def best_evidence(dataset: Dataset, log: Log | None) -> Merit | None:
    """What is used without being asked: a column called merit, else sound clicks, else ratings, else demand."""
    clicks = clicks_in(dataset, log) if log and schema.CLICKED in log.has and "merit" not in dataset.items else None
    if clicks and clicks.basis:
        return clicks
    best_first = []
    if "merit" in dataset.items:
        best_first.append("merit")
    if _has_ratings(dataset):
        best_first.append(RATING)
    for name in [*best_first, DEMAND]:
        with suppress(InputError):
            return merit_of(dataset, name, "", log)
    return clicks


def _per_item(dataset: Dataset, weights: Array | None = None) -> Array:
    rows = dataset.item_ids.get_indexer(dataset.tables[schema.TRAIN][schema.ITEM_ID])
    return np.bincount(rows + 1, weights, dataset.n_items + 1)[1:].astype(float)


def _codes_for_no_rating(ratings: Array) -> list[float]:
    """On a scale that ends at 1, or that runs well below 0, a 0 or a −1 is a dislike.

    >>> _codes_for_no_rating(np.array([-1, 0, 4, 5, 99.0]))
    [99.0, -1.0, 0.0]
    >>> _codes_for_no_rating(np.array([-2, -1, 0, 1, 2.0]))
    []
    """
    levels, counts = np.unique(ratings[~np.isnan(ratings)], return_counts=True)
    codes = []
    ends_in_nines = len(levels) > 1 and levels[-1] in NINES and levels[-2] < levels[-1] / 5
    if ends_in_nines:
        codes.append(float(levels[-1]))
        levels = levels[:-1]
    if levels[-1] <= 1:
        return codes
    negative = levels[levels < 0].tolist()
    is_scale_signed = negative not in ([], [-1]) or (negative and levels[-1] <= 2)
    if is_scale_signed:
        return codes
    codes += negative
    if 0 in levels:
        zero = int(np.searchsorted(levels, 0))
        # The worst mark of a scale is next to 1, and seldom much commoner.
        if levels[zero + 1] > 1 or counts[zero] > 2 * counts[zero + 1]:
            codes.append(0.0)
    return codes


def _ratings(dataset: Dataset) -> Merit:
    ratings = numbers_in(dataset, schema.TRAIN, schema.RATING)
    codes = _codes_for_no_rating(ratings)
    is_rated = ~np.isnan(ratings) & ~np.isin(ratings, codes)
    high = ratings[is_rated].max()
    # A history may keep only the good ratings, and scales still begin at 1.
    low = min(ratings[is_rated].min(), 1)
    is_liked = is_rated & (ratings >= low + LIKED_FROM * (high - low))
    if is_liked.sum() == is_rated.sum():
        raise InputError(
            f"{dataset.sources[schema.TRAIN]}: every rating is a like, from {ratings[is_rated].min():g} to {high:g}, "
            "so they tell no items apart. Keep the lower ratings too, or use --merit demand."
        )
    if is_liked.sum() < FEWEST_LIKES * is_rated.sum():
        raise InputError(
            f"{dataset.sources[schema.TRAIN]}: hardly any rating is near the highest, {high:g}, so they look "
            "like counts and not like a scale. Use --merit demand."
        )
    raters = _per_item(dataset, is_rated)
    shares = _per_item(dataset, is_liked) / np.where(raters > 0, raters, np.nan)
    spelled = " or ".join(f"{code:g}" for code in codes)
    return Merit(RATING, shares, raters, remark=f" A rating of {spelled} is taken for none." if codes else "")


def _of_averages(name: str, values: Array) -> Merit:
    """Stars begin at 1, so an average of 0 is of no reviews."""
    given = values[values > 0]
    is_on_scale = len(given) > 0 and given.min() >= 1 and given.max() <= 10
    is_average = bool((given % 1).any() or re.fullmatch(_AVERAGE, plain(name)))
    has_unreviewed = is_on_scale and is_average and (values == 0).any()
    if has_unreviewed:
        remark = f" A {short(name, 30)} of 0 is taken for no reviews, and so for no evidence."
        return Merit(name, np.where(values == 0, np.nan, values), is_column=True, remark=remark)
    return Merit(name, values, is_column=True)


def notes_on_merit(merit: Merit | None, coverage: Array, pairs: Pairs) -> tuple[str, ...]:
    """Of a merit that the rule follows."""
    if merit is None:
        return ()
    notes = [merit.remark.strip()] if merit.remark else []
    if merit.is_column and _is_reach(merit.values, coverage, pairs):
        notes.append(
            f"The column {short(merit.name, 30)} is all but today's reach, so it excuses any gap and this audit can "
            "find none. Choose a merit that exposure did not make."
        )
    return tuple(notes)


def _is_reach(values: Array, coverage: Array, pairs: Pairs) -> bool:
    items = np.flatnonzero((pairs.per_item() > 0) & np.isfinite(values))
    says_too_little = len(items) < 4 or not (np.ptp(values[items]) and np.ptp(coverage[items]))
    if says_too_little:
        return False
    return bool(np.corrcoef(np.sqrt(values[items]), np.sqrt(coverage[items]))[0, 1] > NEARLY_REACH)


def _column(dataset: Dataset, name: str, trials: str) -> Merit:
    def of_items(column: str, most: float, fault: str, *, may_be_constant: bool = False) -> Array:
        values = numbers_in(dataset, schema.ITEMS, column, may_be_constant=may_be_constant)
        refuse_rows(dataset, schema.ITEMS, (values < 0) | (values > most), f"{column} is {fault}")
        return pd.Series(values, dataset.tables[schema.ITEMS][schema.ITEM_ID]).reindex(dataset.item_ids).to_numpy()

    try:
        name = column_named(dataset.items.drop(columns=schema.TITLE), name, "item")
    except InputError as error:
        raise InputError(f"--merit takes {NONE}, {DEMAND}, {RATING}, {CLICKS} or a column of items. {error}") from error
    if not trials:
        return _of_averages(name, of_items(name, np.inf, "negative"))
    counts = of_items(column_named(dataset.items, trials, "item"), np.inf, "negative", may_be_constant=True)
    shares = of_items(name, 1, "not a share of the trials, from 0 to 1,")
    return Merit(name, np.where(counts > 0, shares, np.nan), counts, is_column=True)
