"""The positions of a list of dense tiles."""

import numpy as np

from .options import compiled


@compiled
def tile_positions(
    starts: np.ndarray, pairs: np.ndarray, side: int, padding: int, i: np.ndarray, j: np.ndarray
) -> None:
    """List each tile's entries in patches of 4 rows by 2 columns.

    A tile pairs two bundles. Bundle b holds the rows from ``starts[b]`` to ``starts[b + 1]``, and is
    filled up to ``side`` with the row ``padding``.
    """
    band = np.empty(4 * side, np.uint32)
    for tile in range(len(pairs)):
        a, b = pairs[tile, 0], pairs[tile, 1]
        for e in range(4 * side):
            column = starts[b] + 2 * (e >> 3) + (e & 1)
            band[e] = column if column < starts[b + 1] else padding
        for top in range(0, side, 4):
            at = (tile * side + top) * side
            rows, columns = i[at : at + 4 * side], j[at : at + 4 * side]
            first, stop = np.int32(starts[a] + top), np.int32(starts[a + 1])
            for e in range(4 * side):
                row = np.int32(first + np.int32((e >> 1) & 3))
                rows[e] = row if row < stop else np.int32(padding)
                columns[e] = band[e]
