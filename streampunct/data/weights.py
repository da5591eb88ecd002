"""Lining up weights with the features."""

from __future__ import annotations

import numpy as np

from ..errors import InputError
from .annotations import Annotations
from .arrays import Array, Cursor
from .sources import Source


def spread(weights: Array, own: Annotations, source: Source) -> np.ndarray:
    """One weight for each flattened feature. ``own`` holds the weights' coordinates."""
    notes = source.annotations()
    flat = weights.shape == (source.features,) and not set(weights.dims) & {
        notes.sample_dim,
        *notes.feature_dims,
    }
    shape = weights.shape if flat else source.feature_shape
    axes = _axes(weights, shape, notes)
    if len(axes) != len(weights.shape) or any(
        n not in (1, shape[a]) for n, a in zip(weights.shape, axes, strict=True)
    ):
        raise InputError(f"feature_weights has the shape {weights.shape}, but the features have {shape}.")
    _check_labels(own, notes, weights.dims)
    values = Cursor(weights).read(0, weights.shape[0]).astype(np.float64)
    if not np.isfinite(values).all() or not values.any():
        raise InputError(
            "feature_weights must be finite, and not all zero. A weight of 0 leaves a feature out."
        )
    others = [axis for axis in range(len(shape)) if axis not in axes]
    return np.broadcast_to(np.expand_dims(values.transpose(np.argsort(axes)), others), shape).flatten()


def _axes(weights: Array, shape: tuple[int, ...], notes: Annotations) -> list[int]:
    """The axes that the weights run along: by name, by a vector's length, or as NumPy broadcasts."""
    dims = weights.dims
    if set(dims) & {notes.sample_dim, *notes.feature_dims}:
        if not set(dims) <= set(notes.feature_dims):
            raise InputError(
                f"feature_weights has the axes {dims}, but the features have {notes.feature_dims}."
            )
        return [notes.feature_dims.index(dim) for dim in dims]
    if len(weights.shape) > 1:
        return list(range(len(shape)))[-len(weights.shape) :]
    axes = [axis for axis, size in enumerate(shape) if (size,) == weights.shape]
    if len(axes) > 1:
        raise InputError(
            f"feature_weights has {weights.shape[0]} values, which fits several axes of the features' shape "
            f"{shape}. Name its axis, or give it the length 1 along the others."
        )
    return axes


def _check_labels(own: Annotations, notes: Annotations, dims: tuple[str, ...]) -> None:
    """Weights from another file may run from south to north where the data runs from north to south."""
    labels = {**own.sample_coordinates, **own.feature_coordinates}
    for dim in set(dims) & set(labels) & set(notes.feature_coordinates):
        ours, theirs = labels[dim].read(), notes.feature_coordinates[dim].read()
        numbers = ours.dtype.kind in "iuf" and theirs.dtype.kind in "iuf"
        if ours.shape == theirs.shape and not (np.allclose if numbers else np.array_equal)(ours, theirs):
            raise InputError(
                f"feature_weights and the data have different coordinates along {dim}. Align them first."
            )
