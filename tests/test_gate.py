"""The command line in someone's CI: what passes, what each exit code means, and what is never overwritten."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import fairviz
from fairviz.workspace.workspace import Workspace
from tests.builders import pairs, random_data, vectors, with_coverage, write_folder

BASE = ["--alpha", 0.05, "--k", 2]


@pytest.fixture
def export(tmp_path):
    lists = pairs([("1", "10", 1), ("1", "12", 2), ("2", "10", 1), ("2", "13", 2)], "rank")
    items = vectors("item", [[1, 0], [1, 0.1], [0, 1], [0.1, 1]], ["10", "11", "12", "13"])
    return write_folder(tmp_path / "export", {"item_embeddings": items, "recommendations": lists})


def test_the_same_ten_items_for_everyone_fail_on_shortfall(run, movies, tmp_path):
    best = movies.item_ids[np.argsort(-fairviz.audit(movies).coverage)[:10]]
    lists = pairs([(user, item, rank) for user in movies.user_ids for rank, item in enumerate(best, 1)], "rank")
    lists.to_csv(path := tmp_path / "same.csv", index=False)
    passed = run("audit", "movies", "--recommendations", path, "--fail-above", 0.5, "--json")
    assert passed["bias"] < 0.1
    assert any("Pairs that nobody sees count as fair" in note for note in passed["notes"])
    assert "shortfall share" in run("audit", "movies", "--recommendations", path, "--fail-above-shortfall", 0.8, code=1)
    assert not any(
        "nobody sees" in note for note in run("audit", "movies", "--fail-above-shortfall", 0.8, "--json")["notes"]
    )


def test_a_gate_fails_where_no_look_alike_is_shown(run, tmp_path):
    folder = write_folder(tmp_path, with_coverage([0, 1, 90], [0, 0, 3]).tables)
    assert "undefined" in run("audit", folder, "--alpha", 0.05, "--fail-above-shortfall", 1, code=1)


def test_a_gate_does_not_pass_on_items_that_it_cannot_judge(run, export):
    (export / "recommendations.csv").write_text("user_id,item_id,rank\n1,12,1\n1,98,2\n2,13,1\n2,99,2\n")
    assert run("audit", export, *BASE, "--json")["bias"] == 0
    assert "50.0% of the list slots" in run("audit", export, *BASE, "--fail-above", 0.1, code=2)


@pytest.mark.parametrize("command", ["audit", "mitigate", "sweep", "report"])
def test_an_output_neither_replaces_an_input_nor_becomes_one(run, export, command):
    before = {path: path.read_bytes() for path in export.iterdir()}
    assert "is an input" in run(command, export, *BASE, "--out", export / "recommendations.csv", code=2)
    assert "among the inputs" in run(command, export, *BASE, "--out", export / "lists.csv", code=2)
    assert {path: path.read_bytes() for path in export.iterdir()} == before


def test_a_saved_analysis_takes_more_runs_but_no_table(run, tmp_path):
    run("audit", "tiny", "--save", path := tmp_path / "a.fairviz")
    assert "is an input" in run("mitigate", path, "--out", path, code=2)
    run("mitigate", path, "--method", "gs", "--save", path)
    assert [each.method for each in fairviz.open_analysis(path).runs] == ["gs"]


@pytest.mark.parametrize("fault", [ZeroDivisionError(), MemoryError(), SystemExit(1)])
def test_a_crash_is_not_called_unfair(run, monkeypatch, fault):
    def crash(*arguments):
        raise fault

    monkeypatch.setattr(Workspace, "audit", crash)
    assert "Failed: bias" not in run("audit", "tiny", "--fail-above", 0.5, code=3)


def test_output_piped_in_a_windows_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "fairviz", "audit", "tiny"], env=environment, capture_output=True)
    assert (done.returncode, "“Espresso” is shown to 4 people" in done.stdout.decode("cp1252")) == (0, True)


def test_the_exact_solver_leaves_ctrl_c_to_python():
    # A shell's background job starts with SIGINT ignored, so the script sets Python's own handler.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "import fairviz; fairviz.mitigate('tiny')\ntry: signal.raise_signal(signal.SIGINT)\n"
    assert subprocess.run([sys.executable, "-c", script + "except KeyboardInterrupt: exit(7)"]).returncode == 7


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_er_learns_whatever_mode_the_caller_is_in(mode):
    with mode():
        inside = fairviz.mitigate(random_data(1), "er", lam=8, alpha=0.15, k=4)
    assert inside.recommendations().equals(
        fairviz.mitigate(random_data(1), "er", lam=8, alpha=0.15, k=4).recommendations()
    )


def edited(path, manifest=None, details=None):
    fairviz.save_analysis(fairviz.mitigate("tiny", "gs"), path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["analysis.json"] = json.dumps(json.loads(members["analysis.json"]) | (manifest or {}))
    arrays = dict(np.load(io.BytesIO(members["runs/0.npz"])))
    text = json.dumps(json.loads(arrays["details"].tobytes()) | (details or {}))
    np.savez(stream := io.BytesIO(), **arrays | {"details": np.frombuffer(text.encode(), np.uint8)})
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"runs/0.npz": stream.getvalue()}).items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"manifest": each}
            for each in ({"settings": {"k": "2"}}, {"runs": [{"beta": True}]}, {"format": "1"}, {"view": []})
        ),
        *({"details": each} for each in ({"lambda": "1"}, {"seconds": None}, {"notes": "a"}, {"curve": [1]})),
        *({"details": each} for each in ({"method": 7}, {"method": "![](x)"}, {"options": []}, {"extras": {"a": "b"}})),
    ],
)
def test_a_saved_file_with_wrong_types_gets_one_message(run, tmp_path, change):
    message = run("audit", edited(tmp_path / "a.fairviz", **change), code=2)
    assert (message[:7], message.count("\n")) == ("Error: ", 1)


def test_a_saved_file_with_an_unknown_method_opens_with_one_message(run, tmp_path):
    printed = run("audit", edited(tmp_path / "a.fairviz", details={"method": "magic"}))
    assert printed.count("the method magic, which is not installed") == 1


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 99), (6, 200)])
def test_a_cache_entry_is_recomputed_whatever_the_zip_reader_raises(offset, value):
    """These bytes of the directory claim a password, an unknown compression and a newer zip."""
    expected = fairviz.sweep("tiny", ["gs"]).drop(columns="seconds")
    (entry,) = Path(os.environ["FAIRVIZ_CACHE"], "runs").iterdir()
    content = bytearray(entry.read_bytes())
    content[content.index(b"PK\x01\x02") + offset] = value
    entry.write_bytes(content)
    assert fairviz.sweep("tiny", ["gs"]).drop(columns="seconds").equals(expected)
    assert entry.read_bytes() != content
