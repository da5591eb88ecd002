"""Bisection over whole arrays, to the last bit."""

from collections.abc import Callable

import numpy as np

from .arguments import Array


def bisect(reached: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """The smallest float in [low, high] at which `reached` holds, or `high` if there is none.

    The bounds are not negative, and `reached` turns from False to True once between them.
    """
    # Such floats are ordered like their bit patterns. Halving those takes at most 64 steps, and gives a root
    # near 1e-9 as many digits as one near 1.
    below = np.asarray(low, dtype=float).view(np.int64) - 1
    above = np.asarray(high, dtype=float).view(np.int64)
    while np.any(above - below > 1):
        middle = above - (above - below) // 2
        holds = reached(middle.view(np.float64))
        below, above = np.where(holds, below, middle), np.where(holds, middle, above)
    return above.view(np.float64)
