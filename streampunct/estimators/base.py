"""What the estimators share: turning parameters into a job, keeping its result, saving it and applying it."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..data.annotations import Annotations
from ..data.opening import open_dataset
from ..engine.fit import Job, Result
from ..engine.outputs import output_dtype
from ..engine.session import Resources, start
from ..engine.settings import Settings
from ..engine.summary import shortfall
from ..places import local_path
from ..runtime.runtime import Runtime
from ..runtime.scratch import tidy
from ..runtime.tall import Tall
from ..store.publish import Output
from ..store.results import write_result

SHARED_PARAMETERS = """method : {"auto", "punctured", "exact"}, default "auto"
        "auto" refines until the measured residual meets `tol`. "punctured" is the paper's estimate,
        unrefined. "exact" evaluates every entry.
    eps, entries_per_row, target_error : float, optional
        The mask's density: the share of entries kept, that share times n, or the clustering error that
        it should reach. Give at most one. By default it follows from the data's shape.
    mask : {"bernoulli", "tiled"}, optional
        The paper's mask, which is the default of "punctured"; or dense tiles, which are faster.
    diagonal : {0, 1}, default 0
        Whether the mask keeps the diagonal.
    tol : float, optional
        The relative residual to reach: by default 0.05, or 0.01 for PCA.
    array : str, optional
        The array inside a group or file: by default ``X``, or the only matrix there.
    sample_axis : int, default 0
        The axis that holds the samples. The others are flattened into features.
    missing : float, optional
        A value, NaN included, to replace by the feature's mean.
    standardize : bool, default False
        Give each feature mean zero and variance one.
    normalize_rows : float, optional
        First scale each row to this total.
    log1p : bool, default False
        Then take log(1 + x).
    feature_weights : array_like or str, optional
        Last, multiply each feature by its weight.
    random_state : int, RandomState or None, default 0
    memory : int or str, optional
        A cap such as "2GiB", on top of what the caller holds. By default, half of the machine or container.
        Results with a row for each sample are lazy arrays if they exceed it.
    scratch : path, optional
        Where to spill. By default, the system's temporary folder.
    n_jobs : int, optional
        Threads. By default, all cores.
    client : distributed.Client, str or False, optional
        The dask cluster to run on, or its scheduler's address. By default the active client is used, if there
        is one; False means local threads. On a cluster, `memory` and `scratch` are each worker's.
    verbose : bool, default False
        Show progress bars."""


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def realised(runtime: Runtime, values: Any, share: float = 1) -> Any:
    """A tall array as a NumPy array, if it fits in a share of the pool."""
    if not isinstance(values, Tall) or len(values) * values.row_bytes > share * runtime.budget.pool:
        return values
    with runtime.reserve(int(len(values) * values.row_bytes / share), "The result"):
        return np.asarray(values)


class Streaming(BaseEstimator):
    """Subclasses name their task, and say which parameters the engine knows by other names."""

    _task: ClassVar[str]
    _renamed: ClassVar[dict[str, str]]
    array: str | None
    sample_axis: int
    missing: float | None
    random_state: Any
    memory: int | str | None
    scratch: Any
    n_jobs: int | None
    client: Any
    verbose: bool
    _inputs: Sequence[Path] = ()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != self.missing
        return tags

    def __sklearn_clone__(self) -> Self:
        """Clones share a client, which cannot be copied."""
        parameters = self.get_params(deep=False)
        client = parameters.pop("client")
        twin = type(self)(
            **{name: clone(value, safe=False) for name, value in parameters.items()}, client=client
        )
        if hasattr(self, "_sklearn_output_config"):
            twin._sklearn_output_config = dict(self._sklearn_output_config)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """A connection does not travel."""
        state = super().__getstate__()
        return state if isinstance(state.get("client"), str | bool) else state | {"client": None}

    def _keep_parameters(self, given: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, given[name])

    def _settings(self, **fixed: Any) -> Settings:
        known = {field.name for field in dataclasses.fields(Settings)}
        given = {self._renamed.get(name, name): value for name, value in self.get_params(deep=False).items()}
        given = {name: value for name, value in given.items() if name in known}
        return Settings(self._task, **given | fixed, seed=seed_from(self.random_state))

    def _resources(self) -> Resources:
        return Resources(self.memory, self.n_jobs, self.scratch, bool(self.verbose), client=self.client)

    @tidy()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a path, a URL or an array of shape (n_samples, n_features). ``y`` is ignored."""
        job = Job(X, self._settings(), self._resources())
        result = job.run()
        arrays = {name: realised(job.runtime, values, 1 / 3) for name, values in result.arrays.items()}
        validate_data(
            self, X if hasattr(X, "columns") else np.empty((0, job.data.features)), skip_check_array=True
        )
        notes = job.data.source.annotations().detached(
            job.runtime.budget.pool // 8, job.runtime.shelf.scratch
        )
        if hasattr(self, "feature_names_in_"):
            result.report["feature_names"] = self.feature_names_in_.tolist()
        self._adopt(dataclasses.replace(result, arrays=arrays), notes)
        self._inputs = [path] if (path := local_path(X)) else []
        if not result.report["converged"]:
            warnings.warn(shortfall(result.report), ConvergenceWarning, stacklevel=2)
        return self

    def _adopt(self, result: Result, annotations: Annotations) -> None:
        self._result, self._annotations = result, annotations
        self.report_, self.n_features_in_ = result.report, result.model.features
        self._expose(result.arrays)

    def _expose(self, arrays: dict[str, Any]) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    @tidy()
    def _apply(self, X: Any) -> Any:
        check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        model = self._result.model
        opened = open_dataset(
            X, array=self.array, sample_axis=self.sample_axis, missing=self.missing, array_if_group=True
        )
        data = model.attach(opened, type(self).__name__)
        runtime = start(data, self._resources())
        return realised(runtime, model.apply(runtime, data, output_dtype(data.source, model.factors)), 1 / 2)

    def save(self, path: Any, overwrite: bool = False) -> None:
        """Write a result store, which `load` and the commands read. It appears whole or not at all."""
        check_is_fitted(self)
        with Output(path, "result", overwrite, self._inputs, self.scratch).publishing() as group:
            write_result(None, group, self._result, self._annotations)


def documented(estimator: Any) -> Any:
    """Fill in the parameters that all estimators share."""
    estimator.__doc__ = (estimator.__doc__ or "").replace("{shared}", SHARED_PARAMETERS)
    return estimator
