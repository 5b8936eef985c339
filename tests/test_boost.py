import json
import shlex
import subprocess

import numpy as np
import pandas as pd
import pytest

import fairviz
from benchmarks.factor_models import refactored
from benchmarks.programme import solve_by_highs
from fairviz.methods.boost.programme import objective, pair_costs
from fairviz.methods.problem import problem_of
from fairviz.present.words import verdicts
from fairviz.present.words.commands import repeat_command
from fairviz.workspace.fronts import certified_ceiling
from tests.builders import pairs, random_data, random_tables, vectors, with_coverage
from tests.test_methods import variant

FREE = {"max_item_loss": 1, "keep_closest": 0, "allow_idle_cuts": True}


def against_the_optimum(data, lam, focus, **settings):
    result = fairviz.mitigate(data, "boost", lam=lam, focus=focus, **FREE, **settings)
    problem = problem_of(result.before)
    costs = pair_costs(problem, lam, focus)
    found, optimum = objective(problem, costs, result.after.lists), solve_by_highs(problem, costs)
    assert result.items_hidden == 0
    assert result.extras["lower_bound"] <= optimum + 1e-6 <= found + 2e-6
    assert result.optimality_gap == pytest.approx(max(1 - max(result.extras["lower_bound"], 0) / found, 0), abs=1e-6)
    return found, optimum


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_the_bound_is_below_the_optimum_and_the_lists_are_near_it(seed):
    rule = [{"beta": 0.1}, {"beta": 0}, {"beta": 0.4}, {"lipschitz": 2}][seed % 4]
    # With more items than a user's first offers, the scoring pass has to find the rest.
    data = random_data(seed, *[(60, 30), (80, 120)][seed % 2], 6)
    lam = [0.25, 1, 4][seed % 3]
    found, optimum = against_the_optimum(data, lam, seed % 5 / 4, alpha=0.15, k=4, **rule)
    # The optimum may split slots, so no lists quite reach it. Today's lists are at λ · 0.1.
    assert found - optimum <= 0.03 * lam * 0.1


@pytest.mark.parametrize("name", ["lists", "lists alone", "candidates", "an item that cannot move"])
def test_the_certificate_holds_for_every_kind_of_scores(name):
    tables = variant("lists" if "item" in name else name)
    if "item" in name:
        tables["similarity_embeddings"] = tables["item_embeddings"]
        tables["item_embeddings"] = tables["item_embeddings"].iloc[2:]
    found, optimum = against_the_optimum(fairviz.load(**tables), 2, 0.5, alpha=0.15, k=4)
    assert found - optimum <= 0.04 * 0.2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_tiny_cases_come_close_to_the_best_whole_lists(seed):
    result = fairviz.mitigate(random_data(seed, 20, 12), "boost", lam=4, focus=0, **FREE, alpha=0.15, k=4)
    costs = pair_costs(problem := problem_of(result.before), 4, 0)
    assert objective(problem, costs, result.after.lists) <= 1.15 * solve_by_highs(problem, costs, whole=True)


def test_exact_duplicates_share_their_users():
    data = fairviz.load(
        item_embeddings=vectors("item", [[1, 0]] * 4 + [[0, 1]] * 2 + [[-1, -1]]),
        user_embeddings=vectors("user", [[1, 0]] * 80 + [[0, 1]] * 20),
    )
    result = fairviz.mitigate(data, "boost", alpha=0.01, k=1, beta=0, **FREE)
    assert (result.after.coverage.tolist(), result.standardised_loss) == ([20, 20, 20, 20, 10, 10, 0], 0)


def test_scores_that_all_tie_are_no_error():
    tables = random_tables(0) | {"user_embeddings": vectors("user", [[2, 0, 0, 0]] * 40)}
    tables["similarity_embeddings"], tables["item_embeddings"] = (
        tables["item_embeddings"],
        tables["item_embeddings"].assign(e0=3.0),
    )
    result = fairviz.mitigate(fairviz.load(**tables), "boost", alpha=0.15, k=4, allow_idle_cuts=True)
    assert (result.items_hidden, result.shortfall_reduction > 0.5) == (0, True)


@pytest.mark.parametrize("model", ["svd", "als"])
@pytest.mark.slow
def test_near_ties_in_the_tail_of_factor_models(movies, model):
    data = refactored(movies, model)
    results = [fairviz.mitigate(data, "boost", lam=lam) for lam in (0.5, 1, 2)]
    assert max(result.optimality_gap for result in results) <= 0.02
    assert 0 < results[0].shortfall_reduction < results[1].shortfall_reduction < results[2].shortfall_reduction


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["boost", "boost-flow"])
@pytest.mark.slow
def test_no_item_is_hidden_where_every_slot_is_needed(method, seed):
    result = fairviz.mitigate(random_data(seed, 9, 40), method, lam=[16, 1e6][seed % 2], alpha=0.5, k=1 + seed % 3)
    assert result.items_hidden == 0
    assert result.after.shortfall <= result.before.shortfall


