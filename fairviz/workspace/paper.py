"""The paper's §6 from a small config file: train each model, then sweep every method over α and β."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, within
from fairviz.fairness.settings import PAPER_BETAS
from fairviz.io.loading import load_dataset
from fairviz.io.readers.choices import Choices
from fairviz.methods.registry import all_options, methods
from fairviz.training.training import Recipe
from fairviz.workspace.models import trained_dataset
from fairviz.workspace.request import Request
from fairviz.workspace.sweep import PAPER_SHARES, plan, results_table, run_all
from fairviz.workspace.workspace import Workspace

SHIPPED_RESULTS = Path(__file__).with_name("paper_results.csv")


@dataclass(frozen=True, kw_only=True)
class Experiment:
    datasets: tuple[str, ...]
    models: tuple[str, ...] = ("cke", "kgat", "pgpr", "lightgcn")
    methods: tuple[str, ...] = ("flow", "boost", "boost-flow", "gs", "er", "mc", "hb")
    similar_shares: tuple[float, ...] = PAPER_SHARES
    betas: tuple[float, ...] = PAPER_BETAS
    lambdas: tuple[float, ...] = (0.25, 1.0, 4.0)
    max_score_loss: float = 0.04
    epochs: int | None = None
    seed: int = 0

    def requests(self, device: str) -> list[Request]:
        return [
            Request().but(similar_share=s, beta=b, device=device, seed=self.seed)
            for s in self.similar_shares
            for b in self.betas
        ]

    def recipes(self, device: str) -> list[Recipe]:
        return [Recipe(model=model, seed=self.seed, epochs=self.epochs, device=device) for model in self.models]


def read_experiment(path: Path) -> Experiment:
    try:
        config = tomllib.loads(path.read_text("utf-8-sig"))
        for key in ("datasets", "models", "methods", "similar_shares", "betas", "lambdas"):
            if key in config:
                if not isinstance(config[key], list) or not config[key]:
                    raise ValueError(f"{key} must be a list that is not empty")
                config[key] = tuple(config[key])
        experiment = Experiment(**config)
        # Everything is checked now, not after the first hour of training.
        experiment.recipes("cpu")
        plan(experiment.requests("cpu"), experiment.methods, experiment.lambdas)
        all_options()["max_score_loss"].read(experiment.max_score_loss)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}. docs/experiment.md describes the file.") from error
    return experiment


def run_experiment(
    experiment: Experiment, data_folder: Path, out: Path, device: str, scheduler: str | None, progress: Progress
) -> Iterator[pd.DataFrame]:
    """The table so far, after each model. Models are kept under `out`, and runs in the cache."""
    logs = [load_dataset(data_folder / name, {}, Choices()) for name in experiment.datasets]
    tables = []
    for log in logs:
        for recipe in experiment.recipes(device):
            report = within(progress, f"{log.name}, {recipe.model}")
            dataset, training = trained_dataset(log, recipe, out / "models", report)
            table = _sweep_model(experiment, dataset, device, scheduler, report)
            ndcg = training["accuracy"] and training["accuracy"]["ndcg"]
            tables.append(pd.DataFrame({"dataset": log.name, "model": recipe.model, "ndcg_before": ndcg, **table}))
            yield pd.concat(tables, ignore_index=True)


def _sweep_model(
    experiment: Experiment, dataset: Dataset, device: str, scheduler: str | None, progress: Progress
) -> pd.DataFrame:
    workspace = Workspace(dataset)
    grid = experiment.requests(device)
    # HB is ER followed by GS, so it takes ER's λ.
    tuned_as = {name: "er" if name == "hb" else name for name in experiment.methods}
    tuned = sorted({name for name in tuned_as.values() if "lam" in methods()[name].options()})
    middle = grid[len(grid) // 2].but(beta=max(experiment.betas))
    results = run_all(workspace, plan([middle], tuned, experiment.lambdas), progress, scheduler)
    lambdas = dict.fromkeys(methods(), min(experiment.lambdas))
    for result in results:
        if result.score_loss is not None and result.score_loss <= experiment.max_score_loss:
            lambdas[result.method] = max(lambdas[result.method], result.lam or 0)
    runs = [run for name in tuned_as for run in plan(grid, [name], [lambdas[tuned_as[name]]])]
    table = results_table(run_all(workspace, runs, progress, scheduler))
    table.insert(0, "similar_share", [run.settings.similar_share for run in runs])
    return table.drop(columns="lipschitz").assign(version=[run.maker.version for run in runs])


def outdated_methods(results: pd.DataFrame) -> list[str]:
    """The labels of the methods whose results have changed since these rows were made."""
    made_by = results.groupby("method")["version"].min()
    return [method.label for name, method in methods().items() if made_by.get(name, method.version) < method.version]


def accuracy_loss_table(results: pd.DataFrame) -> pd.DataFrame:
    """The counterpart of the paper's Table 2: losses in percent, with a column for each share and β."""
    keys = ["dataset", "model", "method", "similar_share", "beta"]
    long = results.melt(keys, ["ndcg_loss", "precision_loss", "recall_loss"], "measure").astype({"value": float})
    wide = long.pivot_table("value", ["dataset", "model", "measure", "method"], ["similar_share", "beta"]) * 100
    wide.columns = [f"{share:.1%} of pairs, β {beta:g}" for share, beta in wide.columns]
    return wide.round(2).reset_index()
