"""The data that a server offers: samples, what it was started on, and uploads under unguessable tokens."""

import secrets
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass

from fairviz.core.errors import InputError
from fairviz.core.memo import Memo
from fairviz.io.loading import SAMPLES, load_sample
from fairviz.ui.jobs import JOBS
from fairviz.ui.work import SHELF
from fairviz.workspace.saved import Analysis

SERVED = "served"
UPLOAD_HOURS = 12
UPLOADS_KEPT, UPLOAD_BYTES_KEPT = 60, 4 * 10**9


@dataclass(frozen=True)
class _Upload:
    analysis: Analysis
    expires: float


class Library:
    """A visitor's `data` setting is only ever a key into this; it is never used as a path."""

    def __init__(self) -> None:
        self.default, self.accepts_uploads = "movies", True
        self._served: Analysis | None = None
        self._samples = Memo(len(SAMPLES))
        self._uploads: OrderedDict[str, _Upload] = OrderedDict()
        self._lock = threading.Lock()

    def serve(self, analysis: Analysis) -> None:
        name = analysis.dataset.name
        if name in SAMPLES and analysis.dataset.description and analysis.dataset.arguments == (name,):
            self.default = name
            self._samples.get(name, lambda: analysis)
        else:
            self.default, self._served = SERVED, analysis

    def public(self) -> dict[str, str]:
        """Keys and names of what everyone may open."""
        return ({SERVED: self._served.dataset.name} if self._served else {}) | {name: name for name in SAMPLES}

    def add(self, analysis: Analysis) -> str:
        token = secrets.token_urlsafe(16)
        with self._lock:
            self._uploads[token] = _Upload(analysis, time.monotonic() + UPLOAD_HOURS * 3600)
        self.drop_old_uploads()
        return token

    def open(self, key: str) -> Analysis:
        self.drop_old_uploads()
        if key in SAMPLES:
            return self._samples.get(key, lambda: Analysis(load_sample(key)))
        if key == SERVED and self._served:
            return self._served
        if upload := self._uploads.get(key):
            return upload.analysis
        raise InputError("The data of this link has expired, or was never on this server. Upload it again.")

    def drop_old_uploads(self) -> None:
        with self._lock:
            while self._uploads:
                token, oldest = next(iter(self._uploads.items()))
                size = sum(upload.analysis.size for upload in self._uploads.values())
                crowded = len(self._uploads) > UPLOADS_KEPT or (size > UPLOAD_BYTES_KEPT and len(self._uploads) > 1)
                if not crowded and time.monotonic() < oldest.expires:
                    break
                del self._uploads[token]
                JOBS.forget(token)
                SHELF.forget(token)


LIBRARY = Library()
