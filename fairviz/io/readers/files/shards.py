"""Tables that were written in parts: a folder of part files, or numbered files side by side."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from fairviz.core.errors import InputError
from fairviz.core.schema import IMPRESSIONS
from fairviz.core.text import examples
from fairviz.io.readers import names
from fairviz.io.readers.files.sources import PART_FILE, Source, is_partition

_TABLES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")
# As Dask, DuckDB, Hive, BigQuery and Arrow name the files of a folder.
_NUMBERED_FILE = re.compile(r"((data|chunk|shard|batch)[-_.]?)?\d+([-_]\d+)*(\..*)?|[0-9a-f]{32}-\d+\..*")
_DATE = re.compile(r"(?<!\d)20\d\d[-_]?(W?\d\d)")
_SHARD = re.compile(
    r"(?P<table>[^/]*?)[-_. ]?(?P<word>part|shard|chunk|batch)?[-_. ]?(?P<number>\d+)(-of-(?P<total>\d+))?"
    r"(?P<suffix>(\.[a-z]+)+)",
    re.IGNORECASE,
)


def join_shards(sources: Sequence[Source]) -> list[Source]:
    """The same files, with the parts of each table as one source."""
    folders = defaultdict(list)
    for source in sorted(sources, key=_natural_order):
        folder = [name for name in source.name.split("/")[:-1] if not is_partition(name)]
        folders["".join(f"{name}/" for name in folder)].append(source)
    joined = [source for folder, files in folders.items() for source in _join_folder(folder, files)]
    return sorted(joined, key=lambda source: source.name)


def _natural_order(source: Source) -> list[str | int]:
    return [int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", source.name)]


def _join_folder(folder: str, files: list[Source]) -> list[Source]:
    parts = [file for file in files if PART_FILE.fullmatch(file.base_name) and not names.likely_role(file.base_name)]
    if folder and not parts:
        parts = [file for file in files if _NUMBERED_FILE.fullmatch(file.base_name)]
        parts = parts if len({part.suffix for part in parts}) == 1 and parts[0].suffix in _TABLES else []
    if parts:
        is_marked = not re.fullmatch(r"\d{1,4}\.(?!part).*", parts[0].base_name)
        rest = [file for file in files if file not in parts] if len(parts) < len(files) else []
        return [
            Source(folder or f"part-*{parts[0].suffix}", pieces=tuple(parts), is_surely_one=is_marked),
            *_join_neighbours(folder, rest),
        ]
    tables = _join_neighbours(folder, files)
    if _is_named_as_table(folder, files):
        return [Source(folder, pieces=tuple(files), is_surely_one=len(tables) == 1 and tables[0].is_surely_one)]
    return tables


def _is_named_as_table(folder: str, files: list[Source]) -> bool:
    """`train/` or `recs.csv/`, holding tables of one kind whose names claim no other role."""
    if not (names.exact_role(folder) or PurePosixPath(folder).suffix in _TABLES):
        return False
    roles = {names.likely_role(file.base_name) for file in files}
    is_one_kind = len({file.suffix for file in files}) == 1 and files[0].suffix in _TABLES
    return is_one_kind and roles <= {None, names.likely_role(folder)}


def _join_neighbours(folder: str, files: list[Source]) -> list[Source]:
    families = defaultdict(list)
    alone = []
    days = [file for file in files if _DATE.search(file.base_name) and names.likely_role(file.name) == IMPRESSIONS]
    if len(days) > 1:
        alone.append(Source(f"{folder}{IMPRESSIONS}-*{days[0].suffix}", pieces=tuple(days)))
        files = [file for file in files if file not in days]
    for file in files:
        match = _SHARD.fullmatch(file.base_name)
        if match and file.suffix in (*_TABLES, ".npy"):
            families[f"{folder}{match['table']}*{match['suffix']}"].append((file, match))
        else:
            alone.append(file)
    for name, family in families.items():
        pieces = tuple(file for file, _ in family)
        first = family[0][1]
        numbers = [int(match["number"]) for _, match in family]
        is_whole = numbers[0] < 2 and numbers == list(
            range(numbers[0], numbers[0] + int(first["total"] or len(family)))
        )
        # A bare number may as well be a version, a year or a list length.
        is_marked = bool(first["word"] or first["total"] or re.fullmatch(r"00\d+", first["number"]))
        is_one_of_several = len(family) > 1 or first["total"] or (first["word"] or "").lower() in ("part", "shard")
        lacks_a_part = is_marked and is_one_of_several and not is_whole and names.likely_role(name)
        if lacks_a_part:
            found = examples((piece.name for piece in pieces), 8)
            raise InputError(f"{name}: a part is missing or doubled among {found}. Give every part once.")
        is_one_table = (
            is_whole and len(family) > 1 and (is_marked or (names.likely_role(name) and pieces[0].suffix != ".npy"))
        )
        if is_one_table:
            alone.append(Source(name, pieces=pieces, is_surely_one=is_marked))
        else:
            alone += pieces
    return alone
