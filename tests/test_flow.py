import itertools
from functools import partial

import numpy as np
import pytest

import fairviz
from benchmarks.factor_models import refactored
from benchmarks.optimum import flow_and_optimum
from fairviz.fairness.changes import effects as explain
from fairviz.io.assemble import assemble_frames
from fairviz.io.synthetic.shop import synthetic_shop
from fairviz.methods.flow import tuning
from fairviz.methods.flow.method import objective
from fairviz.methods.problem import problem_of
from tests.builders import pairs, random_data, with_coverage

flow = partial(fairviz.mitigate, method="flow")


@pytest.mark.parametrize("seed", range(10))
def test_never_hides_or_worsens(seed):
    lam = 4.0 ** (seed % 5 - 2)
    result = flow(random_data(seed, 80, 60), lam=lam, alpha=0.1, k=5, beta=[0, 0.1, 0.4][seed % 3])
    assert result.items_hidden == 0
    assert result.score_loss + lam * 0.1 * (1 - result.bias_reduction) <= lam * 0.1


def test_the_exact_solver_matches_enumeration():
    audit = fairviz.audit(with_coverage([0, 10, 25, 90], [4, 1, 0, 1]), alpha=0.05)
    problem = problem_of(audit)
    every = (np.array(items, np.int32)[:, None] for items in itertools.product(range(4), repeat=6))
    best = min(objective(problem, lists, 8) for lists in every if {0, 1, 3} <= set(lists.ravel()))
    assert flow_and_optimum(audit, 8)[1] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_tiny_instances_get_the_optimum(seed):
    result = flow(random_data(seed, 12, 10), lam=4, alpha=0.2, k=2)
    planned, optimum = flow_and_optimum(result.before, 4)
    assert result.score_loss + 0.4 * (1 - result.bias_reduction) == pytest.approx(optimum, abs=1e-4)
    assert optimum - 1e-4 <= planned <= 1.1 * optimum


@pytest.mark.parametrize("seed", range(4))
def test_a_small_catalogue_is_mended_when_fairness_counts_most(seed):
    data = random_data(seed, 60, 14)
    weighted, strict = (flow(data, alpha=0.2, k=2, **goal) for goal in ({"lam": 16}, {"strict": True}))
    found, rival = (run.score_loss + 1.6 * (1 - run.bias_reduction) for run in (weighted, strict))
    assert found <= rival + 0.02


@pytest.mark.parametrize("model", ["svd", "als"])
@pytest.mark.slow
def test_works_on_other_models_factors(movies, model):
    result = flow(refactored(movies, model), lam=4)
    assert result.bias_reduction > 0.4
    assert result.items_hidden == 0


@pytest.mark.parametrize("name", ["tiny", "shop", "movies"])
def test_strict_leaves_no_violation(name):
    result = flow(name, strict=True)
    assert (result.after.violating_pairs, result.items_hidden, result.fair) == (0, 0, True)


def test_strict_names_items_whose_slots_do_not_divide():
    result = flow(with_coverage([0, 1], [4, 1]), strict=True, alpha=0.1)
    assert (result.fair, result.blocking_items) == (False, ("i000", "i001"))
    assert result.notes[0].startswith("Not fair. No lists can be fair")
    assert "do not divide" in result.notes[1]


def test_strict_names_an_item_that_too_few_may_see():
    seen = pairs([(f"u{user:03d}", "i001") for user in range(5)])
    result = flow(with_coverage([0, 1], [5, 1], train=seen), strict=True, alpha=0.1)
    assert not result.fair
    assert "No more users may be shown 'i001'" in result.notes[1]


@pytest.mark.slow
def test_a_larger_budget_buys_more(movies):
    small, large = (flow(movies, max_score_loss=budget) for budget in (0.01, 0.05))
    assert 0.005 < small.score_loss <= 0.01 < large.score_loss <= 0.05
    assert small.bias_reduction < large.bias_reduction


def test_the_lists_do_not_depend_on_earlier_runs():
    fresh, used = (random_data(3, 80, 60) for _ in range(2))
    for settings in ({"lam": 8}, {"beta": 0.4}, {"k": 4}):
        flow(used, **{"alpha": 0.1, "k": 5} | settings)
    first, second = (flow(data, lam=2, alpha=0.1, k=5) for data in (fresh, used))
    assert first.bias_reduction > 0
    assert first.recommendations().equals(second.recommendations())


def test_an_items_move_is_explained_by_the_neighbour_that_binds_it():
    result = flow(with_coverage([0, 1, 120], [6, 2, 3]), strict=True, alpha=0.1)
    near = explain.binding_neighbours(result, 1)
    assert near[["title", "pair", "binds"]].to_numpy().tolist() == [["i000", "now fair", True]]


def test_the_path_for_large_data_keeps_its_quality():
    shop = assemble_frames("shop", synthetic_shop(6000, 3000, dimensions=32))
    for lam, least_reduction, most_objective in ((1, 0.85, 0.04), (4, 0.96, 0.058)):
        result = flow(shop, lam=lam, similar_share=0.002)
        assert result.before.lists.size > tuning.FEW_SLOTS
        assert result.items_hidden == 0
        assert result.bias_reduction > least_reduction
        assert result.score_loss + lam * 0.1 * (1 - result.bias_reduction) < most_objective
