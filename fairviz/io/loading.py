"""Opening a data set: a sample, a folder, a zip, uploads, or objects in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairviz.core import schema
from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.files import APP_ROOT
from fairviz.core.group_cells import SPLIT, WHOLE
from fairviz.core.lists import users_without_list
from fairviz.core.table import Table, count, examples, plain
from fairviz.io.assemble import assemble
from fairviz.io.readers.choices import NONE, Choices, flag_for
from fairviz.io.readers.formats import READABLE, read_source
from fairviz.io.readers.names import ALL_ROLES, ITEM_LINKS
from fairviz.io.readers.part import Part, from_object
from fairviz.io.readers.reshaping import REST
from fairviz.io.readers.roles import assign_roles, read_for_role
from fairviz.io.readers.sources import Source, from_path
from fairviz.io.readers.stored import are_stored, open_stored
from fairviz.io.readers.tables import build_tables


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
    "tiny": Sample("A synthetic café with six items and six guests, small enough to check by hand.", alpha=0.05),
}


def load_sample(name: str) -> Dataset:
    dataset, sample = load_dataset(APP_ROOT / "sample_data" / name, {}, Choices()), SAMPLES[name]
    return replace(dataset, description=sample.description, default_alpha=sample.alpha, arguments=(name,))


def load_dataset(source: str | os.PathLike[str] | None, by_role: Mapping[str, Any], choices: Choices) -> Dataset:
    """`by_role` holds paths or objects, which win over the files of `source`. A real folder wins over a sample."""
    if unknown := [role for role in by_role if role not in ALL_ROLES]:
        raise InputError(f"Unknown role {examples(unknown)}. The roles are {', '.join(ALL_ROLES)}.")
    if source is None and not by_role:
        raise InputError(f"No data was given. Name a folder, or one of the samples: {', '.join(SAMPLES)}.")
    path = None if source is None else Path(source).expanduser()
    if path is not None and not path.exists():
        if source not in SAMPLES:
            raise InputError(f"{source} is neither a folder, a file nor a sample ({', '.join(SAMPLES)}).")
        if not by_role:
            return load_sample(str(source))
        path = APP_ROOT / "sample_data" / str(source)
    given: dict[str, Part] = {}
    paths = [] if path is None else [path]
    for role, value in by_role.items():
        if isinstance(value, str | os.PathLike):
            file, inner = _split_path(value)
            given |= _read_role(role, file, inner, choices.encoding)
            paths.append(file)
        else:
            given[role] = from_object(role, value)
    name = "my data" if path is None else path.resolve().name
    sources = [] if path is None else from_path(path)
    dataset = open_sources(name, sources, given, choices)
    paths += [file.path for file in sources if file.path and file.suffix in READABLE]
    paths += {file.path.parent for file in sources if file.path and "/" in file.name}
    resolved = tuple(dict.fromkeys(each.resolve() for each in paths))
    return replace(dataset, arguments=command_words(source, by_role, choices), paths=resolved)


def _split_path(value: str | os.PathLike[str]) -> tuple[Path, str | None]:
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


def open_sources(name: str, sources: Sequence[Source], given: Mapping[str, Part], choices: Choices) -> Dataset:
    if are_stored(sources) and not given:
        return open_stored(name, sources, choices)
    if choices.decimal not in (None, ",", "."):
        raise InputError(f"The decimal mark is '{choices.decimal}'. Choose , or .")
    parts, unused = assign_roles(sources, choices, given)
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
    headers |= {NONE, REST, SPLIT, WHOLE, *(plain(header) for part in parts.values() for header in part.frame.columns)}
    if strangers := [c for c in (*choices.where, *choices.columns.values()) if plain(c) not in headers]:
        raise InputError(f"No table has a column {examples(strangers)}. Check --where and --column.")
    dataset = _assemble_users_with_lists(name, tables)
    return replace(dataset, notes=(*unused, *dataset.notes))


def _assemble_users_with_lists(name: str, tables: Mapping[str, Table]) -> Dataset:
    dataset = assemble(name, tables)
    if (idle := users_without_list(dataset)).empty:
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
    words += ["--encoding", choices.encoding] if choices.encoding != Choices().encoding else []
    return (*words, *(["--decimal", choices.decimal] if choices.decimal else []))
