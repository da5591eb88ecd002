"""Which eigenvalues of a finite matrix stand out of white noise, and what they say about the signal.

The paper gives the limit's edge. The margins beyond it are ours, and were set by simulating pure noise.
Eigenvalues here are those of the punctured ``X @ X.T / p``, divided by eps.
"""

import math
from typing import NamedTuple

import numpy as np

from .arguments import Array
from .correction import first_order
from .spike import mask_noise, misclassified, overlap

# How many Tracy-Widom scales beyond the edge chance is allowed to reach.
_SCALES = 4
# The least share of the variance that eigenvalues in single precision can leave for the noise.
LEAST_NOISE = 1e-5
_MOST_ITERATIONS = 100


class Matrix(NamedTuple):
    """A kernel of side n over p features. For a covariance, exchange the two."""

    n: int
    p: int
    eps: float = 1.0
    diagonal: int = 1

    @property
    def c(self) -> float:
        return self.p / self.n

    @property
    def degree(self) -> float:
        return self.eps * self.n


class Spikes(NamedTuple):
    """The leading eigenvalues that stand out, by the ``snr`` and ``kurtosis`` of each.

    ``edge`` is where the noise ends in the limit, and ``bar`` what an eigenvalue must pass at this size.
    """

    snr: Array
    kurtosis: Array
    noise_variance: float
    edge: float
    bar: float


def find_spikes(values: Array, mean_square: float, matrix: Matrix, kurtosis: Array | None = None) -> Spikes:
    """Take eigenvalues from the top while they pass the bar, which each one taken moves.

    Parameters
    ----------
    values : ndarray
        Descending eigenvalues.
    mean_square : float
        ``mean(X**2)``.
    kurtosis : ndarray, optional
        ``n * sum(u**4)`` for the first few unit eigenvectors u. The others count as Gaussian.

    Examples
    --------
    >>> found = find_spikes(np.array([101.25, 29.0]), 1 + 4 / 50, Matrix(n=1000, p=50))
    >>> found.snr.round(2), round(found.noise_variance, 2), round(found.edge, 1), round(found.bar, 1)
    (array([4.]), 1.0, 29.9, 31.7)
    """
    scaled, seen = values / mean_square, np.full(len(values), 3.0)
    if kurtosis is not None:
        seen[: len(kurtosis)] = kurtosis
    count = 0
    while True:
        snr, peaks, variance = _explain(scaled[:count], seen[:count], matrix)
        edge, bar = (variance * each for each in noise_edge(matrix, snr, peaks))
        passing = int(np.count_nonzero(scaled[count:] > bar))
        if not passing or variance <= LEAST_NOISE:
            return Spikes(snr, peaks, variance * mean_square, edge * mean_square, bar * mean_square)
        # Under a mask a spike raises the bar, so those below it must be judged again.
        count += passing if matrix.eps == 1 else min(passing, 1 + count // 8)


def noise_edge(matrix: Matrix, snr: Array, kurtosis: Array) -> tuple[float, float]:
    """The edge and the bar for noise of variance 1, beside these spikes."""
    n, p, eps, diagonal = matrix
    h = matrix.c * (1 - eps) / eps
    shift = diagonal * (1 + (1 - eps) * float(snr.sum()) / p) / eps
    edge = _edge(matrix.c, h * (1 + float(_spill(snr, 1, p).sum())))
    # Rows differ in their number of entries and in length, and the heaviest of n carries an eigenvalue.
    unevenness = math.log(n) * ((3 + 3 * diagonal) / matrix.degree + 2 / p)
    widened = _edge(matrix.c, h * (1 + float(_spill(snr, kurtosis, p).sum())) * (1 + 0.4 * unevenness))
    roots = math.sqrt(n), math.sqrt(p)
    scale = sum(roots) * (1 / roots[0] + 1 / roots[1]) ** (1 / 3) / p + (1 - eps) * edge / (2 * n ** (2 / 3))
    return edge + shift, widened + shift + _SCALES * scale


def predict(matrix: Matrix, snr: Array, kurtosis: Array) -> tuple[Array, Array, Array]:
    """Each spike's eigenvalue for noise of variance 1, its alignment, and its error on two equal classes."""
    c, eps = np.asarray(matrix.c), eps_beside_others(matrix, snr)
    alignment, misalignment = overlap(c, eps, snr, np.zeros(()))
    loss, rise = first_order(c, eps, snr, np.asarray(matrix.n), kurtosis)
    loss = np.minimum(loss, alignment)
    values = (1 + snr + mask_noise(c, eps) / (1 + snr)) / c + 1 / snr + rise / eps
    return (
        values + matrix.diagonal / matrix.eps,
        alignment - loss,
        misclassified(alignment - loss, misalignment + loss),
    )


def eps_beside_others(matrix: Matrix, snr: Array) -> Array:
    """For each spike, the eps that alone would add as much noise as the mask does beside the other spikes."""
    spill = _spill(snr, 1, matrix.p)
    return 1 / (1 + (1 / matrix.eps - 1) * (1 + spill.sum() - spill))


def _spill(snr: Array, kurtosis: Array | float, p: int) -> Array:
    """What a spike adds to the entries' variance, which the mask turns into noise; most in its peak rows."""
    return (kurtosis**1.5 * snr**2 + 2 * kurtosis * snr) / p


def _edge(c: float, h: float) -> float:
    """The least value of G / eps, with a zero diagonal. Newton's method climbs to the threshold."""
    x = max(math.sqrt(c), math.sqrt(h) - 1)
    for _ in range(8):
        data, mask = c / x**2, h / (1 + x) ** 2
        x += (data + mask - 1) / (2 * data / x + 2 * mask / (1 + x))
    return (1 + x + h / (1 + x)) / c + 1 / x


def _explain(values: Array, seen: Array, matrix: Matrix) -> tuple[Array, Array, float]:
    """The snrs, the planted vectors' kurtosis and the noise variance, for a mean square of 1.

    Unlike `infer_signal`, this allows for few entries per row and for the spikes' effect on each other.
    """
    n, p, eps, diagonal = matrix
    if not len(values):
        return values, seen, 1.0
    c, least = np.asarray(matrix.c), max(LEAST_NOISE, (1 - eps) / matrix.degree)
    whole = values + 1 - diagonal / eps  # as if the diagonal had weight 1
    power, kurtosis = c * whole, seen
    for _ in range(_MOST_ITERATIONS):
        variance = max(1 - float(power.sum()) / p, least)
        snr = np.maximum(power / variance, np.sqrt(c))
        noise = 1 + c + c / snr
        if eps < 1:
            own = eps_beside_others(matrix, snr)
            h = mask_noise(c, own)
            snr = np.maximum(snr, np.sqrt(h) - 1)
            kurtosis = _planted_kurtosis(seen, overlap(c, own, snr, np.zeros(()))[0])
            noise += h / (1 + snr) + c * first_order(c, own, snr, np.asarray(n), kurtosis)[1] / own
        before, power = power, np.maximum(c * whole - variance * noise, 0)
        if np.abs(power - before).max() <= 1e-4 * variance * snr.min():
            break
    return snr, _planted_kurtosis(seen, overlap(c, np.asarray(eps), snr, np.zeros(()))[0]), variance


def _planted_kurtosis(seen: Array, alignment: Array) -> Array:
    """An eigenvector is the planted vector plus Gaussian noise, whose kurtosis is 3."""
    return np.maximum(3 + (seen - 3) / np.maximum(alignment, 0.5) ** 2, 1)
