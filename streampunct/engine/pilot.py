"""Choosing eps for a target error, from the signal that the sample's whole kernel shows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..masks.bernoulli import LEAST_EPS
from ..operators.covariance import Covariance
from ..runtime.runtime import Runtime
from ..solvers.goal import Goal
from ..solvers.lanczos import lanczos
from ..solvers.problem import Problem
from ..theory import smallest_eps
from ..theory.detection import Matrix, Spikes, eps_beside_others, find_spikes, noise_edge, predict
from . import noise
from .prepare import Features
from .settings import Settings

_SPIKES = 4
_MOST_PRODUCTS = 30
# Up to this many features, one pass sums the whole covariance matrix.
_MOST_STORED = 256
# The margin on the entries covers a standard error of the snr, within these factors.
_MARGINS = (1.1, 1.3)
# Two equal classes have a kurtosis of 1, a split of 72 to 28 has 2, and a Gaussian has 3.
_MOST_KURTOSIS = 2


def require_model(settings: Settings) -> None:
    """Refuse settings for which the theory predicts no clustering error."""
    if settings.task == "pca":
        raise _refusal("PCA makes no clusters")
    if settings.task == "cluster" and settings.k != 2:
        raise _refusal(f"the theory's error is that of two classes, and k is {settings.k}")
    if not settings.linear:
        raise _refusal(
            f"the theory needs a linear kernel, not {settings.kernel}", "Add --kernel inner, or set"
        )
    if settings.mask == "tiled":
        raise _refusal("the theory needs the Bernoulli mask", "Drop --mask tiled, or set")


def choose_eps(runtime: Runtime, problem: Problem, features: Features, settings: Settings) -> dict[str, Any]:
    """The report's ``pilot``, with the eps. Raises InputError if none reaches the target."""
    target, n, p = settings.target_error, problem.n, noise.varying(features)
    assert target is not None
    if reason := noise.unsuitable(problem, features):
        raise _refusal(reason)
    rows, spikes = problem.sample.rows, _measure(runtime, problem, problem.sample, p)
    if problem.sampled and _undecided(spikes, rows, n, p, target):
        rows, spikes = n, _measure(runtime, problem, problem.data, p)
    if not len(spikes.snr):
        raise InputError(
            f"No eps reaches target_error={target:g}: no eigenvalue of {rows:,} rows stands out of the noise, "
            "even with every entry. Any classes are too weak for this target."
        )
    snr, peak = float(spikes.snr[0]), float(spikes.kurtosis[0])
    if peak > _MOST_KURTOSIS + 20 / math.sqrt(rows):
        raise _refusal(
            f"the leading direction does not split the rows into two equal classes (its kurtosis is {peak:.2g}, "
            "and theirs is 1)"
        )
    least = smallest_eps(p / n, snr, target_error=target, n=n)
    cautious = _eps_or_none(snr - _standard_error(snr, rows, p), n, p, target) or 1.0
    eps = min(max(cautious, _MARGINS[0] * least), _MARGINS[1] * least)
    eps = max(eps, noise.least_degree(settings) / n, LEAST_EPS)
    eps = _cleared(Matrix(n, p, min(eps, 1.0), int(settings.diagonal)), spikes, eps)
    return {"target_error": target, "rows": rows, "snr": snr, "least_eps": least, "eps": eps}


def _measure(runtime: Runtime, problem: Problem, data: Dataset, p: int) -> Spikes:
    """The spikes of these rows' whole kernel, found on the features' side, where it costs no entries."""
    covariance, variance = Covariance(data, problem.dtype), problem.radius**2 / p
    operator = covariance.stored(runtime) if problem.p <= _MOST_STORED else covariance
    goal = Goal(min(_SPIKES, p), 0.01)
    pairs = lanczos(runtime, operator, goal, problem.seed, None, _MOST_PRODUCTS, "Pilot")
    scores = pairs.images[0] if pairs.images else covariance.apply(runtime, pairs.vectors)[1]
    values = pairs.values[:p].astype(np.float64) / p
    spikes = find_spikes(values, variance, Matrix(data.rows, p), noise.kurtosis(runtime, scores))
    if reason := noise.not_white(runtime, problem, p, spikes, variance):
        raise _refusal(reason)
    return spikes


def _standard_error(snr: float, rows: int, p: int) -> float:
    """Of an snr read from the leading eigenvalue of this many rows."""
    return math.sqrt((4 * snr + 2 + 2 * snr**2 / p) / rows / max(1 - p / rows / snr**2, 0.1))


def _undecided(spikes: Spikes, rows: int, n: int, p: int, target: float) -> bool:
    """Whether all the rows might reach a target that the sample does not."""
    if not len(spikes.snr):
        return _eps_or_none(2 * math.sqrt(p / rows), n, p, target) is not None
    snr = float(spikes.snr[0])
    doubt = 3 * _standard_error(snr, rows, p)
    low, high = (_eps_or_none(snr + step, n, p, target) for step in (-doubt, doubt))
    return low is None and high is not None


def _eps_or_none(snr: float, n: int, p: int, target: float) -> float | None:
    try:
        return smallest_eps(p / n, snr, target_error=target, n=n)
    except InputError:
        return None


def _cleared(matrix: Matrix, spikes: Spikes, alone: float) -> float:
    """Raise eps until the leading spike does as well as it would alone, and its eigenvalue passes the bar."""
    snr, peaks = spikes.snr, np.ones(len(spikes.snr))
    while matrix.eps < 1 and (
        eps_beside_others(matrix, snr)[0] < alone * (1 - 1e-9)
        or predict(matrix, snr, peaks)[0][0] < noise_edge(matrix, snr[:0], peaks[:0])[1]
    ):
        matrix = matrix._replace(eps=min(1.05 * matrix.eps, 1.0))
    return matrix.eps


def _refusal(reason: str, remedy: str = "Set") -> InputError:
    return InputError(
        f"target_error cannot choose eps here: {reason}. {remedy} --eps or --entries-per-row instead."
    )
