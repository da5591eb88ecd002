"""``X.T @ X``, which has the eigenvalues of the linear kernel and is the smaller matrix on tall data."""

from dataclasses import dataclass

import numpy as np

from ..data.blocks import Block
from ..data.dataset import Dataset
from ..kernels import Points
from ..runtime.runtime import Runtime
from ..runtime.sweep import from_array, summary_bytes, sweep
from ..runtime.tall import Tall
from .exact import StoredMatrix


@dataclass(frozen=True)
class Covariance:
    """One read of the data per product. The scores ``X @ vectors`` are its by-product."""

    data: Dataset
    dtype: np.dtype

    @property
    def rows(self) -> int:
        return self.data.features

    def apply(self, runtime: Runtime, vectors: Tall) -> list[Tall]:
        size = summary_bytes(runtime, self.rows * vectors.row_bytes)
        with runtime.reserve(size, "A product with this many features", "ask for fewer components"):
            directions = Points.of(np.asarray(vectors).T, self.data.source.sparse).rows

            def multiply(_: int, block: Block) -> tuple[list[np.ndarray], np.ndarray]:
                scores = block.times(directions)
                return [scores], block.weighted_sums(scores)

            (scores,), product = sweep(runtime, multiply, self.data, width=vectors.width)
        return [from_array(runtime, product.T.astype(self.dtype), vectors.bounds), scores]

    def stored(self, runtime: Runtime) -> StoredMatrix:
        """Sum the whole matrix in one pass."""

        def square(_: int, block: Block) -> tuple[list, np.ndarray]:
            rows = block.dense()
            return [], (rows.T @ rows).astype(np.float64)

        with runtime.reserve(summary_bytes(runtime, 8 * self.rows**2), "The covariance matrix"):
            matrix = sweep(runtime, square, self.data, width=self.rows, label="Summing covariances")[1]
        return StoredMatrix.of(runtime, matrix)
