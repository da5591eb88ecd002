"""The full kernel, evaluated tile by tile in every product, or once if it is small."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .. import meter
from ..data.dataset import Dataset
from ..kernels import Kernel
from ..masks.layout import pieces
from ..runtime.runtime import Runtime
from ..runtime.shelf import zeros
from ..runtime.sweep import slice_rows, split, sweep
from ..runtime.tall import Tall
from .base import balance, scatter_product

# Smaller tiles are bound by memory traffic. Very long rows make up this side out of the pool.
_LEAST_SIDE = 64


@dataclass(frozen=True)
class ExactKernel:
    """``hollow`` leaves out the diagonal."""

    data: Dataset
    kernel: Kernel
    dtype: np.dtype
    hollow: bool = False

    @property
    def rows(self) -> int:
        return self.data.rows

    def apply(self, runtime: Runtime, vectors: Tall) -> list[Tall]:
        strips, size = self._strips(runtime, runtime.budget.pool // 2)
        shares = balance(
            strips, [len(s) * (self.rows - (s.start + s.stop) / 2) for s in strips], runtime.lanes
        )
        with runtime.reserve(size, "The exact kernel"):
            return [scatter_product(runtime, _add_tiles, [(self, share) for share in shares], vectors)]

    def stored(self, runtime: Runtime) -> StoredMatrix:
        """Evaluate every entry once."""
        return runtime.share(_store, [(self,)])[0]

    def _step(self, runtime: Runtime) -> int:
        square = math.isqrt(runtime.budget.slice_bytes // self.dtype.itemsize)
        return min(slice_rows(runtime, self.data.row_bytes), square, 512)

    def _strips(self, runtime: Runtime, memory: int) -> tuple[list[range], int]:
        """The runs of rows that threads hold while all later rows stream past, and their memory."""
        # Tiles that outgrow a slice take as much again, for the rows that stream past.
        copies = 2 if self._step(runtime) < _LEAST_SIDE else 1
        row_bytes = copies * self.data.row_bytes * runtime.budget.threads
        rows = max(min(memory // row_bytes, math.ceil(self.rows / (4 * runtime.lanes))), self._step(runtime))
        return pieces(range(self.rows), rows), min(rows * row_bytes, memory)

    def _tiles(self, runtime: Runtime, strip: range) -> Iterator[tuple[int, int, np.ndarray]]:
        """The strip's tiles on and above the diagonal, with their corners."""
        step = max(self._step(runtime), min(len(strip) // 3, _LEAST_SIDE))

        def blocks(start: int, stop: int) -> Iterator[tuple]:
            for at, block in self.data.blocks(start, stop, step) if start < stop else ():
                yield at, block, self.kernel.norms(block)

        resident = list(blocks(strip.start, strip.stop))
        for left, columns, column_norms in itertools.chain(resident, blocks(strip.stop, self.rows)):
            for top, rows, row_norms in resident:
                if top > left:
                    break
                runtime.heartbeat()
                dots = rows.dots(columns)
                own = dots.diagonal().copy()
                tile = self.kernel.from_dots(dots, row_norms[:, None], column_norms)
                if top == left:  # a row's distance from itself must be zero, not a rounding error
                    np.fill_diagonal(tile, 0 if self.hollow else self.kernel.diagonal(own))
                meter.count("entries", tile.size)
                yield top, left, tile


def _add_tiles(
    runtime: Runtime, share: tuple[ExactKernel, Sequence[range]], vectors: Tall, out: Tall
) -> None:
    operator, strips = share
    for strip in strips:
        for top, left, tile in operator._tiles(runtime, strip):
            out.add(top, tile @ vectors.read(left, left + tile.shape[1]))
            if top != left:
                out.add(left, tile.T @ vectors.read(top, top + tile.shape[0]))


def _store(runtime: Runtime, operator: ExactKernel) -> StoredMatrix:
    n = operator.rows
    size = n * n * operator.dtype.itemsize
    strips, held = operator._strips(runtime, (runtime.budget.pool - size) * 3 // 4)
    with runtime.reserve(size + held, "The exact kernel"):
        matrix = zeros((n, n), operator.dtype)

        def fill(runtime: Runtime, strip: range) -> None:
            for top, left, tile in operator._tiles(runtime, strip):
                rows, columns = slice(top, top + tile.shape[0]), slice(left, left + tile.shape[1])
                matrix[rows, columns], matrix[columns, rows] = tile, tile.T

        runtime.run(fill, [(strip,) for strip in strips], "Evaluating entries")
    return StoredMatrix.of(runtime, matrix)


@dataclass(frozen=True)
class StoredMatrix:
    """A small dense matrix."""

    matrix: Tall

    @classmethod
    def of(cls, runtime: Runtime, matrix: np.ndarray) -> StoredMatrix:
        """Take over an array, which must fit in the pool."""
        bounds = split(runtime, len(matrix), matrix[0].nbytes // 32 + 1)
        return cls(Tall(bounds, [runtime.shelf.adopt(matrix[a:b]) for a, b in itertools.pairwise(bounds)]))

    @property
    def rows(self) -> int:
        return len(self.matrix)

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    def apply(self, runtime: Runtime, vectors: Tall) -> list[Tall]:
        dense = np.asarray(vectors)
        return sweep(runtime, lambda _, rows: ([rows @ dense], None), self.matrix)[0]
