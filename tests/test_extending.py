"""A method from outside: what it gets, what it may return, and where it shows up."""

import dataclasses
import gc
import io
import json
import os
import re
import shlex
import subprocess
import sys
import types
import zipfile

import numpy as np
import pytest

import fairviz
from fairviz.core.progress import silent
from fairviz.methods import registry
from fairviz.methods.problem import problem_of
from fairviz.present.charts.tradeoffs import trade_off_plot
from fairviz.present.words.commands import repeat_command
from fairviz.ui import link
from fairviz.workspace.request import Request
from tests.builders import documented_method, install_documented_method, random_data

SETTINGS = {"alpha": 0.15, "k": 4}


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_methods", dict(registry.methods()))


@pytest.fixture
def spotlight():
    exec(documented_method(), defined := {"__name__": __name__})
    return defined["Spotlight"]


def returning(change, **attributes):
    def solve(self, problem, progress):
        return fairviz.Outcome(change(problem.lists.copy()))

    fairviz.register_method(
        type("Odd", (fairviz.Method,), {"name": "odd", "label": "Odd", "solve": solve} | attributes)
    )


def test_the_documented_method_reaches_flags_links_the_plot_and_the_repeat_command(spotlight, run):
    assert len(documented_method().splitlines()) <= 20
    one, two = (fairviz.mitigate("tiny", "spotlight", **options) for options in ({}, {"fans": 2}))
    assert [result.extras["users_left_alone"] for result in (one, two)] == [4, 2]
    assert two.title == "Spotlight, fans 2"
    repeated = run(*shlex.split(repeat_command(two.before, two))[1:], "--json")
    assert (repeated["after"], repeated["extras"]) == (two.after.to_dict(), two.extras)
    assert "--fans is 0" in run("mitigate", "tiny", "--method", "spotlight", "--fans", 0, code=2)
    assert link.parameters()["fans"].read("3") == 3
    assert [trace["name"] for trace in trade_off_plot([one, two])["data"]] == ["as it is", "Spotlight"]
    assert "spotlight" in set(fairviz.sweep("tiny", lambdas=[0])["method"])


@pytest.mark.slow
def test_an_entry_point_is_found_and_a_broken_one_is_named(tmp_path):
    command = [sys.executable, "-m", "fairviz", "mitigate", "tiny", "--method", "spotlight", "--fans", "2", "--json"]
    path = os.pathsep.join([install_documented_method(tmp_path), *sys.path])
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["extras"] == {"users_left_alone": 2}
    assert "nowhere:Nothing is left out" in done.stderr


def test_a_saved_run_outlives_its_method(spotlight, tmp_path):
    made = fairviz.mitigate("tiny", "spotlight", fans=2)
    fairviz.save_analysis(made, tmp_path / "a.fairviz")
    del registry._methods["spotlight"]
    (opened,) = fairviz.open_analysis(tmp_path / "a.fairviz").runs
    assert opened.to_dict() == made.to_dict()
    assert opened.recommendations()["item_id"].equals(made.recommendations()["item_id"])
    fairviz.save_analysis(opened, tmp_path / "b.fairviz")
    fairviz.register_method(spotlight)
    assert fairviz.open_analysis(tmp_path / "b.fairviz").runs[0].maker == made.maker


@pytest.mark.cached
def test_a_new_version_is_not_answered_from_the_cache():
    reductions = []
    for version, change in ((1, lambda lists: lists), (1, np.zeros_like), (2, np.zeros_like)):
        returning(change, version=version)
        try:
            reductions += fairviz.sweep("tiny", ["odd"])["bias_reduction"].tolist()
        except fairviz.InputError:
            reductions.append("ran")
    assert reductions == [0, 0, "ran"]


@pytest.mark.parametrize("goal", [{}, {"max_score_loss": 0.5}])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.zeros_like, "a repeated item"),
        (lambda lists: lists[:, :3], "shape"),
        (lambda lists: lists + 100, "an unknown item"),
        (lambda lists: lists * 1.0, "an unknown item"),
        (lambda lists: np.where(np.arange(4) == 1, -1, lists), "another length"),
        (lambda lists: np.roll(lists, 1, axis=0), "has seen"),
    ],
)
def test_bad_lists_are_stopped_by_name(change, cause, goal):
    returning(change)
    with pytest.raises(fairviz.InputError, match=f"^Odd returned .*{cause}"):
        fairviz.mitigate(random_data(1), "odd", **goal, **SETTINGS)


