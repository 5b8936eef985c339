"""How much memory a result holds, with all that has been kept on it."""

import gc
from collections import OrderedDict
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

_CONTAINERS = (dict, OrderedDict, list, tuple)


def footprint(root: object) -> int:
    """In bytes. It counts each array, table and file that fairviz's own objects lead to, once."""
    seen: dict[int, object] = {}
    waiting = [root]
    total = 0
    while waiting:
        thing = waiting.pop()
        while isinstance(thing, np.ndarray) and isinstance(thing.base, np.ndarray):
            thing = thing.base
        if id(thing) not in seen:
            seen[id(thing)] = thing
            total += _own_bytes(thing)
            waiting.extend(_parts(thing))
    return total


def _own_bytes(thing: object) -> int:
    if isinstance(thing, pd.DataFrame):
        return int(thing.memory_usage().sum())
    if isinstance(thing, np.ndarray | pd.Series | pd.Index | pa.Table):
        return int(thing.nbytes)
    return len(thing) if isinstance(thing, bytes | pa.Buffer) else 0


def _parts(thing: object) -> Iterable[object]:
    is_ours = type(thing).__module__.startswith("fairviz.") or sparse.issparse(thing)
    if is_ours or type(thing) in _CONTAINERS:
        # Unlike a loop, this cannot be disturbed by a thread that keeps something meanwhile.
        return gc.get_referents(thing)
    return ()


def give_back_memory() -> None:
    """What is kept on a data set refers back to it, so only the collector can free it."""
    gc.collect()
    pa.default_memory_pool().release_unused()
