"""What the engine may ask of a block of rows, and the dense answer.

Nothing above this layer looks inside a block, so a sparse block can keep its shift and scale implicit.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.sparse import issparse

from ..compiled import columns
from ..compiled.options import read_only
from .compressed import native
from .moments import Missing, Moments, log1p
from .sparse_block import SparseBlock, membership


class Block(Protocol):
    """Consecutive rows of the data."""

    def __len__(self) -> int: ...

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """``X @ matrix.T``: the dot products with each row of a dense matrix."""

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """``weights.T @ X``."""

    def sums_by(self, groups: np.ndarray, count: int) -> np.ndarray:
        """The sum of the rows in each of ``count`` groups."""

    def dots(self, other: Any) -> np.ndarray:
        """``X @ Y.T``, for another block of the same data."""

    def squared_norms(self) -> np.ndarray:
        """Each row's dot product with itself, which the caller must not write to."""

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

    def find(self, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int, float] | None:
        """The row, column and value of a stored entry that passes a test, from the first row that has one."""


@dataclass(frozen=True)
class DenseBlock:
    """A block held as a C-contiguous array, which is never written to."""

    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def times(self, matrix: np.ndarray) -> np.ndarray:
        return self.values @ matrix.astype(self.values.dtype, copy=False).T

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        return weights.astype(self.values.dtype, copy=False).T @ self.values

    def sums_by(self, groups: np.ndarray, count: int) -> np.ndarray:
        return membership(groups, count, self.values.dtype) @ self.values

    def dots(self, other: DenseBlock) -> np.ndarray:
        return self.values @ other.values.T

    def squared_norms(self) -> np.ndarray:
        return self._squared_norms

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return np.vecdot(self.values, self.values)

    def dense(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.values[rows]

    def moments(self, missing: Missing) -> Moments:
        sums = np.zeros((4, self.values.shape[1]))
        columns.moments(read_only(self.values), missing.marker, missing.nan, sums)
        return Moments.from_sums(len(self), *sums)

    def affine(
        self, missing: Missing, fill: np.ndarray, shift: np.ndarray, scale: np.ndarray, dtype: Any
    ) -> DenseBlock:
        out = np.empty(self.values.shape, dtype)
        columns.affine(read_only(self.values), missing.marker, missing.nan, fill, shift, scale, out)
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

    def find(self, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int, float] | None:
        passed = test(self.values)
        row, column = divmod(int(passed.argmax()), passed.shape[1])
        return (row, column, self.values[row, column]) if passed[row, column] else None


def as_block(raw: Any) -> Block:
    """Wrap raw rows, in a dtype and a layout that compiled loops take."""
    if issparse(raw):
        return SparseBlock.of(raw)
    return DenseBlock(np.require(raw, np.uint8 if raw.dtype == bool else native(raw.dtype), ["C", "A"]))
