"""Finished fixes, on disk, so that no two commands, visitors or sweeps do the same work twice."""

import hashlib
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import PACKAGE, cache_folder, trim_folder, write_files
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.settings import Settings
from fairviz.io.readers.sources import reading
from fairviz.methods.method import Method
from fairviz.methods.result import Mitigation
from fairviz.methods.run import check_request, run_mitigation
from fairviz.workspace.on_dask import run_on_dask
from fairviz.workspace.packing import open_run, pack_run, restore_run
from fairviz.workspace.request import Request

RUNS_KEPT = 1000
_ENGINE = ("core", "fairness", "training", "serving", "methods", "simulation")
_QUOTATION = re.compile(r"(?<!\w)['“]")


@kept(2)
def cached_fix(audit: Audit, method: Method, progress: Progress = silent) -> Mitigation:
    if (result := read_fix(audit, method)) is None:
        store_fix(audit, result := run_mitigation(audit, method, progress))
    return result


def read_fix(audit: Audit, method: Method) -> Mitigation | None:
    """None if it is missing or damaged, which costs only a recomputation."""
    check_request(audit, method)
    with suppress(OSError, TypeError, InputError), reading("A cached run"):
        return restore_run(audit, method, *open_run(_path(audit, method).read_bytes()))
    return None


def store_fix(audit: Audit, result: Mitigation) -> None:
    """The cache outlives uploads, so it holds row numbers alone: no options, and no note that may quote the data."""
    is_ours = type(result.maker).__module__.startswith("fairviz.")
    if any(not is_ours or _QUOTATION.search(note) for note in result.notes):
        return
    with suppress(OSError, TypeError, InputError):  # A full or read-only disk must not cost the result.
        path = _path(audit, result.maker)
        write_files({path: pack_run(result)})
        trim_folder(path.parent, keep=RUNS_KEPT)


def _path(audit: Audit, method: Method) -> Path:
    return path_for("runs", audit, method)


def path_for(folder: str, audit: Audit, method: Method | None, *more: object) -> Path:
    """Raises OSError or TypeError for a method whose source cannot be read, as that may have changed."""
    data, maker = audit.dataset.whole, tuple[object, ...]()
    if method is not None:
        maker = Request.of(audit.settings, method), method.version, Path(inspect.getfile(type(method))).read_bytes()
    key = audit.settings, maker, data.fingerprint, data.details_hash, code_version(), more
    return cache_folder(folder) / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def fixes_on_dask(
    dataset: Dataset, audits: Mapping[Request, Audit], scheduler: str, progress: Progress
) -> Iterator[tuple[Request, Mitigation]]:
    tasks = {}
    for request, audit in audits.items():
        if (result := read_fix(audit, request.maker)) is None:
            tasks[request] = replace(audit.settings, device=request.settings.device), request.maker
        else:
            yield request, result
    for request, packed in run_on_dask(_packed_fix, dataset, tasks, scheduler, progress):
        store_fix(audits[request], result := restore_run(audits[request], request.maker, *open_run(packed)))
        yield request, result


def _packed_fix(dataset: Dataset, settings: Settings, method: Method) -> bytes:
    return pack_run(run_mitigation(run_audit(dataset, settings), method))


@cache
def code_version() -> str:
    """A hash of the code that a run depends on."""
    files = (file for part in _ENGINE for file in (PACKAGE / part).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
