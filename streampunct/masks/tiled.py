"""A mask of small dense tiles, which runs at matrix-product speed and reads the data once a round.

Rows are cut into *blocks*, and blocks into *bundles* that take the colours in turn. A round deals the blocks
into groups that fit in memory. A *layer* pairs up the colours, and within each group matches the bundles of
paired colours at random. So every row gets one tile from each layer; and since two colours meet in at most
one layer, no entry is kept twice.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .. import randomness
from ..compiled.tiles import tile_positions
from .layout import Cell, Ranges, Room, Stage, index_buffers, length, pieces

ROUNDS = 2
# With fewer blocks in a group, two rounds do not mix the rows.
_LEAST_BLOCKS = 12


def _side(entries_per_row: float) -> int:
    """The largest tile that leaves a row eight partners: with fewer, strong eigenvalues cast false ones."""
    return 1 << min(max(int(math.log2(entries_per_row / 8)), 2), 5)


def least_group(n: int, entries_per_row: float) -> int:
    """The fewest rows that must fit in memory together."""
    return min(n, (_LEAST_BLOCKS + 2) * math.ceil(entries_per_row + 2 * _side(entries_per_row)))


@dataclass(frozen=True)
class TiledMask:
    """A pure function of its fields, which are recorded with the result."""

    n: int
    seed: int
    side: int
    layers: int
    colours: int
    block_rows: int
    groups: int
    patches = True

    @classmethod
    def design(cls, n: int, entries_per_row: float, seed: int, group_rows: int, granule: int) -> TiledMask:
        """Come as near to the density as whole tiles allow, with blocks that are whole chunks if possible."""
        side, block_rows, groups = _side(entries_per_row), n, 1
        if n > group_rows:
            block_rows = max(group_rows // 64, least_group(n, entries_per_row) // (_LEAST_BLOCKS + 2))
            aligned = math.ceil(block_rows / granule) * granule
            block_rows = aligned if aligned * (_LEAST_BLOCKS + 2) <= group_rows else block_rows
            groups = math.ceil(n // block_rows / (group_rows // block_rows - 1))
        candidates = []
        fewest = 2 * max(int(entries_per_row / side / 2), 1)
        for colours in range(fewest, 2 * fewest + 6, 2):
            bundle = block_rows / (colours * math.ceil(block_rows / (colours * side)))
            layers = min(max(round(entries_per_row / bundle), 1), colours - 1)
            miss = abs(math.log(layers * bundle / entries_per_row))
            candidates.append((4 * miss + math.log(side / bundle), layers, colours))
        return cls(n, seed, side, *min(candidates)[1:], block_rows, groups)

    @property
    def blocks(self) -> int:
        """The last block takes the remainder too."""
        return self.n // self.block_rows

    def block(self, number: int) -> range:
        return range(
            number * self.block_rows, self.n if number == self.blocks - 1 else (number + 1) * self.block_rows
        )

    def bundles(self, rows: int) -> int:
        """How many bundles a block of this size has."""
        return self.colours * math.ceil(rows / (self.colours * self.side))

    @property
    def eps(self) -> float:
        last = len(self.block(self.blocks - 1))
        bundles = (self.blocks - 1) * self.bundles(self.block_rows) + self.bundles(last)
        return min(self.layers * self.n / bundles / max(self.n - 1, 1), 1.0)

    def stages(self, room: Room) -> Iterator[Stage]:
        rounds = min(ROUNDS if self.groups > 1 else 1, self.layers)
        for number in range(rounds):
            # Each run of consecutive blocks gives one to each group, so groups are alike on sorted rows too.
            runs = np.arange(math.ceil(self.blocks / self.groups) * self.groups).reshape(-1, self.groups)
            dealt = randomness.generator(self.seed, "deal", number).permuted(runs, axis=1)
            layers = range(number, self.layers, rounds)
            for group, members in enumerate(dealt.T):
                rows = tuple(self.block(int(block)) for block in members if block < self.blocks)
                parts = min(2 * room.lanes, 1 + length(rows) * len(layers) * self.side // 2**17)
                yield Stage(
                    rows,
                    [[Tiles(self, rows, group, layers, part, parts, room.cell)] for part in range(parts)],
                )


@dataclass(frozen=True)
class Tiles:
    """One of ``parts`` equal shares of a group's tiles."""

    mask: TiledMask
    rows: Ranges
    group: int
    layers: range
    part: int
    parts: int
    cell: int

    @property
    def _share(self) -> range:
        tiles = sum(self.mask.bundles(len(block)) for block in self.rows) // 2 * len(self.layers)
        return range(tiles * self.part // self.parts, tiles * (self.part + 1) // self.parts)

    @property
    def capacity(self) -> int:
        return len(self._share) * self.mask.side**2

    def windows(self) -> list[None]:
        return [None]

    def cells(self, window: range | None) -> Iterator[Cell]:
        starts, area = self._starts(), self.mask.side**2
        pairs = np.ascontiguousarray(self._pairs(len(starts) - 1))
        per_cell = max(self.cell // area, 1)
        i, j = index_buffers(min(per_cell, len(self._share)) * area)
        for tiles in pieces(self._share, per_cell):
            tile_positions(starts, pairs[tiles.start : tiles.stop], self.mask.side, starts[-1], i, j)
            yield Cell(i, j, len(tiles) * area, side=self.mask.side)

    def _starts(self) -> np.ndarray:
        """Where each bundle starts among the group's rows, and where the last one ends."""
        sizes = {
            rows: np.diff(np.arange(self.mask.bundles(rows) + 1) * rows // self.mask.bundles(rows))
            for rows in set(map(len, self.rows))
        }
        return np.concatenate([[0], *(sizes[len(block)] for block in self.rows)]).cumsum()

    def _pairs(self, bundles: int) -> np.ndarray:
        """The group's tiles, sorted by their first bundle so that it stays in cache."""
        colours = self.mask.colours
        # The rounds of a round-robin tournament: the last colour stays put while the others turn.
        layer, step = np.array(self.layers)[:, None], np.arange(colours // 2)
        first = (layer + step) % (colours - 1)
        second = np.where(step > 0, (layer - step) % (colours - 1), colours - 1)
        ranks = np.broadcast_to(np.arange(bundles // colours), (*first.shape, bundles // colours))
        matched = randomness.generator(self.mask.seed, "match", self.layers.start, self.group).permuted(
            ranks, axis=2
        )
        order = np.unravel_index(np.argsort(first, axis=None, kind="stable"), first.shape)
        a, b = ranks[order].T * colours + first[order], matched[order].T * colours + second[order]
        return np.stack([a, b], axis=-1).reshape(-1, 2)
