"""The feedback loop, and the whole product against its known truth."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import fairviz
from fairviz import Cancelled, InputError
from fairviz.core.arrays import EMPTY
from fairviz.simulation import loop
from fairviz.simulation.truth import truth_of, uniform
from fairviz.training.learners import Als
from fairviz.workspace import simulating
from tests.builders import random_data, with_coverage

SMALL = {"rounds": 3, "seeds": 2, "twins": 3, "k": 3, "alpha": 0.1}


@pytest.fixture(scope="module")
def small():
    return random_data(0, 80, 40)


def test_the_world_of_movies_is_fitted_to_its_held_out_films(movies):
    truth = truth_of(movies)
    assert (truth.slope, truth.intercept) == pytest.approx((1.25, -5.15), abs=0.15)
    draws = uniform(1, np.arange(10**5))
    assert (draws.mean(), draws.std(), np.corrcoef(draws, uniform(2, np.arange(10**5)))[0, 1]) == pytest.approx(
        (0.5, 12**-0.5, 0), abs=0.01
    )


@pytest.mark.slow
def test_a_late_twin_stays_unseen_unless_slots_are_shared(run):
    found = run("simulate", "movies", "--rounds", 20, "--seeds", 2, "--twins", 40, "--policies", "none,share", "--json")
    none, share = (pd.DataFrame(policy["rounds"]) for policy in found["policies"])
    assert none["twin_share"].iloc[-1] < 0.2 < 0.45 < share["twin_share"].iloc[-1]
    assert share["clicks"].sum() == pytest.approx(none["clicks"].sum(), rel=0.02)


def test_no_user_is_offered_what_they_took_or_its_twin(small):
    result = fairviz.simulate(small, policies=["random", "share", "gs"], random_share=0.2, **SMALL)
    origins = result.world.origins
    for rounds in result.runs.values():
        taken = small.seen.toarray()
        for each in rounds:
            users, places = np.nonzero(each.lists != EMPTY)
            assert not taken[users, origins[each.lists[users, places]]].any()
            assert (np.diff(np.sort(each.lists), axis=1) > 0).all()
            taken[np.nonzero(each.clicked)[0], origins[each.lists[each.clicked]]] = True


def test_the_learner_never_sees_the_truth(small, monkeypatch):
    """Replayed with the same clicks in a world of other tastes, it makes the same lists."""
    histories, learn = [], Als.learn
    monkeypatch.setattr(
        Als, "learn", lambda self, history, progress: histories.append(history) or learn(self, history, progress)
    )
    first = fairviz.simulate(small, policies="none", **SMALL | {"seeds": 1}).runs["none", 0]
    replay, again, taken = iter(histories), iter(histories), loop.World.taken
    monkeypatch.setattr(Als, "learn", lambda self, _, progress: learn(self, next(replay), progress))
    monkeypatch.setattr(loop.World, "taken", lambda self, _: taken(self, next(again)))
    other = fairviz.simulate(small, policies="none", noise=5, **SMALL | {"seeds": 1}).runs["none", 0]
    assert all((one.lists == two.lists).all() for one, two in zip(first, other, strict=True))
    assert any((one.clicked != two.clicked).any() for one, two in zip(first, other, strict=True))
    assert (histories[1] != histories[0]).nnz == first[0].clicked.sum()


def test_a_stopped_policy_leaves_the_lists_to_the_model(small):
    curves = fairviz.simulate(small, policies="none,boost", stop_after=1, **SMALL).curves.pivot(
        index="round", columns="policy"
    )
    effect = curves["shortfall_share"]["none"] - curves["shortfall_share"]["boost"]
    assert effect[1] > 2 * abs(effect[3])


def test_a_stopped_run_resumes_from_its_finished_seeds_with_the_same_curves(small, monkeypatch, tmp_path):
    whole, played = fairviz.simulate(small, **SMALL).curves, []
    monkeypatch.setenv("FAIRVIZ_CACHE", str(tmp_path))

    def stop(step):
        if step.stage.startswith("Seed 2"):
            raise Cancelled

    with pytest.raises(Cancelled):
        fairviz.simulate(small, progress=stop, **SMALL)
    monkeypatch.setattr(simulating, "play", lambda *given: played.append(given[3]) or loop.play(*given))
    pd.testing.assert_frame_equal(fairviz.simulate(small, **SMALL).curves, whole)
    assert played == [1, 1]
    assert not fairviz.simulate(small, seed=5, **SMALL).curves.equals(whole)


@pytest.mark.slow
def test_dask_gives_the_same_curves(small, monkeypatch, tmp_path):
    here = fairviz.simulate(small, policies="share,gs", **SMALL).curves
    monkeypatch.setenv("FAIRVIZ_CACHE", str(tmp_path))
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = fairviz.simulate(small, policies="share,gs", scheduler=cluster.scheduler_address, **SMALL).curves
    pd.testing.assert_frame_equal(here, there)


@pytest.mark.slow
def test_a_torch_trainer_can_be_the_learner(small):
    assert len(fairviz.simulate(small, learner="lightgcn", policies="none", **SMALL | {"seeds": 1}).curves) == 3


@pytest.mark.slow
def test_auditing_the_log_gives_each_rounds_figures(run, tmp_path):
    flags = "--rounds", 3, "--seeds", 1, "--random-share", 0.1, "--log-out", tmp_path / "log", "--json"
    found = run("simulate", "shop", *flags)
    for policy in found["policies"]:
        for row in policy["rounds"][::2]:
            data = fairviz.load(tmp_path / "log", where={"policy": policy["policy"], "round": str(row["round"])})
            audit = fairviz.audit(data, alpha=found["alpha"])
            assert (audit.shortfall_share, audit.items_shown) == (row["shortfall_share"], row["items_shown"])
            assert data.log.tally.n[data.log.tally.clicked].sum() / audit.n_users == row["clicks"]


@pytest.mark.slow
def test_the_gate_and_the_verdicts_meet_a_known_truth():
    """Sharing ends after round 4, so round 5 is worse. No gap between twins is deserved."""
    result = fairviz.simulate("shop", policies="share", rounds=8, stop_after=4, seeds=1, twins=30)
    logged, twins_alone = fairviz.load(**result.log_tables()), {"alpha": 1e-6}
    verdicts = [
        fairviz.compare(logged, every="week", until=day, **twins_alone).change["verdict"]
        for day in ("2026-02-01", "2026-02-08")
    ]
    assert [verdict == "worse" for verdict in verdicts] == [False, True]
    verdicts = fairviz.audit(logged, merit="clicks", **twins_alone).violations()["verdict"]
    assert len(verdicts) == 30
    assert (verdicts == "deserved").mean() <= 0.05


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"policies": "none,magic"}, "no policy 'magic'"),
        ({"stop_after": 20}, "leaves no round"),
        ({"twins": 99}, "Choose fewer"),
        ({"rounds": 0}, "--rounds is 0"),
    ],
)
def test_what_cannot_be_simulated_is_refused(small, given, words):
    with pytest.raises(InputError, match=words):
        fairviz.simulate(small, **given)
    with pytest.raises(InputError, match="takes its world from user_embeddings"):
        fairviz.simulate(with_coverage([0, 1], [3, 1]))
