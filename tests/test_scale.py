"""Large catalogues, on small ones that are taken for large; and a quick start."""

import subprocess
import sys

import numpy as np
import pytest

import fairviz
from fairviz.core import limits
from fairviz.fairness.similarity import cells, pairs
from fairviz.present.charts import item_map
from tests.builders import random_tables


def keys(found):
    return dict(
        zip(zip(found.first.tolist(), found.second.tolist(), strict=True), found.distance.tolist(), strict=True)
    )


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.setattr(pairs, "EXACT_ITEMS", 1000)
    return random_tables(0, 50, 6000, 8)


@pytest.mark.parametrize("aim", [0.997, 0.3])
@pytest.mark.slow
def test_a_search_by_cells_finds_true_pairs_and_widens_until_it_has_nearly_all(tables, monkeypatch, aim):
    monkeypatch.setattr(cells, "AIM", aim)
    found, exact = (fairviz.audit(fairviz.load(**tables), alpha=0.08, exact=is_exact) for is_exact in (False, True))
    assert keys(found.pairs).items() < keys(exact.pairs).items()
    assert len(keys(found.pairs)) == found.similar_pairs
    assert (exact.pair_recall, found.to_dict()["pair_recall"] >= 0.99) == (1, True)
    assert found.pair_recall == pytest.approx(found.similar_pairs / exact.similar_pairs, abs=0.005)
    assert any("--exact" in note for note in found.notes) == (found.pair_recall < 1)


def test_a_dense_group_is_not_cut_short(tables):
    tables["item_embeddings"].iloc[:300, 1:] = 1 + np.random.default_rng(0).normal(0, 1e-3, (300, 8))
    data = fairviz.load(**tables)
    group = data.item_ids.get_indexer(tables["item_embeddings"]["item_id"][:300])
    assert (fairviz.audit(data, alpha=1e-4).pairs.per_item()[group] == 299).all()


def test_a_huge_catalogues_default_alpha_gives_each_item_ten_look_alikes(tables, monkeypatch):
    monkeypatch.setattr(limits, "PAIRS", 80_000)
    audit = fairviz.audit(fairviz.load(**tables))
    assert audit.similar_pairs == 30_000
    assert any("each item about 10 look-alikes" in note for note in audit.notes)


def test_a_huge_map_is_a_density_with_the_picked_item_on_top(tables, monkeypatch):
    monkeypatch.setattr(item_map, "MAX_POINTS", 1000)
    monkeypatch.setattr(item_map, "DENSE_POINTS", 100)
    audit = fairviz.audit(fairviz.load(**tables), alpha=0.02)
    colours = item_map.by_count(audit.coverage, "lists", is_unfairness=False, top=9)
    layout, one = audit.dataset.similarity_vectors[:, :2], np.array([7])
    figure = item_map.item_map(audit, layout, colours, with_lines=False, chosen=one, is_picked=True, near=one, view="")
    traces = {trace["name"]: trace for trace in figure["data"]}
    assert (len(traces["items"]["x"]), traces["chosen item"]["customdata"].tolist()) == (100, [7])
    assert (traces["density"]["z"] ** 2).sum() == pytest.approx(6000, rel=0.05)


@pytest.mark.slow
def test_an_audit_without_a_gpu_driver_imports_no_heavy_library():
    code = (
        "import sys, fairviz, fairviz.cli.main\nfrom fairviz.core.compute import device\n"
        "device._has_driver = lambda kind: False\nfairviz.audit('tiny').to_dict()\n"
        "print(*sorted({'torch', 'streamlit', 'sklearn', 'duckdb', 'implicit', 'ortools'} & set(sys.modules)), end='')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == ""
