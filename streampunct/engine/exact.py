"""Every entry of a kernel."""

from __future__ import annotations

import numpy as np

from ..operators.adjusted import Adjusted
from ..operators.base import Operator
from ..operators.exact import ExactKernel
from ..operators.landmarks import Degrees, LandmarkMap
from ..runtime.budget import MIB
from ..runtime.runtime import Runtime
from ..runtime.sweep import row_sums, sweep
from ..runtime.tall import Tall
from ..solvers.extension import examine, fit_map
from ..solvers.goal import Goal, resolution
from ..solvers.lanczos import lanczos
from ..solvers.problem import Problem, Solution

_MOST_STORED = 128 * MIB
# A model keeps all the training rows up to these sizes, and a landmark map beyond.
_MOST_MODEL_BYTES = 256 * MIB
_MOST_MODEL_ROWS = 2**15


def stores(runtime: Runtime, n: int, itemsize: int, most: float = _MOST_STORED) -> bool:
    """Whether the matrix is small enough to evaluate once and keep."""
    return n * n * itemsize <= min(most, runtime.budget.pool // 2)


def keeps_rows(runtime: Runtime, n: int, p: int, itemsize: int) -> bool:
    """Whether the model holds the training rows themselves."""
    return n <= _MOST_MODEL_ROWS and n * p * itemsize <= min(_MOST_MODEL_BYTES, runtime.budget.pool // 3)


def goal_for(k: int, tol: float, cheap: bool, normalised: bool = False) -> Goal:
    """Where products are cheap, go well past ``tol``: users compare such results with dense solvers."""
    if cheap:
        return Goal(k, min(tol, 1e-4), min(tol, 1e-3), normalised)
    return Goal(k, min(tol, 1e-3) if normalised else tol / 5, normalised=normalised)


def solve(
    runtime: Runtime, problem: Problem, k: int, tol: float, start: np.ndarray | None = None
) -> Solution:
    """A ``start`` comes from landmarks that have failed. Many products may follow, so any matrix that fits is kept."""
    n, normalised = problem.n, problem.centring == "degree"
    full = ExactKernel(problem.data, problem.kernel, problem.dtype, hollow=normalised)
    cheap = stores(runtime, n, problem.dtype.itemsize, _MOST_STORED if start is None else np.inf)
    kernel: Operator = full.stored(runtime) if cheap else full
    degrees = row_sums(runtime, kernel.apply, n, problem.dtype, 1, least=1e-30) if normalised else None
    operator = kernel if problem.centring == "none" else Adjusted(kernel, degrees)
    pairs = lanczos(runtime, operator, goal_for(k, tol, cheap, normalised), problem.seed, start)
    values, vectors = pairs.values[:k], pairs.vectors
    live = np.abs(values) > resolution(values, np.dtype(np.float64))
    inverses = live / np.where(live, values, 1)
    if degrees is not None:
        vectors = _random_walk(runtime, kernel, vectors, degrees, inverses)
    details = {"route": "exact", "products": pairs.products}
    size = n * problem.p * problem.dtype.itemsize
    if not keeps_rows(runtime, n, problem.p, problem.dtype.itemsize):
        mapping, misfit = fit_map(
            runtime, problem, vectors, examine(runtime, problem, vectors, None)[0], tol / 2
        )
        details["map_errors"] = misfit * live
    else:
        coefficients, offset = np.asarray(vectors).astype(np.float64) * inverses, np.zeros(k)
        if problem.centring == "mean":
            coefficients -= coefficients.mean(axis=0)
            offset = np.asarray(row_sums(runtime, kernel.apply, n, np.float64, 1 / n))[:, 0] @ coefficients
        del kernel, operator
        with runtime.reserve(2 * size, "The model"):
            rows = np.concatenate(sweep(runtime, lambda _, block: ([], [block.dense()]), problem.data)[1])
        mapping = LandmarkMap(
            problem.kernel, rows, coefficients, offset, Degrees(np.ones(n), 0) if normalised else None
        )
    return Solution(values, vectors, mapping, pairs.residuals, pairs.bulk, degrees, details)


def _random_walk(
    runtime: Runtime, kernel: Operator, vectors: Tall, degrees: Tall, inverses: np.ndarray
) -> Tall:
    """The eigenvectors of ``D^-1 K``.

    Dividing by a tiny degree would magnify an outlier's rounding error, so it gets its neighbours' average.
    """
    scaled = Adjusted(kernel, degrees).factor(runtime, vectors)
    low = 1e-3 * float(np.median(np.asarray(degrees)))

    def mend(_: int, u: np.ndarray, image: np.ndarray, degree: np.ndarray) -> tuple[list[np.ndarray], None]:
        return [np.where(degree < low, image / degree * inverses, u).astype(u.dtype)], None

    return sweep(runtime, mend, scaled, kernel.apply(runtime, scaled)[0], degrees)[0][0]
