"""The spectrum at eps = 1 (Zarrouk et al., Remark 1)."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Values,
    checked,
    checked_diagonal,
    checked_z,
    plain,
    positive,
    together,
)


def marchenko_pastur_edges(c: ArrayLike, diagonal: ArrayLike = 0) -> Array:
    """The edges of the continuous spectrum at eps = 1.

    Parameters
    ----------
    c, diagonal : array_like
        As in `SpikedModel`. ``diagonal=1`` gives the textbook law; 0 moves it left by 1.

    Returns
    -------
    ndarray of shape (..., 2)

    Examples
    --------
    >>> marchenko_pastur_edges(4, diagonal=1)
    array([0.25, 2.25])
    """
    c, b = together(c=positive("c", c), diagonal=checked_diagonal(diagonal))
    return np.stack([b - 1 + (1 + sign / np.sqrt(c)) ** 2 for sign in (-1, 1)], axis=-1)


def marchenko_pastur_density(points: ArrayLike, c: ArrayLike, diagonal: ArrayLike = 0) -> Values:
    """The density at eps = 1. For c < 1 its mass is c; the rest is an atom at ``diagonal - 1``.

    Parameters
    ----------
    points : array_like
        Real positions.
    c, diagonal : array_like
        As in `SpikedModel`.

    Examples
    --------
    >>> marchenko_pastur_density([2, 5], c=1, diagonal=1).round(4)
    array([0.1592, 0.    ])
    """
    t, c, b = together(
        points=checked("points", points), c=positive("c", c), diagonal=checked_diagonal(diagonal)
    )
    t = t + (1 - b)
    low, high = np.moveaxis(marchenko_pastur_edges(c, diagonal=1), -1, 0)
    height = np.sqrt(np.maximum(t - low, 0) * np.maximum(high - t, 0))
    return plain(c * height / (2 * np.pi * np.where(height > 0, t, 1)))


def marchenko_pastur_stieltjes(z: ArrayLike, c: ArrayLike, diagonal: ArrayLike = 0) -> Values:
    """The Stieltjes transform at eps = 1, atom included.

    Parameters
    ----------
    z : array_like
        Complex positions. Real ones give the limit from above, which is infinite at the atom.
    c, diagonal : array_like
        As in `SpikedModel`.

    Examples
    --------
    >>> round(marchenko_pastur_stieltjes(4.5, c=1, diagonal=1).real, 4)
    -0.3333
    """
    z, c, b = together(z=checked_z(z), c=positive("c", c), diagonal=checked_diagonal(diagonal))
    w = z.real + (1 - b) + 1j * np.abs(z.imag)
    low, high = np.moveaxis(marchenko_pastur_edges(c, diagonal=1), -1, 0)
    linear = c * w + (1 - c)
    root = c * np.sqrt(w - low) * np.sqrt(w - high)
    # Two forms of one root of w m^2 + linear m + c. Each cancels where the other does not.
    with np.errstate(divide="ignore", invalid="ignore"):
        m = np.where(
            np.abs(linear + root) >= np.abs(linear - root),
            -2 * c / (linear + root),
            (root - linear) / (2 * w),
        )
    m = np.where((w == 0) & (c <= 1), np.inf, m)
    return plain(np.where(z.imag < 0, m.conj(), m))
