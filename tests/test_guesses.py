"""A guess stands only when the data confirms it. Otherwise the reader asks, or refuses and names the cause."""

import io
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fairviz
from fairviz.fairness.intake import intake_report
from fairviz.io.assemble import assemble_frames
from fairviz.io.inventory import inventory_of
from fairviz.io.readers.choices import Ambiguous
from fairviz.io.upload import Upload
from tests.builders import pairs, vectors

# A slash separates lines.
VECTORS = "item_id,e0,e1/10,1,0/11,1,.1/12,0,1/13,.1,1"
LISTS = "user_id,item_id,rank/1,10,1/1,12,2/2,10,1/2,13,2"
BASE_LISTS = {"1": ["10", "12"], "2": ["10", "13"]}
VALUES = np.array([[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
ITEM_IDS = ["10", "11", "12", "13"]


@pytest.fixture
def export(tmp_path):
    def write(files=None, **roles):
        by_role = {"item_embeddings": VECTORS, "recommendations": LISTS} | roles
        for name, text in ({f"{role}.csv": text for role, text in by_role.items()} | (files or {})).items():
            if text is not None:
                (path := tmp_path / "export" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text if isinstance(text, bytes) else text.replace("/", "\n").encode())
        return tmp_path / "export"

    return write


def parquet(text):
    return pd.read_csv(io.StringIO(text.replace("/", "\n"))).to_parquet(index=False)


def audit(data):
    return fairviz.audit(data, alpha=0.05, k=2)


def lists(data):
    rows = zip(data.user_ids, audit(data).lists, strict=True)
    return {user: data.item_ids[row[row >= 0]].tolist() for user, row in rows}


def assert_base(data, *named):
    assert (lists(data), audit(data).bias, data.item_ids.tolist()) == (BASE_LISTS, 0.5, ITEM_IDS)
    assert np.array_equal(data.similarity_vectors, VALUES)
    for text in named:
        assert text in " ".join(data.notes)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"recommendations": "user_id,item_id,rank/1,10.0,1/1,12.0,2"}, "'10.0', '12.0'.*'10', '11'"),
        ({"recommendations": "user_id,item_id,rank/1,4.00638E+12,1/1,12,2"}, r"'4.00638E\+12'.*'10', '11'"),
        ({"new_recommendations": "user_id,item_id,rank/1,x,1"}, "new_recommendations.csv: none of its item ids"),
        ({"recommendations": "user_id,item_id/1.23457E+14,10/1.23457E+14,12"}, "row 2: user_id .* rounded"),
        ({"recommendations": "user_id,item_id/\\N,10"}, "user_id is blank"),
        ({"recommendations": 'user_id,items/1,"[[10, 12]]"/2,"[[10, 13]]"'}, "neither ids nor"),
        ({"recommendations": "user_id,items/1,[10 11 ... 13]"}, "row 2: .* not a whole, plain list"),
        ({"recommendations": 'user_id,items/1,"[Row(item=10, rating=0.9)]"'}, "not a whole, plain list"),
        ({"test": "user_id,10,11,12/1,0,1,0/2,1,0,0"}, "matrix of 0 and 1"),
        ({"recommendations": "1,10,0.9,12,0.5/2,10,0.8,13,0.4"}, "alternate items and scores"),
        ({"recommendations": "user_id,item_id,match/1,12,50%/1,10,90%"}, "order of 'match'"),
        ({"recommendations": 'user_id,items,distances/1,"[12, 10]","[0.9, 0.5]"'}, "order of 'distance'"),
        ({"item_embeddings": 'item_id,vector/10,"[[1, 0]]"'}, "lists within lists"),
        ({"train": "1,10,5/1,11/2,10,4/2,12"}, "cells where the table has"),
        ({"item_embeddings": "item_idx,code,e0,e1/0,10,1,0/1,11,1,.1"}, "--column item_embeddings.item_id="),
    ],
)
def test_refusals_name_the_cause(export, roles, message):
    with pytest.raises(fairviz.InputError, match=message):
        fairviz.load(export(**roles))


def test_a_partial_miss_states_its_share(export):
    data = fairviz.load(export(recommendations=LISTS.replace("13", "013")))
    assert data.share_without_vector(data.supplied_lists) == 0.25
    assert intake_report(data).tables["items_matched"].tolist() == ["4 of 4", "2 of 3"]
    assert any("25% of the list slots" in note and "'013'" in note and "'10'" in note for note in data.notes)


