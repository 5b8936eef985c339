"""What the server keeps of each visitor's work on each data set, so that it outlasts a reload."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fairviz.core.footprint import footprint
from fairviz.fairness.changes.change import Change
from fairviz.io.inventory import Inventory
from fairviz.training.training import Recipe
from fairviz.ui.jobs import Job

RUNS_KEPT = 60
WORK_HOURS = 12
WORK_KEPT = 500
WORK_BYTES_KEPT = 2 * 10**9


@dataclass(eq=False)
class Work:
    runs: list[Change]
    # What this visitor calls the data.
    name: str = ""
    training: Job | None = None
    recipe: Recipe = field(default_factory=Recipe)
    # Whether this visitor brought or made the data, and did not just follow a link to it.
    is_own: bool = False
    # The files that the data was made of. Whoever has the data's link sees the data, and not these.
    files: Inventory | None = None
    # Files that cannot be opened yet, as this data or as another model.
    pending: Inventory | None = None
    pending_model: Inventory | None = None
    # Whether the pending files are to be opened by themselves, and not as a new version of this data.
    is_pending_alone: bool = False
    # Files that may be more of this data, or another model. The visitor is asked which.
    undecided: list[tuple[str, bytes]] = field(default_factory=list)
    # The identities of the models that were added beside this one.
    added_models: list[str] = field(default_factory=list)
    begun: float = field(default_factory=time.monotonic)
    used: float = field(default_factory=time.monotonic)

    def keep(self, run: Change) -> None:
        """The method with most runs makes room, so that trying one never pushes out another."""
        runs = [*self.runs, run]
        if len(runs) > RUNS_KEPT:
            commonest = Counter(each.method for each in runs).most_common(1)[0][0]
            runs.remove(next(each for each in runs if each.method == commonest))
        self.runs = runs

    def sizes(self) -> Iterable[tuple[int, int]]:
        """The identity and the bytes of each large thing, since visitors share some."""
        for run in self.runs:
            yield id(run), run.after.lists.nbytes + run.after.coverage.nbytes
        for files in filter(None, [self.files, self.pending, self.pending_model]):
            for content in files.upload.files.values():
                yield id(content), len(content)
        for _, content in self.undecided:
            yield id(content), len(content)
        if self.training and self.training.result:
            yield id(self.training), footprint(self.training.result.dataset)


class Shelf:
    def __init__(self) -> None:
        self._work: OrderedDict[tuple[str, str], Work] = OrderedDict()
        self._lock = threading.RLock()

    def open(self, visitor: str, data: str, saved_runs: Sequence[Change] = ()) -> Work:
        with self._lock:
            if (visitor, data) not in self._work:
                self._work[visitor, data] = Work(list(saved_runs))
                self.trim()
            self._work.move_to_end((visitor, data))
            work = self._work[visitor, data]
            work.used = time.monotonic()
            return work

    def work_of(self, visitor: str) -> dict[str, Work]:
        """By data, in the order begun."""
        with self._lock:
            own = {data: work for (who, data), work in self._work.items() if who == visitor}
        return dict(sorted(own.items(), key=lambda entry: entry[1].begun))

    def forget(self, data: str, visitor: str | None = None) -> None:
        with self._lock:
            for key in [key for key in self._work if key[1] == data and visitor in (None, key[0])]:
                del self._work[key]

    def trim(self) -> None:
        """What was used longest ago goes first."""
        with self._lock:
            sizes = dict[int, int]()
            size = 0
            now = time.monotonic()
            for place, (key, work) in enumerate(list(reversed(self._work.items()))):
                new = {thing: n_bytes for thing, n_bytes in work.sizes() if thing not in sizes}
                sizes |= new
                size += sum(new.values())
                must_go = (
                    place >= WORK_KEPT or (place and size > WORK_BYTES_KEPT) or now - work.used > WORK_HOURS * 3600
                )
                if must_go:
                    del self._work[key]


SHELF = Shelf()
