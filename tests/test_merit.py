"""Is the gap deserved? The rule, the verdicts, and the fixes under a merit."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairviz
from benchmarks.merit import false_verdicts
from fairviz.methods.registry import methods
from fairviz.present.words import findings, merit
from tests.builders import pairs, random_tables, vectors, with_coverage, write_folder
from tests.test_boost import against_the_optimum

RULE = {"alpha": 0.15, "k": 4}


def items(values, **more):
    return pd.DataFrame({"item_id": [f"i{n:03d}" for n in range(len(values))], "worth": values, **more})


def with_random_merit(seed, *size):
    tables = random_tables(seed, *size)
    worth = np.random.default_rng(seed).lognormal(0, 0.7, len(tables["item_embeddings"])).round(2)
    return fairviz.load(**tables, items=items(np.where(np.arange(len(worth)) % 7, worth, np.nan)))


def rated(coverage, records, **more):
    """Each record is an item's raters and likes."""
    rows = [
        (f"u{user:03d}", f"i{item:03d}", 5 if user < likes else 1)
        for item, (n, likes) in enumerate(records)
        for user in range(n)
    ]
    return with_coverage(range(len(coverage)), coverage, train=pairs(rows, "rating"), **more)


@pytest.mark.parametrize(
    ("worth", "shortfall", "verdict"),
    [([3, 1], 0, "deserved"), ([2, 1], 4.5, "undeserved"), ([1, 5], 18, "undeserved"), ([9, None, 1], 18, "unknown")],
)
def test_by_hand(worth, shortfall, verdict):
    """At 30 lists against 9, the second is due 0.9 × 30 × its ratio of merit. A third of that is just fair."""
    audit = fairviz.audit(with_coverage([0, 1, 90], [30, 9, 1], items=items(worth)), alpha=0.01, merit="worth")
    assert (audit.shortfall, audit.violating_pairs, audit.violations()["verdict"].tolist()) == (
        shortfall,
        shortfall > 0,
        [verdict],
    )
    assert audit.to_dict()["verdicts"][verdict] == {"pairs": 1, "shortfall": 18}
    known = {"explained": 18 - shortfall, "unexplained": shortfall, "unknown": 0}
    assert audit.gap == (known if verdict != "unknown" else {"explained": 0, "unexplained": 0, "unknown": 18})


@pytest.mark.parametrize("rule", [{"beta": 0.1}, {"beta": 0}, {"beta": 0.35}])
@pytest.mark.parametrize("seed", range(2))
def test_against_the_definitions(seed, rule):
    data = with_random_merit(seed, 150, 30)
    audit, worth = fairviz.audit(data, alpha=0.3, k=4, merit="worth", **rule), data.items["worth"].fillna("")

    def due(one, other):
        ratio = min(Fraction(worth[other]) / Fraction(worth[one]), 1) if worth[one] and worth[other] else 1
        return (1 - Fraction(str(rule["beta"]))) * ratio

    shortfalls, chances, p_values = [], [], []
    for one, other in zip(audit.pairs.first, audit.pairs.second, strict=True):
        own, theirs = audit.coverage[[one, other]].tolist()
        forward, backward, total = due(one, other), due(other, one), own + theirs
        shortfalls.append(float(max(forward * own - theirs, backward * theirs - own, 0)))
        coin = stats.binom(total, float(forward / (forward + backward)))
        chances.append(
            coin.pmf([n for n in range(total + 1) if n < forward * (total - n) or total - n < backward * n]).sum()
        )
        p_values.append(min(2 * min(coin.cdf(theirs), coin.sf(theirs - 1)), 1))
    beyond = (stats.false_discovery_control(p_values) <= 0.05) & (np.array(shortfalls) > 0)
    assert audit.shortfalls() == pytest.approx(shortfalls, abs=1e-6)
    assert audit.violating.tolist() == [each > 0 for each in shortfalls]
    assert (audit.chance_bias, audit.violating_beyond_chance) == (pytest.approx(np.mean(chances)), beyond.sum())
    assert (
        0
        < audit.shortfall
        < fairviz.audit(data, alpha=0.3, k=4, **rule).shortfall
        == pytest.approx(sum(audit.gap.values()))
    )


