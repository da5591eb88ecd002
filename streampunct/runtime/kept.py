"""Raw rows that a pass has kept on the shelf: a sample of the data, or all of it."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.compressed import csr_view
from ..data.sources import Source, stack
from .shelf import Parcel, Shelf


@dataclass(frozen=True)
class SparseParcel:
    """Rows in CSR form, read like a parcel."""

    shape: tuple[int, int]
    values: Parcel
    indices: Parcel
    pointers: Parcel

    def read(self, start: int, stop: int) -> Any:
        pointers = self.pointers.read(start, stop + 1)
        a, b = int(pointers[0]), int(pointers[-1])
        return csr_view(self.values.read(a, b), self.indices.read(a, b), pointers, self.shape[1])


def keep(shelf: Shelf, rows: Any) -> Parcel | SparseParcel:
    if isinstance(rows, np.ndarray):
        return shelf.put(rows)
    return SparseParcel(rows.shape, *map(shelf.put, (rows.data, rows.indices, rows.indptr)))


class KeptSource(Source):
    """Rows of ``origin``, in parts that follow each other from row ``first`` of ``rows``."""

    in_memory = True

    def __init__(
        self, origin: Source, parts: Sequence[Parcel | SparseParcel], rows: int, first: int = 0
    ) -> None:
        self.rows, self.feature_shape, self.dtype = rows, origin.feature_shape, origin.dtype
        self.sparse, self.row_entries, self._row_bytes = origin.sparse, origin.row_entries, origin.row_bytes
        self._parts = parts
        self._bounds = np.cumsum([first, *(part.shape[0] for part in parts)]).tolist()

    @property
    def row_bytes(self) -> int:
        return self._row_bytes

    def _touched(self, start: int, stop: int) -> range:
        return range(bisect.bisect_right(self._bounds, start) - 1, bisect.bisect_left(self._bounds, stop))

    def read(self, start: int, stop: int) -> Any:
        tops = self._bounds
        return stack(
            [
                self._parts[i].read(max(start, tops[i]) - tops[i], min(stop, tops[i + 1]) - tops[i])
                for i in self._touched(start, stop)
            ]
        )

    def _runs(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._bounds, rows, side="right")

    def restrict(self, start: int, stop: int) -> KeptSource:
        touched = self._touched(start, stop)
        return KeptSource(
            self, self._parts[touched.start : touched.stop], self.rows, self._bounds[touched.start]
        )
