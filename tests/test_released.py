"""What was released stays. `tests/released/surface.py` wrote the expectations, on the released commit."""

import io
import json
import zipfile

import numpy as np
import pytest

import fairviz
from fairviz.core.options import options_of
from fairviz.fairness.settings import Settings
from fairviz.methods.registry import all_options
from fairviz.training.training import Recipe
from fairviz.ui import link, shell
from tests.released import surface

RELEASED = json.loads((surface.HERE / "6756db6.json").read_text())
SETTINGS = {"alpha": 0.05, "beta": 0.2, "k": 2, "recommended_only": False, "device": "cpu"}


def holds(found, expected):
    """Everything expected is there, with its value. More keys may have joined."""
    if isinstance(expected, dict):
        return all(holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == (pytest.approx(expected, rel=1e-4, abs=1e-6) if isinstance(expected, float) else expected)


def test_names_and_parameters():
    assert set(RELEASED["names"]) <= set(fairviz.__all__)
    for function, released in RELEASED["parameters"].items():
        now = surface.parameters()[function]
        by_place = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert [each[:2] for each in now[: len(by_place)]] == [each[:2] for each in by_place]
        known = [*(each[0] for each in now), *options_of(Settings), *all_options(), *vars(Recipe())]
        assert [name for name, kind, _ in released if kind == "KEYWORD_ONLY" and name not in known] == []
        assert [each for each in now if each[2] == "required" and each not in released and "VAR" not in each[1]] == []


@pytest.mark.parametrize("settings", [SETTINGS, {"similar_share": 0.1, "lipschitz": 2.0, "k": 1}])
def test_the_keywords_that_were_not_spelled_out(tiny, settings):
    data = fairviz.load(**tiny.tables, new_recommendations=tiny.tables["recommendations"])
    audits = [
        fairviz.audit(data, **settings),
        *(run(data, **settings).before for run in (fairviz.mitigate, fairviz.compare)),
    ]
    rule = {name: settings.get(name) for name in ("beta", "lipschitz", "k")}
    assert [{name: getattr(audit, name) for name in rule} for audit in audits] == [rule] * 3
    assert fairviz.measures(data, **settings).k == fairviz.sweep(data, ["mc"], **settings)["k"][0] == settings["k"]


def test_the_keywords_of_train():
    recipe = {"seed": 1, "epochs": 1, "split": "random", "min_rating": None, "core": 2, "device": "cpu"}
    assert fairviz.train("shop", "bpr", **recipe).model == "bpr"


def test_flags():
    assert holds(surface.flags(), RELEASED["flags"])


def test_json_keys_and_table_columns():
    for command, now in surface.outputs().items():
        released = RELEASED["outputs"][command]
        assert set(released["keys"]) <= set(now["keys"])
        assert now["columns"][: len(released["columns"])] == released["columns"]


def test_json_keys_are_attributes(tiny):
    result = fairviz.mitigate(tiny, "gs")
    for subject in (result, result.before):
        assert [key for key in subject.to_dict() if not hasattr(subject, key.replace("lambda", "lam"))] == []


def test_links():
    assert set(RELEASED["pages"]) <= {path for _, _, path in shell.PAGES}
    # The default method has changed, as CHANGELOG.md says.
    defaults = {name: option.default for name, option in link.parameters().items()} | {"method": "flow"}
    assert holds(defaults, RELEASED["links"])


def test_a_saved_run_of_each_method_opens_whole_and_saves_again(tmp_path):
    fairviz.save_analysis(surface.HERE / "6756db6.fairviz", tmp_path / "again.fairviz")
    for path in (surface.HERE / "6756db6.fairviz", tmp_path / "again.fairviz"):
        runs = fairviz.open_analysis(path).runs
        assert {run.method for run in runs} == {"flow", "gs", "er", "mc", "hb", "compare"}
        for run, released in zip(runs, RELEASED["runs"], strict=True):
            assert holds(run.to_dict() | {"lists": run.recommendations()["item_id"].str.cat(sep=" ")}, released)
        assert runs[4].maker.changed_options() == {"lam": 8, "allow_hiding": True, "seed": 3}
        assert runs[4].curve


def test_a_saved_sample_opens():
    opened = fairviz.open_analysis(surface.HERE / "format-1-tiny.fairviz")
    assert (opened.dataset.titles[0], opened.settings.alpha, opened.settings.k) == ("Americano", 0.05, 2)
    assert [(run.method, run.after.violating_pairs) for run in opened.runs] == [("flow", 0), ("gs", 2)]


def test_format_2_opens_whole_and_saves_again(tmp_path):
    """Two models, with runs of Boost from before it had a default cap, and new lists for only some of the users."""
    released = json.loads((surface.HERE / "7ab81ee.json").read_text())
    fairviz.save_analysis(surface.HERE / "7ab81ee.fairviz", tmp_path / "again.fairviz")
    for path in (surface.HERE / "7ab81ee.fairviz", tmp_path / "again.fairviz"):
        opened = fairviz.open_analysis(path)
        assert list(opened.models) == ["old", "new"]
        assert holds([row["difference"] for row in fairviz.compare(opened).differences], released["differences"])
        for run, figures in zip(opened.runs, released["runs"], strict=True):
            assert holds(run.to_dict() | {"lists": run.recommendations()["item_id"].str.cat(sep=" ")}, figures)
        assert opened.runs[0].boosts()["boost"].tolist() == released["boosts"]


def test_a_released_table_of_boosts_serves_the_same_lists():
    opened, released = fairviz.open_analysis(surface.HERE / "7ab81ee.fairviz"), surface.HERE / "7ab81ee.json"
    served = fairviz.apply(opened, surface.HERE / "7ab81ee-boosts.csv").recommendations()
    assert served["item_id"].str.cat(sep=" ") == json.loads(released.read_text())["served"]


def test_a_released_boost_run_is_still_uncapped():
    runs = fairviz.open_analysis(surface.HERE / "7ab81ee.fairviz").runs
    assert [run.title for run in runs[:2]] == [
        "Boost, λ = 4, uncapped",
        "Boost + Flow, λ = 1, focus 0, max item loss 0.3, allow idle cuts, keep closest 0",
    ]


def test_format_3_opens_whole_and_its_boosts_serve_the_same_lists(tmp_path):
    released = json.loads((surface.HERE / "e117c24.json").read_text())
    fairviz.save_analysis(surface.HERE / "e117c24.fairviz", tmp_path / "again.fairviz")
    for path in (surface.HERE / "e117c24.fairviz", tmp_path / "again.fairviz"):
        opened = fairviz.open_analysis(path)
        for run, figures in zip(opened.runs, released["runs"], strict=True):
            assert holds(run.to_dict() | {"lists": run.recommendations()["item_id"].str.cat(sep=" ")}, figures)
        assert opened.runs[0].title == "Boost + Flow, λ = 4, allow idle cuts"
    served = fairviz.apply(opened, surface.HERE / "e117c24-boosts.csv").recommendations()
    assert served["item_id"].str.cat(sep=" ") == released["served"]


def test_a_run_that_an_old_numpy_saved_opens(tmp_path):
    with zipfile.ZipFile(surface.HERE / "e117c24.fairviz") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    run = io.BytesIO(members["runs/0.npz"])
    with zipfile.ZipFile(run, "a") as arrays, arrays.open("allow_pickle.npy", "w") as stray:
        np.save(stray, False)
    with zipfile.ZipFile(tmp_path / "old.fairviz", "w") as archive:
        for name, content in (members | {"runs/0.npz": run.getvalue()}).items():
            archive.writestr(name, content)
    assert len(fairviz.open_analysis(tmp_path / "old.fairviz").runs) == 3
