"""From whatever the user passes as data, or as weights, to something that can be read."""

from __future__ import annotations

import os
from numbers import Real
from typing import Any

import numpy as np

from ..errors import InputError
from .annotations import annotate
from .arrays import Array, Group
from .catalog import is_sparse, pick
from .dataset import Dataset
from .formats import open_root
from .moments import Missing
from .packing import unpack
from .sources import RowSource, Source, StoredSource
from .sparse_sources import open_sparse
from .weights import spread


def open_source(
    data: Any, array: str | None = None, sample_axis: int = 0, array_if_group: bool = False
) -> Source:
    """Open a path, a URL or an object of any format in docs/inputs.md. Stores are opened read-only."""
    root = open_root(data)
    single = isinstance(root, Array) or is_sparse(root)
    path, node = pick(root, None if single and array_if_group else array)
    source: Source
    if isinstance(node, Group):
        source = open_sparse(node, sample_axis)
        shape = tuple(node.attrs["shape"])
    else:
        values, declares_missing = unpack(node)
        shape = node.shape
        by_rows = values.in_memory or (values.seekable and sample_axis in (0, -len(shape)))
        source = (RowSource if by_rows else StoredSource)(values, sample_axis)
        source.declares_missing = declares_missing
    source.notes = annotate(root, path, node, shape, sample_axis % len(shape))
    return source


def open_dataset(
    data: Any,
    *,
    array: str | None = None,
    sample_axis: int = 0,
    missing: float | None = None,
    array_if_group: bool = False,
) -> Dataset:
    """Open the data, with no steps yet. ``missing`` adds to the missing values that the store declares.

    New rows inherit ``array`` from the fit, which ``array_if_group`` lets a plain array ignore.
    """
    if not (missing is None or isinstance(missing, Real)):
        raise InputError(f"missing must be a number, such as -1 or float('nan'); got {missing!r}.")
    source = open_source(data, array, sample_axis, array_if_group)
    own = Missing.of(missing, source.dtype)
    return Dataset(source, Missing(own.marker, own.nan or source.declares_missing))


def open_weights(weights: Any, source: Source, data: Any) -> np.ndarray:
    """One float64 per flattened feature, from an array, the name of one beside the data, or a path to one."""
    root, path = _find_weights(weights, data)
    node = root.get(path) if isinstance(root, Group) else root
    if not isinstance(node, Array) or node.dtype.kind not in "biuf" or not node.shape:
        raise InputError(
            "feature_weights must be an array of numbers, the name of one beside the data, or a path to one; "
            f"got {weights if isinstance(weights, str | os.PathLike) else type(weights).__name__}."
        )
    return spread(unpack(node)[0], annotate(root, path, node, node.shape, 0), source)


def _find_weights(weights: Any, data: Any) -> tuple[Array | Group, str]:
    if isinstance(weights, str) and "://" not in weights:
        beside = None if os.path.isabs(weights) else open_root(data)
        if isinstance(beside, Group) and beside.get(weights) is not None:
            return beside, weights
        if not os.path.exists(weights):
            raise InputError(f"feature_weights {weights!r} is neither an array beside the data nor a file.")
    return open_root(weights), "X"
