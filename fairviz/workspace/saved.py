"""A saved analysis: one zip with the data, the settings and the runs. `docs/outputs.md` gives the format."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import atomic_path
from fairviz.fairness.audit import run_audit
from fairviz.fairness.settings import WORDS, Settings
from fairviz.io.loading import open_sources
from fairviz.io.readers.choices import Choices
from fairviz.io.readers.sources import checked_zip, from_bytes, reading
from fairviz.methods.result import Mitigation
from fairviz.workspace.runs import pack_run, unpack_run

# Format 2 adds further models. An analysis of one is still written as format 1, which earlier releases open.
FORMAT_VERSION = 2
SUFFIX = ".fairviz"


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `fairviz.open_analysis` returns. `dataset`, `runs` and `models` are public."""

    dataset: Dataset
    settings: Settings = field(default_factory=Settings)
    runs: tuple[Mitigation, ...] = ()
    # The dashboard's other settings, as they stand in its URL.
    view: Mapping[str, str] = field(default_factory=dict)
    # Of a comparison: every model by name, `dataset` first, and the one whose likeness is used.
    models: Mapping[str, Dataset] = field(default_factory=dict)
    likeness_of: str | None = None

    @property
    def size(self) -> int:
        return sum(dataset.size for dataset in self.models.values() or [self.dataset])


def _portable(settings: Settings) -> dict[str, object]:
    return {key: value for key, value in asdict(settings).items() if key != "device" and (value or key not in WORDS)}


def _settings(stored: Mapping[str, Any]) -> Settings:
    kinds = {"k": (int,), "recommended_only": (bool,)} | dict.fromkeys(WORDS, (str,))
    for name, value in stored.items():
        if value is not None and type(value) not in kinds.get(name, (int, float)):
            raise ValueError(f"its {name} is {value!r}")
    return Settings(**stored)


def pack_analysis(analysis: Analysis) -> bytes:
    dataset, stream = analysis.dataset.whole, io.BytesIO()
    if any(run.before.dataset.whole.fingerprint != dataset.fingerprint for run in analysis.runs):
        raise InputError("A run belongs to other data than the analysis. Save each data set on its own.")
    others = list(analysis.models.values())[1:]
    manifest = {
        "format": FORMAT_VERSION if others else 1,
        **_details(dataset),
        "settings": _portable(analysis.settings),
        "view": dict(analysis.view),
        "runs": [_portable(run.before.settings) for run in analysis.runs],
    }
    if others:
        models = [_details(model) for model in others]
        manifest |= {"labels": list(analysis.models), "models": models, "likeness_of": analysis.likeness_of}
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("analysis.json", json.dumps(manifest, indent=1))
        for number, model in enumerate([dataset, *others]):
            for role, table in model.tables.items():
                content = table.to_parquet(index=False, compression="zstd")
                archive.writestr(f"{_folder(number)}tables/{role}.parquet", content)
        for number, run in enumerate(analysis.runs):
            archive.writestr(f"runs/{number}.npz", pack_run(run))
    return stream.getvalue()


def _folder(model: int) -> str:
    return f"models/{model}/" if model else ""


def _details(dataset: Dataset) -> dict[str, object]:
    return {
        "name": dataset.name,
        "description": dataset.description,
        "default_alpha": dataset.default_alpha,
        "sources": dict(dataset.sources),
        "notes": dataset.notes,
    }


def _stored_dataset(archive: zipfile.ZipFile, folder: str, details: Mapping[str, Any]) -> Dataset:
    tables = [member for member in archive.namelist() if member.startswith(f"{folder}tables/")]
    sources = [source for member in tables for source in from_bytes(member.removeprefix(folder), archive.read(member))]
    opened = open_sources(str(details["name"]), sources, {}, Choices())
    return replace(
        opened,
        description=str(details["description"]),
        default_alpha=Settings(alpha=details["default_alpha"]).alpha,
        sources={role: str(details["sources"][role]) for role in opened.tables},
        notes=tuple(map(str, details["notes"])),
    )


def unpack_analysis(name: str, data: bytes, paths: tuple[Path, ...] = ()) -> Analysis:
    with reading(name):
        archive = checked_zip(name, data)
        manifest = json.loads(archive.read("analysis.json"))
        if manifest["format"] > FORMAT_VERSION:
            raise InputError(f"{name} has format {manifest['format']}, from a newer fairviz. Upgrade to open it.")
        dataset, *others = (
            replace(_stored_dataset(archive, _folder(number), details), paths=paths, arguments=(name,))
            for number, details in enumerate([manifest, *manifest.get("models", [])])
        )
        models = dict(zip(map(str, manifest["labels"]), [dataset, *others], strict=True)) if others else {}
        if (judge := manifest.get("likeness_of")) not in (None, *models) or len(models) != len(others) + bool(others):
            raise ValueError("its models' names are damaged")
        runs = tuple(
            unpack_run(archive.read(f"runs/{number}.npz"), run_audit(dataset, _settings(settings)))
            for number, settings in enumerate(manifest["runs"])
        )
        view = {str(key): str(value) for key, value in manifest["view"].items()}
        return Analysis(dataset, _settings(manifest["settings"]), runs, view, models, judge)


def write_analysis(analysis: Analysis, path: Path) -> None:
    if path.suffix != SUFFIX:
        raise InputError(f"{path}: a saved analysis is recognised by its name, which must end in {SUFFIX}.")
    with atomic_path(path) as draft:
        draft.write_bytes(pack_analysis(analysis))


def read_analysis(path: Path) -> Analysis:
    with reading(str(path)):
        return unpack_analysis(path.name, path.read_bytes(), (path.resolve(),))
