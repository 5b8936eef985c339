"""One contract, run over every model."""

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.data.shop import synthetic_shop
from fairviz.recommenders.training import MODELS
from tests.builders import pairs


@pytest.fixture(scope="module")
def tables():
    shop = synthetic_shop(400, 100, dimensions=8)
    items = shop["items"]
    graph = pd.DataFrame({"head": items["item_id"], "relation": "in", "tail": items["planted group"]})
    return {"train": shop["train"], "test": shop["test"], "knowledge_graph": graph}


@pytest.mark.parametrize("model", MODELS)
def test_learns_repeats_and_never_sees_test(model, tables):
    steps = []
    trained = fairviz.train(fairviz.load(**tables), model, epochs=40, device="cpu", progress=steps.append)
    # Random lists score about 0.06 here.
    assert trained.accuracy.ndcg > 0.2
    assert fairviz.audit(trained.dataset).accuracy == trained.accuracy
    assert len(trained.dataset.tables["test"]) == len(tables["test"])
    losses = [step.point["loss"] for step in steps if step.point]
    assert len(losses) == trained.epochs
    assert losses[-1] < losses[0]
    shuffled = tables["test"].assign(user_id=tables["test"]["user_id"].to_numpy()[::-1])
    again = fairviz.train(fairviz.load(**tables | {"test": shuffled}), model, epochs=40, device="cpu")
    assert np.array_equal(again.dataset.similarity_vectors, trained.dataset.similarity_vectors)


@pytest.mark.parametrize("model", MODELS)
def test_can_be_cancelled(model, tables):
    def cancel(step):
        raise fairviz.Cancelled

    with pytest.raises(fairviz.Cancelled):
        fairviz.train(fairviz.load(**tables), model, progress=cancel)


def test_stops_early(tables):
    assert fairviz.train(fairviz.load(**tables), "bpr", epochs=2000).epochs < 2000


def test_filters_say_what_they_removed_and_time_holds_out_the_latest():
    rows = [(user, item, 5, 100 - item) for user in "ab" for item in range(10)] + [("a", 10, 1, 0), ("c", 0, 5, 0)]
    log = fairviz.load(train=pairs(rows, "rating", "timestamp"))
    trained = fairviz.train(log, "bpr", epochs=1, min_rating=3, core=2, split="time")
    assert trained.notes[:2] == (
        "Keeping ratings of 3 or more removed 1 interactions, 0 users and 1 items.",
        "The 2-core removed 1 interactions, 1 users and 0 items.",
    )
    assert sorted(trained.dataset.tables["test"]["item_id"]) == ["0", "0", "1", "1", "2", "2"]
