"""One pass that solves the eigenproblem of a landmark (Nystrom) kernel, checks it, and prepares the next.

The landmark kernel is ``F @ F.T``, where F holds each row's whitened entries with the landmarks. Its
eigenvectors are combinations of F's columns, so sums over those columns serve whichever combination wins.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import meter
from ..data.blocks import Block
from ..errors import NotFinite
from ..operators.landmarks import Degrees, LandmarkMap, whitening
from ..runtime.runtime import Runtime
from ..runtime.sweep import summary_bytes, sweep
from ..runtime.tall import Tall
from .check import Check
from .goal import resolution
from .poles import Pull
from .problem import Problem, checked_rows

# A row counts as having at least this many neighbours as near as its nearest landmark.
_LONELY = 2


@dataclass(frozen=True)
class Basis:
    """Orthonormal features: ``mapping.features(entries) @ whiten``.

    A mapping with no coefficients leaves the whitening to the small sums, which saves a product per row.
    """

    mapping: LandmarkMap
    whiten: np.ndarray

    @classmethod
    def whole(cls, runtime: Runtime, problem: Problem, landmarks: np.ndarray) -> Basis:
        """All that the landmarks span. Degrees are estimated from the problem's rows."""
        least = 1e-7 if problem.dtype == np.float32 else 1e-12
        whiten = whitening(problem.kernel.among(landmarks), least * np.sqrt(len(landmarks)))
        mapping = LandmarkMap(problem.kernel, landmarks)
        if problem.centring == "degree":

            def total(_: int, block: Block) -> tuple[list, np.ndarray]:
                return [], mapping.entries(block).sum(axis=0, dtype=np.float64)

            means = sweep(runtime, total, problem.data, width=len(landmarks))[1] / problem.n
            mapping = replace(mapping, degrees=Degrees(whiten @ (means @ whiten), _LONELY / problem.n))
        return cls(mapping, whiten)

    def narrowed(self, columns: np.ndarray, n: int) -> Basis:
        """Only these orthonormal combinations of the features, for a pass over ``n`` rows."""
        degrees = self.mapping.degrees and replace(self.mapping.degrees, floor=_LONELY / n)
        mapping = replace(self.mapping, coefficients=self.whiten @ columns, degrees=degrees)
        return Basis(mapping, np.eye(columns.shape[1]))


@dataclass(frozen=True)
class Fitted:
    """Eigenvector j is ``stored @ coefficients[:, j] - offsets[j]``.

    Attributes
    ----------
    least : float
        Eigenvalues below this are rounding errors.
    directions : ndarray
        The eigenvectors as combinations of the basis's features, after the features' mean.
    degrees, diagonal : Tall or None
        The landmark kernel's mean entries under degree normalisation; the full kernel's diagonal otherwise.
    products, pulls : ndarray or None
        The check's products and the poles' pulls, for each column of ``stored``; then for a column of ones.
    """

    basis: Basis
    values: np.ndarray
    least: float
    coefficients: np.ndarray
    offsets: np.ndarray
    mean_squares: np.ndarray
    directions: np.ndarray
    stored: Tall
    degrees: Tall | None
    diagonal: Tall | None
    products: np.ndarray | None
    pulls: np.ndarray | None

    def vectors(self, runtime: Runtime, k: int) -> Tall:
        coefficients, offsets = self.coefficients[:, :k], self.offsets[:k]

        def rotate(_: int, rows: np.ndarray) -> tuple[list[np.ndarray], None]:
            return [(rows.astype(np.float64) @ coefficients - offsets).astype(rows.dtype)], None

        return sweep(runtime, rotate, self.stored, width=2 * self.stored.width)[0][0]

    def at(self, stored: np.ndarray, k: int) -> np.ndarray:
        """The leading eigenvectors on some rows, given their stored columns."""
        return stored.astype(np.float64) @ self.coefficients[:, :k] - self.offsets[:k]

    def for_vectors(self, sums: np.ndarray, k: int) -> np.ndarray:
        """Turn sums over the stored columns and ones (the last axis) into sums over the leading vectors."""
        return sums[..., :-1] @ self.coefficients[:, :k] - sums[..., -1:] * self.offsets[:k]

    def mapping(self, k: int) -> LandmarkMap:
        old, new = self.basis.mapping.coefficients, self.coefficients[:, :k]
        return replace(
            self.basis.mapping, coefficients=new if old is None else old @ new, offset=self.offsets[:k]
        )


