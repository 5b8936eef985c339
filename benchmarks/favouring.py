"""Is a hidden boost found? `python -m benchmarks.favouring BEAUTY [planted] [demand] [speed]`"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import fairviz
from benchmarks.factor_models import refactored
from benchmarks.measuring import Table, timed
from fairviz.core.arrays import Array
from fairviz.core.column_groups import item_labels
from fairviz.core.lists import score_factors
from fairviz.fairness.favouring.own import advantage_of
from fairviz.fairness.reach import Reach

LEAST_ITEMS = 25
LEAST_LISTS = 200
# In standard deviations of a user's scores.
NOISE = 0.2
BOOST = 0.25
K = 10
DEPTH = 150


def brands(data: fairviz.Dataset) -> Iterator[tuple[str, Array]]:
    names, members = item_labels(data, "brand")
    for group in np.flatnonzero(members.sum(axis=0) >= LEAST_ITEMS):
        yield f"brand={names[group]}", members[:, [group]].toarray().ravel()


def noisy_best(data: fairviz.Dataset) -> tuple[Array, Array]:
    """Each user's best items under noise, with those scores. A boost lifts hardly any item from further down."""
    factors = score_factors(data)
    random = np.random.default_rng(0)
    items = []
    values = []
    for users in np.array_split(np.arange(data.n_users), 40):
        scores = factors.users[users] @ factors.items.T
        scores /= scores.std(axis=1, keepdims=True)
        scores += NOISE * random.standard_normal(scores.shape, np.float32)
        scores[factors.seen[users].nonzero()] = -np.inf
        items.append(np.argpartition(-scores, DEPTH, axis=1)[:, :DEPTH])
        values.append(np.take_along_axis(scores, items[-1], 1))
    return np.vstack(items), np.vstack(values)


def top(items: Array, values: Array) -> Array:
    return np.take_along_axis(items, np.argsort(-values, axis=1)[:, :K], 1).astype(np.int32)


def with_lists(data: fairviz.Dataset, lists: Array) -> fairviz.Dataset:
    return replace(data, model=replace(data.model, lists=lists))


def planted(beauty: fairviz.Dataset) -> None:
    for name, data in (("LightGCN", beauty), ("ALS", refactored(beauty, "als"))):
        items, values = noisy_best(data)
        plain = fairviz.audit(with_lists(data, top(items, values)), across="brand")
        rows = []
        for own, is_own in brands(data):
            innocent = advantage_of(plain, own)
            boosted = advantage_of(plain.recount(top(items, values + BOOST * is_own[items])), own)
            rows.append(
                {
                    "is_large": plain.coverage[is_own].sum() >= LEAST_LISTS,
                    "flagged": bool(innocent.favoured),
                    "flagged_by_lists": innocent.stands_out,
                    "found": bool(boosted.favoured),
                    "found_by_lists": boosted.stands_out,
                    "boost": boosted.witnesses[0].boost,
                }
            )
        table = pd.DataFrame(rows)
        large = table[table["is_large"]]
        print(f"{name}, nothing planted: {table['flagged'].sum()} of {len(table)} brands flagged")
        print(f"  by lists alone: {table['flagged_by_lists'].sum()}")
        print(f"  a boost of {BOOST}: found for {large['found'].sum()} of the {len(large)} with {LEAST_LISTS} lists")
        print(f"  by lists alone: {large['found_by_lists'].sum()}. Its median estimate: {large['boost'].median():.2f}")


def demand(beauty: fairviz.Dataset) -> None:
    audit = fairviz.audit(beauty, across="brand", merit="demand")
    merit = audit.settings.merit_in(beauty)
    assert merit is not None
    lists = np.random.default_rng(0).choice(beauty.n_items, audit.lists.shape, p=merit.values / merit.values.sum())
    drawn = audit.of_reach(Reach.of_lists(audit.dataset, lists, "flat"))
    found = [advantage_of(drawn, own) for own, _ in brands(beauty)]
    covers = [each.low <= 1 <= each.high for each in found if each.low and each.high]
    print(f"Reach in proportion to demand: {sum(covers)} of {len(covers)} intervals cover 1, among {len(found)} brands")


def speed(beauty: fairviz.Dataset) -> None:
    table = Table(beauty)
    lists = top(*noisy_best(beauty))
    own = next(brands(beauty))[0]
    # The first compiles the loops.
    for name in ("The test, after the audit", "  again, on a fresh audit"):
        audit = fairviz.audit(with_lists(beauty, lists))
        table.row(name, timed(lambda audit=audit: fairviz.groups(audit, own=own).to_dict())[1])  # type: ignore[misc]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, demand, speed)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](fairviz.load(sys.argv[1]))
