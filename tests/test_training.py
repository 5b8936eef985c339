"""One contract, run over every model."""

import numpy as np
import pandas as pd
import pytest
import torch

import fairviz
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.io.writing import write_folder
from fairviz.training.training import MODELS
from tests.builders import pairs


@pytest.fixture(scope="module")
def tables():
    shop = synthetic_shop(400, 100, dimensions=8)
    items = shop["items"]
    graph = pd.DataFrame({"head": items["item_id"], "relation": "in", "tail": items["planted group"]})
    return {"train": shop["train"], "test": shop["test"], "knowledge_graph": graph}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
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
@pytest.mark.slow
def test_can_be_cancelled(model, tables):
    def cancel(step):
        raise fairviz.Cancelled

    with pytest.raises(fairviz.Cancelled):
        fairviz.train(fairviz.load(**tables), model, progress=cancel)


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("form", "order"),
    [
        ("%m/%d/%Y", None),
        ("%d.%m.%y %H:%M", None),
        ("%m/%d/%Y %I:%M %p", None),
        ("%b %d, %Y", None),
        ("%Y/%m/%d", None),
        ("%d/%m/%Y", "day-first"),
        ("%m/%d/%Y", "month-first"),
    ],
)
def test_a_time_split_reads_spreadsheet_dates_or_asks(form, order):
    dates = pd.to_datetime(["2024-02-01", "2024-01-12" if order else "2024-01-19", "2023-12-03"]).strftime(form)
    log = fairviz.load(train=pairs([("a", item, date) for item, date in zip("xyz", dates, strict=True)], "date"))
    if order:
        with pytest.raises(fairviz.InputError, match="--date-order day-first"):
            fairviz.train(log, "bpr", epochs=1, split="time")
    trained = fairviz.train(log, "bpr", epochs=1, split="time", date_order=order)
    assert trained.dataset.tables["test"]["item_id"].tolist() == ["x"]


def test_dates_in_both_orders_are_refused():
    log = fairviz.load(train=pairs([("a", "x", "19/11/2024"), ("a", "y", "11/19/2024")], "date"))
    with pytest.raises(fairviz.InputError, match="row 2: timestamp '11/19/2024'"):
        fairviz.train(log, "bpr", split="time")


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
@pytest.mark.slow
def test_a_caller_s_mode_changes_nothing(tables, mode):
    log = fairviz.load(**tables)
    with mode():
        inside = fairviz.train(log, "kgat", epochs=2, device="cpu")
    assert inside.dataset.fingerprint == fairviz.train(log, "kgat", epochs=2, device="cpu").dataset.fingerprint


def test_a_trained_folder_opens_as_it_was_though_ratings_are_0(tmp_path):
    log = fairviz.load(train=pairs([(user, item, item % 3) for user in "ab" for item in range(12)], "rating"))
    trained = fairviz.train(log, "bpr", epochs=1).dataset
    assert (trained.tables["test"]["rating"] == 0).any()
    write_folder(trained.tables, tmp_path)
    assert fairviz.load(tmp_path).fingerprint == trained.fingerprint


@pytest.mark.parametrize("name", ["model", "split", "seed", "core"])
def test_none_is_refused_where_a_value_is_needed(tiny, name):
    with pytest.raises(fairviz.InputError, match=f"--{name} is None"):
        fairviz.train(tiny, **{name: None})
