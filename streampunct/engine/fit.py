"""A whole fit: plan, prepare, solve, finish and report."""

from __future__ import annotations

import dataclasses
import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.opening import open_dataset, open_weights
from ..data.steps import row_steps
from ..errors import InputError, NotFinite
from ..places import redacted
from ..runtime.runtime import Runtime
from ..runtime.threads import serial_blas
from ..solvers.goal import resolution
from ..solvers.problem import Problem, Solution
from . import auto, exact, linear, noise, pilot, punctured
from .model import Model
from .needs import start_within_budget
from .outputs import descending, finish
from .plan import Plan, make_plan
from .prepare import Features, in_double, prepare
from .session import Resources, readable
from .settings import Settings

FORMAT = 1


@dataclass(frozen=True)
class Result:
    """``arrays`` are named as in the result store. Those with a row for each sample are tall arrays."""

    model: Model
    arrays: dict[str, Any]
    report: dict[str, Any]


class Job:
    """Data, settings and resources that have been checked against each other. Nothing has been read yet."""

    def __init__(self, data: Any, settings: Settings, resources: Resources) -> None:
        self._started = time.perf_counter()
        opened = open_dataset(
            data, array=settings.array, sample_axis=settings.sample_axis, missing=settings.missing
        )
        self.data = opened.then(*row_steps(settings.normalize_rows, settings.log1p))
        self.settings = self._asked = settings.for_shape(opened.rows, opened.features)
        self._pilot: dict[str, Any] | None = None
        if settings.target_error is not None:
            pilot.require_model(self.settings)
        given = settings.feature_weights
        self._weights = (
            np.ones(opened.features) if given is None else open_weights(given, opened.source, data)
        )
        self.runtime = start_within_budget(self.data, self.settings, resources)

    def plan(self) -> Plan:
        return make_plan(self.runtime, self.data, self.settings)

    def prepare(self) -> tuple[Problem, Features]:
        """Survey the data. A target error then gives way, in ``settings``, to the eps that reaches it."""
        runtime = self.runtime
        runtime.require_scratch(self.plan().scratch)
        problem, features = prepare(runtime, readable(runtime, self.data), self.settings, self._weights)
        if self.settings.target_error is not None:
            self._pilot = pilot.choose_eps(runtime, problem, features, self.settings)
            self.settings = dataclasses.replace(self.settings, eps=self._pilot["eps"], target_error=None)
            runtime.require_scratch(self.plan().scratch)
        return problem, features

    def run(self) -> Result:
        with serial_blas():
            problem, features = self.prepare()
            runtime, settings = self.runtime, self.settings
            problem, solution = _solve_precisely(runtime, problem, settings)
            judged = noise.report(
                runtime, problem, features, settings, solution, _reached(solution, settings)
            )
            solution = descending(runtime, solution)
            model, arrays, notes = finish(runtime, problem, features, settings, solution)
        used = {
            "gamma": features.gamma,
            "tol": settings.tolerance,
            "feature_weights": _named(settings.feature_weights),
        }
        report = {
            "format": FORMAT,
            "settings": vars(self._asked) | used,
            "converged": _reached(solution, settings),
            "eigenvalues": arrays["eigenvalues"],
            "residuals": solution.residuals,
            "bulk": solution.bulk,
            **solution.details,
            **judged,
            **({"pilot": self._pilot} if self._pilot else {}),
            **notes,
            "precision": problem.dtype.name,
            "imputed": int((problem.n - features.moments.present)[~features.dropped].sum()),
            "dropped_features": int(features.dropped.sum()),
            "absent_chunks": features.absent_chunks,
            "feature_shape": self.data.source.feature_shape,
            **self.costs(),
        }
        weights = None if settings.feature_weights is None else self._weights
        return Result(dataclasses.replace(model, weights=weights), arrays, plain(report))

    def costs(self) -> dict[str, Any]:
        return costs(self.runtime, self.data, self._started)


def costs(runtime: Runtime, data: Dataset, started: float) -> dict[str, Any]:
    """The part of a report that every run has."""
    return {
        "samples": data.rows,
        "features": data.features,
        "passes": runtime.counts["bytes"] / (data.rows * data.source.row_bytes),
        "entries": runtime.counts["entries"],
        "peak_memory": runtime.peak_memory(),
        "resumed": bool(runtime.counts["resumed"]),
        "seconds": time.perf_counter() - started,
    }


def _solve(runtime: Runtime, problem: Problem, settings: Settings) -> Solution:
    if settings.method == "punctured":
        return punctured.solve(runtime, problem, settings)
    if problem.kernel.linear:
        return linear.solve(runtime, problem, settings)
    if settings.method == "exact":
        return exact.solve(runtime, problem, settings.k, settings.tolerance)
    return auto.solve(runtime, problem, settings)


def _solve_precisely(runtime: Runtime, problem: Problem, settings: Settings) -> tuple[Problem, Solution]:
    """Start again in float64 if float32 overflowed, or could not resolve the smallest eigenvalue wanted."""
    final = problem.dtype == np.float64 or settings.method == "punctured"
    try:
        solution = _solve(runtime, problem, settings)
    except NotFinite:
        if final:
            raise InputError(
                f"The {settings.kernel} kernel overflows on this data, whose rows differ hugely in length. "
                "Lower --degree or --gamma, or remove the outliers."
            ) from None
    else:
        values = solution.values[: problem.p] if problem.kernel.linear else solution.values
        margin = max(0.05 / settings.tolerance, 1 if solution.reaches(settings.tolerance) else 100)
        if final or np.abs(values).min() >= margin * resolution(values, problem.dtype):
            return problem, solution
        del solution
    return _solve_precisely(runtime, in_double(problem), settings)


def _reached(solution: Solution, settings: Settings) -> bool:
    """The paper's method answers only for the punctured matrix."""
    own = solution.details.get("punctured_residuals")
    return solution.reaches(settings.tolerance) if own is None else bool((own <= settings.tolerance).all())


def _named(weights: Any) -> Any:
    return None if weights is None else redacted(weights) if isinstance(weights, str) else "an array"


def plain(value: Any) -> Any:
    """The same in types that JSON has. It has no NaN and no infinity, so those become text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
