"""From raw data to a problem that float32 can hold: rows shifted and scaled, and the kernel to match."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.dataset import Dataset
from ..data.moments import Moments
from ..data.steps import Affine, Step, UnitRows
from ..errors import InputError
from ..kernels import Kernel
from ..runtime.runtime import Runtime
from ..runtime.sweep import summary_bytes
from ..solvers.lanczos import block_width
from ..solvers.problem import Problem
from .linear import route
from .probe import Probe
from .punctured import splits_chunks
from .scout import batches, scout
from .settings import Settings
from .survey import Survey, keeps_all, sample_size, survey

# Jobs this small are done in float64, which costs them nothing.
_TINY_VALUES = 2**16
# float32 keeps too few digits of a kernel whose variation is less than this share of its size.
_FAINT = 1e-3
# With fewer features, the sample alone leaves too little noise to need another pass.
_NOISY_FEATURES = 128


@dataclass(frozen=True)
class Features:
    """What the survey learnt. ``scale`` is the user's: weights over standard deviations."""

    moments: Moments
    scale: np.ndarray
    gamma: float | None
    absent_chunks: int

    @property
    def dropped(self) -> np.ndarray:
        return self.moments.present == 0

    @property
    def variances(self) -> np.ndarray:
        """Of the scaled features, with divisor n."""
        return self.moments.variance * self.scale**2


def scout_batches(runtime: Runtime, data: Dataset, settings: Settings) -> int:
    """A scout serves the routes whose passes are spent on noise. PCA's tighter tol needs a better guess."""
    width = block_width(settings.k)
    if settings.method == "punctured" or settings.kernel == "cosine" or keeps_all(runtime, data):
        return 0
    if (
        summary_bytes(runtime, 16 * width * data.features) > runtime.budget.pool // 4
        or data.features <= 16 * width
    ):
        return 0
    count = batches(data, sample_size(data))
    if settings.linear:
        return count * (route(runtime, data, settings.k) == "krylov")
    return min(count, 1) * (settings.method == "auto" and data.features >= _NOISY_FEATURES)


def prepare(
    runtime: Runtime, data: Dataset, settings: Settings, weights: np.ndarray
) -> tuple[Problem, Features]:
    guess, count, width = None, scout_batches(runtime, data, settings), block_width(settings.k)
    if count:
        guess = runtime.remember(
            partial(
                scout,
                runtime,
                data,
                sample_size(data),
                count,
                width,
                weights,
                settings.standardize,
                settings.seed,
            )
        )
    met = runtime.counts["absent chunks"]
    seen = survey(runtime, data, settings.seed, guess, splits_chunks(runtime, data, settings))
    moments, absent = seen.moments, runtime.counts["absent chunks"] - met
    if not moments.present.any():
        raise InputError("Every value of the data is missing. Check --missing and --array.")
    deviation = np.sqrt(moments.variance)
    # A constant feature's deviation is a rounding error, which must not be scaled up.
    varies = deviation > 1e-14 * np.abs(moments.mean)
    scale = weights * (moments.present > 0) / np.where(varies & settings.standardize, deviation, 1)
    centred = settings.standardize or (settings.center and settings.kernel in ("linear", "inner"))
    step = Affine(moments.mean, moments.mean * centred, scale, "float64")
    problem, gamma = _BUILDERS.get(settings.kernel, _linear)(runtime, seen, step, settings)
    if _tiny(data, settings) or settings.tolerance < 1e-5:
        problem = in_double(problem)
    return problem, Features(moments, scale, gamma, absent)


def _tiny(data: Dataset, settings: Settings) -> bool:
    """rbf and poly pay for n² entries, so they take float64 only where their eigenvalues fall fast or crowd."""
    delicate = data.features <= 8 or settings.centring == "degree" or settings.method == "punctured"
    return data.rows <= 256 or (data.rows * data.features <= _TINY_VALUES and (settings.linear or delicate))


def in_double(problem: Problem) -> Problem:
    """The same problem in float64."""
    steps = tuple(replace(s, dtype="float64") if isinstance(s, Affine) else s for s in problem.data.steps)
    data, sample = (replace(each, steps=steps) for each in (problem.data, problem.sample))
    known = problem.head_start and replace(problem.head_start, scores=None)  # only a guess, at this precision
    return replace(problem, data=data, sample=sample, dtype=np.dtype(np.float64), head_start=known)


def _power_of_two(square: float) -> float:
    """A factor that brings a length of ``sqrt(square)`` near 1, without rounding anything."""
    return 2.0 ** -round(math.log2(square) / 2) if square > 0 else 1.0


