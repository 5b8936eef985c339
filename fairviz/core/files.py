"""Where fairviz keeps files, and how it writes them."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairviz.core.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the pages and samples inside the package; a checkout keeps them beside it.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
SCRATCH_PREFIX = ".fairviz-"


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("FAIRVIZ_CACHE") or user_cache_path("fairviz")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Set FAIRVIZ_CACHE to a writable folder.") from error
    return folder


def trim_folder(folder: Path, *, keep: int) -> None:
    """Bound a cache folder by deleting its oldest files."""
    with os.scandir(folder) as entries:
        files = [entry for entry in entries if entry.is_file()]
    if len(files) > keep:
        for entry in sorted(files, key=lambda entry: entry.stat().st_mtime)[:-keep]:
            Path(entry).unlink(missing_ok=True)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` once the block ends well, so no reader sees half a file.

    A link still leads to the file afterwards, and the file keeps its mode.
    """
    with _explaining(path):
        # A pipe or a device, such as /dev/stdout, is written to and never replaced.
        is_stream = path.exists() and not path.is_file()
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(dir=None if is_stream else target.parent, prefix=SCRATCH_PREFIX) as scratch:
            draft = Path(scratch) / path.name
            yield draft
            if is_stream:
                path.write_bytes(draft.read_bytes())
                return
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files appear in `folder`, which is new or empty, only if the block ends well."""
    with _explaining(folder):
        target = Path(os.path.realpath(folder))
        exists = target.exists()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target if exists else target.parent, prefix=SCRATCH_PREFIX) as scratch:
            (draft := Path(scratch) / "draft").mkdir()
            yield draft
            if exists:
                _move_all(draft, target)
            else:
                draft.rename(target)


def _move_all(draft: Path, target: Path) -> None:
    """An existing folder is kept, since it may be a mounted volume or the shell's own."""
    files = list(draft.iterdir())
    try:
        for file in files:
            file.rename(target / file.name)
    except BaseException:
        for file in files:
            (target / file.name).unlink(missing_ok=True)
        raise