@pytest.mark.parametrize("method", ["boost", "boost-flow"])
def test_the_lists_do_not_depend_on_earlier_runs(method):
    fresh, used = (random_data(3, 80, 60) for _ in range(2))
    for options in ({"lam": 8}, {"lam": 0.1}, {"focus": 0}, {"beta": 0.4}, {"k": 4}):
        fairviz.mitigate(used, method, **{"alpha": 0.1, "k": 5} | options)
    first, second = (fairviz.mitigate(data, method, lam=2, alpha=0.1, k=5) for data in (fresh, used))
    assert first.shortfall_reduction > 0
    assert first.recommendations().equals(second.recommendations())


def test_each_method_mends_what_it_aims_at(movies):
    flow, plain, focused, both = (
        fairviz.mitigate(movies, method, lam=0.5, **FREE, **options)
        for method, options in (("flow", {}), ("boost", {"focus": 0}), ("boost", {}), ("boost-flow", {"focus": 0}))
    )
    assert flow.widest_reduction < 0.05 < 0.4 < plain.widest_reduction < 0.65 < focused.widest_reduction
    assert min(plain.shortfall_reduction, both.shortfall_reduction) > 0.38 > 0.1 > flow.shortfall_reduction
    assert plain.bias_reduction < 0.05 < 0.22 < both.bias_reduction
    assert "This pair is no better" in verdicts.pair_story(flow)
    assert any(line.startswith("It mostly levels down") for line in verdicts.warnings(focused))


def test_a_budget_is_spent_on_shortfall(movies):
    small, large = (fairviz.mitigate(movies, "boost", max_score_loss=budget) for budget in (0.01, 0.03))
    assert 0.008 < small.score_loss <= 0.01 < 0.025 < large.score_loss <= 0.03
    assert 0.15 < small.shortfall_reduction < large.shortfall_reduction


@pytest.mark.slow
def test_no_run_enters_the_certified_region_and_boost_touches_it():
    data, runs = random_data(4, 120, 40), []
    fairviz.sweep(data, lambdas=[0.25, 1, 4], focus=0, **FREE, alpha=0.15, k=4, on_run=runs.append)
    runs = [run for run in runs if not run.items_hidden]
    room = certified_ceiling(runs, np.array([run.standardised_loss for run in runs]))
    room -= [run.shortfall_reduction for run in runs]
    assert len({run.method for run in runs}) >= 5
    assert room.min() >= -1e-6
    assert max(left for left, run in zip(room, runs, strict=True) if run.method == "boost") < 0.02


@pytest.mark.parametrize("method", ["boost", "boost-flow", "flow"])
def test_named_pairs_are_closed(movies, method):
    audit = fairviz.audit(movies)
    named = audit.violations().iloc[[0, 1, 700, 9000, -1]]
    result = fairviz.mitigate(movies, method, pairs=named)
    assert (len(result.named_pairs), result.pairs_left_open, result.items_hidden, result.lam) == (5, 0, 0, None)
    assert result.after.violations().merge(named, on=["item_id", "other_item_id"]).empty
    assert 0 < result.score_loss < 0.02
    assert verdicts.pair_story(result).endswith("This pair is fair.")


@pytest.mark.slow
def test_any_one_pair_can_be_mended(movies):
    for pair in fairviz.audit(movies).violations().sample(25, random_state=0).itertuples():
        assert fairviz.mitigate(movies, "boost", pairs=[(pair.other_item_id, pair.item_id)]).pairs_left_open == 0


def test_pairs_from_a_file_are_repeated_by_the_reports_command(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.csv").write_bytes(b"\xef\xbb\xbfItem ID;Other item ID\r\nespresso;americano\r\n")
    found = run("mitigate", "tiny", "--method", "boost", "--pairs", "pairs.csv", "--save", "a.fairviz", "--json")
    assert (found["pairs_left_open"], found["after"]["violating_pairs"]) == (0, 1)
    (saved,) = fairviz.open_analysis("a.fairviz").runs
    writing, command = repeat_command(fairviz.audit("tiny"), saved).splitlines()
    subprocess.run(writing, shell=True, check=True)
    assert run(*shlex.split(command)[1:], "--json")["after"] == json.loads(json.dumps(found["after"]))
    assert "is an input" in run("mitigate", "tiny", "--pairs", "pairs.csv", "--out", "pairs.csv", code=2)
    assert "is an input" in run("report", "tiny", "--pairs", "pairs.csv", "--out", "pairs.csv", code=2)


@pytest.mark.parametrize(
    ("named", "complaint"),
    [
        ([("espresso", "cake")], "not look-alikes"),
        ([("espresso", "mocha")], "'mocha'"),
        ([("espresso",)], "two item ids"),
        ([], "No pair is named"),
        (pd.DataFrame({"a": ["espresso"], "b": ["americano"]}), "item_id and other_item_id"),
    ],
)
def test_bad_pairs_are_refused(tiny, named, complaint):
    with pytest.raises(fairviz.InputError, match=complaint):
        fairviz.mitigate(tiny, "boost", pairs=named)


def test_a_pair_that_cannot_be_closed_is_said_to_stay_open():
    seen = pairs([(f"u{user:03d}", "i001") for user in range(5)])
    result = fairviz.mitigate(with_coverage([0, 1], [5, 1], train=seen), "boost", pairs=[("i000", "i001")], alpha=0.1)
    assert (result.pairs_left_open, "Not mended: 1 named pair." in verdicts.warnings(result)) == (1, True)
