"""A saved analysis: one zip with the data, the settings and the runs. `docs/outputs.md` gives the format."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairviz.core.arrays import EMPTY
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress
from fairviz.core.schema import IMPRESSIONS
from fairviz.core.table import Routine
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.changes.change import COMPARISON, Change
from fairviz.fairness.settings import SETTINGS, Settings
from fairviz.io.loading import open_sources
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.files.sources import checked_zip, from_bytes, reading
from fairviz.methods.limits import DEFAULT_ITEM_LOSS
from fairviz.methods.method import Method
from fairviz.methods.mitigation import Mitigation
from fairviz.methods.outcome import Outcome
from fairviz.methods.problem import Problem
from fairviz.methods.registry import NAME, all_options, method_named, unmet_promise
from fairviz.workspace.packing import open_run, pack_run, restore_run
from fairviz.workspace.workspace import Workspace

FORMAT_VERSION = 4
SUFFIX = ".fairviz"
_BOOSTS = ("boost", "boost-flow")


class Absent(Method):
    """Stands for the method of a saved run, where that is not installed. It keeps its options for the next save."""

    name: str
    label: str
    stored: tuple[tuple[str, Any], ...] = ()
    mark = ("#CC6677", "star")

    @property
    def summary(self) -> str:  # type: ignore[override]
        return f"These lists were saved from the method {self.name}, which is not installed here with these options."

    def solve(self, problem: Problem, progress: Progress) -> Outcome:
        raise InputError(f"{self.summary} It cannot run at other settings.")

    def changed_options(self) -> dict[str, Any]:
        return {}

    def all_options(self) -> dict[str, Any]:
        return dict(self.stored)


def pack_analysis(workspace: Workspace) -> bytes:
    dataset = workspace.dataset.whole
    stream = io.BytesIO()
    if any(run.before.dataset.whole.fingerprint != dataset.fingerprint for run in workspace.runs):
        raise InputError("A run belongs to other data than the analysis. Save each data set on its own.")
    others = list(workspace.models.values())[1:]
    manifest = {
        "format": FORMAT_VERSION,
        **_details(dataset) | ({} if others else {"name": next(iter(workspace.models), dataset.name)}),
        "settings": _portable(workspace.settings),
        "view": dict(workspace.view),
        "runs": [_portable(run.before.settings) for run in workspace.runs],
        "labels": list(workspace.models),
        "models": [_details(model) for model in others],
        "likeness_of": workspace.likeness_of,
    }
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("analysis.json", json.dumps(manifest, indent=1))
        for number, model in enumerate([dataset, *others]):
            for role, table in model.tables_to_write().items():
                content = table.to_parquet(index=False, compression="zstd")
                archive.writestr(f"{_folder(number)}tables/{role}.parquet", content)
        for number, run in enumerate(workspace.runs):
            archive.writestr(f"runs/{number}.npz", _packed(run))
    return stream.getvalue()


def _packed(run: Change) -> bytes:
    # All of them, so that a run stays what it was when a default changes.
    options = run.maker.all_options() if isinstance(run, Mitigation) else {}
    return pack_run(run, method=run.method, options=options)


def runs_on(dataset: Dataset, runs: Sequence[Change]) -> tuple[Change, ...]:
    """Those of these runs that are also runs on this data, since it differs only in details such as titles."""
    moved = []
    for run in runs:
        if isinstance(run, Mitigation) and run.before.dataset.whole.fingerprint == dataset.fingerprint:
            with suppress(InputError):  # Its settings name a column that is gone.
                moved.append(_stored_run(_packed(run), run_audit(dataset, run.before.settings), FORMAT_VERSION))
    return tuple(moved)


def _portable(settings: Settings) -> dict[str, object]:
    unsaid = ("device", *(["beta"] if settings.lipschitz is not None else []))
    return {name: value for name, value in asdict(settings).items() if name not in unsaid}


def _folder(model: int) -> str:
    return f"models/{model}/" if model else ""


def _details(dataset: Dataset) -> dict[str, object]:
    return {
        "name": dataset.name,
        "description": dataset.description,
        "default_alpha": dataset.default_alpha,
        "sources": dict(dataset.sources),
        "notes": dataset.notes,
        "routine_notes": [note for note in dataset.notes if isinstance(note, Routine)],
    }


def unpack_analysis(name: str, data: bytes, choices: Choices, paths: tuple[Path, ...] = ()) -> Workspace:
    with reading(name):
        archive = checked_zip(name, data)
        manifest = json.loads(archive.read("analysis.json"))
        version = manifest["format"]
        if version > FORMAT_VERSION:
            raise InputError(f"{name} has format {version}, from a newer fairviz. Upgrade to open it.")
        dataset, *others = (
            replace(_stored_dataset(archive, _folder(number), details, choices), paths=paths, arguments=(name,))
            for number, details in enumerate([manifest, *manifest.get("models", [])])
        )
        models = dict(zip(map(str, manifest["labels"]), [dataset, *others], strict=True)) if others else {}
        judge = manifest.get("likeness_of")
        if judge not in (None, *models) or len(models) != len(others) + bool(others):
            raise ValueError("its models' names are damaged")
        runs = tuple(
            _stored_run(archive.read(f"runs/{number}.npz"), run_audit(dataset, _settings(settings)), version)
            for number, settings in enumerate(manifest["runs"])
        )
        view = {str(key): str(value) for key, value in manifest["view"].items()}
        return Workspace(
            dataset, _settings(manifest["settings"]), runs, _as_it_was(view, version, bool(runs)), models, judge
        )


def _as_it_was(view: dict[str, str], version: int, has_runs: bool) -> dict[str, str]:
    """With the defaults that it was saved under."""
    if not view:
        return view
    if version < 3:
        view = {"method": "flow", "goal": "lambda"} | view
    is_of_boost = has_runs and view.get("method", _BOOSTS[1]) in _BOOSTS
    lacked = _guards_lacked(version) if is_of_boost else {}
    return {name: str(int(value)) for name, value in lacked.items()} | view


def _guards_lacked(version: int) -> dict[str, Any]:
    """The options that make today's Boost what it was when this format was written."""
    lacked: dict[str, Any] = {}
    if version < 4:
        lacked |= {"allow_idle_cuts": True}
    if version < 3:
        lacked |= {"max_item_loss": 1, "keep_closest": 0}
    return lacked