def test_lists_from_vectors_state_the_share_that_similarity_lacks(export):
    users, some = "user_id,e0,e1/1,1,0", "item_id,e0,e1/12,0,1/13,.1,1"
    data = fairviz.load(export(recommendations=None, user_embeddings=users, similarity_embeddings=some))
    assert any("100% of the list slots" in note for note in audit(data).notes)


def test_a_column_of_known_ids_is_the_id(export):
    folder = export()
    catalogue = pd.DataFrame({"Product Code": [13, 11, 10, 12], "Product Name": list("ABCD")})
    catalogue.to_excel(folder / "items.xlsx", index=False)
    assert fairviz.load(folder).titles.tolist() == list("CBDA")
    with pytest.raises(fairviz.InputError, match="--item-ids"):
        fairviz.load(folder, item_embeddings=VALUES)


@pytest.mark.parametrize("ids", [ITEM_IDS, ["0", "1", "2", "3"]])
def test_projector_metadata_may_be_ids(export, ids):
    files = {"vectors.tsv": ".1\t1/1\t0/0\t1/1\t.1", "metadata.tsv": "/".join(ids[row] for row in (3, 0, 2, 1))}
    listed = f"user_id,item_id/1,{ids[0]}/1,{ids[2]}/2,{ids[0]}/2,{ids[3]}"
    data = fairviz.load(export(files, item_embeddings=None, recommendations=listed))
    assert (data.item_ids.tolist(), data.similarity_vectors.tolist()) == (ids, VALUES.tolist())


FIRST, SECOND = "user_id,item_id,rank/1,10,1/1,12,2", "user_id,item_id,rank/2,10,1/2,13,2"
IN_PARTS = {
    "Spark": {"recommendations.csv/part-00000.csv": FIRST, "recommendations.csv/part-00002.csv": SECOND}
    | {"recommendations.csv/part-00001.csv": "", "recommendations.csv/_SUCCESS": ""},
    "Hadoop": {"recs/part-r-00000": "1\t10\t.9/1\t12\t.5", "recs/part-r-00001": "2\t10\t.9/2\t13\t.5"},
    "Dask": {"recs/part.0.parquet": parquet(FIRST), "recs/part.1.parquet": parquet(SECOND)},
    "Dask text": {"recs/0.part": FIRST, "recs/1.part": SECOND},
    "DuckDB": {"recs/data_0.parquet": parquet(FIRST), "recs/data_1.parquet": parquet(SECOND)},
    "Hive": {
        "recs/user_id=1/part-0.csv": "item_id,rank/10,1/12,2",
        "recs/user_id=2/part-0.csv": "item_id,rank/10,1/13,2",
    },
    "named folder": {"recommendations/north.csv": FIRST, "recommendations/south.csv": SECOND},
    "shards": {"recs-00000-of-00002.csv": FIRST, "recs-00001-of-00002.csv": SECOND},
    "loose parts": {"part-00000.csv": FIRST, "part-00001.csv": SECOND},
    "one header": {"recommendations_1.csv": FIRST, "recommendations_2.csv": "2,10,1/2,13,2"},
    "dotted": {"recommendations.part1.csv": FIRST, "recommendations.part2.csv": SECOND},
}


@pytest.mark.parametrize("style", IN_PARTS)
def test_a_table_in_parts_is_one_table(export, style):
    folder = export(IN_PARTS[style], recommendations=None)
    for source in (folder, shutil.make_archive(folder, "zip", folder.parent, folder.name)):
        assert_base(fairviz.load(source), "files read as one table")


def test_a_flag_may_point_at_parts(export, tmp_path):
    parts = shutil.move(export(IN_PARTS["Dask"]) / "recs", tmp_path / "out")
    assert_base(fairviz.load(export(recommendations="user_id,item_id/1,11"), recommendations=parts))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"recs-00000-of-00003.csv": FIRST, "recs-00001-of-00003.csv": SECOND}, "a part is missing"),
        ({"recs/part-0.csv": FIRST, "recs/part-1.csv": "user_id,item_id/2,10"}, "not parts of one table"),
        ({"recs/part-0.csv": FIRST, "recs/part-1.csv": SECOND + "/,11,3"}, "row 4 of part-1.csv: user_id is blank"),
        ({"recs_1.csv": "user,item,score/1,10,.9/2,10,.9", "recs_2.csv": "user,item,score/1,11,5/2,12,4"}, "rival"),
        ({"recs_part2.csv": SECOND}, "a part is missing"),
        ({"top10.csv": FIRST, "top20.csv": SECOND}, "could both be recommendations"),
        ({"recommendations/als/lists.csv": LISTS}, "recommendations/"),
    ],
)
def test_files_that_are_not_one_table(export, files, message):
    with pytest.raises(fairviz.InputError, match=message):
        fairviz.load(export(files, recommendations=None))


