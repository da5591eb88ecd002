"""When to stop: the accuracy wanted, and which components cannot have it."""

from dataclasses import dataclass

import numpy as np

# After this many products, a spike a tenth above the noise has grown out of a random start.
_ROUNDS_TO_TRUST_BULK = 4


def resolution(values: np.ndarray, dtype: np.dtype) -> float:
    """Eigenvalues below this are rounding errors. Residuals are relative to it at least."""
    return max(float(np.abs(values).max()) * (1e-5 if dtype == np.float32 else 1e-11), 1e-300)


@dataclass(frozen=True)
class Goal:
    """The leading ``k`` eigenpairs, to a relative residual of ``tol``.

    Attributes
    ----------
    bulk_tol : float
        The residual wanted of components in a flat bulk, whose vectors say nothing about the data.
    normalised : bool
        Whether the matrix is normalised by degree. Its eigenvalues crowd below 1 without being noise.
    """

    k: int
    tol: float
    bulk_tol: float = np.inf
    normalised: bool = False

    @property
    def watched(self) -> int:
        """How many eigenvalues are estimated. The last stands for all that lies below."""
        return 2 * self.k + 10

    @property
    def lift_tol(self) -> float:
        """The share by which outlying rows may raise an eigenvalue. Their entries with other rows double it."""
        return self.tol / 5

    def _floor(self, values: np.ndarray) -> float:
        return max(values[self.watched - 1], 0) if len(values) >= self.watched else 0

    def flat(self, values: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The components whose eigenvalue, with its error, is within 10% of the last one watched."""
        top = values[: self.k]
        flat = (top > 0) & (top * (1 + residuals) <= 1.1 * self._floor(values))
        return flat & (top < 0.5) if self.normalised else flat

    def bulk(self, values: np.ndarray, residuals: np.ndarray, rounds: float) -> np.ndarray:
        """The flat components, once a larger eigenvalue can no longer hide among them."""
        return self.flat(values, residuals) & (
            (rounds >= _ROUNDS_TO_TRUST_BULK) | (residuals <= self.tol / 10)
        )

    def shortfall(self, values: np.ndarray, residuals: np.ndarray, excused: np.ndarray) -> float:
        """How many times too large the errors are. The goal is met at 1.

        A vector's error is its residual over its relative gap, so small gaps need residuals below ``tol``.
        """
        top = np.maximum(values[: self.k], 1e-300)
        narrowest = np.where(self.normalised & (top > 0.5), 0.02, 0.1)
        angles = residuals / np.maximum(1 - self._floor(values) / top, narrowest)
        typical = np.sqrt(np.sum(angles[~excused] ** 2) / max(np.count_nonzero(~excused), 1))
        return max((residuals / np.where(excused, self.bulk_tol, self.tol)).max(), typical / (1.4 * self.tol))
