"""Loops over a list of kept entries (i, j): evaluating them, and multiplying by them."""

import numpy as np

from .options import LINE, compiled
from .vectors import AHEAD, add_patch_dots, add_quad_dots, add_scattered_dots, exchange, prefetch


@compiled
def pack(rows: np.ndarray, out: np.ndarray, start: int) -> None:
    """Cut rows into slabs of features: ``out[slab, start + row]``, padded with zeros."""
    width = out.shape[2]
    for first in range(0, rows.shape[0], 16):
        for slab in range(out.shape[0]):
            for row in range(first, min(first + 16, rows.shape[0])):
                source = rows[row, slab * width : (slab + 1) * width]
                target = out[slab, start + row]
                for f in range(len(source)):
                    target[f] = source[f]
                target[len(source) :] = 0


@compiled
def scattered_dots(
    a: np.ndarray, top: int, i: np.ndarray, b: np.ndarray, left: int, j: np.ndarray, out: np.ndarray
) -> None:
    """Add the dot products of the packed rows ``top + i`` and ``left + j`` to ``out``, 8 at a time.

    Slabs are the outer loop so that one slab of ``b`` stays in cache while all entries visit it.
    """
    for slab in range(a.shape[0]):
        rows, columns = a[slab][top:], b[slab][left:]
        for at in range(0, len(out), 8):
            add_scattered_dots(rows, i, columns, j, at, out)


@compiled
def quad_dots(
    a: np.ndarray, top: int, i: np.ndarray, b: np.ndarray, left: int, j: np.ndarray, out: np.ndarray
) -> None:
    """As `scattered_dots`, but sorted by row and padded to fours, so that one load of a row serves four entries."""
    size = len(out)
    first = i[:size].min()
    places = np.zeros(i[:size].max() - first + 1, np.uint32)
    for e in range(size):
        places[i[e] - first] += 1
    total = 0
    for count in places:
        total += (count + 3) & -4
    rows, columns = np.zeros(total + 4 + AHEAD, np.uint32), np.zeros(total + 4 + AHEAD, np.uint32)
    total = 0
    for row in range(len(places)):
        count, places[row] = places[row], total
        for at in range(total, total + count, 4):
            rows[at] = first + row
        total += (count + 3) & -4
    slots = np.empty(size, np.uint32)
    for e in range(size):
        slots[e] = slot = places[i[e] - first]
        places[i[e] - first] += 1
        columns[slot] = j[e]
    sums = np.zeros((total + 7) & -8, np.float32)
    for slab in range(a.shape[0]):
        these, those = a[slab][top:], b[slab][left:]
        for at in range(0, len(sums), 8):
            add_quad_dots(these, rows, those, columns, at, sums)
    for e in range(size):
        out[e] += sums[slots[e]]


@compiled
def patch_dots(
    a: np.ndarray,
    top: int,
    i: np.ndarray,
    b: np.ndarray,
    left: int,
    j: np.ndarray,
    out: np.ndarray,
    side: int,
) -> None:
    """As `scattered_dots`, for square tiles in patches of 4 rows by 2 columns. Each tile fetches the next."""
    area, width = side * side, a.shape[2]
    share = (8 * width // side + LINE - 1) & -LINE
    for slab in range(a.shape[0]):
        rows, columns = a[slab][top:], b[slab][left:]
        for tile in range(0, len(out), area):
            following = tile + area if tile + area < len(out) else tile
            soon_row, soon_column = i[following] * width, j[following] * width
            for at in range(tile, tile + area, 8):
                for line in range(0, share, LINE):
                    prefetch(columns, soon_column + line)
                    if i[following] != i[tile]:
                        prefetch(rows, soon_row + line)
                soon_row, soon_column = soon_row + share, soon_column + share
                add_patch_dots(rows, i, columns, j, at, out)


@compiled
def multiply(values: np.ndarray, i: np.ndarray, j: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    """Apply each entry and its mirror image to vectors.

    Eight vectors make a slab. There each row's values and sums share a cache line, which halves the misses.
    """
    for slab in range(len(rows)):
        these, those = rows[slab], columns[slab]
        for at in range(len(values)):
            prefetch(those, LINE * j[at + AHEAD])
            exchange(values[at], these, i[at], those, j[at])


@compiled
def _copy(source: np.ndarray, target: np.ndarray, rows: int, width: int) -> None:
    """Up to eight columns."""
    for row in range(rows):
        for column in range(8):
            if column < width:
                target[row, column] = source[row, column]


@compiled
def spread(vectors: np.ndarray, first: int, width: int, lines: np.ndarray, start: int) -> None:
    """Lay out ``width`` columns from ``first`` for `multiply`, at the rows from ``start``."""
    for slab in range(len(lines)):
        source, target = vectors[:, first + 8 * slab :], lines[slab, start:, 0]
        _copy(source, target, len(vectors), width - 8 * slab)


@compiled
def collect(lines: np.ndarray, start: int, rows: int, width: int) -> np.ndarray:
    """The sums that `multiply` has left in some rows."""
    out = np.empty((rows, width), np.float32)
    for slab in range(len(lines)):
        _copy(lines[slab, start:, 1], out[:, 8 * slab :], rows, width - 8 * slab)
    return out