def test_whatever_is_not_read_is_named(export):
    files = {"old/recommendations.csv": FIRST, "terms.csv": "a,b/1,2", "model.bin": "x", "images/1.png": "x"}
    files["train_history.json"] = '{"loss": [0.5, 0.4], "val_loss": [0.6, 0.5]}'
    folder = export(files, train="user_id,item_id,shop/1,11,north")
    assert_base(fairviz.load(folder), "train_history.json", "'shop'", "old/", "terms.csv", "model.bin", "images/")


@pytest.mark.parametrize(
    "cell",
    [
        "[[10, 0.9], [X, 0.5]]",
        "[('10', 5), ('X', 4)]",
        "[np.int64(10), np.int64(X)]",
        "[(np.str_('10'), np.float32(0.9)), (np.str_('X'), np.float32(0.5))]",
        "array([10, X], dtype=int32)",
        "tensor([10, X], device='cuda:0')",
        "[{'item_id': X, 'score': 0.5}, {'item_id': 10, 'score': 0.9}]",
        "{10: 0.9, X: 0.5}",
        "{10,X}",
        "[10, X, None]",
    ],
)
@pytest.mark.parametrize("header", ["items", "item_id"])
def test_lists_in_a_cell(export, cell, header):
    rows = [f'{user},"{cell.replace("X", second)}"' for user, second in ((1, "12"), (2, "13"))]
    assert_base(fairviz.load(export(recommendations="/".join([f"user_id,{header}", *rows]))))


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ("item_id,item_idx,e0,e1/10,0,1,0/11,1,1,.1/12,2,0,1/13,3,.1,1", "'item_idx'"),
        ("item_id,x,y,n/10,1,0,0/11,1,.1,1/12,0,1,2/13,.1,1,3", "'n'"),
        ("item_id,e1,e0,price/10,0,1,9.5/11,.1,1,3/12,1,0,4/13,1,.1,70", "'price'"),
        ("item_id,kind,x,y/10,tea,1,0/11,tea,1,.1/12,1984,0,1/13,cake,.1,1", "'kind'"),
        ("item_id,tags,e0,e1/10,[1],1,0/11,[2],1,.1/12,[3],0,1/13,[4],.1,1", "'tags'"),
        ("item_id,x,y,sold/10,1,0,500/11,1,.1,20/12,0,1,33/13,.1,1,700", "'sold'"),
        ("V1,V2,V3/10,1,0/11,1,.1/12,0,1/13,.1,1", "taken as the id"),
        (VECTORS + "/Total,2.1,2.1", "'Total'"),
        (VECTORS + "/,2.1,2.1", "sums up"),
        (VECTORS + "/Average,.525,.525/Sum,2.1,2.1", "'Average'"),
    ],
)
def test_spare_parts_of_a_vector_table_are_named(export, table, named):
    assert_base(fairviz.load(export(item_embeddings=table)), named)


@pytest.mark.parametrize(("first", "second"), [("e0", "e1"), ("x", "y")])
def test_dimensions_of_equal_names_are_aligned(export, first, second):
    items = f"item_id,{second},{first}/10,0,1/11,.1,1/12,1,0/13,1,.1"
    folder = export(item_embeddings=items, user_embeddings=f"user_id,{first},{second}/1,1,-.1", recommendations=None)
    assert lists(fairviz.load(folder)) == {"1": ["10", "11"]}


@pytest.mark.parametrize(
    "test",
    [
        "user_id,item_id,relevance/1,10,0/1,11,1",
        "user_id,item_id,clicked/1,10,False/1,11,True",
        "user_id,item_id,rating/1,10,0/1,11,1",
        "1,10,0/1,11,1",
        "1 0 10 0/1 0 11 2",
    ],
)
def test_relevance_0_is_no_hit(export, test):
    assert audit(fairviz.load(export(test=test))).accuracy.ndcg == 0


