import itertools

import numpy as np
import pytest
import torch

import fairviz
from benchmarks.er import shuffled
from fairviz.core.progress import silent
from fairviz.io.synthetic.examples import small_shop
from fairviz.methods.er.candidates import around_targets
from fairviz.methods.er.method import EmbeddingReranking
from fairviz.methods.er.objective import Objective
from fairviz.methods.er.policy import (
    Noise,
    expected_reward_gradient,
    inclusion,
    log_probability_gradient,
    odds_of,
    reward_gradient,
)
from fairviz.methods.problem import problem_of
from tests.builders import random_data, with_coverage

LOGITS = torch.tensor([0.5, -0.2, 1.0, 0.1, -1.0])
VALUES = torch.tensor([0.3, 1.0, -0.5, 0.8, 0.1])


def enumerated(k):
    """Every ranking with its Plackett-Luce probability, and the exact gradient of the expected reward."""
    logits = LOGITS.clone().requires_grad_()
    rankings, chances = list(itertools.permutations(range(5), k)), []
    for ranking in rankings:
        left = [[other for other in range(5) if other not in ranking[:place]] for place in range(k)]
        chances.append(
            torch.stack(
                [logits[c].exp() / logits[rest].exp().sum() for c, rest in zip(ranking, left, strict=True)]
            ).prod()
        )
    rankings, chances = torch.tensor(rankings), torch.stack(chances)
    rewards = VALUES[rankings].sum(dim=1)
    (chances * rewards).sum().backward()
    return rankings, (chances * rewards).detach(), logits.grad


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_score_function_gives_the_exact_gradient(k):
    rankings, weighted_rewards, exact = enumerated(k)
    filled = torch.ones(1, k, dtype=torch.bool)
    found = log_probability_gradient(odds_of(LOGITS[None]), rankings[:, None], filled, weighted_rewards[:, None])
    torch.testing.assert_close(found[0], exact)


def test_the_sampled_gradient_is_unbiased_for_a_short_padded_list():
    copies = 60_000
    noise = Noise(4 * copies * 6, 0, torch.device("cpu"))
    odds = odds_of(torch.cat([LOGITS, torch.tensor([-torch.inf])]).repeat(copies, 1))
    values, filled = torch.cat([VALUES, torch.ones(1)]).repeat(copies, 1), torch.tensor([[True, True, False]])
    found = reward_gradient(odds, values, filled.repeat(copies, 1), 4, noise).mean(dim=0)
    torch.testing.assert_close(found, torch.cat([enumerated(2)[2], torch.zeros(1)]), atol=0.003, rtol=0)


def test_the_closed_form_agrees_with_the_sampled_gradient():
    random, copies, k = torch.Generator().manual_seed(0), 10_000, 10
    logits, values = 2 * torch.randn(1, 50, generator=random), torch.randn(1, 50, generator=random)
    noise, filled = Noise(4 * copies * 50, 0, torch.device("cpu")), torch.ones(copies, k, dtype=torch.bool)
    sampled = reward_gradient(odds_of(logits.repeat(copies, 1)), values.repeat(copies, 1), filled, 4, noise).mean(0)
    bars = torch.zeros(1, 1)
    for _ in range(8):
        chances, slopes, bars = inclusion(logits, bars, torch.tensor([[k]]))
    drawn = (odds_of(logits) * noise.take(copies, 50)).topk(k).indices
    torch.testing.assert_close(chances[0], drawn.ravel().bincount(minlength=50) / copies, atol=0.03, rtol=0)
    assert (expected_reward_gradient(slopes, values)[0] - sampled).norm() < 0.1 * sampled.norm()


@pytest.mark.slow
def test_lambda_gives_a_curve_whatever_the_order_of_the_users():
    shops, left = [small_shop(), shuffled(small_shop(), 1)], 1.0
    reduction = 0.0
    for lam in (0.25, 0.71, 1, 2, 4, 8, 16):
        one, other = (fairviz.mitigate(shop, "er", lam=lam, similar_share=0.05, k=3) for shop in shops)
        assert one.bias_reduction == pytest.approx(other.bias_reduction, abs=0.06)
        assert one.score_loss == pytest.approx(other.score_loss, abs=0.005)
        left, before = one.after.excess_disparity / one.before.excess_disparity, left
        assert left < before + 0.02
        assert one.bias_reduction > reduction - 0.03
        reduction = one.bias_reduction
    assert left < 0.05


