"""What a fit keeps for new rows. It never refers to the training data."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..data.blocks import Block
from ..data.dataset import Dataset
from ..data.steps import Step
from ..errors import InputError
from ..operators.landmarks import LandmarkMap
from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep
from ..runtime.tall import Tall
from ..runtime.threads import serial_blas
from .session import readable


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1).astype(np.int32)


@dataclass(frozen=True)
class Model:
    """Rows go through ``steps`` and ``mapping``, and are scaled by ``factors``.

    That is their embedding or, if there are ``centres``, the point whose nearest centre labels them.
    ``weights`` records the feature weights, which are already part of the steps.
    """

    features: int
    steps: tuple[Step, ...]
    mapping: LandmarkMap
    factors: np.ndarray
    centres: np.ndarray | None = None
    weights: np.ndarray | None = None

    @property
    def output(self) -> str:
        return "embedding" if self.centres is None else "labels"

    def attach(self, data: Dataset, owner: str) -> Dataset:
        if data.features != self.features:
            raise InputError(
                f"X has {data.features} features, but {owner} is expecting {self.features} features as input. "
                "Check the data, --array and --sample-axis."
            )
        return replace(data, steps=self.steps)

    def apply(self, runtime: Runtime, data: Dataset, dtype: np.dtype) -> Tall:
        """One pass over data that `attach` returned."""
        mapping, factors, centres = self.mapping, self.factors, self.centres

        def visit(start: int, block: Block) -> tuple[list[np.ndarray], None]:
            with np.errstate(all="ignore"):
                points = mapping(block) * factors
                finite = np.isfinite(points).all(axis=1) & np.isfinite(block.squared_norms())
            if not finite.all():
                raise data.refuse(start, data.source.read(start, start + len(block)))
            return [points.astype(dtype) if centres is None else nearest(points, centres)], None

        data = readable(runtime, data)
        size = mapping.landmarks.nbytes * (1 + data.source.sparse)
        with serial_blas(), runtime.reserve(size, "This model"):
            return sweep(runtime, visit, data, width=2 * len(mapping.landmarks), label="Applying")[0][0]
