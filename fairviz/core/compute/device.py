"""Choosing where matrix work runs."""

import ctypes
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from fairviz.core.compute.host import Host
from fairviz.core.errors import InputError

if TYPE_CHECKING:
    from fairviz.core.compute.accelerator import Accelerator

# Before this, `topk` on MPS cuts int64 values short, and the survey ranks by such values.
MPS_NEEDS_TORCH = "2.13"
# Two threads on MPS can crash the process.
_mps_lock = threading.RLock()


def _has_driver(kind: str) -> bool:
    """Without one torch would find no device, and importing it to learn that takes seconds."""
    if kind == "mps":
        return sys.platform == "darwin"
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    # AMD's cards, which torch also calls cuda.
    return Path("/dev/kfd").exists()


def _is_reported(device: str) -> bool:
    kind, _, number = device.partition(":")
    if "torch" not in sys.modules and not _has_driver(kind):
        return False
    import torch

    if kind == "mps":
        return torch.backends.mps.is_available()
    return torch.cuda.is_available() and int(number or 0) < max(torch.cuda.device_count(), 1)


@cache
def _fault(device: str) -> str | None:
    """Why this device cannot be used. Old cards and virtual Macs report one that fails at its first product."""
    if not _is_reported(device):
        return f"This machine has no '{device}' device."
    import torch

    if device == "mps" and torch.__version__ < MPS_NEEDS_TORCH:
        return f"The mps device needs torch {MPS_NEEDS_TORCH} or later, and this is {torch.__version__}."
    try:
        with _turn_on(device):
            ones = torch.ones((2, 2), device=device)
            return None if (ones @ ones).sum().item() == 8 else f"The {device} device gets a small product wrong."
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        return f"The {device} device does not work ({reason})."


def available_devices() -> tuple[str, ...]:
    """The devices of this machine that work, best first."""
    return (*(device for device in ("cuda", "mps") if _fault(device) is None), "cpu")


def choose_device(requested: str = "auto") -> str:
    if requested == "cpu":
        return requested
    if requested == "auto":
        # MPS serves one run at a time, so it is used only when it is named.
        return "cpu" if _fault("cuda") else "cuda"
    if not re.fullmatch(r"mps|cuda(:\d+)?", requested):
        raise InputError(f"Unknown device '{requested}'. Choose auto, cpu, cuda, cuda:N or mps.")
    fault = _fault(requested)
    if fault:
        raise InputError(f"{fault} Use the CPU instead: --device cpu.")
    return requested


def _turn_on(device: str) -> AbstractContextManager[object]:
    return _mps_lock if device == "mps" else nullcontext()


@contextmanager
def explain_full_device(device: str) -> Iterator[None]:
    """Surrounds a run. It waits its turn on MPS, and hands cached GPU memory back to other programs."""
    with _turn_on(device):
        try:
            yield
        except RuntimeError as error:
            # CUDA has an exception class for this; MPS says it only in words.
            if "out of memory" not in str(error):
                raise
            raise InputError(
                f"The {device} device is out of memory. Free some, or use the CPU instead: --device cpu."
            ) from error
        finally:
            kind = device.partition(":")[0]
            if kind in ("cuda", "mps"):
                import torch

                getattr(torch, kind).empty_cache()


@contextmanager
def own_gradients(device: str) -> Iterator[None]:
    """For learning inside a caller's `no_grad`, `inference_mode` or `autocast`."""
    import torch

    kind = torch.device(device).type
    is_cast = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(kind, enabled=False) if is_cast else nullcontext(),
    ):
        yield


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """For many small steps. Threads meet after each, which on a busy machine makes them five times slower.

    OpenMP's count belongs to the calling thread. `torch.set_num_threads` would change other threads' runs too.
    """
    import torch

    torch.get_num_threads()  # A thread's first call of torch sets its count, and would undo the limit.
    with threadpool_limits(1, "openmp"):
        yield


def backend(device: str) -> "Host | Accelerator":
    if device == "cpu":
        return Host()
    from fairviz.core.compute.accelerator import Accelerator

    return Accelerator(device)
