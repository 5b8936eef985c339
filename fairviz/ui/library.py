"""The data that a server offers: samples, what it was started on, and uploads under unguessable tokens."""

import secrets
import threading
import time
from dataclasses import dataclass

from fairviz.core.errors import InputError
from fairviz.core.footprint import footprint, give_back_memory
from fairviz.core.memo import Memo
from fairviz.io.loading import SAMPLES, load_sample
from fairviz.ui.jobs import JOBS
from fairviz.ui.work import SHELF
from fairviz.workspace.workspace import Workspace

SERVED = "served"
UPLOAD_HOURS = 12
# An upload that was opened this recently is in use, and no other visitor can push it out.
IN_USE_SECONDS = 1800
UPLOADS_KEPT = 60
# The bound is 4 GB. With indexes and the gaps that reading leaves, a server holds half as much again as is counted.
UPLOAD_BYTES_KEPT = int(4 * 10**9 / 1.5)


@dataclass
class _Upload:
    workspace: Workspace
    owner: str
    added: float
    used: float

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self.used > IN_USE_SECONDS


class Library:
    """A visitor's `data` setting is only ever a key into this; it is never used as a path."""

    def __init__(self) -> None:
        self.default = "movies"
        self.accepts_uploads = True
        self._served: Workspace | None = None
        self._samples = Memo(len(SAMPLES))
        self._uploads: dict[str, _Upload] = {}
        self._lock = threading.Lock()

    def serve(self, workspace: Workspace) -> None:
        name = workspace.dataset.name
        is_sample = name in SAMPLES and workspace.dataset.description and workspace.dataset.arguments == (name,)
        if is_sample:
            self.default = name
            self._samples.get(name, lambda: workspace)
        else:
            self.default = SERVED
            self._served = workspace

    def public(self) -> dict[str, str]:
        """Keys and names of what everyone may open."""
        return ({SERVED: self._served.dataset.name} if self._served else {}) | {name: name for name in SAMPLES}

    def add(self, workspace: Workspace, owner: str) -> str:
        """To make room, what is idle goes first, and then the owner's own."""
        token = secrets.token_urlsafe(16)
        now = time.monotonic()
        upload = _Upload(workspace, owner, now, now)
        with self._lock:
            spare = [key for key, each in self._uploads.items() if each.owner == owner or each.is_idle]
            leaving = self._to_fit(spare, upload)
            if leaving is None:
                raise InputError("The server is full of uploads that others are using. Try again in a while.")
            self._drop(leaving)
            self._uploads[token] = upload
        return token

    def tidy(self) -> None:
        """An upload grows as it is worked on. Past the bound, those that were used longest ago go."""
        self.drop_old_uploads()
        with self._lock:
            self._drop(self._to_fit(list(self._uploads)) or [])

    def _to_fit(self, spare: list[str], *arriving: _Upload) -> list[str] | None:
        """Which of the spare ones must go. None if that is not enough. One upload alone always fits."""
        sizes = {key: footprint(each.workspace) for key, each in self._uploads.items()}
        total = sum(sizes.values()) + sum(footprint(each.workspace) for each in arriving)
        n_left = len(sizes) + len(arriving)
        queue = sorted(spare, key=lambda key: self._uploads[key].used)
        leaving = []
        while n_left > UPLOADS_KEPT or (n_left > 1 and total > UPLOAD_BYTES_KEPT):
            if not queue:
                return None
            leaving.append(queue.pop(0))
            total -= sizes[leaving[-1]]
            n_left -= 1
        return leaving

    def open(self, key: str) -> Workspace:
        upload = self._uploads.get(key)
        if upload:
            upload.used = time.monotonic()
        return self.peek(key)

    def peek(self, key: str) -> Workspace:
        """Without counting as a use."""
        self.drop_old_uploads()
        if key in SAMPLES:
            return self._samples.get(key, lambda: Workspace(load_sample(key)))
        if key == SERVED and self._served:
            return self._served
        upload = self._uploads.get(key)
        if upload:
            return upload.workspace
        raise InputError("The data of this link has expired, or was never on this server. Upload it again.")

    def has(self, key: str) -> bool:
        return key in self._uploads or key in self.public()

    def drop_old_uploads(self) -> None:
        with self._lock:
            oldest = time.monotonic() - UPLOAD_HOURS * 3600
            self._drop([token for token, upload in self._uploads.items() if upload.added <= oldest])

    def _drop(self, tokens: list[str]) -> None:
        for token in tokens:
            del self._uploads[token]
            JOBS.forget(token)
            SHELF.forget(token)
        if tokens:
            give_back_memory()


LIBRARY = Library()
