"""Squared distances among a few rows."""

import numpy as np

from .options import compiled


@compiled
def distances(dots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given all dot products: those of each pair, and each row's least. Equal rows, up to rounding, are left out."""
    n, count = len(dots), 0
    pairs, nearest, norms = np.empty(n * n // 2), np.empty(n), np.empty(n)
    for i in range(n):
        nearest[i], norms[i] = np.inf, dots[i, i]
    for i in range(n):
        for j in range(i):
            square = norms[i] + norms[j] - 2 * dots[i, j]
            if 1e-12 * (norms[i] + norms[j]) < square < np.inf:
                pairs[count] = square
                count += 1
                nearest[i], nearest[j] = min(nearest[i], square), min(nearest[j], square)
    return pairs[:count], nearest
