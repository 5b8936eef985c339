import math
from fractions import Fraction

import numpy as np
import pytest

import fairviz
from fairviz.core.compute.host import Host
from fairviz.core.lists import score_factors
from fairviz.present.words.verdicts import warnings
from tests.builders import lists_of, pairs, random_tables, vectors, with_coverage


def literal_gs(lists, clusters, scores, seen, beta):
    """The steps as written, rescanning everything for each swap."""
    lists, log = [set(row) for row in lists.tolist()], []
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster).tolist()
        while True:
            cover = {item: sum(item in row for row in lists) for item in members}
            top, mean = max(cover.values()), Fraction(sum(cover.values()), len(members))
            if top - min(cover.values()) <= beta * top:
                break
            upper = max(min(math.floor(mean + beta * top), top), math.ceil(mean))
            lower = min(math.ceil((1 - beta) * upper), math.floor(mean))
            middle = [item for item in members if lower <= cover[item] <= upper]
            givers = [i for i in members if cover[i] > upper] or [i for i in middle if cover[i] != lower]
            takers = [j for j in members if cover[j] < lower] or [j for j in middle if cover[j] != upper]
            swaps = [
                (abs(scores[user, i] - scores[user, j]), i, j, user)
                for i in givers
                for j in takers
                for user, row in enumerate(lists)
                if i in row and j not in row and not seen[user, j] and cover[i] - cover[j] >= 2
            ]
            if not swaps:
                break
            _, i, j, user = min(swaps)
            lists[user] ^= {i, j}
            log.append([user, i, j])
    return lists, log


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow
def test_matches_the_literal_steps(seed):
    tables, beta = random_tables(seed, 60, 20), ["0", "0.1", "0.3"][seed % 3]
    if seed % 2:  # Whole numbers make many costs tie.
        for role in ("item_embeddings", "user_embeddings"):
            tables[role].iloc[:, 1:] = (tables[role].iloc[:, 1:] * 2).round()
    data = fairviz.load(**tables)
    result = fairviz.mitigate(data, "gs", alpha=[0.2, 0.9][seed % 5 == 0], beta=float(beta), k=4)
    scores = result.scores.of(*np.divmod(np.arange(60 * 20), 20)).reshape(60, 20)
    before = result.before
    lists, log = literal_gs(before.lists, before.clusters(), scores, data.seen.toarray(), Fraction(beta))
    assert log
    assert result.outcome.swaps.tolist() == log
    assert [set(row) for row in result.after.lists.tolist()] == lists


def test_a_seen_substitute_is_skipped():
    data = fairviz.load(
        item_embeddings=vectors("item", [[1, 0], [0.9, 0.1]]),
        user_embeddings=vectors("user", [[1, 0.9], [1, 0]]),
        train=pairs([("u000", "i001")]),
    )
    assert lists_of(fairviz.mitigate(data, "gs", alpha=0.1, k=1)) == {"u000": ["i000"], "u001": ["i001"]}


def test_it_can_raise_the_bias_and_says_why():
    result = fairviz.mitigate(with_coverage([0, 10, 28, 30], [8, 2, 2, 2]), "gs", alpha=0.08)
    assert result.bias_reduction == -1
    assert "2 across clusters, 0 indivisible, 0 no eligible user" in warnings(result)[-1]


def test_it_ends_when_the_total_does_not_divide():
    assert "1 indivisible" in warnings(fairviz.mitigate(with_coverage([0, 1], [1, 0]), "gs", alpha=0.1))[-1]


def test_mc_lifts_every_item_from_the_most_covered():
    result = fairviz.mitigate(with_coverage([0, 40, 80, 120], [11, 4, 1, 0]), "mc", alpha=0.3)
    assert result.after.coverage.tolist() == [8, 4, 2, 2]


def test_a_pinned_item_neither_gives_nor_takes():
    tables = dict(with_coverage([0, 1, 2], [9, 5, 1]).tables)
    rules = tables["item_embeddings"][["item_id"]].head(1).assign(pinned=True)
    assert fairviz.mitigate(fairviz.load(**tables, rules=rules), "gs", alpha=0.1).after.coverage.tolist() == [9, 3, 3]


def test_mc_makes_the_same_swaps_when_every_item_is_a_candidate():
    tables = random_tables(1)
    plain = fairviz.mitigate(data := fairviz.load(**tables), "mc", k=4)
    users, items = np.divmod(np.arange(data.n_users * data.n_items), data.n_items)
    rows = zip(data.user_ids[users], data.item_ids[items], plain.scores.of(users, items), strict=True)
    limited = fairviz.mitigate(fairviz.load(**tables, candidates=pairs(list(rows), "score")), "mc", k=4)
    assert limited.outcome.swaps.tolist() == plain.outcome.swaps.tolist() != []


@pytest.mark.parametrize("rules", [False, True])
def test_it_needs_no_survey_and_its_score_loss_has_exact_ranks(monkeypatch, rules):
    tables = random_tables(3, 150, 400)
    if rules:
        ids = tables["item_embeddings"][["item_id"]].head(60)
        tables["rules"] = ids.assign(pinned=ids.index < 20, blocked=ids.index >= 20)
    data = fairviz.load(**tables)
    monkeypatch.delattr(Host, "survey")
    result = fairviz.mitigate(data, "gs", alpha=0.4, k=5, device="cpu")
    assert warnings(result) and result.to_dict()
    factors = score_factors(data)
    scores = np.where(data.seen.toarray() | data.rules.blocked, -np.inf, factors.users @ factors.items.T)
    ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1) + 1
    old, new = (np.take_along_axis(ranks, each.lists, 1) for each in (result.before, result.after))
    assert new.max() > 48
    assert (np.diff(new[~data.rules.pinned[result.after.lists].any(axis=1)]) > 0).all()
    at_random = np.array([np.log(np.arange(1, choices + 1)).mean() for choices in np.isfinite(scores).sum(axis=1)])
    falls, stakes = np.log(new / old).sum(axis=1), 5 * at_random - np.log(old).sum(axis=1)
    assert result.score_loss == pytest.approx(falls.sum() / stakes.sum())
    assert result.user_losses == pytest.approx(falls / stakes)
