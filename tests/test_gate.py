"""The command line in someone's CI: what passes, what each exit code means, and what is never overwritten."""

import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import fairviz
from fairviz.core.files import write_files
from fairviz.workspace.workspace import Workspace
from tests.builders import pairs, random_data, random_tables, vectors, with_coverage, write_folder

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
    assert "50.0% of the slots" in run("audit", export, *BASE, "--fail-above", 0.1, code=2)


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


@pytest.mark.slow
def test_output_piped_in_a_windows_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "fairviz", "audit", "tiny"], env=environment, capture_output=True)
    assert (done.returncode, "“Espresso” is shown to 4 people" in done.stdout.decode("cp1252")) == (0, True)


@pytest.mark.slow
def test_the_exact_solver_leaves_ctrl_c_to_python():
    # A shell's background job starts with SIGINT ignored, so the script sets Python's own handler.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "import fairviz; fairviz.mitigate('tiny')\ntry: signal.raise_signal(signal.SIGINT)\n"
    assert subprocess.run([sys.executable, "-c", script + "except KeyboardInterrupt: exit(7)"]).returncode == 7


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.usefixtures("short_er")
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
@pytest.mark.slow
def test_a_saved_file_with_wrong_types_gets_one_message(run, tmp_path, change):
    message = run("audit", edited(tmp_path / "a.fairviz", **change), code=2)
    assert (message[:7], message.count("\n")) == ("Error: ", 1)


def test_a_saved_file_with_an_unknown_method_opens_with_one_message(run, tmp_path):
    printed = run("audit", edited(tmp_path / "a.fairviz", details={"method": "magic"}))
    assert printed.count("the method magic, which is not installed") == 1


@pytest.mark.cached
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


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--beta 0.5 --fail-above-shortfall 0.5", 2),
        ("--beta 0.5 --fail-above-shortfall 0.49", 1),
        ("--lipschitz 4000 --fail-above-shortfall 0.5", 2),
        ("--beta 1 --fail-above 0", 2),
        ("--fail-above 1", 2),
    ],
)
def test_a_gate_that_cannot_fail_is_refused(run, tmp_path, flags, code):
    folder = write_folder(tmp_path, with_coverage([0, 1], [200, 0]).tables)
    assert ("can never fail" in run("audit", folder, "--alpha", 0.05, *flags.split(), code=code)) == (code == 2)


def test_slots_past_k_are_counted_in_a_note(run, export):
    assert "below place 1: 2 slots. --k 2 counts" in run("audit", export, "--alpha", 0.05, "--k", 1)
    assert "below place" not in run("audit", export, *BASE)


@pytest.fixture
def models(tmp_path):
    """A model, lists that hit every user's test items, and the model's own lists for a quarter of its users."""
    tables = random_tables(0)
    own = fairviz.mitigate(fairviz.load(**tables), lam=0, k=2).recommendations()
    best = tables["test"].assign(rank=[1, 2] * 40)
    return [
        write_folder(tmp_path / name, each)
        for name, each in (
            ("live", tables),
            ("best", {"recommendations": best}),
            ("few", {"recommendations": own[:20]}),
        )
    ]


def test_a_challenger_that_lacks_users_passes_only_if_that_is_expected(run, models):
    gate = ["compare", models[0], models[2], "--alpha", 0.2, "--fail-if-worse", "ndcg"]
    assert "no list for 75.0% of the first model's users" in run(*gate, code=2)
    assert "has no list for 75% of the users. For the others, it shows no change" in run(*gate, "--allow-missing-users")


@pytest.mark.parametrize("measure", ["DPFR", "ii-f_our", "IAA_our", "IBO_our", "HD_ori"])
@pytest.mark.slow
def test_the_gate_takes_the_relevance_aware_measures(run, models, measure):
    live, best, _ = models
    flags = ["--alpha", 0.2, "--k", 2, "--test", live / "test.csv", "--fail-if-worse", measure]
    row = run("compare", live, best, *flags, "--json")["differences"][-1]
    assert (row["measure"].lower(), row["verdict"]) == (measure.lower(), "better")
    assert row["before"] == fairviz.measures(live, k=2)[row["measure"]]
    assert f"is worse on {row['measure']}" in run("compare", best, live, *flags, code=1)


