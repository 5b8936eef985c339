"""Named bytes from a folder, a zip or an upload. Sizes are checked before anything is unpacked."""

import gzip
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from fairviz.base import limits
from fairviz.base.errors import InputError

_SPARK_PART = re.compile(r"part-\d+.*\.parquet")


@dataclass(frozen=True)
class Source:
    """One file, or the part files of one Spark folder."""

    name: str
    readers: tuple[Callable[[], bytes], ...]

    @property
    def suffix(self) -> str:
        if self.name.endswith("/"):
            return ".parquet"
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    def contents(self) -> Iterator[bytes]:
        for read in self.readers:
            yield _gunzip(self.name, read()) if self.name.lower().endswith(".gz") else read()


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
        if path.is_file():
            return from_bytes(path.name, path.read_bytes()) if path.suffix.lower() == ".zip" else _one(path)
        files = [*path.glob("*"), *path.glob("*/part-*.parquet")]
        named = {f"{path.resolve().name}/{file.relative_to(path).as_posix()}": file for file in files}
        return _gather((name, file.read_bytes) for name, file in named.items() if file.is_file())


def _one(path: Path) -> list[Source]:
    return [Source(path.name, (path.read_bytes,))]


def from_bytes(name: str, data: bytes) -> list[Source]:
    if not name.lower().endswith(".zip"):
        return [Source(name, (lambda: data,))]
    with reading(name):
        archive = checked_zip(name, data)
    members = (member for member in archive.infolist() if not member.is_dir())
    return _gather((member.filename.replace("\\", "/"), partial(archive.read, member)) for member in members)


def _gather(files: Iterable[tuple[str, Callable[[], bytes]]]) -> list[Source]:
    """Join Spark part files, pass over what systems leave behind, and drop a folder that all names share."""
    readers = defaultdict(list)
    for name, read in sorted(files, key=lambda file: file[0]):
        path = PurePosixPath(name)
        if path.name.startswith((".", "~$", "_SUCCESS")) or "__MACOSX" in path.parts:
            continue
        readers[f"{path.parent}/" if _SPARK_PART.fullmatch(path.name) else name].append(read)
    tops = {name.partition("/")[0] for name in readers}
    shared = len(tops) == 1 and all(name.partition("/")[2] for name in readers)
    return [Source(name.partition("/")[2] if shared else name, tuple(reads)) for name, reads in readers.items()]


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
    chunks, size = [], 0
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while chunk := stream.read(2**24):
            size += len(chunk)
            _require_unpacked(name, size, len(data))
            chunks.append(chunk)
    return b"".join(chunks)
