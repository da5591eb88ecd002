"""The punctured matrix: stored values, whose positions each product lists anew."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse

from ..compiled.entries import collect, multiply, spread
from ..compiled.options import read_only
from ..masks.layout import Cell, Ranges, Region, length, pieces
from ..runtime.runtime import Runtime
from ..runtime.shelf import Parcel, zeros
from ..runtime.sweep import sweep
from ..runtime.tall import Tall
from .base import MOST_VECTORS, balance, scatter_product

_ENTRIES_PER_SHARE = 2**17
_PIECE_ROWS = 2**12


class Values(NamedTuple):
    """A region's values, in the order of its cells."""

    region: Region
    parcel: Parcel

    def walk(self) -> Iterator[tuple[range | None, Iterator[tuple[Cell, np.ndarray]]]]:
        """Each window, with its cells and their values."""
        done = 0

        def cells(window: range | None) -> Iterator[tuple[Cell, np.ndarray]]:
            nonlocal done
            for cell in self.region.cells(window):
                yield cell, self.parcel.read(done, done + cell.size)
                done += cell.size

        return ((window, cells(window)) for window in self.region.windows())


@dataclass(frozen=True)
class PuncturedOperator:
    """The kept entries, their mirror images, and a diagonal if one is kept."""

    rows: int
    values: Sequence[Values]
    diagonal: Tall | None = None
    dtype = np.dtype(np.float32)

    @property
    def capacity(self) -> int:
        return sum(each.region.capacity for each in self.values)

    def apply(self, runtime: Runtime, vectors: Tall) -> list[Tall]:
        sizes = [each.region.capacity + 1 for each in self.values]
        shares = balance(self.values, sizes, min(runtime.lanes, 1 + sum(sizes) // _ENTRIES_PER_SHARE))
        tallest = max(length(each.region.rows) + len(each.region.windows()[0] or ()) for each in self.values)
        size = runtime.budget.threads * tallest * min(_padded(vectors.width), MOST_VECTORS) * 8
        with runtime.reserve(size, "Multiplying by the kept entries", "ask for fewer components"):
            product = scatter_product(runtime, _add_values, shares, vectors)
        if self.diagonal is None:
            return [product]
        return sweep(
            runtime, lambda _, out, v, d: ([out + d[:, None] * v], None), product, vectors, self.diagonal
        )[0]

    def tocsr(self) -> scipy.sparse.csr_array:
        """The entries themselves."""
        triples = [(np.empty(0, np.float32), np.empty(0, int), np.empty(0, int))]
        for each in self.values:
            rows = np.concatenate([*map(np.asarray, each.region.rows), [-1]])
            for window, cells in each.walk():
                columns = rows if window is None else np.asarray(window)
                for cell, values in cells:
                    i, j = rows[cell.i[: cell.size]], columns[cell.j[: cell.size]]
                    real = (i >= 0) & (j >= 0)
                    triples += [(values[real], i[real], j[real]), (values[real], j[real], i[real])]
        if self.diagonal is not None:
            triples.append((np.asarray(self.diagonal), np.arange(self.rows), np.arange(self.rows)))
        data, i, j = map(np.concatenate, zip(*triples, strict=True))
        return scipy.sparse.csr_array((data, (i, j)), shape=(self.rows, self.rows))


def _padded(width: int) -> int:
    return math.ceil(width / 8) * 8


class _Gathered:
    """Some rows and columns of the vectors, and what is to be added to the same part of the product."""

    def __init__(self, vectors: Tall, ranges: Ranges, columns: slice) -> None:
        self._columns, self._width = columns, len(range(vectors.width)[columns])
        self._places = list(zip(itertools.accumulate(map(len, ranges), initial=0), ranges, strict=False))
        self.lines = zeros((_padded(self._width) // 8, length(ranges) + 1, 2, 8), np.float32)
        for at, rows in self._places:
            for start, piece in vectors.pieces(rows.start, rows.stop):
                spread(
                    read_only(piece), self._columns.start, self._width, self.lines, at + start - rows.start
                )

    def add_to(self, out: Tall) -> None:
        for at, rows in self._places:
            for some in pieces(range(len(rows)), _PIECE_ROWS):
                sums = collect(self.lines, at + some.start, len(some), self._width)
                out.add(rows.start + some.start, sums, self._columns)


def _add_values(runtime: Runtime, share: Sequence[Values], vectors: Tall, out: Tall) -> None:
    by_rows = itertools.groupby(
        sorted(share, key=lambda each: hash(each.region.rows)), lambda each: each.region.rows
    )
    for ranges, group in by_rows:
        regions = list(group)
        for first in range(0, vectors.width, MOST_VECTORS):
            some = slice(first, first + MOST_VECTORS)
            rows = _Gathered(vectors, ranges, some)
            for window, cells in itertools.chain.from_iterable(each.walk() for each in regions):
                columns = rows if window is None else _Gathered(vectors, (window,), some)
                for cell, values in cells:
                    runtime.heartbeat()
                    multiply(values, cell.i, cell.j, rows.lines, columns.lines)
                if columns is not rows:
                    columns.add_to(out)
            rows.add_to(out)
            del rows, columns
