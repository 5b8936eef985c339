"""What counts as alike when nothing is said, within a column, and how far the pairs can be believed."""

import itertools

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.fairness.similarity import pairs as searching
from fairviz.fairness.similarity.pairs import PairFinder
from fairviz.present.words import findings, likeness
from tests.builders import random_tables, write_folder

N_ITEMS = 120


def catalogue(n_items=N_ITEMS):
    """Lines of three variants, in four categories. Each line has two words of its own."""
    numbers = np.arange(n_items)
    return pd.DataFrame(
        {
            "item_id": [f"i{n:03d}" for n in numbers],
            "title": [f"maker{n // 6} line{n // 3} kind{n // 3} shade{n % 3}" for n in numbers],
            "category": [f"All|Shelf {n // 30}" for n in numbers],
            "brand": [f"maker{n // 6}" for n in numbers],
        }
    )


def shop(items=None, **more):
    return fairviz.load(**random_tables(0, 200, N_ITEMS) | {"items": catalogue() if items is None else items} | more)


def pairs_of(audit):
    return set(zip(audit.pairs.first.tolist(), audit.pairs.second.tolist(), strict=True))


@pytest.mark.parametrize("n_groups", [3, 60])
def test_a_search_within_groups_finds_exactly_the_pairs_that_share_one(n_groups):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(300, 4))
    groups = random.integers(-1, n_groups, 300)
    everything = PairFinder(vectors, "cpu").within(0.3)
    expected = everything.select((groups[everything.first] == groups[everything.second]), 0.3).among(groups >= 0)
    found = PairFinder(vectors, "cpu", groups=groups).within(0.3)
    assert (found.first.tolist(), found.second.tolist()) == (expected.first.tolist(), expected.second.tolist())


def test_the_search_by_cells_keeps_to_the_groups(monkeypatch):
    monkeypatch.setattr(searching, "EXACT_ITEMS", 100)
    random = np.random.default_rng(0)
    vectors = random.normal(size=(200, 16)).repeat(20, axis=0) + random.normal(0, 0.1, (4000, 16))
    groups = random.integers(2, size=4000)
    found = PairFinder(vectors, "cpu", by_cells=True, groups=groups).within(0.02)
    assert (groups[found.first] == groups[found.second]).all()
    assert len(found) >= 0.99 * len(PairFinder(vectors, "cpu", groups=groups).within(0.02))


def test_titles_within_a_category_are_the_default_and_its_flags_repeat_it(run, tmp_path):
    audit = fairviz.audit(shop())
    assert (audit.likeness, audit.within) == ("title", "category")
    assert pairs_of(audit) == {
        pair for pair in itertools.combinations(range(N_ITEMS), 2) if pair[0] // 3 == pair[1] // 3
    }
    folder = write_folder(tmp_path / "shop", shop().tables)
    again = run("audit", folder, *likeness.flags(audit).split(), "--json")
    assert (again["similar_pairs"], again["shortfall"]) == (audit.similar_pairs, audit.shortfall)


def test_each_default_takes_the_best_that_the_data_holds():
    by_category = fairviz.audit(shop(catalogue().drop(columns="title")))
    assert (by_category.likeness, by_category.within, by_category.similar_pairs) == (None, "category", N_ITEMS)
    content = fairviz.audit(shop(similarity_embeddings=random_tables(1, 200, N_ITEMS)["item_embeddings"]))
    assert (content.within, content.similar_pairs) == (None, pytest.approx(N_ITEMS, abs=1))
    assert fairviz.audit(shop(catalogue().drop(columns="category"))).similar_pairs == N_ITEMS / 2


