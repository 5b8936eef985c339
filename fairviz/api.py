"""The Python API. `fairviz/__init__.py` exports it, and nothing else in the package is public."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from fairviz.auditing.audit import Audit, run_audit
from fairviz.auditing.measuring import measure_dataset
from fairviz.auditing.settings import Settings
from fairviz.base.errors import InputError
from fairviz.base.files import atomic_path
from fairviz.base.progress import Progress, silent
from fairviz.data.dataset import Dataset
from fairviz.data.intake.choices import Choices
from fairviz.data.loading import load_dataset
from fairviz.experiments.saved import SUFFIX, Analysis, read_analysis, write_analysis
from fairviz.experiments.sweep import LAMBDAS, plan_tasks, sweep_table
from fairviz.metrics.exposure import Measures, exposure_measures
from fairviz.mitigation.problem import Options
from fairviz.mitigation.result import Mitigation
from fairviz.mitigation.run import run_comparison, run_mitigation
from fairviz.recommenders.training import Recipe, Training, train_model

PathLike = str | os.PathLike[str]
Data = Dataset | PathLike


def load(
    source: PathLike | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    **roles: Any,
) -> Dataset:
    """Open a sample, a folder, a zip or a saved analysis, and any tables given by role.

    A role's value is a path, a DataFrame, an array, a tensor or a sparse matrix: `load(item_embeddings=V,
    user_embeddings=U, item_ids=ids, train=log)`. `docs/data.md` lists the roles and the other options.
    """
    roles = {role: value for role, value in roles.items() if value is not None}
    if source is not None and os.fspath(source).endswith(SUFFIX) and not roles:
        return open_analysis(source).dataset
    return load_dataset(source, roles, Choices({}, columns or {}, where or {}, encoding, decimal))


def _dataset(data: Data) -> Dataset:
    return data if isinstance(data, Dataset) else load(data)


def audit(data: Data, *, progress: Progress = silent, **settings: Any) -> Audit:
    """Count the look-alike pairs that get unequal reach.

    The settings are `alpha` or `similar_share`, `beta` or `lipschitz`, `k`, `recommended_only` and `device`.
    """
    return run_audit(_dataset(data), Settings(**settings), progress)


def _audit_for_change(data: Data, settings: Mapping[str, Any], progress: Progress) -> Audit:
    if settings.get("recommended_only"):
        raise InputError("recommended_only is for audits alone: a change of lists would change the pairs counted.")
    return audit(data, progress=progress, **settings)


def mitigate(
    data: Data,
    method: str = "flow",
    *,
    lam: float | None = None,
    strict: bool = False,
    max_score_loss: float | None = None,
    allow_hiding: bool = False,
    preset: str = "live",
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> Mitigation:
    """Make the lists fairer with 'flow', 'gs', 'er', 'mc' or 'hb'. The settings are those of `audit`."""
    options = Options(
        lam=lam, strict=strict, max_score_loss=max_score_loss, allow_hiding=allow_hiding, preset=preset, seed=seed
    )
    return run_mitigation(_audit_for_change(data, settings, progress), method, options, progress)


def compare(data: Data, *, progress: Progress = silent, **settings: Any) -> Mitigation:
    """Set the data's lists (before) against its `new_recommendations` (after)."""
    return run_comparison(_audit_for_change(data, settings, progress), progress)


def measures(data: Data | Audit, **settings: Any) -> Measures:
    """The nine exposure measures, of a data set or of an audit's lists such as `result.after`.

    VoCD counts all pairs at β = 0, unless a data set comes with a setting for α or β.
    """
    if not isinstance(data, Audit):
        return measure_dataset(_dataset(data), Settings(**settings))
    if settings:
        raise InputError("An audit's lists are measured as they are, so it takes no settings.")
    return exposure_measures(data.exposure.lists, data.n_items)


def sweep(
    data: Data,
    methods: Sequence[str] | None = None,
    *,
    lambdas: Sequence[float] = LAMBDAS,
    allow_hiding: bool = False,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> pd.DataFrame:
    """Every method over λ, one row a run. Finished runs are cached on disk."""
    before = _audit_for_change(data, settings, progress)
    tasks = plan_tasks([Settings(**settings)], methods, lambdas, Options(allow_hiding=allow_hiding, seed=seed))
    return sweep_table(before.dataset, tasks, progress, scheduler)[1]


def train(data: Data, model: str = "lightgcn", *, progress: Progress = silent, **recipe: Any) -> Training:
    """Learn embeddings with 'bpr', 'lightgcn', 'cke' or 'kgat'.

    The options are `seed`, `epochs`, `split` ('random' or 'time'), `min_rating`, `core` and `device`.
    """
    return train_model(_dataset(data), Recipe(model=model, **recipe), progress)


def report(result: Audit | Mitigation, path: PathLike) -> None:
    """Write a self-contained HTML report."""
    from fairviz.reporting.report import render_report

    page = render_report(result) if isinstance(result, Audit) else render_report(result.before, result)
    with atomic_path(Path(path)) as draft:
        draft.write_text(page, "utf-8")


def _analysis(subject: Data | Audit | Mitigation, more_runs: Sequence[Mitigation] = ()) -> Analysis:
    if isinstance(subject, Mitigation):
        return Analysis(subject.before.dataset, subject.before.settings, (subject, *more_runs))
    if isinstance(subject, Audit):
        return Analysis(subject.dataset, subject.settings, tuple(more_runs))
    return Analysis(_dataset(subject), runs=tuple(more_runs))


def save_analysis(subject: Data | Audit | Mitigation, path: PathLike, *, runs: Sequence[Mitigation] = ()) -> None:
    """Write the data, the settings and any runs to one `.fairviz` file."""
    write_analysis(_analysis(subject, runs), Path(path))


def open_analysis(path: PathLike) -> Analysis:
    return read_analysis(Path(path))


def serve(subject: Data | Audit | Mitigation = "movies", *, port: int = 8501, browser: bool = True) -> None:
    """Open the dashboard, until interrupted. It runs in a process of its own, so a notebook can call this."""
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        write_analysis(_analysis(subject), path := Path(folder) / f"analysis{SUFFIX}")
        flags = ["--port", str(port), *([] if browser else ["--no-browser"])]
        subprocess.run([sys.executable, "-m", "fairviz", "serve", str(path), *flags], check=True)
