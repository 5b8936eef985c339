"""The Python API. `settings` are the fields of `Settings`, such as `alpha` and `beta`, and the methods' options."""

import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

import pandas as pd

from fairviz.core.compute.device import choose_device
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import write_files
from fairviz.core.progress import Progress, silent
from fairviz.core.schema import ITEMS, TRAIN
from fairviz.fairness.audit import Audit
from fairviz.fairness.causes.explanation import Explanation
from fairviz.fairness.changes.change import Change
from fairviz.fairness.changes.named_pairs import NamedPairs, as_text
from fairviz.fairness.comparing.comparison import Comparison
from fairviz.fairness.comparing.entrants import labels_of, named, run_as_model
from fairviz.fairness.gating.gate import GATE, Gate, Ruling
from fairviz.fairness.grouping.groups import Groups
from fairviz.fairness.logs.arms import Arms
from fairviz.fairness.logs.planning import Plan
from fairviz.fairness.logs.timeline import Timeline
from fairviz.fairness.measuring import measure_lists
from fairviz.fairness.metrics.exposure import Measures
from fairviz.fairness.settings import LOG, RIVALS, SETTINGS
from fairviz.fairness.similarity.content import content_vectors
from fairviz.fairness.similarity.ladder import Alike
from fairviz.io.loading import load_dataset, load_datasets
from fairviz.io.readers.choices import Choices
from fairviz.methods.mitigation import Mitigation
from fairviz.serving.batch import Served
from fairviz.serving.effect import apply_boosts
from fairviz.serving.table import BoostSource
from fairviz.simulation.scenario import SCENARIO, Scenario
from fairviz.simulation.simulation import Simulation
from fairviz.training.training import Recipe, Training, train_model
from fairviz.workspace import exploring
from fairviz.workspace.request import NO_FIX, Request
from fairviz.workspace.saved import SUFFIX, pack_analysis, read_analysis, require_saved_name
from fairviz.workspace.sweep import LAMBDAS, results_table, run_sweep
from fairviz.workspace.workspace import Workspace, as_change

PathLike = str | os.PathLike[str]
Data = Dataset | Workspace | PathLike
Result = Audit | Change | Comparison


def load(
    source: PathLike | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    encoding: str = Choices.encoding,
    decimal: str | None = None,
    **roles: Any,
) -> Dataset:
    """Open a sample, a folder, a zip or a saved analysis, and any tables given by role.

    A role's value is a path, a DataFrame, an array, a tensor or a sparse matrix: `load(item_embeddings=V,
    user_embeddings=U, item_ids=ids, train=log)`. `docs/data.md` lists the roles and the other options.
    """
    roles = {role: value for role, value in roles.items() if value is not None}
    return open_data(source, roles, Choices({}, columns or {}, where or {}, encoding, decimal)).dataset


def open_data(
    source: PathLike | None,
    roles: Mapping[str, Any],
    choices: Choices,
    *,
    alone: str | None = None,
    needs: Sequence[str] = (),
) -> Workspace:
    """`alone` is the role of a single file that does not show its own. With `needs`, other tables may be faulty."""
    if not _is_saved(source):
        return Workspace(load_dataset(source, roles, choices, alone=alone, needs=needs))
    if roles:
        raise InputError(f"A saved analysis is complete, so {source} cannot be combined with other files.")
    return read_analysis(Path(str(source)), choices)


def open_models(models: Sequence[tuple[PathLike | None, Mapping[str, Any]]], choices: Choices) -> list[Workspace]:
    """Each is a source with its roles. A choice need fit only one of them."""
    read = iter(load_datasets([model for model in models if not _is_saved(model[0])], choices))
    return [open_data(*model, choices) if _is_saved(model[0]) else Workspace(next(read)) for model in models]


def _is_saved(source: PathLike | None) -> bool:
    return source is not None and os.fspath(source).endswith(SUFFIX)


def open_analysis(path: PathLike) -> Workspace:
    """Its `dataset`, `runs` and `models`. Any function here takes it, with the settings that it was saved with."""
    return read_analysis(Path(path), Choices())


