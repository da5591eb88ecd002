"""Making a store appear whole or not at all, and never in the place of anything that it should not replace."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import shutil
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zarr
from filelock import FileLock, Timeout

from ..errors import InputError
from ..places import local_path
from ..runtime.scratch import Scratch, require_disk
from .objects import ObjectTarget

ATTRIBUTE = "streampunct"
# A key that only this kind of store has in its attribute.
_KINDS = {"result": "settings", "generated data": "mixture", "converted data": "converted"}


@dataclass(frozen=True)
class Output:
    """A store to be written at a path or a URL. It may replace only one of its own ``kind``."""

    place: Any
    kind: str = "result"
    overwrite: bool = False
    inputs: Sequence[Any] = ()
    scratch: Any = None

    @property
    def _work(self) -> Path:
        """A hidden folder for the lock, the checkpoints and, on a file system, the store so far."""
        if (path := local_path(self.place)) is not None:
            return path.with_name(f".{path.name}.partial")
        name = hashlib.sha256(self.place.rstrip("/").encode()).hexdigest()[:16]
        return Scratch(self.scratch).parent.resolve() / f".streampunct-{name}.partial"

    @property
    def checkpoints(self) -> Path:
        """This folder outlives a run that is stopped or killed."""
        return self._work / "checkpoints"

    def check(self, size: int = 0) -> None:
        """Refuse an output that would touch an input, replace the wrong thing, or not fit on its disk."""
        path = local_path(self.place)
        for source in self.inputs:
            if _overlap(source, self.place):
                raise InputError(
                    f"The output {self.place} overlaps the input {source}, which is never written to. "
                    "Choose an output elsewhere."
                )
        if path is None:
            ObjectTarget(self.place).check(self.overwrite)
            return
        if path.exists() and _KINDS[self.kind] not in _attribute(path):
            raise InputError(
                f"{path} already exists and is not a streampunct store of this kind ({self.kind}), so even "
                "--overwrite leaves it alone. Choose another output, or remove it yourself."
            )
        if path.exists() and not self.overwrite:
            raise InputError(
                f"{path} already exists. Pass --overwrite to replace it, or choose another output."
            )
        folder = next(parent for parent in path.parents if parent.exists())
        require_disk(folder, size, "The output", "Free some space, or write to another disk.")

    @contextlib.contextmanager
    def publishing(self) -> Iterator[zarr.Group]:
        """Yield a new group, which appears at ``place`` if the block ends without an error."""
        self.check()
        path = local_path(self.place)
        with (
            self._locked(),
            ObjectTarget(self.place).writing(self._work) if path is None else self._beside(path) as store,
        ):
            yield zarr.open_group(store, mode="w-" if path else "a", zarr_format=3)
            with warnings.catch_warnings(
                action="ignore"
            ):  # that the summary, which xarray asks for, is an extension
                zarr.consolidate_metadata(store)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        work = self._work
        made = [folder for folder in work.parents if not folder.exists()]
        try:
            work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(work / "lock", blocking=False, thread_local=False)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing {self.place}. Wait for it, or choose another output."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write beside {self.place} ({error.strerror}). Choose another output."
            ) from error
        resumable = False
        try:
            yield
        except BaseException as error:
            resumable = not isinstance(error, InputError) and any(self.checkpoints.glob("*.value"))
            raise
        finally:
            lock.release()
            if not resumable:
                shutil.rmtree(work, ignore_errors=True)
                with contextlib.suppress(OSError):  # unless it holds the store
                    for folder in made:
                        folder.rmdir()

    @contextlib.contextmanager
    def _beside(self, path: Path) -> Iterator[Path]:
        fresh, earlier = self._work / "new", self._work / "earlier"
        try:
            _restore(earlier, path)
            self.check()
            shutil.rmtree(fresh, ignore_errors=True)
            yield fresh
            self.check()
            if not (path.exists() and _exchange(fresh, path)):
                if path.exists():
                    path.rename(earlier)
                fresh.rename(path)
        finally:
            _restore(earlier, path)
            shutil.rmtree(fresh, ignore_errors=True)


def _overlap(source: Any, out: Any) -> bool:
    def parts(place: Any) -> Sequence[str]:
        place = place.rpartition("::")[2] if isinstance(place, str) else place  # past fsspec's caches
        path = local_path(place)
        return path.parts if path else place.rstrip("/").split("/") if isinstance(place, str) else [""]

    return all(a == b for a, b in zip(parts(source), parts(out), strict=False))


def _attribute(path: Path) -> Any:
    try:
        return zarr.open_group(path, mode="r").attrs.get(ATTRIBUTE) or {}
    except (OSError, ValueError):
        return {}


def _exchange(a: Path, b: Path) -> bool:
    """Swap two folders in one step, where Linux and the file system can."""
    with contextlib.suppress(AttributeError, OSError, TypeError):
        here, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
        return ctypes.CDLL(None).renameat2(here, bytes(a), here, bytes(b), exchange) == 0
    return False


def _restore(earlier: Path, path: Path) -> None:
    """Put back a result that was moved aside but not replaced; drop one that was replaced."""
    if earlier.exists() and not path.exists():
        earlier.rename(path)
    if earlier.exists():  # renamed first, so that a half-removed copy can never be put back
        trash = earlier.with_name("trash")
        shutil.rmtree(trash, ignore_errors=True)
        earlier.rename(trash)
