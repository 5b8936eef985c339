"""A model in one file, several models under one set of choices, and files that flags name."""

import json
import shlex

import numpy as np
import pytest

import fairviz
from fairviz.io.inventory import inventory_of
from fairviz.io.loading import load_dataset, load_datasets
from fairviz.io.readers.choices import Choices
from fairviz.io.upload import ROLE, Topic, Upload

VECTORS = "item_id,e0,e1\n10,1,0\n11,1,.1\n12,0,1\n"
LIVE = {"u": ["10", "12"], "v": ["12", "10"]}
NEW = {"u": ["11", "10"], "v": ["10", "12"]}


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text.replace("/", "\n"))
    return path


@pytest.fixture
def live(tmp_path):
    written(tmp_path / "live/recommendations.csv", "user_id,item_id,score,model/u,12,1,x/u,10,2,x/v,10,1,x/v,12,2,x")
    return written(tmp_path / "live/item_embeddings.csv", VECTORS).parent


def lists(data):
    return data.tables["recommendations"].groupby("user_id")["item_id"].agg(list).to_dict()


def personalize(**by_user):
    outputs = {user: {"recommendedItems": items, "scores": [0.9, 0.1]} for user, items in by_user.items()}
    lines = [{"input": {"userId": user}, "output": output, "error": None} for user, output in outputs.items()]
    return "\n".join(map(json.dumps, lines))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("als.csv", "user_id,item_id/u,11/u,10/v,10/v,12"),
        ("new_recommendations.csv", "user_id,item_id/u,11/u,10/v,10/v,12"),
        ("run.json", '{"u": {"10": 0.2, "11": 0.9}, "v": {"10": 7, "12": 3}}'),
        ("run.jsonl", '{"u": {"10": 0.2, "11": 0.9}}/{"v": {"10": 7, "12": 3}}'),
        ("ranks.json", '{"u": {"11": 1, "10": 2}, "v": {"10": 1, "12": 2}}'),
        ("als.json", json.dumps(NEW)),
        ("users.json.out", personalize(**NEW)),
        ("batch.json.out", '{"input": {"userId": "w"}, "output": null, "error": "Unknown"}/' + personalize(**NEW)),
    ],
)
def test_a_single_file_is_a_model_s_lists(run, live, tmp_path, name, text):
    path = written(tmp_path / name, text)
    assert lists(fairviz.load(path)) == NEW
    assert lists(load_datasets([(live, {}), (path, {})], Choices())[1]) == NEW
    run("compare", live, path, "--k", 2)


def test_one_user_is_enough(tmp_path):
    for name, text in (("a.json.out", personalize(u=NEW["u"])), ("a.json", '{"u": {"10": 0.2, "11": 0.9}}')):
        assert lists(fairviz.load(written(tmp_path / name, text))) == {"u": NEW["u"]}


def test_a_log_stays_a_log(tmp_path):
    plain, rated = "user_id,item_id/u,10", "user_id,item_id,rating/u,10,5"
    logs = [
        ("train.csv", plain, None),
        ("a.csv", rated, None),
        ("a.txt", "1 5 6 7/2 5", None),
        ("a.csv", plain, "train"),
    ]
    for name, text, alone in logs:
        assert list(load_dataset(written(tmp_path / name, text), {}, Choices(), alone=alone).tables) == ["train"]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("user,item,rank,Algorithm/u,11,1,ALS/u,10,2,ALS/v,10,1,ALS/v,12,2,ALS/u,12,1,Pop", "--where Algorithm=ALS"),
        ("user,item,rank,model/u,11,1,A 1/u,10,2,A 1/v,10,1,A 1/v,12,2,A 1/u,12,1,Pop", "--where 'model=A 1'"),
        ("user,item,distance/u,10,.9/u,11,.2/v,12,.5/v,10,.1", "--column recommendations.score=-distance"),
        ("user,item,price/u,11,1.5/u,10,7/v,10,7/v,12,9", "--column recommendations.score=none"),
    ],
)
def test_a_remedy_for_one_model_leaves_the_other_alone(live, tmp_path, text, remedy):
    models = [(live, {}), (written(tmp_path / "new.csv", text), {})]
    with pytest.raises(fairviz.InputError, match=remedy):
        load_datasets(models, Choices())
    flag, pair = shlex.split(remedy)
    first, second = load_datasets(
        models, Choices(**{"where" if flag == "--where" else "columns": dict([pair.split("=")])})
    )
    assert (lists(first), lists(second)) == (LIVE, NEW)
    assert (first.arguments[1:], second.arguments[1:]) == ((), (flag, pair))


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (Choices(where={"Algoritm": "ALS"}), "No table has a column 'Algoritm'"),
        (Choices(where={"model": "y"}), "no row has model = 'y'"),
        (Choices(columns={"recommendations.score": "-cost"}), "no column '-cost'"),
        (Choices(columns={"items.material": "split"}), "No table has a column 'material'"),
    ],
)
def test_a_choice_that_fits_no_model_is_refused(live, choices, message):
    with pytest.raises(fairviz.InputError, match=message):
        load_datasets([(live, {}), (live, {})], choices)


@pytest.mark.parametrize(
    ("name", "text"), [("train.csv", "user_id,item_id/,10"), ("recs-00000-of-00002.csv", "u,10"), ("x.parquet", "no")]
)
def test_a_faulty_table_that_is_not_needed_is_only_noted(live, name, text):
    written(live / "items.csv", "item_id,title/10,Mug/11,Cup")
    assert load_dataset(live, {}, Choices(), needs=["items"]).n_items == 3
    written(live / name, text)
    data = load_dataset(live, {}, Choices(), needs=["items"])
    assert (data.titles.tolist(), name in data.notes[0]) == (["Mug", "Cup"], True)
    assert (live / name).resolve() in data.paths
    written(live / "items.csv", "item_id,title/,Mug")
    with pytest.raises(fairviz.InputError, match=r"items\.csv, row 2"):
        load_dataset(live, {}, Choices(), needs=["items"])


def test_the_command_of_an_upload_calls_no_file_unused_that_it_names(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.csv": VECTORS, "b.csv": "user_id,item_id/u,10", "c.csv": "user_id,item_id/u,11"}
    upload = Upload().with_files([(n, written(tmp_path / "DATA" / n, text).read_bytes()) for n, text in files.items()])
    for name, role in zip(files, ("item_embeddings", "recommendations", "test"), strict=True):
        upload = upload.answered(Topic(name, ROLE), role)
    printed = run("intake", *inventory_of(upload)[1].arguments)
    assert ("not used" in printed, "taken as train" in printed) == (False, False)


def test_only_what_no_flag_names_is_unused(live):
    np.savez(live / "model.npz", a=np.eye(3), b=np.eye(3))
    written(live / "out/part-0.csv", "user_id,item_id/u,11")
    flags = {"similarity_embeddings": f"{live}/model.npz#a", "item_ids": ["10", "11", "12"], "train": live / "out"}
    notes = fairviz.load(live, **flags).notes
    assert [note.split()[0] for note in notes if "is not used" in note] == ["model.npz#b"]
    assert "item_embeddings" in fairviz.load(live, similarity_embeddings=live / "item_embeddings.csv").tables
