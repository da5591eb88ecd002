"""Predictions for the two other ways to save work (Zarrouk et al., sections 4.1 and 4.2).

Each is an unpunctured problem on a smaller matrix.
"""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, Values, at_least, checked_eps, plain, positive, together
from .model import SpikedModel
from .pca import pca_model, pca_squared_distance


def subsampling_model(c: ArrayLike, eps: ArrayLike, snr: ArrayLike, diagonal: ArrayLike = 0) -> SpikedModel:
    """The model of the whole kernel of ``eps * n`` of the samples.

    Covering all samples takes 1 / eps such batches, and so as many entries as puncturing at `eps`.

    Parameters
    ----------
    c, snr, diagonal : array_like
        As in `SpikedModel`, for the whole data set.
    eps : array_like
        The share of samples in a batch, in (0, 1].

    Returns
    -------
    SpikedModel
        Read `threshold`, `alignment` and `clustering_error` from it.

    Examples
    --------
    >>> subsampling_model(c=0.1, eps=0.05, snr=1).alignment
    0.0
    >>> round(SpikedModel(c=0.1, eps=0.05, snr=1).alignment, 4)
    0.2125
    """
    c, eps = together(c=positive("c", c), eps=checked_eps(eps))
    return SpikedModel(c / eps, 1, snr, diagonal)


def reduction_threshold(c: ArrayLike, eps: ArrayLike) -> Values:
    """The strength above which PCA on ``eps * p`` of the features sees the component.

    Parameters
    ----------
    c : array_like
        Features per sample, p / n, before the reduction.
    eps : array_like
        The share of features kept, in (0, 1]. That is a share eps^2 of the covariance.

    Examples
    --------
    >>> reduction_threshold(c=2, eps=0.5)
    2.0
    """
    c, eps = together(c=positive("c", c), eps=checked_eps(eps))
    return plain(np.sqrt(c / eps))


def reduction_alignment(c: ArrayLike, eps: ArrayLike, strength: ArrayLike) -> Values:
    """The alignment of PCA on ``eps * p`` of the features with that part of v, scaled to unit norm.

    Parameters
    ----------
    c, eps : array_like
        As in `reduction_threshold`.
    strength : array_like
        As in `pca_model`, before the reduction.

    Examples
    --------
    >>> round(reduction_alignment(c=2, eps=0.5, strength=10), 4)
    0.8
    """
    c, strength = _reduced(c, eps, strength)
    return pca_model(c, 1, strength).alignment


def reduction_squared_distance(c: ArrayLike, eps: ArrayLike, strength: ArrayLike) -> Values:
    """The squared distance between the two unit vectors of `reduction_alignment`.

    Parameters
    ----------
    c, eps, strength : array_like
        As in `reduction_alignment`.

    Examples
    --------
    >>> round(reduction_squared_distance(c=2, eps=0.1, strength=10), 3)
    0.367
    """
    c, strength = _reduced(c, eps, strength)
    return pca_squared_distance(c, 1, strength)


def _reduced(c: ArrayLike, eps: ArrayLike, strength: ArrayLike) -> tuple[Array, Array]:
    """The c and strength that remain: both shrink with the share of features."""
    c, eps, strength = together(
        c=positive("c", c), eps=checked_eps(eps), strength=at_least("strength", strength, 0)
    )
    return eps * c, eps * strength
