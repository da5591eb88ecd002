"""A block of sparse rows, whose time and memory follow the non-zeros even once it is centred."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from ..compiled import sparse
from ..compiled.options import read_only
from .moments import Missing, Moments, log1p

# A feature that is stored in more than this share of a block's rows is written out and shifted in place.
# Only such a feature can have a mean far above its spread, which would cancel in float32.
_CROWDED = 0.75
# A feature that half of the first few rows lack has spread enough, which spares counting the others.
_SCREENED_ROWS = 64


@dataclass(frozen=True)
class SparseBlock:
    """``S + factors @ offsets``: compressed rows without duplicates, and one outer product for each shift.

    With ``gaps``, what S does not store is missing rather than zero.
    """

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    factors: np.ndarray
    offsets: np.ndarray
    gaps: bool = False

    @classmethod
    def of(cls, raw: Any) -> SparseBlock:
        """Wrap CSR rows whose indices are known to be in range."""
        starts = raw.indptr.astype(np.uint64)
        indices = np.require(raw.indices, np.int32, ["C", "A"]).view(np.uint32)
        if sparse.has_duplicates(starts, indices, raw.shape[1]):
            summed = raw.copy()
            summed.sum_duplicates()
            return cls.of(summed)
        values = np.require(raw.data, np.uint8 if raw.dtype == bool else None, ["C", "A"])
        factors, offsets = np.empty((raw.shape[0], 0), np.float32), np.empty((0, raw.shape[1]), np.float32)
        return cls(starts, indices, values, factors, offsets)

    def __len__(self) -> int:
        return len(self.factors)

    @property
    def features(self) -> int:
        return self.offsets.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self._rows, self.factors, self.offsets))

    @property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.indices, self.values

    def stored(self) -> csr_array:
        """S."""
        arrays = self.values, self.indices.view(np.int32), self.starts.astype(np.int32)
        return csr_array(arrays, shape=(len(self), self.features))

    def times(self, matrix: np.ndarray) -> np.ndarray:
        # A matrix in Fortran order is used where it lies, whatever its precision.
        by_feature = np.ascontiguousarray(matrix.T, np.result_type(matrix, self.values, np.float32))
        out = np.dot(self.factors, self.offsets @ by_feature)
        sparse.add_product(self._rows, out, by_feature, False)
        return out.astype(np.result_type(self.values, np.float32), copy=False)

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        by_row = np.ascontiguousarray(weights, np.result_type(self.values, np.float32))
        out = np.dot(self.offsets.T, self.factors.T @ by_row, out=_aligned(self.features, by_row))
        sparse.add_product(self._rows, by_row, out, True)
        return out.T

    def sums_by(self, groups: np.ndarray, count: int) -> np.ndarray:
        members = membership(groups, count, self.values.dtype)
        return (members @ self.stored()).toarray() + (members @ self.factors) @ self.offsets

    def dots(self, other: SparseBlock) -> np.ndarray:
        left = np.hstack([self.times(other.offsets), self.factors])
        out = np.dot(left, np.hstack([other.factors, other._stored_times(self.offsets)]).T.astype(left.dtype))
        by_column = other.stored().tocsc()
        columns = by_column.indptr.astype(np.uint64), by_column.indices.view(np.uint32), by_column.data
        sparse.add_dots(self._rows, columns, out)
        return out

    def _stored_times(self, matrix: np.ndarray) -> np.ndarray:
        """``S @ matrix.T``, in float64."""
        out = np.zeros((len(self), len(matrix)))
        sparse.add_product(self._rows, out, np.ascontiguousarray(matrix.T, np.float64), False)
        return out

    def squared_norms(self) -> np.ndarray:
        return self._squared_norms

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        offsets = self.offsets.astype(np.float64)
        implicit = np.vecdot(
            self.factors, 2 * self._stored_times(offsets) + self.factors @ (offsets @ offsets.T)
        )
        norms = sparse.row_sums(self.starts, self.values, True) + implicit
        return np.maximum(norms, 0).astype(np.result_type(self.values, np.float32))

    def dense(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.stored()[rows].toarray() + np.dot(self.factors[rows], self.offsets)

    def moments(self, missing: Missing) -> Moments:
        sums = np.zeros((self.features, 5))
        sparse.moments(self.indices, self.values, missing.marker, missing.nan, sums)
        origin, absent, total, squares, present = sums.T
        unstored = len(self) - present - absent
        if self.gaps or missing.marker == 0:
            return Moments.from_sums(len(self), origin, absent + unstored, total, squares)
        with np.errstate(invalid="ignore", over="ignore"):
            total, squares = total - unstored * origin, squares + unstored * origin * origin
            if len(self.offsets):
                factors, offsets = self.factors.astype(np.float64), self.offsets.astype(np.float64)
                cross = np.zeros(offsets.T.shape)
                sparse.add_product(self._rows, factors, cross, True)
                implicit = factors.sum(axis=0) @ offsets
                squares += ((2 * cross.T + factors.T @ factors @ offsets) * offsets).sum(axis=0)
                total, squares = total + implicit, squares - 2 * origin * implicit
        return Moments.from_sums(len(self), origin, absent, total, squares)

    def affine(
        self, missing: Missing, fill: np.ndarray, shift: np.ndarray, scale: np.ndarray, dtype: Any
    ) -> SparseBlock:
        head = min(_SCREENED_ROWS, len(self))
        counts = sparse.count(self.indices[: self.starts[head]], self.features)
        counts = sparse.count(self.indices, self.features) if 2 * counts.max() > head else 0 * counts
        crowded = np.flatnonzero(counts > _CROWDED * len(self))
        unstored = fill if self.gaps or missing.marker == 0 else np.zeros(self.features)
        with np.errstate(over="ignore"):
            offsets = np.vstack([self.offsets * scale, (unstored - shift) * scale]).astype(dtype)
        factors = np.hstack([self.factors, np.ones((len(self), 1))]).astype(dtype)
        if not (len(crowded) or missing.any() or self.gaps) and (scale == scale[0]).all():
            return SparseBlock(
                self.starts, self.indices, _scaled(self.values, scale[0], dtype), factors, offsets
            )
        table = np.stack([fill, unstored, scale], axis=1, dtype=np.float64)
        table[crowded, 1] = shift[crowded]
        slots = np.full(self.features, -1, np.int32)
        slots[crowded] = np.arange(len(crowded))
        size = len(self.values) + len(crowded) * len(self) - int(counts[crowded].sum())
        out = np.empty_like(self.starts), np.empty(size, np.uint32), np.empty(size, dtype)
        blank = crowded.astype(np.uint32), offsets[-1, crowded]
        sparse.affine(self._rows, missing.marker, missing.nan, table, slots, blank, out)
        offsets[-1, crowded] = 0  # earlier shifts found the same features crowded, and are zero there too
        return SparseBlock(*out, factors, offsets)

    def scale_rows(self, factors: np.ndarray) -> SparseBlock:
        with np.errstate(invalid="ignore", over="ignore"):
            factors = factors.astype(self.values.dtype)
            values = np.repeat(factors, np.diff(self.starts).astype(np.intp))
            values *= self.values
            return replace(self, values=values, factors=self.factors * factors[:, None])

    def marked(self, missing: Missing) -> SparseBlock:
        return replace(self, values=missing.mark(self.values), gaps=self.gaps or missing.marker == 0)

    def totals(self) -> np.ndarray:
        return sparse.row_sums(self.starts, self.values, False)

    def log1p(self) -> SparseBlock:
        return replace(self, values=log1p(self.values))

    def find(self, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int, float] | None:
        found = np.flatnonzero(test(self.values))
        if not len(found):
            return None
        row = np.searchsorted(self.starts, np.uint64(found[0]), side="right") - 1
        return int(row), int(self.indices[found[0]]), self.values[found[0]]


def _scaled(values: np.ndarray, factor: float, dtype: Any) -> np.ndarray:
    out = np.empty(len(values), dtype)
    sparse.scale(read_only(values), factor, out)
    return out


def membership(groups: np.ndarray, count: int, dtype: Any) -> csr_array:
    """A row for each group, with ones in its members' columns."""
    return csc_array(
        (np.ones(len(groups), dtype), groups, np.arange(len(groups) + 1)), (count, len(groups))
    ).tocsr()


def _aligned(rows: int, like: np.ndarray) -> np.ndarray:
    """An empty matrix that starts on a cache line, so that scattered updates touch fewer lines."""
    size = rows * like.shape[1]
    buffer = np.empty(size + 16, like.dtype)
    skip = -buffer.ctypes.data % 64 // like.itemsize
    return buffer[skip : skip + size].reshape(rows, like.shape[1])
