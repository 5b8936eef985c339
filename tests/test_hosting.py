"""Shared jobs and uploads, without a browser."""

import time

import pytest

import fairviz
from fairviz.base.progress import Step
from fairviz.experiments.saved import Analysis
from fairviz.ui import library
from fairviz.ui.jobs import Jobs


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
    token = shelf.add(Analysis(tiny))
    assert shelf.open(token).dataset is tiny
    assert token not in shelf.public()
    later = time.monotonic() + library.UPLOAD_HOURS * 3600 + 1
    monkeypatch.setattr(library.time, "monotonic", lambda: later)
    for key in (token, "sample_data/tiny"):
        with pytest.raises(fairviz.InputError, match="expired"):
            shelf.open(key)
