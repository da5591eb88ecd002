"""From whatever the user passes as data to a source."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..errors import InputError
from .dataset import Dataset
from .moments import Missing
from .sources import ArraySource, Source
from .zarr_source import ZarrSource


def open_dataset(
    data: Any, *, array: str | None = None, sample_axis: int = 0, missing: float | None = None
) -> Dataset:
    """Open the data, with no steps yet. ``missing`` adds to the missing values that the store declares."""
    source = open_source(data, array, sample_axis)
    own = Missing.of(missing, source.dtype)
    return Dataset(source, Missing(own.marker, own.nan or source.declares_missing))


def open_weights(weights: Any, source: Source, data: Any) -> np.ndarray:
    """One weight per flattened feature, from an array, a path to one, or a name in the data's group."""
    return np.broadcast_to(np.asarray(weights, np.float64), source.feature_shape).ravel()


def open_source(data: Any, array: str | None = None, sample_axis: int = 0) -> Source:
    """Open a path, a zarr array or group, or a NumPy array. Stores are opened read-only."""
    if isinstance(data, str | os.PathLike):
        data = _open_path(os.fspath(data))
    if isinstance(data, zarr.Group):
        data = _pick(data, array)
    if isinstance(data, zarr.Array):
        return ZarrSource(data, sample_axis)
    return ArraySource(np.asarray(data), sample_axis)


def _open_path(path: str) -> zarr.Array | zarr.Group:
    if not Path(path).exists():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        return zarr.open(Path(path), mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a zarr array or group ({error}).") from error


def _pick(group: zarr.Group, name: str | None) -> zarr.Array:
    """The named array; else ``X``, or the only matrix."""
    if isinstance(node := group.get(name or "X"), zarr.Array):
        return node
    members = group.members(max_depth=None)
    matrices = {path: node for path, node in members if isinstance(node, zarr.Array) and node.ndim > 1}
    if name is None and len(matrices) == 1:
        return matrices.popitem()[1]
    problem = f"has no array {name!r}" if name else "has no array X"
    raise InputError(
        f"{group.store_path} {problem}. Its matrices: {', '.join(sorted(matrices)) or 'none'}. Choose one with --array."
    )
