"""Deciding whether an earlier run's checkpoints belong to this one."""

import hashlib
import importlib.metadata
import os
import platform
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import fsspec

from ..places import local_path
from ..runtime.journal import Journal

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "zarr")
_STAMPS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified")


def open_journal(folder: Path, inputs: Sequence[Any], run: Any, spare: int) -> Journal | None:
    """Keep what the folder holds only if the inputs' files, the code and ``run`` are all as they were.

    None where a change to the inputs could not be seen.
    """
    digest = hashlib.sha256(
        repr([run, platform.python_version(), *map(importlib.metadata.version, _LIBRARIES)]).encode()
    )
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    try:
        for place in inputs:
            for stamp in _stamps(place):
                digest.update(repr(stamp).encode())
    except OSError:
        return None
    mark = folder / digest.hexdigest()
    # Checkpoints are pickles, so only those that nobody else could have written are read.
    if not (mark.exists() and _private(folder)):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            return None
        folder.mkdir(0o700)
        mark.touch()
    return Journal(folder, spare)


def _private(folder: Path) -> bool:
    status = folder.lstat()
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)


def _stamps(place: Any) -> Iterator[tuple]:
    """Each file's name, size and time of change."""
    if (path := local_path(place)) is None:
        fs, prefix = fsspec.url_to_fs(place, use_listings_cache=False)
        files = {} if "http" in fs.protocol else fs.find(prefix, detail=True)
        if not files or not all(any(map(each.get, _STAMPS)) for each in files.values()):
            raise OSError
        yield from ((name, each["size"], *map(each.get, _STAMPS)) for name, each in sorted(files.items()))
        return
    for folder, folders, names in (
        os.walk(path, followlinks=True) if path.is_dir() else [("", [], [str(path)])]
    ):
        folders.sort()
        for name in sorted(names):
            status = os.stat(os.path.join(folder, name))
            yield folder, name, status.st_size, status.st_mtime_ns, status.st_ctime_ns
