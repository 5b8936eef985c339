"""From interactions to train and test, saying what each filter removed."""

import numpy as np
import pandas as pd

from fairviz.core.errors import InputError
from fairviz.core.schema import ITEM_ID, RATING, TIMESTAMP, USER_ID
from fairviz.training.dates import read_dates

TEST_SHARE = 0.3
SPLITS = ("random", "time")


def _removal(rule: str, before: pd.DataFrame, after: pd.DataFrame) -> str:
    users, items = (before[column].nunique() - after[column].nunique() for column in (USER_ID, ITEM_ID))
    return f"{rule} removed {len(before) - len(after):,} interactions, {users:,} users and {items:,} items."


def _numbers_or_dates(
    interactions: pd.DataFrame, column: str, needed_by: str, date_order: str | None = None
) -> pd.Series:
    if column not in interactions:
        raise InputError(f"{needed_by} needs a {column} column. Name it with --column {column}=HEADER.")
    text = interactions[column].astype("str")
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if column == TIMESTAMP and values.isna().all():
        values = read_dates(text, date_order)
    if values.isna().any():
        row = values.isna().to_numpy().argmax()
        form = "a number" + (" or a date like the others" if column == TIMESTAMP else "")
        raise InputError(f"The interactions, row {interactions.index[row]}: {column} '{text.iloc[row]}' is not {form}.")
    return values


def filter_interactions(
    interactions: pd.DataFrame, min_rating: float | None, core: int
) -> tuple[pd.DataFrame, list[str]]:
    """`core` is the fewest interactions that each user and item must keep."""
    notes = []
    if min_rating is not None:
        kept = interactions[(_numbers_or_dates(interactions, RATING, "--min-rating") >= min_rating).to_numpy()]
        notes.append(_removal(f"Keeping ratings of {min_rating:g} or more", interactions, kept))
        interactions = kept
    if core > 1:
        kept = interactions
        size = -1
        while len(kept) != size:
            size = len(kept)
            counts = [kept.groupby(column)[column].transform("size").to_numpy() for column in (USER_ID, ITEM_ID)]
            kept = kept[np.minimum(*counts) >= core]
        notes.append(_removal(f"The {core}-core", interactions, kept))
        interactions = kept
    if interactions.empty:
        raise InputError(" ".join([*notes, "Nothing is left to train on. Loosen the filters."]))
    return interactions, notes


def split_interactions(
    interactions: pd.DataFrame, split: str, seed: int, date_order: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """30% of each user's interactions go to test: at random, or the latest."""
    interactions = interactions.sort_values([USER_ID, ITEM_ID])
    if split == "time":
        keys = _numbers_or_dates(interactions, TIMESTAMP, "Splitting by time", date_order).reset_index(drop=True)
    else:
        keys = pd.Series(np.random.default_rng(seed).random(len(interactions)))
    by_user = keys.groupby(interactions[USER_ID].to_numpy())
    # Rounded to the nearest, with a half going to train.
    n_held = by_user.transform("size") * TEST_SHARE + 0.4
    held = (by_user.rank(method="first", ascending=False) <= n_held).to_numpy()
    return interactions[~held], interactions[held]
