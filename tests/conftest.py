import json

import pytest

import fairviz
from fairviz.cli.main import main


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FAIRVIZ_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def tiny():
    return fairviz.load("tiny")


@pytest.fixture(scope="session")
def movies():
    return fairviz.load("movies")


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        return json.loads(printed.out) if "--json" in arguments and code != 2 else printed.out + printed.err

    return run
