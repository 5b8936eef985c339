"""Sharing a compiled loop among the processor's cores."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from fairviz.core.arrays import Array

THREADS = min(os.cpu_count() or 1, 8)
# Waking a thread takes about as long as this many entries.
FEW_ENTRIES = 200_000

Value = TypeVar("Value")


class _OneBlasThread:
    """For work with threads of its own. BLAS has one count for the whole process, so the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_inside = 0
        self._limit = ExitStack()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._limit.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._limit.close()


ONE_BLAS_THREAD = _OneBlasThread()


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """Kept, because a new thread starts on its parent's core. A forked process inherits no threads."""
    return ThreadPoolExecutor(THREADS)


def share_groups(loop: Callable[..., Value], starts: Array, *arguments: object) -> list[Value]:
    """Run `loop(first, last, starts, *arguments)` on runs of groups that hold about equally many entries."""
    n_runs = min(1 + (starts[-1] - starts[0]) // FEW_ENTRIES, THREADS)
    if n_runs == 1:
        return [loop(0, len(starts) - 1, starts, *arguments)]
    cuts = np.searchsorted(starts, np.linspace(starts[0], starts[-1], n_runs + 1)[1:-1]).tolist()
    own, *others = pairwise([0, *cuts, len(starts) - 1])
    shared = [_helpers(os.getpid()).submit(loop, *run, starts, *arguments) for run in others]
    return [loop(*own, starts, *arguments), *(future.result() for future in shared)]
