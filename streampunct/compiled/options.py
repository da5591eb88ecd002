"""Compile options, in one place."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding

# Floats in a 64-byte cache line. Packed rows are padded to whole lines.
LINE = 16

_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
# Floats in a vector register. Any value compiles for any CPU; the right one avoids spills.
LANES = 16 if "+avx512f" in _FEATURES else 8


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial loop that releases the GIL, and cache it on disk.

    There is no fastmath: masks must come out bit for bit the same on every CPU, and NaN must stay NaN.
    There is no ``parallel`` either, since the runtime's threads own the cores.
    """
    try:
        return numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # numba found no folder that it may write to
        return numba.njit(nogil=True, error_model="numpy")(function)


def read_only(array: np.ndarray) -> np.ndarray:
    """numba would compile a loop twice, for writable arrays and for read-only ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
