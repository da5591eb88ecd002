"""The paper's mask: each pair is kept with probability eps, independently."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .. import randomness
from ..compiled.bernoulli import positions
from .layout import Cell, Ranges, Room, Stage, index_buffers, pieces

# Below this, a tile of the largest side holds too few entries for the cost to follow them.
LEAST_EPS = 1e-8


def _bound(mean: float) -> int:
    """A count that a binomial of this mean exceeds with a probability below 1e-20."""
    return int(mean + 10 * math.sqrt(mean)) + 192


@dataclass(frozen=True)
class BernoulliMask:
    """A pure function of (seed, n, eps): a hash keyed on square tiles gives geometric skips within each."""

    n: int
    eps: float
    seed: int
    patches = False

    @property
    def bits(self) -> int:
        """A tile's side is ``2**bits``, so that it holds between 256 and 1024 entries."""
        return min(math.ceil(math.log2(256 / self.eps) / 2), 15)

    @property
    def side(self) -> int:
        return 1 << self.bits

    def whole_tiles(self, rows: float) -> int:
        return max(int(rows) // self.side, 1) * self.side

    def stages(self, room: Room) -> Iterator[Stage]:
        """Each stage holds a band of rows, and streams all later rows past it."""
        # A window should be narrow enough to stay in cache, but wide enough that a row meets several partners.
        window = self.whole_tiles(min(room.window, max(512, 8 / self.eps)))
        cell_rows = self.whole_tiles(room.cell / (self.eps * window))
        key = randomness.key(self.seed, "bernoulli")
        resident = self.n if room.resident >= self.n else self.whole_tiles(room.resident)
        for band in pieces(range(self.n), resident):
            strips = pieces(band, self.whole_tiles(room.region))
            jobs = []
            for columns, count in ((band, 8), (range(band.stop, self.n), 4)):
                span = math.ceil(len(columns) / (count * room.lanes * window)) * window
                for part in reversed(pieces(columns, span or 1)):  # the longest jobs first
                    above = [strip for strip in strips if strip.start < part.stop]
                    jobs.append([Rectangle(self, key, strip, part, window, cell_rows) for strip in above])
            yield Stage((band,), jobs)


@dataclass(frozen=True)
class Rectangle:
    """The kept entries above the diagonal, in a range of rows and a range of columns."""

    mask: BernoulliMask
    key: np.uint64
    strip: range
    columns: range
    window: int
    cell_rows: int

    @property
    def rows(self) -> Ranges:
        return (self.strip,)

    @property
    def capacity(self) -> int:
        def triangle(side: int) -> int:
            return max(side, 0) ** 2 // 2

        def before(column: int) -> int:
            return triangle(column - self.strip.start) - triangle(column - self.strip.stop)

        return _bound(self.mask.eps * (before(self.columns.stop) - before(self.columns.start)))

    def windows(self) -> list[range]:
        return pieces(self.columns, self.window)

    def cells(self, window: range | None) -> Iterator[Cell]:
        assert window is not None
        mask = self.mask
        scale = np.float32(-math.log(2) / math.log1p(-mask.eps) if mask.eps < 1 else 0)
        rows = range(self.strip.start, min(self.strip.stop, window.stop))
        # Tiles at the edges are drawn whole and then trimmed.
        size = _bound(mask.eps * (min(len(rows), self.cell_rows) * len(window) + mask.side**2))
        i, j = index_buffers(size)
        for part in pieces(rows, self.cell_rows):
            corners = (rows.start, part.start, part.stop, window.start, window.stop)
            count = positions(self.key, scale, mask.bits, *corners, i[:size], j[:size])
            assert count >= 0
            # Trimming leaves indices of rows that do not exist behind it.
            i[count : count + 64], j[count : count + 64] = part.start - rows.start, 0
            yield Cell(i, j, count, len(part))
