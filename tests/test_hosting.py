"""Shared jobs, uploads and caches, without a browser."""

import time
import weakref

import numpy as np
import pytest

import fairviz
from fairviz.core.disk_cache import PREFIX, cache_folder
from fairviz.core.footprint import footprint
from fairviz.core.progress import Step, silent
from fairviz.fairness.similarity import layout
from fairviz.ui import library, work
from fairviz.ui.jobs import Jobs
from fairviz.workspace import cache
from fairviz.workspace.workspace import Workspace
from tests.builders import random_data


def endless(job):
    while True:
        job.report(Step("Working", 0))
        time.sleep(0.001)


@pytest.fixture
def jobs():
    yield (jobs := Jobs())
    jobs.shut_down()


def test_a_shared_job_is_cancelled_only_when_its_last_visitor_moves_on(jobs):
    shared = jobs.join("train", ("data", 1), endless, "first")
    assert jobs.join("train", ("data", 1), endless, "second") is shared
    queued = jobs.join("train", ("data", 2), lambda job: "done", "first")
    assert not shared.finished.wait(0.1)
    assert jobs.place_in_queue(queued) == 1
    jobs.leave("train", "second")
    assert queued.finished.wait(10)
    assert (shared.error, queued.result) == ("Cancelled.", "done")


def test_a_crash_shows_no_details(jobs):
    job = jobs.join("run", ("data",), lambda job: 1 / 0, "visitor")
    assert job.finished.wait(10)
    assert "division" not in job.error


def test_uploads_are_unlisted_and_expire_and_no_path_opens(tiny, monkeypatch):
    shelf = library.Library()
    token = shelf.add(Workspace(tiny), "visitor")
    assert shelf.open(token).dataset is tiny
    assert token not in shelf.public()
    later = time.monotonic() + library.UPLOAD_HOURS * 3600 + 1
    monkeypatch.setattr(library.time, "monotonic", lambda: later)
    for key in (token, "sample_data/tiny"):
        with pytest.raises(fairviz.InputError, match="expired"):
            shelf.open(key)


def test_the_oldest_upload_makes_room(tiny, monkeypatch):
    monkeypatch.setattr(library, "UPLOADS_KEPT", 2)
    shelf = library.Library()
    oldest, *newer = (shelf.add(Workspace(tiny), "visitor") for _ in range(3))
    assert all(shelf.open(token).dataset is tiny for token in newer)
    with pytest.raises(fairviz.InputError, match="expired"):
        shelf.open(oldest)


def test_visitors_work_is_their_own_and_is_bounded(tiny, monkeypatch):
    monkeypatch.setattr(work, "WORK_KEPT", 2)
    shelf, run = work.Shelf(), fairviz.mitigate(tiny, "gs")
    shelf.open("first", "tiny").keep(run)
    assert (shelf.open("second", "tiny").runs, shelf.open("first", "tiny").runs) == ([], [run])
    shelf.open("third", "tiny")
    assert (list(shelf.work_of("first")), list(shelf.work_of("second"))) == (["tiny"], [])
    monkeypatch.setattr(work, "WORK_BYTES_KEPT", 1)
    shelf.trim()
    assert (list(shelf.work_of("first")), list(shelf.work_of("third"))) == ([], ["tiny"])
    monkeypatch.setattr(work, "WORK_HOURS", -1)
    shelf.trim()
    assert list(shelf.work_of("third")) == []


def test_many_runs_of_one_method_do_not_push_out_another(tiny, monkeypatch):
    monkeypatch.setattr(work, "RUNS_KEPT", 3)
    kept = work.Work([fairviz.mitigate(tiny, "flow")])
    for beta in (0.1, 0.2, 0.3, 0.4):
        kept.keep(fairviz.mitigate(tiny, "gs", beta=beta))
    assert [(run.method, run.before.beta) for run in kept.runs] == [("flow", 0.1), ("gs", 0.3), ("gs", 0.4)]


@pytest.mark.cached
def test_stored_runs_are_bounded(monkeypatch):
    monkeypatch.setattr(cache.FIXES, "size", 2)
    fairviz.sweep(random_data(1), ["flow"], lambdas=[1, 2, 4, 8], alpha=0.15, k=4)
    assert len(list(cache_folder("runs").iterdir())) == 2


@pytest.mark.slow
def test_a_damaged_layout_is_redone_and_layouts_are_bounded(monkeypatch):
    monkeypatch.setattr(layout.LAYOUTS, "size", 1)
    vectors, folder = np.random.default_rng(0).normal(size=(12, 4)), cache_folder("layouts")
    first = layout.cached_umap_layout(vectors, "first", silent)
    second = folder / f"{PREFIX}second.npy"
    (folder / "holiday.npy").write_bytes(b"not fairviz's")
    second.write_bytes((folder / f"{PREFIX}first.npy").read_bytes()[:-9])
    assert np.array_equal(layout.cached_umap_layout(vectors, "second", silent), first)
    assert sorted(path.name for path in folder.iterdir()) == [second.name, "holiday.npy"]
    assert np.array_equal(np.load(second), first)


def test_an_uploads_size_counts_what_is_kept_on_it_once():
    workspace = Workspace(random_data(0, 2000, 300))
    tables = footprint(workspace)
    assert tables > workspace.dataset.size + workspace.dataset.user_vectors.values.nbytes
    lists = workspace.audit(workspace.request(k=50)).lists
    assert footprint(workspace) >= tables + lists.nbytes
    assert footprint([lists, lists[:5], workspace]) == footprint(workspace)


def test_uploads_that_grow_past_the_bound_are_dropped_and_freed(monkeypatch):
    shelf = library.Library()
    tokens = [shelf.add(Workspace(random_data(seed, 2000, 300)), f"visitor {seed}") for seed in range(3)]
    monkeypatch.setattr(library, "UPLOAD_BYTES_KEPT", sum(footprint(shelf.open(token)) for token in tokens))
    oldest = weakref.ref(shelf.peek(tokens[0]).dataset)
    shelf.tidy()
    for token in tokens:
        fairviz.audit(shelf.open(token), k=5)
    shelf.tidy()
    assert oldest() is None
    assert shelf.open(tokens[2]).dataset.n_users == 2000


def test_an_upload_in_use_is_not_pushed_out_by_another_visitor_until_it_is_idle(tiny, monkeypatch):
    monkeypatch.setattr(library, "UPLOADS_KEPT", 1)
    shelf = library.Library()
    first = shelf.add(Workspace(tiny), "first")
    with pytest.raises(fairviz.InputError, match="full"):
        shelf.add(Workspace(tiny), "second")
    assert shelf.open(first).dataset is tiny
    monkeypatch.setattr(library, "IN_USE_SECONDS", -1)
    shelf.add(Workspace(tiny), "second")
    with pytest.raises(fairviz.InputError, match="expired"):
        shelf.open(first)


@pytest.mark.slow
def test_umap_keeps_neighbours_near():
    random = np.random.default_rng(0)
    kinds = np.arange(300) % 10
    vectors = random.normal(size=(10, 32))[kinds] + 0.3 * random.normal(size=(300, 32))
    points = layout.cached_umap_layout(vectors, "real", silent)
    assert not np.allclose(points, layout.pca_layout(vectors))
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:6]
    assert (kinds[nearest] == kinds[:, None]).mean() > 0.98
