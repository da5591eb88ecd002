"""Loops that read raw rows of any real dtype: feature statistics, and the cast to working precision.

A value is missing when it equals ``marker``, or when it is NaN and ``nan_missing`` is set.
"""

import numpy as np

from .options import compiled


@compiled
def moments(rows: np.ndarray, marker: float, nan_missing: bool, out: np.ndarray) -> None:
    """Fill the rows of ``out`` with each feature's origin, missing count, and sums of d and d**2.

    d is the distance from the origin, the feature's first value: raw squares would cancel under an offset.
    """
    origin, absent, total, squares = out[0], out[1], out[2], out[3]
    for f in range(rows.shape[1]):
        for r in range(rows.shape[0]):
            x = np.float64(rows[r, f])
            if not (x == marker or (nan_missing and x != x)):
                origin[f] = x
                break
    if marker == marker or nan_missing:
        for r in range(rows.shape[0]):
            row = rows[r]
            for f in range(len(row)):
                x = np.float64(row[f])
                gone = (x == marker) | (nan_missing & (x != x))
                d = 0.0 if gone else x - origin[f]
                absent[f] += 1.0 if gone else 0.0
                total[f] += d
                squares[f] += d * d
        return
    # Four rows a step, because the accumulators' loads and stores set the pace. The first row adds zero.
    n = rows.shape[0]
    for r in range(0, n, 4):
        r0, r1 = rows[r], rows[r + 1 if r + 1 < n else 0]
        r2, r3 = rows[r + 2 if r + 2 < n else 0], rows[r + 3 if r + 3 < n else 0]
        for f in range(len(r0)):
            o = origin[f]
            a, b, c, d = r0[f] - o, r1[f] - o, r2[f] - o, r3[f] - o
            total[f] += (a + b) + (c + d)
            squares[f] += (a * a + b * b) + (c * c + d * d)


@compiled
def affine(
    rows: np.ndarray,
    marker: float,
    nan_missing: bool,
    fill: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out = (rows - shift) * scale`` in float64, with ``fill`` in place of missing values."""
    imputing = marker == marker or nan_missing
    for r in range(rows.shape[0]):
        row, target = rows[r], out[r]
        if imputing:
            for f in range(len(row)):
                x, mean = np.float64(row[f]), fill[f]
                gone = (x == marker) | (nan_missing & (x != x))
                target[f] = ((mean if gone else x) - shift[f]) * scale[f]
        else:
            for f in range(len(row)):
                target[f] = (row[f] - shift[f]) * scale[f]
