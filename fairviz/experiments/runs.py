"""A run as a request and as stored bytes, and the disk cache of finished runs."""

import hashlib
import io
import json
import zipfile
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from fairviz.auditing.audit import Audit, run_audit
from fairviz.auditing.settings import Settings
from fairviz.base.arrays import EMPTY, Array
from fairviz.base.errors import InputError
from fairviz.base.files import atomic_path, cache_folder, trim_folder
from fairviz.base.progress import Progress, silent
from fairviz.data.dataset import Dataset
from fairviz.data.intake.formats import read_arrays
from fairviz.mitigation.problem import Options, Outcome
from fairviz.mitigation.result import COMPARISON, Mitigation, evaluate
from fairviz.mitigation.run import run_comparison, run_mitigation

# Raise this whenever a method's results change, so that cached runs are not reused.
METHODS_VERSION = 4
RUNS_KEPT = 1000


@dataclass(frozen=True)
class Task:
    settings: Settings
    method: str
    options: Options


def pack_run(result: Mitigation) -> bytes:
    """An npz of plain arrays. Figures are not stored: they are recounted from the lists."""
    outcome, stream = result.outcome, io.BytesIO()
    details = {
        "method": result.method,
        "options": asdict(result.options),
        "lambda": result.lam,
        "seconds": result.seconds,
        "notes": outcome.notes,
        "curve": outcome.curve,
    }
    arrays = {"lists": outcome.lists, "blocking_items": outcome.blocking_items}
    arrays |= {} if outcome.swaps is None else {"swaps": outcome.swaps}
    np.savez_compressed(
        stream, allow_pickle=False, details=np.frombuffer(json.dumps(details).encode(), np.uint8), **arrays
    )
    return stream.getvalue()


def unpack_run(data: bytes, before: Audit) -> Mitigation:
    arrays = dict(read_arrays("A stored run", data))
    details, lists, swaps = json.loads(arrays["details"].tobytes()), arrays["lists"], arrays.get("swaps")

    def within(numbers: Array, low: int, size: int) -> bool:
        return numbers.dtype.kind == "i" and bool(((numbers >= low) & (numbers < size)).all())

    # Compiled loops do not check bounds, so stored numbers are checked here.
    fits = lists.shape == before.exposure.lists.shape and within(lists, EMPTY, before.n_items)
    if swaps is not None:
        fits = fits and within(swaps[:, 0], 0, before.n_users) and within(swaps[:, 1:], 0, before.n_items)
    if not fits:
        raise InputError("A stored run does not fit its data.")
    outcome = Outcome(
        lists.astype(np.int32), swaps, tuple(details["curve"]), arrays["blocking_items"], tuple(details["notes"])
    )
    options = Options(**details["options"])
    return evaluate(before, details["method"], options, outcome, lam=details["lambda"], seconds=details["seconds"])


def _cache_path(audit: Audit, task: Task) -> Path:
    key = repr((METHODS_VERSION, audit.dataset.fingerprint, audit.settings, task.method, task.options))
    return cache_folder("runs") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"


def cached_run(audit: Audit, task: Task) -> Mitigation | None:
    """None if the run is missing or damaged, which costs only a recomputation."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return unpack_run(_cache_path(audit, task).read_bytes(), audit)
    return None


def store_run(result: Mitigation, task: Task) -> None:
    with suppress(OSError, InputError):  # A full or read-only disk must not cost the result.
        path = _cache_path(result.before, task)
        with atomic_path(path) as draft:
            draft.write_bytes(pack_run(result))
        trim_folder(path.parent, keep=RUNS_KEPT)


def run_task(dataset: Dataset, task: Task, progress: Progress = silent) -> Mitigation:
    audit = run_audit(dataset, task.settings, progress)
    if task.method == COMPARISON:
        return run_comparison(audit, progress)
    if (result := cached_run(audit, task)) is None:
        result = run_mitigation(audit, task.method, task.options, progress)
        store_run(result, task)
    return result
