"""Which eigenvalues stand out of white noise, and where that model of the data does not hold."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep
from ..runtime.tall import Tall
from ..solvers.problem import Problem, Solution, dense_rows
from ..theory.correction import MIN_DEGREE
from ..theory.detection import LEAST_NOISE, Matrix, Spikes, find_spikes, predict
from ..theory.linearised import LEAST_FEATURES, Linearised, linearised_poly, linearised_rbf
from ..theory.whiteness import looks_white
from .prepare import Features
from .settings import Settings

_LEAST_SAMPLES = 10
_MOST_PROBE_ROWS = 256
_MOST_PROBE_VALUES = 2**19
# A nonlinear kernel stays nearly linear while the signal holds less than this share of the variance.
_MOST_SIGNAL = 0.15
_NOT_WHITE = (
    "the noise is not white: the features are very unequal or correlated, or the rows differ in scale"
)
_NOT_LINEAR = "the {} kernel is not linear (--kernel inner is)"
_FAR_FROM_LINEAR = "the {} kernel is far from linear on this data"
_PREDICTED = ("snr", "alignment", "clustering_error")


def report(
    runtime: Runtime,
    problem: Problem,
    features: Features,
    settings: Settings,
    solution: Solution,
    converged: bool,
) -> dict[str, Any]:
    """The report's ``noise``, and its ``punctured_eigenvalues`` on the scale of its ``eigenvalues``.

    Takes the solution as the solver left it. Lists in the result follow the descending eigenvalues.
    """
    k, pca, mask = settings.k, settings.task == "pca", solution.details.get("mask")
    unit = 1 if problem.centring == "degree" else problem.unit / (problem.n - 1 if pca else 1)
    order = np.argsort(-solution.values, kind="stable")
    if mask is None:
        values, order, extra = solution.values[order], np.arange(k), {}
    else:
        values = solution.details["punctured_eigenvalues"].astype(np.float64) / mask["eps"]
        if problem.centring == "degree":
            values = np.append(1.0, values / problem.n)
        extra = {"punctured_eigenvalues": values * unit}
    entry = _judge(runtime, problem, features, settings, solution, values)
    if not converged:  # unconverged eigenvalues are too low, so they may yet pass the bar
        entry["stands_out"] = [verdict or None for verdict in entry["stands_out"]]
    for name in ("stands_out", *_PREDICTED):
        if entry[name] is not None:
            padded = [*entry[name], *[None] * k]
            entry[name] = [padded[at] for at in order]
    for name in ("edge", "bar"):
        entry[name] = entry[name] and entry[name] * unit
    return {"noise": {"verdict": _verdict(entry["stands_out"]), **entry}, **extra}


def _verdict(stands_out: list[bool | None]) -> str:
    if count := stands_out.count(True):
        return "1 eigenvalue stands out" if count == 1 else f"{count} eigenvalues stand out"
    return "no eigenvalue stands out" if False in stands_out else "not judged"


def _judge(
    runtime: Runtime,
    problem: Problem,
    features: Features,
    settings: Settings,
    solution: Solution,
    values: np.ndarray,
) -> dict[str, Any]:
    """The entry on the problem's scale, for descending values."""
    entry: dict[str, Any] = dict.fromkeys(("reason", "edge", "bar", *_PREDICTED)) | {"stands_out": []}
    mask, p = solution.details.get("mask"), varying(features)
    if reason := unsuitable(problem, features) or (mask and _unsuitable_mask(mask, features, settings)):
        return entry | {"reason": reason}
    variance = _variance(problem, features, p)
    linear = _linearised(problem, variance, p)
    if linear is None:
        return entry | {"reason": _FAR_FROM_LINEAR.format(settings.kernel)}

    # The leading eigenvector of a kernel that keeps its constant is that constant.
    trivial = int(problem.centring != "mean" and linear.constant != 0)
    matrix, factor, offset = _as_matrix(problem, settings, mask, linear, p)
    # The higher orders of a nonlinear kernel, and the landmarks that stand for it, lift eigenvalues a little.
    slack = 1 if problem.kernel.linear else 1.02 + 1 / p
    scaled = (values[trivial:] - offset) / factor
    peaks = _peaks(runtime, settings, solution)[trivial:] if mask else None
    spikes = find_spikes(scaled[: min(matrix.n, matrix.p)] / slack, variance, matrix, peaks)
    count = len(spikes.snr)
    if count or mask:
        reason = not_white(runtime, problem, p, spikes, variance)
    if not problem.kernel.linear and spikes.noise_variance < (1 - _MOST_SIGNAL) * variance:
        reason = reason or _FAR_FROM_LINEAR.format(settings.kernel)
    if p < (LEAST_FEATURES if count else LEAST_FEATURES // 2):
        reason = reason or "there are too few features to tell whether the noise is white"
    if reason:
        # Whatever the noise is, a whole kernel's eigenvalue is no accident if white noise cannot reach it.
        bar = np.inf if mask else slack * find_spikes(scaled[:0], variance, matrix).bar
        passing = int(np.count_nonzero(scaled > bar))
        return entry | {"reason": reason, "stands_out": [None] * trivial + [True] * passing}

    entry["stands_out"] = [None] * trivial + [at < count for at in range(len(scaled))]
    if mask and not problem.kernel.linear:
        return entry | {"reason": _NOT_LINEAR.format(settings.kernel)}
    entry |= {"edge": spikes.edge * factor + offset, "bar": slack * spikes.bar * factor + offset}
    return entry | (_predictions(matrix, spikes, settings) if mask else {})


def _predictions(matrix: Matrix, spikes: Spikes, settings: Settings) -> dict[str, Any]:
    _, alignment, error = predict(matrix, spikes.snr, spikes.kurtosis)
    # A peaked vector needs more entries per row than others do.
    valid = (matrix.eps == 1) | (matrix.degree >= MIN_DEGREE * spikes.kurtosis / 3)
    pca = settings.task == "pca"
    columns = (spikes.snr / (matrix.c if pca else 1), alignment, error)[: 2 if pca else 3]
    return {
        name: [value if holds else None for value, holds in zip(column, valid, strict=True)]
        for name, column in zip(_PREDICTED, columns, strict=False)
    }


def varying(features: Features) -> int:
    """How many features are not constant."""
    variances = features.variances
    return int(np.count_nonzero(variances > 1e-24 * variances.max()))


def least_degree(settings: Settings) -> int:
    """The fewest entries per row that the predictions hold for. The diagonal's own noise asks for more."""
    return 100 if settings.diagonal else MIN_DEGREE


def unsuitable(problem: Problem, features: Features) -> str | None:
    """What the survey already holds against the model, if anything."""
    n, p = problem.n, varying(features)
    if n < _LEAST_SAMPLES or p < (2 if problem.kernel.linear else LEAST_FEATURES) or not problem.radius:
        return "the data has too few samples, or too few features that vary"
    if problem.mean @ problem.mean > problem.radius**2 * (10 / n + 1 / math.sqrt(n * p)):
        return "the rows are not centred, and their mean is large"
    return None


def _unsuitable_mask(mask: dict[str, Any], features: Features, settings: Settings) -> str | None:
    degree, least = mask["eps"] * mask["n"], least_degree(settings)
    if mask["kind"] != "bernoulli":
        return "the mask is tiled, and the theory's is Bernoulli"
    if mask["eps"] < 1 and degree < least * (1 - 1e-9):
        return f"{degree:.3g} entries per row are too few; the theory needs {least}"
    if not settings.linear and settings.diagonal:
        return _NOT_LINEAR.format(settings.kernel)
    if settings.task == "pca":
        variances = features.variances[features.variances > 0]
        if np.var(variances / variances.mean()) > 0.25 + 8 / features.moments.rows:
            return "the features' variances are very unequal (--standardize evens them)"
    return None


def not_white(runtime: Runtime, problem: Problem, p: int, spikes: Spikes, variance: float) -> str | None:
    """Why what the spikes leave of ``variance`` is not white noise, if a few of the sample's rows show that."""
    if 2 * len(spikes.snr) > min(problem.n, p) or spikes.noise_variance <= LEAST_NOISE * variance:
        return "the signal leaves too little noise to measure"
    values = min(_MOST_PROBE_VALUES, runtime.budget.pool // 64)
    count = min(max(problem.n // 10, 16), _MOST_PROBE_ROWS, problem.sample.rows, values // problem.p)
    if count < 4:
        return None
    with runtime.reserve(24 * count * problem.p, "Measuring the noise"):
        rows = dense_rows(runtime, problem.sample, np.sort(problem.shuffled[:count]))
        return None if looks_white(rows.astype(np.float64), p) else _NOT_WHITE


def kurtosis(runtime: Runtime, vectors: Tall) -> np.ndarray:
    """``n * sum(u**4)`` for each column u, scaled to length one."""

    def powers(_: int, rows: np.ndarray) -> tuple[list, tuple[np.ndarray, np.ndarray]]:
        squares = np.square(rows, dtype=np.float64)
        return [], (squares.sum(axis=0), np.einsum("ij,ij->j", squares, squares))

    second, fourth = sweep(runtime, powers, vectors, width=2 * vectors.width)[1]
    return len(vectors) * fourth / np.maximum(second**2, 1e-300)


def _peaks(runtime: Runtime, settings: Settings, solution: Solution) -> np.ndarray:
    """The kurtosis of the punctured matrix's eigenvectors, which for PCA are the components."""
    if settings.task != "pca":
        return kurtosis(runtime, solution.vectors)
    return np.array([len(row) * np.sum(row**4) for row in solution.mapping.landmarks])


def _variance(problem: Problem, features: Features, p: int) -> float:
    """Of a prepared feature. For rbf, the problem's radius is a median, and the mean is wanted."""
    if problem.kernel.name != "rbf":
        return problem.radius**2 / p
    assert features.gamma is not None
    return float(features.variances.sum()) / p * features.gamma / problem.kernel.gamma


def _linearised(problem: Problem, variance: float, p: int) -> Linearised | None:
    kernel, normalised = problem.kernel, problem.centring == "degree"
    if kernel.linear:
        return Linearised(0.0, 1.0, 0.0)
    if kernel.name == "rbf":
        return linearised_rbf(kernel.gamma, variance, p, normalised)
    return linearised_poly(kernel.gamma, kernel.coef0, kernel.degree, variance, p, normalised)


def _as_matrix(
    problem: Problem, settings: Settings, mask: dict[str, Any] | None, linear: Linearised, p: int
) -> tuple[Matrix, float, float]:
    """The theory's matrix, and the factor and offset that turn its eigenvalues into the problem's."""
    n, normalised = problem.n, problem.centring == "degree"
    sides = (p, n) if settings.task == "pca" else (n, p)
    factor = linear.slope * sides[1] / (n if normalised else 1)
    if mask:
        return Matrix(*sides, mask["eps"], int(settings.diagonal)), factor, 0.0
    if normalised:  # the kernel's diagonal is left out, and with it the constant's
        return Matrix(*sides, diagonal=0), factor, -1 / n
    return Matrix(*sides), factor, linear.ridge