@pytest.mark.parametrize(
    "listed",
    [
        "1 Q0 12 2 0.5 als/1 Q0 10 1 0.9 als/2 Q0 10 1 0.9 als/2 Q0 13 2 0.5 als",
        "1\tQ0\t10\t1\t9\trun/1\tQ0\t12\t2\t5\trun/2\tQ0\t10\t1\t9\trun/2\tQ0\t13\t2\t5\trun",
        "1,10,12/2,10,13",
        "1;10;0,9/1;12;0,5/2;10;0,9/2;13;0,5",
        "1,12,2/1,10,1/2,10,1/2,13,2",
        "user_id,item_id,rank,score/1,12,0,.5/1,10,0,.9/2,10,0,.9/2,13,0,.5",
        "user_id,item_id,distance/1,10,.1/1,12,.5/2,10,.1/2,13,.5",
        "user_id,item_id,confidence/1,10,.9/1,12,.5/2,10,.9/2,13,.5",
        "row,user_id,item_id/0,1,10/1,1,12/2,2,10/3,2,13",
        "user_id,item_id,order/1,12,2/1,10,1/2,10,1/2,13,2",
        "user_id,rank2,rank1/1,12,10/2,13,10",
        LISTS + "/1,\\N,3/2,NULL,\\N",
        LISTS + "/Total,45,6",
    ],
)
def test_lists_that_the_data_settles(export, listed):
    assert_base(fairviz.load(export(recommendations=listed)))


def test_a_marker_leaves_its_slot_empty(export):
    assert lists(fairviz.load(export(recommendations=LISTS.replace("13", "\\N")))) == {"1": ["10", "12"], "2": ["10"]}


@pytest.mark.parametrize("test", ["1,10,5/2,11,4", "1,10,click/2,11,view", "1,10,5,1700000000,3/2,11,4,1700000001,7"])
def test_columns_that_hold_no_ids_are_no_items(export, test):
    assert fairviz.load(export(test=test)).relevant_counts.tolist() == [1, 1]


def upload_of(folder):
    return Upload().with_files([(file.name, file.read_bytes()) for file in sorted(folder.iterdir())])


def answered(upload, answer):
    """As the table of files takes it: in the first cell that is open and offers it."""
    cells = (cell for row in inventory_of(upload)[0].rows for cell in row.cells)
    return upload.answered(next(c.topic for c in cells if c.value is None and answer in c.options), answer)


def relevant(data):
    return data.relevant_counts.tolist()


WORST_FIRST = {user: items[::-1] for user, items in BASE_LISTS.items()}


@pytest.mark.parametrize(
    ("roles", "key", "outcome", "answers"),
    [
        (
            {"test": "1,7,5/2,8,4", "item_embeddings": VECTORS + "/4,1,1/5,1,2/7,1,3/8,1,4"},
            "test.item_id",
            relevant,
            {"2": [1, 1], "rest": [2, 2]},
        ),
        ({"test": "user,item,rating/1,10,0/1,11,8"}, "test.relevance", relevant, {"rating": [1, 0], "none": [2, 0]}),
        (
            {"recommendations": "user_id,item_id,predicted_rating_confidence/1,12,.5/1,10,.9/2,13,.5/2,10,.9"},
            "recommendations.score",
            lists,
            {"predicted_rating_confidence": BASE_LISTS, "none": WORST_FIRST},
        ),
        (
            {"recommendations": "user_id,item_id,distance/1,12,.5/1,10,.1/2,13,.5/2,10,.1"},
            "recommendations.score",
            lists,
            {"-distance": BASE_LISTS, "distance": WORST_FIRST},
        ),
        (
            {"recommendations": 'user_id,items/1,"[[12, 0.5], [10, 0.9]]"/2,"[[13, 0.5], [10, 0.9]]"'},
            "recommendations.score",
            lists,
            {"value": BASE_LISTS, "none": WORST_FIRST},
        ),
        ({"items": "title/D/B/A/C"}, "items.item_id", lambda data: "".join(data.titles), {"none": "DBAC"}),
    ],
)
def test_a_question_names_answers_that_work(export, roles, key, outcome, answers):
    folder = export(**roles)
    with pytest.raises(Ambiguous) as asked:
        fairviz.load(folder)
    for answer, expected in answers.items():
        assert f"--column {key}={answer} " in str(asked.value)
        assert outcome(fairviz.load(folder, columns={key: answer})) == expected
        assert outcome(inventory_of(answered(upload_of(folder), answer))[1]) == expected


