"""A synthetic shop with an own label, and the lists that it serves when it adds something to that label's scores."""

import numpy as np
import pandas as pd

from fairviz.core import schema
from fairviz.core.schema import ITEM_ID, RANK, USER_ID

OWN_LABEL = "Own label"
OWN_SHARE = 0.08
# In standard deviations of a user's scores. No served list is quite the model's.
NOISE = 0.2
LENGTH = 10


def with_own_label(shop: dict[str, pd.DataFrame], boost: float, seed: int = 0) -> dict[str, pd.DataFrame]:
    """The label is dealt at random, so its items are no better than others."""
    random = np.random.default_rng(seed)
    items = shop[schema.ITEMS]
    is_own = random.random(len(items)) < OWN_SHARE
    users = shop[schema.USER_EMBEDDINGS].set_index(USER_ID)
    vectors = shop[schema.ITEM_EMBEDDINGS].set_index(ITEM_ID)
    scores = users.to_numpy() @ vectors.to_numpy().T
    scores = scores / scores.std(axis=1, keepdims=True) + boost * is_own + random.normal(0, NOISE, scores.shape)
    train = shop[schema.TRAIN]
    scores[users.index.get_indexer(train[USER_ID]), vectors.index.get_indexer(train[ITEM_ID])] = -np.inf
    best = np.argsort(-scores, axis=1)[:, :LENGTH]
    served = {
        USER_ID: users.index.repeat(LENGTH),
        ITEM_ID: vectors.index[best.ravel()],
        RANK: np.tile(np.arange(1, LENGTH + 1), len(users)),
    }
    labelled = items.assign(seller=items["seller"].mask(is_own, OWN_LABEL))
    return shop | {schema.ITEMS: labelled, schema.RECOMMENDATIONS: pd.DataFrame(served)}
