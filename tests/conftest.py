import gc
import json
import os
from uuid import uuid4

import pytest

import fairviz
from fairviz.cli.main import main
from fairviz.methods.run import run_mitigation

# Each stays on one worker, which then starts one browser and one server, and loads each sample once.
FOLDERS = ("tests/pages/", "tests/browser/")
# From a cold checkout, one worker compiles the loops through the pages while the other runs tests that need few of
# them. The browser follows, since the longest part must not come last.
NEED_FEW_LOOPS = (
    "training",
    "pgpr",
    "content",
    "reading",
    "guesses",
    "bad_input",
    "survey",
    "writing",
    "labels",
    "loading",
)
FIRST = (FOLDERS[0], *(f"tests/test_{name}.py" for name in NEED_FEW_LOOPS), FOLDERS[1])


def _part(test_id):
    return next((folder for folder in FOLDERS if test_id.startswith(folder)), test_id.split("::")[0])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    places = {part: place for place, part in enumerate(FIRST)}
    items.sort(key=lambda item: places.get(_part(item.nodeid), len(FIRST)))
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the libraries make as they load lasts to the end, so no collection of garbage need walk it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadScopeScheduling

    class ByPart(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return _part(nodeid)

    config.option.loadscopereorder = False
    return ByPart(config, log)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Idle threads would spin on the other worker's core. Torch keeps its threads, since a test counts them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(autouse=True)
def own_cache(request, tmp_path_factory, monkeypatch):
    """A test that repeats a run means to run it again, unless it is about the cache or the pages."""
    if not (request.node.get_closest_marker("cached") or request.node.nodeid.startswith(FOLDERS)):
        monkeypatch.setattr("fairviz.workspace.workspace.cached_fix", run_mitigation)
    monkeypatch.setenv("FAIRVIZ_CACHE", str(tmp_path_factory.getbasetemp() / "caches" / uuid4().hex))


@pytest.fixture(scope="session")
def tiny():
    return fairviz.load("tiny")


@pytest.fixture(scope="session")
def movies():
    return fairviz.load("movies")


@pytest.fixture
def short_er(monkeypatch):
    """For tests of what ER promises however long it trains. On small data it would take its most steps."""
    monkeypatch.setattr("fairviz.methods.er.presets.MOST_STEPS", 60)


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        return json.loads(printed.out) if "--json" in arguments and code != 2 else printed.out + printed.err

    return run
