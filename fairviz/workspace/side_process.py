"""A second process, for a server's fixes that learn.

On small data these make thousands of short torch calls, and each must win the interpreter back from the pages.
The standard library's pools can neither cancel a running task nor pass on its progress.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from fairviz.core.dataset import Dataset
from fairviz.core.errors import Cancelled, InputError
from fairviz.core.progress import Progress, Step
from fairviz.fairness.audit import Audit
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.registry import is_built_in
from fairviz.workspace.packing import open_run, packed_fix, restore_run

# Larger data makes long calls, and is not worth a second copy.
MOST_BYTES = 50 * 10**6
# An upload must not outlast its link here.
DATA_SECONDS = 120
REPORT_SECONDS = 0.15
_BROKEN = EOFError, OSError, ValueError, pickle.PickleError


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class SideProcess:
    """Both ends of its pipes are fairviz's own. Until it is ready, and once it has ended, it takes no work."""

    def __init__(self) -> None:
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None
        self._lock = threading.Lock()

    def attach(self, process: "subprocess.Popen[bytes]") -> None:
        """Waits until the process, which calls `serve`, is ready."""
        assert process.stdin is not None and process.stdout is not None
        with suppress(*_BROKEN):
            pickle.load(process.stdout)
            self._pipes = process.stdin, process.stdout

    def fix(self, audit: Audit, method: Method, progress: Progress) -> Mitigation | None:
        """None if the caller is to run it."""
        data = audit.dataset.whole
        is_better_here = not (method.learns and is_built_in(method) and audit.settings.device == "cpu")
        if is_better_here:
            return None
        if data.log or data.size > MOST_BYTES:
            return None
        with self._lock:
            # Whatever cuts the exchange short leaves the pipes out of step, so they come back only at its end.
            pipes = self._pipes
            self._pipes = None
            answer = None
            with suppress(*_BROKEN):
                if pipes:
                    answer = _ask(*pipes, data, (audit.settings, method), progress)
                    self._pipes = pipes
        if isinstance(answer, Exception):
            raise answer
        return answer and restore_run(audit, method, *open_run(answer))


def _ask(inward: IO[bytes], outward: IO[bytes], data: Dataset, task: tuple[Any, ...], progress: Progress) -> Any:
    _send(inward, (data.fingerprint + data.details_hash, *task))
    if pickle.load(outward):
        # Without what is kept on it, which the pages add to meanwhile.
        _send(inward, replace(data))
    while isinstance(answer := pickle.load(outward), list):
        try:
            for step in answer:
                progress(step)
        except Cancelled:
            _send(inward, False)
        else:
            _send(inward, True)
    return answer


def serve(prepare: Callable[[], object]) -> None:
    """Answers each task with its steps and then its packed run, until the server ends."""
    inward = sys.stdin.buffer
    outward = os.fdopen(os.dup(1), "wb")
    held = dict[str, Dataset]()
    os.dup2(2, 1)
    steps = list[Step]()
    due = [0.0]

    def report(step: Step) -> None:
        steps.append(step)
        if time.monotonic() > due[0]:
            _send(outward, steps)
            steps[:] = []
            due[0] = time.monotonic() + REPORT_SECONDS
            if not pickle.load(inward):
                raise Cancelled

    def answer(key: str, settings: Any, method: Method) -> object:
        data = held.pop(key, None)
        _send(outward, data is None)
        held.clear()
        steps.clear()
        held[key] = data = data or pickle.load(inward)
        try:
            return packed_fix(data, settings, method, report)
        except (Cancelled, InputError) as error:
            return Cancelled() if isinstance(error, Cancelled) else InputError(str(error))

    # Ctrl-C reaches both processes, and is the server's to answer.
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        prepare()
        gc.freeze()
        _send(outward, True)
        while True:
            forgetting = threading.Timer(DATA_SECONDS, held.clear)
            forgetting.start()
            try:
                task = pickle.load(inward)
            finally:
                forgetting.cancel()
            _send(outward, answer(*task))


SIDE_PROCESS = SideProcess()
