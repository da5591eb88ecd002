"""From a solution to the arrays that users get: sorted, signed, on their own scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.sources import Source
from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep
from ..runtime.tall import Tall
from ..solvers.goal import resolution
from ..solvers.problem import Problem, Solution
from . import labels
from .model import Model
from .prepare import Features
from .settings import Settings


def output_dtype(source: Source, factors: np.ndarray | float = 1.0) -> np.dtype:
    """float32, unless the data is float64 or the results lie outside float32's range."""
    sizes = np.abs(np.asarray(factors))
    extreme = bool(((sizes > 1e25) | ((sizes < 1e-25) & (sizes > 0))).any())
    return np.dtype(
        np.float64 if extreme or (source.dtype.kind == "f" and source.dtype.itemsize >= 8) else np.float32
    )


@dataclass(frozen=True)
class _Largest:
    """A summary that adds up to each column's entry of largest size, the first if there are several."""

    entries: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> _Largest:
        return cls(rows[np.abs(rows).argmax(axis=0), np.arange(rows.shape[1])])

    @property
    def signs(self) -> np.ndarray:
        return np.where(self.entries < 0, -1.0, 1.0)

    def __add__(self, other: _Largest) -> _Largest:
        return _Largest(np.where(np.abs(other.entries) > np.abs(self.entries), other.entries, self.entries))


def signed(runtime: Runtime, vectors: Tall) -> Tall:
    """Make each column's largest entry positive."""
    signs = sweep(runtime, lambda _, rows: ([], _Largest.of(rows)), vectors)[1].signs.astype(vectors.dtype)
    return sweep(runtime, lambda _, rows: ([rows * signs], None), vectors)[0][0]


def descending(runtime: Runtime, solution: Solution) -> Solution:
    """Corrected eigenvalues can change places."""
    order = np.argsort(-solution.values, kind="stable")
    if (np.diff(order) > 0).all():
        return solution
    mapping = solution.mapping
    if mapping.coefficients is None:
        mapping = replace(mapping, landmarks=mapping.landmarks[order])
    else:
        mapping = replace(
            mapping, coefficients=mapping.coefficients[:, order], offset=np.asarray(mapping.offset)[order]
        )
    vectors = sweep(runtime, lambda _, rows: ([rows[:, order]], None), solution.vectors)[0][0]
    values, residuals, bulk = solution.values[order], solution.residuals[order], solution.bulk[order]
    return replace(solution, values=values, vectors=vectors, mapping=mapping, residuals=residuals, bulk=bulk)


def finish(
    runtime: Runtime, problem: Problem, features: Features, settings: Settings, solution: Solution
) -> tuple[Model, dict[str, Any], dict[str, Any]]:
    """The model, the result's arrays, and what they add to the report."""
    talls = [solution.vectors, *([solution.degrees] if solution.degrees else [])]

    def symmetric(rows: np.ndarray, degrees: np.ndarray | None = None) -> np.ndarray:
        return rows.astype(np.float64) if degrees is None else rows * np.sqrt(degrees, dtype=np.float64)

    def measure(_: int, *pieces: np.ndarray) -> tuple[list, tuple]:
        rows = symmetric(*pieces)
        return [], (np.einsum("ij,ij->j", rows, rows), _Largest.of(rows))

    squares, largest = sweep(runtime, measure, *talls, width=4 * settings.k)[1]
    if settings.task == "pca":  # scikit-learn's rule: a component's largest loading is positive
        largest = _Largest.of(solution.mapping.landmarks.T)
    signs = largest.signs
    to_unit = signs / np.sqrt(np.where(squares > 0, squares, np.inf))
    live = solution.values > resolution(solution.values, np.dtype(np.float64))
    values = solution.values * (1 if problem.centring == "degree" else problem.unit)
    if settings.method != "punctured" and problem.centring != "degree":
        values = np.maximum(values, 0)
    lengths = np.sqrt(np.where(live, problem.n - 1 if settings.whiten else values, 0))
    model = Model(problem.p, problem.data.steps, solution.mapping, to_unit * lengths)
    dtype = output_dtype(problem.data.source, model.factors)
    wanted = {"embed": ["eigenvectors", "embedding"], "pca": ["embedding"], "cluster": ["eigenvectors"]}[
        settings.task
    ]
    factors = [to_unit if name == "eigenvectors" else model.factors for name in wanted]

    def scale(_: int, *pieces: np.ndarray) -> tuple[list[np.ndarray], None]:
        rows = symmetric(*pieces)
        return [(rows * factor).astype(dtype) for factor in factors], None

    arrays: dict[str, Any] = dict(
        zip(wanted, sweep(runtime, scale, *talls, width=4 * settings.k)[0], strict=True)
    )
    arrays["eigenvalues"], notes = values, {}
    if settings.task == "pca":
        components = solution.mapping.landmarks * signs[:, None]
        arrays["components"] = np.where(features.dropped, np.nan, components).astype(dtype)
        arrays["mean"] = np.where(features.dropped, np.nan, features.moments.mean)
        arrays["scale"] = features.scale
        arrays["eigenvalues"] = values / (problem.n - 1)
        notes["total_variance"] = features.variances.sum() * problem.n / (problem.n - 1)
    if settings.task == "cluster":
        model, arrays["labels"], notes["cluster_sizes"] = _cluster(
            runtime, problem, settings, solution, model, to_unit * live
        )
    return model, arrays, notes


def _cluster(
    runtime: Runtime,
    problem: Problem,
    settings: Settings,
    solution: Solution,
    model: Model,
    to_unit: np.ndarray,
) -> tuple[Model, Any, np.ndarray]:
    k, place = settings.k, np.arange(settings.k)
    # k classes take k - 1 vectors, beside the constant one that normalisation keeps and centring removes.
    used = place < (k - 1 if problem.centring != "degree" and (settings.center or k == 2) else k)
    factors = to_unit * used * np.sqrt(problem.n)
    if k == 2 and settings.method == "punctured" and problem.centring != "degree":
        centres = np.array([[1.0, 0], [-1.0, 0]])  # the paper's rule: the leading eigenvector's sign
    else:
        centres = labels.centres(runtime, solution.vectors, factors, k, settings.seed)
    assigned, centres, sizes = labels.assign(runtime, solution.vectors, factors, centres)
    return replace(model, factors=factors, centres=centres), assigned, sizes
