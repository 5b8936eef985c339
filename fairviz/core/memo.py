"""A bounded cache that threads can share, and ways to keep what is shared right."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


class Memo:
    """Keeps the last `size` values. Callers who want the same value wait for one computation."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._cells: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            lock, cell = self._cells.setdefault(key, (threading.Lock(), []))
            self._cells.move_to_end(key)
            while len(self._cells) > self._size:
                self._cells.popitem(last=False)
        with lock:
            if not cell:
                cell.append(compute())
            return cell[0]

    def __reduce__(self) -> tuple[type["Memo"], tuple[int]]:
        # A data set sent to a cluster worker travels without its caches.
        return Memo, (self._size,)


def kept(make: Callable[..., Value]) -> Callable[..., Value]:
    """Keep the result in the `memo` of the first argument, under all the others but `progress=`."""

    @wraps(make)
    def get(owner: Any, *inputs: Hashable, **progress: Any) -> Value:
        return owner.memo.get((make, *inputs), lambda: make(owner, *inputs, **progress))

    return get


def read_only(value: Any) -> Any:
    """A view of an array, or of each array in a named tuple, that cannot be written to."""
    if isinstance(value, np.ndarray):
        (value := value.view()).setflags(write=False)
    return type(value)(*map(read_only, value)) if isinstance(value, tuple) else value
