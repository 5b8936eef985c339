"""Sharing a compiled loop among the processor's cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from fairviz.core.arrays import Array

THREADS = min(os.cpu_count() or 1, 8)
# Waking a thread takes about as long as this many entries.
FEW_ENTRIES = 200_000

Value = TypeVar("Value")


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """Kept, because a new thread starts on its parent's core. A forked process inherits no threads."""
    return ThreadPoolExecutor(THREADS)


def share_groups(loop: Callable[..., Value], starts: Array, *arguments: object) -> list[Value]:
    """Run `loop(first, last, starts, *arguments)` on runs of groups that hold about equally many entries."""
    n_runs = min(1 + (starts[-1] - starts[0]) // FEW_ENTRIES, THREADS)
    cuts = np.searchsorted(starts, np.linspace(starts[0], starts[-1], n_runs + 1)[1:-1]).tolist()
    own, *others = pairwise([0, *cuts, len(starts) - 1])
    shared = [_helpers(os.getpid()).submit(loop, *run, starts, *arguments) for run in others]
    return [loop(*own, starts, *arguments), *(future.result() for future in shared)]
