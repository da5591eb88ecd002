"""PCA and the linear kernels, solved on whichever side of the data is cheaper."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..data.blocks import Block
from ..data.dataset import Dataset
from ..operators.covariance import Covariance
from ..operators.exact import ExactKernel
from ..operators.landmarks import LandmarkMap
from ..runtime.runtime import Runtime
from ..runtime.sweep import summary_bytes, sweep
from ..runtime.tall import Tall
from ..solvers.goal import Goal, resolution
from ..solvers.lanczos import Eigenpairs, block_width, lanczos
from ..solvers.problem import Problem, Solution
from .exact import goal_for, stores
from .scout import rough_directions
from .settings import Settings

MOST_PASSES = 60
_CHEAP_VALUES = 2**24


def route(runtime: Runtime, data: Dataset, k: int) -> str:
    """ "gram" forms the n x n matrix and "covariance" the p x p one. "krylov" takes a pass for each product."""
    n, p = data.rows, data.features
    if n < p and n <= max(2048, 8 * k) and stores(runtime, n, 8):
        return "gram"
    # Summing the matrix takes p multiply-adds a value. A product takes two for each vector, and some reading.
    products = 4 * (4 * block_width(k) + (0 if data.source.in_memory else 200))
    small = p <= (256 if data.source.sparse else min(max(products, 256), n // 2 + 256))
    return "covariance" if small and summary_bytes(runtime, 8 * p * p) <= runtime.budget.pool else "krylov"


def solve(runtime: Runtime, problem: Problem, settings: Settings) -> Solution:
    way, tol = route(runtime, problem.data, settings.k), settings.tolerance
    k = min(settings.k, problem.p)
    covariance, scores = Covariance(problem.data, problem.dtype), None
    if way == "gram":
        gram = ExactKernel(problem.data, problem.kernel, problem.dtype).stored(runtime)
        pairs = lanczos(runtime, gram, goal_for(k, tol, True), problem.seed)
        components = _components(runtime, problem, pairs.vectors)
        # The scores are those vectors, but for rounding; that saves a pass.
        scores = sweep(
            runtime, lambda _, v: ([v * np.sqrt(np.maximum(pairs.values[:k], 0))], None), pairs.vectors
        )[0][0]
    else:
        if way == "covariance":
            pairs = lanczos(runtime, covariance.stored(runtime), goal_for(k, tol, True), problem.seed)
        else:
            pairs = _krylov(runtime, problem, settings, k)
            scores = pairs.images[0]
        components = np.asarray(pairs.vectors).T
    mapping = LandmarkMap(problem.kernel, np.ascontiguousarray(components, problem.dtype))
    if scores is None:
        scores = sweep(
            runtime, lambda _, block: ([mapping.entries(block)], None), problem.data, label="Projecting"
        )[0][0]
    residuals = pairs.residuals
    if settings.task != "pca" and way == "krylov":
        residuals = _kernel_residuals(runtime, problem, pairs)
    details = {"route": way, "products": pairs.products}
    return _padded(
        runtime, Solution(pairs.values[:k], scores, mapping, residuals, pairs.bulk, None, details), settings.k
    )


def _krylov(runtime: Runtime, problem: Problem, settings: Settings, k: int) -> Eigenpairs:
    """A few products on the sample give a start that saves passes over all rows."""
    start = late = None
    tol, known, width = settings.tolerance, problem.head_start, block_width(k)
    if problem.n >= 3 * problem.sample.rows:
        start = rough_directions(runtime, problem.sample, width, problem.seed, problem.dtype)[:, : width - 4]
        start /= np.linalg.norm(start, axis=0)
    if known is not None and start is not None:
        start, late = (
            np.linalg.qr(known.vectors if known.scores else known.products)[0],
            known.missed(start[:, :k]),
        )
    cheap = problem.n * problem.data.row_bytes <= 4 * _CHEAP_VALUES
    goal = goal_for(k, tol, cheap) if cheap or settings.method == "exact" else Goal(k, tol)
    most = MOST_PASSES * (5 if cheap else 1)
    return lanczos(
        runtime,
        Covariance(problem.data, problem.dtype, known),
        goal,
        problem.seed,
        start,
        most,
        "Passes",
        late=late,
    )


def _components(runtime: Runtime, problem: Problem, vectors: Tall) -> np.ndarray:
    """``X.T @ vectors``, made orthonormal: null vectors give only rounding errors."""
    with runtime.reserve(
        summary_bytes(runtime, problem.p * vectors.row_bytes), "The components", "ask for fewer"
    ):
        sums = sweep(runtime, lambda _, block, v: ([], block.weighted_sums(v)), problem.data, vectors)[1]
        orthonormal, triangle = np.linalg.qr(sums.T)
    return orthonormal.T * np.where(triangle.diagonal() < 0, -1, 1).astype(sums.dtype)[:, None]


def _kernel_residuals(runtime: Runtime, problem: Problem, pairs: Eigenpairs) -> np.ndarray:
    """A residual r on the features' side is ``X @ r`` on the kernel's, whose length the sample gives."""
    if pairs.next_block is None:
        return pairs.residuals
    errors = problem.points((np.asarray(pairs.next_block) @ pairs.remainder).T).rows

    def square(_: int, block: Block) -> tuple[list, np.ndarray]:
        return [], (block.times(errors).astype(np.float64) ** 2).sum(axis=0)

    squares = sweep(runtime, square, problem.sample)[1] * problem.n / problem.sample.rows
    values = np.maximum(pairs.values[: len(squares)], resolution(pairs.values, problem.dtype))
    return np.sqrt(squares / values) / values


def _padded(runtime: Runtime, solution: Solution, k: int) -> Solution:
    """A linear kernel has only p eigenvalues that are not zero."""
    more = k - len(solution.values)
    if not more:
        return solution
    vectors = sweep(runtime, lambda _, v: ([np.pad(v, ((0, 0), (0, more)))], None), solution.vectors)[0][0]
    mapping = replace(solution.mapping, landmarks=np.pad(solution.mapping.landmarks, ((0, more), (0, 0))))
    values, residuals, bulk = (
        np.pad(each, (0, more)) for each in (solution.values, solution.residuals, solution.bulk)
    )
    return replace(solution, values=values, vectors=vectors, mapping=mapping, residuals=residuals, bulk=bulk)
