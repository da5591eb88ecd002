"""Putting the first pass to work, where reading is what costs.

A few scattered chunks give a guess at the leading directions, and the survey multiplies that guess by the
covariance of all rows. Later steps start from there, a pass ahead. Chunks are no fair sample, so nothing
rests on the guess being good: whatever the survey's own sample shows beyond it is added.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

import numpy as np

from .. import randomness
from ..data.blocks import Block
from ..data.dataset import Dataset
from ..data.moments import Missing, Moments
from ..data.steps import Affine
from ..errors import NotFinite
from ..operators.covariance import Covariance, KnownProduct
from ..runtime.kept import KeptSource, keep
from ..runtime.runtime import Runtime
from ..runtime.sweep import add, slice_rows, sweep
from ..runtime.tall import Tall
from ..solvers.goal import Goal
from ..solvers.lanczos import lanczos

_FLOAT = np.dtype(np.float32)
# The scout reads at most this share of the rows, in at most this many batches.
_SHARE, _MOST_BATCHES = 1 / 6, 4


def batches(data: Dataset, batch_rows: int) -> int:
    """How many batches the scout reads: none where a pass is cheap, or where chunks are too few to scatter."""
    source = data.source
    if source.sparse or source.in_memory or 8 * source.granule > batch_rows:
        return 0
    return min(int(_SHARE * data.rows / batch_rows), _MOST_BATCHES)


def rough_directions(
    runtime: Runtime, rows: Dataset, width: int, seed: int, dtype: np.dtype = _FLOAT
) -> np.ndarray:
    """The leading principal directions of prepared rows, as columns whose squared lengths are their variances."""
    pairs = lanczos(runtime, Covariance(rows, dtype), Goal(width, 0.03, 0.1), seed, None, 5, "", width)
    return np.asarray(pairs.vectors) * np.sqrt(np.maximum(pairs.values[:width], 0) + 1e-30)


@dataclass(frozen=True)
class Guess:
    """Orthonormal rows, for data that ``step`` has prepared from the scout's statistics."""

    step: Affine
    directions: np.ndarray

    def multiply(self, block: Block, missing: Missing) -> tuple[np.ndarray, np.ndarray]:
        """A block's scores, and its share of the product."""
        block = self.step(block, missing)
        scores = block.times(self.directions)
        return scores, block.weighted_sums(scores)

    def corrected(
        self, runtime: Runtime, scores: Tall, sums: np.ndarray, moments: Moments, step: Affine
    ) -> KnownProduct | None:
        """The product for rows that ``step`` prepares. It is exact if that step centres, and imputes nothing."""
        drift = (moments.mean - self.step.shift) * self.step.scale
        offsets = self.directions @ drift
        ratio = np.divide(step.scale, self.step.scale, out=np.zeros_like(drift), where=self.step.scale != 0)
        vectors = np.divide(self.directions, ratio, out=np.zeros(sums.shape), where=ratio != 0)
        products = (sums - moments.rows * np.outer(offsets, drift)) * ratio
        if not (np.isfinite(products).all() and np.isfinite(vectors).all()):
            return None
        varying = moments.variance > 0
        exact = (
            np.array_equal(step.shift, moments.mean)
            and bool((moments.present[varying] == moments.rows).all())
            and np.array_equal(self.step.scale[varying] != 0, step.scale[varying] != 0)
            and drift @ drift < moments.variance @ self.step.scale**2  # or float32 has cancelled
        )
        centred = (
            sweep(runtime, lambda _, rows: ([rows - offsets.astype(_FLOAT)], None), scores)[0][0]
            if exact
            else None
        )
        return KnownProduct(vectors.T, products.T, centred)


def scout(
    runtime: Runtime,
    data: Dataset,
    batch_rows: int,
    count: int,
    width: int,
    weights: np.ndarray,
    standardize: bool,
    seed: int,
) -> Guess | None:
    """Batches are solved one at a time and their answers merged, so that only one is held."""
    run = max(batch_rows // 64 // data.source.granule, 1) * data.source.granule
    wanted = count * (batch_rows // run)
    # One run of rows from each of equal stretches of the data, dealt to the batches in turn.
    places = (np.arange(wanted) + randomness.generator(seed, "scout").random(wanted)) * (
        data.rows // run / wanted
    )
    step, found = None, []
    for starts in (places.astype(int) * run).reshape(-1, count).T:
        jobs = [
            (data, some.tolist(), run) for some in np.array_split(starts, min(2 * runtime.lanes, len(starts)))
        ]
        parts, moments = functools.reduce(add, runtime.run(_read, jobs))
        if not np.isfinite(moments.mean + moments.deviations).all():
            return None  # the survey will say where
        if step is None:
            deviation = np.sqrt(moments.variance)
            scale = weights / np.where(standardize & (deviation > 1e-14 * np.abs(moments.mean)), deviation, 1)
            step = Affine(moments.mean, moments.mean, scale / (np.linalg.norm(deviation * scale) or 1))
        rows = data.over(KeptSource(data.source, parts, moments.rows)).then(replace(step, shift=moments.mean))
        try:
            found.append(rough_directions(runtime, rows, width, seed))
        except NotFinite:
            return None
        del rows, parts
    assert step is not None
    directions = np.linalg.svd(np.hstack(found), full_matrices=False)[0][:, :width]
    return Guess(step, np.ascontiguousarray(directions.T, _FLOAT))


def _read(runtime: Runtime, data: Dataset, starts: list[int], rows: int) -> tuple:
    total = None
    for start in starts:
        for _, raw in data.raw(start, start + rows, slice_rows(runtime, data.row_bytes)):
            runtime.heartbeat()
            block, missing = data.prepare(raw)
            total = add(total, ([keep(runtime.shelf, raw)], block.moments(missing)))
    return total  # type: ignore[return-value]