def save_analysis(subject: Data | Result, path: PathLike, *, runs: Sequence[Change] = ()) -> None:
    """Write the data, the settings and any runs or compared models to one `.fairviz` file."""
    require_saved_name(Path(path))
    workspace = _workspace(subject)
    write_files({Path(path): pack_analysis(replace(workspace, runs=(*workspace.runs, *runs)))})


def audit(data: Data, *, progress: Progress = silent, **settings: Any) -> Audit:
    """Count the look-alike pairs that get unequal reach."""
    workspace, request = _ask(data, settings)
    return workspace.audit(request, progress)


def explain(
    data: Data, item: object, *, against: object = None, progress: Progress = silent, **settings: Any
) -> Explanation:
    """Why an item is shown as much as it is, and what would change that. `item` is an id, or words of a title."""
    workspace, request = _ask(data, settings)
    return workspace.explain(request.but(item=str(item), against=None if against is None else str(against)), progress)


def alike(data: Data, *, progress: Progress = silent, **settings: Any) -> Alike:
    """Help in choosing α: a `ladder` of named pairs at rising distances, and the likely `duplicates`."""
    workspace, request = _ask(data, settings)
    return workspace.alike(request, progress)


def mitigate(
    data: Data,
    method: str | None = None,
    *,
    pairs: NamedPairs | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Mitigation:
    """Make the lists fairer: at a `lam`, within a `max_score_loss`, `strict`ly, or for some `pairs`."""
    workspace = _workspace(data)
    return workspace.fix(
        workspace.request(method=method, pairs=None if pairs is None else as_text(pairs), **settings), progress
    )


def sweep(
    data: Data,
    methods: Sequence[str] | None = None,
    *,
    lambdas: Sequence[float] = LAMBDAS,
    grid: bool = False,
    scheduler: str | None = None,
    on_run: Callable[[Mitigation], object] = lambda result: None,
    progress: Progress = silent,
    **settings: Any,
) -> pd.DataFrame:
    """Every method over λ, one row a run; `on_run` gets each row's result. `attrs["notes"]` says what was left out."""
    workspace = _workspace(data)
    results, notes = run_sweep(workspace, workspace.request(**settings), methods, lambdas, grid, scheduler, progress)
    for result in results:
        on_run(result)
    table = results_table(results)
    table.attrs["notes"] = notes
    return table


def simulate(data: Data, *, scheduler: str | None = None, progress: Progress = silent, **settings: Any) -> Simulation:
    """Play the feedback loop under each of the `policies`. Keywords are as the command's flags, such as `rounds`."""
    workspace = _workspace(data)
    scenario = Scenario().but({name: settings.pop(name, None) for name in SCENARIO})
    return deque(workspace.simulate(workspace.request(scenario=scenario, **settings), progress, scheduler), 1)[0]


def apply(
    data: Data, boosts: BoostSource, *, k: int | None = None, device: str = "auto", progress: Progress = silent
) -> Served:
    """Lists for any users, from the model's scores and a table of boosts. `k` defaults to that of the fit."""
    return apply_boosts(_workspace(data).dataset, boosts, k, choose_device(device), progress)


def groups(
    data: Data | Result,
    *,
    group_by: str | None = None,
    user_group_by: str | None = None,
    own: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Groups:
    """Reach and shortfall by a column of `items`, and accuracy by a column of `users`, 'activity' or 'taste'.

    Given the result of `mitigate` or `compare`, it has the figures both before and after. With `own`, as
    'brand=Acme', its `advantage` says whether that group is favoured.
    """
    if isinstance(data, Result):
        _require_none(settings)
        subject = data if isinstance(data, Audit) else as_change(data)
        return Workspace.of(subject).groups(Request().but(own=own).grouped(group_by, user_group_by), of=subject)
    workspace, request = _ask(data, settings)
    return workspace.groups(request.but(method=NO_FIX, own=own).grouped(group_by, user_group_by), progress)


def measures(data: Data | Audit, *, progress: Progress = silent, **settings: Any) -> Measures:
    """The exposure measures and, given `test`, the relevance-aware ones: of data, or of an audit's lists.

    VoCD counts all pairs at β = 0, unless α or β is given.
    """
    if isinstance(data, Audit):
        _require_none(settings)
        return measure_lists(data.reach, None, progress)
    workspace, request = _ask(data, settings)
    has_rule = any(settings.get(name) is not None for rivals in RIVALS for name in rivals)
    return workspace.measures(request.but(vocd=has_rule), progress)


@overload
def compare(data: Data, *, every: str, **settings: Any) -> Timeline: ...
@overload
def compare(data: Data, *, arms: str, **settings: Any) -> Arms: ...
@overload
def compare(
    data: Data | Change | Mapping[str, Data | Change], *others: Data | Change, **settings: Any
) -> Comparison: ...
def compare(
    data: Any,
    *others: Data | Change,
    likeness_of: str | None = None,
    every: str | None = None,
    arms: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Comparison | Timeline | Arms:
    """Set each model against the first, on the users that they share and under one model's likeness.

    A model is a data set, a saved analysis or a fix, and a mapping gives them names. One data set alone is set against
    its `new_recommendations`. With `every`, a log's last day, week or month is set against its earlier ones. With
    `arms`, a column of the log names the arms of a test. Data sets that have logs and no lists are such arms too.
    """
    if every is not None or arms is not None:
        has_other_model = others or likeness_of or isinstance(data, Mapping)
        if has_other_model:
            raise InputError("--every and --arms split one log, so they take no other model.")
        if every is not None and arms is not None:
            raise InputError("Give --every or --arms, not both.")
        workspace, request = _ask(data, settings)
        if arms is not None:
            return workspace.arms(request.but(arms=arms), progress=progress)
        return workspace.timeline(request.but(every=every), progress)
    is_mapping_misused = isinstance(data, Mapping) and (others or not data)
    if is_mapping_misused:
        raise InputError("Give the models either in one mapping, by name, or one after another.")
    given = [*data.values()] if isinstance(data, Mapping) else [data, *others]
    entrants = [each if isinstance(each, Change) else _workspace(each) for each in given]
    workspace, request = _ask(entrants[0], settings)
    models = None
    if isinstance(data, Mapping):
        models = named(zip(map(str, data), map(_model, entrants), strict=True))
    elif others:
        models = named(_each_model(entrants))
    if models and _are_logs(models, request):
        return workspace.arms(request, models, progress)
    result = workspace.compare(request.but(likeness_of=likeness_of), models, progress)
    result.draw(progress)
    return result


def _are_logs(models: Mapping[str, Dataset], request: Request) -> bool:
    if len(models) < 2 or not all(model.log for model in models.values()):
        return False
    return request.settings.reach == LOG or not all(model.has_lists for model in models.values())


def plan(
    data: Data,
    method: str | None = None,
    *,
    click_loss: float = Request.click_loss,
    progress: Progress = silent,
    **settings: Any,
) -> Plan:
    """The users and days that an A/B test takes to show a fix's gain, and to rule out a `click_loss`."""
    workspace = _workspace(data)
    return workspace.plan(workspace.request(method=method, click_loss=click_loss, **settings), progress)


def gate(result: Audit | Comparison | Timeline | Arms | Groups, **limits: Any) -> Ruling:
    """Whether a result `passed`. Keywords are as the commands' flags, such as `fail_above` and `fail_if_worse`.

    Where a command would exit 2, since too much could not be judged, this raises an `InputError`.
    """
    for name in limits.keys() - GATE.keys():
        raise InputError(f"'{name}' is no limit of a gate. They are {', '.join(GATE)}.")
    request = Request().but(**limits)
    if request.gate == Gate():
        raise InputError("A gate without a limit judges nothing. Give one, such as fail_above=0.5.")
    return Workspace.gate(request, result)


def train(data: Data, model: str = Recipe.model, *, progress: Progress = silent, **recipe: Any) -> Training:
    """Learn embeddings with 'bpr', 'lightgcn', 'cke', 'kgat' or 'pgpr'. Keywords are as the command's flags."""
    return train_model(_workspace(data, alone=TRAIN).dataset, Recipe(model=model, **recipe), progress)


def embed(
    data: Data,
    columns: Sequence[str] = ("title",),
    *,
    model: str | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> pd.DataFrame:
    """A table for `similarity_embeddings`, from these columns of the items: by TF-IDF, or by a sentence model."""
    names = [columns] if isinstance(columns, str) else columns
    return content_vectors(
        _workspace(data, needs=[ITEMS]).dataset, names, model, choose_device(device) if model else "cpu", progress
    )


def report(
    result: Result,
    path: PathLike,
    *,
    runs: Sequence[Change] = (),
    group_by: str | None = None,
    user_group_by: str | None = None,
    own: str | None = None,
    title: str = "",
    example: object = "",
    against: object = "",
    explore: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> None:
    """Write an HTML report: one page about an `example` item, and an appendix. More `runs` join its trade-off plot.

    With `explore`, write five screens with sliders instead, about the audit and runs that are made for it.
    """
    from fairviz.present.report.report import render_report

    if explore:
        if any((runs, group_by, user_group_by, own, example, against)) or not isinstance(result, Audit):
            raise InputError("--explore takes the settings of an audit and a title, and makes its own runs.")
        return _write_explorer(result, path, title, scheduler, progress)

    subject = result if isinstance(result, Audit) else as_change(result)
    workspace = Workspace.of(subject)
    request = workspace.request(item=str(example), against=str(against), own=own).grouped(group_by, user_group_by)
    page = render_report(workspace.dossier(request, subject, runs, progress), title)
    write_files({Path(path): page.encode()})


def _write_explorer(audit: Audit, path: PathLike, title: str, scheduler: str | None, progress: Progress) -> None:
    from fairviz.present.explorer.explorer import render_explorer

    workspace = Workspace.of(audit)
    found = exploring.explore(workspace, workspace.request(), progress, scheduler)
    write_files({Path(path): render_explorer(found, title).encode()})


def serve(subject: Data | Result = "movies", *, port: int = 8501, browser: bool = True) -> None:
    """Open the dashboard, until interrupted. It runs in a process of its own, so a notebook can call this."""
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        path = Path(folder) / f"analysis{SUFFIX}"
        save_analysis(subject, path)
        flags = ["--port", str(port), *([] if browser else ["--no-browser"])]
        subprocess.run([sys.executable, "-m", "fairviz", "serve", str(path), *flags], check=True)


def _workspace(subject: Data | Result, **how: Any) -> Workspace:
    if isinstance(subject, Workspace):
        return subject
    if isinstance(subject, Result):
        return Workspace.of(subject)
    return Workspace(subject) if isinstance(subject, Dataset) else open_data(subject, {}, Choices(), **how)


def _ask(data: Data | Result, settings: Mapping[str, Any]) -> tuple[Workspace, Request]:
    """For the functions that run no method."""
    for name in settings.keys() - SETTINGS.keys():
        raise InputError(f"'{name}' is no setting of an audit. They are {', '.join(SETTINGS)}.")
    workspace = _workspace(data)
    return workspace, workspace.request(**settings)


def _require_none(settings: Mapping[str, Any]) -> None:
    if any(value is not None for value in settings.values()):
        raise InputError("A result is taken as it is, so it takes no settings.")


def _model(entrant: Workspace | Change) -> Dataset:
    return run_as_model(entrant) if isinstance(entrant, Change) else entrant.dataset.whole


def _each_model(entrants: Sequence[Workspace | Change]) -> list[tuple[str, Dataset]]:
    """A saved comparison brings all its models."""
    labels = iter(labels_of([each.dataset for each in entrants if isinstance(each, Workspace)]))
    found = list[tuple[str, Dataset]]()
    for each in entrants:
        label = each.title if isinstance(each, Change) else next(labels)
        found += each.models.items() if isinstance(each, Workspace) and each.models else [(label, _model(each))]
    return found
