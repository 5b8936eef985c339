"""Many runs over methods, λ, α and β. Finished runs are cached, so an interrupted sweep resumes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fairviz.core.dataset import Dataset
from fairviz.core.progress import Progress, Step, silent, within
from fairviz.fairness.settings import PAPER_BETAS, Settings
from fairviz.methods.registry import configure
from fairviz.methods.result import HARM_KEYS, Mitigation
from fairviz.workspace.fronts import pareto_front
from fairviz.workspace.on_dask import run_on_dask
from fairviz.workspace.runs import Task, run_task

LAMBDAS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
PAPER_SHARES = (0.001, 0.005, 0.01)


def paper_grid(settings: Settings) -> list[Settings]:
    """The same settings at the paper's three α and three β."""
    base = replace(settings, alpha=None, lipschitz=None)
    return [replace(base, similar_share=share, beta=beta) for share in PAPER_SHARES for beta in PAPER_BETAS]


def plan_tasks(
    all_settings: Iterable[Settings], names: Sequence[str], lambdas: Sequence[float], options: Mapping[str, Any]
) -> list[Task]:
    """λ nearest to 1 comes first, so that a plot takes shape early."""
    tasks = []
    for settings in all_settings:
        for lam in sorted(lambdas, key=lambda lam: abs(math.log(lam)) if lam > 0 else math.inf):
            tasks += [Task(settings, configure(name, {**options, "lam": lam})) for name in names]
    return list(dict.fromkeys(tasks))


def run_sweep(
    dataset: Dataset, tasks: Sequence[Task], progress: Progress = silent, scheduler: str | None = None
) -> Iterator[tuple[Task, Mitigation]]:
    """Results as they arrive: in order in this process, in any order from a Dask scheduler."""
    if scheduler is not None:
        yield from run_on_dask(dataset, tasks, scheduler, progress)
        return
    for done, task in enumerate(tasks):
        report = within(progress, f"Run {done + 1} of {len(tasks)}, {task.method.label}", done / len(tasks))
        report(Step("Starting", 0))
        yield task, run_task(dataset, task, report)


def results_table(results: Sequence[Mitigation]) -> pd.DataFrame:
    """One tidy row a run. `pareto` compares runs with the same α and β."""
    groups: dict[Settings, list[Mitigation]] = {}
    for result in results:
        groups.setdefault(result.before.settings, []).append(result)
    front = [result for group in groups.values() for result in pareto_front(group)]
    return pd.DataFrame([_row(result) | {"pareto": result in front} | _harm_columns(result) for result in results])


def sweep_table(
    dataset: Dataset, tasks: Sequence[Task], progress: Progress = silent, scheduler: str | None = None
) -> tuple[list[Mitigation], pd.DataFrame]:
    """Every result, and their table, in the order of the tasks."""
    finished = dict(run_sweep(dataset, tasks, progress, scheduler))
    results = [finished[task] for task in tasks]
    return results, results_table(results)


def _row(result: Mitigation) -> dict[str, object]:
    before, after, loss = result.before, result.after, result.accuracy_loss
    low, high = result.ndcg_loss_interval or (None, None)
    return {
        "method": result.method,
        "lambda": result.lam,
        "alpha": before.alpha,
        "beta": before.beta,
        "lipschitz": before.lipschitz,
        "k": before.k,
        "similar_pairs": before.similar_pairs,
        "bias_before": before.bias,
        "bias_after": after.bias,
        "bias_reduction": result.bias_reduction,
        "items_hidden": result.items_hidden,
        "score_loss": result.score_loss,
        "ndcg_loss": loss and loss.ndcg,
        "ndcg_loss_low": low,
        "ndcg_loss_high": high,
        "precision_loss": loss and loss.precision,
        "recall_loss": loss and loss.recall,
        "trade_off": result.trade_off,
        "gini_before": before.exposure.gini,
        "gini_after": after.exposure.gini,
        "seconds": result.seconds,
    }


def _harm_columns(result: Mitigation) -> dict[str, object]:
    before, after = result.before, result.after
    return {
        "chance_bias": before.chance_bias,
        "shortfall_before": before.shortfall,
        "shortfall_after": after.shortfall,
        **{key: getattr(result, key) for key in HARM_KEYS},
        "focus": getattr(result.maker, "focus", None),
        "worst_off_loss": result.worst_off_loss,
    }
