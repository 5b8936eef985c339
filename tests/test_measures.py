import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest

import fairviz
from fairviz.fairness.metrics.accuracy import loss_interval
from fairviz.fairness.metrics.exposure import KEYS, achievable_ranges, exposure_measures
from fairviz.present.words.measures import MEASURES, agreement, limits_that_apply, plain_value
from tests.builders import pairs, with_coverage

CASES = json.loads(Path(__file__).with_name("measure-cases.json").read_text())["cases"]


def measured(lists, n):
    return exposure_measures(np.array(lists), n)


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_reference_cases(case):
    rows = [(f"u{user}", f"i{item}", rank) for user, row in enumerate(case["lists"]) for rank, item in enumerate(row)]
    items = pairs([("", f"i{item}") for item in range(case["n_items"])])[["item_id"]]
    found = fairviz.measures(fairviz.load(recommendations=pairs(rows, "rank"), items=items), k=case["k"])
    assert dict(found.values) == pytest.approx(case["expected"], abs=1e-9)
    assert set(found.reasons) == {key for key in KEYS if found[key] is None}


@pytest.mark.parametrize("seed", range(25))
def test_fast_forms_match_slow_ones(seed):
    random = np.random.default_rng(seed)
    m, n = random.integers(2, 9), random.integers(3, 12)
    k = random.integers(2, n)
    lists = [random.permutation(n)[:k] for _ in range(m)]
    ranks = np.full((m, n), np.inf)
    for user, row in enumerate(lists):
        ranks[user, row] = np.arange(1, k + 1)
    counts, attention = np.isfinite(ranks).sum(axis=0), 0.8 ** (ranks - 1)
    target, weighted = (1 - 0.8**k) / (n * 0.2), (1 / np.log2(ranks + 1)).sum(axis=0)
    slow = {
        "Gini_ori": np.abs(counts[:, None] - counts).sum() / (2 * n * counts.sum()),
        "Gini-w_ori": np.abs(weighted[:, None] - weighted).sum() / (2 * n * weighted.sum()),
        "VoCD_ori": np.mean([abs(a - b) / max(a, b) for a, b in itertools.combinations(counts[counts > 0], 2)]),
        "II-D_ori": ((attention - target) ** 2).mean(),
        "AI-D_ori": ((attention.mean(axis=0) - target) ** 2).mean(),
        "Ent_def": -sum(c / (m * k) * math.log(c / (m * k), n) for c in counts if c),
    }
    assert {key: measured(lists, n)[key] for key in slow} == pytest.approx(slow)


@pytest.mark.parametrize(("m", "n", "k"), [(2, 3, 2), (2, 5, 2), (3, 3, 2), (6, 4, 2), (5, 3, 1), (2, 4, 3), (2, 4, 2)])
@pytest.mark.slow
def test_closed_form_ends_match_enumeration(m, n, k):
    rows = itertools.permutations(range(n), k)
    every = [measured(lists, n) for lists in itertools.combinations_with_replacement(rows, m)]
    for name, ends in achievable_ranges(m, n, k).items():
        sign = 1 if MEASURES[name].higher_is_fairer else -1
        values = [sign * value for each in every if (value := plain_value(each, name)) is not None]
        assert sign * ends.unfairest - 1e-9 <= min(values) <= max(values) <= sign * ends.fairest + 1e-9
        if name != "VoCD":
            assert min(values) == pytest.approx(sign * ends.unfairest)
        if ends.exact:
            assert max(values) == pytest.approx(sign * ends.fairest, abs=1e-12)


@pytest.mark.parametrize(
    ("lists", "n", "undefined"),
    [
        ([[0, 1], [1, 0]], 2, {"Jain_our", "QF_our", "Ent_our", "Gini_our", "FSat_our"}),
        ([[0, 1]], 3, {"Jain_our", "QF_our", "Ent_our", "Gini_our", "Gini-w_our", "Ent_ori"}),
        ([[0], [0]], 2, {"Ent_ori", "VoCD_ori"}),
        ([[0, 1], [2, -1]], 3, {key for key in KEYS if key.endswith("_our")}),
        ([[0]], 1, set(KEYS)),
    ],
)
def test_undefined_values_are_null_with_a_reason(lists, n, undefined):
    found = measured(lists, n)
    assert {key for key in KEYS if found[key] is None} == set(found.reasons) == undefined
    assert all(math.isfinite(found[key]) for key in set(KEYS) - undefined)


def test_vocd_takes_alpha_and_beta():
    data = with_coverage([0, 5, 10, 90], [4, 1, 0, 2])
    assert fairviz.measures(data, alpha=0.1, beta=0.25)["VoCD_ori"] == 0.5
    assert fairviz.measures(data)["VoCD_ori"] == pytest.approx((3 / 4 + 1 / 2 + 1 / 2) / 3)


def test_limits_and_disagreement_are_named():
    before, after = measured([[0, 1], [0, 2]], 6), measured([[0, 1], [0, 1]], 6)
    assert "FSat is always 1" in limits_that_apply(before)[0]
    assert agreement(before, after, 0.5).startswith(
        "The measures disagree. Fairer by VoCD, (α, β)-bias; less fair by Jain"
    )


def test_the_interval_matches_a_plain_paired_bootstrap():
    random = np.random.default_rng(1)
    before = random.choice([0, 0.5, 1], 500)
    after = before * (random.random(500) > 0.2)
    draws = random.integers(500, size=(4000, 500))
    plain = np.quantile(1 - after[draws].sum(axis=1) / before[draws].sum(axis=1), [0.025, 0.975])
    assert loss_interval(before, after) == pytest.approx(plain, abs=0.01)
