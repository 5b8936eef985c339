"""One way through the program: what a request means, and that its work is done once."""

import gc
import io
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairviz
from fairviz.core.memo import Memo
from fairviz.ui import library, link
from fairviz.workspace import cache
from fairviz.workspace.request import Request
from fairviz.workspace.workspace import Workspace
from tests.builders import random_data, random_tables, vectors, with_coverage, write_folder

RULE = {"alpha": 0.15, "k": 4}


def from_link(**given):
    return link.request_of({name: option.default for name, option in link.parameters().items()} | given)


@pytest.fixture
def started(monkeypatch):
    """The methods that really ran."""
    names, real = [], cache.run_mitigation
    monkeypatch.setattr(cache, "run_mitigation", lambda *given: names.append(given[1].name) or real(*given))
    return names


@pytest.mark.cached
@pytest.mark.slow
def test_flags_keywords_and_links_do_the_same_work_once(run, tmp_path, started):
    folder = write_folder(tmp_path / "export", random_tables(1))
    by_flags = run("mitigate", folder, "--similar-share", 0.1, "--k", 4, "--lambda", 2, "--json")
    by_keywords = fairviz.mitigate(folder, alpha=by_flags["before"]["alpha"], k=4, lam=2, beta=0.1)
    by_link = Workspace(fairviz.load(folder)).fix(from_link(share=0.1, k=4, **{"lambda": 2.0}))
    run("report", folder, "--similar-share", 0.1, "--k", 4, "--lambda", 2, "--out", tmp_path / "report.html")
    assert by_flags == by_keywords.to_dict() == by_link.to_dict()
    # The report adds its five other λ, and the trial on half of the users for its served figures.
    assert started == ["boost-flow"] * 7


@pytest.mark.cached
def test_other_code_data_or_groups_are_not_answered_from_the_cache(started, monkeypatch):
    def fix(sellers):
        items = pd.DataFrame({"item_id": ["i000", "i001", "i002"], "seller": sellers})
        return fairviz.mitigate(with_coverage([0, 1, 2], [6, 1, 2], items=items), "gs", alpha=0.1, across="seller")

    for sellers in ("aab", "aab", "abb"):
        fix(list(sellers))
    assert len(started) == 2
    monkeypatch.setattr(cache, "code_version", lambda: "another")
    fix(list("abb"))
    assert len(started) == 3


@pytest.mark.parametrize(
    ("method", "options"),
    [("boost", {"pairs": [("i000", "i001")]}), ("flow", {"strict": True}), ("boost", {"group_by": "Secret"})],
)
@pytest.mark.cached
def test_the_disk_cache_holds_nothing_of_the_users_text(method, options):
    items = pd.DataFrame({"item_id": ["i000", "i001"], "title": ["Secret one", "Secret two"], "Secret": "Secret"})
    for each in ({}, options):
        fairviz.mitigate(with_coverage([0, 1], [4, 1], items=items), method, alpha=0.1, **each)
    stored = [dict(np.load(path)) for path in Path(os.environ["FAIRVIZ_CACHE"], "runs").iterdir()]
    text = b"".join(array.tobytes() for arrays in stored for array in arrays.values())
    assert b"seconds" in text
    assert b"i000" not in text and b"Secret" not in text


def test_an_audit_in_use_outlasts_another_visitors_drag():
    workspace = Workspace(random_data(1))
    mine, dropped = (workspace.audit(workspace.request(beta=beta)) for beta in (0.123, 0.456))
    vars(dropped)["mark"] = True
    del dropped
    for step in range(100):
        workspace.audit(workspace.request(beta=step / 100))
    gc.collect()
    assert workspace.audit(workspace.request(beta=0.123)) is mine
    assert "mark" not in vars(workspace.audit(workspace.request(beta=0.456)))


def test_a_failed_computation_is_not_kept():
    memo = Memo(1)
    with pytest.raises(ZeroDivisionError):
        memo.get("key", lambda: 1 / 0)
    assert (memo.get("key", lambda: 2), memo.get("key", lambda: 3)) == (2, 2)


