"""The table of uploaded files, without a browser."""

import io
import zipfile

import pandas as pd

from fairviz.io.inventory import inventory_of
from fairviz.io.upload import COLUMN, DECIMAL, ROLE, WHERE, Topic, Upload

VECTORS = ("item_embeddings.csv", b"item_id,e0,e1\na,1,0\nb,1,.1\nc,0,1\n")


def values(upload):
    rows = inventory_of(upload)[0].rows
    return {row.name: {cell.topic.detail or cell.topic.kind: cell.value for cell in row.cells} for row in rows}


def test_each_sheet_is_a_row_and_its_answers_leave_with_its_workbook():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for sheet in ("Q3", "Q4"):
            pd.DataFrame({"customer": ["u"], "sku": ["a"], "x": [1]}).add_suffix(sheet).to_excel(
                writer, sheet_name=sheet
            )
    upload = Upload().with_files([VECTORS, ("log.xlsx", book.getvalue())])
    assert list(values(upload)) == ["item_embeddings.csv", "log.xlsx#Q3", "log.xlsx#Q4"]
    for sheet in ("Q3", "Q4"):
        upload = upload.answered(Topic(name := f"log.xlsx#{sheet}", ROLE), "train")
        assert values(upload)[name]["user_id"] is None
        upload = upload.answered(Topic(name, COLUMN, "user_id"), f"customer{sheet}")
        upload = upload.answered(Topic(name, COLUMN, "item_id"), f"sku{sheet}")
        assert inventory_of(upload)[1].sources["train"] == name
    assert upload.without(inventory_of(upload)[0].rows[1].file).answers == {}


def test_the_chosen_system_and_decimal_mark_stay_open_to_change():
    lists = b'user_id,item_id,score,model\nu,a,"1,234",x\nu,b,2.5,x\nu,c,1,y\n'
    upload = Upload().with_files([VECTORS, ("recs.csv", lists)])
    assert values(upload)["recs.csv"]["model"] is None
    upload = upload.answered(Topic("recs.csv", WHERE, "model"), "x")
    assert values(upload)["recs.csv"][DECIMAL] is None
    for mark, first in ((".", "a"), (",", "b")):
        upload = upload.answered(Topic("", DECIMAL), mark)
        assert values(upload)["recs.csv"][DECIMAL] == mark
        assert inventory_of(upload)[1].tables["recommendations"]["item_id"].iloc[0] == first
    assert len(inventory_of(upload.answered(Topic("recs.csv", WHERE, "model"), "y"))[1].tables["recommendations"]) == 1


def test_a_problem_names_no_flag_and_lies_in_its_row():
    listed, dataset = inventory_of(Upload().with_files([VECTORS, ("recs.csv", b"user_id,item_id\nu,z\n")]))
    assert dataset is None
    assert [row.problem for row in listed.rows] == ["", listed.problem]
    assert "name the right column" in listed.problem
    assert "--" not in listed.problem


def test_shards_with_a_gap_are_listed_and_can_be_completed():
    shards = [(f"recs-0000{n}-of-00002.csv", f"user_id,item_id\nu{n},a\n".encode()) for n in range(2)]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file in (VECTORS, shards[0]):
            archive.writestr(*file)
    upload = Upload().with_files([("export.zip", packed.getvalue())])
    assert "a part is missing" in inventory_of(upload)[0].problem
    assert list(values(upload)) == ["item_embeddings.csv", shards[0][0]]
    assert repr(inventory_of(upload.with_files(shards[1:]))[1]) == "Dataset('export', 2 users, 3 items)"
