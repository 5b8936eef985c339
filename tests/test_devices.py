"""Devices that this machine may lack: how one is chosen and shared, and a pretend one that shows mix-ups."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import fairviz
from fairviz.core.compute import device
from fairviz.core.compute.accelerator import Accelerator

ON_PRETEND_DEVICE = """
import sys, pytest
from tests import pretend
pretend.install()
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "tests/on_pretend_device.py"]))
"""


@pytest.mark.slow
def test_nothing_mixes_devices():
    done = subprocess.run(
        [sys.executable, "-c", ON_PRETEND_DEVICE], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def reported(monkeypatch):
    """CUDA and MPS are both reported, and both work until a test says otherwise."""
    ones = torch.ones
    monkeypatch.setattr(device, "_is_reported", lambda name: True)
    monkeypatch.setattr(torch, "ones", lambda shape, device: ones(shape))
    monkeypatch.setattr(device, "MPS_NEEDS_TORCH", "2.0")
    device._fault.cache_clear()
    yield monkeypatch
    device._fault.cache_clear()


def test_auto_takes_a_cuda_device_that_works(reported):
    assert (device.choose_device(), device.available_devices()) == ("cuda", ("cuda", "mps", "cpu"))


def test_auto_passes_over_a_failing_card_and_over_mps(reported):
    working = torch.ones

    def ones(shape, device):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available")
        return working(shape, device)

    reported.setattr(torch, "ones", ones)
    assert (device.choose_device(), device.choose_device("mps")) == ("cpu", "mps")
    with pytest.raises(fairviz.InputError, match=r"no kernel image.*--device cpu"):
        device.choose_device("cuda")


def test_mps_needs_a_recent_torch(reported):
    reported.setattr(device, "MPS_NEEDS_TORCH", "99.0")
    with pytest.raises(fairviz.InputError, match="needs torch 99"):
        device.choose_device("mps")


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_run_releases_its_memory_and_has_mps_to_itself(monkeypatch, kind):
    def is_free():
        with_turn = device._mps_lock.acquire(blocking=False)
        return with_turn and device._mps_lock.release() is None

    released = []
    monkeypatch.setattr(getattr(torch, kind), "empty_cache", lambda: released.append(kind))
    with ThreadPoolExecutor(1) as other:
        with pytest.raises(fairviz.Cancelled), device.explain_full_device(kind):
            during = other.submit(is_free).result()
            raise fairviz.Cancelled
        assert (during, other.submit(is_free).result(), released) == (kind != "mps", True, [kind])


@pytest.mark.parametrize("setting", ["precision", "autocast"])
def test_a_caller_s_coarse_products_lose_no_pair(setting):
    class Coarse(torch.overrides.TorchFunctionMode):
        """What TF32 does on a card that has it: float32 factors keep ten bits."""

        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in ("matmul", "__matmul__") and args[0].dtype == torch.float32:
                args = [factor.half().float() for factor in args]
            return function(*args, **kwargs or {})

    def found():
        return np.concatenate(list(Accelerator("cpu").close_pairs(unit, 0.99)), axis=1)

    angles = np.random.default_rng(0).uniform(0, 6, 300)
    unit = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    exact = found()
    torch.set_float32_matmul_precision("high" if setting == "precision" else "highest")
    try:
        with Coarse(), torch.autocast("cpu", enabled=setting == "autocast"):
            assert np.array_equal(found(), exact)
    finally:
        torch.set_float32_matmul_precision("highest")
