"""Choosing where matrix work runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from fairviz.base.errors import InputError
from fairviz.compute.host import Host

if TYPE_CHECKING:
    from fairviz.compute.accelerator import Accelerator


@cache
def available_devices() -> tuple[str, ...]:
    """The devices of this machine, best first."""
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return tuple(name for name, present in found.items() if present)


def choose_device(requested: str = "auto") -> str:
    if requested == "cpu":
        return requested
    if requested == "auto":
        return available_devices()[0]
    match = re.fullmatch(r"mps|cuda(?::(\d+))?", requested)
    if not match:
        raise InputError(f"Unknown device '{requested}'. Choose auto, cpu, cuda, cuda:N or mps.")
    import torch

    beyond_last = match[1] is not None and int(match[1]) >= torch.cuda.device_count()
    if requested.split(":")[0] not in available_devices() or beyond_last:
        raise InputError(f"This machine has no '{requested}' device. Use the CPU instead: --device cpu.")
    return requested


@contextmanager
def explain_full_device(device: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # CUDA has an exception class for this; MPS says it only in words.
        if "out of memory" not in str(error):
            raise
        raise InputError(
            f"The {device} device is out of memory. Free some, or use the CPU instead: --device cpu."
        ) from error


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
    from fairviz.compute.accelerator import Accelerator

    return Accelerator(device)
