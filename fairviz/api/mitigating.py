"""Making lists fairer."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from fairviz.api.opening import Data, analysis_of, for_change
from fairviz.core.compute.device import choose_device
from fairviz.core.progress import Progress, silent
from fairviz.fairness.audit import run_audit
from fairviz.fairness.named_pairs import NamedPairs, as_text
from fairviz.fairness.settings import Settings
from fairviz.methods.registry import able_methods, configure, unused_options
from fairviz.methods.result import Mitigation
from fairviz.methods.run import run_mitigation
from fairviz.serving.batch import Served, serve_all
from fairviz.serving.table import BoostSource
from fairviz.workspace.sweep import LAMBDAS, paper_grid, plan_tasks, sweep_table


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
    rank_weight: str | None = None,
    likeness: str | None = None,
    across: str | None = None,
    audience: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> Mitigation:
    """Make the lists fairer. The settings are those of `audit`; `options` are the method's further ones."""
    options |= {"lam": lam, "strict": strict, "max_score_loss": max_score_loss}
    options |= {"pairs": None if pairs is None else as_text(pairs)}
    options |= {"allow_hiding": allow_hiding, "preset": preset, "seed": seed}
    maker, settings = (configure(method, options), Settings.among(locals()))
    before = run_audit(*for_change(data, settings), progress)
    return run_mitigation(before, maker, progress, unused_options(maker, options))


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
    rank_weight: str | None = None,
    likeness: str | None = None,
    across: str | None = None,
    audience: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """Every method over λ, one row a run; `on_run` gets each row's result. Finished runs are cached on disk."""
    dataset, settings = for_change(data, Settings.among(locals()))
    options |= {"allow_hiding": allow_hiding, "seed": seed}
    every = paper_grid(settings) if grid else [settings]
    tasks = plan_tasks(every, methods or able_methods(every[0], dataset.rules, options), lambdas, options)
    results, table = sweep_table(dataset, tasks, progress, scheduler)
    for result in results:
        on_run(result)
    return table


def apply(
    data: Data, boosts: BoostSource, *, k: int | None = None, device: str = "auto", progress: Progress = silent
) -> Served:
    """Lists for any users, from the model's scores and a table of boosts. `k` defaults to that of the fit."""
    return serve_all(analysis_of(data).dataset, boosts, k, choose_device(device), progress)
