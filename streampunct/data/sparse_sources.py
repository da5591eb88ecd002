"""Sources over compressed rows (CSR) and compressed columns (CSC), in memory or in any store."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from .. import meter
from ..errors import InputError
from .arrays import Array, Group
from .compressed import Compressed, csr_view
from .sources import Source
from .transposing import ENTRY_BYTES, WINDOW, transpose


class SparseSource(Source):
    """Rows differ in size, so ``row_bytes`` is the mean over the fullest window of 32 rows.

    Any run of rows then fits in ``row_bytes`` each plus two windows, which ``decode_bytes`` includes.
    Reads are metered at ``row_bytes`` a row too, so that a pass counts as ``rows * row_bytes``.
    """

    sparse = True

    def __init__(self, matrix: Compressed, shape: tuple[int, int]) -> None:
        self._describe(shape, matrix.dtype, 0)
        if self.features >= 2**31:
            raise InputError(f"Sparse data may have at most {2**31 - 1} features; got {self.features}.")
        self.matrix = matrix

    def _measure(self, fullest: int) -> None:
        self.row_entries = -(-fullest // min(WINDOW, self.rows))
        self.decode_bytes = self.matrix.decode_bytes + 2 * WINDOW * self.row_bytes

    @property
    def row_bytes(self) -> int:
        return 8 + self.row_entries * (4 + self.dtype.itemsize)


class CsrSource(SparseSource):
    def __init__(self, matrix: Compressed) -> None:
        super().__init__(matrix, (matrix.lines, matrix.length))
        self.in_memory = matrix.in_memory
        spans = (np.append(starts[::WINDOW], starts[-1]) for _, starts in matrix.spans())
        self._measure(max(int(np.diff(bounds).max()) for bounds in spans))

    def read(self, start: int, stop: int) -> csr_array:
        starts = self.matrix.starts(start, stop)
        indices, values = self.matrix.entries(starts[0], starts[-1])
        meter.count("bytes", (stop - start) * self.row_bytes)
        return csr_view(values, indices, starts, self.features)


class CscSource(SparseSource):
    """Each read scans all the entries, so a pass should go over the `staged` source."""

    def __init__(self, matrix: Compressed) -> None:
        super().__init__(matrix, (matrix.length, matrix.lines))
        self._piece = max(1, min(matrix.size, 2**18))
        self._windows = np.zeros(-(-self.rows // WINDOW), np.int64)
        for first in range(0, matrix.size, self._piece):
            np.add.at(
                self._windows, matrix.indices(first, min(first + self._piece, matrix.size)) // WINDOW, 1
            )
        self._measure(int(self._windows.max()))
        self.decode_bytes += (
            ENTRY_BYTES * (self._piece + WINDOW * self.row_entries) + 3 * self._windows.nbytes
        )

    def _scan(self, piece: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        meter.count("bytes", self.rows * self.row_bytes)
        return self.matrix.scan(piece)

    def read(self, start: int, stop: int) -> csr_array:
        kept = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, self.dtype))]
        for columns, rows, values in self._scan(self._piece):
            wanted = np.flatnonzero((rows >= start) & (rows < stop))
            kept.append((columns[wanted], rows[wanted] - start, values[wanted]))
        columns, rows, values = map(np.concatenate, zip(*kept, strict=True))
        return coo_array((values, (rows, columns)), shape=(stop - start, self.features)).tocsr()

    def staged(self, new_file: Callable[[], Path], memory: int) -> Source:
        piece = self._piece + min(memory // ENTRY_BYTES, 2**22)
        shape = self.rows, self.features
        rows = transpose(self._scan(piece), shape, self.dtype, self._windows, piece, new_file)
        return CsrSource(rows).standing_for(self)


def open_sparse(group: Group, sample_axis: int) -> SparseSource:
    """A matrix stored by columns is stored by samples if those are on axis 1."""
    parts = [part for name in ("data", "indices", "indptr") if isinstance(part := group.child(name), Array)]
    shape = tuple(int(size) for size in group.attrs.get("shape", ()))
    if len(parts) != 3 or len(shape) != 2:
        raise InputError(
            f"{group.name} is no whole sparse matrix: it needs data, indices, indptr and two axes."
        )
    axis = Source()._describe(shape, parts[0].dtype, sample_axis)
    major = int(group.attrs["encoding-type"] == "csc_matrix")
    matrix = Compressed(group.name, *parts, lines=shape[major], length=shape[1 - major])
    return CsrSource(matrix) if axis == major else CscSource(matrix)
