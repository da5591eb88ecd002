"""Checked arrays on the way in, plain numbers on the way out."""

import reprlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError

Array: TypeAlias = NDArray[Any]
# A Python number if every argument was one, otherwise an array. A union would make each caller narrow it.
Values: TypeAlias = Any


def checked(
    name: str,
    value: ArrayLike,
    allowed: str = "real and finite",
    accepts: Callable[[Array], Array] = np.isfinite,
    kinds: str = "biuf",
) -> Array:
    """Copy `value` in double precision, or name its first entry that is not allowed."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)  # Ragged lists get the same message as other non-numbers.
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} must be {allowed}; got {reprlib.repr(value)}.")
    numbers = array.astype(complex if array.dtype.kind == "c" else float)
    wrong = ~(np.isfinite(numbers) & accepts(numbers))
    if wrong.any():
        raise InputError(f"{name} must be {allowed}; got {first(array, wrong)}.")
    return numbers


def positive(name: str, value: ArrayLike) -> Array:
    return checked(name, value, "a finite number above 0", lambda x: x > 0)


def at_least(name: str, value: ArrayLike, least: float) -> Array:
    return checked(name, value, f"a finite number, at least {least}", lambda x: x >= least)


def checked_eps(eps: ArrayLike) -> Array:
    return checked("eps", eps, "above 0 and at most 1", lambda x: (x > 0) & (x <= 1))


def checked_diagonal(diagonal: ArrayLike) -> Array:
    return checked("diagonal", diagonal, "0 or 1", lambda b: (b == 0) | (b == 1))


def checked_z(z: ArrayLike) -> Array:
    return checked("z", z, "a finite real or complex number", kinds="biufc")


def together(**arrays: Array) -> tuple[Array, ...]:
    """Broadcast the arrays to one shape, as read-only views."""
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"The shapes must broadcast together; got {shapes}.") from None
    return tuple(np.broadcast_to(array, shape) for array in arrays.values())


def first(values: ArrayLike, where: ArrayLike) -> Values:
    """The first selected entry, for an error message."""
    return np.asarray(values)[np.asarray(where)].flat[0].item()


def plain(values: ArrayLike) -> Values:
    """Turn a result without axes into a Python number, which prints and serialises as one."""
    array = np.asarray(values)
    return array.item() if array.ndim == 0 else array
