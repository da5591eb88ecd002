"""Whether a few rows look like white noise, once their strongest directions are set aside."""

import math

import numpy as np

from .arguments import Array

# The noise's variances may have this squared coefficient of variation. It moves the edge by up to a tenth.
_MOST_SPREAD = 0.2


def looks_white(rows: Array, features: int) -> bool:
    """John's test of sphericity, loosened to catch only plain departures.

    Unequal or correlated features fail it, as do rows of very unequal length. ``features`` counts the
    columns that vary. Up to a third of the directions may hold signal.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(64, 100))
    >>> looks_white(rows, 100), looks_white(rows.cumsum(axis=1), 100)
    (True, False)
    """
    centred = rows - rows.mean(axis=0)
    a, b = len(rows) - 1, features
    wide = centred if len(rows) <= rows.shape[1] else centred.T
    values = np.linalg.eigvalsh(wide @ wide.T)[::-1][: min(a, b)]
    values = values[_directions_of_signal(values, a, b) :]
    a, b = (size - min(a, b) + len(values) for size in (a, b))
    if values.sum() <= 0:
        return False
    spread = b * (values @ values / values.sum() ** 2 - (a + b + 1) / (a * b + 2))
    return bool(spread <= _MOST_SPREAD + 8 / a)


def _directions_of_signal(values: Array, a: int, b: int) -> int:
    """The last place where a gap follows an eigenvalue beyond the edge. A smooth decay has none."""
    count = 0
    for at in range(1, len(values) // 3 + 1):
        edge = values[at:].sum() * (1 / math.sqrt(a - at) + 1 / math.sqrt(b - at)) ** 2
        if values[at - 1] > max(1.2 * edge, (1.15 + 0.03 * min(at, 20)) * values[at]):
            count = at
    return count
