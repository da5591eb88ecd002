"""Loops over a list of kept entries (i, j): evaluating them, and multiplying by them."""

import numpy as np

from .options import compiled
from .vectors import add_patch_dots, add_scaled_row, add_scattered_dots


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
def patch_dots(
    a: np.ndarray, top: int, i: np.ndarray, b: np.ndarray, left: int, j: np.ndarray, out: np.ndarray
) -> None:
    """As `scattered_dots`, where each run of 8 entries is a patch of 4 rows by 2 columns."""
    for slab in range(a.shape[0]):
        rows, columns = a[slab][top:], b[slab][left:]
        for at in range(0, len(out), 8):
            add_patch_dots(rows, i, columns, j, at, out)


@compiled
def multiply(
    values: np.ndarray,
    i: np.ndarray,
    j: np.ndarray,
    row_vectors: np.ndarray,
    column_vectors: np.ndarray,
    row_out: np.ndarray,
    column_out: np.ndarray,
) -> None:
    """Apply each entry and its mirror image to vectors, whose number is a multiple of 8."""
    for column in range(0, row_vectors.shape[1], 8):
        for at in range(len(values)):
            value = values[at]
            add_scaled_row(row_out, i, value, column_vectors, j, at, column)
            add_scaled_row(column_out, j, value, row_vectors, i, at, column)
