"""The tiny synthetic data sets behind the lessons. The real engine audits them."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.arrays import EMPTY, Array
from fairviz.core.dataset import Dataset
from fairviz.core.schema import ITEM_ID, RANK, USER_ID
from fairviz.core.table import vector_table
from fairviz.io.assemble import assemble_frames
from fairviz.io.synthetic.own_label import with_own_label
from fairviz.io.synthetic.shop import synthetic_shop


def directions(degrees: Sequence[float] | Array) -> Array:
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def one_item_each(angles: Mapping[str, float], coverage: Mapping[str, int]) -> Dataset:
    """Items at these angles, and just enough guests, with one item each, to give this coverage."""
    listed = [item for item in angles for _ in range(coverage[item])]
    guests = [f"Guest {number + 1:02d}" for number in range(len(listed))]
    # Tastes fan out around the listed item, so that swaps differ in cost.
    tastes = [angles[item] + 4 * (number % 5 - 2) + number / 10 for number, item in enumerate(listed)]
    frames = {
        schema.ITEM_EMBEDDINGS: vector_table(ITEM_ID, angles, directions(list(angles.values()))),
        schema.USER_EMBEDDINGS: vector_table(USER_ID, guests, directions(tastes)),
        schema.RECOMMENDATIONS: pd.DataFrame({USER_ID: guests, ITEM_ID: listed, RANK: 1}),
    }
    return assemble_frames("lesson", frames)


@cache
def small_shop() -> Dataset:
    return assemble_frames("a small synthetic shop", synthetic_shop(120, 60, dimensions=8, seed=1))


@lru_cache(16)
def shop_with_own_label(boost: float) -> Dataset:
    return assemble_frames("a synthetic shop", with_own_label(synthetic_shop(600, 300, seed=2), boost))


def as_lists(chosen: Sequence[Sequence[str]], catalogue: Sequence[str], k: int) -> Array:
    lists = np.full((len(chosen), k), EMPTY, np.int32)
    for user, items in enumerate(chosen):
        lists[user, : len(items)] = [catalogue.index(item) for item in items]
    return lists


@cache
def three_coffees() -> Dataset:
    """An old favourite, a newcomer that its few buyers like as much, and one that many bought and few liked."""
    cafe = one_item_each(
        {"Espresso": 0, "Flat white": 5, "Instant": 10}, {"Espresso": 40, "Flat white": 6, "Instant": 12}
    )
    records = {"Espresso": (200, 160), "Flat white": (20, 17), "Instant": (160, 24)}
    rows = [
        (f"Buyer {buyer}", item, 5 if buyer < n_liked else 1)
        for item, (n_buyers, n_liked) in records.items()
        for buyer in range(n_buyers)
    ]
    train = pd.DataFrame(rows, columns=[USER_ID, ITEM_ID, schema.RATING])
    guests = cafe.tables[schema.RECOMMENDATIONS].assign(**{USER_ID: [f"Buyer {n}" for n in range(199, 141, -1)]})
    tables = {schema.ITEM_EMBEDDINGS: cafe.tables[schema.ITEM_EMBEDDINGS], schema.RECOMMENDATIONS: guests}
    return assemble_frames("lesson", tables | {schema.TRAIN: train})
