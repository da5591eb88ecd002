"""From a result store back to a fitted estimator."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.annotations import Annotations
from ..data.opening import open_source
from ..engine.fit import Result
from ..runtime.budget import parse_memory
from ..runtime.scratch import Scratch
from ..store.results import read_result
from .base import Streaming
from .kernel_pca import KernelPCA
from .pca import PCA
from .spectral_clustering import SpectralClustering

_ESTIMATORS = {each._task: each for each in (KernelPCA, PCA, SpectralClustering)}


def load(path: Any, memory: int | str | None = None) -> Any:
    """Open what `save` or a command wrote, as a fitted `KernelPCA`, `PCA` or `SpectralClustering`.

    Parameters
    ----------
    path : path or URL
    memory : int or str, optional
        The estimator's cap. Arrays with a row for each sample stay in the store if they exceed a quarter of it.
    """
    result = read_result(path)
    settings, limit = dict(result.report["settings"]), parse_memory(memory) // 4
    settings.update(random_state=settings["seed"], memory=memory)
    if settings["missing"] is not None:
        settings["missing"] = float(settings["missing"])
    if settings["feature_weights"] is not None:  # they are part of the model, but their source may be gone
        settings["feature_weights"] = result.model.weights
    kind: type[Streaming] = _ESTIMATORS[settings["task"]]
    names = {name: kind._renamed.get(name, name) for name in kind._get_param_names()}
    estimator = kind(**{name: settings[known] for name, known in names.items() if known in settings})
    tall = ("eigenvectors", "embedding", "labels")
    arrays = {
        name: each if name in tall and each.nbytes > limit else each[...]
        for name, each in result.arrays.items()
    }
    notes = open_source(path, "embedding" if "embedding" in arrays else "eigenvectors").annotations()
    features = _feature_notes(path, result)
    notes = replace(
        notes, feature_dims=features.feature_dims, feature_coordinates=features.feature_coordinates
    )
    estimator._adopt(Result(result.model, arrays, result.report), notes.detached(limit, Scratch(None)))
    if columns := result.report.get("feature_names"):
        estimator.feature_names_in_ = np.array(columns, object)
    return estimator


def _feature_notes(path: Any, result: Result) -> Annotations:
    """Only components have the features' axes."""
    axes = len(result.report["feature_shape"])
    if "components" not in result.arrays:
        return Annotations.plain(axes)
    return open_source(path, "component_maps" if axes > 1 else "components").annotations()
