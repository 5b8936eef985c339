"""Small inputs that have broken other tools, and the stated limits."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fairviz
from fairviz.core import limits
from fairviz.io.writing import to_csv
from tests.builders import pairs, random_tables, vectors, write_folder

IDS = ["007", "7", "NA", "1e5"]
VECTORS = vectors("item", [[1, 0], [1, 0.1], [0, 1], [0.1, 1]], IDS)
LISTS = "user_id,item_id,rank\n01,007,1\n1,007,1\nnull,NA,1\n4,NA,1\n"


def load(folder, **files):
    write_folder(folder, {"item_embeddings": VECTORS})
    for role, text in ({"recommendations": LISTS} | files).items():
        (folder / f"{role}.csv").write_text(text)
    return fairviz.load(folder)


def test_ids_come_back_as_given(tmp_path):
    result = fairviz.mitigate(load(tmp_path), "gs", alpha=0.1)
    lists = pd.read_csv(io.StringIO(to_csv(result.recommendations())), dtype=str, na_filter=False)
    assert (sorted(lists["item_id"]), sorted(lists["user_id"])) == (sorted(IDS), ["01", "1", "4", "null"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train": "user_id,item_id\n1,7\n\n,7\n"}, "train.csv, row 4: user_id is blank"),
        ({"train": "user_id,item_id\n1,7\n4,7,9\n1,NA\n4,NA\n"}, "train.csv, row 3: 3 cells"),
        ({"train": 'user_id,item_id\n1,"7\n4,7\n'}, "train.csv, row 2: a quote is not closed"),
        ({"train": "user_id,item_id\n"}, "train.csv has a header but no rows"),
        ({"train": ""}, "train.csv is empty"),
        ({"test": "user_id,item_id\nx,7\n"}, "test.csv: none of its user ids"),
        ({"item_embeddings": "item_id,a,b\n007,1,nan\nNA,inf,1\n7,1,1\n"}, "row 2: .*NaN.*'007', 'NA'"),
        ({"item_embeddings": "item_id,a,b\n007,1,2\nNA,x,1\n"}, "row 3: column 'a' is 'x'"),
        ({"item_embeddings": "item_id,a,b\n007,1,2\n007,2,1\n"}, "row 3: a second, different vector"),
        ({"user_embeddings": "user_id,a,b,c\n1,1,2,3\n"}, "3 dimensions"),
        ({"recommendations": LISTS + "1,7,1\n"}, "a second list for 1 user: '1'"),
        ({"recommendations": 'user_id,item_id,score\n1,7,"1,234"\n1,NA,999\n'}, "--decimal"),
    ],
)
def test_one_message_names_the_file_and_the_place(tmp_path, files, message):
    with pytest.raises(fairviz.InputError, match=message):
        load(tmp_path, **files)


def test_a_blank_id_never_turns_others_into_decimals():
    with pytest.raises(fairviz.InputError, match="row 2: item_id is blank"):
        fairviz.load(train=pairs([(1, 12), (1, None)]))
    assert fairviz.load(train=pairs([(1, 12.0)])).item_ids.tolist() == ["12"]


def test_a_spare_row_is_padding_or_a_refusal():
    values = np.arange(1.0, 11).reshape(5, 2)
    with pytest.raises(fairviz.InputError, match="5 vectors for the 4 ids"):
        fairviz.load(item_embeddings=values, item_ids=IDS)
    numbered = fairviz.load(item_embeddings=values, train=pairs([(1, item) for item in (1, 2, 3, 4)]))
    assert numbered.similarity_vectors[0].tolist() == [3, 4]
    assert any("padding" in note for note in numbered.notes)
    with pytest.raises(fairviz.InputError, match="--item-ids"):
        fairviz.load(item_embeddings=values, train=pairs([(1, 5)]))


def test_zero_vectors_are_kept_and_counted():
    tables = random_tables(0)
    tables["item_embeddings"].iloc[:2, 1:] = tables["user_embeddings"].iloc[0, 1:] = 0.0
    audit = fairviz.audit(fairviz.load(**tables), alpha=2)
    assert (audit.n_users, audit.n_items, audit.similar_pairs) == (40, 24, 22 * 21 // 2)
    assert "2 items with a zero vector" in audit.notes[-2]
    assert "1 user with a zero vector" in audit.notes[-1]


def test_repeats_are_reported_and_do_not_inflate_coverage(tmp_path):
    audit = fairviz.audit(load(tmp_path, recommendations=LISTS + "1,007,2\n4,NA,1\n"))
    assert audit.coverage.sum() == 4
    assert "repeated in 2 rows" in audit.notes[0]


def test_titles_never_become_formulas_but_ids_stay_exact():
    table = pd.DataFrame({"item_id": ["-5", "=a"], "title": ["=1+1", " @x"], "change": [-1, 2]})
    assert to_csv(table) == "item_id,title,change\n-5,'=1+1,-1\n=a,' @x,2\n"


def test_pickles_are_never_opened(tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps([1]))
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    for name in ("model.pkl", "objects.npy"):
        with pytest.raises(fairviz.InputError, match="recipe"):
            fairviz.load(item_embeddings=tmp_path / name)


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npz", "npy", "safetensors", "zip", "csv.gz", "jsonl"])
def test_damaged_files_get_a_message(tmp_path, suffix):
    (path := tmp_path / f"item_embeddings.{suffix}").write_bytes(b"not what it says")
    with pytest.raises(fairviz.InputError, match=f"item_embeddings.{suffix}"):
        fairviz.load(path)


def test_sizes_are_refused_from_headers_alone(tmp_path):
    with (tmp_path / "item_embeddings.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 64)})
    with pytest.raises(fairviz.InputError, match="past the limit"):
        fairviz.load(tmp_path)
    with pytest.raises(fairviz.InputError, match="dimensions is past the limit"):
        fairviz.load(item_embeddings=np.ones((2, 9000)))


def test_archives_that_unpack_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES_AT_ANY_RATIO", 10**5)
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.csv", "0" * 10**6)
    (tmp_path / "train.csv.gz").write_bytes(gzip.compress(b"0" * 10**6))
    for name in ("data.zip", "train.csv.gz"):
        with pytest.raises(fairviz.InputError, match="bytes unpacked is past the limit"):
            fairviz.load(tmp_path / name)


def test_a_far_off_cell_is_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["item_id", "title"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "items.xlsx")
    with pytest.raises(fairviz.InputError, match="cell XFD1048576"):
        fairviz.load(tmp_path)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_text_that_parquet_stores_once_counts_every_time(tmp_path, is_nested):
    titles = pa.DictionaryArray.from_arrays([0] * 8000, ["x" * 10**6])
    column = pa.ListArray.from_arrays(range(8001), titles) if is_nested else titles
    table = pa.table({"item_id": range(8000), "title": column})
    pa.parquet.write_table(table, tmp_path / "items.parquet", store_schema=False, dictionary_pagesize_limit=10**7)
    with pytest.raises(fairviz.InputError, match="bytes unpacked is past the limit"):
        fairviz.load(tmp_path)


@pytest.mark.parametrize("n_lines", [8000, 40_000])
def test_records_that_share_no_keys_are_refused(tmp_path, n_lines):
    (tmp_path / "items.jsonl").write_text("".join(f'{{"item_id": {n}, "key{n}": 1}}\n' for n in range(n_lines)))
    with pytest.raises(fairviz.InputError, match="same keys"):
        fairviz.load(tmp_path)


def test_new_lists_alone_are_refused():
    with pytest.raises(fairviz.InputError, match="to set it against"):
        fairviz.load(new_recommendations=pairs([(1, 2)]))


@pytest.mark.parametrize(
    ("mark", "cells", "scores"),
    [
        (".", ["1,234", "12,34,567", "2.5"], [1234567, 1234, 2.5]),
        (",", ["1.234,5", "0.125", "1,234"], [1234.5, 1.234, 0.125]),
    ],
)
def test_the_decimal_mark_holds_for_every_cell(mark, cells, scores):
    lists = pairs([("u", item, cell) for item, cell in enumerate(cells)], "score")
    assert fairviz.load(recommendations=lists, decimal=mark).tables["recommendations"]["score"].tolist() == scores


def test_an_odd_comma_under_a_decimal_point_is_named():
    with pytest.raises(fairviz.InputError, match="row 2: score is '12,34'"):
        fairviz.load(recommendations=pairs([("u", "a", "1,234"), ("u", "b", "12,34")], "score"), decimal=".")


def test_a_first_row_that_the_rules_name_is_no_padding():
    log, rules = pairs([(1, item) for item in (1, 2, 3, 4)]), pd.DataFrame({"item_id": [0, 99], "min_reach": 1})
    data = fairviz.load(item_embeddings=np.arange(1.0, 11).reshape(5, 2), train=log, rules=rules)
    assert (data.item_ids[0], data.similarity_vectors[0].tolist(), data.rules.bounded[0]) == ("0", [1, 2], True)
