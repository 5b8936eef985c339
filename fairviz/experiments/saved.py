"""A saved analysis: one zip with the data, the settings and the runs. `docs/outputs.md` gives the format."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fairviz.auditing.audit import run_audit
from fairviz.auditing.settings import WORDS, Settings
from fairviz.base.errors import InputError
from fairviz.base.files import atomic_path
from fairviz.data.dataset import Dataset
from fairviz.data.intake.choices import Choices
from fairviz.data.intake.sources import checked_zip, from_bytes, reading
from fairviz.data.loading import open_sources
from fairviz.experiments.runs import pack_run, unpack_run
from fairviz.mitigation.result import Mitigation

FORMAT_VERSION = 1
SUFFIX = ".fairviz"


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `fairviz.open_analysis` returns. `dataset` and `runs` are public."""

    dataset: Dataset
    settings: Settings = field(default_factory=Settings)
    runs: tuple[Mitigation, ...] = ()
    # The dashboard's other settings, as they stand in its URL.
    view: Mapping[str, str] = field(default_factory=dict)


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
    manifest = {
        "format": FORMAT_VERSION,
        "name": dataset.name,
        "description": dataset.description,
        "default_alpha": dataset.default_alpha,
        "sources": dict(dataset.sources),
        "notes": dataset.notes,
        "settings": _portable(analysis.settings),
        "view": dict(analysis.view),
        "runs": [_portable(run.before.settings) for run in analysis.runs],
    }
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("analysis.json", json.dumps(manifest, indent=1))
        for role, table in dataset.tables.items():
            archive.writestr(f"tables/{role}.parquet", table.to_parquet(index=False, compression="zstd"))
        for number, run in enumerate(analysis.runs):
            archive.writestr(f"runs/{number}.npz", pack_run(run))
    return stream.getvalue()


def unpack_analysis(name: str, data: bytes, paths: tuple[Path, ...] = ()) -> Analysis:
    with reading(name):
        archive = checked_zip(name, data)
        manifest = json.loads(archive.read("analysis.json"))
        if manifest["format"] > FORMAT_VERSION:
            raise InputError(f"{name} has format {manifest['format']}, from a newer fairviz. Upgrade to open it.")
        tables = [member for member in archive.namelist() if member.startswith("tables/")]
        sources = [source for member in tables for source in from_bytes(member, archive.read(member))]
        opened = open_sources(str(manifest["name"]), sources, {}, Choices())
        dataset = replace(
            opened,
            paths=paths,
            arguments=(name,),
            description=str(manifest["description"]),
            default_alpha=Settings(alpha=manifest["default_alpha"]).alpha,
            sources={role: str(manifest["sources"][role]) for role in opened.tables},
            notes=tuple(map(str, manifest["notes"])),
        )
        runs = tuple(
            unpack_run(archive.read(f"runs/{number}.npz"), run_audit(dataset, _settings(settings)))
            for number, settings in enumerate(manifest["runs"])
        )
        view = {str(key): str(value) for key, value in manifest["view"].items()}
        return Analysis(dataset, _settings(manifest["settings"]), runs, view)


def write_analysis(analysis: Analysis, path: Path) -> None:
    if path.suffix != SUFFIX:
        raise InputError(f"{path}: a saved analysis is recognised by its name, which must end in {SUFFIX}.")
    with atomic_path(path) as draft:
        draft.write_bytes(pack_analysis(analysis))


def read_analysis(path: Path) -> Analysis:
    with reading(str(path)):
        return unpack_analysis(path.name, path.read_bytes(), (path.resolve(),))