def _spread(seen: Survey, step: Affine) -> tuple[np.ndarray, float, float]:
    """After the step: the rows' mean, their mean squared distance from it, and their mean squared length."""
    mean = (seen.moments.mean - step.shift) * step.scale
    variance = float(seen.moments.variance @ step.scale**2)
    return mean, variance, variance + float(mean @ mean)


def _problem(
    seen: Survey, step: Affine, settings: Settings, factor: float, kernel: Kernel, unit: float, faint: bool
) -> Problem:
    mean, variance, _ = _spread(seen, step)
    step = replace(step, scale=step.scale * factor, dtype="float32")
    problem = Problem(
        data=seen.data.then(step),
        sample=seen.sample.then(step),
        sample_rows=seen.sample_rows,
        shuffled=seen.shuffled,
        kernel=kernel,
        centring=settings.centring,
        dtype=np.dtype(np.float32),
        unit=unit,
        mean=mean * factor,
        radius=math.sqrt(variance) * factor,
        seed=settings.seed,
        head_start=seen.product(step),
    )
    return in_double(problem) if faint else problem


def _linear(runtime: Runtime, seen: Survey, step: Affine, settings: Settings) -> tuple[Problem, None]:
    factor = _power_of_two(_spread(seen, step)[2])
    features = np.count_nonzero(seen.moments.present) if settings.kernel == "inner" else 1
    return _problem(seen, step, settings, factor, Kernel(), 1 / (factor**2 * features), False), None


def _cosine(runtime: Runtime, seen: Survey, step: Affine, settings: Settings) -> tuple[Problem, None]:
    """Rows of length one, whose own mean takes a second survey."""
    _, variance, square = _spread(seen, step)
    dtype = "float64" if variance < _FAINT**2 * square else "float32"
    steps: tuple[Step, ...] = (
        replace(step, scale=step.scale * _power_of_two(square), dtype=dtype),
        UnitRows(),
    )
    seen = survey(runtime, seen.data.then(*steps), settings.seed)
    mean = seen.moments.mean
    problem, _ = _linear(runtime, seen, Affine(mean, mean * settings.center, np.ones_like(mean)), settings)
    return problem, None


def _poly(runtime: Runtime, seen: Survey, step: Affine, settings: Settings) -> tuple[Problem, float]:
    _, variance, square = _spread(seen, step)
    gamma, degree = settings.gamma or 1 / np.count_nonzero(seen.moments.present), int(settings.degree)
    factor, base = _power_of_two(square), gamma * square + abs(settings.coef0) or 1.0
    if degree * math.log10(base) + math.log10(seen.data.rows) > 300:
        raise InputError(
            f"The poly kernel overflows: its entries are near {base:.3g} to the power {degree}. "
            "Lower --gamma or --degree, or pass --standardize."
        )
    if 0 < gamma * variance < 1e-12 * base:
        raise InputError(
            f"With gamma={gamma:.3g} the poly kernel's entries differ only by rounding errors on this data. "
            f"Pass --standardize, or raise --gamma to about {base / variance:.1g}."
        )
    kernel = Kernel("poly", gamma / factor**2 / base, degree, settings.coef0 / base)
    risky = gamma * variance < _FAINT * base or degree > 4
    return _problem(seen, step, settings, factor, kernel, base**degree, risky), gamma


def _rbf(runtime: Runtime, seen: Survey, step: Affine, settings: Settings) -> tuple[Problem, float]:
    step = replace(step, shift=seen.moments.mean)
    probe = Probe.take(runtime, seen, step)
    _, variance, _ = _spread(seen, step)
    median = probe.median or 2 * variance or 1.0
    gamma = settings.gamma or 1 / median
    if settings.gamma and gamma * probe.near > 12:
        raise InputError(
            f"gamma={gamma:g} is so large that the kernel is the identity matrix: even near rows have an entry "
            f"of {math.exp(-gamma * probe.near):.1g}. Try gamma={1 / median:.3g}, the default, or a few times that."
        )
    factor, dragged = _power_of_two(median), probe.centre @ probe.centre > median
    if dragged:  # outliers have pulled the mean away from the other rows, whose digits it would swallow
        step = replace(step, shift=step.shift + probe.centre / np.where(step.scale == 0, 1, step.scale))
    faint = gamma * median < _FAINT or gamma * probe.far > 3 / _FAINT or variance > 1e20 * median
    problem = _problem(seen, step, settings, factor, Kernel("rbf", gamma / factor**2), 1.0, faint)
    return replace(problem, mean=np.zeros(problem.p), radius=math.sqrt(median / 2) * factor), gamma


_BUILDERS = {"cosine": _cosine, "poly": _poly, "rbf": _rbf}
