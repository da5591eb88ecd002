"""HDF5 files, which include h5ad and netCDF-4. h5py's own lock makes them safe to read from threads."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..arrays import Array, Box, Group, slab_shape
from .libraries import decoding, require

# HDF5's own bookkeeping of dimension scales.
_SCALES = ("CLASS", "NAME", "DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST")


def _plain(value: Any) -> Any:
    """An attribute as JSON would hold it. netCDF stores each number as an array of one."""
    items = [
        each.decode(errors="replace") if isinstance(each, bytes) else each
        for each in np.ravel(value).tolist()
    ]
    items = [each for each in items if isinstance(each, str | int | float)]
    return items[0] if len(items) == 1 else items


class _Node:
    def __init__(self, node: Any) -> None:
        self.node, self._place = node, (Path(node.file.filename).resolve(), node.name)
        self.name = f"{node.file.filename}{node.name}".rstrip("/")
        self.attrs: Any = {key: _plain(node.attrs[key]) for key in node.attrs if key not in _SCALES}

    def __reduce__(self) -> tuple:
        return open_hdf5, self._place


class Hdf5Group(_Node, Group):
    def names(self) -> list[str]:
        return list(self.node)

    def child(self, name: str) -> Array | Group | None:
        node = self.node.get(name)
        # netCDF stores an axis that has no coordinate as a dataset with no meaning.
        if node is None or "but not a netCDF variable" in str(node.attrs.get("NAME")):
            return None
        return wrap_hdf5(node)


class Hdf5Array(_Node, Array):
    copies = 3

    def __init__(self, node: Any) -> None:
        super().__init__(node)
        self.shape, self.dtype, self.seekable = node.shape or (), node.dtype, node.chunks is None
        self.chunks = node.chunks or slab_shape(self.shape, self.dtype.itemsize)
        self._text = require("h5py", "Reading HDF5").check_string_dtype(self.dtype) is not None
        if self._text:
            self.dtype = np.dtype(object)
        scales = (
            [node.name]
            if node.is_scale
            else [axis[0].name if len(axis) else axis.label for axis in node.dims]
        )
        if all(scales) and len(scales) == len(self.shape):
            self.dims = tuple(scale.rpartition("/")[2] for scale in scales)

    def decode(self, box: Box) -> np.ndarray:
        with decoding(str([span.start for span in box]), self.name):
            return (self.node.asstr("utf-8") if self._text else self.node)[box]


def wrap_hdf5(node: Any) -> Array | Group:
    return Hdf5Array(node) if hasattr(node, "shape") else Hdf5Group(node)


def open_hdf5(path: Path, name: str = "/") -> Array | Group:
    """Whole chunks are read once each, so HDF5's cache of them is turned off."""
    h5py = require("h5py", "Reading HDF5")
    try:
        return wrap_hdf5(h5py.File(path, "r", rdcc_nbytes=0)[name])
    except OSError as error:
        raise InputError(f"Cannot open {path} as HDF5 ({error}).") from error
