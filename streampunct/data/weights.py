"""Lining up weights with the features."""

from __future__ import annotations

import numpy as np

from ..errors import InputError
from .annotations import Annotations
from .sources import Source


def spread(weights: np.ndarray, dims: tuple[str, ...], own: Annotations, source: Source) -> np.ndarray:
    """One weight for each flattened feature. ``dims`` names the weights' axes, and ``own`` labels them."""
    shape, notes = source.feature_shape, source.annotations()
    if not np.isfinite(weights).all() or not weights.any():
        raise InputError(
            "feature_weights must be finite, and not all zero. Give 0 to a feature to leave it out."
        )
    if dims and set(dims) <= set(notes.feature_dims):
        axes = [notes.feature_dims.index(dim) for dim in dims]
        _check_labels(own, notes, dims)
    elif set(dims) & {notes.sample_dim, *notes.feature_dims}:
        raise InputError(
            f"feature_weights has the axes {dims}, but the features' axes are {notes.feature_dims}."
        )
    elif weights.shape == (source.features,):
        return weights.copy()
    elif weights.ndim == 1:
        axes = [axis for axis, size in enumerate(shape) if size == len(weights)]
        if len(axes) > 1:
            raise InputError(
                f"feature_weights has {len(weights)} values, which fits several axes of the features' shape "
                f"{shape}. Name its axis, or give it the length 1 along the others."
            )
    else:
        axes = list(range(len(shape)))[-weights.ndim :]
    if len(axes) != weights.ndim or any(
        n not in (1, shape[a]) for n, a in zip(weights.shape, axes, strict=True)
    ):
        raise InputError(
            f"feature_weights has the shape {weights.shape}, but the features have the shape {shape}."
        )
    others = [axis for axis in range(len(shape)) if axis not in axes]
    return np.broadcast_to(np.expand_dims(weights.transpose(np.argsort(axes)), others), shape).flatten()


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