def round_bytes(runtime: Runtime, n: int, p: int, landmarks: int, columns: int, pulling: bool) -> int:
    """Memory for the landmarks, their eigenproblems, the checked rows and the sums of a pass."""
    sums = 8 * columns * (columns + 256 + p * pulling)
    rows = 24 * landmarks + 16 * checked_rows(runtime, n, p)
    return max(summary_bytes(runtime, sums), 7 * 8 * landmarks**2) + rows * p


def fit_basis(
    runtime: Runtime,
    problem: Problem,
    basis: Basis,
    count: int,
    check: Check | None,
    pulling: bool,
    label: str = "",
) -> Fitted:
    """Pass over the problem's rows once. Null vectors make up ``count`` if the landmarks span fewer."""
    mapping, pull, dtype, n = basis.mapping, Pull.of(problem), problem.dtype, problem.n

    def visit(start: int, block: Block) -> tuple[list[np.ndarray], tuple]:
        entries = mapping.entries(block)
        features = mapping.features(entries)
        degrees = mapping.degrees(entries) if mapping.degrees else None
        stored = halfway = features
        if degrees is not None:  # all sums must be of the values as they are stored, rounding included
            stored = (features / degrees).astype(dtype).astype(np.float64)
            features, halfway = stored * degrees, stored * np.sqrt(degrees)
        products = check and check.products(start, block, stored)
        pulls = pull(block, np.column_stack([stored, np.ones(len(block))])).T if pulling else None
        meter.count("entries", entries.size)
        if mapping.degrees and degrees is not None:
            beside = np.column_stack([degrees, mapping.degrees.least(entries)])
        else:
            beside = problem.kernel.own(block).astype(dtype)
        return [stored.astype(dtype), beside], (halfway.T @ halfway, features.sum(axis=0), products, pulls)

    width = 2 * max(len(mapping.landmarks), len(check.rows) if check else 0)
    (stored, beside), (gram, total, products, pulls) = sweep(
        runtime, visit, problem.data, width=width, label=label
    )
    if not np.isfinite(gram).all():
        raise NotFinite
    whiten, mean, degrees = basis.whiten, total / n, None
    noise = (
        100 * np.finfo(np.float64).eps * np.square(total @ whiten).sum() / n * (problem.centring == "mean")
    )
    if problem.centring == "mean":
        gram = gram - np.outer(total, mean)
    gram = whiten.T @ gram @ whiten
    if mapping.degrees:
        degrees, mass, squares = _true_degrees(runtime, stored, beside, whiten @ (mean @ whiten))
        # Galerkin's method on the pencil (K, D), over the stored columns: the rough degrees cancel out.
        trial = whitening(whiten.T @ mass @ whiten, 1e-12)
        values, rotation = np.linalg.eigh((gram @ trial).T @ (gram @ trial) / n)
        values, directions = values[::-1], trial @ rotation[:, ::-1]
        coefficients = whiten @ directions
        mean_squares = np.vecdot(coefficients.T, (squares @ coefficients).T) / n
    else:
        values, directions = (each[..., ::-1] for each in np.linalg.eigh(gram))
        live = values > 0
        coefficients = whiten @ (directions * live / np.sqrt(np.where(live, values, 1)))
        mean_squares = live / n
    least = max(resolution(np.append(values, 0), dtype), noise)
    real = values > least  # the others are rounding errors, and so are their vectors
    values, coefficients, mean_squares = values * real, coefficients * real, mean_squares * real
    missing = max(count - len(values), 0)
    values, mean_squares = np.pad(values, (0, missing)), np.pad(mean_squares, (0, missing))
    coefficients = np.pad(coefficients, ((0, 0), (0, missing)))
    offsets = mean @ coefficients * (problem.centring == "mean")
    directions = np.column_stack([mean @ whiten, directions])
    return Fitted(
        basis,
        values,
        least,
        coefficients,
        offsets,
        mean_squares,
        directions,
        stored,
        degrees,
        None if degrees else beside,
        products,
        pulls,
    )


def _true_degrees(
    runtime: Runtime, stored: Tall, rough: Tall, weights: np.ndarray
) -> tuple[Tall, np.ndarray, np.ndarray]:
    """The landmark kernel's own degrees over n, and the stored columns' products with and without them.

    ``rough`` holds the degrees that the stored columns were divided by, and their floors.
    """

    def visit(_: int, rows: np.ndarray, before: np.ndarray) -> tuple[list[np.ndarray], tuple]:
        rows = rows.astype(np.float64)
        degrees = np.maximum(before[:, :1] * (rows @ weights[:, None]), before[:, 1:])
        weighted = rows * np.sqrt(degrees)
        return [degrees], (weighted.T @ weighted, rows.T @ rows)

    (degrees,), (mass, squares) = sweep(runtime, visit, stored, rough, width=2 * stored.width)
    return degrees, mass, squares
