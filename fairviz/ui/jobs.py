"""Background work, shared by all visitors. Nothing here calls Streamlit, so it outlives reruns and reloads."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from fairviz.core.errors import Cancelled, InputError
from fairviz.core.progress import Step

# Long work has lanes of its own, so that it never holds up a slider.
# Fixes that learn have a queue of their own, so that a quick one never waits behind them.
QUEUES = {"run": 2, "learn": 1, "gain": 1, "sweep": 1, "train": 1, "layout": 1, "simulate": 1, "explore": 1}
FINISHED_KEPT = 48


@dataclass(eq=False)
class Job:
    lane: str
    queue: str
    step: Step | None = None
    points: list[Mapping[str, float]] = field(default_factory=list)
    # Results that a job hands over one by one.
    partial: list[Any] = field(default_factory=list)
    result: Any = None
    error: str | None = None
    subscribers: set[Hashable] = field(default_factory=set)
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def report(self, step: Step) -> None:
        if self.cancelled:
            raise Cancelled
        self.step = step
        if step.point is not None:
            self.points.append(step.point)


class Jobs:
    """Visitors who ask for the same work share one job. It is cancelled when the last of them leaves."""

    def __init__(self) -> None:
        self._jobs: OrderedDict[tuple[Hashable, ...], Job] = OrderedDict()
        self._lock = threading.Lock()
        self._pools = {lane: ThreadPoolExecutor(size, f"fairviz-{lane}") for lane, size in QUEUES.items()}

    def join(
        self, lane: str, key: tuple[Hashable, ...], work: Callable[[Job], Any], subscriber: Hashable, queue: str = ""
    ) -> Job:
        """The first part of `key` names the data. A subscriber follows one job a lane, and leaves any other."""
        with self._lock:
            job = self._jobs.get(key)
            if job is None or job.cancelled or (job.error and subscriber not in job.subscribers):
                self._jobs.pop(key, None)
                job = self._jobs[key] = Job(lane, queue or lane)
                self._pools[job.queue].submit(_run, job, work)
            if job.finished.is_set():
                self._jobs.move_to_end(key)
            self._leave(lane, subscriber, keep=job)
            job.subscribers.add(subscriber)
            for old in [key for key, job in self._jobs.items() if job.finished.is_set()][:-FINISHED_KEPT]:
                del self._jobs[old]
            return job

    def leave(self, lane: str, subscriber: Hashable) -> None:
        with self._lock:
            self._leave(lane, subscriber, keep=None)

    def followed(self) -> set[tuple[str, Hashable]]:
        """The lane and the subscriber of all that is unfinished."""
        with self._lock:
            return {(j.lane, each) for j in self._jobs.values() if not j.finished.is_set() for each in j.subscribers}

    def _leave(self, lane: str, subscriber: Hashable, keep: Job | None) -> None:
        for key, job in list(self._jobs.items()):
            is_followed = job is not keep and job.lane == lane and subscriber in job.subscribers
            if is_followed:
                job.subscribers.remove(subscriber)
                if not job.subscribers and not job.finished.is_set():
                    job.cancelled = True
                    del self._jobs[key]

    def place_in_queue(self, job: Job) -> int:
        with self._lock:
            waiting = [j for j in self._jobs.values() if j.queue == job.queue and j.step is None]
        return waiting.index(job) + 1 if job in waiting else 0

    def forget(self, data: str) -> None:
        with self._lock:
            for key in [key for key in self._jobs if key[0] == data]:
                self._jobs.pop(key).cancelled = True

    def shut_down(self) -> None:
        with self._lock:
            for job in self._jobs.values():
                job.cancelled = True
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)


def _run(job: Job, work: Callable[[Job], Any]) -> None:
    try:
        job.report(Step("Starting", 0))
        job.result = work(job)
    except Cancelled:
        job.error = "Cancelled."
    except InputError as error:
        job.error = str(error)
    except Exception:
        logging.getLogger(__name__).exception("A job failed")
        job.error = "This run failed unexpectedly. The server's log has the details."
    finally:
        job.finished.set()


JOBS = Jobs()
