"""The eigenproblem that a fit solves, and the form of its solution."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..kernels import Kernel, Points
from ..operators.covariance import KnownProduct
from ..operators.landmarks import LandmarkMap
from ..runtime.runtime import Runtime
from ..runtime.sweep import slice_rows, split
from ..runtime.tall import Tall
from .check import Check, draw

MOST_CHECKED = 256


@dataclass(frozen=True)
class Problem:
    """A kernel on prepared rows, whose values are near 1 so that float32 holds them.

    Attributes
    ----------
    sample, sample_rows, shuffled
        A seeded sample that is cheap to read again; the numbers of its rows in the data, ascending; and its
        own row numbers in random order.
    centring : {"none", "mean", "degree"}
        A linear kernel is centred by centring the rows, so it has "none".
    unit : float
        What the kernel's values must be multiplied by, to be on the user's scale.
    mean, radius
        The prepared rows' mean, and their root mean square distance from it.
    head_start
        A product with the covariance matrix, if the first pass made one.
    """

    data: Dataset
    sample: Dataset
    sample_rows: np.ndarray
    shuffled: np.ndarray
    kernel: Kernel
    centring: str
    dtype: np.dtype
    unit: float
    mean: np.ndarray
    radius: float
    seed: int
    head_start: KnownProduct | None = None

    @property
    def n(self) -> int:
        return self.data.rows

    @property
    def p(self) -> int:
        return self.data.features

    @property
    def sampled(self) -> bool:
        """Whether the sample is less than the whole."""
        return self.sample.rows < self.n

    def on_sample(self) -> Problem:
        return replace(self, data=self.sample, sample_rows=np.arange(self.sample.rows))

    def points(self, rows: np.ndarray) -> Points:
        return Points.of(rows.astype(self.dtype, copy=False), self.data.source.sparse)

    def check(
        self,
        runtime: Runtime,
        generator: np.random.Generator,
        chances: np.ndarray,
        shares: Any = 1.0,
        most: int = MOST_CHECKED,
    ) -> Check:
        """Draw rows of the sample to check against.

        ``shares`` says how much of the data each row of the sample stands for, relative to the others.
        """
        count = min(checked_rows(runtime, self.n, self.p, self.data.row_bytes), most)
        places, weights = draw(generator, chances * shares, count)
        weights *= np.broadcast_to(shares, len(chances))[places]
        points = self.points(dense_rows(runtime, self.sample, places))
        return Check(self.kernel, points, self.sample_rows[places], weights, self.centring)


def checked_rows(runtime: Runtime, n: int, p: int, row_bytes: int = 0) -> int:
    """How many rows a check takes: fewer where each costs more."""
    return min(MOST_CHECKED // (1 if row_bytes <= 4096 else 2), max(runtime.budget.pool // (48 * p), 16), n)


def dense_rows(runtime: Runtime, data: Dataset, rows: np.ndarray) -> np.ndarray:
    """A few prepared rows, given their numbers in ascending order."""
    bounds = split(runtime, data.rows, data.row_bytes // 64 + 1, data.source.granule)
    spans = zip(itertools.pairwise(bounds), np.split(rows, np.searchsorted(rows, bounds[1:-1])), strict=True)
    jobs = [(data.restrict(*span), some) for span, some in spans if len(some)]
    return np.concatenate([part for parts in runtime.run(_dense_rows, jobs) for part in parts])


def _dense_rows(runtime: Runtime, data: Dataset, rows: np.ndarray) -> list[np.ndarray]:
    step = slice_rows(runtime, 8 * data.features)
    return [
        data.prepare(data.source.take(rows[at : at + step]))[0].dense() for at in range(0, len(rows), step)
    ]


@dataclass(frozen=True)
class Solution:
    """Leading eigenpairs on the problem's scale, and how far they can be trusted.

    Attributes
    ----------
    vectors : Tall
        The eigenvectors, on any scale. Under degree normalisation they are those of ``D^-1 K``, and
        ``degrees`` holds D.
    mapping : LandmarkMap
        Gives the same coordinates for new rows.
    details : dict
        What the method adds to the report.
    """

    values: np.ndarray
    vectors: Tall
    mapping: LandmarkMap
    residuals: np.ndarray
    bulk: np.ndarray
    degrees: Tall | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def reaches(self, tol: float) -> bool:
        """Whether the eigenpairs and the map for new rows are within ``tol``, the bulk aside."""
        errors = np.maximum(self.residuals, self.details.get("map_errors", 0))
        return bool(np.all((errors <= tol) | self.bulk))
