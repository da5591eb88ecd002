"""Carrying eigenvectors over to new rows, for solvers that give no landmark map of their own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import randomness
from ..data.blocks import Block
from ..operators.landmarks import LandmarkMap, whitening
from ..runtime.runtime import Runtime
from ..runtime.sweep import from_array, sweep, take
from ..runtime.tall import Tall
from .check import Check, Comparison, draw, importance
from .nystrom import Basis, round_bytes
from .poles import Pull, extend, poles
from .problem import Problem, dense_rows

LEAST_LANDMARKS = 8


def examine(
    runtime: Runtime, problem: Problem, vectors: Tall, check: Check | None
) -> tuple[np.ndarray, tuple]:
    """One pass: the vectors' pulls; then the check's products, and the vectors' means and mean squares."""
    pull = Pull.of(problem)

    def visit(start: int, block: Block, rows: np.ndarray) -> tuple[list, tuple]:
        rows = rows.astype(np.float64)
        products = check and check.products(start, block, rows)
        return [], (
            pull(block, rows),
            products,
            rows.sum(axis=0) / problem.n,
            np.vecdot(rows.T, rows.T) / problem.n,
        )

    with runtime.reserve(
        round_bytes(runtime, problem.n, problem.p, 0, vectors.width, True), "Checking the result"
    ):
        pulls, *rest = sweep(runtime, visit, problem.data, vectors, width=512, label="Checking")[1]
    return pulls, tuple(rest)


def checked(runtime: Runtime, problem: Problem, vectors: Tall) -> tuple[np.ndarray, Comparison, np.ndarray]:
    """The vectors' pulls, their comparison with the full kernel, and their mean squares."""
    chances = importance(take(runtime, vectors, problem.sample_rows))
    check = problem.check(runtime, randomness.generator(problem.seed, "check"), chances)
    pulls, (products, means, squares) = examine(runtime, problem, vectors, check)
    return (
        pulls,
        check.compare(products, take(runtime, vectors, check.rows).astype(np.float64), means),
        squares,
    )


def fit_map(
    runtime: Runtime, problem: Problem, vectors: Tall, pulls: np.ndarray, tol: float
) -> tuple[LandmarkMap, np.ndarray]:
    """Fit the vectors on the sample by poles and landmarks, adding landmarks until the misfit is within ``tol``.

    Returns the map, and each vector's relative misfit.
    """
    pilot, generator = problem.on_sample(), randomness.generator(problem.seed, "map")
    targets = take(runtime, vectors, problem.sample_rows).astype(np.float64)
    directions = extend(np.empty((0, problem.p)), pulls)
    if problem.kernel.linear:
        landmarks = np.vstack([directions, np.zeros((1, problem.p))]).astype(problem.dtype)
        return _regress(runtime, pilot, LandmarkMap(problem.kernel, landmarks), targets)
    count, size = (
        256,
        lambda rows: round_bytes(runtime, problem.n, problem.p, rows + len(pulls), rows + len(pulls), False),
    )
    while count > LEAST_LANDMARKS and (count > pilot.n // 2 or size(count) > runtime.budget.pool):
        count //= 2
    while True:
        with runtime.reserve(size(count), "The map for new rows"):
            rows = dense_rows(runtime, pilot.data, draw(generator, importance(targets), count)[0])
            basis = Basis.whole(runtime, pilot, np.vstack([poles(problem, directions), rows]))
            mapping, misfit = _regress(runtime, pilot, basis.mapping, targets)
        count *= 2
        if misfit.max() <= tol or count > min(pilot.n // 2, 4096) or size(count) > runtime.budget.pool:
            return mapping, misfit


def _regress(
    runtime: Runtime, pilot: Problem, mapping: LandmarkMap, targets: np.ndarray
) -> tuple[LandmarkMap, np.ndarray]:
    def visit(_: int, block: Block, rows: np.ndarray) -> tuple[list, tuple]:
        features = np.column_stack([mapping(block), np.ones(len(block))])
        return [], (features.T @ features, features.T @ rows)

    gram, moments = sweep(
        runtime, visit, pilot.data, from_array(runtime, targets), width=2 * len(mapping.landmarks)
    )[1]
    whiten = whitening(gram, 1e-12)
    solution = whiten @ (whiten.T @ moments)
    totals = np.maximum(np.vecdot(targets.T, targets.T), 1e-300)
    left = np.maximum(1 - np.vecdot(solution.T, moments.T) / totals, 0)
    # Generalised cross-validation: the fit flatters the rows that it was made on.
    misfit = np.sqrt(left) / max(1 - whiten.shape[1] / pilot.n, 0.1)
    return replace(mapping, coefficients=solution[:-1], offset=-solution[-1]), misfit