def test_demand_takes_the_upper_bound_of_the_counts():
    audit = fairviz.audit(rated([100, 5], [(80, 40), (20, 10)]), alpha=0.01, merit="demand")
    share = stats.beta(21, 80).ppf(0.95)
    assert audit.shortfall == pytest.approx(90 * share / (1 - share) - 5)
    assert "deserve" not in f"{findings.headline(audit)} {merit.whole_gap(audit)} {merit.gap_figures(audit)}"


def test_the_same_share_of_likes_is_a_verdict_only_with_enough_raters():
    few, many = (fairviz.audit(rated([100, 45], [(10 * n, 9 * n), (10 * n, 3 * n)]), alpha=0.01) for n in (1, 10))
    assert [audit.violations()["verdict"][0] for audit in (few, many)] == ["unknown", "deserved"]
    assert "times the evidence would settle it" in merit.evidence_needed(few, 0)
    counted = items([0.9, 0.3], raters=[10, 10])
    by_column = fairviz.audit(
        with_coverage([0, 1], [100, 45], items=counted), alpha=0.01, merit="worth", merit_trials="raters"
    )
    assert by_column.gap == pytest.approx(few.gap)


def test_the_headline_passes_over_a_wider_gap_that_ratings_explain(run, tmp_path):
    data = rated([90, 12, 40, 2], [(100, 95), (100, 5), (50, 30), (40, 30)])
    tables = data.tables | {"item_embeddings": vectors("item", [[1, 0], [1, 0], [0, 1], [0, 1]])}
    printed = run(
        "audit", folder := write_folder(tmp_path / "data", tables), "--alpha", 0.01, "--out", tmp_path / "pairs.csv"
    )
    assert (
        "“i002” is shown to 40 people, but its look-alike “i003” to 2 people. The ratings do not explain that: the "
        "first is liked by 60% of 50 raters, and the second is liked by 75% of 40 raters."
    ) in printed
    written = pd.read_csv(tmp_path / "pairs.csv")[["item_id", "merit", "other_merit", "verdict"]]
    assert written.to_numpy().tolist() == [["i000", 0.95, 0.05, "deserved"], ["i002", 0.6, 0.75, "undeserved"]]
    found = [run("audit", folder, "--alpha", 0.01, *flags, "--json") for flags in ([], ["--merit", "rating"])]
    assert [(each["violating_pairs"], each["evidence"]) for each in found] == [(2, "rating"), (1, "rating")]
    run("audit", folder, "--alpha", 0.01, "--fail-above", 0.6, code=1)
    run("audit", folder, "--alpha", 0.01, "--fail-above", 0.6, "--merit", "rating")


def test_without_evidence_it_says_so():
    audit = fairviz.audit(with_coverage([0, 1], [9, 1]))
    assert (audit.evidence, merit.whole_gap(audit), audit.verdicts["unknown"]["pairs"]) == (None, merit.CANNOT_TELL, 1)


@pytest.mark.parametrize("ratings", [[1, 1, 1], [1, 2, 9000], ["good", "bad", "good"]])
def test_ratings_that_are_no_scale_give_way_to_demand_unless_they_are_asked_for(ratings):
    train = pairs([(f"u{user:03d}", "i000", ratings[(user > 0) + (user > 98)]) for user in range(100)], "rating")
    data = with_coverage([0, 1], [90, 10], train=train)
    assert fairviz.audit(data).evidence == "demand"
    with pytest.raises(fairviz.InputError, match=r"throughout|counts|not a number"):
        fairviz.audit(data, merit="rating")


@pytest.mark.parametrize(
    ("worth", "complaint"),
    [
        (["1", "-2", "3"], r"items.csv: worth is negative in row 3 \(item 'i001'\)"),
        (["high", "2", "inf"], r"worth is not a number in rows 2, 4 \(item 'i000', 'i002'\)"),
        (["2", "2", ""], "worth is 2 throughout rows 2 to 4"),
    ],
)
def test_a_bad_merit_is_refused_with_its_rows(tmp_path, worth, complaint):
    folder = write_folder(tmp_path, with_coverage([0, 1, 2], [9, 1, 1], items=items(worth)).tables)
    with pytest.raises(fairviz.InputError, match=complaint):
        fairviz.audit(folder, merit="worth")


@pytest.mark.parametrize("worth", [["0.5", "0.25", "NULL"], ["0,5", "0,25", ""], ["50%", "25 %", "N/A"]])
def test_a_merit_as_people_write_it(worth):
    assert (
        fairviz.audit(with_coverage([0, 1, 90], [20, 1, 1], items=items(worth)), alpha=0.01, merit="Worth").shortfall
        == 8
    )


