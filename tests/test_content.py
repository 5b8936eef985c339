import html
import os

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
    again = run("audit", folder, "--likeness", "model", *flags)
    # The words now speak against the model's pair, so it counts and is no longer named.
    assert (again["shortfall"], again["most_due"]) == (by_model["shortfall"], [])
    assert "among the inputs" in run("embed", folder, "--out", folder / "similarity_embeddings.parquet", code=2)


def test_a_saved_run_keeps_its_likeness_and_both_sets_of_vectors(folder, tmp_path):
    data = fairviz.load(folder, similarity_embeddings=fairviz.embed(folder))
    runs = [fairviz.mitigate(data, "boost", lam=16, alpha=0.01, k=1, likeness=each) for each in ("model", "content")]
    fairviz.save_analysis(runs[0], tmp_path / "a.fairviz", runs=runs[1:])
    saved = fairviz.open_analysis(tmp_path / "a.fairviz")
    assert [each.to_dict() for each in saved.runs] == [each.to_dict() for each in runs]
    assert (fairviz.audit(saved).likeness, saved.dataset.fingerprint) == ("model", data.fingerprint)


@pytest.mark.slow
def test_a_large_vocabulary_keeps_the_exact_cosines(movies):
    from sklearn.feature_extraction.text import TfidfVectorizer

    exact = TfidfVectorizer(strip_accents="unicode", token_pattern=r"[^\W_]+", sublinear_tf=True).fit_transform(
        movies.titles
    )
    errors = np.abs(cosines(table := fairviz.embed(movies)) - (exact @ exact.T).toarray())
    assert exact.shape[1] > table.shape[1]
    assert (errors.mean() < 0.04, errors.max() < 0.3) == (True, True)
    assert table.equals(fairviz.embed(movies, "title"))


@pytest.mark.slow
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


def embedded(*titles, **options):
    return fairviz.embed(fairviz.load(items=pd.DataFrame({"item_id": range(len(titles)), "title": titles})), **options)


@pytest.mark.parametrize(
    "titles", [("माला", "मेला"), ("பால்", "பல்"), ("ข้าว", "ขาว"), ("バス", "パス"), ("мой", "мои"), ("bàn", "bán")]
)
def test_a_mark_tells_words_apart(titles):
    assert cosines(embedded(*titles))[0, 1] < 0.6


@pytest.mark.parametrize(
    "titles",
    [
        ("红色陶瓷杯子", "蓝色陶瓷杯子", "橡木书桌"),
        ("赤いマグカップ", "青いマグカップ", "木の机"),
        ("แก้วกาแฟสีแดง", "แก้วกาแฟสีฟ้า", "โต๊ะไม้"),
    ],
)
def test_scripts_without_spaces_have_words(titles):
    found = cosines(embedded(*titles))
    assert 0.9 > found[0, 1] > 0.4 > 0.1 > found[0, 2]


@pytest.mark.parametrize(
    "titles", [("Café", "CAFE"), ("Cafe\u0301", "Café"), ("Salt &amp; pepper", "Salt & pepper"), ("<Mug>", "mug")]
)
def test_spellings_of_one_title_are_twins(titles):
    assert cosines(embedded(*titles))[0, 1] == pytest.approx(1)


def test_a_word_for_nothing_is_no_title():
    table = embedded("NULL", "NULL", "\\N", "N/A", "None", "<p> </p>", "Null Island")
    assert table.iloc[:, 1:].to_numpy().any(axis=1).tolist() == [False] * 6 + [True]


@pytest.mark.parametrize("write", [str, html.escape])
def test_markup_is_no_likeness(write):
    page = '<style>p {{color: red}}</style><div class="product"><p><b>{}</b><br>{}</p></div>'
    found = cosines(embedded(write(page.format("red", "mug")), write(page.format("oak", "desk")), "red mug"))
    assert found[0].tolist() == pytest.approx([1, 0, 1])


MINI = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.slow
def test_a_model_reads_past_shared_boilerplate():
    pytest.importorskip("sentence_transformers")
    terms = "Free shipping and easy returns within thirty days. " * 40
    goods = ["A red ceramic mug for coffee and tea. " * 5, "An oak desk with three drawers. " * 5]
    table = embedded(*(terms + each for each in goods), "Pan", "Hat", model=MINI)
    assert cosines(table)[0, 1] < 0.95
    assert "256 tokens" in table.attrs["notes"][0]
    assert "2 texts" in table.attrs["notes"][0]


@pytest.mark.slow
def test_a_model_gets_its_prompt():
    model = pytest.importorskip("sentence_transformers").SentenceTransformer(name := "intfloat/e5-small-v2")
    expected = model.encode(["query: red mug"], normalize_embeddings=True)
    assert np.allclose(embedded("red mug", model=name).iloc[:, 1:], expected, atol=1e-4)


@pytest.mark.slow
def test_a_pickled_layer_and_a_cut_file_are_refused(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.models import Dense

    model = library.SentenceTransformer(MINI)
    model.append(dense := Dense(384, 8))
    model.save(str(tmp_path), create_model_card=False)
    assert embedded("red mug", model=str(tmp_path)).shape == (1, 9)
    (layer,) = tmp_path.glob("*Dense")
    (layer / "model.safetensors").unlink()
    dense.save(str(layer), safe_serialization=False)
    with pytest.raises(fairviz.InputError, match=r"Dense.pytorch_model\.bin is a pickle"):
        embedded("red mug", model=str(tmp_path))
    dense.save(str(layer))
    os.truncate(tmp_path / "model.safetensors", 1000)
    with pytest.raises(fairviz.InputError, match="cannot be loaded"):
        embedded("red mug", model=str(tmp_path))