def _settings(stored: Mapping[str, Any]) -> Settings:
    for name, value in stored.items():
        if value is not None and type(value) not in (kind := SETTINGS[name].kind, int if kind is float else kind):
            raise ValueError(f"its {name} is {value!r}")
    return Settings().but(stored)


def _stored_dataset(archive: zipfile.ZipFile, folder: str, details: Mapping[str, Any], choices: Choices) -> Dataset:
    tables = [f"tables/{role}.parquet" for role in details["sources"]]
    missing = [folder + table for table in tables if folder + table not in archive.namelist()]
    if missing:
        raise ValueError(f"{missing[0]} is missing from it")
    sources = [source for table in tables for source in from_bytes(table, archive.read(folder + table))]
    dataset = open_sources(str(details["name"]), sources, {}, choices)
    log = dataset.log and replace(
        dataset.log, rows=replace(dataset.log.rows, source=str(details["sources"][IMPRESSIONS]))
    )
    return replace(
        dataset,
        log=log,
        description=str(details["description"]),
        default_alpha=_settings({"alpha": details["default_alpha"]}).alpha,
        sources={role: str(source) for role, source in details["sources"].items()},
        notes=tuple(
            Routine(note) if note in details.get("routine_notes", ()) else str(note) for note in details["notes"]
        ),
    )


def _stored_run(data: bytes, before: Audit, version: int) -> Change:
    details, arrays = open_run(data)
    if details["method"] == COMPARISON:
        return _new_lists_as_run(before, tuple(map(str, details["notes"])))
    options = details["options"]
    if not isinstance(options, dict):
        raise ValueError("the options of one of its runs are damaged")
    if details["method"] in _BOOSTS:
        options = _guards_lacked(version) | options
        if version == 3 and options.get("max_item_loss") == DEFAULT_ITEM_LOSS:
            options["max_item_loss"] = None
    return restore_run(before, _stored_method(details["method"], options), details, arrays)


def _new_lists_as_run(before: Audit, notes: tuple[str, ...]) -> Change:
    """Formats 1 and 2 stored new_recommendations so. A user without a new list keeps today's."""
    supplied = before.dataset.new_lists
    if supplied is None:
        raise ValueError("it lacks the new_recommendations of one of its runs")
    lists = np.pad(supplied, ((0, 0), (0, before.k)), constant_values=EMPTY)[:, : before.k]
    return Change(
        before=before, after=before.recount(np.where(lists[:, :1] == EMPTY, before.lists, lists)), notes=notes
    )


def _stored_method(name: str, stored: dict[str, Any]) -> Method:
    with suppress(InputError, KeyError):
        method = method_named(name)
        known = all_options()
        given = {each: known[each].read(value) for each, value in stored.items() if value is not None}
        # The first release also stored the options of other methods.
        if not unmet_promise(method, given):
            return method(**{each: value for each, value in given.items() if each in method.options()})
    if not NAME.fullmatch(name):
        raise InputError("A stored run names no method. Save the analysis again.")
    return Absent(name=name, label=f"{name} (saved)", stored=tuple(stored.items()))


def require_saved_name(path: Path) -> None:
    if path.suffix != SUFFIX:
        raise InputError(f"{path}: a saved analysis is recognised by its name, which must end in {SUFFIX}.")


def read_analysis(path: Path, choices: Choices) -> Workspace:
    with reading(str(path)):
        return unpack_analysis(path.name, path.read_bytes(), choices, (path.resolve(),))
