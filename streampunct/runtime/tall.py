"""Arrays with a row for each sample, blocked like the data."""

from __future__ import annotations

import bisect
import itertools
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .shelf import Shelf


@dataclass(frozen=True)
class Tall:
    """Part ``i`` holds the rows from ``bounds[i]`` to ``bounds[i + 1]``.

    This is also the lazy array that users get for results beyond the budget: index it by rows,
    or pass it to ``numpy.asarray`` or ``dask.array.from_array``.
    """

    bounds: Sequence[int]
    parts: Sequence[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.bounds[-1], *self.parts[0].shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self.parts[0].dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def width(self) -> int:
        return self.shape[1] if self.ndim > 1 else 1

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize

    def __dask_tokenize__(self) -> str:
        """Otherwise dask would pickle all the values, only to name them."""
        return uuid.uuid4().hex

    def __len__(self) -> int:
        return self.bounds[-1]

    def _touched(self, start: int, stop: int) -> range:
        return range(bisect.bisect_right(self.bounds, start) - 1, bisect.bisect_left(self.bounds, stop))

    def _overlaps(self, start: int, stop: int) -> Iterator[tuple[Any, int, int, int]]:
        """Each part that these rows touch, its first row, and the rows that it shares with them."""
        for i in self._touched(start, stop):
            yield self.parts[i], self.bounds[i], max(start, self.bounds[i]), min(stop, self.bounds[i + 1])

    def restrict(self, start: int, stop: int) -> Tall:
        """Only the parts that hold these rows, which keep their numbers."""
        touched = self._touched(start, stop)
        return Tall(self.bounds[touched.start : touched.stop + 1], self.parts[touched.start : touched.stop])

    def read(self, start: int, stop: int) -> np.ndarray:
        """Rows that the caller must not write to."""
        if len(self._touched(start, stop)) == 1:
            part, top, a, b = next(self._overlaps(start, stop))
            return part.read(a - top, b - top)
        return self.copy_to(np.empty((stop - start, *self.shape[1:]), self.dtype), start)

    def _pieces(self, start: int, stop: int) -> Iterator[tuple[Any, int, int, int]]:
        """As `_overlaps`, in pieces small enough to read from scratch at no cost in memory."""
        for part, top, a, b in self._overlaps(start, stop):
            yield from (
                (part, top, top + rows.start, top + rows.stop) for rows in part.spans(a - top, b - top)
            )

    def pieces(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """The same pieces' values, each with the number of its first row."""
        return ((a, part.read(a - top, b - top)) for part, top, a, b in self._pieces(start, stop))

    def localised(self, shelf: Shelf) -> Tall:
        """The same values, all on this shelf."""
        return Tall(self.bounds, [shelf.local(part) for part in self.parts])

    def copy_to(self, out: np.ndarray, start: int) -> np.ndarray:
        """Fill ``out`` with the rows from ``start``."""
        for at, rows in self.pieces(start, start + len(out)):
            out[at - start : at - start + len(rows)] = rows
        return out

    def add(self, start: int, rows: np.ndarray, columns: slice = slice(None)) -> None:
        for part, top, a, b in self._pieces(start, start + len(rows)):
            part.add(a - top, rows[a - start : b - start], columns)

    def __getitem__(self, index: Any) -> np.ndarray:
        rows, *rest = index if isinstance(index, tuple) else (index,)
        if not isinstance(rows, slice | int | np.integer):
            raise TypeError(f"Index this lazy array by a row or a slice of rows; got {type(rows).__name__}.")
        wanted = range(len(self))[rows]
        if isinstance(wanted, int):
            return np.array(self.read(wanted, wanted + 1))[(0, *rest)]
        first, last = sorted((wanted[0], wanted[-1])) if wanted else (0, -1)
        return np.array(self.read(first, last + 1)[(slice(None, None, wanted.step), *rest)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.copy_to(np.empty(self.shape, dtype or self.dtype), 0)


def tall_zeros(shelf: Shelf, bounds: Sequence[int], width: int, dtype: Any) -> Tall:
    return Tall(bounds, [shelf.allocate((b - a, width), dtype) for a, b in itertools.pairwise(bounds)])
