"""What the check says about a landmark fit, and what would improve it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data.blocks import as_block
from ..runtime.runtime import Runtime
from ..runtime.sweep import take
from .check import Check, Comparison
from .goal import Goal
from .nystrom import Fitted
from .outliers import Outliers
from .poles import Pull
from .problem import Problem

# Unseen rows may hold an eigenvalue of up to this share of the smallest one wanted.
_HIDDEN_SHARE = 0.3


@dataclass(frozen=True)
class Verdict:
    """Each of the last three fields says how many times too large some errors are.

    Attributes
    ----------
    shortfall : float
        All of them.
    beyond_poles : float
        Those that more poles would leave, and that only more rows as landmarks can remove.
    from_outliers : float
        Those that the outliers cause.
    """

    values: np.ndarray
    residuals: np.ndarray
    bulk: np.ndarray
    rows_to_check: int
    shortfall: float
    beyond_poles: float
    from_outliers: float


def judge(
    runtime: Runtime,
    problem: Problem,
    goal: Goal,
    fitted: Fitted,
    check: Check,
    outliers: Outliers | None,
    rounds: float,
) -> Verdict:
    k, watched = goal.k, goal.watched
    assert fitted.products is not None
    vectors = fitted.at(take(runtime, fitted.stored, check.rows), watched)
    products = np.column_stack([fitted.for_vectors(fitted.products, watched), fitted.products[:, -1]])
    comparison = check.compare(products, vectors, np.zeros(watched))
    # Landmarks miss the part of the diagonal that noise puts there, which lifts every eigenvalue.
    own, squares = fitted.values[:watched], fitted.mean_squares[:watched]
    lifts = comparison.lifts(own, squares)
    values, least = own + lifts, fitted.least
    # The lifts are measured with noise, which must not make the bulk look flatter than it is.
    spectrum = np.append(values[:k], own[k:] + np.median(lifts[k:]))
    errors, scales = comparison.errors(values), np.maximum(np.abs(values[:k]), least)
    sampled = comparison.residuals(errors, values, squares, least)[:k]
    rows, outlying = comparison.rows_needed(errors[:, :k][:, sampled > 1e-3]), np.zeros(k)
    if outliers is not None:
        unseen = np.maximum(outliers.hidden / _HIDDEN_SHARE, outliers.lifts / goal.lift_tol) / scales
        outlying = np.maximum(
            outliers.errors / scales, np.where(unseen > 1, np.minimum(unseen * goal.tol, 1), 0)
        )
    residuals = np.hypot(sampled, outlying)
    if fitted.pulls is not None:
        errors = _without_poles(problem, fitted, check, comparison, errors, products[:, -1:])
    rest = comparison.residuals(errors, values, squares, least)[:k]
    flat, bulk = goal.flat(spectrum, residuals), goal.bulk(spectrum, residuals, rounds)
    shortfalls = [
        goal.shortfall(spectrum, *each) for each in ((residuals, bulk), (rest, flat), (outlying, flat))
    ]
    return Verdict(values[:k], residuals, bulk, rows, *shortfalls)


def _without_poles(
    problem: Problem,
    fitted: Fitted,
    check: Check,
    comparison: Comparison,
    errors: np.ndarray,
    degrees: np.ndarray,
) -> np.ndarray:
    """What the next poles would add is known on the checked rows: take out the error that it explains."""
    assert fitted.pulls is not None
    rows, pulls = as_block(check.points.rows), fitted.for_vectors(fitted.pulls, errors.shape[1]).T
    slopes = Pull.of(problem).weights(rows) / (
        np.maximum(degrees, 1e-300) if problem.centring == "degree" else 1
    )
    gains = slopes * rows.times(pulls / (np.abs(pulls).max(axis=1, keepdims=True) + 1e-300))
    roots = np.sqrt(comparison.weights)[:, None]
    terms = np.stack(np.broadcast_arrays(gains, comparison.vectors, slopes, 1.0), axis=-1) * roots[..., None]
    spans = np.linalg.qr(terms.transpose(1, 0, 2))[0]
    weighted = (errors * roots).T[..., None]
    return (weighted - spans @ (spans.mT @ weighted))[..., 0].T / roots
