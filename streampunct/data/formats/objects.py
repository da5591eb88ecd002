"""Python objects, laid out as they would be stored, so that one set of conventions reads them all."""

from __future__ import annotations

import math
import mmap
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse
import zarr

from ...errors import InputError
from ..arrays import Array, Group, MemoryArray
from ..flat import FlatArray
from .hdf5 import wrap_hdf5
from .libraries import is_a
from .views import CastArray, DaskArray, FrameArray, LazyArray
from .zarr_stores import wrap_zarr


class Members(Group):
    """A mapping of objects, each adapted when it is asked for."""

    def __init__(
        self, name: str, members: Mapping, attrs: Mapping[str, Any] = {}, adapt: Callable | None = None
    ) -> None:
        self.name, self.attrs, self._members, self._adapt = name, attrs, members, adapt or as_node

    def names(self) -> list[str]:
        return [name for name in self._members if isinstance(name, str)]

    def child(self, name: str) -> Array | Group | None:
        member = self._members.get(name)
        return None if member is None else self._adapt(member)


def as_node(data: Any) -> Array | Group:
    """Adapt any object that holds data, without copying it where that can be avoided."""
    if isinstance(data, Array | Group):
        return data
    if isinstance(data, zarr.Array | zarr.Group):
        return wrap_zarr(data)
    if scipy.sparse.issparse(data):
        return _sparse(data)
    if is_a(data, "h5py", "Dataset", "Group"):
        return wrap_hdf5(data)
    if is_a(data, "dask.array", "Array"):
        return DaskArray(data)
    if is_a(data, "pandas", "DataFrame"):
        return _frame(data)
    if is_a(data, "xarray", "Dataset"):
        return Members("the dataset", data, adapt=_variable)
    if is_a(data, "xarray", "DataArray"):
        return Members("the array", {**data.coords, "X": data}, adapt=_variable)
    if is_a(data, "anndata", "AnnData"):
        return _cells(data)
    if is_a(data, "anndata.abc", "CSRDataset", "CSCDataset"):
        return as_node(data.group)
    return _array(data)


def _array(data: Any) -> Array:
    whole_map = isinstance(data, np.memmap) and isinstance(data.base, mmap.mmap) and data.mode != "c"
    if whole_map and data.filename and os.path.exists(data.filename):
        return FlatArray.like(data)
    try:
        values = data if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError as error:
        raise InputError(f"The data must be an array whose rows have one length ({error}).") from error
    return CastArray(values) if values.dtype == object or np.ma.isMaskedArray(values) else MemoryArray(values)


def _sparse(matrix: Any) -> Group:
    if matrix.ndim != 2:
        raise InputError(
            f"Sparse data must have two axes, but its shape is {matrix.shape}. Reshape your data."
        )
    matrix = matrix if matrix.format == "csc" else matrix.tocsr()
    members = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return Members("the data", members, {"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})


def _frame(frame: Any) -> Group:
    dims = str(frame.index.name or "sample"), "feature"
    axes = zip(dims, (frame.index, frame.columns), strict=True)
    members = {
        dim: _index(axis) for dim, axis in axes if not axis.equals(type(frame)(index=range(len(axis))).index)
    }
    return Members("the data frame", {**members, "X": FrameArray(frame, dims)})


def _index(index: Any) -> Array:
    values = np.asarray(index)
    return MemoryArray(values if values.dtype.kind != "M" else np.datetime_as_string(values, "auto"))


def _cells(cells: Any) -> Group:
    def table(frame: Any) -> Group:
        return Members("the table", {**dict(frame.items()), "_index": _index(frame.index)})

    def matrix(value: Any) -> Array | Group:
        return FrameArray(value, ()) if is_a(value, "pandas", "DataFrame") else as_node(value)

    members = {"X": cells.X, "obs": table(cells.obs), "var": table(cells.var)}
    members |= {name: Members(name, getattr(cells, name), adapt=matrix) for name in ("layers", "obsm")}
    if cells.raw is not None:
        members["raw"] = Members("raw", {"X": cells.raw.X, "var": table(cells.raw.var)})
    return Members("the AnnData", members)


def _variable(labelled: Any) -> Array:
    """One of xarray's variables. Its attributes say what is still packed, and its encoding what was."""
    import xarray

    variable, attrs = labelled.variable, {}
    array: Array
    if labelled.name in labelled.coords:
        variable = variable.to_base_variable()
        if variable.dtype.kind in "MmO":
            variable = xarray.conventions.encode_cf_variable(variable)
        array = MemoryArray(np.asarray(variable))
    elif variable.chunks or variable._in_memory:
        array = DaskArray(variable.data) if variable.chunks else _array(variable.data)
    else:
        preferred = variable.encoding.get("preferred_chunks", {})
        known = all(dim in preferred for dim in variable.dims)
        array = LazyArray(
            variable, tuple(int(np.max(preferred[dim])) for dim in variable.dims) if known else None
        )
    if any(variable.encoding.get(name) is not None for name in ("_FillValue", "missing_value")):
        attrs["_FillValue"] = math.nan
    attrs |= {key: np.asarray(value).tolist() for key, value in variable.attrs.items()}
    others = [str(name) for name in labelled.coords if name != labelled.name]
    array.attrs, array.dims = attrs | {"coordinates": " ".join(others)}, tuple(map(str, variable.dims))
    return array
