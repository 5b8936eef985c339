"""Synthetic logs whose truth is known. Items 2n and 2n + 1 are look-alikes, and the first is shown more."""

import numpy as np
import pandas as pd

from fairviz.core.arrays import Array
from fairviz.core.table import vector_table

PLACES = 10
WEIGHTS = 1 / np.log2(np.arange(PLACES) + 2)
MONDAY = pd.Timestamp("2026-01-05")


def paired_vectors(n_pairs: int) -> pd.DataFrame:
    vectors = np.random.default_rng(0).normal(size=(n_pairs, 32)).repeat(2, axis=0)
    return vector_table("item_id", map(str, range(2 * n_pairs)), vectors + 0.02 * (np.arange(2 * n_pairs) % 2)[:, None])


def trapped_log(seed: int, n_rows: int, n_pairs: int, n_users: int, at_random: float) -> tuple[pd.DataFrame, Array]:
    """With each item's merit.

    In a third of the pairs the lesser item is always shown low, and looks worse than it is. In another third it is
    shown to its keenest users alone, and looks better.
    """
    random = np.random.default_rng(seed)
    n_requests = n_rows // PLACES
    merits = np.column_stack([np.ones(n_pairs), random.choice([0.08, 0.3, 1], n_pairs)]).ravel()
    merits *= random.uniform(0.5, 0.9, n_pairs).repeat(2)
    keenness = random.choice([0.15, 1], (n_users, n_pairs), p=[0.75, 0.25]).repeat(2, axis=1).astype(np.float32)
    is_lesser = np.arange(2 * n_pairs) % 2 == 1
    trap = (np.arange(n_pairs) % 3).repeat(2)
    users = random.integers(n_users, size=n_requests)
    is_random = random.random(n_requests) < at_random
    pull = np.where(is_lesser, np.where(trap == 2, np.where(keenness == 1, 0, -30), -1.5), 0).astype(np.float32)
    scores = pull[users] * ~is_random[:, None] - np.log(
        random.standard_exponential((n_requests, 2 * n_pairs), np.float32) + 1e-12
    )
    shown = np.argpartition(-scores, PLACES, axis=1)[:, :PLACES]
    height = random.random(shown.shape) + ~is_random[:, None] * ((trap == 1) * np.where(is_lesser, 1, -1))[shown]
    shown = np.take_along_axis(shown, height.argsort(axis=1), 1)
    clicked = random.random(shown.shape) < merits[shown] * keenness[users[:, None], shown] * WEIGHTS
    columns = {"user_id": users.repeat(PLACES), "item_id": shown.ravel(), "clicked": clicked.ravel()}
    columns |= {"position": np.tile(np.arange(1, PLACES + 1), n_requests), "random": is_random.repeat(PLACES)}
    return pd.DataFrame(columns), merits


def judged(verdicts: pd.DataFrame, merits: Array, beta: float = 0.1) -> tuple[float, float]:
    """The share of pairs with a false verdict, and of the wide undeserved gaps that are found."""
    ratio = merits[verdicts["other_item_id"].astype(int)] / merits[verdicts["item_id"].astype(int)]
    share_of_due = verdicts["other_coverage"] / ((1 - beta) * verdicts["coverage"] * np.minimum(ratio, 1))
    is_false = np.where(share_of_due < 1, verdicts["verdict"] == "deserved", verdicts["verdict"] == "undeserved")
    return float(is_false.mean()), float((verdicts["verdict"][share_of_due < 0.5] == "undeserved").mean())


def weekly_log(
    seed: int, n_rows: int, n_pairs: int, *, quiet: str = "", halved: bool = False, other_users: bool = False
) -> pd.DataFrame:
    """Six weeks, in which each user sees much the same items again. The last is `quiet` in users or in requests."""
    random = np.random.default_rng(seed)
    n_requests = n_rows // PLACES
    n_users = n_requests // 24
    weeks = random.integers(6, size=n_requests)
    shares = (
        random.lognormal(0, 1, (n_pairs, 1)) * np.column_stack([np.ones(n_pairs), random.uniform(0.2, 1, n_pairs)])
    ).ravel()
    own = random.choice(2 * n_pairs, (6 * n_users, 3 * PLACES), p=shares / shares.sum())
    users = random.integers(n_users, size=n_requests) + n_users * weeks * other_users
    columns = {"user_id": users, "request_id": np.arange(n_requests), "week": weeks}
    log = pd.DataFrame({name: values.repeat(PLACES) for name, values in columns.items()})
    log["item_id"] = own[log["user_id"], random.integers(own.shape[1], size=len(log))]
    log["position"] = np.tile(np.arange(1, PLACES + 1), n_requests)
    log["timestamp"] = MONDAY + pd.to_timedelta(7 * log["week"] + log["request_id"] % 7, "D")
    is_lost = (log[quiet] % 3 > 0) if quiet else halved & (log["item_id"] % 2 == 1) & (random.random(len(log)) < 0.5)
    return log[~(is_lost & (log.pop("week") == 5))]


def two_armed_log(seed: int, n_rows: int, n_pairs: int, treated: float, *, halved: bool = False) -> pd.DataFrame:
    """Users differ in how much they click. In the treated arm, the lesser items may be shown half as much."""
    random = np.random.default_rng([seed, 1])
    log = weekly_log(seed, n_rows, n_pairs)
    n_users = log["user_id"].max() + 1
    is_treated = (random.random(n_users) < treated)[log["user_id"]]
    keenness = random.gamma(2, 0.02, n_users)[log["user_id"]]
    log = log.assign(arm=np.where(is_treated, "treated", "control"), clicked=random.random(len(log)) < keenness)
    is_lost = halved & is_treated & (log["item_id"] % 2 == 1) & (random.random(len(log)) < 0.5)
    return log[~is_lost]


def log_of_a_test(seed: int, arms: dict[str, pd.DataFrame], n_users: int) -> pd.DataFrame:
    """Each visitor is like one of the users of these lists, and is shown that user's list in an arm drawn by lot."""
    random = np.random.default_rng(seed)
    parts = []
    sizes = random.multinomial(n_users, [1 / len(arms)] * len(arms))
    for (arm, lists), size in zip(arms.items(), sizes, strict=True):
        like = random.choice(lists["user_id"].unique(), size)
        visitors = pd.DataFrame({"user_id": like, "visitor": [f"{arm} {seed} {n}" for n in range(len(like))]})
        shown = visitors.merge(lists, on="user_id")
        parts.append(pd.DataFrame({"user_id": shown["visitor"], "item_id": shown["item_id"], "arm": arm}))
    return pd.concat(parts, ignore_index=True)
