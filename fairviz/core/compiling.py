"""Whether a loop is being compiled. That happens once after an install, and takes long enough to need a word."""

from collections.abc import Callable
from typing import Any

from numba.core import event

NOTICE = "Compiling for this machine. That is done once after an install, and takes up to half a minute."


class _Compiler(event.Listener):
    depth = 0
    on_first: Callable[[], object] | None = None

    def on_start(self, _: Any) -> None:
        self.depth += 1
        first = self.on_first
        self.on_first = None
        if first:
            first()

    def on_end(self, _: Any) -> None:
        self.depth -= 1


COMPILER = _Compiler()
event.register("numba:compile", COMPILER)
