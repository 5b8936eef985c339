"""Named bytes from a folder, a zip or an upload. Sizes are checked before anything is unpacked."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath

from fairviz.core import limits
from fairviz.core.errors import InputError
from fairviz.io.readers.names import exact_role, likely_role

PART_FILE = re.compile(r"part([-_.][a-z])?[-_.]?\d+([-_.].*)?|\d+\.part")
_LEFT_BEHIND = (".", "~$", "__MACOSX", "_SUCCESS", "_started", "_committed", "_metadata", "_common_metadata")


@dataclass(frozen=True, eq=False)
class Source:
    """One file, or the `pieces` of one table. A folder that holds no table has neither bytes nor pieces."""

    name: str
    read: Callable[[], bytes] | None = None
    path: Path | None = None
    pieces: tuple["Source", ...] = ()
    # Whether the pieces' names leave no doubt that they belong together.
    is_surely_one: bool = True

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        if self.pieces:
            return self.pieces[0].suffix
        name = self.base_name.lower().removesuffix(".gz")
        # Amazon Personalize adds .out to the name of the file that it answers.
        suffix = ".jsonl" if name.endswith((".json.out", ".jsonl.out")) else PurePosixPath(name).suffix
        # Hadoop, Hive and Dask give their text parts no type.
        return ".txt" if suffix in ("", ".part") and re.match(r"part|\d", self.base_name) else suffix

    def content(self) -> bytes:
        assert self.read is not None
        return _gunzip(self.name, self.read()) if self.name.lower().endswith(".gz") else self.read()


def is_partition(folder: str) -> bool:
    """Hive, Spark and Arrow keep a column's value in a folder's name, as `day=3`."""
    return re.fullmatch(r"\w+=.*", folder) is not None


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Parsers raise all manner of exceptions on a damaged file; the user needs one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise InputError(f"{name} cannot be read ({reason}). Check its type, and export it again.") from error


def from_path(path: Path) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    with reading(str(path)):
        if not path.is_file():
            return _gather(_walk(path, f"{path.resolve().name}/", is_top=True))
        if path.suffix.lower() == ".zip":
            return from_bytes(path.name, path.read_bytes())
        return [Source(path.name, path.read_bytes, path)]


def _walk(folder: Path, prefix: str, *, is_top: bool) -> list[Source]:
    """A folder's files, with those of its partitions and, at the top, of folders that may be tables in parts."""
    sources = []
    for entry in (entry for entry in folder.iterdir() if not entry.name.startswith(_LEFT_BEHIND)):
        name = prefix + entry.name
        if not entry.is_dir():
            sources.append(Source(name, entry.read_bytes if entry.is_file() else None, entry))
        elif is_partition(entry.name) or (is_top and _may_be_table(entry)):
            sources += _walk(entry, f"{name}/", is_top=False) or [Source(f"{name}/")]
        else:
            sources.append(Source(f"{name}/"))
    return sources


def _may_be_table(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK):
        return False
    inside = [entry for entry in folder.iterdir() if not entry.name.startswith(_LEFT_BEHIND)]
    if any(PART_FILE.fullmatch(entry.name) for entry in inside):
        return True
    role = likely_role(folder.name)
    files = [entry.name for entry in inside if not is_partition(entry.name)]
    # A folder of files with roles of their own is another data set, such as an earlier export.
    if role is None or any(likely_role(name) not in (None, role) or (folder / name).is_dir() for name in files):
        return False
    return bool(exact_role(folder.name) or folder.suffix) or all(re.search(r"\d", name) for name in files)


def from_bytes(name: str, data: bytes) -> list[Source]:
    if not name.lower().endswith(".zip"):
        return [Source(name, lambda: data)]
    with reading(name):
        archive = checked_zip(name, data)
    members = (member for member in archive.infolist() if not member.is_dir())
    return _gather(Source(member.filename.replace("\\", "/"), partial(archive.read, member)) for member in members)


def _gather(files: Iterable[Source]) -> list[Source]:
    """Pass over what systems leave behind, and drop the folders that all names share, unless they name a table."""
    kept = [file for file in files if not any(name.startswith(_LEFT_BEHIND) for name in _below_top(file.name))]
    levels = zip(*(file.name.split("/")[:-1] for file in kept), strict=False)
    shared = list(takewhile(lambda level: len(set(level)) == 1 and not is_partition(level[0]), levels))
    if shared and all(PART_FILE.fullmatch(file.base_name) for file in kept):
        shared.pop()
    named = (replace(file, name=file.name.split("/", len(shared))[-1] or file.name) for file in kept)
    return sorted(named, key=lambda source: source.name)


def _below_top(name: str) -> list[str]:
    top, *below = name.split("/")
    return below if below and top != "__MACOSX" else [top]


def _unpacked_limit(packed: int) -> int:
    return min(limits.UNPACKED_BYTES, max(limits.UNPACKED_BYTES_AT_ANY_RATIO, packed * limits.PACKING_RATIO))


def _require_unpacked(name: str, unpacked: int, packed: int) -> None:
    remedy = "Unpack it and give fairviz the folder."
    limits.require_within(unpacked, _unpacked_limit(packed), "bytes unpacked", name, remedy)


def checked_zip(name: str, data: bytes) -> zipfile.ZipFile:
    """`zipfile` never yields more than a member declares, so the declared sizes can be trusted."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    limits.require_within(len(members), limits.ARCHIVE_MEMBERS, "files", name, "Pack only the tables.")
    _require_unpacked(name, sum(member.file_size for member in members), len(data))
    return archive


def _gunzip(name: str, data: bytes) -> bytes:
    chunks = []
    size = 0
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while chunk := stream.read(2**24):
            size += len(chunk)
            _require_unpacked(name, size, len(data))
            chunks.append(chunk)
    return b"".join(chunks)
