"""Flow's parts, each against a slow and obvious version."""

import numpy as np
import pytest
from scipy import optimize, sparse

import fairviz
from fairviz.fairness.metrics.disparity import find_violations
from fairviz.methods.flow import paths
from fairviz.methods.flow.bundles import bundle
from fairviz.methods.flow.groups import jump_groups
from fairviz.methods.flow.landscape import count_violations, landscape_of, quotas_around, value_curves, worth
from fairviz.methods.flow.market import HIDING_COST, MISS_COST, UNIT, Quotas, market_of, widened
from fairviz.methods.flow.planning import first_prices
from fairviz.methods.flow.prices import estimate_prices, utility_bound
from fairviz.methods.flow.scaling import solve_by_scaling
from fairviz.methods.problem import problem_of
from tests.builders import random_data


def setting(seed, **options):
    problem = problem_of(fairviz.audit(random_data(seed, 70, 150), k=4, **options or {"alpha": 0.1}))
    return problem, market_of(problem.baseline)


def links(market):
    nodes = np.repeat(np.arange(len(market.starts) - 1), np.diff(market.starts))
    return np.column_stack([nodes, market.others, market.utility]).reshape(2, -1, 3)


def cost_of(market, quotas, taken):
    users, nodes, utility = links(market)[0][taken].T
    assert np.array_equal(np.bincount(users, minlength=len(market.supply)), market.supply)
    counts = np.bincount(nodes - len(market.supply), minlength=len(quotas.low))
    missed = np.abs(counts - np.clip(counts, quotas.low, quotas.high)).sum()
    return MISS_COST * missed + (HIDING_COST - MISS_COST) * (counts < quotas.visible).sum() - utility.sum()


def least_cost(market, quotas):
    """The linear programme. Columns: slots, then each item's free room, overflow, shortfall and hiding."""
    (users, nodes, utility), n_items = links(market)[0].T, len(quotas.low)
    ends = sparse.coo_array((np.ones(2 * len(users)), (np.append(users, nodes), np.tile(np.arange(len(users)), 2))))
    item_rows = sparse.eye_array(ends.shape[0], n_items, k=-len(market.supply))
    limits = [np.ones(len(users)), quotas.high - quotas.low, [np.inf] * n_items, quotas.low - quotas.visible]
    return optimize.linprog(
        np.append(-utility, np.repeat([0, MISS_COST, MISS_COST, HIDING_COST], n_items)),
        A_eq=sparse.hstack([ends, -item_rows, -item_rows, item_rows, item_rows]),
        b_eq=np.append(market.supply, quotas.low),
        bounds=[(0, limit) for limit in np.concatenate([*limits, quotas.visible])],
    ).fun


@pytest.mark.parametrize("seed", range(8))
def test_both_solvers_find_the_optimum_from_any_prices(seed, monkeypatch):
    monkeypatch.setattr(paths, "PATIENCE", 10**6)
    (problem, market), random = setting(seed), np.random.default_rng(seed)
    # Odd seeds leave no room, and the last ones ask for more slots than there are.
    low = random.permutation(problem.coverage) + (seed >= 6)
    quotas = Quotas(np.minimum(low, 1), low, low + (seed + 1) % 2 * random.integers(3, size=len(low)))
    best, estimated = least_cost(market, quotas), estimate_prices(market, quotas, first_prices(market), 8)
    for prices in (estimated, random.integers(-3 * UNIT, 3 * UNIT, len(estimated), np.int32)):
        taken, exact = paths.solve_by_paths(market, quotas, prices)
        assert cost_of(market, quotas, taken) == pytest.approx(best, abs=0.1)
        taken = solve_by_scaling(market, quotas, prices, np.inf, np.zeros(len(low), bool))
        assert cost_of(market, quotas, taken) == pytest.approx(best, abs=0.1)
    if best < MISS_COST:
        assert utility_bound(market, quotas, estimated) >= utility_bound(market, quotas, exact)
        assert utility_bound(market, quotas, exact) == pytest.approx(-best / UNIT)


def test_cost_scaling_takes_over_when_the_search_gives_up(movies, monkeypatch):
    by_paths = fairviz.mitigate(movies)
    monkeypatch.setattr(paths, "PATIENCE", -1)
    by_scaling = fairviz.mitigate(movies)
    assert by_scaling.score_loss == pytest.approx(by_paths.score_loss, rel=0.03)
    assert by_scaling.bias_reduction == pytest.approx(by_paths.bias_reduction, abs=0.01)


def test_a_widened_market_holds_every_unseen_slot_once_from_each_end():
    problem, market = setting(0)
    everything = np.divmod(np.arange(70 * 150).repeat(2), 150)
    wide = widened(market, problem.scores, *everything)
    from_users, from_items = links(wide)
    assert len(market.others) < len(wide.others)
    assert np.array_equal(from_users[:, :2] - [0, 70], np.argwhere(~random_data(0, 70, 150).seen.toarray()))
    assert sorted(from_items[:, [1, 0, 2]].tolist()) == from_users.tolist()


@pytest.mark.parametrize("fairness", [{"beta": 0}, {"beta": 0.3}, {"beta": 0.9}, {"lipschitz": 4}])
def test_no_coverage_within_the_quotas_breaks_a_fair_pair(fairness):
    (problem, _), random = setting(1, alpha=0.1, **fairness), np.random.default_rng(0)
    landscape, plan = landscape_of(problem), random.integers(10, 40, 150)
    _, low, high = quotas_around(landscape, plan)
    planned = find_violations(plan, problem.rule)
    assert count_violations(landscape, plan) == planned.count < len(problem.pairs)
    assert ((low <= plan) & (plan <= high)).all()
    assert (low < high).any()
    for _ in range(50):
        strayed = find_violations(np.where(random.random(150) < 0.5, low, high), problem.rule)
        assert not (strayed.mask & ~planned.mask).any()


@pytest.mark.parametrize("fairness", [{"beta": 0.1}, {"lipschitz": 0.5}])
def test_group_moves_on_bundles_lower_the_true_energy(fairness):
    problem, market = setting(2, alpha=0.6, **fairness)
    landscape, plan = landscape_of(problem), problem.coverage.copy()
    landscape = landscape._replace(values=value_curves(market, first_prices(market)))

    def energy():
        starts = landscape.value_starts
        total = sum(worth(landscape.values, starts[item], starts[item + 1], level) for item, level in enumerate(plan))
        return 0.1 * find_violations(plan, problem.rule).count - total

    bundles, energies = bundle(landscape, plan, 0), [energy()]
    assert len(bundles.degrees) < 120
    for level in (0, 5, 3, 2, 1, 0):
        jump_groups(landscape, bundles, plan, np.full(150, level), 0.0, 0.1)
        energies.append(energy())
    assert energies == sorted(energies, reverse=True)
    assert energies[-1] < energies[0]
