"""Planted data, and the engine's answers on it. The figures and the validation share these."""

from typing import Any, NamedTuple

import numpy as np

from streampunct import PCA, PuncturedKernel, leading_eigenpairs, theory


class Pairs(NamedTuple):
    """Eigenvalues of the punctured matrix itself, not divided by eps, and unit eigenvectors as columns."""

    values: np.ndarray
    vectors: np.ndarray


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def two_classes(rng: np.random.Generator, n: int, p: int, snr: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of unit noise around two opposite means, and the unit vector of their classes."""
    signs = rng.permutation(np.arange(n) % 2 * 2 - 1).astype(np.float32)
    rows = rng.standard_normal((n, p), np.float32)
    rows += np.outer(signs, (np.sqrt(snr) * unit(rng.standard_normal(p))).astype(np.float32))
    return rows, unit(signs.astype(np.float64))


def one_component(rng: np.random.Generator, n: int, p: int, strength: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of unit noise with more variance along a random unit vector, and that vector.

    The scores are scaled to have exactly that variance, which spares many runs of averaging.
    """
    v, scores = unit(rng.standard_normal(p)), np.sqrt(n * strength) * unit(rng.standard_normal(n))
    rows = rng.standard_normal((n, p), np.float32)
    rows += np.outer(scores.astype(np.float32), v.astype(np.float32))
    return rows, v


def kernel(rng: np.random.Generator, rows: np.ndarray, eps: float, diagonal: int = 0) -> PuncturedKernel:
    """The paper's S, under a new mask."""
    return PuncturedKernel(
        rows, eps, kernel="inner", center=False, diagonal=diagonal, random_state=_seed(rng), n_jobs=1
    )


def punctured(rng: np.random.Generator, rows: np.ndarray, eps: float, k: int = 1) -> Pairs:
    pairs = leading_eigenpairs(kernel(rng, rows, eps), k, tol=3e-3)
    return Pairs(pairs.values, np.asarray(pairs.vectors, np.float64))


def punctured_pca(rng: np.random.Generator, rows: np.ndarray, eps: float) -> Pairs:
    model: Any = PCA(1, method="punctured", eps=eps, random_state=_seed(rng), n_jobs=1).fit(rows)
    return Pairs(eps * np.array(model.report_["punctured_eigenvalues"][:1]), model.components_.T)


def pca_distances(rng: np.random.Generator, rows: np.ndarray, v: np.ndarray, eps: float) -> list[float]:
    """The squared distance from v of punctured PCA, then of PCA on a share eps of the features."""
    columns, reduced = theory.reduced_pca(rows, eps, rng)
    return [
        squared_distance(punctured_pca(rng, rows, eps).vectors[:, 0], v),
        squared_distance(reduced, v[columns]),
    ]


def error(estimate: np.ndarray, v: np.ndarray) -> float:
    """The share of wrong signs, once the estimate is turned to correlate positively with v."""
    return float(np.mean(np.copysign(1, estimate @ v) * estimate * v <= 0))


def squared_distance(estimate: np.ndarray, v: np.ndarray) -> float:
    """Between the two directions as unit vectors, given the better sign."""
    return float(2 - 2 * abs(unit(estimate) @ unit(v)))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
