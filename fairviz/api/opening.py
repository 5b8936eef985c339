"""Opening and saving data, and what any argument that stands for data means."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.fairness.audit import Audit
from fairviz.fairness.comparing.result import Comparison
from fairviz.fairness.settings import Settings
from fairviz.io.loading import load_dataset
from fairviz.io.readers.choices import Choices
from fairviz.methods.result import Mitigation
from fairviz.workspace.saved import SUFFIX, Analysis, read_analysis, write_analysis

PathLike = str | os.PathLike[str]
Data = Dataset | Analysis | PathLike
Run = Mitigation | Comparison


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
    return open_data(source, roles, Choices({}, columns or {}, where or {}, encoding, decimal)).dataset


def open_data(source: PathLike | None, roles: Mapping[str, Any], choices: Choices) -> Analysis:
    if source is None or not os.fspath(source).endswith(SUFFIX):
        return Analysis(load_dataset(source, roles, choices))
    if roles:
        raise InputError(f"A saved analysis is complete, so {source} cannot be combined with other files.")
    return open_analysis(source)


def analysis_of(subject: Data | Audit | Run, more_runs: Sequence[Mitigation] = ()) -> Analysis:
    if isinstance(subject, Comparison):
        return analysis_of(subject.as_analysis(), more_runs)
    if isinstance(subject, Mitigation):
        return analysis_of(subject.before, (subject, *more_runs))
    if isinstance(subject, Audit):
        return Analysis(subject.dataset, subject.settings, tuple(more_runs))
    if not isinstance(subject, Analysis):
        subject = Analysis(subject) if isinstance(subject, Dataset) else open_data(subject, {}, Choices())
    return replace(subject, runs=(*subject.runs, *more_runs))


def for_change(data: Data, settings: Settings) -> tuple[Dataset, Settings]:
    if settings.recommended_only:
        raise InputError("recommended_only is for audits alone: a change of lists would change the pairs counted.")
    analysis = analysis_of(data)
    return analysis.dataset, settings.over(analysis.settings)


def save_analysis(subject: Data | Audit | Run, path: PathLike, *, runs: Sequence[Run] = ()) -> None:
    """Write the data, the settings and any runs or compared models to one `.fairviz` file."""
    stored = [run.as_run() if isinstance(run, Comparison) else run for run in runs]
    write_analysis(analysis_of(subject, stored), Path(path))


def open_analysis(path: PathLike) -> Analysis:
    return read_analysis(Path(path))
