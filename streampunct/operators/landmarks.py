"""Functions of a row that are sums over landmarks: the form of the refined kernel, and of every model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.blocks import Block, DenseBlock
from ..errors import NotFinite
from ..kernels import Kernel, Points


@dataclass(frozen=True)
class Degrees:
    """Each row's mean entry, estimated from its entries with the landmarks.

    The estimate can be zero or negative far from all landmarks, so it is at least ``floor`` times the row's
    largest entry. That also keeps a lone outlier from counting as a cluster.
    """

    weights: np.ndarray
    floor: float

    def least(self, entries: np.ndarray) -> np.ndarray:
        return self.floor * entries.max(axis=1, keepdims=True).astype(np.float64) + 1e-30

    def __call__(self, entries: np.ndarray) -> np.ndarray:
        return np.maximum(entries.astype(np.float64) @ self.weights[:, None], self.least(entries))


@dataclass(frozen=True)
class LandmarkMap:
    """``K(x, landmarks) @ coefficients / degrees(x) - offset``. No coefficients stand for the identity."""

    kernel: Kernel
    landmarks: np.ndarray
    coefficients: np.ndarray | None = None
    offset: np.ndarray | float = 0.0
    degrees: Degrees | None = None

    @cached_property
    def _points(self) -> dict[bool, Points]:
        return {}

    def entries(self, block: Block) -> np.ndarray:
        sparse = not isinstance(block, DenseBlock)
        if sparse not in self._points:
            self._points[sparse] = Points.of(self.landmarks, sparse)
        return self.kernel.against(block, self._points[sparse])

    def features(self, entries: np.ndarray) -> np.ndarray:
        """The sums over the landmarks, in float64."""
        if self.coefficients is not None:
            entries = entries @ self._rounded
        return entries.astype(np.float64)

    @cached_property
    def _rounded(self) -> np.ndarray:
        assert self.coefficients is not None
        return self.coefficients.astype(self.landmarks.dtype)

    def __call__(self, block: Block) -> np.ndarray:
        entries = self.entries(block)
        sums = entries if self.coefficients is None else entries.astype(np.float64) @ self.coefficients
        return (sums / self.degrees(entries) if self.degrees else sums) - self.offset


def whitening(gram: np.ndarray, least: float) -> np.ndarray:
    """Columns B with ``B.T @ gram @ B = I``, leaving out directions below ``least`` on the unit diagonal."""
    if not np.isfinite(gram).all():
        raise NotFinite
    scale = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), np.inf))
    sizes, directions = np.linalg.eigh(gram * scale[:, None] * scale)
    live = sizes > least
    return scale[:, None] * directions[:, live] / np.sqrt(sizes[live])