def test_a_target_s_users_keep_only_the_candidates_that_it_can_move():
    candidates = np.array([[1, 2, 3, 4, 0, 5], [0, 1, 2, 3, 4, 5], [1, 2, 3, 4, -1, -1]], np.int32)
    kept = around_targets(candidates, np.array([3, 3, 3]), np.array([1, 0, 0, 0, 0, 0], bool))
    assert [row[row >= 0].tolist() for row in kept] == [[3, 0], [0, 3], []]


@pytest.mark.parametrize("preset", ["live", "paper"])
def test_on_target_pairs_only_their_items_are_trained(preset):
    audit = fairviz.audit(random_data(0, 300, 120), alpha=0.1, k=4)
    problem = problem_of(audit).about(audit.worst_pairs(2))
    targets = np.union1d(problem.pairs.first, problem.pairs.second)
    # The network overshoots on so few pairs, and closes them only by hiding an item.
    outcome, score = EmbeddingReranking(pairs="named", preset=preset, allow_hiding=preset == "paper").train(
        problem, silent
    )
    assert preset == "paper" or set(problem.lists.ravel()) <= set(outcome.lists.ravel())
    assert problem.violations(outcome.lists).excess < 0.9 * problem.violations(problem.lists).excess
    users, items = np.divmod(np.arange(300 * 120), 120)
    assert set(items[score(users, items) != problem.scores.standardised(users, items)]) == set(targets)
    assert all(
        set(old) == set(new) or set(targets) & (set(old) ^ set(new))
        for old, new in zip(problem.lists, outcome.lists, strict=True)
    )
    assert len(Objective(problem, 1, hiding_is_free=False, on_targets=True).users) < 300


def test_hiding_is_priced_against_the_target_pairs_and_not_the_catalogue():
    audit = fairviz.audit(with_coverage([0, 1, 90, 135, 180, 225], [3, 1, 2, 2, 2, 2]), alpha=0.01)
    both = (Objective(problem_of(audit), 1, hiding_is_free=False, on_targets=each) for each in (False, True))
    assert [objective.hiding_cost for objective in both] == pytest.approx([0.1 * 4 / 6, 0.1 * 4 / 2])


@pytest.mark.slow
def test_lambda_buys_fairness_and_hiding_is_held_back(movies):
    low, high = (fairviz.mitigate(movies, "er", lam=lam) for lam in (0.5, 8))
    assert 0 < low.bias_reduction < high.bias_reduction
    assert 0 < low.score_loss < high.score_loss
    assert fairviz.mitigate(movies, "er", lam=8, allow_hiding=True).items_hidden > 5 * high.items_hidden


@pytest.mark.slow
def test_the_papers_network_learns():
    result = fairviz.mitigate(random_data(0, 600, 40), "er", preset="paper", lam=8, alpha=0.15, k=4)
    assert result.after.excess_disparity < result.before.excess_disparity


def test_an_item_in_its_last_list_is_pushed_down_only_by_more_than_hiding_costs():
    problem = problem_of(fairviz.audit("tiny"))
    free, held = (Objective(problem, 1, hiding_is_free=allowed) for allowed in (True, False))
    green, jasmine = (list(problem.titles).index(title) for title in ("Green tea", "Jasmine tea"))
    coverage = free.original.clone()
    coverage[green], coverage[jasmine] = 1, 0
    # λ · 0.1 · (a slope of 1) / (0.65 + 0.9), against λ · 0.1 · 4 / (4 items shown).
    assert float(free.slot_costs(coverage)[green]) == pytest.approx(0.1 / 1.55)
    assert float(held.slot_costs(coverage)[green]) == 0
    held.hiding_cost = 0.04
    assert float(held.slot_costs(coverage)[green]) == pytest.approx(0.1 / 1.55 - 0.04)


@pytest.mark.parametrize("rule", [{"beta": 0.3}, {"lipschitz": 2}])
def test_its_differentiable_penalty_is_the_audits_excess_disparity(rule):
    problem = problem_of(audit := fairviz.audit(random_data(1), alpha=0.15, k=4, **rule))
    objective = Objective(problem, 1, hiding_is_free=False)
    assert float(objective.excess(objective.original).mean()) == pytest.approx(audit.excess_disparity)