def test_bad_lists_in_a_saved_file_are_stopped(tmp_path):
    fairviz.save_analysis(fairviz.mitigate("tiny", "gs"), tmp_path / "good.fairviz")
    with zipfile.ZipFile(tmp_path / "good.fairviz") as good, zipfile.ZipFile(tmp_path / "bad.fairviz", "w") as bad:
        arrays = dict(np.load(io.BytesIO(good.read("runs/0.npz"))))
        np.savez(stream := io.BytesIO(), **arrays | {"lists": 0 * arrays["lists"]})
        for name in good.namelist():
            bad.writestr(name, stream.getvalue() if name == "runs/0.npz" else good.read(name))
    with pytest.raises(fairviz.InputError, match="GS returned a repeated item"):
        fairviz.open_analysis(tmp_path / "bad.fairviz")


@pytest.mark.parametrize("keeps_order", [False, True])
def test_order_counts_only_where_the_method_says_so(keeps_order):
    returning(lambda lists: lists[:, ::-1], keeps_order=keeps_order)
    result = fairviz.mitigate(random_data(1), "odd", **SETTINGS)
    assert np.array_equal(result.after.lists, result.before.lists[:, :: -1 if keeps_order else 1])


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"name": "flow"}, "a name of its own"),
        ({"name": "Two words"}, "a name of its own"),
        ({"__annotations__": {"alpha": float}, "alpha": 1.0}, "already means"),
        ({"__annotations__": {"seed": str}, "seed": ""}, "already means"),
        ({"__annotations__": {"size": int}}, "with a default"),
    ],
)
def test_a_clash_is_refused(attributes, complaint):
    with pytest.raises(fairviz.InputError, match=complaint):
        returning(None, **attributes)


def test_no_option_can_take_a_flag_or_a_link_parameter():
    from tests.released import surface

    flags = {
        flag.lstrip("-").replace("-", "_") for name in ("mitigate", "sweep", "report") for flag in surface.flags()[name]
    }
    keywords = {each[0] for name in ("mitigate", "sweep") for each in surface.parameters()[name]}
    taken = (flags | keywords | set(link.parameters())) - set(registry.all_options())
    assert [name for name in taken if not registry.RESERVED.fullmatch(name)] == []


def test_an_option_that_is_not_used_is_named(tiny):
    assert fairviz.mitigate(tiny, "gs", lam=1).notes[-1] == "GS has no λ, so --lambda is not used."
    with pytest.raises(fairviz.InputError, match=re.escape("no setting or option 'lamda'")):
        fairviz.mitigate(tiny, lamda=2)


@pytest.mark.usefixtures("short_er")
def test_a_problem_is_sealed():
    data = random_data(1)
    for method in registry.methods():
        audit = fairviz.mitigate(data, method, **SETTINGS).before
    problem = problem_of(audit)
    reached, waiting = {}, [problem]
    while waiting:
        if id(found := waiting.pop()) not in reached and not isinstance(found, type | types.FunctionType):
            reached[id(found)] = found
            waiting += gc.get_referents(found)
    assert not {id(data), id(data.relevant), id(data.relevant.indices), id(data.tables), id(audit)} & set(reached)
    scores = problem.scores
    arrays = [problem.lists, problem.coverage, problem.clusters, problem.titles, problem.item_ids, scores.choices]
    arrays += [
        *vars(problem.pairs).values(),
        *vars(problem.rule).values(),
        *scores.table,
        *scores.profile,
        *scores.moments,
    ]
    assert not any(array.flags.writeable for array in arrays if isinstance(array, np.ndarray))
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.lists = None


@pytest.mark.parametrize("method", registry.methods())
@pytest.mark.usefixtures("short_er")
@pytest.mark.slow
def test_a_chained_run_is_the_same_cold_and_warm(method):
    def chained(data):
        first = fairviz.mitigate(data, "gs", **SETTINGS)
        problem = problem_of(first.before).starting_from(first.after.lists)
        return Request().but(method=method, lam=4).maker.solve(problem, silent).lists

    fairviz.mitigate(warm := random_data(1), method, lam=4, **SETTINGS)
    assert np.array_equal(chained(random_data(1)), chained(warm))
