"""Arrays that live in the pool while there is room, and in scratch files otherwise."""

from __future__ import annotations

import contextlib
import math
import mmap
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .scratch import Scratch

_HUGE_PAGE = 2**21
# Parts live long, and the holes that malloc would leave between them count as resident memory.
_LEAST_MAPPED_PART = 2**17
_PIECE_BYTES = 2**21


def zeros(shape: tuple[int, ...], dtype: Any, least_mapped: int = _HUGE_PAGE) -> np.ndarray:
    """Aligned zeros. Large ones get pages of their own, which unlike malloc's are sure to be given back."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < least_mapped or not hasattr(mmap, "MAP_PRIVATE"):
        spare = np.zeros(size + 64, np.uint8)
        return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):
        if size >= _HUGE_PAGE:
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype).reshape(shape)


class Part:
    """An array that is read by ranges of rows, wherever it lives."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._row_bytes = math.prod(shape[1:]) * self.dtype.itemsize
        self.nbytes = shape[0] * self._row_bytes

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Rows that the caller must not write to."""
        raise NotImplementedError

    def __reduce__(self) -> tuple:
        """A pickle holds the values themselves."""
        return _Unshelved, (np.array(self.read()),)

    def spans(self, start: int = 0, stop: int | None = None) -> Iterator[range]:
        """Runs of rows small enough to read at no cost in memory."""
        stop, step = self.shape[0] if stop is None else stop, max(_PIECE_BYTES // max(self._row_bytes, 1), 1)
        return (range(at, min(at + step, stop)) for at in range(start, stop, step))

    def pieces(self) -> Iterator[tuple[int, np.ndarray]]:
        return ((rows.start, self.read(rows.start, rows.stop)) for rows in self.spans())


class _Unshelved(Part):
    def __init__(self, array: np.ndarray) -> None:
        super().__init__(array.shape, array.dtype)
        self._array = array

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        return self._array[start:stop]


class Parcel(Part):
    """A part in this process's memory or scratch. It starts as zeros.

    Files are read rather than mapped, because mapped pages count as resident memory.
    """

    def __init__(self, shelf: Shelf, shape: tuple[int, ...], dtype: Any, array: np.ndarray | None) -> None:
        super().__init__(shape, dtype)
        self._scratch = shelf.scratch
        self._lock = threading.Lock()
        self._array = array
        if array is not None:
            self._give_back = weakref.finalize(self, shelf.give_back, self.nbytes)
        else:
            self._create_file()

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        stop = self.shape[0] if stop is None else stop
        if (array := self._array) is not None:
            return array[start:stop]
        out = np.empty((stop - start, *self.shape[1:]), self.dtype)
        with self._path.open("rb") as file:
            file.seek(start * self._row_bytes)
            if file.readinto(out.reshape(-1).view(np.uint8).data) != out.nbytes:
                raise OSError(f"The scratch file {self._path} was cut short while in use.")
        return out

    def write(self, start: int, rows: np.ndarray) -> None:
        with self._lock:
            if self._array is not None:
                self._array[start : start + len(rows)] = rows
            else:
                self._write_file(start, rows)

    def add(self, start: int, rows: np.ndarray, columns: slice) -> None:
        with self._lock:
            present = self.read(start, start + len(rows))
            present[:, columns] += rows
            if self._array is None:
                self._write_file(start, present)

    def spill(self) -> None:
        """Move to scratch."""
        with self._lock:
            if self._array is not None:
                self._create_file()
                self._write_file(0, self._array)
                self._array = None
                self._give_back()

    def _create_file(self) -> None:
        self._path = self._scratch.new_file()
        weakref.finalize(self, Path.unlink, self._path, missing_ok=True)
        with self._path.open("wb") as file:
            file.truncate(self.nbytes)

    def _write_file(self, start: int, rows: np.ndarray) -> None:
        with self._path.open("r+b") as file:
            file.seek(start * self._row_bytes)
            file.write(np.ascontiguousarray(rows, self.dtype).reshape(-1).view(np.uint8).data)


class Shelf:
    """Keeps the parcels in memory, plus the reservations, within the pool."""

    def __init__(self, pool: int, scratch: Scratch) -> None:
        self.pool, self.scratch = pool, scratch
        self._used = 0
        self._resident: weakref.WeakKeyDictionary[Parcel, None] = weakref.WeakKeyDictionary()
        self._lock = threading.RLock()  # a finalizer may run while it is held

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> Parcel:
        with self._lock:
            if self._used + math.prod(shape) * np.dtype(dtype).itemsize <= self.pool:
                return self.adopt(
                    zeros(shape, dtype, max(_LEAST_MAPPED_PART, min(self.pool >> 14, _HUGE_PAGE)))
                )
        return Parcel(self, shape, dtype, None)

    def put(self, array: np.ndarray) -> Parcel:
        """Keep a copy."""
        parcel = self.allocate(array.shape, array.dtype)
        parcel.write(0, array)
        return parcel

    def local(self, part: Part) -> Parcel:
        """The part itself if it is here, or else a copy."""
        if isinstance(part, Parcel):
            return part
        parcel = self.allocate(part.shape, part.dtype)
        for start, rows in part.pieces():
            parcel.write(start, rows)
        return parcel

    def adopt(self, array: np.ndarray) -> Parcel:
        """Keep the array itself, for which the caller has made room."""
        with self._lock:
            self._used += array.nbytes
            parcel = Parcel(self, array.shape, array.dtype, array)
            self._resident[parcel] = None
        return parcel

    def shrink(self, size: int) -> None:
        """Give up part of the pool for good."""
        with self.reserve(size):
            self.pool -= min(size, self.pool)

    def give_back(self, size: int) -> None:
        with self._lock:
            self._used -= size

    @contextlib.contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        """Set memory aside for a step's own arrays, spilling the oldest parcels to make room."""
        with self._lock:
            self._used += size
            oldest_first = list(self._resident) if self._used > self.pool else []
        try:
            while oldest_first and self._used > self.pool:
                oldest_first.pop(0).spill()
            del oldest_first
            yield
        finally:
            self.give_back(size)
