"""Residuals against the full kernel, estimated from a few of its exact rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import meter
from ..data.blocks import Block
from ..kernels import Kernel, Points


def importance(vectors: np.ndarray, missed: np.ndarray | None = None) -> np.ndarray:
    """Chances for drawing rows: part uniform, and part where the vectors are large, as on a rare class.

    A third part goes where the landmarks have missed most, if that is known.
    """
    squares = vectors.astype(np.float64) ** 2
    leverage = (squares / np.maximum(squares.sum(axis=0), 1e-300)).sum(axis=1)
    parts = [np.ones(len(vectors)), leverage, *([] if missed is None else [missed.astype(np.float64)])]
    return np.mean([(part + 1e-300) / (part + 1e-300).sum() for part in parts], axis=0)


def draw(generator: np.random.Generator, chances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """About ``count`` distinct rows in ascending order, and weights that make sums over them unbiased."""
    expected = np.minimum(chances * (count / chances.sum()), 1) if count < len(chances) else np.sign(chances)
    order = generator.permutation(len(chances))
    hits = np.diff(np.floor(np.cumsum([generator.random(), *expected[order]]))) > 0  # systematic sampling
    rows = np.sort(order[hits])
    return rows, 1 / expected[rows]


@dataclass(frozen=True)
class Check:
    """Rows of the data, with their numbers there and the weights that undo the way they were drawn."""

    kernel: Kernel
    points: Points
    rows: np.ndarray
    weights: np.ndarray
    centring: str

    def products(self, start: int, block: Block, vectors: np.ndarray) -> np.ndarray:
        """A block's share of ``K[rows] @ [vectors, 1]``."""
        if self.kernel.linear:
            sums = block.weighted_sums(np.column_stack([vectors, np.ones(len(block))]))
            return (self.points.rows @ sums.T).astype(np.float64)
        entries = self.kernel.against(block, self.points).astype(np.float64)
        meter.count("entries", entries.size)
        if self.centring == "degree":  # scikit-learn leaves the diagonal out
            inside = np.flatnonzero((self.rows >= start) & (self.rows < start + len(block)))
            entries[self.rows[inside] - start, inside] = 0
        return np.column_stack([entries.T @ vectors, entries.sum(axis=0)])

    def _mean(self, values: np.ndarray) -> np.ndarray:
        """Estimate the mean over all rows from the values on these."""
        return self.weights @ values / self.weights.sum()

    def compare(self, products: np.ndarray, vectors: np.ndarray, means: np.ndarray) -> Comparison:
        """Given the summed products, the vectors on these rows, and the vectors' means over all rows."""
        images, degrees = products[:, :-1], products[:, -1:]
        if self.centring == "degree":
            images = images / np.maximum(degrees, 1e-300)
        elif self.centring == "mean":
            # The mean of K v is not known. It is set so that the residual has the mean that it must have.
            images = images - degrees * means
            images, vectors = images - self._mean(images), vectors - self._mean(vectors) + means
        return Comparison(self.weights / self.weights.sum(), images, vectors)


@dataclass(frozen=True)
class Comparison:
    """Vectors beside their products with the full matrix, on the checked rows."""

    weights: np.ndarray
    images: np.ndarray
    vectors: np.ndarray

    def lifts(self, values: np.ndarray, mean_squares: np.ndarray) -> np.ndarray:
        """How far the Rayleigh quotients lie above the values. A vector may live on rows that were not checked."""
        seen = np.maximum(self.weights @ self.vectors**2, mean_squares / 2)
        terms = self.weights[:, None] * self.errors(values) * self.vectors
        total = terms.sum(axis=0)
        # An estimate that rests on a single row is shrunk to nothing.
        trust = np.maximum(1 - len(terms) * terms.var(axis=0) / np.maximum(total**2, 1e-300), 0)
        return trust * total / np.maximum(seen, 1e-300)

    def errors(self, values: np.ndarray) -> np.ndarray:
        return self.images - values * self.vectors

    def rows_needed(self, errors: np.ndarray) -> int:
        """How many checked rows would measure errors as uneven as these to a tenth."""
        terms = self.weights[:, None] * errors**2
        unevenness = terms.var(axis=0) / np.maximum(terms.mean(axis=0) ** 2, 1e-300)
        return max(round(25 * np.quantile(np.append(unevenness, 0), 0.75)), 64)

    def residuals(
        self, errors: np.ndarray, values: np.ndarray, mean_squares: np.ndarray, least: float
    ) -> np.ndarray:
        """The errors' norms, relative to the eigenvalues (at least ``least``) and to the vectors' norms."""
        return np.sqrt(self.weights @ errors**2 / np.maximum(mean_squares, 1e-300)) / np.maximum(
            abs(values), least
        )