def test_one_visitors_edits_never_push_out_anothers_upload(tiny, monkeypatch):
    monkeypatch.setattr(library, "UPLOADS_KEPT", 3)
    shelf = library.Library()
    theirs = shelf.add(Workspace(tiny), "other")
    edits = [shelf.add(Workspace(tiny), "editor") for _ in range(10)]
    assert [shelf.open(token).dataset for token in (theirs, *edits[-2:])] == [tiny] * 3
    with pytest.raises(fairviz.InputError, match="expired"):
        shelf.open(edits[0])
    with pytest.raises(fairviz.InputError, match="full"):
        shelf.add(Workspace(tiny), "third")
    monkeypatch.setattr(library, "IN_USE_SECONDS", -1)
    assert shelf.open(shelf.add(Workspace(tiny), "third")).dataset is tiny


def test_measures_use_refuse_or_name_each_setting(tmp_path):
    with pytest.raises(fairviz.InputError, match="no column 'nonsense'"):
        fairviz.measures("tiny", across="nonsense")
    assert "--rank-weight is not used" in fairviz.measures("tiny", rank_weight="log").notes[-1]
    assert "--across is not used" in fairviz.measures("shop", across="seller").notes[-1]
    fairviz.save_analysis(audit := fairviz.audit("shop", audience="segment=new"), tmp_path / "a.fairviz")
    assert fairviz.measures(tmp_path / "a.fairviz").n_users == audit.n_users < fairviz.load("shop").n_users


def test_a_setting_that_does_nothing_is_named(run, tiny):
    assert "--group-by changes nothing" in run("mitigate", "tiny", "--group-by", "title")
    assert "--recommended-only is not used" in fairviz.mitigate(tiny, "gs", recommended_only=True).notes[-1]
    assert "has --focus, so it is not used" in run("sweep", "tiny", "--methods", "gs", "--focus", 0)
    with pytest.raises(fairviz.InputError, match="no setting of an audit"):
        fairviz.audit(tiny, focus=0)


def test_every_front_end_has_one_default_and_says_when_it_cannot_apply(run):
    assert Request().maker == from_link().maker == from_link(beta=0.2).maker == fairviz.mitigate("tiny").maker
    strict = run("mitigate", "tiny", "--strict", "--json")
    assert (strict["method"], strict["notes"][-1]) == ("flow", "Boost + Flow cannot do what is asked, so Flow is used.")
    assert from_link(goal="strict").maker.name == "flow"


def test_training_keeps_the_catalogue_and_the_content_vectors():
    tables = random_tables(0)
    is_warm = {role: tables[role]["item_id"] != "i003" for role in ("train", "test")}
    content = vectors("item", np.random.default_rng(0).normal(size=(24, 3)))
    data = fairviz.load(
        **tables | {role: tables[role][rows] for role, rows in is_warm.items()}, similarity_embeddings=content
    )
    training = fairviz.train(data, "bpr", epochs=1)
    assert training.dataset.item_ids.equals(data.item_ids)
    assert "zero vector: 1 item" in training.notes[-1]
    before, after = (fairviz.audit(each, **RULE).pairs for each in (data, training.dataset))
    assert len(before) and np.array_equal([before.first, before.second], [after.first, after.second])


def test_a_saved_analysis_that_lacks_a_table_is_refused(tmp_path):
    fairviz.save_analysis("tiny", tmp_path / "whole.fairviz")
    with zipfile.ZipFile(tmp_path / "whole.fairviz") as whole, zipfile.ZipFile(stream := io.BytesIO(), "w") as cut:
        for name in set(whole.namelist()) - {"tables/train.parquet"}:
            cut.writestr(name, whole.read(name))
    (tmp_path / "cut.fairviz").write_bytes(stream.getvalue())
    with pytest.raises(fairviz.InputError, match=r"tables/train\.parquet is missing"):
        fairviz.open_analysis(tmp_path / "cut.fairviz")


@pytest.mark.parametrize(("method", "is_named"), [(None, True), ("flow", True), ("er", False)])
@pytest.mark.usefixtures("short_er")
def test_a_lambda_that_named_pairs_leave_idle_is_named(tiny, method, is_named):
    result = fairviz.mitigate(tiny, method, pairs=[("espresso", "americano")], lam=0)
    assert any("--lambda is not used" in note for note in result.notes) == is_named == (result.lam is None)


@pytest.mark.slow
def test_a_split_or_a_date_order_that_training_leaves_idle_is_named():
    trained = fairviz.train(random_data(0), "bpr", epochs=1, split="time", date_order="day-first")
    assert {"--split", "--date-order"} <= {note.split()[0] for note in trained.notes}
