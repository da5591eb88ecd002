"""What the engine may ask of a block of rows, and the dense answer.

Nothing above this layer looks inside a block, so a sparse block can keep its shift and scale implicit.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..compiled import columns
from .moments import Missing, Moments


class Block(Protocol):
    """Consecutive rows of the data."""

    def __len__(self) -> int: ...

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """``X @ matrix.T``: the dot products with each row of a dense matrix."""

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """``weights.T @ X``."""

    def dots(self, other: Any) -> np.ndarray:
        """``X @ Y.T``, for another block of the same data."""

    def squared_norms(self) -> np.ndarray:
        """Each row's dot product with itself."""

    def dense(self, rows: np.ndarray | slice = ...) -> np.ndarray:
        """Some of the rows, written out."""

    def moments(self, missing: Missing) -> Moments:
        """Each feature's statistics."""

    def affine(
        self, missing: Missing, fill: np.ndarray, shift: np.ndarray, scale: np.ndarray, dtype: Any
    ) -> Block:
        """``(X - shift) * scale``, with ``fill`` in place of missing values."""

    def scale_rows(self, factors: np.ndarray) -> Block:
        """Each row times its factor."""

    def marked(self, missing: Missing) -> Block:
        """Raw rows as floats, with NaN in place of missing values."""

    def totals(self) -> np.ndarray:
        """The sum of each marked row, leaving out NaN."""

    def log1p(self) -> Block:
        """``log(1 + X)`` of marked rows."""


def log1p(values: np.ndarray) -> np.ndarray:
    """``log(1 + values)``, with minus infinity outside its domain: NaN would pass for a missing value."""
    out = np.maximum(values, -1)
    with np.errstate(divide="ignore"):
        return np.log1p(out, out=out)


@dataclass(frozen=True)
class DenseBlock:
    """A block held as a C-contiguous array, which is never written to."""

    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def times(self, matrix: np.ndarray) -> np.ndarray:
        return self.values @ matrix.astype(self.values.dtype, copy=False).T

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        return weights.astype(self.values.dtype, copy=False).T @ self.values

    def dots(self, other: DenseBlock) -> np.ndarray:
        return self.values @ other.values.T

    def squared_norms(self) -> np.ndarray:
        return np.vecdot(self.values, self.values)

    def dense(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.values[rows]

    def moments(self, missing: Missing) -> Moments:
        sums = np.zeros((4, self.values.shape[1]))
        columns.moments(self._read_only(), missing.marker, missing.nan, sums)
        return Moments.from_sums(len(self), *sums)

    def affine(
        self, missing: Missing, fill: np.ndarray, shift: np.ndarray, scale: np.ndarray, dtype: Any
    ) -> DenseBlock:
        out = np.empty(self.values.shape, dtype)
        columns.affine(self._read_only(), missing.marker, missing.nan, fill, shift, scale, out)
        return DenseBlock(out)

    def scale_rows(self, factors: np.ndarray) -> DenseBlock:
        with np.errstate(invalid="ignore", over="ignore"):
            return DenseBlock(self.values * factors[:, None].astype(self.values.dtype))

    def marked(self, missing: Missing) -> DenseBlock:
        return DenseBlock(missing.mark(self.values))

    def totals(self) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.values.sum(axis=1, dtype=np.float64, where=~np.isnan(self.values))

    def log1p(self) -> DenseBlock:
        return DenseBlock(log1p(self.values))

    def _read_only(self) -> np.ndarray:
        """numba would compile each loop twice, for writable rows and for read-only ones."""
        view = self.values.view()
        view.flags.writeable = False
        return view


def as_block(raw: np.ndarray) -> Block:
    """Wrap raw rows, in a dtype and a layout that compiled loops take."""
    dtype = raw.dtype.newbyteorder("=")
    if dtype.kind == "b":
        dtype = np.dtype(np.uint8)
    elif dtype.kind == "f" and dtype.itemsize not in (4, 8):
        dtype = np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    return DenseBlock(np.require(raw, dtype, ["C", "A"]))
