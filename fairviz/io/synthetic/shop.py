"""A synthetic shop of any size: planted groups of look-alike products, and a popularity skew."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from fairviz.core import schema
from fairviz.core.arrays import Array, unit_rows
from fairviz.core.compute.factors import Factors
from fairviz.core.compute.host import Host
from fairviz.core.errors import InputError
from fairviz.core.progress import silent
from fairviz.core.schema import ITEM_ID, TITLE, USER_ID
from fairviz.core.table import vector_table

GOODS = (
    *("kettle", "teapot", "lamp", "backpack", "blanket", "notebook", "umbrella", "speaker", "mug", "scarf"),
    *("skillet", "tent", "puzzle", "vase", "wallet", "clock", "kite", "candle", "stool", "planter"),
)
STYLES = ("Compact", "Classic", "Travel", "Deluxe", "Rustic", "Modern", "Pocket", "Studio")
COLOURS = ("red", "blue", "green", "grey", "black", "white", "amber", "teal", "plum", "sand")
SELLERS = tuple(f"Seller {letter}" for letter in "ABCDEFGHIJKL")
SEGMENTS = ("regular", "occasional", "new")
GROUP_SIZE = 10
HISTORY = 10
HELD_OUT = 3


def synthetic_shop(n_users: int, n_items: int, *, dimensions: int = 32, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Tables by role. Items of a group point the same way; the popular ones have longer vectors."""
    if n_users < 1 or n_items < 2 * HISTORY:
        raise InputError(f"A shop needs at least 1 user and {2 * HISTORY} items.")
    random = np.random.default_rng(seed)

    def near(centres: Array, spread: float) -> Array:
        return unit_rows(centres + spread * random.normal(size=centres.shape) / np.sqrt(dimensions))

    n_groups = n_items // GROUP_SIZE
    departments = near(np.zeros((len(GOODS), dimensions)), 1)
    group_centres = near(departments[np.arange(n_groups) % len(GOODS)], 0.9)
    groups = random.integers(n_groups, size=n_items)
    popularity = random.lognormal(0, 0.12, n_items)
    items = (near(group_centres[groups], 0.3) * popularity[:, None]).astype(np.float32)
    likes = random.integers(n_groups, size=(2, n_users))
    users = near(group_centres[likes[0]] + 0.7 * group_centres[likes[1]], 0.5).astype(np.float32)

    # People buy by a taste that the model only approximates.
    tastes = near(users, 0.6).astype(np.float32)
    nothing_seen = sparse.csr_array((n_users, n_items), dtype=bool)
    liked, _ = Host().top_items(Factors(tastes, items, nothing_seen, np.ones(n_items, bool)), 2 * HISTORY, silent)
    bought = random.permuted(liked, axis=1)[:, :HISTORY]

    user_ids = np.char.mod(f"u%0{len(str(n_users))}d", np.arange(n_users))
    item_ids = np.char.mod(f"p%0{len(str(n_items))}d", np.arange(n_items))
    goods = np.array(GOODS)[groups % len(GOODS)]
    styles = np.array(STYLES)[groups // len(GOODS) % len(STYLES)]
    colours = random.choice(COLOURS, n_items)
    titles = [f"{s} {g}, {c} (no. {n})" for n, (s, g, c) in enumerate(zip(styles, goods, colours, strict=True))]

    # Planted too: early sellers hold the popular listings, and the model knows new customers least.
    sellers = _by_rank(SELLERS, -popularity + random.normal(0, 0.25, n_items))
    misses = np.linalg.norm(tastes - users, axis=1)
    segments = _by_rank(SEGMENTS, misses)
    # And a quality, the chance that a buyer likes an item, of which popularity knows only a little.
    quality = special.expit(6 * np.log(popularity) + random.normal(0, 1.2, n_items)).clip(0.02, 0.98).round(2)
    is_liked = random.random((n_users, HISTORY - HELD_OUT)) < quality[bought[:, HELD_OUT:]]
    stars = np.where(is_liked, random.integers(4, 6, is_liked.shape), random.integers(1, 4, is_liked.shape))
    details = {"department": goods, "planted group": np.char.mod("group %d", groups), "seller": sellers}
    details["quality"] = np.char.mod("%.2f", quality)

    def purchases(chosen: Array) -> pd.DataFrame:
        return pd.DataFrame({USER_ID: np.repeat(user_ids, chosen.shape[1]), ITEM_ID: item_ids[chosen.ravel()]})

    return {
        schema.ITEM_EMBEDDINGS: vector_table(ITEM_ID, item_ids, items),
        schema.USER_EMBEDDINGS: vector_table(USER_ID, user_ids, users),
        schema.TRAIN: purchases(bought[:, HELD_OUT:]).assign(**{schema.RATING: stars.ravel()}),
        schema.TEST: purchases(bought[:, :HELD_OUT]),
        schema.ITEMS: pd.DataFrame({ITEM_ID: item_ids, TITLE: titles, **details}),
        schema.USERS: pd.DataFrame({USER_ID: user_ids, "segment": segments}),
    }


def _by_rank(names: tuple[str, ...], values: Array) -> Array:
    """Equal parts, the first name for the lowest values."""
    return np.array(names)[values.argsort().argsort() * len(names) // len(values)]
