import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import fairviz
from benchmarks.pgpr import false_steps
from fairviz.core.schema import PATH_COLUMNS
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.io.writing import to_zip, write_folder
from fairviz.present.words.paths import NO_PATH, reasons
from fairviz.training.pgpr.embedding import DIMENSIONS, Vectors
from fairviz.training.pgpr.graph import MOST_EDGES, Facts
from fairviz.training.pgpr.search import Search, by_chance
from fairviz.training.pgpr.walking import Policy, Walks
from tests.builders import pairs


def world(rows, item_ids, bought, scores):
    """One user, who has bought these items and has these scores."""
    table = pd.DataFrame(rows, columns=["head", "relation", "tail"])
    facts = Facts.from_table(table, pd.Index(list(item_ids)), pd.Index(["user"]))
    seen = sparse.csr_array(np.isin(list(item_ids), list(bought))[None])
    nodes, shifts = (
        np.zeros((len(names) + 1, DIMENSIONS), np.float32) for names in (facts.names, facts.relation_names)
    )
    nodes[: len(scores) + 1, 0] = [*scores, 1]
    return facts, facts.edges(seen), Vectors(nodes, shifts, np.empty(0)), seen


def small_world():
    rows = [("a", "by", "acme"), ("b", "by", "acme"), ("acme", "sells", "c"), ("a", "by", "alone"), ("x", "by", "y")]
    return world([*rows, ("a", "by", "brand:"), ("d", "by", "brand:")], "abcd", "a", [1, 2, 3, 4])


def test_only_named_entities_that_two_items_share_are_kept():
    facts, *_ = small_world()
    assert facts.names.tolist() == [*"abcd", "user", "acme"]
    assert facts.links.tolist() == [[0, 1, 5], [1, 1, 5], [2, 2, 5]]


def test_the_search_ranks_what_it_reaches_and_then_tops_up():
    _, edges, vectors, seen = small_world()
    reached = Search(edges, vectors, seen, (5, 5, 5)).run(np.array([0]), by_chance(np.random.default_rng(0)), float)
    assert (reached.items.tolist(), reached.scores.tolist()) == ([2, 1, 3], [3, 2, 4])
    assert reached.paths.tolist() == [[0, 1, 5, 2], [0, 1, 5, 1], [-1] * 4]


def test_only_one_relation_out_and_back_is_rewarded():
    _, edges, vectors, _ = small_world()
    walks = Walks.start(edges, vectors, np.array([0]), 4)
    for _ in range(2):
        walks = walks.along(np.array([0]), walks.actions()[0][:, 1])
    found, allowed = walks.actions()
    # It stays at acme, goes to b, or goes to c by another relation.
    assert walks.along(np.zeros(3, int), found[allowed]).rewards().tolist() == [0, 2 / 4, 0]


def test_of_too_many_edges_the_best_for_the_user_are_kept_in_order():
    ids, scores = [f"i{n:03}" for n in range(400)], np.random.default_rng(0).integers(0, 50, 400)
    _, edges, vectors, _ = world([(item, "in", "hub") for item in ids], ids, ids[:1], scores)
    walks = Walks.start(edges, vectors, np.array([0]), 400)
    for _ in range(2):
        walks = walks.along(np.array([0]), walks.actions()[0][:, 1])
    best = np.argsort(-scores[1:], kind="stable")[:MOST_EDGES] + 1
    assert edges.targets[walks.actions()[0][0, 1:]].tolist() == sorted(best)


@pytest.mark.slow
def test_the_policy_learns_to_take_the_rewarded_path():
    rows = [(item, "by", maker) for maker, items in (("poor", "ab"), ("good", "ac")) for item in items]
    _, edges, vectors, _ = world(rows, "abc", "a", [0, 0, 1])
    policy, random, rewards = Policy(torch.Generator().manual_seed(0)), np.random.default_rng(0), []
    optimiser = torch.optim.Adam(policy.parameters(), 0.001)
    for _ in range(60):
        loss, reward = policy.episode(Walks.start(edges, vectors, np.zeros(64, int), 3), random)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        rewards.append(reward)
    assert rewards[0] < 0.25 < 0.8 < rewards[-1]


@pytest.fixture(scope="module")
def log():
    shop = synthetic_shop(100, 60, dimensions=8)
    graph = pd.DataFrame({"head": shop["items"]["item_id"], "relation": "in", "tail": shop["items"]["planted group"]})
    users = shop["train"][["user_id"]].drop_duplicates().assign(country="here")
    return fairviz.load(train=shop["train"], test=shop["test"], items=shop["items"], users=users, knowledge_graph=graph)


def test_every_path_exists_and_survives_a_folder_and_a_zip(log, tmp_path):
    training = fairviz.train(log, "pgpr", epochs=3, beam=(3, 2, 3), device="cpu")
    trained, candidates = training.dataset, training.dataset.tables["candidates"]
    assert false_steps(log, candidates) == 0 < false_steps(log, candidates.assign(path_node="group 1"))
    assert candidates.merge(log.tables["train"]).empty
    assert "users" in trained.tables
    share = candidates.merge(trained.tables["recommendations"])["path_node"].isna().mean()
    assert 0 < share < 1
    assert training.notes[-1].startswith(f"{share:.2%} of the list slots have no path")
    write_folder(trained.tables, tmp_path / "model")
    (tmp_path / "model.zip").write_bytes(to_zip(trained.tables))
    for again in map(fairviz.load, (tmp_path / "model", tmp_path / "model.zip")):
        assert not any("path_" in note for note in again.notes)
        for user, items in enumerate(trained.supplied_lists[:20]):
            assert reasons(again, user, items) == reasons(trained, user, items) != {}


def test_a_path_is_told_by_title():
    paths = [("a", "produced_by", "brand:Acme", "produced_by"), ("a", "train", "007", "train")]
    paths += [("a", "also_bought", "b", "also_viewed"), (None,) * 4]
    rows = [("u", item, 1.0, *path) for item, path in zip("bcde", paths, strict=True)]
    items = pd.DataFrame({"item_id": list("abcde"), "title": ["Soap", "Towel", "C", "D", "E"]})
    data = fairviz.load(candidates=pairs(rows, "score", *PATH_COLUMNS), items=items)
    assert list(reasons(data, 0, np.arange(1, 5)).values()) == [
        "You bought “Soap”, by the same brand (Acme).",
        "You bought “Soap”, as did user 007, who also bought this.",
        "You bought “Soap”. Both are linked to “Towel” (also bought, then also viewed).",
        NO_PATH,
    ]


@pytest.mark.parametrize(("model", "beam"), [("pgpr", (25, 5)), ("pgpr", (25, 0, 1)), ("bpr", (25, 5, 1))])
def test_a_wrong_beam_is_refused(log, model, beam):
    with pytest.raises(fairviz.InputError, match="--beam"):
        fairviz.train(log, model, beam=beam)
