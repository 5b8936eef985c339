"""Other people's machines: a read-only install, an idle cluster, a host with a name of its own."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse
from streamlit import config
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed
from torch.overrides import TorchFunctionMode

import fairviz
from fairviz.core.compute.accelerator import Accelerator
from fairviz.core.compute.factors import Factors
from fairviz.core.compute.host import Host
from fairviz.core.progress import silent
from fairviz.fairness.similarity.layout import cached_umap_layout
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


@pytest.mark.slow
def test_loops_compile_where_numba_can_write_no_cache(tiny):
    done = subprocess.run([sys.executable, "-c", WITHOUT_A_CACHE], capture_output=True, text=True)
    assert done.stdout.split() == [str(fairviz.audit(tiny).violating_pairs)], done.stderr


# It asks for a cache as the real one does, which takes a minute to import.
SMALL_UMAP = """
import numba

@numba.njit(cache=True)
def first_two(points):
    return points[:, :2] * 0 + 7

class UMAP:
    def __init__(self, *arguments, **options):
        self.fit_transform = first_two
"""


def lay_out_with(source, folder, monkeypatch):
    (folder / "umap.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return cached_umap_layout(np.random.default_rng(0).normal(size=(40, 4)), "key", silent)


@pytest.mark.slow
def test_umap_runs_where_numba_can_write_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    assert lay_out_with(SMALL_UMAP, tmp_path, monkeypatch).tolist() == [[7, 7]] * 40


@pytest.mark.slow
def test_a_failure_of_umap_names_its_cause(tmp_path, monkeypatch):
    with pytest.raises(fairviz.InputError, match=r"could not run \(OSError: no llvm\)"):
        lay_out_with("raise OSError('no llvm')", tmp_path, monkeypatch)


class TensorFloat(TorchFunctionMode):
    """Rounds the factors of a float32 product as a GPU does under TF32."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        is_on = "matmul" in function.__name__ and torch.get_float32_matmul_precision() != "highest"
        if is_on and args[0].dtype == torch.float32:
            args = [each.half().float() for each in args]
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("setting", ["high", "autocast"])
def test_scores_do_not_follow_a_caller_s_precision(setting):
    random = np.random.default_rng(0)
    users, items = (random.normal(size=(size, 16)).astype(np.float32) for size in (100, 300))
    factors = Factors(users, items, sparse.csr_array((100, 300), dtype=bool), np.ones(300, bool))
    torch.set_float32_matmul_precision("high" if setting == "high" else "highest")
    try:
        with TensorFloat(), torch.autocast("cpu", enabled=setting == "autocast"):
            found = Accelerator("cpu").survey(factors, 20, np.array([32]), 5, silent)
    finally:
        torch.set_float32_matmul_precision("highest")
    expected = Host().survey(factors, 20, np.array([32]), 5, silent)
    assert np.array_equal(found.best, expected.best)
    assert np.allclose(found.scores, expected.scores, atol=1e-5)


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
    monkeypatch.setattr(server.st, "get_option", options.__getitem__)
    monkeypatch.setattr(config, "set_option", options.__setitem__)
    server._limit_hosts()
    assert [name for name in ("localhost", "fair.test") if is_host_allowed(f"{name}:8501")] == answered
