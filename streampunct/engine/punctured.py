"""The paper's method: the leading eigenvectors of the kept entries, checked but not refined."""

from __future__ import annotations

import dataclasses
from dataclasses import replace
from typing import Any

import numpy as np

from .. import meter
from ..data.blocks import Block
from ..masks.layout import Mask, Room
from ..masks.tiled import TiledMask
from ..operators.covariance import Covariance
from ..operators.evaluation import Recipe, evaluate
from ..operators.exact import ExactKernel
from ..operators.feature_pairs import punctured_covariance
from ..operators.landmarks import LandmarkMap
from ..operators.punctured import PuncturedOperator
from ..runtime.runtime import Runtime
from ..runtime.sweep import column_sums, row_sums, sweep
from ..runtime.tall import Tall
from ..solvers.extension import checked, fit_map
from ..solvers.goal import Goal, resolution
from ..solvers.lanczos import Eigenpairs, lanczos
from ..solvers.problem import Problem, Solution, dense_rows
from .masking import choose_mask, density
from .settings import Settings

# Up to this many rows, the kernel's row means are exact.
EXACT_MEANS = 4096
_REFERENCE_ROWS = 256


def kernel_mask(runtime: Runtime, data: Any, settings: Settings) -> tuple[Mask, Room]:
    """The mask over pairs of rows or, for PCA, over pairs of features."""
    n, p = data.rows, data.features
    if settings.task == "pca":
        return choose_mask(runtime, settings.mask, p, 0, density(settings, p, min(n, 2048)), settings.seed)
    eps = density(settings, n, p)
    return choose_mask(runtime, settings.mask, n, p, eps, settings.seed, data.source.granule)


def splits_chunks(runtime: Runtime, data: Any, settings: Settings) -> bool:
    """Whether the tiled mask's blocks are parts of chunks, each of which would be decoded many times."""
    if (settings.method, settings.mask) != ("punctured", "tiled") or settings.task == "pca":
        return False
    mask = kernel_mask(runtime, data, settings)[0]
    return isinstance(mask, TiledMask) and mask.groups > 1 and mask.block_rows % data.source.granule > 0


def puncture(
    runtime: Runtime, problem: Problem, mask: Mask, room: Room, diagonal: bool
) -> tuple[PuncturedOperator, Tall | None]:
    """The punctured matrix, and the kernel's row means if it was centred or normalised with them."""
    exact = problem.n <= EXACT_MEANS
    recipe = Recipe(problem.data, problem.kernel, np.dtype(np.float64) if exact else problem.dtype)
    if problem.centring != "none":
        means = _exact_means(runtime, problem) if exact else _estimated_means(runtime, problem)
        grand_mean = float(column_sums(runtime, means)[0]) / problem.n
        least = 1e-3 * grand_mean if problem.centring == "degree" else -np.inf
        means = sweep(runtime, lambda _, rows: ([np.maximum(rows[:, 0], least)], None), means)[0][0]
        recipe = replace(recipe, means=means, grand_mean=grand_mean, by_degree=problem.centring == "degree")
    values = evaluate(runtime, recipe, mask, room)
    return PuncturedOperator(problem.n, values, recipe.diagonal(runtime) if diagonal else None), recipe.means


def _exact_means(runtime: Runtime, problem: Problem) -> Tall:
    kernel = ExactKernel(problem.data, problem.kernel, problem.dtype, hollow=problem.centring == "degree")
    return row_sums(runtime, kernel.apply, problem.n, np.float64, 1 / (problem.n - kernel.hollow))


