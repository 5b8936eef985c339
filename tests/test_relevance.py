import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fairviz
from fairviz.fairness.metrics.frontier import (
    ACCURACIES,
    FAIRNESSES,
    Frontier,
    build_frontier,
    position_of,
    reference_point,
)
from fairviz.fairness.metrics.oracle import oracle_lists, swaps_to_fair
from fairviz.fairness.metrics.relevance import RELEVANCE_KEYS, Judged, relevance_measures
from fairviz.fairness.reach import Reach
from fairviz.fairness.relevant_ranks import relevant_ranks
from tests.builders import pairs, random_tables, vectors

CASES = json.loads(Path(__file__).with_name("relevance-cases.json").read_text())["cases"]


def table(rows, *more):
    found = [(f"u{user:03d}", f"i{item:03d}", place) for user, row in enumerate(rows) for place, item in enumerate(row)]
    return pairs(found, "place").rename(columns=dict(zip(["place"], more, strict=False))).iloc[:, : 2 + len(more)]


def matrix(rows, n):
    return sparse.csr_array(np.array([np.isin(np.arange(n), list(row)) for row in rows]))


@pytest.mark.parametrize("source", ["vectors", "scores", "lists"])
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_reference_cases(case, source):
    items, ranking = vectors("item", np.eye(case["n_items"])), np.array(case["ranking"])
    model = {
        "vectors": {"user_embeddings": vectors("user", -ranking.argsort(axis=1))},
        "scores": {"candidates": table(ranking[:, ::-1], "score")},
        "lists": {"recommendations": table(ranking[:, : case["k"]], "rank")},
    }[source]
    data = fairviz.load(item_embeddings=items, test=table(case["relevant"]), **model)
    found = fairviz.measures(data, k=case["k"]).to_dict()
    expected = case["expected"] | ({"IFD_div_ori": None} if source == "lists" else {})
    assert {key: found[key] for key in RELEVANCE_KEYS} == pytest.approx(expected, abs=1e-9)
    assert {key for key in RELEVANCE_KEYS if found[key] is None} == set(found["reasons"]) & set(RELEVANCE_KEYS)


@pytest.mark.parametrize("seed", range(25))
def test_fast_forms_match_full_matrices_with_lists_of_any_length(seed):
    random = np.random.default_rng(seed)
    m, n, k = random.integers(2, 9), random.integers(6, 14), random.integers(2, 5)
    lists = np.array([random.permutation(n)[:k] for _ in range(m)])
    lists[0, random.integers(k) :] = -1
    relevant = matrix([random.permutation(n)[: random.integers(1, 6)] for _ in range(m)], n)
    ranks, truth = np.full((m, n + 1), np.inf), relevant.toarray() * 1.0
    np.put_along_axis(ranks, lists, np.arange(1, k + 1)[None], axis=1)
    ranks, sizes = ranks[:, :n], truth.sum(axis=1, keepdims=True)
    worth, envy = 1 / np.log2(ranks + 1), truth.T @ (1 / ranks)
    gaps = 0.8 ** (ranks - 1) - truth * (1 - 0.8**sizes) / (0.2 * sizes)
    own = [row[mask > 0] for row, mask in zip(worth, truth, strict=True)]
    slow = {
        "IAA_ori": np.abs(np.maximum(k - ranks, 0) / (k - 1) - truth).mean(),
        "IFD_div_cut": np.mean([np.maximum(row[:, None] - row, 0).mean() for row in own]),
        "IFD_mul_ori": np.mean([((row[:, None] - row) ** 2).sum() / (n * (n - 1)) for row in worth * truth]),
        "MME_ori": (envy.max(axis=1) - envy.diagonal()).sum() / (m * n),
        "II-F_ori": (gaps**2).mean(),
        "AI-F_ori": (gaps.mean(axis=0) ** 2).mean(),
    }
    found = relevance_measures(Judged.of(lists, relevant))[0]
    assert {key: found[key] for key in slow} == pytest.approx(slow)


@pytest.mark.parametrize(
    ("lists", "relevant", "undefined"),
    [
        ([[0], [1]], [[0, 1], [2]], {"IAA_ori"}),
        ([[0, 1], [1, 2]], [[0], [1]], {"IBO_ori", "IWO_ori"}),
        ([[0, 1], [1, 2]], [[0, 1], [2]], {"IAA_our", "IFD_div_our", "IFD_mul_our", "II-F_our"}),
        ([[0, 1]], [[]], set(RELEVANCE_KEYS)),
    ],
)
def test_undefined_values_are_null_with_a_reason(lists, relevant, undefined):
    values, reasons = relevance_measures(Judged.of(np.array(lists), matrix(relevant, 3)))
    assert {key for key in values if values[key] is None} == set(reasons) == undefined | {"IFD_div_ori"}


