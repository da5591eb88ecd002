"""What a store says about its samples and features: names of axes, labels and coordinates."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import zarr

from .arrays import Array, Cursor, Group, MemoryArray, slab_shape
from .catalog import dims_of
from .formats.zarr_arrays import ZarrArray
from .packing import ATTRIBUTES, unpack

# Attributes that describe how labels were stored, or that point to arrays which do not travel with them.
_STORAGE = (*ATTRIBUTES, "bounds", "coordinates", "encoding-type", "encoding-version")


class Labels:
    """One coordinate, read on demand. Times stay numbers, with their ``units`` in ``attrs``."""

    _keeps_alive: Any = None

    def __init__(self, array: Array, dims: tuple[str, ...]) -> None:
        self.dims, self.shape = dims, array.shape
        self.attrs = {k: v for k, v in array.attrs.items() if k not in _STORAGE and not k.startswith("_")}
        self._cursor = Cursor(unpack(array)[0])
        dtype = self._cursor.array.dtype
        self.dtype = np.dtypes.StringDType() if dtype.kind in "OSUT" else dtype.newbyteorder("=")

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """A range of the first axis; by default, all of it."""
        values = self._cursor.read(start, self.shape[0] if stop is None else stop)
        return values.astype(self.dtype, copy=False)

    def detached(self, memory: int, scratch: Any) -> Labels:
        """A copy that outlives its store: in memory, or beyond that in a file that ``scratch`` names."""
        if self._cursor.array.in_memory:
            return self
        if 64 * math.prod(self.shape) <= memory:
            return Labels(MemoryArray(self.read(), attrs=self.attrs), self.dims)
        self.write(group := zarr.open_group(scratch.new_file(), mode="w-"), "labels")
        copy = Labels(ZarrArray(group["labels"]), self.dims)  # type: ignore[arg-type]
        copy._keeps_alive = scratch
        return copy

    def __reduce__(self) -> tuple:
        return Labels, (MemoryArray(self.read(), attrs=self.attrs), self.dims)

    def write(self, group: zarr.Group, name: str) -> None:
        """Copy to a group of format 3, a slab at a time, in a form that xarray opens."""
        chunks = slab_shape(self.shape, 8, 2**19)
        array = group.create_array(
            name,
            shape=self.shape,
            chunks=chunks,
            dtype=self.dtype,
            dimension_names=self.dims,
            attributes=self.attrs,
            config={"write_empty_chunks": True},
        )
        for start in range(0, self.shape[0], chunks[0]):
            stop = min(start + chunks[0], self.shape[0])
            array[start:stop] = self.read(start, stop)


@dataclass(frozen=True)
class Annotations:
    """The axes' names, and the coordinates along them. A coordinate named after its axis is its index."""

    sample_dim: str
    feature_dims: tuple[str, ...]
    sample_coordinates: Mapping[str, Labels] = field(default_factory=dict)
    feature_coordinates: Mapping[str, Labels] = field(default_factory=dict)

    @classmethod
    def plain(cls, feature_axes: int) -> Annotations:
        """For data that names nothing."""
        return cls(
            "sample",
            ("feature",) if feature_axes == 1 else tuple(f"feature_{i}" for i in range(feature_axes)),
        )

    def detached(self, memory: int, scratch: Any) -> Annotations:
        """See `Labels.detached`."""
        samples, features = (
            {name: labels.detached(memory // len(each), scratch) for name, labels in each.items()}
            for each in (self.sample_coordinates, self.feature_coordinates)
        )
        return Annotations(self.sample_dim, self.feature_dims, samples, features)


def annotate(
    root: Array | Group, path: str, node: Array | Group, shape: tuple[int, ...], axis: int
) -> Annotations:
    """Read the annotations of the matrix at a path, by the conventions of AnnData or of xarray."""
    dims, arrays = dims_of(node), {}
    if isinstance(root, Group) and path:
        arrays = _neighbours(root, path, node) if dims else _indexes(root, path)
        if not dims and len(shape) == 2 and arrays:
            dims = ("obs" if "obs" in arrays else "sample", "var" if "var" in arrays else "feature")
    if len(set(dims)) != len(shape):
        return Annotations.plain(len(shape) - 1)
    sizes = dict(zip(dims, shape, strict=True))
    samples, features = {}, {}
    for name, array in arrays.items():
        own = array.dims or (name,)
        if math.prod(array.shape) and array.shape == tuple(sizes.get(dim) for dim in own):
            if own == (dims[axis],):
                samples[name] = Labels(array, own)
            elif dims[axis] not in own:
                features[name] = Labels(array, own)
    return Annotations(dims[axis], dims[:axis] + dims[axis + 1 :], samples, features)


def _neighbours(root: Group, path: str, node: Array | Group) -> dict[str, Array]:
    """The arrays beside a matrix that are named after its axes, or listed in its ``coordinates``."""
    names = [
        *dims_of(node),
        *" ".join(str(each.attrs.get("coordinates", "")) for each in (node, root)).split(),
    ]
    nodes = {name: root.get(f"{path.rpartition('/')[0]}/{name}") for name in names}
    return {name: each for name, each in nodes.items() if isinstance(each, Array)}


def _indexes(root: Group, path: str) -> dict[str, Array]:
    """The cell and gene names that go with an element of an AnnData."""
    both = {"obs": "obs", "var": "var"}
    tables = {"X": both, "layers": both, "raw": both | {"var": "raw/var"}, "obsm": {"obs": "obs"}}
    found = {}
    for dim, place in tables.get(path.partition("/")[0], {}).items():
        table: Any = root.get(place)
        index = table.child(table.attrs.get("_index", "_index")) if isinstance(table, Group) else None
        if isinstance(index, Group):  # nullable strings
            index = index.child("values")
        if isinstance(index, Array):
            found[dim] = index
    return found
