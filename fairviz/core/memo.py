"""The one way in which anything is kept in memory, and the way to share arrays safely."""

import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])


class Memo:
    """Keeps the last `size` values, and any older one that is still in use. Each is computed once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._cells: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            lock, cell = self._cells.setdefault(key, (threading.Lock(), []))
            self._cells.move_to_end(key)
            while len(self._cells) > self._size:
                self._cells.popitem(last=False)
        with lock:
            if not cell:
                known = self._in_use.get(key)
                cell.append(compute() if known is None else known)
                with suppress(TypeError):  # Tuples and the like cannot be watched.
                    self._in_use[key] = cell[0]
            return cell[0]

    def __reduce__(self) -> tuple[type["Memo"], tuple[int]]:
        # A data set sent to a cluster worker travels without its caches.
        return Memo, (self._size,)


def kept(size: int = 1) -> Callable[[Function], Function]:
    """Keep a function's last results on its first argument, under the others but `progress`.

    They go when that argument goes. Each function has its own room, so a slider pushes out nothing else.
    """

    def decorate(make: Function) -> Function:
        name = f"{make.__module__}.{make.__qualname__}"
        parameters = list(inspect.signature(make).parameters)[1:]

        @wraps(make)
        def get(owner: Any, *inputs: Any, **named: Any) -> Any:
            given = dict(zip(parameters, inputs, strict=False)) | named
            memo = vars(owner).get(name) or vars(owner).setdefault(name, Memo(size))
            key = tuple((each, value) for each, value in given.items() if each != "progress")
            return memo.get(key, lambda: make(owner, **given))

        return cast(Function, get)

    return decorate


def read_only(value: Any) -> Any:
    """A view of an array, or of each array in a named tuple, that cannot be written to."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.view()
        value.setflags(write=False)
    return type(value)(*map(read_only, value)) if isinstance(value, tuple) else value


def seal(frozen: Any) -> None:
    """Make the arrays of a new dataclass read-only."""
    vars(frozen).update({name: read_only(value) for name, value in vars(frozen).items()})
