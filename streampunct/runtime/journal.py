"""Checkpoints. A run is deterministic, so a rerun takes the same steps, and reads back those that were saved.

Steps are named by their order. Each is saved only if that costs a small share of the time that it took.
"""

from __future__ import annotations

import contextlib
import math
import pickle
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .freight import pack, unpack
from .shelf import Part

_BYTES_A_SECOND = 1e9
_SHARE_OF_TIME = 0.2
_LEAST_SECONDS = 0.02

# Runs a task for each job, where the parts among its arguments live.
Run = Callable[[Callable[..., Any], Sequence[tuple]], list[Any]]


@dataclass
class Journal:
    """One step's place in a folder, and the steps within it. ``spare`` bytes of the disk are left free."""

    folder: Path
    spare: int
    name: str = "step"
    taken: int = 0

    def next(self) -> Journal:
        self.taken += 1
        return self.within(self.taken)

    def within(self, number: int) -> Journal:
        return replace(self, name=f"{self.name}-{number}", taken=0)

    def _path(self, suffix: Any) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    def _read(self) -> tuple[bytes, list[tuple]] | None:
        """Files can be cut short by a power failure, and then do not count."""
        try:
            blob, layouts = pickle.loads(self._path("value").read_bytes())
            sizes = [math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layouts]
            whole = all(self._path(at).stat().st_size == size for at, size in enumerate(sizes))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return (blob, layouts) if whole else None

    @property
    def saved(self) -> bool:
        return self._read() is not None

    def load(self, run: Run) -> Any:
        blob, layouts = self._read()  # type: ignore[misc]
        return unpack(
            blob, run(_load_part, [(self._path(at), *each) for at, each in enumerate(layouts)]).__getitem__
        )

    def save(self, run: Run, value: Any, seconds: float) -> None:
        """A checkpoint that cannot be written is no reason to stop."""
        if seconds < _LEAST_SECONDS:
            return
        blob, parts = pack(value)
        size = len(blob) + sum(part.nbytes for part in parts)
        with contextlib.suppress(OSError):
            if (
                size > _SHARE_OF_TIME * seconds * _BYTES_A_SECOND
                or size + self.spare > shutil.disk_usage(self.folder).free
            ):
                return
            run(_save_part, [(part, self._path(at)) for at, part in enumerate(parts)])
            self._path("new").write_bytes(pickle.dumps((blob, [(part.shape, part.dtype) for part in parts])))
            self._path("new").replace(self._path("value"))
            for within in self.folder.glob(f"{self.name}-*") if self.taken else ():
                within.unlink()


def _save_part(_: Any, part: Part, path: Path) -> None:
    with path.open("wb") as file:
        for _, rows in part.pieces():
            file.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)


def _load_part(runtime: Any, path: Path, shape: tuple[int, ...], dtype: np.dtype) -> Part:
    parcel = runtime.shelf.allocate(shape, dtype)
    with path.open("rb") as file:
        for rows in parcel.spans():
            parcel.write(
                rows.start, np.fromfile(file, dtype, len(rows) * math.prod(shape[1:])).reshape(-1, *shape[1:])
            )
    return parcel
