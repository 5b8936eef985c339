"""Opening a data set: a sample, a folder, a zip, uploads, or objects in memory."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import APP_ROOT
from fairviz.core.group_cells import SPLIT, WHOLE
from fairviz.core.lists import users_without_list
from fairviz.core.table import Table
from fairviz.core.text import count, examples, plain
from fairviz.io.assemble import assemble
from fairviz.io.readers.choices import NONE, Choices, Unmatched, flag_for
from fairviz.io.readers.files.formats import READABLE, read_source
from fairviz.io.readers.files.sources import Source, from_path
from fairviz.io.readers.interactions.reshaping import REST
from fairviz.io.readers.names import ALL_ROLES, ITEM_LINKS, exact_role, likely_role
from fairviz.io.readers.part import Part, from_object
from fairviz.io.readers.roles import assign_roles, read_for_role
from fairviz.io.readers.stored import are_stored, open_stored
from fairviz.io.readers.tables import build_tables

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Sample:
    description: str
    alpha: float | None = None


SAMPLES = {
    "movies": Sample(
        "Real MovieLens ratings by 671 people, with a LightGCN model. From GroupLens (Harper and Konstan, "
        "2015); not for commercial use."
    ),
    "shop": Sample("A synthetic shop: invented products in planted look-alike groups, with a popularity skew."),
    "shop-log": Sample(
        "Eight weeks of a synthetic shop's impressions, with a planted quality, an A/B test and a bad last week.",
        alpha=0.08,
    ),
    "own-label": Sample("A synthetic shop whose served lists have a planted boost for its own label.", alpha=0.12),
    "tiny": Sample("A synthetic café with six items and six guests, small enough to check by hand.", alpha=0.05),
}


def load_sample(name: str) -> Dataset:
    return _as_sample(load_dataset(APP_ROOT / "sample_data" / name, {}, Choices()), name, (name,))


def _as_sample(dataset: Dataset, name: str, arguments: tuple[str, ...]) -> Dataset:
    sample = SAMPLES[name]
    return replace(dataset, description=sample.description, default_alpha=sample.alpha, arguments=arguments)


def load_dataset(
    source: Place | None,
    by_role: Mapping[str, Any],
    choices: Choices,
    *,
    alone: str | None = None,
    needs: Collection[str] = (),
) -> Dataset:
    """`by_role` holds paths or objects, which win over the files of `source`. A real folder wins over a sample.

    `alone` is the role of a single file that does not show its own; by default, plain lists are recommendations.
    With `needs`, a fault in any other role's table is only noted, and just these roles are read.
    """
    unknown = [role for role in by_role if role not in ALL_ROLES]
    if unknown:
        raise InputError(f"Unknown role {examples(unknown)}. The roles are {', '.join(ALL_ROLES)}.")
    if source is None and not by_role:
        raise InputError(f"No data was given. Name a folder, or one of the samples: {', '.join(SAMPLES)}.")
    path = None if source is None else Path(source).expanduser()
    is_sample = path is not None and not path.exists()
    if is_sample:
        if source not in SAMPLES:
            raise InputError(f"{source} is neither a folder, a file nor a sample ({', '.join(SAMPLES)}).")
        path = APP_ROOT / "sample_data" / str(source)
    name, sources = ("my data", []) if path is None else (path.resolve().name, from_path(path))
    try:
        dataset = _open_files(name, path, sources, by_role, choices, alone)
    except InputError as error:
        if not needs or isinstance(error, Unmatched):
            raise
        needed = {role: value for role, value in by_role.items() if role in needs}
        files = _files_for(sources, set(needs) - set(needed))
        if not (needed or files):
            raise
        dataset = _open_files(name, path, files, needed, _choices_for(choices, needs), alone)
        dataset = replace(dataset, notes=(f"Only {', '.join(needs)} is read, because of this: {error}", *dataset.notes))
    dataset = replace(dataset, arguments=command_words(source, by_role, choices), paths=_paths(path, sources, by_role))
    return _as_sample(dataset, str(source), dataset.arguments) if is_sample and not by_role else dataset


def load_datasets(models: Sequence[tuple[Place | None, Mapping[str, Any]]], choices: Choices) -> list[Dataset]:
    """Each model is a source with its `by_role`. A choice must fit at least one of them, and the others do without."""
    # These answers fit any table, and would undo the reading of one that is clear. So they go where they are asked for.
    blunt = [key for key, answer in choices.columns.items() if answer in (NONE, REST)]
    opened = []
    for source, by_role in models:
        try:
            opened.append(_load_what_fits(source, by_role, choices.without(*blunt)))
        except InputError:
            if not blunt:
                raise
            opened.append(_load_what_fits(source, by_role, choices))
    if blunt and not any(key in used.columns for _, used, _ in opened for key in blunt):
        opened = [_load_what_fits(source, by_role, choices) for source, by_role in models]
    for key in (*choices.columns, *choices.where):
        if opened and all(key in refusals for _, _, refusals in opened):
            raise opened[-1][2][key]
    return [dataset for dataset, _, _ in opened]


def _load_what_fits(
    source: Place | None, by_role: Mapping[str, Any], choices: Choices
) -> tuple[Dataset, Choices, dict[str, Unmatched]]:
    """With the choices that were used, and why each of the others was not."""
    refusals: dict[str, Unmatched] = {}
    while True:
        try:
            return load_dataset(source, by_role, choices, alone=schema.RECOMMENDATIONS), choices, refusals
        except Unmatched as error:
            refusals[error.key] = error
            choices = choices.without(error.key)


def _open_files(
    name: str,
    path: Path | None,
    sources: Sequence[Source],
    by_role: Mapping[str, Any],
    choices: Choices,
    alone: str | None,
) -> Dataset:
    given: dict[str, Part] = {}
    flagged: set[str] = set()
    for role, value in by_role.items():
        if not isinstance(value, str | os.PathLike):
            given[role] = from_object(role, value)
            continue
        file, inner = _split_path(value)
        parts = _read_role(role, file, inner, choices.encoding)
        given |= parts
        if path is not None and file.parent.resolve() == path.resolve():
            flagged |= {f"{file.name}/"} if file.is_dir() else {part.source for part in parts.values()}
    return open_sources(name, sources, given, choices, alone=alone, flagged=flagged)


def _files_for(sources: Sequence[Source], roles: Collection[str]) -> list[Source]:
    """Those whose names suggest these roles. Failing that, those whose names suggest none."""
    named = [(file, exact_role(top) or likely_role(top)) for file in sources for top in file.name.split("/")[:1]]
    found = [file for file, role in named if role in roles]
    return found or [file for file, role in named if role is None and roles]


def _choices_for(choices: Choices, roles: Collection[str]) -> Choices:
    return choices.without(*choices.where, *(key for key in choices.columns if key.partition(".")[0] not in roles))


def _paths(path: Path | None, sources: Sequence[Source], by_role: Mapping[str, Any]) -> tuple[Path, ...]:
    paths = [] if path is None else [path]
    paths += [_split_path(value)[0] for value in by_role.values() if isinstance(value, str | os.PathLike)]
    paths += [file.path for file in sources if file.path and file.suffix in READABLE]
    paths += {file.path.parent for file in sources if file.path and "/" in file.name}
    return tuple(dict.fromkeys(each.resolve() for each in paths))


def _split_path(value: Place) -> tuple[Path, str | None]:
    """The file and the inner name of FILE#NAME."""
    file, _, inner = os.fspath(value).rpartition("#")
    return (Path(value).expanduser(), None) if Path(value).exists() or not file else (Path(file).expanduser(), inner)


