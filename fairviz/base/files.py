"""Where fairviz keeps files, and how it writes them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairviz.base.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the pages and samples inside the package; a checkout keeps them beside it.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("FAIRVIZ_CACHE") or user_cache_path("fairviz")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def trim_folder(folder: Path, *, keep: int) -> None:
    """Bound a cache folder by deleting its oldest files."""
    with os.scandir(folder) as entries:
        files = [entry for entry in entries if entry.is_file()]
    if len(files) > keep:
        for entry in sorted(files, key=lambda entry: entry.stat().st_mtime)[:-keep]:
            Path(entry).unlink(missing_ok=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` once the block ends well, so no reader sees half a file."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fairviz-") as scratch:
            draft = Path(scratch) / path.name
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
