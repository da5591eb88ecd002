"""Arrays with a row for each sample, blocked like the data."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.sources import Source
from .shelf import Parcel


@dataclass(frozen=True)
class Tall:
    """Part ``i`` holds the rows from ``bounds[i]`` to ``bounds[i + 1]``.

    This is also the lazy array that users get for results beyond the budget: index it by rows,
    or pass it to ``numpy.asarray`` or ``dask.array.from_array``.
    """

    bounds: Sequence[int]
    parts: Sequence[Parcel]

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

    def __len__(self) -> int:
        return self.bounds[-1]

    def _touched(self, start: int, stop: int) -> range:
        return range(bisect.bisect_right(self.bounds, start) - 1, bisect.bisect_left(self.bounds, stop))

    def _overlaps(self, start: int, stop: int) -> Iterator[tuple[Parcel, int, int, int]]:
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
        out = np.empty((stop - start, *self.shape[1:]), self.dtype)
        for part, top, a, b in self._overlaps(start, stop):
            out[a - start : b - start] = part.read(a - top, b - top)
        return out

    def add(self, start: int, rows: np.ndarray) -> None:
        for part, top, a, b in self._overlaps(start, start + len(rows)):
            part.add(a - top, rows[a - start : b - start])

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
        out = np.empty(self.shape, dtype or self.dtype)
        for part, top in zip(self.parts, self.bounds, strict=False):
            for at in range(0, part.shape[0], 2**14):
                stop = min(at + 2**14, part.shape[0])
                out[top + at : top + stop] = part.read(at, stop)
        return out


class TallSource(Source):
    """Raw rows that a pass has kept: a sample of the data, or all of it."""

    in_memory = True

    def __init__(self, tall: Tall, rows: int | None = None) -> None:
        self.tall = tall
        self.rows, self.feature_shape, self.dtype = rows or len(tall), (tall.width,), tall.dtype

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.tall.read(start, stop)

    def restrict(self, start: int, stop: int) -> TallSource:
        return TallSource(self.tall.restrict(start, stop), self.rows)