@pytest.mark.parametrize("method", methods())
@pytest.mark.usefixtures("short_er")
@pytest.mark.slow
def test_equal_merits_are_the_papers_rule(method):
    tables = random_tables(1)
    # A constant column is refused, so an item without a vector has another value.
    data = fairviz.load(**tables, items=items([2.0] * 24 + [3.0]))
    paper, equal = (fairviz.mitigate(data, method, lam=4, merit=name, **RULE) for name in ("none", "worth"))
    assert np.array_equal(paper.after.lists, equal.after.lists)
    figures = [key for key in paper.after.to_dict() if key not in ("evidence", "verdicts", "gap")]
    assert [getattr(equal.after, key) for key in figures] == [getattr(paper.after, key) for key in figures]


@pytest.mark.parametrize("seed", range(8))
def test_boosts_bound_is_below_the_optimum_under_random_merits(seed):
    lam, rule = [0.25, 1, 4][seed % 3], [{"beta": 0.1}, {"lipschitz": 2}][seed % 4 == 3]
    data = with_random_merit(seed, *[(60, 30), (80, 120)][seed % 2], 6)
    found, optimum = against_the_optimum(data, lam, seed % 3 / 2, merit="worth", **RULE, **rule)
    assert found - optimum <= 0.04 * lam * 0.1


@pytest.mark.parametrize("method", ["boost", "boost-flow", "gs"])
def test_a_fix_closes_the_undeserved_gap_and_leaves_the_deserved_one(method):
    data = with_coverage([0, 1, 90, 91], [30, 10, 30, 10], items=items([4, 1, 2, 2]))
    result = fairviz.mitigate(data, method, alpha=0.01, merit="worth", lam=16)
    assert result.after.coverage[:2].tolist() == [30, 10]
    assert result.shortfall_reduction > 0.9
    assert any("Flow's step is left out" in note for note in result.notes) == (method == "boost-flow")


@pytest.mark.slow
def test_er_under_a_merit_mends_that_rule_better_than_under_the_papers(movies):
    paper, by_merit = (fairviz.mitigate(movies, "er", merit=name) for name in ("none", "demand"))
    assert by_merit.after.excess_disparity < by_merit.before.recount(paper.after.lists).excess_disparity
    assert by_merit.shortfall_reduction > 0.3


@pytest.mark.parametrize("seed", range(4))
def test_gs_leaves_no_pair_of_a_cluster_that_a_swap_could_mend(seed):
    random = np.random.default_rng(seed)
    data = with_coverage(range(6), random.integers(1, 60, 6) ** 2 // 40, items=items(random.integers(1, 9, 6)))
    result = fairviz.mitigate(data, "gs", alpha=0.1, merit="worth")
    more, less = result.after.sides(result.after.worst_pairs())
    assert result.before.violating_pairs
    assert (result.after.coverage[more] - result.after.coverage[less] <= 1).all()


def test_flow_says_why_it_cannot_and_a_sweep_leaves_it_out():
    with pytest.raises(fairviz.InputError, match="Flow cannot follow a merit"):
        fairviz.mitigate(with_random_merit(1), "flow", merit="worth", **RULE)
    table = fairviz.sweep(with_random_merit(1), lambdas=[0], merit="worth", **RULE)
    assert "flow" not in set(table["method"]) and table.attrs["notes"][0].startswith("Flow is left out")


def test_groups_comparisons_and_saved_files_follow_the_merit(tmp_path):
    data, rule = with_random_merit(1, 120, 30), RULE | {"merit": "worth"}
    fix = fairviz.mitigate(data, lam=4, **rule)
    assert fairviz.groups(fix, group_by="worth").item_groups["shortfall_suffered"].sum() == pytest.approx(
        fix.before.shortfall
    )
    compared = fairviz.compare(data, fairviz.load(recommendations=fix.recommendations()), **rule)
    assert (compared.before.shortfall, compared.after.shortfall) == (fix.before.shortfall, fix.after.shortfall)
    assert compared.after.gap == fix.after.gap
    fairviz.save_analysis(fix, tmp_path / "a.fairviz")
    assert fairviz.open_analysis(tmp_path / "a.fairviz").runs[0].to_dict() == fix.to_dict()


def test_few_verdicts_on_the_shops_planted_quality_are_false():
    false, decided = false_verdicts(fairviz.load("shop"))
    assert false <= 0.05 and decided > 0.4
