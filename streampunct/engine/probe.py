"""Distances among a few seeded rows, from which rbf takes its default gamma."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..compiled.distances import distances
from ..data.steps import Affine
from ..runtime.runtime import Runtime
from ..solvers.problem import dense_rows
from .survey import Survey

_MOST_ROWS = 512
_MOST_VALUES = 2**21


def _count(n: int, p: int) -> int:
    return min(max(_MOST_VALUES // p, 8), _MOST_ROWS, n)


def probe_bytes(n: int, p: int) -> int:
    return 20 * _count(n, p) * p


@dataclass(frozen=True)
class Probe:
    """Squared distances: the median non-zero one, one between near neighbours, and one far from ``centre``."""

    centre: np.ndarray
    median: float
    near: float
    far: float

    @classmethod
    def take(cls, runtime: Runtime, seen: Survey, step: Affine) -> Probe:
        count = _count(seen.sample.rows, seen.data.features)
        with runtime.reserve(probe_bytes(count, seen.data.features), "Choosing gamma"):
            rows = dense_rows(runtime, seen.sample.then(step), np.sort(seen.shuffled[:count]))
            centre = np.median(rows[:: count // 32 + 1], axis=0)
            rows -= centre
            dots = rows @ rows.T
        distinct, nearest = distances(dots)
        if not len(distinct):
            return cls(centre, 0.0, 0.0, 0.0)
        near, far = np.sort(nearest)[count // 20], np.sort(dots.diagonal())[count * 9 // 10]
        return cls(centre, float(np.median(distinct)), float(near), float(far))
