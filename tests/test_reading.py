"""Files as people and other tools save them give the same data set as clean ones."""

import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from scipy import sparse

import fairviz
from fairviz.fairness.intake import intake_report
from tests.builders import random_tables, write_folder


@pytest.fixture(scope="module")
def tables():
    tables = random_tables(0, 12, 10)
    lists = fairviz.mitigate(fairviz.load(**tables), lam=0, k=3).recommendations()
    titles = pd.DataFrame(
        {"item_id": tables["item_embeddings"]["item_id"], "title": [f'Café; {n}, "no"' for n in range(10)]}
    )
    return tables | {"recommendations": lists, "items": titles}


def assert_same(data, tables):
    clean = fairviz.load(**tables)
    assert data.fingerprint == clean.fingerprint
    assert data.titles.tolist() == clean.titles.tolist()


def matrix(table):
    return table.iloc[:, 1:].to_numpy()


def csv(table, **more):
    return table.to_csv(index=False, **more)


SAVED_AS = {
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=",").encode(),
    "quoted decimal commas": lambda t: csv(t, decimal=",").encode(),
    "pipes": lambda t: csv(t, sep="|").encode(),
    "byte-order mark": lambda t: csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "Unicode text": lambda t: csv(t, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "header case and spacing": lambda t: csv(t.rename(columns=lambda c: f" {c.replace('_', ' ').upper()} ")).encode(),
    "title above": lambda t: ("Export of 1 May, 2026\n\n" + csv(t)).encode(),
    "padded title": lambda t: ("Report" + "," * (t.shape[1] - 1) + "\n" + csv(t)).encode(),
    "empty rows": lambda t: (csv(t).replace("\n", "\n\n", 3) + "," * (t.shape[1] - 1) + "\n \n").encode(),
    "pandas index": lambda t: t.to_csv().encode(),
    "trailing separator": lambda t: csv(t).replace("\n", ",\n").encode(),
    "ranks from 0": lambda t: csv(t.assign(rank=t["rank"] - 1) if "rank" in t else t).encode(),
    "scores alone, worst first": lambda t: csv(t.drop(columns="rank", errors="ignore").iloc[::-1]).encode(),
    "RecBole": lambda t: csv(t.rename(columns=lambda c: c + (":token" if "id" in c else ":float")), sep="\t").encode(),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_tables_as_people_save_them(tmp_path, tables, style):
    for role, table in tables.items():
        (tmp_path / f"{role}.csv").write_bytes(SAVED_AS[style](table))
    assert_same(fairviz.load(tmp_path), tables)


WRITERS = {
    "parquet": lambda t, path: t.to_parquet(path),
    "xlsx": lambda t, path: t.to_excel(path, startrow=2, index=False),
    "jsonl": lambda t, path: path.write_text("\n".join(json.dumps(row) for row in t.to_dict("records"))),
    "csv.gz": lambda t, path: path.write_bytes(gzip.compress(csv(t).encode())),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_formats_in_a_folder_and_a_zip(tmp_path, tables, suffix):
    (folder := tmp_path / "export").mkdir()
    for role, table in tables.items():
        WRITERS[suffix](table, folder / f"{role}.{suffix}")
    assert_same(fairviz.load(folder), tables)
    assert_same(fairviz.load(shutil.make_archive(tmp_path / "export", "zip", tmp_path, "export")), tables)


@pytest.mark.parametrize(
    "form", ["spark", "word2vec", "npy", "npz", "safetensors", "projector", "padded", "text lists"]
)
def test_vector_formats(tmp_path, tables, form):
    ids, values = tables["item_embeddings"]["item_id"], matrix(tables["item_embeddings"])
    write_folder(tmp_path, {role: table for role, table in tables.items() if role != "item_embeddings"})
    nested = pd.DataFrame({"id": ids, "features": values.tolist()})
    if form == "spark":
        (folder := tmp_path / "itemFactors").mkdir()
        nested[:4].to_parquet(folder / "part-00000-a.snappy.parquet", index=False)
        nested[4:].to_parquet(folder / "part-00001-a.snappy.parquet", index=False)
        (folder / "_SUCCESS").touch()
    elif form == "word2vec":
        (tmp_path / "model.vec").write_text("10 4\n" + csv(tables["item_embeddings"], sep=" ", header=False))
    elif form == "text lists":
        nested.to_csv(tmp_path / "item_vectors.csv", index=False)
    elif form == "npz":
        np.savez(tmp_path / "model.npz", item_factors=values[::-1], item_ids=ids.to_numpy(str)[::-1], epochs=3)
    elif form == "safetensors":
        save_file({"item_embedding.weight": torch.tensor(values).contiguous()}, tmp_path / "model.safetensors")
    elif form == "projector":
        np.savetxt(tmp_path / "vecs.tsv", values, delimiter="\t")
    else:
        np.save(tmp_path / "item_embed.npy", np.pad(values, ((form == "padded", 0), (0, 0))))
        (tmp_path / "item_ids.txt").write_text("\n".join(ids))
    data = fairviz.load(tmp_path)
    assert_same(data, tables)
    assert any("padding" in note for note in data.notes) == (form == "padded")


@pytest.mark.parametrize("form", ["nested", "text", "wide", "ragged", "headerless"])
def test_list_formats(tmp_path, tables, form):
    lists = tables["recommendations"]
    write_folder(tmp_path, {role: table for role, table in tables.items() if role != "recommendations"})
    by_user = lists.groupby("user_id")["item_id"].agg(list)
    if form == "nested":
        records = lists.groupby("user_id").apply(lambda rows: rows[["item_id", "score"]].to_dict("records"))
        records.rename("items").reset_index().to_parquet(tmp_path / "recs.parquet")
    elif form == "text":
        by_user.rename("items").to_csv(tmp_path / "recs.csv")
    elif form == "wide":
        lists.pivot(index="user_id", columns="rank", values="item_id").to_csv(tmp_path / "top3.csv")
    elif form == "ragged":
        (tmp_path / "recs.txt").write_text("\n".join(" ".join([user, *items]) for user, items in by_user.items()))
    else:
        lists.drop(columns="rank").to_csv(tmp_path / "recs.tsv", sep="\t", header=False, index=False)
    assert_same(fairviz.load(tmp_path), tables)


def test_arrays_tensors_and_sparse_matrices(tables):
    clean = fairviz.load(**tables)
    data = fairviz.load(
        item_embeddings=torch.tensor(matrix(tables["item_embeddings"]), requires_grad=True),
        user_embeddings=tables["user_embeddings"].set_index("user_id"),
        item_ids=clean.item_ids,
        user_ids=list(clean.user_ids),
        recommendations=clean.supplied_lists,
        train=sparse.csr_matrix(clean.seen),
        test=tables["test"],
    )
    assert data.fingerprint == clean.fingerprint
    assert intake_report(data).reproduced == 1


def test_a_bias_counts_in_scores_and_not_in_cosines():
    items, users = np.array([[1, 0, 0.0], [1, 0.1, 5], [0, 1, 0]]), np.array([[1, 0, 1], [0.5, 1, 1], [0, 2, 1.0]])
    folded = fairviz.load(item_embeddings=items, user_embeddings=users)
    apart = fairviz.load(item_embeddings=items[:, :2], item_bias=items[:, 2], user_embeddings=users[:, :2])
    for data in (folded, apart):
        audit = fairviz.audit(data, alpha=0.01, k=1)
        assert (audit.similar_pairs, audit.coverage.tolist()) == (1, [0, 3, 0])


def test_similarity_may_come_from_other_vectors(tables):
    twins = tables["item_embeddings"].assign(e0=1.0, e1=0.0, e2=0.0, e3=0.0)
    own, other = (fairviz.audit(fairviz.load(**tables, similarity_embeddings=each), alpha=0) for each in (None, twins))
    assert (own.similar_pairs, other.similar_pairs) == (0, 45)
    assert np.array_equal(own.coverage, other.coverage)


def test_ambiguity_names_the_flag_that_settles_it(tmp_path, tables):
    lists = tables["recommendations"]
    both = pd.concat([lists.assign(Algorithm="A"), lists.assign(Algorithm="B", rank=4 - lists["rank"])])
    write_folder(
        tmp_path, tables | {"recommendations": both, "train": tables["train"].rename(columns={"user_id": "who"})}
    )
    (tmp_path / "items.csv").write_bytes(csv(tables["items"]).encode("cp1252"))
    answers = {}
    for flag, answer in (
        ("--encoding", {"encoding": "windows-1252"}),
        ("--where Algorithm=A", {"where": {"Algorithm": "A"}}),
        ("--column train.user_id=", {"columns": {"train.user_id": "who"}}),
    ):
        with pytest.raises(fairviz.InputError, match=flag):
            fairviz.load(tmp_path, **answers)
        answers |= answer
    assert_same(fairviz.load(tmp_path, **answers), tables)


@pytest.mark.parametrize("orient", ["records", "lines", "columns", "split", "wrapped", "lists"])
def test_json_tables(tmp_path, tables, orient):
    for role, table in tables.items():
        records = table.to_dict("records")
        documents = {
            "records": [records],
            "lines": records,
            "columns": [table.to_dict()],
            "split": [table.to_dict("split")],
            "wrapped": [{role: records}],
            "lists": [table.to_dict("list")],
        }
        (tmp_path / f"{role}.json").write_text("\n".join(map(json.dumps, documents[orient])))
    assert_same(fairviz.load(tmp_path), tables)


def test_json_mappings_beside_settings(tmp_path, tables):
    for role, table in tables.items():
        if "embeddings" in role:
            document = dict(zip(table.iloc[:, 0], matrix(table).tolist(), strict=True))
        elif role == "items":
            document = table.set_index("item_id").to_dict("index")
        else:
            document = table.groupby("user_id")["item_id"].agg(list).to_dict()
        (tmp_path / f"{role}.json").write_text(json.dumps(document, indent=1))
    (tmp_path / "train_config.json").write_text('{"epochs": 3, "layers": [64, 32]}')
    data = fairviz.load(tmp_path)
    assert_same(data, tables)
    assert "train_config.json is not a table" in data.notes[0]


@pytest.mark.parametrize("sheet", ["Notes", "How to use"])
def test_a_workbook_with_a_sheet_of_notes(tmp_path, tables, sheet):
    for role, table in tables.items():
        with pd.ExcelWriter(tmp_path / f"{role}.xlsx") as book:
            notes = pd.DataFrame([["Made by", "Ann"], ["Model", "ALS"], ["Factors", 4]])
            notes.to_excel(book, sheet_name=sheet, index=False, header=False)
            table.to_excel(book, index=False)
    for data in (fairviz.load(tmp_path), fairviz.load(**{role: tmp_path / f"{role}.xlsx" for role in tables})):
        assert_same(data, tables)
        assert sum(f".xlsx#{sheet}" in note for note in data.notes) == len(tables)


def test_sparse_files_and_a_matrix_of_scores(tmp_path, tables):
    clean = fairviz.load(**{role: tables[role] for role in ("item_embeddings", "user_embeddings", "train")})
    scores = clean.user_vectors.values @ clean.item_vectors.values.T
    write_folder(
        tmp_path, {"item_ids": clean.item_ids.to_frame(name="id"), "user_ids": clean.user_ids.to_frame(name="id")}
    )
    sparse.save_npz(tmp_path / "train.npz", sparse.csc_matrix(clean.seen))
    words = sparse.hstack([sparse.csr_array((10, 20_000)), sparse.csr_array(clean.similarity_vectors)])
    sparse.save_npz(tmp_path / "similarity_embeddings.npz", words)
    expected = fairviz.audit(clean, alpha=0.3, k=3)
    labelled = pd.DataFrame(scores, clean.user_ids.rename("user_id"), clean.item_ids)
    for candidates in (scores, labelled):
        audit = fairviz.audit(fairviz.load(tmp_path, candidates=candidates), alpha=0.3, k=3)
        assert np.array_equal(audit.lists, expected.lists)
        assert audit.similar_pairs == expected.similar_pairs > 0


def test_kgat_s_own_files(tmp_path):
    random = np.random.default_rng(0)
    users, entities, relations = (random.normal(size=(size, 4)) for size in (2, 9, 3))
    np.savez(tmp_path / "kgat.npz", user_embed=users, entity_embed=entities, relation_embed=relations)
    (tmp_path / "train.txt").write_text("0 0 1 2\n1 4\n")
    (tmp_path / "item_list.txt").write_text("org_id remap_id freebase_id\nB01 0 m.1\nB02 1 m.2\n")
    data = fairviz.load(tmp_path)
    assert np.array_equal(data.similarity_vectors, entities[:5])
    assert sum("relation_embed is not used" in note or "item_list.txt is not used" in note for note in data.notes) == 2


def test_recbole_s_links_name_the_graph_s_items(tmp_path):
    (tmp_path / "ml.inter").write_text("user_id:token\titem_id:token\n1\t5\n1\t6\n")
    (tmp_path / "ml.kg").write_text("head_id:token\trelation_id:token\ttail_id:token\nm.a\tby\t5\nm.b\tby\t5\n")
    (tmp_path / "ml.link").write_text("item_id:token\tentity_id:token\n5\tm.a\n6\tm.b\n")
    graph = fairviz.load(tmp_path).tables["knowledge_graph"]
    assert graph.to_numpy().tolist() == [["5", "by", "entity:5"], ["6", "by", "entity:5"]]


@pytest.mark.parametrize("name", ["train.json", "train.jsonl"])
@pytest.mark.parametrize("form", ["{}\n{}", "{}\r{}", "[{},\n{}]"])
def test_json_ids_keep_their_spelling(tmp_path, name, form):
    records = '{"user": 1, "item": 720000000000000001}', '{"user": "a",\n"item": 1.10}'
    (tmp_path / name).write_text(form.format(*records))
    assert fairviz.load(tmp_path).item_ids.tolist() == ["1.10", "720000000000000001"]
