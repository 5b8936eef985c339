"""Groups are the same however a table writes them, and none is made up."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fairviz
from fairviz.core.column_groups import UnclearGroups, item_columns, item_labels, memberships
from fairviz.core.user_groups import user_labels
from fairviz.io.inventory import inventory_of
from fairviz.io.upload import COLUMN, Topic, Upload
from fairviz.io.writing import to_zip

IDS = ["10", "11", "12", "13"]
GENRES = [["Drama", "Comedy"], ["Drama"], ["Comedy", "Drama"], ["Horror"]]
BY_GENRE = {"Comedy": ["10", "12"], "Drama": ["10", "11", "12"], "Horror": ["13"]}
SELLERS = ["Oak | Official Store", "Elm | Official Store", "Ash", "Ash"]
MATERIALS = ["Gold, Leather", "Gold", "Steel, Leather", "Steel"]
SPLIT = {"Gold": ["10", "11"], "Leather": ["10", "12"], "Steel": ["12", "13"]}
WHOLE = {name: [item] for name, item in zip(MATERIALS, IDS, strict=True)}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "item_embeddings.csv").write_text("item_id,e0,e1\n10,1,0\n11,1,.1\n12,0,1\n13,-1,0\n")
    (folder / "recommendations.csv").write_text("user_id,item_id,rank\n1,10,1\n2,10,1\n3,10,1\n")
    return folder


def items(cells, column="kind"):
    return pd.DataFrame({"item_id": IDS, column: cells})


def named(labels, ids):
    return {name: ids[rows].tolist() for name, rows in zip(labels.names, labels.members.T.toarray(), strict=True)}


def groups(data, column="kind"):
    return named(item_labels(data, column), data.item_ids)


def assert_lasting(data, expected, tmp_path):
    """As read, saved, downloaded and added to on the Data page."""
    fairviz.save_analysis(data, tmp_path / "a.fairviz")
    (tmp_path / "a.zip").write_bytes(to_zip(data.tables))
    again = [fairviz.load(tmp_path / name) for name in ("a.fairviz", "a.zip")]
    assert [groups(each) for each in (data, *again, inventory_of(Upload.of(data))[1])] == [expected] * 4


WRITTEN_AS = {
    "pipes": lambda: items(map("|".join, GENRES)),
    "spaced pipes": lambda: items(["Drama | Comedy", "Drama", "Comedy | Drama", "Horror"]),
    "RecBole": lambda: items(map(" ".join, GENRES), "kind:token_seq"),
    "pandas": lambda: items(GENRES),
    "numpy": lambda: items([str(np.array(each)) for each in GENRES]),
    "JSON": lambda: items(map(json.dumps, GENRES)),
    "Spark": lambda: items([f"[{', '.join(each)}]" for each in GENRES]),
    "a row for each": lambda: items(GENRES).assign(title=list("abcd")).explode("kind"),
    "rows of pipes": lambda: pd.concat(
        [items(["Drama|Comedy", "Drama", "Comedy", "Horror"]), items(["", "", "Drama", ""])]
    ),
}


@pytest.mark.parametrize("style", [*WRITTEN_AS, "Parquet lists"])
@pytest.mark.slow
def test_drama_has_three_items(folder, tmp_path, style):
    if style in WRITTEN_AS:
        WRITTEN_AS[style]().to_csv(folder / "items.csv", index=False)
    else:
        items(GENRES).to_parquet(folder / "items.parquet")
    assert_lasting(fairviz.load(folder), BY_GENRE, tmp_path)


def test_a_list_s_names_stay_whole(folder, tmp_path):
    lists = [["Children's", "Oak | Elm"], ["Gold, Leather"], [], ["Café", 'The "A" list']]
    items(lists).to_csv(folder / "items.csv", index=False)
    expected = {name: [item] for item, names in zip(IDS, lists, strict=True) for name in names}
    assert_lasting(fairviz.load(folder), expected, tmp_path)


def test_rows_with_different_titles_are_not_merged(folder):
    (folder / "items.csv").write_text("item_id,title,kind\n10,Mug,a\n10,Desk,b\n11,Pan,a\n")
    data = fairviz.load(folder)
    assert groups(data) == {"a": ["10", "11"]}
    assert any("different titles" in note for note in data.notes)


def test_a_shared_suffix_hides_no_pair(folder, tmp_path):
    data = fairviz.load(folder, items=items(SELLERS))
    assert fairviz.audit(data, alpha=0.05, across="kind").violating_pairs == 1
    assert_lasting(data, {"Ash": ["12", "13"], SELLERS[0]: ["10"], SELLERS[1]: ["11"]}, tmp_path)


@pytest.mark.parametrize(
    "cells",
    [
        MATERIALS,
        ["Gold; Leather", "Gold", "Leather", ""],
        ["Oak|Official Store", "Elm|Official Store", "Ash", ""],
        [*SELLERS[:2], "Oak", "Elm"],
        ["Gold, Leather", "Gold", "Leather", *map(str, range(100))],
    ],
)
def test_a_mark_that_nothing_confirms_is_asked_about(cells):
    with pytest.raises(UnclearGroups, match=r"--column items\.kind=split or --column items\.kind=whole"):
        memberships(pd.DataFrame({"kind": cells}), "kind", "item")


def test_a_few_commas_among_many_names_are_part_of_them():
    brands = ["Acme, Inc.", "Apex, Inc.", *map(str, range(100))]
    assert memberships(pd.DataFrame({"brand": brands}), "brand", "item").names.tolist() == sorted(brands)


@pytest.mark.parametrize(("answer", "expected"), [("split", SPLIT), ("whole", WHOLE)])
def test_the_answer_works_everywhere(run, folder, tmp_path, answer, expected):
    items(MATERIALS).to_csv(folder / "items.csv", index=False)
    run("audit", folder)
    assert f"--column items.kind={answer}" in run("groups", folder, "--group-by", "kind", code=2)
    found = run("groups", folder, "--group-by", "kind", "--column", f"items.kind={answer}", "--json")
    assert len(found["item_groups"]) == len(expected)
    assert_lasting(fairviz.load(folder, columns={"items.kind": answer}), expected, tmp_path)

    upload = Upload().with_files([(file.name, file.read_bytes()) for file in folder.iterdir()])
    topic = Topic("items.csv", COLUMN, "kind")
    for each, value in ((upload, None), (upload.answered(topic, answer), answer)):
        listed, data = inventory_of(each)
        (cell,) = (cell for row in listed.rows for cell in row.cells if cell.topic == topic)
        assert (cell.value, list(cell.options)) == (value, ["split", "whole"])
    assert groups(data) == expected


def test_a_column_in_doubt_is_not_the_first_choice():
    table = pd.DataFrame({"item_id": range(8), "material": MATERIALS * 2, "shelf": list("ab") * 4})
    assert item_columns(fairviz.load(items=table)) == ["shelf", "material"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (SELLERS, {"Oak": ["10"], "Elm": ["11"], "Official Store": ["10", "11"], "Ash": ["12", "13"]}),
        (["a|b", "c|b", "", "d"], {"a": ["10"], "b": ["10", "11"], "c": ["11"], "d": ["13"]}),
        (MATERIALS, WHOLE),
    ],
)
def test_an_analysis_of_the_first_release_keeps_its_groups(folder, tmp_path, cells, expected):
    fairviz.save_analysis(fairviz.load(folder, items=items(cells)), stream := tmp_path / "new.fairviz")
    with zipfile.ZipFile(stream) as new, zipfile.ZipFile(tmp_path / "old.fairviz", "w") as old:
        for member in new.namelist():
            old.writestr(member, items(cells).to_parquet() if member == "tables/items.parquet" else new.read(member))
    assert_lasting(fairviz.load(tmp_path / "old.fairviz"), expected, tmp_path)


def test_a_null_among_whole_numbers_merges_none(folder):
    sellers = [720000000000000001, 720000000000000002, 1, None]
    pa.parquet.write_table(pa.table({"item_id": IDS, "kind": sellers}), folder / "items.parquet")
    assert groups(fairviz.load(folder)) == {str(seller): [item] for seller, item in zip(sellers[:3], IDS, strict=False)}
    assert groups(fairviz.load(folder, items=items([1, 2, 1, None]))) == {"1": ["10", "12"], "2": ["11"]}
    assert "may have merged" in " ".join(fairviz.load(folder, items=items(np.array(sellers, float))).notes)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("amazon-books.user", "user_id:token\tage:token\n1\told\n2\tyoung\n3\told\n"),
        ("users.csv", "user_id,age\n1.0,old\n2.0,young\n3.0,old\n"),
    ],
)
def test_users_as_other_tools_write_them(folder, name, text):
    (folder / name).write_text(text)
    data = fairviz.load(folder)
    assert named(user_labels(data, "age"), data.user_ids) == {"old": ["1", "3"], "young": ["2"]}


def test_users_that_match_nothing_are_not_called_a_missing_column(folder):
    data = fairviz.load(folder, users=pd.read_csv(io.StringIO("user_id,age\nx,old\n")))
    with pytest.raises(fairviz.InputError, match="none of its user ids"):
        user_labels(data, "age")