def _read_role(role: str, file: Path, inner: str | None, encoding: str) -> dict[str, Part]:
    if inner is None:
        return read_for_role(from_path(file), role, encoding)
    parts = [part for source in from_path(file) for part in read_source(source, encoding, one_column=False)]
    for part in parts:
        if part.source.endswith(f"#{inner}"):
            return {role: part}
    raise InputError(f"{file} holds no '{inner}', only {examples(part.source for part in parts)}.")


def open_sources(
    name: str,
    sources: Sequence[Source],
    given: Mapping[str, Part],
    choices: Choices,
    *,
    alone: str | None = None,
    flagged: Collection[str] = (),
) -> Dataset:
    """`flagged` names the tables among `sources` that were read into `given`."""
    if are_stored(sources) and not given:
        return open_stored(name, sources, choices)
    if choices.decimal not in (None, ",", "."):
        raise InputError(f"The decimal mark is '{choices.decimal}'. Choose , or .")
    parts, unused = assign_roles(sources, choices, given, alone, flagged)
    return open_parts(name, {**parts, **given}, unused, choices)


def open_parts(name: str, parts: dict[str, Part], unused: list[str], choices: Choices) -> Dataset:
    """`parts` are keyed by role. `unused` holds the notes on the files that play none."""
    if ITEM_LINKS in parts and schema.KNOWLEDGE_GRAPH not in parts:
        unused.append(f"{parts.pop(ITEM_LINKS).source} is not used: there is no knowledge graph.")
    if not parts:
        raise InputError(" ".join([f"{name} holds no table that fairviz can use. See docs/data.md.", *unused[:3]]))
    headers = {plain(header) for part in parts.values() for header in part.frame.columns}
    tables = build_tables(parts, choices)
    # Lists in a cell bring columns of their own.
    _require_known_headers(headers | {plain(header) for part in parts.values() for header in part.frame}, choices)
    dataset = _assemble_users_with_lists(name, tables)
    return replace(dataset, notes=(*unused, *dataset.notes))


