"""The snr and the noise variance, read back from observed eigenvalues."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .arguments import (
    Array,
    Values,
    at_least,
    checked,
    checked_diagonal,
    checked_eps,
    first,
    plain,
    positive,
    together,
)
from .bisection import bisect
from .model import SpikedModel
from .stieltjes import stieltjes


class Signal(NamedTuple):
    """What eigenvalues say about the data. The snr is 0 where they do not stand out of the noise."""

    snr: Values
    noise_variance: Values
    isolated: Values


def infer_snr(eigenvalue: ArrayLike, c: ArrayLike, eps: ArrayLike, diagonal: ArrayLike = 0) -> Values:
    """The snr whose spike is `eigenvalue`, for noise of variance 1.

    Parameters
    ----------
    eigenvalue : array_like
        Of the punctured kernel itself, not divided by eps.
    c, eps, diagonal : array_like
        As in `SpikedModel`.

    Returns
    -------
    float or ndarray
        0 for an eigenvalue not beyond the right edge. Any snr up to the threshold fits it, and all of them
        predict the same. Noise alone passes the edge at finite n, and further with few entries per row, so
        a result just above the threshold is no proof of a signal.

    Examples
    --------
    >>> infer_snr([3.125, 2.0], c=2, eps=0.9, diagonal=1).round(6)
    array([3., 0.])
    """
    noise = SpikedModel(c, eps, 0, diagonal)
    eigenvalue, _ = together(eigenvalue=checked("eigenvalue", eigenvalue), model=np.asarray(noise.c))
    return plain(_invert(eigenvalue, noise, eigenvalue > noise.spike))


def infer_signal(
    eigenvalue: ArrayLike,
    mean_square: ArrayLike,
    *,
    n: ArrayLike,
    p: ArrayLike,
    eps: ArrayLike,
    diagonal: ArrayLike = 0,
    joint: bool = False,
) -> Signal:
    """The snr and the noise variance that explain both an eigenvalue and the size of the data.

    The mean square is ``noise_variance * (1 + snr / p)``, so it overstates the noise. The arguments
    broadcast together.

    Parameters
    ----------
    eigenvalue : array_like
        Of the punctured ``X @ X.T / p`` itself, not divided by eps.
    mean_square : array_like
        ``mean(X**2)``.
    n, p : array_like
        The numbers of samples and features.
    eps, diagonal : array_like
        As in `SpikedModel`.
    joint : bool, default False
        If True, the last axis holds eigenvalues of one matrix, which share their noise.

    Returns
    -------
    Signal
        `snr` and `isolated` for each eigenvalue, as in `infer_snr`, and `noise_variance` for each matrix.

    Raises
    ------
    InputError
        If the eigenvalues leave no variance for the noise.

    Examples
    --------
    >>> eigenvalues = 9 * SpikedModel(c=50 / 5000, eps=0.1, snr=[4, 2, 0]).spike * [1, 1, 0.9]
    >>> signal = infer_signal(eigenvalues, 9 * (1 + 6 / 50), n=5000, p=50, eps=0.1, joint=True)
    >>> signal.snr.round(6), round(signal.noise_variance, 6)
    (array([4., 2., 0.]), 9.0)
    """
    arrays = together(
        eigenvalue=checked("eigenvalue", eigenvalue),
        mean_square=positive("mean_square", mean_square),
        n=at_least("n", n, 1),
        p=at_least("p", p, 1),
        eps=checked_eps(eps),
        diagonal=checked_diagonal(diagonal),
    )
    joint = joint and arrays[0].ndim > 0
    if not joint:
        arrays = tuple(array[..., None] for array in arrays)
    if arrays[0].shape[-1] == 0 or any(np.ptp(array, axis=-1).any() for array in arrays[1:]):
        raise InputError(
            "With joint=True, the last axis must hold at least one eigenvalue, and only eigenvalue may vary "
            f"along it; got a common shape {arrays[0].shape} that breaks this."
        )
    eigenvalue, mean_square, n, p, eps, diagonal = arrays
    snr, inflation = _share_variance(eigenvalue / mean_square, SpikedModel(p / n, eps, 0, diagonal), p)
    snr = snr if joint else snr[..., 0]
    return Signal(plain(snr), plain((mean_square / inflation)[..., 0]), plain(snr > 0))


def _invert(eigenvalue: Array, noise: SpikedModel, isolated: Array) -> Array:
    """The snr where `isolated` holds, from m(spike) = -c / (eps (1 + snr)); otherwise 0."""
    beyond_edge = np.maximum(eigenvalue, noise.spike)
    m = stieltjes(*np.broadcast_arrays(beyond_edge, noise.c, noise.eps, noise.diagonal))
    return np.where(isolated, np.maximum((-noise.c / (noise.eps * m)).real - 1, noise.threshold), 0)


def _share_variance(scaled: Array, noise: SpikedModel, p: Array) -> tuple[Array, Array]:
    """The snrs, and the least ratio of mean square to noise variance that agrees with them."""
    inflation = np.ones((*scaled.shape[:-1], 1))
    isolated = np.zeros(scaled.shape, dtype=bool)

    def reached(trial: Array) -> Array:
        return trial >= 1 + np.sum(_invert(scaled * trial, noise, isolated) / p, axis=-1, keepdims=True)

    # Lowering the noise can uncover another spike, which lowers it again. For a given set of spikes,
    # bisection replaces the plain iteration, which crawls when the signal holds most of the variance.
    while (uncovered := ~isolated & (scaled * inflation > noise.spike)).any():
        isolated |= uncovered
        signal_share = np.sum(isolated * scaled * noise.c / (noise.eps * p), axis=-1, keepdims=True)
        if (too_large := signal_share >= 1).any():
            raise InputError(
                "The isolated eigenvalues must sum to less than eps * n * mean_square; got "
                f"{first(signal_share, too_large):.4g} times that. The data have almost no noise, or the "
                "eigenvalues were divided by eps."
            )
        inflation = bisect(reached, inflation, 1 / (1 - signal_share))
    return _invert(scaled * inflation, noise, isolated), inflation