def _reference_rows(p: int) -> int:
    return min(max(2**23 // p, 16), _REFERENCE_ROWS)


def centring_bytes(n: int, p: int) -> int:
    return 24 * _reference_rows(p) * p * (n > EXACT_MEANS)


def _estimated_means(runtime: Runtime, problem: Problem) -> Tall:
    """Means against a few reference rows, which are shifted to have the data's own mean.

    Unshifted, the error of their mean would cast an eigenvalue as large as a weak signal's. So would a
    reference row's entry with itself, which is left out.
    """
    places = np.sort(problem.shuffled[: _reference_rows(problem.p)])
    with runtime.reserve(centring_bytes(problem.n, problem.p), "Centring the kernel"):
        rows, numbers = dense_rows(runtime, problem.sample, places), problem.sample_rows[places]
        shift = problem.mean - rows.mean(axis=0)
        points = problem.points(
            rows + shift * (shift @ shift < problem.radius**2)
        )  # unless one is an outlier

        def average(start: int, block: Block) -> tuple[list[np.ndarray], None]:
            entries = problem.kernel.against(block, points)
            meter.count("entries", entries.size)
            sums, counts = entries.sum(axis=1, dtype=np.float64), np.full(len(block), len(points))
            inside = np.flatnonzero((numbers >= start) & (numbers < start + len(block)))
            sums[numbers[inside] - start] -= entries[numbers[inside] - start, inside]
            counts[numbers[inside] - start] -= 1
            return [(sums / counts).astype(problem.dtype)[:, None]], None

        return sweep(runtime, average, problem.data, width=len(points), label="Centring")[0][0]


def _iterate(runtime: Runtime, operator: PuncturedOperator, k: int, settings: Settings) -> Eigenpairs:
    """Near the threshold a spike is hard to tell from the bulk, so the bulk is worked on too."""
    tol = min(settings.tolerance, 2e-3 if operator.capacity <= 2**27 else 0.01)
    bulk_tol = tol if operator.capacity <= 2**25 else min(settings.tolerance, 0.01)
    return lanczos(runtime, operator, Goal(k, tol, bulk_tol), settings.seed)


def _details(mask: Any, pairs: Eigenpairs) -> dict[str, Any]:
    return {
        "route": "punctured",
        "mask": {
            "kind": "tiled" if mask.patches else "bernoulli",
            "eps": mask.eps,
            **dataclasses.asdict(mask),
        },
        "products": pairs.products,
        "punctured_eigenvalues": pairs.values,
        "punctured_residuals": pairs.residuals,
    }


def solve(runtime: Runtime, problem: Problem, settings: Settings) -> Solution:
    mask, room = kernel_mask(runtime, problem.data, settings)
    if settings.task == "pca":
        return _principal_components(runtime, problem, settings, mask, room)
    k, normalised = settings.k, problem.centring == "degree"
    operator, means = puncture(runtime, problem, mask, room, bool(settings.diagonal))
    pairs = _iterate(runtime, operator, max(k - normalised, 1), settings)
    del operator
    values, vectors, degrees = pairs.values[:k] / mask.eps, pairs.vectors, None
    if normalised:  # the leading eigenvector is known, and was taken out before puncturing
        assert means is not None
        values = np.append(1.0, values / problem.n)[:k]

        def complete(_: int, v: np.ndarray, mean: np.ndarray) -> tuple[list[np.ndarray], None]:
            u = np.column_stack([np.ones(len(v)), v / np.sqrt(mean)[:, None]])
            return [u[:, :k].astype(v.dtype), mean[:, None]], None

        vectors, degrees = sweep(runtime, complete, vectors, means)[0]
    pulls, comparison, squares = checked(runtime, problem, vectors)
    residuals = comparison.residuals(
        comparison.errors(values), values, squares, resolution(values, problem.dtype)
    )
    mapping = fit_map(runtime, problem, vectors, pulls, np.inf)[0]
    return Solution(values, vectors, mapping, residuals, np.zeros(k, bool), degrees, _details(mask, pairs))


def _principal_components(
    runtime: Runtime, problem: Problem, settings: Settings, mask: Mask, room: Room
) -> Solution:
    """Punctured eigenvalues are biased, so the variances come from the pass that computes the scores."""
    operator = punctured_covariance(runtime, problem.data, mask, room, bool(settings.diagonal))
    pairs = _iterate(runtime, operator, settings.k, settings)
    product, scores = Covariance(problem.data, problem.dtype).apply(runtime, pairs.vectors)
    components, images = (np.asarray(each).T.astype(np.float64) for each in (pairs.vectors, product))
    values = np.vecdot(components, images)
    errors = np.linalg.norm(images - values[:, None] * components, axis=1)
    residuals = errors / np.maximum(values, resolution(values, problem.dtype))
    mapping = LandmarkMap(problem.kernel, components.astype(problem.dtype))
    return Solution(
        values, scores, mapping, residuals, np.zeros(settings.k, bool), None, _details(mask, pairs)
    )