def _require_known_headers(headers: Collection[str], choices: Choices) -> None:
    meant = {key: key for key in choices.where}
    for key, answer in choices.columns.items():
        if answer not in (NONE, REST):
            meant[key] = key.partition(".")[2] if answer in (SPLIT, WHOLE) and answer not in headers else answer
    for key, header in meant.items():
        if plain(header) not in headers:
            raise Unmatched(f"No table has a column {examples([header or key])}. Check --where and --column.", key=key)


def _assemble_users_with_lists(name: str, tables: Mapping[str, Table]) -> Dataset:
    dataset = assemble(name, tables)
    idle = users_without_list(dataset)
    if idle.empty:
        return dataset
    table = tables.get(schema.CANDIDATES) or tables[schema.USER_EMBEDDINGS]
    if len(idle) == dataset.n_users:
        raise table.error("every item that could be offered is in train, so no user has a list. Check train.")
    table.frame = table.frame[~table.frame[schema.USER_ID].isin(idle)]
    table.note(f"left out for having seen every item on offer, {count(len(idle), 'user')}: {examples(idle)}.")
    logs = [role for role in (schema.TRAIN, schema.TEST) if role in tables]
    theirs = [role for role in logs if tables[role].frame[schema.USER_ID].isin(idle).all()]
    table.notes += [f"{tables[role].source} is not used: it holds those users alone." for role in theirs]
    return assemble(name, {role: each for role, each in tables.items() if role not in theirs})


def command_words(source: object, by_role: Mapping[str, Any], choices: Choices) -> tuple[str, ...]:
    """The command-line words that open the same data; none if it came from memory."""
    if not all(isinstance(value, str | os.PathLike) for value in by_role.values()):
        return ()
    words = [] if source is None else [str(source)]
    for role, value in by_role.items():
        words += [flag_for(role), str(value)]
    for flag, pairs in (("--column", choices.columns), ("--where", choices.where)):
        for key, value in pairs.items():
            words += [flag, f"{key}={value}"]
    if choices.encoding != Choices().encoding:
        words += ["--encoding", choices.encoding]
    return (*words, *(["--decimal", choices.decimal] if choices.decimal else []))
