"""The layout of a converted store: ``X``, dense or CSR, beside its coordinates as xarray arranges them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import zarr

from ..data.annotations import Labels
from ..data.arrays import MemoryArray
from ..data.sources import Source
from .appender import Appender
from .table import Batch, Table

# Declares NaN missing, as xarray writes it.
_GAPS: dict[str, Any] = {"_FillValue": "AAAAAAAA+H8="}


def write_source(
    group: zarr.Group, source: Source, slices: Iterable[Any], size: int, dtype: Any
) -> list[str]:
    """Write an array's slices of rows, and its annotations. Returns the lines of a summary."""
    notes = source.annotations()
    dims, coordinates = (
        (notes.sample_dim, *notes.feature_dims),
        {**notes.sample_coordinates, **notes.feature_coordinates},
    )
    coordinates.pop("X", None)
    attributes = {"coordinates": " ".join(coordinates)} | (_GAPS if source.declares_missing else {})
    if source.sparse:
        attributes |= {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "_ARRAY_DIMENSIONS": dims}
        matrix = group.create_group("X", attributes={"shape": (source.rows, source.features), **attributes})
        values = _write_sparse(matrix, slices, size, dtype)
    else:
        appender = Appender(group, "X", size, dtype, dimension_names=dims)
        for rows in slices:
            appender.append(rows.reshape(-1, *source.feature_shape))
        values = appender.finish(**attributes)
    for name, labels in coordinates.items():
        labels.write(group, name)
    kind = f"{'sparse ' * source.sparse}{values.dtype}"
    return [_size(source.rows, source.features, kind), f"Labels copied: {', '.join(coordinates) or 'none'}."]


def _write_sparse(group: zarr.Group, slices: Iterable[Any], size: int, dtype: Any) -> zarr.Array:
    values, indices = (
        Appender(group, "data", size // 4, dtype),
        Appender(group, "indices", size // 4, np.int32),
    )
    starts, entries = Appender(group, "indptr", size // 4), 0
    starts.append(np.zeros(1, np.int64))
    for rows in slices:
        values.append(rows.data)
        indices.append(rows.indices)
        starts.append(rows.indptr[1:].astype(np.int64) + entries)
        entries += rows.nnz
    indices.finish()
    starts.finish()
    return values.finish()


def write_table(
    group: zarr.Group, table: Table, batches: Iterable[Batch], size: int, dtype: Any
) -> list[str]:
    """Write a table's batches, and the names of its features. Returns the lines of a summary."""
    roles, names, gaps = table.roles, _array_names(table), 0
    matrix = Appender(group, "X", size, dtype, dimension_names=("sample", "feature"))
    beside = [Appender(group, name, size // 8 // len(names), dimension_names=("sample",)) for name in names]
    for values, columns in batches:
        gaps += int(np.count_nonzero(values != values))
        for appender, piece in zip([matrix, *beside], [values, *columns], strict=True):
            appender.append(piece)
    written = matrix.finish(coordinates=" ".join(names), **(_GAPS if gaps else {}))
    for appender, at in zip(beside, roles.kept_beside, strict=True):
        appender.finish(long_name=roles.names[at])
    Labels(MemoryArray(np.array(table.feature_names, object)), ("feature",)).write(group, "feature")
    missing = [f"Values declared missing: {gaps}."] if gaps else []
    return [_size(matrix.rows, written.shape[1], str(written.dtype)), *roles.notes(), *table.notes, *missing]


def _array_names(table: Table) -> list[str]:
    """A distinct name, fit for a file, for each column that is kept beside the features."""
    names = [] if table.roles.id is None else ["sample"]
    for at in table.roles.labels:
        name = re.sub(r"\W+", "_", table.roles.names[at])[:60].strip("_") or "label"
        while name.lower() in ("x", "sample", "feature", *map(str.lower, names)):
            name += "_"
        names.append(name)
    return names


def _size(rows: int, features: int, kind: str) -> str:
    return f"{rows:,} samples x {features:,} features, {kind}."
