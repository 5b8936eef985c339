"""A run as bytes: an npz of plain arrays. Figures are not stored, but recounted from the lists."""

import io
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairviz.core.arrays import Array
from fairviz.core.compute.device import explain_full_device
from fairviz.core.dataset import Dataset
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.changes.change import Change
from fairviz.fairness.settings import Settings
from fairviz.io.readers.files.formats import read_arrays
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation, evaluate
from fairviz.methods.outcome import Outcome, checked
from fairviz.methods.run import run_mitigation
from fairviz.methods.served import split


def pack_run(result: Change, **more_details: Any) -> bytes:
    outcome = result.outcome if isinstance(result, Mitigation) else Outcome(result.after.lists)
    details = {"lambda": result.lam, "seconds": result.seconds, "notes": result.notes, **more_details}
    details |= {"curve": outcome.curve, "extras": outcome.extras, "quotes_data": outcome.quotes_data}
    text = json.dumps(details)
    parts = {name: getattr(outcome, name) for name in ("lists", "blocking_items", "swaps", "boosts")}
    arrays = {name: array for name, array in parts.items() if array is not None}
    stream = io.BytesIO()
    np.savez_compressed(stream, allow_pickle=False, details=np.frombuffer(text.encode(), np.uint8), **arrays)
    return stream.getvalue()


def packed_fix(dataset: Dataset, settings: Settings, method: Method, progress: Progress = silent) -> bytes:
    """What another process does for a fix."""
    return pack_run(run_mitigation(run_audit(dataset, settings), method, progress))


def open_run(data: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays = dict(read_arrays("A stored run", data))
    # Before 2.2, numpy took this argument for one more array.
    arrays.pop("allow_pickle", None)
    return json.loads(arrays.pop("details").tobytes()), arrays


def restore_run(before: Audit, method: Method, details: Mapping[str, Any], arrays: Mapping[str, Array]) -> Mitigation:
    notes = details["notes"]
    lam = details["lambda"]
    seconds = float(details["seconds"])
    if not isinstance(notes, list) or not math.isfinite(seconds + (lam or 0)):
        raise ValueError("a run's details are damaged")
    curve = tuple({str(name): float(value) for name, value in point.items()} for point in details["curve"])
    outcome = Outcome(
        notes=tuple(map(str, notes)),
        extras=details.get("extras", {}),
        curve=curve,
        quotes_data=bool(details.get("quotes_data", True)),
        **arrays,
    )
    with explain_full_device(before.settings.device):
        fitted = None
        if method.held_out_share:
            fitted, before = split(before, method.held_out_share)
        problem = method.problem_in(before)
        outcome = checked(outcome, problem, f"The stored run of {method.label}", served=bool(method.held_out_share))
        return replace(evaluate(before, method, outcome, lam, seconds), fitted=fitted)
