"""Subsampling and dimension reduction, run on arrays in memory. Like the model, they do not centre."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .arguments import Array, checked, checked_eps

Seed: TypeAlias = int | np.random.Generator | None


class PartialVector(NamedTuple):
    """A unit eigenvector on some ascending indices. Its entry of largest size is positive."""

    indices: Array
    vector: Array


def subsampled_eigenvector(X: ArrayLike, eps: float, random_state: Seed = 0) -> PartialVector:
    """The leading eigenvector of the inner-product kernel of ``ceil(eps * n)`` random samples.

    Parameters
    ----------
    X : array_like of shape (n, p)
        One sample per row.
    eps : float
        The share of samples kept, in (0, 1].
    random_state : int, Generator or None, default 0

    Returns
    -------
    PartialVector
        The rows' `indices`, and the `vector` on them.

    Examples
    --------
    >>> rows, vector = subsampled_eigenvector(np.ones((8, 3)), eps=0.5)
    >>> len(rows), vector.round(3)
    (4, array([0.5, 0.5, 0.5, 0.5]))
    """
    return _on_random_rows(_checked_data(X), eps, random_state)


def subsampled_clustering(X: ArrayLike, eps: float, random_state: Seed = 0) -> Array:
    """Split all samples in two, by the leading eigenvectors of random batches of ``ceil(eps * n)``.

    Parameters
    ----------
    X, eps, random_state
        As in `subsampled_eigenvector`.

    Returns
    -------
    ndarray of shape (n,)
        The labels, 0 or 1.

    Examples
    --------
    >>> labels = subsampled_clustering(np.outer([1, 1, 1, -1, -1, -1], [2.0, 1.0]), eps=0.5)
    >>> labels == labels[0]
    array([ True,  True,  True, False, False, False])
    """
    X = _checked_data(X)
    n = len(X)
    size, order = _kept(n, eps), _shuffled(n, random_state)
    labels = np.empty(n, dtype=int)
    consensus = np.zeros(X.shape[1])
    for start in range(0, n, size):
        # A short last batch would do worse than predicted, so it overlaps the one before.
        rows = order[min(start, n - size) :][:size]
        vector = _leading_vector(X[rows])
        # Each batch has an arbitrary sign; its direction in feature space ties it to the others.
        direction = vector @ X[rows]
        sign = -1 if direction @ consensus < 0 else 1
        consensus += sign * direction
        labels[rows] = sign * vector > 0
    return labels


def reduced_pca(X: ArrayLike, eps: float, random_state: Seed = 0) -> PartialVector:
    """The first principal component of ``ceil(eps * p)`` random features.

    Parameters
    ----------
    X : array_like of shape (n, p)
        One sample per row, with mean zero.
    eps : float
        The share of features kept, in (0, 1].
    random_state : int, Generator or None, default 0

    Returns
    -------
    PartialVector
        The columns' `indices`, and the `vector` on them.

    Examples
    --------
    >>> reduced_pca(np.outer([1, -1, 2, -2], [3, 4]), eps=1)
    PartialVector(indices=array([0, 1]), vector=array([0.6, 0.8]))
    """
    return _on_random_rows(_checked_data(X).T, eps, random_state)


def _on_random_rows(X: Array, eps: float, random_state: Seed) -> PartialVector:
    rows = np.sort(_shuffled(len(X), random_state)[: _kept(len(X), eps)])
    return PartialVector(rows, _leading_vector(X[rows]))


def _checked_data(X: ArrayLike) -> Array:
    X = checked("X", X)
    if X.ndim != 2 or X.size == 0:
        raise InputError(f"X must be a matrix with at least one row and one column; got shape {X.shape}.")
    return X


def _kept(total: int, eps: float) -> int:
    share = checked_eps(eps)
    if share.ndim:
        raise InputError(f"eps must be a single number; got shape {share.shape}.")
    return max(1, math.ceil(round(float(share) * total, 6)))  # Unrounded, 0.07 * 100 would give 8.


def _shuffled(total: int, random_state: Seed) -> Array:
    try:
        return np.random.default_rng(random_state).permutation(total)
    except (TypeError, ValueError):
        raise InputError(
            f"random_state must be an integer from 0 up, a Generator or None; got {random_state!r}."
        ) from None


def _leading_vector(block: Array) -> Array:
    """The leading eigenvector of ``block @ block.T``, through the smaller of the two Gram matrices."""
    if len(block) <= block.shape[1]:
        vector = np.linalg.eigh(block @ block.T)[1][:, -1]
    else:
        vector = block @ np.linalg.eigh(block.T @ block)[1][:, -1]
    if not vector.any():
        vector = np.ones(len(block))  # Every vector is an eigenvector of zero data.
    return vector * np.sign(vector[np.abs(vector).argmax()]) / np.linalg.norm(vector)
