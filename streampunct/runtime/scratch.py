"""A run's private scratch folder, made on first use and removed afterwards."""

import contextlib
import gc
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

from dask.utils import format_bytes
from filelock import FileLock, Timeout

from ..errors import BudgetError, InputError

_PREFIX = "streampunct-scratch-"
_LOCK = "owner.lock"
_in_use: weakref.WeakSet["Scratch"] = weakref.WeakSet()


def reclaim(parent: Path) -> None:
    """Remove the scratch folders whose owners have died."""
    for folder in parent.glob(f"{_PREFIX}*"):
        try:
            if (folder / "owned").exists():
                with FileLock(folder / _LOCK, blocking=False):
                    shutil.rmtree(folder, ignore_errors=True)
        except (Timeout, OSError):  # a live run's, or another user's
            continue


def _claim(parent: Path) -> tuple[Path, FileLock]:
    """Make a folder that is ours while the lock is held."""
    reclaim(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    lock = FileLock(folder / _LOCK, thread_local=False)
    lock.acquire()
    (folder / "owned").touch()  # only now may others test the lock
    return folder, lock


def _release(folder: Path, lock: FileLock) -> None:
    """Remove a claimed folder."""
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def tidy() -> Iterator[None]:
    """Decorates a run, so that scratch which no result needs goes at once.

    A library's first call can leave the run's frames in a cycle, which keeps the files until it is collected.
    """
    before = len(_in_use)
    yield
    if len(_in_use) > before:
        gc.collect()


def require_disk(folder: Path, size: int, purpose: str, remedy: str) -> None:
    """Refuse a job whose files would not fit."""
    free = shutil.disk_usage(folder).free if size else 0
    if size > free:
        raise BudgetError(
            f"{purpose} needs {format_bytes(size)} of disk space in {folder}, "
            f"which has {format_bytes(free)} free. {remedy}"
        )


class Scratch:
    """Names files in a folder that lives as long as this object, or until `remove`."""

    def __init__(self, parent: str | Path | None) -> None:
        self.parent = Path(parent or tempfile.gettempdir())
        if not self.parent.is_dir():
            raise InputError(f"scratch must be an existing folder; got {str(parent)!r}. Create it first.")
        self._folder: Path | None = None
        self._files = 0
        self._lock = threading.Lock()

    def new_file(self) -> Path:
        with self._lock:
            if self._folder is None:
                self._folder, owner = _claim(self.parent)
                self._remove = weakref.finalize(self, _release, self._folder, owner)
                _in_use.add(self)
            self._files += 1
            return self._folder / str(self._files)

    def remove(self) -> None:
        if self._folder is not None:
            self._remove()
