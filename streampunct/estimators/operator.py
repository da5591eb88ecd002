"""The paper's punctured kernel as a SciPy operator, and the eigensolver on its own."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.exceptions import ConvergenceWarning

from ..data.opening import open_dataset
from ..engine.fit import Job
from ..engine.outputs import signed
from ..engine.punctured import kernel_mask, puncture
from ..engine.session import Resources, start
from ..engine.settings import Settings
from ..errors import InputError, NotFinite
from ..runtime.runtime import Runtime
from ..runtime.sweep import from_array, split
from ..runtime.tall import Tall
from ..runtime.threads import serial_blas
from ..solvers.goal import Goal
from ..solvers.lanczos import MOST_PRODUCTS, lanczos
from .base import realised, seed_from


class PuncturedKernel(LinearOperator):
    """The kernel's kept entries, and zero elsewhere: the paper's S, not divided by eps.

    The values are evaluated once and kept in float32, in memory or in scratch. Their positions are not kept.

    Parameters
    ----------
    X : path or array of shape (n_samples, n_features)
    eps : float, optional
        The share of entries kept.
    random_state, memory, scratch, n_jobs, client, verbose
        As in `KernelPCA`.
    **settings
        `KernelPCA`'s kernel, mask and input parameters, with the same defaults: ``kernel``, ``gamma``,
        ``center``, ``entries_per_row``, ``mask``, ``diagonal``, ``sample_axis`` and so on.

    Attributes
    ----------
    eps : float
        The mask's density.
    gamma : float or None

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 20))
    >>> S = PuncturedKernel(X, eps=0.1, kernel="inner", center=False)
    >>> bool(np.allclose(S @ X[:, 0], S.tocsr() @ X[:, 0], atol=1e-4))
    True
    """

    def __init__(
        self,
        X: Any,
        eps: float | None = None,
        *,
        random_state: Any = 0,
        memory: int | str | None = None,
        scratch: Any = None,
        n_jobs: int | None = None,
        client: Any = None,
        verbose: bool = False,
        **settings: Any,
    ) -> None:
        chosen = Settings("embed", 1, "punctured", eps=eps, seed=seed_from(random_state), **settings)
        job = Job(X, chosen, Resources(memory, n_jobs, scratch, verbose, client=client))
        with serial_blas():
            problem, features = job.prepare()
            mask, room = kernel_mask(job.runtime, problem.data, job.settings)
            self._operator = puncture(job.runtime, problem, mask, room, bool(chosen.diagonal))[0]
        self._runtime, self._unit = job.runtime, problem.unit
        self.eps, self.gamma = mask.eps, features.gamma
        super().__init__(np.float64, (problem.n, problem.n))

    def _matmat(self, vectors: np.ndarray) -> np.ndarray:
        runtime, vectors = self._runtime, np.asarray(vectors)
        if np.iscomplexobj(vectors):
            return self._matmat(vectors.real) + 1j * self._matmat(vectors.imag)
        size = max(float(vectors.max()), -float(vectors.min())) or 1.0
        scaled = np.divide(vectors, size, out=np.empty(vectors.shape, np.float32), casting="unsafe")
        tall = from_array(runtime, scaled, split(runtime, len(scaled), 32))
        return np.multiply(
            np.asarray(self._operator.apply(runtime, tall)[0]), size * self._unit, dtype=np.float64
        )

    def _adjoint(self) -> PuncturedKernel:
        return self

    _transpose = _adjoint

    def tocsr(self) -> scipy.sparse.csr_array:
        """The entries themselves, for inspection. Refused beyond the budget."""
        size = 96 * self._operator.capacity + 32 * self.shape[0]
        with self._runtime.reserve(size, "Listing the entries", "use S @ v instead"):
            return self._operator.tocsr().astype(np.float64) * self._unit


@dataclass(frozen=True)
class Eigenpairs:
    """``values`` descend. ``residuals`` are ``norm(S @ v - value * v) / abs(value)``."""

    values: np.ndarray
    vectors: Any
    residuals: np.ndarray
    converged: bool
    iterations: int


@dataclass(frozen=True)
class _Foreign:
    """Any other symmetric matrix."""

    matrix: LinearOperator
    rows: int
    dtype = np.dtype(np.float64)

    def apply(self, runtime: Runtime, vectors: Tall) -> Sequence[Tall]:
        return [
            from_array(runtime, np.asarray(self.matrix @ np.asarray(vectors), self.dtype), vectors.bounds)
        ]


def leading_eigenpairs(
    S: Any,
    k: int = 1,
    *,
    tol: float | None = None,
    max_iterations: int = 3 * MOST_PRODUCTS,
    random_state: Any = 0,
) -> Eigenpairs:
    """The ``k`` largest eigenvalues, by algebraic value, and their unit eigenvectors.

    Parameters
    ----------
    S : PuncturedKernel, or any symmetric matrix or LinearOperator
    k : int
    tol : float, optional
        The relative residual to reach. By default 1e-5, or what rounding errors allow.
    max_iterations : int
        If these do not reach it, ``converged`` is False and a ConvergenceWarning says so.
    random_state : int, RandomState or None

    Examples
    --------
    >>> leading_eigenpairs(np.diag([1.0, -9.0, 3.0, 2.0]), k=2).values
    array([3., 2.])
    """
    n = S.shape[0]
    settings = Settings("embed", k, tol=tol, seed=seed_from(random_state)).for_shape(n, n)
    if isinstance(S, PuncturedKernel):
        runtime, operator, unit = S._runtime, S._operator, S._unit
    elif S.shape != (n, n):
        raise InputError(f"S must be square; its shape is {S.shape}.")
    else:
        runtime = start(open_dataset(np.zeros((1, 1))), Resources(client=False))
        operator, unit = _Foreign(aslinearoperator(S), n), 1.0  # type: ignore[assignment]
    aim = tol or 1e-5
    try:
        with serial_blas():
            pairs = lanczos(runtime, operator, Goal(k, aim, aim), settings.seed, None, max_iterations)
    except NotFinite:
        raise InputError("S holds NaN or infinity, or its products overflow. Check its entries.") from None
    converged = bool((pairs.residuals <= (tol or np.maximum(aim, pairs.rounding))).all())
    if not converged:
        warnings.warn(
            f"After {pairs.products} iterations the largest residual is {pairs.residuals.max():.2g}, "
            f"above tol={aim:g}. Raise max_iterations or tol.",
            ConvergenceWarning,
            stacklevel=2,
        )
    vectors = realised(runtime, signed(runtime, pairs.vectors), 1 / 2)
    return Eigenpairs(pairs.values[:k] * unit, vectors, pairs.residuals, converged, pairs.products)
