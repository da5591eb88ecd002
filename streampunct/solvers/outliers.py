"""Single rows that the landmarks miss, and that are large enough to matter on their own.

A sample cannot find them, and neither can the check, which is drawn from the sample. On heavy-tailed data
they carry the leading eigenvectors of a poly kernel. The diagonal of the kernel gives them away.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep, take
from ..runtime.tall import Tall
from .goal import Goal
from .nystrom import Fitted
from .problem import Problem, dense_rows

_MOST = 128


@dataclass(frozen=True)
class _Top:
    """A summary that adds up to the largest values, with their rows."""

    values: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray) -> _Top:
        best = np.argpartition(values, -_MOST)[-_MOST:] if len(values) > _MOST else slice(None)
        return cls(values[best], rows[best])

    def __add__(self, other: _Top) -> _Top:
        return _Top.of(np.append(self.values, other.values), np.append(self.rows, other.rows))


@dataclass(frozen=True)
class Outliers:
    """What the landmark kernel misses.

    Attributes
    ----------
    missed : Tall
        Each row's entry with itself, less the landmark kernel's.
    rows : ndarray
        The rows that miss far more than the others, the worst first.
    errors, lifts : ndarray
        For each eigenpair, the length of the residual that those rows alone cause, and how far they would
        raise its eigenvalue, perhaps by bringing up one from beyond the k-th.
    hidden : float
        The largest eigenvalue that they could hold unseen.
    """

    missed: Tall
    rows: np.ndarray
    errors: np.ndarray
    lifts: np.ndarray
    hidden: float


def find_outliers(
    runtime: Runtime, problem: Problem, fitted: Fitted, columns: np.ndarray | None, goal: Goal, final: bool
) -> Outliers:
    """The features that count are ``stored @ columns``, or all.

    Unless the rows are ``final``, only gross outliers count: a sample whose worst rows have all become
    landmarks would flatter the check.
    """
    assert fitted.diagonal is not None
    k, values = goal.k, fitted.values[: goal.watched]
    least = (goal.lift_tol if final else goal.tol / 2) * max(values[k - 1], fitted.least)

    def counted(stored: np.ndarray) -> np.ndarray:
        return stored if columns is None else stored.astype(np.float64) @ columns

    def visit(start: int, stored: np.ndarray, diagonal: np.ndarray) -> tuple[list[np.ndarray], tuple]:
        features = counted(stored)
        missed = np.maximum(diagonal - np.vecdot(features, features), 0)
        return [missed.astype(stored.dtype)], (missed.sum(), _Top.of(missed, start + np.arange(len(missed))))

    (missed,), (total, top) = sweep(
        runtime, visit, fitted.stored, fitted.diagonal, width=2 * fitted.stored.width
    )
    usual = total / problem.n  # noise adds the same to every row, which only lifts the eigenvalues
    numbers = np.sort(top.rows[top.values - usual > least])
    if not len(numbers):
        return Outliers(missed, np.empty((0, problem.p), problem.dtype), np.zeros(k), np.zeros(k), 0.0)
    rows, stored = dense_rows(runtime, problem.data, numbers), take(runtime, fitted.stored, numbers)
    features = counted(stored).astype(np.float64)
    block = problem.kernel.among(rows) - features @ features.T - usual * np.eye(len(rows))
    vectors = fitted.at(stored, goal.watched)
    errors = np.linalg.norm(block @ vectors[:, :k], axis=0)
    lifts = np.linalg.eigvalsh(np.diag(values) + vectors.T @ block @ vectors)[::-1][:k] - values[:k]
    hidden = float(np.linalg.eigvalsh(block)[-1])
    return Outliers(missed, rows[np.argsort(-block.diagonal())], errors, lifts, hidden)
