"""Punctured PCA (Zarrouk et al., section 4.2): the spiked model with samples and features exchanged."""

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Values, at_least, checked_eps, plain, positive, together
from .model import SpikedModel


def pca_model(c: ArrayLike, eps: ArrayLike, strength: ArrayLike, diagonal: ArrayLike = 0) -> SpikedModel:
    """The model of the punctured covariance ``X.T @ X / n``, for rows drawn from N(0, I + strength v v^T).

    Parameters
    ----------
    c : array_like
        Features per sample, p / n.
    eps : array_like
        The share of covariance entries kept, in (0, 1].
    strength : array_like
        The variance added along the unit vector v (the paper's sigma^2).
    diagonal : array_like, default 0
        1 keeps the covariance's diagonal and 0 drops it.

    Returns
    -------
    SpikedModel
        Its spectrum and alignment are the covariance's. Its own `c` is ``1 / c``, and its `snr` and
        `threshold` are strengths divided by `c`.

    Examples
    --------
    >>> round(pca_model(c=2, eps=0.1, strength=10).alignment, 4)
    0.7125
    """
    c, eps, strength = together(
        c=positive("c", c), eps=checked_eps(eps), strength=at_least("strength", strength, 0)
    )
    return SpikedModel(1 / c, eps, strength / c, diagonal)


def pca_threshold(c: ArrayLike, eps: ArrayLike) -> Values:
    """The strength above which punctured PCA sees the component.

    Parameters
    ----------
    c, eps : array_like
        As in `pca_model`.

    Examples
    --------
    >>> round(pca_threshold(c=2, eps=0.1), 3)
    2.874
    """
    model = pca_model(c, eps, 0)
    return model.threshold / model.c


def pca_squared_distance(c: ArrayLike, eps: ArrayLike, strength: ArrayLike) -> Values:
    """The squared distance between the true and the estimated unit component, given the better sign.

    Parameters
    ----------
    c, eps, strength : array_like
        As in `pca_model`.

    Examples
    --------
    >>> pca_squared_distance(c=2, eps=0.1, strength=[2, 10]).round(3)
    array([2.   , 0.312])
    """
    model = pca_model(c, eps, strength)
    return plain(2 * model.misalignment / (1 + np.sqrt(model.alignment)))
