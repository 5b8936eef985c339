"""Weeks of impressions for a synthetic shop. Buyers click by its planted quality, and its last week is worse."""

import numpy as np
import pandas as pd
from scipy import special

from fairviz.core import schema
from fairviz.core.arrays import unit_rows
from fairviz.core.schema import ITEM_ID, USER_ID

WEEKS = 8
PLACES = 5
RANDOM_SHARE = 0.2
START = pd.Timestamp("2026-01-05")
# The ranker's noise; and in the last week, its extra pull towards what is popular.
NOISE = 0.08
BAD_PULL = 0.8
# Every second customer is in a test of a ranker with this much less pull.
DAMPING = 0.25


def synthetic_log(shop: dict[str, pd.DataFrame], n_requests: int, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    details = shop[schema.ITEMS]
    users, items = (shop[role].iloc[:, 1:].to_numpy() for role in (schema.USER_EMBEDDINGS, schema.ITEM_EMBEDDINGS))
    asking = random.integers(len(users), size=n_requests)
    minutes = np.sort(random.integers(WEEKS * 10_080, size=n_requests))
    pull = BAD_PULL * (minutes >= (WEEKS - 1) * 10_080)[:, None] * np.log(np.linalg.norm(items, axis=1))
    is_treated = asking % 2 == 1
    pull = pull - DAMPING * is_treated[:, None] * np.log(np.linalg.norm(items, axis=1))
    is_random = random.random(n_requests) < RANDOM_SHARE
    scores = (users[asking] @ items.T + pull) * ~is_random[:, None] + NOISE * random.gumbel(size=pull.shape)
    shown = np.argsort(-scores, axis=1)[:, :PLACES]
    # A taste is for a whole group of look-alikes, so within one only quality tells.
    kinds = unit_rows(pd.DataFrame(items).groupby(details["planted group"]).transform("mean").to_numpy())
    keenness = 0.4 + 0.5 * special.expit(8 * (np.take_along_axis(users[asking] @ kinds.T, shown, 1) - 0.4))
    chances = keenness * details["quality"].astype(float).to_numpy()[shown] / np.log2(np.arange(PLACES) + 2)
    return pd.DataFrame(
        {
            schema.REQUEST_ID: np.repeat(np.arange(n_requests, dtype=np.int32), PLACES),
            USER_ID: np.repeat(shop[schema.USER_EMBEDDINGS][USER_ID].to_numpy()[asking], PLACES),
            schema.TIMESTAMP: np.repeat(START + pd.to_timedelta(minutes // 60, "h"), PLACES),
            ITEM_ID: details[ITEM_ID].to_numpy()[shown.ravel()],
            schema.POSITION: np.tile(np.arange(1, PLACES + 1, dtype=np.int8), n_requests),
            schema.CLICKED: (random.random(shown.shape) < chances).ravel(),
            schema.RANDOM: np.repeat(is_random, PLACES),
            "arm": np.repeat(np.where(is_treated, "damped", "control"), PLACES),
        }
    )
