"""k-means on the eigenvectors, within the budget: fitted on a weighted sample, then assigned in a sweep."""

import functools
import warnings

import numpy as np
from threadpoolctl import ThreadpoolController

from .. import randomness
from ..runtime.budget import K_MEANS_BYTES, PROCESS_BYTES
from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep
from ..runtime.tall import Tall
from .model import nearest

_ROWS = 2**15
_ROWS_FOR_RESTARTS = 2**12
_controller = functools.cache(ThreadpoolController)


def centres(runtime: Runtime, vectors: Tall, factors: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Cluster ``vectors * factors``. Rows far from the origin, as a rare class's are, are drawn more often."""
    n, key = len(vectors), randomness.key(seed, "k-means")
    wanted = min(max(_ROWS, 64 * k), runtime.budget.pool // (64 * vectors.width))
    total = sweep(runtime, lambda _, rows: ([], float(((rows * factors) ** 2).sum())), vectors)[1]

    def pick(start: int, rows: np.ndarray) -> tuple[list, list[np.ndarray]]:
        rows = rows * factors
        chances = (
            wanted * (0.5 / n + 0.5 * np.vecdot(rows, rows) / (total or 1))
            if n > wanted
            else np.ones(len(rows))
        )
        draws = randomness.uniform(key, start, start + len(rows)) / chances
        return [], [np.column_stack([draws, chances, rows])[draws <= 1]]

    drawn = np.concatenate(sweep(runtime, pick, vectors)[1])
    draws, chances, rows = drawn[:, 0], drawn[:, 1], drawn[:, 2:]
    share = min(max(_ROWS_FOR_RESTARTS, 16 * k) / len(rows), 1)
    few = draws <= share
    if runtime.budget.overhead == PROCESS_BYTES:
        runtime.shelf.shrink(K_MEANS_BYTES)
    from sklearn.cluster import KMeans  # only here, since it takes a second and much memory
    from sklearn.exceptions import ConvergenceWarning

    with _controller().limit(limits=1, user_api="openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of too few distinct rows, which the sizes show
        best = KMeans(k, n_init=10, random_state=seed % 2**32).fit(
            rows[few], sample_weight=1 / np.minimum(chances[few] * share, 1)
        )
        if share < 1:
            best = KMeans(k, init=best.cluster_centers_, n_init=1).fit(
                rows, sample_weight=1 / np.minimum(chances, 1)
            )
    return best.cluster_centers_


def assign(
    runtime: Runtime, vectors: Tall, factors: np.ndarray, centres: np.ndarray
) -> tuple[Tall, np.ndarray, np.ndarray]:
    """The labels, numbered by first occurrence; the centres in that order; and the clusters' sizes."""
    k = len(centres)

    def label(start: int, rows: np.ndarray) -> tuple[list[np.ndarray], tuple]:
        labels = nearest(rows * factors, centres)
        first = np.full(k, len(vectors))
        np.minimum.at(first, labels, np.arange(start, start + len(rows)))
        return [labels], (_Least(first), np.bincount(labels, minlength=k))

    (labels,), (first, sizes) = sweep(runtime, label, vectors, width=2 * k)
    order = np.argsort(first.values, kind="stable")
    numbers = np.argsort(order).astype(labels.dtype)
    return sweep(runtime, lambda _, old: ([numbers[old]], None), labels)[0][0], centres[order], sizes[order]


class _Least:
    """A summary that adds up to the smallest values."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __add__(self, other: "_Least") -> "_Least":
        return _Least(np.minimum(self.values, other.values))