def test_full_ranks_put_the_list_first_and_seen_items_last_and_break_ties_by_id():
    data = fairviz.load(
        item_embeddings=vectors("item", [[5], [1], [1], [1], [4], [3]]),
        user_embeddings=vectors("user", [[1]]),
        recommendations=table([[3, 5]], "rank"),
        train=table([[0]]),
        test=table([[0, 1, 2, 4, 5]]),
    )
    assert relevant_ranks(Reach.of_lists(data, data.supplied_lists[:, :1], "flat")).tolist() == [6, 4, 5, 3, 2]


def test_they_join_only_where_there_is_test(run):
    tables = random_tables(0)
    assert "IAA_our" not in fairviz.measures(fairviz.load(**tables | {"test": None})).to_dict()
    found = run("measures", "tiny", "--json")
    assert set(found) >= {*RELEVANCE_KEYS, "DPFR", "DPFR_map_Ent_our"}
    assert found["DPFR"] == found["DPFR_ndcg_Gini_our"]
    assert "The relevance-aware measures leave out 1 user without a test item." in found["notes"]


def test_dpfr_of_the_worked_example():
    accuracy, fairness = np.array([(1, 0.2), (1, 0.3), (0.9, 0.5), (0.7, 0.7), (0.4, 0.8), (0.2, 0.9)]).T
    assert Frontier({"a": accuracy, "f": fairness}).distance({"a": 0.3, "f": 0.4}, "a", "f") == pytest.approx(0.5)
    assert reference_point(np.array([[1, 0.2]])) == (1, 0.2)


def slow_swap(lists, wanted, seen, goal):
    """The next user, item out and item in, by the rule as it is written."""
    counts = np.bincount(np.ravel(lists), minlength=wanted.shape[1])
    removed = counts.argmax()
    for added in np.argsort(counts, kind="stable") if counts[removed] > goal else []:
        holders = [u for u, row in enumerate(lists) if removed in row and added not in row and not seen[u, added]]
        if holders and counts[added] <= counts[removed] - 2:
            return min(holders, key=lambda u: (not wanted[u, added], -lists[u].index(removed))), removed, added
    return None


@pytest.mark.parametrize("seed", range(40))
def test_the_frontier_equals_a_slow_replay(seed):
    random = np.random.default_rng(seed)
    m, n, k = random.integers(4, 25), random.integers(8, 30), random.integers(1, 5)
    orders = [np.argsort(np.arange(n) + random.normal(size=n) * (1 + seed % 5)) for _ in range(m)]
    relevant = matrix([order[: random.integers(1, 5)] for order in orders], n)
    seen = matrix([order[n - random.integers(n - 4) :] for order in orders], n)
    oracle, frontier = oracle_lists(relevant, seen, k), build_frontier(relevant, seen, k)
    assert Judged(oracle, relevant).hits.sum(axis=1).tolist() == np.minimum(relevant.sum(axis=1), k).tolist()
    assert frontier.scores["ndcg"][0] == pytest.approx(1)
    lists, truth, known, goal = oracle.tolist(), relevant.toarray(), seen.toarray(), math.ceil(k * m / n)
    swaps = swaps_to_fair(oracle, relevant, seen)
    for step, swap in enumerate([*zip(swaps.users, swaps.removed, swaps.added, strict=True), None]):
        assert all(len(set(row)) == k and not known[user, row].any() for user, row in enumerate(lists))
        recount = position_of(Judged(np.array(lists), relevant))
        assert {name: values[step] for name, values in frontier.scores.items()} == pytest.approx(recount, abs=1e-9)
        assert swap == slow_swap(lists, truth, known, goal)
        if swap:
            user, removed, added = swap
            row = [added if item == removed else item for item in lists[user]]
            lists[user] = sorted(row, key=lambda item, user=user: not truth[user, item])
    assert oracle.tolist() == lists
    for accuracy, fairness in zip(ACCURACIES, FAIRNESSES, strict=False):
        chosen = [reference_point(frontier.points(accuracy, fairness), along)[0] for along in np.linspace(0, 1, 9)]
        assert chosen == sorted(chosen, reverse=True)


def test_the_oracle_never_gives_a_relevant_item_that_was_seen():
    both = matrix([[0, 1], [0]], 4)
    assert build_frontier(both, matrix([[0], []], 4), 2).scores["recall"][0] == pytest.approx(0.75)
