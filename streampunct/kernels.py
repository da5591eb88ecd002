"""The kernels, as functions of dot products and squared norms."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .compiled.gaussian import LEAST_EXPONENT, gaussian
from .compiled.options import read_only
from .data.blocks import Block


@dataclass(frozen=True)
class Kernel:
    """``linear``, ``rbf`` or ``poly``, on prepared rows. Preparation turns inner and cosine into linear."""

    name: str = "linear"
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    def __post_init__(self) -> None:
        """NumPy's scalars would promote float32 entries, and a stored kernel's plain numbers would not."""
        for name in ("gamma", "coef0"):
            object.__setattr__(self, name, float(getattr(self, name)))

    @property
    def linear(self) -> bool:
        return self.name == "linear"

    def norms(self, block: Block) -> np.ndarray:
        """Squared norms where the kernel needs them, and zeros otherwise."""
        return block.squared_norms() if self.name == "rbf" else np.zeros(len(block), np.float32)

    def from_dots(self, dots: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Turn dot products into entries, in place. For a matrix, ``left`` is a column of squared norms."""
        if self.name == "rbf" and dots.ndim == 2 and dots.dtype == left.dtype == right.dtype == np.float32:
            dots = np.ascontiguousarray(dots)
            gaussian(dots, read_only(left.ravel()), read_only(right), np.float32(self.gamma))
            return dots
        if self.name == "rbf":
            dots -= left / 2
            dots -= right / 2
            dots *= 2 * self.gamma
            return np.exp(np.clip(dots, LEAST_EXPONENT, 0, out=dots), out=dots)
        if self.name == "poly":
            base = dots * self.gamma + self.coef0
            dots[...] = 1
            for _ in range(self.degree):  # np.power takes ten times as long
                dots *= base
        return dots

    def against(self, block: Block, points: Points) -> np.ndarray:
        """The entries between a block's rows and some points."""
        return self.from_dots(block.times(points.rows), self.norms(block)[:, None], points.norms)

    def among(self, rows: np.ndarray) -> np.ndarray:
        """The matrix of a few dense rows, in float64."""
        rows = rows.astype(np.float64)
        norms = np.vecdot(rows, rows)
        return self.from_dots(rows @ rows.copy().T, norms[:, None], norms)

    def diagonal(self, norms: np.ndarray) -> np.ndarray:
        """Each row's entry with itself."""
        return self.from_dots(norms.copy(), norms, norms)

    def own(self, block: Block) -> np.ndarray:
        """The same, for a block."""
        return np.ones(len(block), np.float32) if self.name == "rbf" else self.diagonal(block.squared_norms())

    def slope(self) -> Kernel:
        """Up to a factor, this kernel's derivative with respect to the dot product."""
        return self if self.name == "rbf" else replace(self, name="poly", degree=self.degree - 1)


@dataclass(frozen=True)
class Points:
    """A few dense rows that many blocks are compared with."""

    rows: np.ndarray
    norms: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, sparse: bool = False) -> Points:
        """Sparse blocks multiply faster by rows in Fortran order."""
        return cls(np.asarray(rows, order="F" if sparse else "C"), np.vecdot(rows, rows))

    def __len__(self) -> int:
        return len(self.rows)
