import json
import os
import zipfile
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

import fairviz
from fairviz.cli.main import main
from fairviz.core.files import APP_ROOT
from fairviz.core.progress import silent
from fairviz.methods.registry import methods
from fairviz.training.training import Recipe
from fairviz.workspace import cache
from fairviz.workspace.models import trained_dataset
from fairviz.workspace.paper import SHIPPED_RESULTS, outdated_methods, read_experiment
from tests.builders import random_data, random_tables, with_coverage, write_folder

SWEEP = {"lambdas": [0.5, 1, 2, 4, 8], "alpha": 0.15, "k": 4}


@pytest.mark.cached
def test_an_interrupted_sweep_resumes_and_a_damaged_run_is_redone(monkeypatch):
    data, started, real = random_data(1), [], cache.run_mitigation
    monkeypatch.setattr(cache, "run_mitigation", lambda *given: started.append(given[1].lam) or real(*given))

    def interrupt(step):
        if step.stage.startswith("Run 3"):
            raise fairviz.Cancelled

    with pytest.raises(fairviz.Cancelled):
        fairviz.sweep(data, ["flow"], progress=interrupt, **SWEEP)
    table = fairviz.sweep(data, ["flow"], **SWEEP)
    assert sorted(started) == SWEEP["lambdas"]
    next(Path(os.environ["FAIRVIZ_CACHE"], "runs").iterdir()).write_bytes(b"PK damaged")
    again = fairviz.sweep(random_data(1), ["flow"], **SWEEP)
    assert len(started) == 6
    pd.testing.assert_frame_equal(table.drop(columns="seconds"), again.drop(columns="seconds"))


def test_the_pareto_front_holds_the_unbeaten_runs():
    table = fairviz.sweep(random_data(1), ["flow", "gs", "mc"], **SWEEP)
    points = list(zip(table["ndcg_loss"], table["bias_reduction"], strict=True))
    unbeaten = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)}
    assert {point for point, marked in zip(points, table["pareto"], strict=True) if marked} == unbeaten


@pytest.mark.slow
def test_a_cluster_gives_the_same_table_though_a_worker_dies(monkeypatch, tmp_path):
    data, killed = random_data(1), []
    expected = fairviz.sweep(data, ["flow", "gs", "mc"], **SWEEP)
    monkeypatch.setenv("FAIRVIZ_CACHE", str(tmp_path))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:

        def kill_one(step):
            if step.stage.startswith("Run 1 "):
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], 9)

        found = fairviz.sweep(
            random_data(1), ["flow", "gs", "mc"], scheduler=cluster.scheduler_address, progress=kill_one, **SWEEP
        )
    assert killed
    pd.testing.assert_frame_equal(expected.drop(columns="seconds"), found.drop(columns="seconds"))


def test_the_experiment_command(tmp_path):
    write_folder(tmp_path / "log", {role: random_tables(0)[role] for role in ("train", "test")})
    config = 'datasets = ["log"]\nmodels = ["bpr"]\nmethods = ["gs", "flow"]\nsimilar_shares = [0.05, 0.1]\nepochs = 5'
    (tmp_path / "plan.toml").write_text(config)
    with pytest.raises(SystemExit, match="0"):
        main(["experiment", str(tmp_path / "plan.toml"), "--out", str(tmp_path / "out")])
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert results.groupby(["method", "similar_share", "beta"]).size().tolist() == [1] * 12
    assert "Figure 3, trade-off: log, bpr" in (tmp_path / "out" / "figures.html").read_text()


def test_rows_from_an_earlier_version_of_a_method_are_named():
    rows = pd.DataFrame({"method": ["flow", "mc"], "version": [methods()[name].version for name in ("flow", "mc")]})
    assert outdated_methods(rows) == []
    assert outdated_methods(rows.assign(version=rows["version"] - [1, 0])) == ["Flow"]


def test_the_shipped_experiment_has_every_figure_of_its_whole_grid():
    plan, results = read_experiment(APP_ROOT / "benchmarks" / "paper.toml"), pd.read_csv(SHIPPED_RESULTS)
    keys = results[["dataset", "model", "method", "similar_share", "beta"]].itertuples(index=False, name=None)
    assert sorted(keys) == sorted(product(plan.datasets, plan.models, plan.methods, plan.similar_shares, plan.betas))
    assert results[["bias_reduction", "shortfall_reduction", "ndcg_loss"]].notna().all(axis=None)


def test_a_saved_analysis_reopens_whole(tmp_path):
    data = random_data(1)
    made = [fairviz.mitigate(data, method, alpha=0.15, k=4, beta=0.2) for method in ("gs", "er")]
    fairviz.save_analysis(made[0], tmp_path / "a.fairviz", runs=made[1:])
    opened = fairviz.open_analysis(tmp_path / "a.fairviz")
    assert opened.dataset.fingerprint == data.fingerprint
    assert [(run.to_dict(), run.curve) for run in opened.runs] == [(run.to_dict(), run.curve) for run in made]
    assert [path.name for path in tmp_path.iterdir()] == ["a.fairviz"]


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.fairviz", "w") as archive:
        archive.writestr("analysis.json", json.dumps({"format": 99}))
    with pytest.raises(fairviz.InputError, match="Upgrade"):
        fairviz.open_analysis(tmp_path / "new.fairviz")


def test_an_edited_graph_trains_a_new_model(tmp_path):
    log, vectors = {role: random_tables(0)[role] for role in ("train", "test")}, []
    for n_brands in (2, 3, 2):
        graph = pd.DataFrame(
            [(f"i{n:03d}", "by", f"b{n % n_brands}") for n in range(24)], columns=["head", "relation", "tail"]
        )
        data = fairviz.load(**log, knowledge_graph=graph)
        vectors.append(trained_dataset(data, Recipe(model="cke", epochs=1), tmp_path, silent)[0].fingerprint)
    assert vectors[0] == vectors[2] != vectors[1]
    assert len(list(tmp_path.glob("*.json"))) == 2


@pytest.mark.cached
def test_a_cached_run_names_items_by_their_present_titles():
    for title in ("Old", "New"):
        items = pd.DataFrame({"item_id": ["i000", "i001"], "title": [title, "Other"]})
        result = fairviz.mitigate(with_coverage([0, 1], [4, 1], items=items), "flow", alpha=0.1, strict=True)
        assert f"'{title}'" in result.notes[1]
