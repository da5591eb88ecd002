"""The rbf kernel's entries in one vector loop, which takes a fifth of the time of NumPy's five."""

from typing import Any

import numpy as np
from numba import types

from .emitter import F32, intrinsic
from .options import compiled

# Below exp(-40) an entry is zero for every purpose, and soon a denormal that slows BLAS a hundredfold.
LEAST_EXPONENT = -40.0
# Adding this rounds a float32 to a whole number, which is left in its lowest bits.
_ROUNDER = np.float32(1.5 * 2**23)


@intrinsic
def _power_of_two(_: Any, rounded: Any) -> Any:
    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        whole = context.get_value_type(types.int32)
        return b.bitcast(b.shl(b.add(b.bitcast(values[0], whole), whole(127)), whole(23)), F32)

    return types.float32(types.float32), generate


@compiled
def gaussian(dots: np.ndarray, left: np.ndarray, right: np.ndarray, gamma: np.float32) -> None:
    """Turn a float32 matrix of dot products into entries, given its rows' and columns' squared norms."""
    f = np.float32
    for r in range(len(dots)):
        row, own = dots[r], left[r] * f(0.5)
        for c in range(len(row)):
            x = (row[c] - own - right[c] * f(0.5)) * (gamma + gamma)
            x = f(0) if x > 0 else f(LEAST_EXPONENT) if x < f(LEAST_EXPONENT) else x  # NaN stays
            rounded = x * f(1.4426950408889634) + _ROUNDER
            halvings = rounded - _ROUNDER
            t = x - halvings * f(0.693359375) + halvings * f(2.12194440e-4)  # log(2), in two parts
            tt = t * t
            tail = (f(1 / 2) + t * f(1 / 6)) + tt * (
                (f(1 / 24) + t * f(1 / 120)) + tt * (f(1 / 720) + t * f(1 / 5040))
            )
            row[c] = (f(1) + (t + tt * tail)) * _power_of_two(rounded)
