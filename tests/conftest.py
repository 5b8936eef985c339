import pytest

import fairviz


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FAIRVIZ_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def tiny():
    return fairviz.load("tiny")


@pytest.fixture(scope="session")
def movies():
    return fairviz.load("movies")
