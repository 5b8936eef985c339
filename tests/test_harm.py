"""Shortfall and chance, against a hand-worked case and slow, obvious formulas."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import fairviz
from fairviz.fairness.metrics.disparity import PairRule, disparity, find_violations
from fairviz.fairness.metrics.harm import harm
from fairviz.fairness.reach import Reach
from fairviz.fairness.similarity.pairs import Pairs
from tests.builders import pairs, random_data, with_coverage

RULES = [{"beta": 0}, {"beta": 0.1}, {"beta": 0.5}, {"beta": 1}, {"lipschitz": 3}]


def test_tiny_by_hand(tiny):
    audit = fairviz.audit(tiny)
    # 4 against 1 lacks 2.6, and 3 against 0 lacks 2.7. No split of 5 or of 3 is fair.
    assert (audit.shortfall, audit.shortfall_share) == pytest.approx((5.3, 5.3 / 7))
    assert (audit.chance_bias, audit.violating_beyond_chance) == (pytest.approx(1), 0)
    assert [(item["title"], item["due"]) for item in audit.most_due] == [("Jasmine tea", 2.7), ("Americano", 2.6)]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_against_the_definitions(seed, rule):
    audit = fairviz.audit(random_data(seed, 150, 30), alpha=0.3, k=4, **rule)
    coverage, dues = audit.coverage.tolist(), np.zeros(30)
    shortfalls, highs, chances, p_values = [], [], [], []
    for pair, ends in enumerate(zip(audit.pairs.first, audit.pairs.second, strict=True)):
        lesser, greater = sorted(ends, key=coverage.__getitem__)
        low, high = coverage[lesser], coverage[greater]
        beta = 1 - Fraction(int(audit.rule.select(np.array([pair])).to_second[0]), audit.rule.scale)
        shortfalls.append(float(max((1 - beta) * high - low, 0)))
        highs.append(high)
        dues[lesser], total = max(dues[lesser], shortfalls[-1]), low + high
        unfair = [one for one in range(total + 1) if abs(2 * one - total) > beta * max(one, total - one)]
        chances.append(stats.binom.pmf(unfair, total, 0.5).sum())
        p_values.append(stats.binomtest(low, total).pvalue if total else 1)
    beyond = (stats.false_discovery_control(p_values) <= 0.05) & (np.array(shortfalls) > 0)
    assert audit.shortfalls() == pytest.approx(shortfalls)
    assert (audit.shortfall, audit.shortfall_share) == pytest.approx((sum(shortfalls), sum(shortfalls) / sum(highs)))
    assert audit.harm.dues == pytest.approx(dues)
    assert (audit.chance_bias, audit.violating_beyond_chance) == (pytest.approx(np.mean(chances)), beyond.sum())
    assert (audit.shortfall == 0) == (audit.violating_pairs == 0)


def test_fractional_reach_follows_the_same_rule():
    among = Pairs(1, np.array([0, 0, 0]), np.array([1, 2, 3]), np.zeros(3), 4)
    whole, rule = np.array([10, 9, 8, 0]), PairRule.constant(among, 0.1)
    for unit in (1, 0.03, 1 / 7):
        found = find_violations(whole * unit, rule)
        assert (found.mask.tolist(), found.excess) == ([False, True, True], pytest.approx(0.1 + 0.9))
        assert harm(whole * unit, rule).shortfall == pytest.approx(10 * unit)
        assert disparity(whole[0] * unit, whole[2] * unit) == pytest.approx(0.2)


def test_each_direction_of_a_pair_has_its_own_due():
    """The second is due 90% of the first's reach, and the first 20% of the second's."""
    rule = PairRule(Pairs(1, np.array([0]), np.array([1]), np.zeros(1), 2), np.array([9]), np.array([2]), 10)
    for coverage, dues in (([10, 5], [0, 4]), ([5, 10], [0, 0]), ([1, 10], [1, 0])):
        assert harm(np.array(coverage), rule).dues.tolist() == dues
        assert find_violations(np.array(coverage), rule).count == rule.broken_by(*coverage).sum() == bool(sum(dues))


def test_reach_without_lists_is_audited_alike(tiny):
    audit = fairviz.audit(tiny)
    counted = audit.of_reach(Reach(tiny, 100 * audit.coverage, 2))
    assert (counted.violating_pairs, counted.shortfall, counted.accuracy) == (2, pytest.approx(530), None)
    assert counted.to_dict()["most_due"][0]["due"] == pytest.approx(270)
    with pytest.raises(fairviz.InputError, match="one list for each user"):
        fairviz.measures(counted)


def test_slots_that_go_to_a_bystander_are_not_lifted():
    """From 8, 1, 1 to 3, 2, 5: of five slots, one goes to the look-alike and four to an item that has none."""
    new = pairs([(f"u{user:03d}", f"i00{item}", 1) for user, item in enumerate([0, 0, 0, 1, 2, 2, 2, 2, 1, 2])], "rank")
    result = fairviz.compare(with_coverage([0, 1, 90], [8, 1, 1], new_recommendations=new), alpha=0.1)
    assert result.shortfall_reduction == result.widest_reduction == pytest.approx(1 - 0.7 / 6.2)
    assert result.lifted_share == pytest.approx(1 / 5)
    assert [(item["item_id"], item["before"], item["after"]) for item in result.largest_losers] == [("i000", 8, 3)]


def test_the_widest_pairs_are_those_with_most_shortfall_before(movies):
    result = fairviz.mitigate(movies, "gs")
    before, after = result.before.shortfalls(), result.after.shortfalls()
    widest = np.argsort(-before, kind="stable")[:100]
    assert result.widest_reduction == pytest.approx(1 - after[widest].sum() / before[widest].sum())


def test_the_worst_pairs_name_no_item_twice(movies):
    audit = fairviz.audit(movies)
    assert audit.violations(20)["item_id"].nunique() == 1
    varied = audit.varied_pairs(20)
    assert varied[0] == audit.worst_pairs(1)[0]
    assert len(set(np.concatenate(audit.sides(varied)))) == 40


def test_no_similar_pair_leaves_the_shares_undefined(tiny):
    found = fairviz.audit(tiny, alpha=0.001).to_dict()
    assert [found[key] for key in ("shortfall", "shortfall_share", "chance_bias", "most_due")] == [0, None, None, []]
