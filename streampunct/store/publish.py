"""Making a store appear whole or not at all."""

import contextlib
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import zarr
from filelock import FileLock, Timeout

from ..errors import InputError
from ..runtime.scratch import require_disk

ATTRIBUTE = "streampunct"


@contextlib.contextmanager
def publishing(out: Any, *, overwrite: bool = False, inputs: Iterable[Any] = ()) -> Iterator[zarr.Group]:
    """Yield a new group, which becomes ``out`` if the block ends without an error.

    The group is built in a hidden folder beside ``out``, under a lock that keeps other runs away.
    """
    path = Path(out).resolve()
    check_target(path, overwrite, inputs)
    work = path.with_name(f".{path.name}.partial")
    fresh, earlier = work / "new", work / "earlier"
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock = FileLock(work / "lock", blocking=False, thread_local=False)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing {out}. Wait for it, or choose another output.") from None
    except OSError as error:
        raise InputError(f"Cannot write beside {out} ({error.strerror}). Choose another output.") from error
    try:
        _restore(earlier, path)
        check_target(path, overwrite, inputs)
        group = zarr.open_group(fresh, mode="w", zarr_format=3)
        yield group
        with warnings.catch_warnings():  # zarr notes that the summary is an extension; xarray asks for it
            warnings.filterwarnings("ignore", "Consolidated metadata")
            zarr.consolidate_metadata(fresh)
        check_target(path, overwrite, inputs)
        if path.exists():
            path.rename(earlier)
        fresh.rename(path)
    finally:
        _restore(earlier, path)
        lock.release()
        shutil.rmtree(work, ignore_errors=True)


def check_target(path: Path, overwrite: bool, inputs: Iterable[Any]) -> None:
    """Refuse an output that would touch an input, or replace anything but our own store."""
    for source in (Path(each).resolve() for each in inputs if isinstance(each, str | os.PathLike)):
        if path.is_relative_to(source) or source.is_relative_to(path):
            raise InputError(
                f"The output {path} overlaps the input {source}, which is never written to. "
                "Choose an output elsewhere."
            )
    if not path.exists():
        return
    if not _is_ours(path):
        raise InputError(
            f"{path} already exists and is not a streampunct store, so even --overwrite leaves it alone. "
            "Choose another output, or remove it yourself."
        )
    if not overwrite:
        raise InputError(f"{path} already exists. Pass --overwrite to replace it, or choose another output.")


def require_room(out: Any, size: int) -> None:
    """Refuse an output that its disk cannot hold."""
    folder = next(parent for parent in Path(out).resolve().parents if parent.exists())
    require_disk(folder, size, "The output", "Free some space, or write to another disk.")


def _is_ours(path: Path) -> bool:
    try:
        return ATTRIBUTE in zarr.open_group(path, mode="r").attrs
    except (OSError, ValueError):
        return False


def _restore(earlier: Path, path: Path) -> None:
    """Put back a result that was moved aside but not replaced; drop one that was replaced."""
    if earlier.exists() and not path.exists():
        earlier.rename(path)
    if earlier.exists():  # renamed first, so that a half-removed copy can never be put back
        trash = earlier.with_name("trash")
        shutil.rmtree(trash, ignore_errors=True)
        earlier.rename(trash)
