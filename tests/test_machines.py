"""Other people's machines: a read-only install, an idle cluster, a host with a name of its own."""

import subprocess
import sys

import pytest
from streamlit import config
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

import fairviz
from fairviz.ui import server
from fairviz.workspace import on_dask

WITHOUT_A_CACHE = """
from numba.core import caching

def refuse(locator):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = refuse
import fairviz
print(fairviz.audit("tiny", device="cpu").violating_pairs)
"""


def test_loops_compile_where_numba_can_write_no_cache(tiny):
    done = subprocess.run([sys.executable, "-c", WITHOUT_A_CACHE], capture_output=True, text=True)
    assert done.stdout.split() == [str(fairviz.audit(tiny).violating_pairs)], done.stderr


def test_a_cluster_without_workers_says_so(tiny, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(on_dask, "WORKER_WAIT_SECONDS", 0.2)
    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as idle,
        pytest.raises(fairviz.InputError, match="has no workers"),
    ):
        fairviz.sweep(tiny, ["gs"], lambdas=[1], scheduler=idle.scheduler_address)


@pytest.mark.parametrize(
    ("address", "listed", "answered"),
    [
        ("localhost", [], ["localhost"]),
        ("0.0.0.0", [], ["localhost", "fair.test"]),
        ("localhost", ["fair.test"], ["fair.test"]),
    ],
)
def test_only_a_local_server_refuses_other_names(monkeypatch, address, listed, answered):
    options = {"server.address": address, "server.allowedHosts": listed, "browser.serverAddress": "localhost"}
    monkeypatch.setattr(config, "get_option", options.__getitem__)
    monkeypatch.setattr(config, "set_option", options.__setitem__)
    server._limit_hosts()
    assert [name for name in ("localhost", "fair.test") if is_host_allowed(f"{name}:8501")] == answered
