"""Poles: landmarks placed along the directions in which the eigenvectors pull.

To first order about the mean, K v is a sum of rows weighted by v, dotted with x. A landmark a short step from
the mean along that sum therefore adds K v to what the landmarks can express: a block Krylov step that costs
no more than k entries a row. The steps are made orthogonal, or rounding would blur successive ones.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data.blocks import Block
from ..kernels import Kernel, Points
from ..operators.landmarks import whitening
from .problem import Problem

# Short enough for the first order to hold, and long enough for float32 to see the difference.
_STEP = 1 / 16


@dataclass(frozen=True)
class Pull:
    """Sums rows, weighted by vectors and by the kernel's slope between each row and the mean."""

    slope: Kernel
    mean: Points

    @classmethod
    def of(cls, problem: Problem) -> Pull:
        return cls(problem.kernel.slope(), problem.points(problem.mean[None]))

    def weights(self, block: Block) -> np.ndarray:
        return self.slope.against(block, self.mean)

    def __call__(self, block: Block, vectors: np.ndarray) -> np.ndarray:
        return block.weighted_sums(self.weights(block) * vectors.astype(self.mean.rows.dtype))


def extend(directions: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """Add to orthonormal directions what the pulls need."""
    fresh = pulls = pulls.astype(np.float64)
    for _ in range(2):
        fresh = fresh - (fresh @ directions.T) @ directions
    fresh = fresh[np.vecdot(fresh, fresh) > 1e-10 * np.vecdot(pulls, pulls)]
    return np.vstack([directions, whitening(fresh @ fresh.T, 1e-6).T @ fresh]) if len(fresh) else directions


def poles(problem: Problem, directions: np.ndarray) -> np.ndarray:
    """The mean, and a step from it along each direction."""
    return np.vstack([problem.mean, problem.mean + _STEP * problem.radius * directions]).astype(problem.dtype)
