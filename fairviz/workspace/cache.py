"""Finished fixes, on disk, so that no two commands, visitors or sweeps do the same work twice."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from fairviz.core.dataset import Dataset
from fairviz.core.disk_cache import DiskCache
from fairviz.core.files import PACKAGE
from fairviz.core.memo import kept
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.run import check_request, run_mitigation
from fairviz.workspace.on_dask import run_on_dask
from fairviz.workspace.packing import open_run, pack_run, packed_fix, restore_run
from fairviz.workspace.request import Request
from fairviz.workspace.side_process import SIDE_PROCESS

FIXES = DiskCache("runs", 1000)
_ENGINE = ("core", "fairness", "training", "serving", "methods", "simulation")


@kept(2)
def cached_fix(audit: Audit, method: Method, progress: Progress = silent) -> Mitigation:
    result = read_fix(audit, method)
    if result is None:
        result = SIDE_PROCESS.fix(audit, method, progress) or run_mitigation(audit, method, progress)
        store_fix(audit, result)
    return result


def read_fix(audit: Audit, method: Method) -> Mitigation | None:
    check_request(audit, method)
    return FIXES.read(key_of(audit, method), lambda packed: restore_run(audit, method, *open_run(packed)))


def store_fix(audit: Audit, result: Mitigation) -> None:
    """The cache outlives uploads, so it holds row numbers alone: no options, and no note that quotes the data."""
    if not result.outcome.quotes_data:
        FIXES.write(key_of(audit, result.maker), pack_run(result))


def key_of(audit: Audit, method: Method | None, *more: object) -> str | None:
    """The request, the data and the code. None for a method whose source cannot be read, as that may have changed."""
    data = audit.dataset.whole
    maker = tuple[object, ...]()
    if method is not None:
        try:
            maker = Request.of(audit.settings, method), method.version, Path(inspect.getfile(type(method))).read_bytes()
        except (OSError, TypeError):
            return None
    key = audit.settings, maker, data.fingerprint, data.details_hash, code_version(), more
    return f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def fixes_on_dask(
    dataset: Dataset, audits: Mapping[Request, Audit], scheduler: str, progress: Progress
) -> Iterator[tuple[Request, Mitigation]]:
    tasks = {}
    for request, audit in audits.items():
        result = read_fix(audit, request.maker)
        if result is None:
            tasks[request] = replace(audit.settings, device=request.settings.device), request.maker
        else:
            yield request, result
    for request, packed in run_on_dask(packed_fix, dataset, tasks, scheduler, progress):
        result = restore_run(audits[request], request.maker, *open_run(packed))
        store_fix(audits[request], result)
        yield request, result


@cache
def code_version() -> str:
    """A hash of the code that a run depends on."""
    files = (file for part in _ENGINE for file in (PACKAGE / part).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
