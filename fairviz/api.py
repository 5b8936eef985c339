"""The Python API. `fairviz/__init__.py` exports it, and nothing else in the package is public."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairviz.auditing.audit import Audit, run_audit
from fairviz.auditing.measuring import measure_dataset
from fairviz.auditing.named_pairs import NamedPairs, as_text
from fairviz.auditing.settings import Settings
from fairviz.base.errors import InputError
from fairviz.base.files import atomic_path
from fairviz.base.progress import Progress, silent
from fairviz.data.dataset import Dataset
from fairviz.data.intake.choices import Choices
from fairviz.data.loading import load_dataset
from fairviz.experiments.saved import SUFFIX, Analysis, read_analysis, write_analysis
from fairviz.experiments.sweep import LAMBDAS, paper_grid, plan_tasks, sweep_table
from fairviz.metrics.exposure import Measures, exposure_measures
from fairviz.mitigation.registry import configure, unused_options
from fairviz.mitigation.result import Mitigation
from fairviz.mitigation.run import run_comparison, run_mitigation
from fairviz.recommenders.training import Recipe, Training, train_model

PathLike = str | os.PathLike[str]
Data = Dataset | Analysis | PathLike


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


def _analysis(subject: Data | Audit | Mitigation, more_runs: Sequence[Mitigation] = ()) -> Analysis:
    if isinstance(subject, Mitigation):
        return _analysis(subject.before, (subject, *more_runs))
    if isinstance(subject, Audit):
        return Analysis(subject.dataset, subject.settings, tuple(more_runs))
    if not isinstance(subject, Analysis):
        subject = Analysis(subject) if isinstance(subject, Dataset) else open_data(subject, {}, Choices())
    return replace(subject, runs=(*subject.runs, *more_runs))


def _for_change(data: Data, settings: Settings) -> tuple[Dataset, Settings]:
    if settings.recommended_only:
        raise InputError("recommended_only is for audits alone: a change of lists would change the pairs counted.")
    analysis = _analysis(data)
    return analysis.dataset, settings.over(analysis.settings)


def audit(
    data: Data,
    *,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    recommended_only: bool | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Audit:
    """Count the look-alike pairs that get unequal reach. A saved analysis supplies the settings that are not given."""
    analysis = _analysis(data)
    shown_only = analysis.settings.recommended_only if recommended_only is None else recommended_only
    settings = Settings(alpha, similar_share, beta, lipschitz, k, device, shown_only)
    return run_audit(analysis.dataset, settings.over(analysis.settings), progress)


def mitigate(
    data: Data,
    method: str = "flow",
    *,
    lam: float | None = None,
    strict: bool = False,
    max_score_loss: float | None = None,
    pairs: NamedPairs | None = None,
    allow_hiding: bool = False,
    preset: str = "live",
    seed: int = 0,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    recommended_only: bool | None = None,
    device: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> Mitigation:
    """Make the lists fairer. The settings are those of `audit`; `options` are the method's further ones."""
    options |= {"lam": lam, "strict": strict, "max_score_loss": max_score_loss}
    options |= {"pairs": None if pairs is None else as_text(pairs)}
    options |= {"allow_hiding": allow_hiding, "preset": preset, "seed": seed}
    maker, settings = (
        configure(method, options),
        Settings(alpha, similar_share, beta, lipschitz, k, device, bool(recommended_only)),
    )
    before = run_audit(*_for_change(data, settings), progress)
    return run_mitigation(before, maker, progress, unused_options(maker, options))


def compare(
    data: Data,
    *,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    recommended_only: bool | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Mitigation:
    """Set the data's lists (before) against its `new_recommendations` (after)."""
    settings = Settings(alpha, similar_share, beta, lipschitz, k, device, bool(recommended_only))
    return run_comparison(run_audit(*_for_change(data, settings), progress), progress)


def measures(
    data: Data | Audit,
    *,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    recommended_only: bool | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Measures:
    """The nine exposure measures, of a data set or of an audit's lists such as `result.after`.

    VoCD counts all pairs at β = 0, unless a data set comes with a setting for α or β.
    """
    settings, analysis = (
        Settings(alpha, similar_share, beta, lipschitz, k, device, bool(recommended_only)),
        _analysis(data),
    )
    if not isinstance(data, Audit):
        return measure_dataset(analysis.dataset, settings.over(Settings(k=analysis.settings.k)), progress)
    if settings != Settings():
        raise InputError("An audit's lists are measured as they are, so it takes no settings.")
    return exposure_measures(data.exposure.lists, data.n_items)


def sweep(
    data: Data,
    methods: Sequence[str] | None = None,
    *,
    lambdas: Sequence[float] = LAMBDAS,
    grid: bool = False,
    allow_hiding: bool = False,
    seed: int = 0,
    scheduler: str | None = None,
    on_run: Callable[[Mitigation], object] = lambda result: None,
    alpha: float | None = None,
    similar_share: float | None = None,
    beta: float | None = None,
    lipschitz: float | None = None,
    k: int | None = None,
    recommended_only: bool | None = None,
    device: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """Every method over λ, one row a run; `on_run` gets each row's result. Finished runs are cached on disk."""
    dataset, settings = _for_change(
        data, Settings(alpha, similar_share, beta, lipschitz, k, device, bool(recommended_only))
    )
    options |= {"allow_hiding": allow_hiding, "seed": seed}
    tasks = plan_tasks(paper_grid(settings) if grid else [settings], methods, lambdas, options)
    results, table = sweep_table(dataset, tasks, progress, scheduler)
    for result in results:
        on_run(result)
    return table


def train(
    data: Data,
    model: str = "lightgcn",
    *,
    seed: int = 0,
    epochs: int | None = None,
    split: str = "random",
    min_rating: float | None = None,
    core: int = 1,
    date_order: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Training:
    """Learn embeddings with 'bpr', 'lightgcn', 'cke' or 'kgat'. `split` is 'random' or 'time'."""
    recipe = Recipe(
        model=model,
        seed=seed,
        epochs=epochs,
        split=split,
        min_rating=min_rating,
        core=core,
        date_order=date_order,
        device=device,
    )
    return train_model(_analysis(data).dataset, recipe, progress)


def report(result: Audit | Mitigation, path: PathLike, *, runs: Sequence[Mitigation] = ()) -> None:
    """Write a self-contained HTML report. More `runs` join its trade-off plot."""
    from fairviz.reporting.report import render_report

    page = (
        render_report(result, None, runs) if isinstance(result, Audit) else render_report(result.before, result, runs)
    )
    with atomic_path(Path(path)) as draft:
        draft.write_text(page, "utf-8")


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
