import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.core.arrays import unit_rows
from tests.builders import vectors, write_folder

TITLES = ["Red running shoes", "RED running-shoes!", "Crimson sneakers for jogging", "Cast iron pan", "", "Café crème"]


@pytest.fixture
def folder(tmp_path):
    ids = [f"i{item:03d}" for item in range(6)]
    tables = {
        "items": pd.DataFrame({"item_id": ids, "title": TITLES, "Kind": ["a|b", "b|a", "a", "c", "", "c"]}),
        "item_embeddings": vectors("item", [[3, 0], [0, 1], [-1, 0], [1, 0], [0, -1], [-1, -1]]),
        "user_embeddings": vectors("user", [[1, 0.1]] * 3),
    }
    return write_folder(tmp_path / "data", tables)


def cosines(table):
    unit = unit_rows(table.iloc[:, 1:].to_numpy())
    return unit @ unit.T


def test_likeness_by_content_finds_the_twin_that_the_model_hides(run, folder):
    flags = ["--alpha", 0.01, "--k", 1, "--json"]
    by_model = run("audit", folder, *flags)
    assert "fairviz embed" in run("audit", folder, "--likeness", "content", code=2)
    made = run("embed", folder, "--columns", "title, kind", "--out", folder / "similarity_embeddings.csv", "--json")
    assert made["notes"][-1].endswith("1 item: 'i004'.")
    by_content = run("audit", folder, *flags)
    assert [found["most_due"][0]["item_id"] for found in (by_model, by_content)] == ["i003", "i001"]
    assert run("audit", folder, "--likeness", "content", *flags) == by_content
    assert run("audit", folder, "--likeness", "model", *flags)["most_due"] == by_model["most_due"]
    assert "is an input" in run("embed", folder, "--out", folder / "similarity_embeddings.csv", code=2)
    assert "among the inputs" in run("embed", folder, "--out", folder / "similarity_embeddings.parquet", code=2)


def test_a_saved_run_keeps_its_likeness_and_both_sets_of_vectors(folder, tmp_path):
    data = fairviz.load(folder, similarity_embeddings=fairviz.embed(folder))
    runs = [fairviz.mitigate(data, "boost", lam=16, alpha=0.01, k=1, likeness=each) for each in ("model", "content")]
    fairviz.save_analysis(runs[0], tmp_path / "a.fairviz", runs=runs[1:])
    saved = fairviz.open_analysis(tmp_path / "a.fairviz")
    assert [each.to_dict() for each in saved.runs] == [each.to_dict() for each in runs]
    assert (fairviz.audit(saved).likeness, saved.dataset.fingerprint) == ("model", data.fingerprint)


def test_a_large_vocabulary_keeps_the_exact_cosines(movies):
    from sklearn.feature_extraction.text import TfidfVectorizer

    exact = TfidfVectorizer(strip_accents="unicode", token_pattern=r"[^\W_]+", sublinear_tf=True).fit_transform(
        movies.titles
    )
    errors = np.abs(cosines(table := fairviz.embed(movies)) - (exact @ exact.T).toarray())
    assert exact.shape[1] > table.shape[1]
    assert (errors.mean() < 0.04, errors.max() < 0.3) == (True, True)
    assert table.equals(fairviz.embed(movies, "title"))


def test_a_sentence_model_knows_synonyms(run, folder, tmp_path):
    pytest.importorskip("sentence_transformers")
    run("embed", folder, "--model", "sentence-transformers/all-MiniLM-L6-v2", "--out", tmp_path / "v.parquet")
    by_model, by_words = cosines(pd.read_parquet(tmp_path / "v.parquet")), cosines(fairviz.embed(folder))
    assert by_model[0, 2] > 0.5 > 0.3 > by_model[0, 3]
    assert (by_words[0, 2], by_model[4].any()) == (0, False)
    assert "cannot be loaded" in run("embed", folder, "--model", folder, "--out", tmp_path / "w.csv", code=2)


def test_bad_columns_are_named(folder):
    with pytest.raises(fairviz.InputError, match=r"no column 'brand'. They have 'title', 'Kind'"):
        fairviz.embed(folder, ["brand"])
    with pytest.raises(fairviz.InputError, match="need an items table"):
        fairviz.embed(fairviz.load(item_embeddings=np.eye(3)))
    with pytest.raises(fairviz.InputError, match="lacks item_embeddings"):
        lists = pd.DataFrame({"user_id": ["u"], "item_id": ["i000"], "rank": [1]})
        fairviz.audit(
            fairviz.load(similarity_embeddings=fairviz.embed(folder), recommendations=lists), likeness="model"
        )
