"""Uncompressed arrays in files: ``.npy``, and copies on scratch."""

from __future__ import annotations

import contextlib
import errno
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import BudgetError, InputError
from .arrays import Array, Box, slab_shape


class FlatArray(Array):
    """Values that lie end to end in a file. They are read, since mapped pages count as resident memory."""

    copies = 1

    def __init__(
        self, path: Path, shape: tuple[int, ...], dtype: Any, offset: int = 0, fortran: bool = False
    ) -> None:
        self.path, self.name, self.shape, self.dtype = path.resolve(), str(path), shape, np.dtype(dtype)
        self.offset, self.seekable = offset, not fortran
        self._order = slice(None, None, -1 if fortran else 1)
        self.chunks = slab_shape(shape[self._order], self.dtype.itemsize)[self._order]

    @classmethod
    def like(cls, mapped: np.memmap) -> FlatArray:
        """The array that a memory map shows."""
        fortran = not mapped.flags.c_contiguous
        return cls(Path(str(mapped.filename)), mapped.shape, mapped.dtype, mapped.offset, fortran)

    def decode(self, box: Box) -> np.ndarray:
        box, shape = box[self._order], self.shape[self._order]
        out = np.empty([span.stop - span.start for span in box], self.dtype)
        first = sum(span.start * math.prod(shape[axis + 1 :]) for axis, span in enumerate(box))
        with self.path.open("rb") as file:
            file.seek(self.offset + first * self.dtype.itemsize)
            if file.readinto(out.reshape(-1).view(np.uint8).data) != out.nbytes:
                raise InputError(f"{self.name} is truncated: restore it from the original.")
        return out if self.seekable else out.T


def open_npy(path: Path) -> FlatArray:
    """NumPy parses the header and checks the length. No page of its map is touched."""
    try:
        return FlatArray.like(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise InputError(
            f"Cannot read {path} ({error}). It must be whole, and hold plain numbers."
        ) from error


@contextlib.contextmanager
def scratch_file(path: Path) -> Iterator[BinaryIO]:
    """Create a file to copy the data into."""
    try:
        with path.open("w+b") as file:
            yield file
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise BudgetError(
            f"{path.parent} has no room for a copy of the data by rows. Choose another with --scratch."
        ) from error


def write_at(file: BinaryIO, position: int, values: np.ndarray) -> None:
    """Write values in row-major order, from a position in bytes."""
    file.seek(position)
    file.write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
