"""The spectrum as eps tends to 0 (Zarrouk et al., Remark 1 and Corollary 3.2.1)."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    Values,
    checked,
    checked_diagonal,
    checked_eps,
    checked_z,
    plain,
    positive,
    together,
)


def semicircle_density(points: ArrayLike, c: ArrayLike, eps: ArrayLike, diagonal: ArrayLike = 0) -> Values:
    """The density for eps far below min(c, 1): a semicircle of radius 2 sqrt(eps / c) around `diagonal`.

    Parameters
    ----------
    points : array_like
        Real positions.
    c, eps, diagonal : array_like
        As in `SpikedModel`.

    Examples
    --------
    >>> semicircle_density([0, 0.3], c=1, eps=0.01).round(4)
    array([3.1831, 0.    ])
    """
    m = semicircle_stieltjes(checked("points", points), c, eps, diagonal)
    return plain(np.abs(np.imag(m)) / np.pi)


def semicircle_stieltjes(z: ArrayLike, c: ArrayLike, eps: ArrayLike, diagonal: ArrayLike = 0) -> Values:
    """The Stieltjes transform of `semicircle_density`.

    Parameters
    ----------
    z : array_like
        Complex positions. Real ones give the limit from above.
    c, eps, diagonal : array_like
        As in `SpikedModel`.

    Examples
    --------
    >>> round(semicircle_stieltjes(0.25, c=1, eps=0.01).real, 4)
    -5.0
    """
    z, c, eps, b = together(
        z=checked_z(z), c=positive("c", c), eps=checked_eps(eps), diagonal=checked_diagonal(diagonal)
    )
    w = z.real - b + 1j * np.abs(z.imag)
    radius = 2 * np.sqrt(eps / c)
    m = -2 / (w + np.sqrt(w - radius) * np.sqrt(w + radius))
    return plain(np.where(z.imag < 0, m.conj(), m))


def small_eps_edges(c: ArrayLike, eps: ArrayLike, diagonal: ArrayLike = 0) -> Array:
    """The edges for eps far below min(c, 1): the semicircle's, moved right by eps^2 / c.

    Parameters
    ----------
    c, eps, diagonal : array_like
        As in `SpikedModel`.

    Returns
    -------
    ndarray of shape (..., 2)

    Examples
    --------
    >>> small_eps_edges(c=1, eps=0.01)
    array([-0.1999,  0.2001])
    """
    c, eps, b = together(c=positive("c", c), eps=checked_eps(eps), diagonal=checked_diagonal(diagonal))
    return np.stack([b + sign * 2 * np.sqrt(eps / c) + eps**2 / c for sign in (-1, 1)], axis=-1)


def small_eps_threshold(c: ArrayLike, eps: ArrayLike) -> Values:
    """The threshold for eps far below min(c, 1): sqrt(c / eps) - 1 + eps.

    Parameters
    ----------
    c, eps : array_like
        As in `SpikedModel`.

    Examples
    --------
    >>> round(small_eps_threshold(c=1, eps=0.01), 4)
    9.01
    """
    c, eps = together(c=positive("c", c), eps=checked_eps(eps))
    return plain(np.sqrt(c / eps) - 1 + eps)
