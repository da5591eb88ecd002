"""``X.T @ X``, which has the eigenvalues of the linear kernel and is the smaller matrix on tall data."""

from dataclasses import dataclass

import numpy as np

from ..data.blocks import Block
from ..data.dataset import Dataset
from ..kernels import Points
from ..runtime.runtime import Runtime
from ..runtime.sweep import combine, from_array, summary_bytes, sweep
from ..runtime.tall import Tall
from .exact import StoredMatrix


@dataclass(frozen=True)
class KnownProduct:
    """Columns, their products with the covariance matrix and, only if those are exact, their scores."""

    vectors: np.ndarray
    products: np.ndarray
    scores: Tall | None

    @property
    def span(self) -> np.ndarray:
        """Orthonormal columns: the products first."""
        return np.linalg.qr(np.hstack([self.products, self.vectors]))[0]

    def next_residual(self, k: int) -> float:
        """Roughly the kernel's residual, for the leading k, once the products have joined the vectors."""
        basis, triangle = np.linalg.qr(self.vectors)
        images = self.products @ np.linalg.pinv(triangle)
        values, rotation = np.linalg.eigh(basis.T @ images)
        values = np.maximum(values, 1e-300)
        residuals = np.linalg.norm(images @ rotation - basis @ rotation * values, axis=0) / values
        return float((residuals * (values[0] / values) ** 1.5)[::-1][:k].max(initial=0))

    def missed(self, directions: np.ndarray) -> np.ndarray:
        """Those of some columns that lie mostly outside the span, at unit length."""
        directions = directions / np.maximum(np.linalg.norm(directions, axis=0), 1e-300)
        return directions[:, np.linalg.norm(self.span.T @ directions, axis=0) ** 2 < 0.5]


@dataclass(frozen=True)
class Covariance:
    """One read of the data per product, unless it is ``known``. The scores ``X @ vectors`` are its by-product."""

    data: Dataset
    dtype: np.dtype
    known: KnownProduct | None = None

    @property
    def rows(self) -> int:
        return self.data.features

    def home(self, runtime: Runtime) -> Runtime:
        """Where its vectors are best kept."""
        return runtime.for_small(64 * self.rows)

    def apply(self, runtime: Runtime, vectors: Tall) -> list[Tall]:
        if (known := self.known) and known.scores:
            dense = np.asarray(vectors)
            mix = np.linalg.lstsq(known.vectors, dense)[0]
            if np.linalg.norm(known.vectors @ mix - dense) < 1e-5:
                product = from_array(
                    self.home(runtime), (known.products @ mix).astype(self.dtype), vectors.bounds
                )
                return [product, combine(runtime, [known.scores], mix)]
        size = summary_bytes(runtime, self.rows * vectors.row_bytes)
        with runtime.reserve(size, "A product with this many features", "ask for fewer components"):
            directions = Points.of(np.asarray(vectors).T, self.data.source.sparse).rows

            def multiply(_: int, block: Block) -> tuple[list[np.ndarray], np.ndarray]:
                scores = block.times(directions)
                return [scores], block.weighted_sums(scores)

            (scores,), product = sweep(runtime, multiply, self.data, width=vectors.width)
        return [from_array(self.home(runtime), product.T.astype(self.dtype), vectors.bounds), scores]

    def stored(self, runtime: Runtime) -> StoredMatrix:
        """Sum the whole matrix in one pass."""

        def square(_: int, block: Block) -> tuple[list, np.ndarray]:
            rows = block.dense()
            return [], (rows.T @ rows).astype(np.float64)

        with runtime.reserve(summary_bytes(runtime, 8 * self.rows**2), "The covariance matrix"):
            matrix = sweep(runtime, square, self.data, width=self.rows, label="Summing covariances")[1]
        return StoredMatrix.of(runtime, matrix)
