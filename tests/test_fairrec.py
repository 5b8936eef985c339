"""FairRec against the paper's algorithm, written the slow way."""

import numpy as np
import pytest

import fairviz
from tests.builders import random_data


def slow_fairrec(data, k, guarantee, seed):
    scores = data.user_vectors.values @ data.item_vectors.values.T
    wishes = [
        [item for item in np.argsort(-row) if not seen[item]]
        for row, seen in zip(scores, data.seen.toarray(), strict=True)
    ]
    copies, lists = [int(guarantee * data.n_users * k / data.n_items)] * data.n_items, [[] for _ in wishes]
    for user in np.tile(np.random.default_rng(seed).permutation(data.n_users), k):
        for item in [item for item in wishes[user] if copies[item] and item not in lists[user]][:1]:
            copies[item] -= 1
            lists[user].append(item)
    return [
        sorted([*own, *(item for item in wish if item not in own)][:k]) for own, wish in zip(lists, wishes, strict=True)
    ]


@pytest.mark.parametrize(("seed", "guarantee"), [(0, 1), (1, 0.5), (2, 0.75)])
def test_it_deals_as_the_paper_does(seed, guarantee):
    data = random_data(seed, 300, 130)
    result = fairviz.mitigate(data, "fairrec", guarantee=guarantee, seed=seed, k=4)
    assert np.sort(result.after.lists).tolist() == slow_fairrec(data, 4, guarantee, seed)
    assert result.after.coverage.min() >= (copies := int(guarantee * 1200 / 130))
    assert result.notes == (f"FairRec promises each item {copies} lists.",)


def test_no_copies_leave_the_lists_as_they_are():
    result = fairviz.mitigate(random_data(0), "fairrec", guarantee=0.1, k=4)
    assert np.array_equal(result.before.lists, result.after.lists)


def test_an_item_that_too_few_may_see_is_counted():
    data = random_data(0)
    train = data.tables["train"].assign(item_id="i000").drop_duplicates()
    result = fairviz.mitigate(fairviz.load(**{**data.tables, "train": train}), "fairrec", k=4)
    assert result.notes[0].endswith("out of reach for 1 item.")
