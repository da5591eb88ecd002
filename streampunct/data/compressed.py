"""The three arrays of a CSR or CSC matrix, read in checked pieces: the loops that follow check nothing."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ..errors import InputError
from .arrays import Array, Cursor

_SPAN = 2**16


def native(dtype: np.dtype) -> np.dtype:
    """The nearest dtype that compiled loops take."""
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        return np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    return dtype.newbyteorder("=")


class Compressed:
    """``lines`` rows or columns of a given ``length``, which hold ``size`` entries in all."""

    def __init__(
        self, name: str, values: Array, indices: Array, starts: Array, *, lines: int, length: int
    ) -> None:
        self.name, self.lines, self.length = name, lines, length
        self.dtype, self.in_memory = native(values.dtype), values.in_memory
        self._values, self._indices, self._starts = cursors = Cursor(values), Cursor(indices), Cursor(starts)
        self.decode_bytes = sum(cursor.decode_bytes for cursor in cursors)
        if starts.shape != (lines + 1,) or len(values.shape) != 1 or values.shape != indices.shape:
            raise self._damaged("the lengths of data, indices and indptr do not fit its shape")
        self.size = int(self.starts(lines, lines)[0])

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} is not a valid sparse matrix: {cause}. Write it again from the original."
        )

    def starts(self, first: int, last: int) -> np.ndarray:
        """Where each of these lines starts among the entries, and where the last one ends."""
        starts = self._starts.read(first, last + 1).astype(np.int64)
        if starts[0] < 0 or starts[-1] > self._values.array.shape[0] or (starts[1:] < starts[:-1]).any():
            raise self._damaged(f"indptr falls, or points past the data, between {first} and {last}")
        return starts

    def spans(self) -> Iterator[tuple[int, np.ndarray]]:
        """All the starts, in runs, each with the number of its first line."""
        for first in range(0, self.lines, _SPAN):
            yield first, self.starts(first, min(first + _SPAN, self.lines))

    def indices(self, first: int, last: int) -> np.ndarray:
        indices = self._indices.read(int(first), int(last))
        if len(indices) and not 0 <= indices.min() <= indices.max() < self.length:
            raise self._damaged(
                f"an index between entries {first} and {last} is outside 0 to {self.length - 1}"
            )
        return indices.astype(np.int32 if max(self.length, len(indices)) < 2**31 else np.int64, copy=False)

    def entries(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """A range of the indices, and of the values."""
        return self.indices(first, last), self._values.read(int(first), int(last)).astype(
            self.dtype, copy=False
        )

    def scan(self, piece: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The line, index and value of every entry, at most ``piece`` at a time."""
        for line, starts in self.spans():
            numbers = np.arange(line, line + len(starts) - 1, dtype=np.int32)
            for first in range(starts[0], starts[-1], piece):
                last = min(first + piece, starts[-1])
                yield np.repeat(numbers, np.diff(starts.clip(first, last))), *self.entries(first, last)


def csr_view(values: np.ndarray, indices: np.ndarray, starts: np.ndarray, features: int) -> csr_array:
    """SciPy's constructor would copy any view of a much larger array. ``starts`` need not begin at zero."""
    rows = csr_array((len(starts) - 1, features), dtype=values.dtype)
    rows.data, rows.indices, rows.indptr = values, indices, (starts - starts[0]).astype(indices.dtype)
    return rows
