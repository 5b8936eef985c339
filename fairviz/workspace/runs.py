"""A run as a request and as stored bytes, and the disk cache of finished runs."""

import hashlib
import io
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairviz.core.compute.device import explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import atomic_path, cache_folder, trim_folder
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.settings import Settings
from fairviz.io.readers.formats import read_arrays
from fairviz.io.readers.sources import reading
from fairviz.methods.method import COMPARISON, Foreign, Method
from fairviz.methods.outcome import Outcome, checked
from fairviz.methods.problem import problem_of
from fairviz.methods.registry import NAME, configure
from fairviz.methods.result import Mitigation, evaluate
from fairviz.methods.run import run_comparison, run_mitigation
from fairviz.methods.served import holdout_share, split

RUNS_KEPT = 1000


@dataclass(frozen=True)
class Task:
    settings: Settings
    method: Method


def pack_run(result: Mitigation) -> bytes:
    """An npz of plain arrays. Figures are not stored: they are recounted from the lists."""
    outcome, stream = result.outcome, io.BytesIO()
    details = {
        "method": result.method,
        "options": result.maker.changed_options(),
        "lambda": result.lam,
        "seconds": result.seconds,
        "notes": outcome.notes,
        "curve": outcome.curve,
        "extras": outcome.extras,
    }
    arrays = {"lists": outcome.lists, "blocking_items": outcome.blocking_items}
    arrays |= {name: array for name in ("swaps", "boosts") if (array := getattr(outcome, name)) is not None}
    np.savez_compressed(
        stream, allow_pickle=False, details=np.frombuffer(json.dumps(details).encode(), np.uint8), **arrays
    )
    return stream.getvalue()


def unpack_run(data: bytes, before: Audit) -> Mitigation:
    arrays = dict(read_arrays("A stored run", data))
    details = json.loads(arrays.pop("details").tobytes())
    if details["method"] == COMPARISON:
        return run_comparison(before)
    method = _stored_method(details["method"], details["options"])
    notes, lam, seconds = details["notes"], details["lambda"], float(details["seconds"])
    if not isinstance(notes, list) or not math.isfinite(seconds + (lam or 0)):
        raise ValueError("a run's details are damaged")
    curve = tuple({str(name): float(value) for name, value in point.items()} for point in details["curve"])
    outcome = Outcome(arrays.pop("lists"), tuple(map(str, notes)), details.get("extras", {}), curve=curve, **arrays)
    with explain_full_device(before.settings.device):
        if share := holdout_share(method):
            before = split(before, share).held_out
        problem = problem_of(before, surveyed=method.needs_survey)
        outcome = checked(outcome, problem, f"The stored run of {method.label}", served=bool(share))
    return evaluate(before, method, outcome, lam, seconds)


def _stored_method(name: str, options: dict[str, Any]) -> Method:
    with suppress(InputError):
        return configure(name, options)
    if not NAME.fullmatch(name):
        raise InputError("A stored run names no method. Save the analysis again.")
    summary = f"These lists were saved from the method {name}, which is not installed here with these options."
    return Foreign(name=name, label=f"{name} (saved)", summary=summary, stored=tuple(options.items()))


def _cache_path(audit: Audit, task: Task) -> Path:
    """The details count too: notes may quote titles, and settings and options may name groups."""
    dataset, method = audit.dataset.whole, task.method
    details = dataset.memo.get(
        "details", lambda: hashlib.sha256(f"{dataset.items.to_csv()}{dataset.users.to_csv()}".encode()).hexdigest()
    )
    key = repr((dataset.fingerprint, details, audit.settings, method.name, method.version, method))
    return cache_folder("runs") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"


def cached_run(audit: Audit, task: Task) -> Mitigation | None:
    """None if the run is missing or damaged, which costs only a recomputation."""
    with suppress(InputError), reading("A cached run"):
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
    if task.method.name == COMPARISON:
        return run_comparison(audit, progress)
    if (result := cached_run(audit, task)) is None:
        result = run_mitigation(audit, task.method, progress)
        store_run(result, task)
    return result
