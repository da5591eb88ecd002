"""One spike in white noise, seen through a Bernoulli mask."""

from dataclasses import dataclass
from functools import cached_property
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
    checked_z,
    plain,
    positive,
    together,
)
from .marchenko_pastur import marchenko_pastur_density
from .spike import misclassified, overlap, position, threshold
from .stieltjes import stieltjes
from .support import edges


class Atom(NamedTuple):
    """A point mass in the spectrum. The mass is 0 where there is none."""

    position: Values
    mass: Values


@dataclass(frozen=True, eq=False)
class SpikedModel:
    """What the punctured kernel of a spiked data set looks like when n and p are large.

    Row i of the data is ``sqrt(n) v[i] mu`` plus standard normal noise, for a unit vector v with no dominant
    entry. The kernel is ``X @ X.T / p``, of which each off-diagonal pair is kept with probability `eps`. The
    results are those of Zarrouk, Couillet, Chatelain and Le Bihan, "Performance-complexity trade-off in large
    dimensional statistics", sections 3 and 4.1.

    The parameters broadcast together. Numbers give numbers, and arrays give arrays of the common shape.

    Parameters
    ----------
    c : array_like
        Features per sample, p / n.
    eps : array_like
        The share of entries kept, in (0, 1].
    snr : array_like
        The squared norm of mu, over the noise variance.
    diagonal : array_like, default 0
        1 keeps the kernel's diagonal and 0 drops it. It only shifts the spectrum.

    Examples
    --------
    >>> model = SpikedModel(c=2.0, eps=0.5, snr=3.0, diagonal=1)
    >>> round(model.threshold, 3), round(model.spike, 3), round(model.clustering_error, 3)
    (1.668, 2.292, 0.164)
    >>> SpikedModel(c=2.0, eps=[0.1, 0.5, 0.9], snr=3.0).alignment.round(3)
    array([0.   , 0.49 , 0.573])
    """

    c: Values
    eps: Values
    snr: Values
    diagonal: Values = 0

    def __post_init__(self) -> None:
        arrays = together(
            c=positive("c", self.c),
            eps=checked_eps(self.eps),
            snr=at_least("snr", self.snr, 0),
            diagonal=checked_diagonal(self.diagonal).astype(int),
        )
        for name, array in zip(("c", "eps", "snr", "diagonal"), arrays, strict=True):
            object.__setattr__(self, name, plain(array))

    @cached_property
    def _threshold(self) -> Array:
        return threshold(self.c, self.eps)

    @property
    def threshold(self) -> Values:
        """The snr above which an eigenvalue leaves the noise (the paper's Gamma)."""
        return plain(self._threshold.copy())

    @property
    def isolated(self) -> Values:
        """Whether the snr is above the threshold."""
        return plain(self.snr > self._threshold)

    @property
    def spike(self) -> Values:
        """The largest eigenvalue. Up to the threshold it is the right edge of the noise."""
        x = np.maximum(self.snr, self._threshold)
        return plain(self.diagonal + position(self.c, self.eps, x, 1 + x))

    @property
    def alignment(self) -> Values:
        """The squared inner product of the leading eigenvector and v (the paper's zeta)."""
        return plain(overlap(self.c, self.eps, self.snr, self._threshold)[0])

    @property
    def misalignment(self) -> Values:
        """``1 - alignment``, without the cancellation at a large snr."""
        return plain(overlap(self.c, self.eps, self.snr, self._threshold)[1])

    @property
    def clustering_error(self) -> Values:
        """The share of samples that the eigenvector's signs put in the wrong one of two equal classes."""
        return plain(misclassified(self.alignment, self.misalignment))

    @property
    def edges(self) -> Array:
        """The ascending edges of the continuous spectrum: two, or four if it has a gap.

        A model of arrays gives the shape (..., 4), with NaN in the middle where there is no gap. Either way,
        ``edges[..., 0]`` and ``edges[..., -1]`` are the outer edges.

        Examples
        --------
        >>> SpikedModel(c=0.1, eps=0.9, snr=1).edges.round(2)
        array([-2.71,  0.89,  3.45, 14.77])
        """
        ends = edges(np.asarray(self.c), np.asarray(self.eps)) + np.expand_dims(self.diagonal, -1)
        return ends[~np.isnan(ends)] if ends.ndim == 1 else ends

    @property
    def atom(self) -> Atom:
        """The position and mass of the spectrum's atom. The mass is 0 unless eps = 1 and c < 1."""
        mass = np.where(self.eps == 1, np.maximum(1 - self.c, 0), 0.0)
        return Atom(plain(self.diagonal - 1.0), plain(mass))

    def density(self, points: ArrayLike) -> Values:
        """The density of the noise eigenvalues, without the atom.

        Parameters
        ----------
        points : array_like
            Real positions, broadcast against the model.

        Examples
        --------
        >>> SpikedModel(c=2.0, eps=0.5, snr=3.0).density([0.125, 2.0]).round(4)
        array([0.6164, 0.    ])
        """
        t, c, eps, diagonal = self._beside("points", checked("points", points))
        density = stieltjes(t, c, eps, diagonal).imag / np.pi
        return plain(np.where(eps == 1, marchenko_pastur_density(t, c, diagonal), density))

    def stieltjes(self, z: ArrayLike) -> Values:
        """The Stieltjes transform m(z): the mean of 1 / (t - z) over the noise eigenvalues t.

        Parameters
        ----------
        z : array_like
            Complex positions, broadcast against the model. Real ones give the limit from above, which is
            infinite at the atom.

        Examples
        --------
        >>> m = SpikedModel(c=2.0, eps=0.5, snr=3.0).stieltjes(1j)
        >>> round(m.real, 3), round(m.imag, 3)
        (-0.012, 0.83)
        """
        return plain(stieltjes(*self._beside("z", checked_z(z))))

    def resolvent(self, z: ArrayLike, v: ArrayLike, vectors: ArrayLike) -> Array:
        """Apply the deterministic equivalent of ``inv(S - z I)``, without forming it.

        For fixed unit vectors a and b, ``a @ resolvent(z, v, b)`` is the limit of ``a @ inv(S - z I) @ b``.

        Parameters
        ----------
        z : array_like
            As in `stieltjes`. The result is not finite at the atom or at an isolated spike.
        v : array_like of shape (n,)
            The planted unit vector.
        vectors : array_like of shape (n,) or (n, k)

        Returns
        -------
        complex ndarray
            Its shape is that of ``stieltjes(z)`` followed by that of `vectors`.

        Examples
        --------
        >>> v = np.array([0.5, 0.5, -0.5, -0.5])
        >>> SpikedModel(c=2.0, eps=0.5, snr=3.0).resolvent(2.0, v, v).real.round(3)
        array([-0.506, -0.506,  0.506,  0.506])
        """
        v = checked("v", v)
        vectors = checked("vectors", vectors, "finite numbers", kinds="biufc")
        if v.ndim != 1 or abs(np.linalg.norm(v) - 1) > 1e-4:
            raise InputError(
                f"v must be a unit vector; got shape {v.shape} and norm {np.linalg.norm(v):.6g}."
            )
        if vectors.ndim not in (1, 2) or len(vectors) != len(v):
            raise InputError(f"vectors must have shape ({len(v)},) or ({len(v)}, k); got {vectors.shape}.")
        m = np.asarray(self.stieltjes(z))
        with np.errstate(divide="ignore", invalid="ignore"):
            along_v = self.snr * self.eps * m**2 / (self.c + self.eps * m * (1 + self.snr))
            return np.multiply.outer(m, vectors) - np.multiply.outer(
                along_v, np.multiply.outer(v, v @ vectors)
            )

    def _beside(self, name: str, points: Array) -> tuple[Array, ...]:
        """The points, c, eps and diagonal in one shape."""
        c, eps, diagonal = map(np.asarray, (self.c, self.eps, self.diagonal))
        return together(**{name: points}, c=c, eps=eps, diagonal=diagonal)