@pytest.mark.parametrize("given", [{"alpha": 0.1}, {"similar_share": 0.05}])
def test_a_given_alpha_or_share_is_about_the_models_vectors_and_a_column_only_drops_pairs(given):
    plain = fairviz.audit(shop(catalogue()[["item_id"]]), **given)
    assert pairs_of(fairviz.audit(shop(), **given)) == pairs_of(plain)
    within = fairviz.audit(shop(), within="category", **given)
    assert pairs_of(within) == {(one, other) for one, other in pairs_of(plain) if one // 30 == other // 30}


def test_with_no_vectors_a_column_is_the_whole_of_likeness():
    offers = pd.DataFrame({"item_id": list("abcde"), "product": ["kettle", "kettle", "mug", "mug", ""]})
    lists = pd.DataFrame({"user_id": list("123456"), "item_id": list("aaaacd"), "rank": 1})
    data = fairviz.load(items=offers, recommendations=lists)
    with pytest.raises(fairviz.InputError, match="--within"):
        fairviz.audit(data)
    audit = fairviz.audit(data, within="product")
    assert (audit.similar_pairs, audit.violating_pairs, audit.shortfall) == (2, 1, 3.6)
    assert "1 item without a value for 'product'" in audit.notes[0]
    assert fairviz.mitigate(data, within="product", lam=16).after.coverage[1] > 0


@pytest.mark.parametrize("kind", ["title", "content", "model"])
def test_junk_does_not_pull_the_default_alpha_down(kind):
    tables = random_tables(0, 200, N_ITEMS) | {"items": catalogue()}
    if kind != "title":
        tables["items"] = tables["items"][["item_id"]]

    def alpha(tables):
        content = {"similarity_embeddings": tables["item_embeddings"]} if kind == "content" else {}
        return fairviz.audit(fairviz.load(**tables, **content)).alpha

    ids = [f"junk{n}" for n in range(300)]
    filler = " ".join(f"word{n}" for n in range(40))
    junk = pd.DataFrame(
        {"item_id": ids, "title": [f"{filler} no{n % 17} no{n % 19}" for n in range(300)], "category": "Junk"}
    )
    vectors = tables["item_embeddings"].iloc[[0] * 300, 1:] * -1e-3
    vectors = (vectors * np.random.default_rng(0).normal(1, 0.001, vectors.shape)).assign(item_id=ids)
    padded = {
        "items": pd.concat([tables["items"], junk])[tables["items"].columns].fillna(""),
        "item_embeddings": pd.concat([tables["item_embeddings"], vectors], ignore_index=True),
    }
    assert alpha(tables | padded) > 0.5 * alpha(tables)


def test_unlike_pairs_are_doubted_and_never_named():
    audit = fairviz.audit(shop(), alpha=0.4)
    gaps = audit.shortfalls()
    is_same = audit.pairs.first // 30 == audit.pairs.second // 30
    assert audit.to_dict()["by_category"]["within_share"] == pytest.approx(gaps[is_same].sum() / gaps.sum())
    assert "--within category" in likeness.doubt(audit)
    one, other = audit.pairs.first[audit.leading_pair], audit.pairs.second[audit.leading_pair]
    assert one // 6 == other // 6
    assert audit.most_due[0]["due"] < gaps.max()

    apart = fairviz.audit(shop(catalogue().assign(title=[f"only{n}" for n in range(N_ITEMS)])), alpha=0.4)
    assert "none is alike" in findings.headline(apart)
    assert apart.most_due == []


def test_variants_are_told_from_rivals_and_a_brands_name_joins_no_rivals():
    items = catalogue().assign(brand=[f"maker{n % 2}" for n in range(N_ITEMS)])
    items["title"] = items["brand"] + [f" line{n // 3}" for n in range(N_ITEMS)]
    audit = fairviz.audit(shop(items), likeness="title", alpha=0.5)
    gaps = audit.shortfalls()
    is_own = audit.pairs.first % 2 == audit.pairs.second % 2
    assert audit.by_provider[:3] == ("brand", pytest.approx(gaps[is_own].sum()), pytest.approx(gaps[~is_own].sum()))
    assert audit.pairs.distance[~is_own].min() > 0
    rivals = fairviz.audit(shop(items), across="brand")
    assert (rivals.similar_pairs, rivals.pairs.distance.max()) == (2 * N_ITEMS / 3, 0)


def test_an_opened_pair_says_what_it_has_in_common():
    found = fairviz.explain(shop(), "i000", against="i001").to_dict()["in_common"]
    assert (found["words"], found["groups"]) == (["maker0", "line0", "kind0"], {"category": "All|Shelf 0"})


def test_a_saved_analysis_keeps_the_pairs_that_the_default_chose(tmp_path):
    fix = fairviz.mitigate(shop())
    fairviz.save_analysis(fix, tmp_path / "a.fairviz")
    assert pairs_of(fairviz.audit(tmp_path / "a.fairviz")) == pairs_of(fix.before)
    assert fairviz.open_analysis(tmp_path / "a.fairviz").runs[0].shortfall_reduction == fix.shortfall_reduction


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_embed_replaces_its_own_output_and_nobody_elses(run, tmp_path, suffix):
    folder = write_folder(tmp_path / "shop", shop().tables)
    out = folder / f"similarity_embeddings.{suffix}"
    run("embed", folder, "--out", out)
    first = out.read_bytes()
    run("embed", folder, "--out", out, "--columns", "brand")
    assert out.read_bytes() != first
    out.unlink()
    theirs = write_folder(tmp_path / "other", shop(similarity_embeddings=shop().tables["item_embeddings"]).tables)
    assert "is an input" in run("embed", theirs, "--out", theirs / "similarity_embeddings.csv", code=2)


def test_routine_notes_are_left_to_intake(run, tmp_path):
    folder = write_folder(tmp_path / "shop", shop().tables | {"train": shop().tables["train"].assign(till="t1")})
    assert "till" not in run("audit", folder)
    assert "till" in run("intake", folder)