def test_lists_and_ids_must_agree_in_shape():
    arrays = {"item_embeddings": VALUES, "item_ids": ITEM_IDS, "recommendations": np.array([[0, 2], [0, 3]])}
    assert lists(fairviz.load(**arrays, user_ids=["[PAD]", "1", "2"])) == BASE_LISTS
    for more, message in [
        ({"user_ids": ["1", "2", "3"]}, "2 users, but 3 user_ids"),
        ({"user_embeddings": np.eye(3, 2)}, "2 users for 3 vectors"),
        ({"test": pairs([(1, 10), (2, 10)])}, "have '2' and no '0'"),
        ({"item_embeddings": np.pad(VALUES, ((1, 0), (0, 0)))}, "spare row"),
        ({"train": sparse.csr_array(np.eye(4, 2))}, "items × users"),
        ({"train": sparse.csr_array(np.eye(4, 2)), "user_ids": ["1", "2"]}, "items × users"),
    ]:
        with pytest.raises(fairviz.InputError, match=message):
            fairviz.load(**arrays | more)


def test_a_list_of_ids_in_another_order_than_its_numbers():
    with pytest.raises(fairviz.InputError, match="another order"):
        fairviz.load(item_embeddings=VALUES, item_ids=pd.DataFrame({"item_id": ITEM_IDS, "row": [1, 0, 3, 2]}))


def test_an_encoding_answers_for_the_file_that_asked(export):
    log = "user_id,item_id,shop\n1,11,Zoë\n".encode("cp1252")
    folder = export({"train.csv": log}, items="item_id,title/10,Café")
    assert fairviz.load(folder, encoding="windows-1252").titles[0] == "Café"
    export({"items.csv": "item_id,title\n10,Чай\n".encode("cp1251")})
    assert fairviz.load(folder, encoding="windows-1252,items.csv=windows-1251").titles[0] == "Чай"
    upload = answered(answered(upload_of(folder), "windows-1251"), "windows-1252")
    assert inventory_of(upload)[1].titles[0] == "Чай"


@pytest.mark.parametrize("settings", [{}, {"similar_share": 0.001}])
def test_copies_of_one_vector_do_not_use_up_the_share_of_pairs(movies, settings):
    warm = movies.tables["item_embeddings"]
    cold = vectors("item", np.tile(warm.iloc[:, 1:].mean(), (280, 1)), [f"cold{n}" for n in range(280)])
    tables = {role: movies.tables[role] for role in ("user_embeddings", "train")}
    data = fairviz.load(**tables, item_embeddings=pd.concat([warm, cold], ignore_index=True))
    before, after = fairviz.audit(movies, **settings), fairviz.audit(data, **settings)
    assert after.alpha == pytest.approx(before.alpha, rel=0.01)
    for notes in (after.notes, intake_report(data).notes):
        assert any("280 items have copies" in note for note in notes)


@pytest.mark.parametrize("role", ["candidates", "user_embeddings"])
def test_a_user_with_nothing_to_be_offered_is_no_user(export, role):
    offers = {"candidates": "user_id,item_id,score/1,10,1/2,10,1", "user_embeddings": "user_id,e0,e1/1,1,0/2,1,0"}
    seen, wanted = "user_id,item_id/2,10/2,11/2,12/2,13", "user_id,item_id/1,10/2,10"
    result = audit(fairviz.load(export(recommendations=None, train=seen, test=wanted, **{role: offers[role]})))
    assert (result.n_users, result.accuracy.ndcg) == (1, 1)
    assert any("seen every item on offer, 1 user: '2'" in note for note in result.notes)


def test_a_saved_analysis_opens_whole_though_its_tables_would_now_be_refused(tmp_path):
    frames = {
        "item_embeddings": vectors("item", [*VALUES, VALUES.sum(axis=0)], [*ITEM_IDS, "Total"]),
        "recommendations": pairs([("1.23457E+14", "10.0", 1), ("2", "\\N", 1)], "rank"),
        "test": pairs([("2", "10", "0"), ("2", "11", "8")], "rating"),
    }
    data = assemble_frames("old", frames)
    fairviz.save_analysis(data, tmp_path / "old.fairviz")
    assert fairviz.load(tmp_path / "old.fairviz").fingerprint == data.fingerprint
    with zipfile.ZipFile(tmp_path / "fresh.zip", "w") as archive:
        for role, frame in frames.items():
            archive.writestr(f"export/tables/{role}.parquet", frame.to_parquet())
    with pytest.raises(fairviz.InputError, match="rounded"):
        fairviz.load(tmp_path / "fresh.zip")