def test_a_tolerance_forgives_a_smaller_loss(run, models):
    live, best, _ = models
    gate = [
        "compare",
        best,
        live,
        "--alpha",
        0.2,
        "--test",
        live / "test.csv",
        "--fail-if-worse",
        "ndcg",
        "--tolerance",
    ]
    row = run(*gate, 0.99, "--json")["differences"][0]
    assert (row["before"], row["verdict"]) == (1, "worse")
    run(*gate, -row["high"] - 0.01, code=1)
    assert "from 0 to under 1" in run(*gate, 1, code=2)


def test_every_output_is_checked_before_the_work_and_none_is_replaced_alone(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (lists := Path("l.csv")).write_text("old")
    monkeypatch.setattr(Workspace, "fix", None)
    assert "Cannot write" in run("mitigate", "tiny", "--out", lists, "--boosts-out", "absent/b.csv", code=2)
    assert "same file" in run("mitigate", "tiny", "--out", "x.fairviz", "--save", "x.fairviz", code=2)
    assert "must end in" in run("mitigate", "tiny", "--out", lists, "--save", "x.zip", code=2)
    with pytest.raises(fairviz.InputError, match="Cannot write"):
        write_files({lists: b"new", Path("absent/b.csv"): b"new"})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("l.csv", "old")]


def test_a_signal_cannot_leave_new_lists_beside_old_boosts(tmp_path, monkeypatch):
    paths, replace = [tmp_path / "lists.csv", tmp_path / "boosts.csv"], Path.replace
    monkeypatch.setattr(Path, "replace", lambda *given: (replace(*given), signal.raise_signal(signal.SIGINT)))
    # A shell's background job starts with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write_files(dict.fromkeys(paths, b"new"))
    signal.signal(signal.SIGINT, inherited)
    assert [path.read_bytes() for path in paths] == [b"new"] * 2


def test_a_name_cannot_forge_a_line_of_the_terminal(run, tmp_path):
    items = pd.DataFrame({"item_id": ["i000", "i001"], "title": ["A\nFailed: title", "B"], "seller": "C\nFailed: x"})
    folder = write_folder(tmp_path / "m\nFailed: name", with_coverage([0, 1], [9, 1], items=items).tables)
    printed = run("audit", folder) + run("groups", folder) + run("compare", folder, folder)
    assert "Failed: x" in printed
    assert not any(line.startswith("Failed") for line in printed.splitlines())


def test_groups_keep_the_notes_of_the_intake(run, export):
    assert set(run("groups", export, *BASE, "--json")["notes"]) >= set(fairviz.load(export).notes) != set()


def test_alpha_is_judged_against_the_datas_own_distances(run, tmp_path):
    """As under e5, where every distance is small."""
    tables = random_tables(0)
    tables["similarity_embeddings"] = vectors("item", 1 + 0.3 * np.random.default_rng(0).normal(size=(24, 16)))
    folder = write_folder(tmp_path, tables)
    assert "makes 100% of all pairs look-alikes" in run("audit", folder, "--alpha", 0.5)
    assert "hardly alike" not in run("audit", folder, "--similar-share", 0.05)


def test_python_has_the_gates(tiny):
    audit = fairviz.audit(tiny)
    assert fairviz.gate(audit, fail_above_shortfall=audit.shortfall_share).passed
    (failure,) = fairviz.gate(audit, fail_above=0.01, fail_above_shortfall=0.89).failures
    assert failure == {"measure": "bias", "value": audit.bias, "limit": 0.01, "failed": True}
    shop = fairviz.load("shop")
    fix = fairviz.mitigate(shop)
    assert fairviz.gate(fairviz.compare(shop, fix), fail_if_worse="shortfall")
    assert not fairviz.gate(fairviz.compare(fix, shop), fail_if_worse=["gini", "shortfall"])
    for limits, complaint in (({}, "judges nothing"), ({"fail_if_worse": "ndcg"}, "no gate on an audit")):
        with pytest.raises(fairviz.InputError, match=complaint):
            fairviz.gate(audit, **limits)
