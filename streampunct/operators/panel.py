"""Rows packed for the vector loops, and the entries between two such panels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..compiled import entries
from ..compiled.options import LINE, read_only
from ..masks.layout import Cell, Mask
from ..runtime.shelf import zeros

# Features from which sorting a cell by row saves more than it costs.
_WORTH_SORTING = 128


def slab_width(features: int, patches: bool, eps: float) -> int:
    """How many features the loops take at a time: few enough that a window's rows stay in cache."""
    slabs = math.ceil(features / (256 if patches or eps < 4e-3 else 128))
    return math.ceil(features / slabs / LINE) * LINE


def packed_bytes(features: int, patches: bool, eps: float) -> int:
    """A panel's memory for one row."""
    width = slab_width(features, patches, eps)
    return 4 * math.ceil(features / width) * width + 16


@dataclass(frozen=True)
class Panel:
    """Packed rows with their squared norms and kernel row means. A last row of zeros serves as padding."""

    packed: np.ndarray
    norms: np.ndarray
    means: np.ndarray

    @classmethod
    def empty(cls, rows: int, features: int, mask: Mask, dtype: np.dtype) -> Panel:
        width = slab_width(features, mask.patches, mask.eps)
        packed = zeros((math.ceil(features / width), rows + 1, width), np.float32)
        return cls(packed, np.zeros(rows + 1, dtype), np.ones(rows + 1, dtype))

    def put(self, start: int, rows: np.ndarray) -> None:
        entries.pack(read_only(rows.astype(np.float32, copy=False)), self.packed, start)

    def dots(self, top: int, other: Panel, left: int, cell: Cell) -> np.ndarray:
        """The cell's dot products. Its rows count from ``top`` here, and its columns from ``left`` there."""
        out = np.zeros(math.ceil(cell.size / 8) * 8, np.float32)
        arguments = (self.packed, top, cell.i, other.packed, left, cell.j, out)
        if cell.side:
            entries.patch_dots(*arguments, cell.side)
        elif cell.size > cell.rows and self.packed[:, 0].size >= _WORTH_SORTING:
            entries.quad_dots(*arguments)
        else:
            entries.scattered_dots(*arguments)
        return out[: cell.size]
