"""The one way in which anything is kept on disk. What is missing, damaged or unwritable costs only a recomputation."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fairviz.core.errors import InputError
from fairviz.core.files import write_files

Value = TypeVar("Value")
# FAIRVIZ_CACHE may name a folder that holds other things, and only files that begin so are ever removed.
PREFIX = "fairviz-cache-"


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("FAIRVIZ_CACHE") or user_cache_path("fairviz")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Set FAIRVIZ_CACHE to a writable folder.") from error
    return folder


@dataclass
class DiskCache:
    """Keeps the newest `size` files. Nothing is kept under the key None."""

    folder: str
    size: int

    def _path(self, key: str) -> Path:
        return cache_folder(self.folder) / f"{PREFIX}{key}"

    def read(self, key: str | None, unpack: Callable[[bytes], Value]) -> Value | None:
        with suppress(Exception):  # Each parser has its own for a damaged file.
            return unpack(self._path(key).read_bytes()) if key else None
        return None

    def write(self, key: str | None, content: bytes) -> None:
        with suppress(OSError, InputError):
            if key:
                write_files({self._path(key): content})
                own = cache_folder(self.folder).glob(f"{PREFIX}*")
                for file in sorted(own, key=os.path.getmtime)[: -self.size]:
                    file.unlink(missing_ok=True)
