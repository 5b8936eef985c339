import itertools
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import fairviz
from fairviz.core import limits
from fairviz.fairness.similarity.layout import pca_layout, umap_layout
from tests.builders import pairs, random_data, random_tables, vectors, with_coverage


def distances(data):
    unit = data.similarity_vectors / np.linalg.norm(data.similarity_vectors, axis=1, keepdims=True)
    return 1 - unit @ unit.T


def test_tiny_by_hand(tiny):
    audit = fairviz.audit(tiny)
    assert (audit.similar_pairs, audit.violating_pairs, audit.violating_never_shown, audit.items_shown) == (2, 2, 1, 4)
    assert audit.excess_disparity == pytest.approx((3 / 4 - 0.1 + 1 - 0.1) / 2)
    assert audit.accuracy.ndcg == pytest.approx((3 + 1 / np.log2(3)) / 5)
    assert (audit.accuracy.precision, audit.accuracy.recall) == pytest.approx((0.4, 0.8))
    assert fairviz.audit(tiny, alpha=0.04).similar_pairs == 2
    assert fairviz.audit(tiny, recommended_only=True).similar_pairs == 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", [{"beta": 0.1}, {"beta": 0.5}, {"beta": 0}, {"lipschitz": 2.0}])
def test_counts_match_the_definition(seed, rule):
    data = random_data(seed)
    audit, distance = fairviz.audit(data, alpha=0.3, k=4, **rule), distances(data)
    scores = data.user_vectors.values @ data.item_vectors.values.T
    scores[data.seen.toarray()] = -np.inf
    coverage = np.bincount(np.argsort(-scores)[:, :4].ravel(), minlength=data.n_items).tolist()
    excess = [
        Fraction(abs(coverage[i] - coverage[j]), max(coverage[i], coverage[j], 1))
        - (Fraction(str(rule["beta"])) if "beta" in rule else Fraction(rule["lipschitz"] * distance[i, j]))
        for i, j in itertools.combinations(range(data.n_items), 2)
        if distance[i, j] <= 0.3
    ]
    assert (audit.similar_pairs, audit.violating_pairs) == (len(excess), sum(gap > 0 for gap in excess))
    assert audit.excess_disparity == pytest.approx(float(sum(max(gap, 0) for gap in excess) / len(excess)))
    chosen = np.arange(1, audit.similar_pairs, 3)
    assert np.array_equal(audit.violates(chosen), audit.violating[chosen])
    assert np.all(np.diff(audit.pairs.distance) >= 0)


@pytest.mark.parametrize(
    ("coverage", "beta", "violating"), [((9, 10), 0.1, 0), ((8, 10), 0.1, 1), ((7, 10), 0.3, 0), ((2, 3), 1 / 3, 0)]
)
def test_equality_is_fair(coverage, beta, violating):
    assert fairviz.audit(with_coverage([0, 1], coverage), alpha=0.1, beta=beta).violating_pairs == violating


def test_bias_is_undefined_without_a_similar_pair(tiny):
    audit = fairviz.audit(tiny, alpha=0.001)
    assert (audit.bias, audit.excess_disparity) == (None, None)


def test_lipschitz_keys(tiny):
    keys = fairviz.audit(tiny, lipschitz=1).to_dict()
    assert (keys["lipschitz"], keys["beta"]) == (1, None)


@pytest.mark.parametrize("share", [0.001, 0.02, 0.5])
def test_a_share_gives_that_many_pairs(share):
    data = random_data(0, 5, 1000, 8)
    assert fairviz.audit(data, similar_share=share).similar_pairs == np.ceil(share * 499_500)


@pytest.mark.parametrize("seed", range(8))
def test_clusters_follow_the_literal_rule(seed):
    data = random_data(seed, 5, 40)
    distance, clusters = distances(data), [{item} for item in range(40)]
    for _, i, j in sorted((distance[i, j], i, j) for i, j in itertools.combinations(range(40), 2)):
        if all(distance[a, b] <= 0.2 for a in clusters[i] for b in clusters[j]):
            merged = clusters[i] | clusters[j]
            for member in merged:
                clusters[member] = merged
    assert fairviz.audit(data, alpha=0.2).clusters().tolist() == [min(cluster) for cluster in clusters]


def test_too_many_pairs_names_the_limit_and_an_alpha_that_fits():
    data = random_data(0, 2, 12_000, 8)
    with pytest.raises(fairviz.InputError, match=r"limit of 50,000,000. The largest α that fits is about 1\.\d"):
        fairviz.audit(data, alpha=2)


def test_a_default_past_the_pair_limit_shrinks_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "PAIRS", 1500)
    audit = fairviz.audit(random_data(0, 5, 1000, 8))
    assert audit.similar_pairs == 1350
    assert any("pair limit" in note for note in audit.notes)


def test_ndcg_counts_relevant_items_outside_the_catalogue():
    lists = pairs([("u", "a", 1), ("u", "b", 2), ("u", "c", 3)], "rank")
    items = vectors("item", np.eye(3), ["a", "b", "c"])
    data = fairviz.load(item_embeddings=items, recommendations=lists, test=pairs([("u", "b"), ("u", "z")]))
    assert fairviz.audit(data).accuracy.ndcg == pytest.approx(0.3869, abs=5e-5)


def test_equal_scores_and_shuffled_rows_give_the_same_lists():
    tables = random_tables(0)
    tables["user_embeddings"].iloc[:, 1:] = 0.0
    shuffled = {role: table.sample(frac=1, random_state=1) for role, table in tables.items()}
    one, other = (fairviz.audit(fairviz.load(**each), k=3) for each in (tables, shuffled))
    assert np.array_equal(one.lists, other.lists)
    assert any("tie" in note for note in one.notes)


@pytest.mark.parametrize("wrong", [{"alpha": 3}, {"beta": float("nan")}, {"k": 0}, {"k": 3}, {"device": "tpu"}])
def test_bad_settings_are_refused(tiny, wrong):
    with pytest.raises(fairviz.InputError, match="Choose"):
        fairviz.audit(tiny, **wrong)


@pytest.mark.parametrize(
    "points", [*(np.eye(n) for n in (1, 2, 3, 4)), np.ones((50, 3)), np.r_[np.ones((49, 3)), -np.ones((1, 3))]]
)
def test_degenerate_maps_are_finite(points):
    for layout in (pca_layout(points), umap_layout(points)):
        assert layout.shape == (len(points), 2)
        assert np.isfinite(layout).all()


def test_importing_loads_no_heavy_library():
    heavy = {
        "streamlit",
        "umap",
        "torch",
        "plotly",
        "ortools",
        "distributed",
        "openpyxl",
        "platformdirs",
        "webencodings",
    }
    code = f"import sys, fairviz; print(sorted(set(sys.modules) & {heavy}))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
