"""Where fairviz keeps files, and how it writes them."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairviz.core.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the pages and samples inside the package; a checkout keeps them beside it.
APP_ROOT = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent
SCRATCH_PREFIX = ".fairviz-"


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Not `mkdtemp`: on Windows, a file that is moved out of its folder stays readable by its owner alone."""
    folder = parent / f"{SCRATCH_PREFIX}{secrets.token_hex(6)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A signal to stop waits until the block has ended."""
    is_main = threading.current_thread() is threading.main_thread()
    caught = list[int]()
    stops = [each for each in signal.Signals if is_main and each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    handlers = {stop: signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, signal.SIG_DFL if handler is None else handler)
        for number in caught:
            signal.raise_signal(number)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written to and never replaced."""
    return path.exists() and not path.is_file()


def require_writable(path: Path) -> None:
    """Before the work, so that none of it is lost."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not _is_stream(path):
        with _explaining(path), _scratch(Path(os.path.realpath(path)).parent) as scratch:
            (scratch / path.name).touch()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """All are written in full before any replaces its file. A link still leads to it, and it keeps its mode."""
    with ExitStack() as stack:
        drafts = {}
        for path, content in contents.items():
            with _explaining(path):
                if _is_stream(path):
                    path.write_bytes(content)
                    continue
                target = Path(os.path.realpath(path))
                drafts[target] = draft = stack.enter_context(_scratch(target.parent)) / target.name
                draft.write_bytes(content)
                if target.exists():
                    shutil.copymode(target, draft)
        with _uninterrupted():
            for target, draft in drafts.items():
                with _explaining(target):
                    draft.replace(target)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files appear in `folder`, which is new or empty, only if the block ends well."""
    with _explaining(folder):
        target = Path(os.path.realpath(folder))
        exists = target.exists()
        target.parent.mkdir(parents=True, exist_ok=True)
        with _scratch(target if exists else target.parent) as scratch:
            draft = scratch / "draft"
            draft.mkdir()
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
