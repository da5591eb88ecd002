"""The result store: a zarr group that xarray opens, with the model in a subgroup."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import zarr

from ..data.annotations import Annotations
from ..data.formats import open_root
from ..data.formats.zarr_arrays import require_visible
from ..data.formats.zarr_stores import ZarrGroup
from ..engine.fit import FORMAT, Result
from ..errors import InputError
from ..runtime.runtime import Runtime
from ..runtime.sweep import split
from ..runtime.tall import Tall
from .publish import ATTRIBUTE
from .records import read_record, whole, write_record

_CHUNK_BYTES = 2**20
_AXES = {
    "eigenvalues": ("component",),
    "eigenvectors": ("sample", "component"),
    "embedding": ("sample", "component"),
    "labels": ("sample",),
    "components": ("component", "feature"),
    "mean": ("feature",),
    "scale": ("feature",),
}
_WRITTEN = {
    "embed": ("eigenvalues", "eigenvectors", "embedding"),
    "cluster": ("eigenvalues", "eigenvectors", "labels"),
    "pca": ("eigenvalues", "embedding", "components", "mean", "scale"),
}
_RESERVED = {*_AXES, "component", "component_maps", "model"}


def write_arrays(
    runtime: Runtime | None, group: zarr.Group, arrays: dict[str, Any], notes: Annotations
) -> None:
    """With a runtime, its tasks write the tall arrays, each from where its rows are."""
    flat = notes.feature_dims[0] if len(notes.feature_dims) == 1 else "feature"
    renamed = {"sample": _free(notes.sample_dim), "feature": _free(flat), "component": "component"}
    for name, values in arrays.items():
        _write(runtime, group, name, values, [renamed[axis] for axis in _AXES[name]])
    coordinates = {
        **notes.sample_coordinates,
        **(notes.feature_coordinates if "components" in arrays else {}),
    }
    for name, labels in coordinates.items():
        if not _RESERVED & {name, *labels.dims}:
            labels.write(group, name)
    group.attrs["coordinates"] = " ".join(
        name for name in coordinates if name in group and name not in _RESERVED
    )


def write_result(
    runtime: Runtime | None,
    group: zarr.Group,
    result: Result,
    notes: Annotations,
    costs: Callable[[], dict] = dict,
) -> dict[str, Any]:
    """Returns the report, with the costs as they stand once all is written."""
    write_arrays(runtime, group, result.arrays, notes)
    shape = result.report["feature_shape"]
    if "components" in result.arrays and len(shape) > 1:
        maps = np.reshape(result.arrays["components"], (-1, *shape))
        _write(None, group, "component_maps", maps, ["component", *map(_free, notes.feature_dims)])
    model = group.create_group("model")
    model.attrs["record"] = write_record(model, result.model, "model")
    group.attrs[ATTRIBUTE] = report = result.report | costs()
    return report


def _free(axis: str) -> str:
    return f"{axis}_axis" if axis in _RESERVED else axis


def _write(runtime: Runtime | None, group: zarr.Group, name: str, values: Any, axes: list[str]) -> None:
    n, row_bytes = values.shape[0], values.dtype.itemsize * int(np.prod(values.shape[1:]))
    rows = min(max(_CHUNK_BYTES // row_bytes, 1), n)
    array = group.create_array(
        name,
        shape=values.shape,
        dtype=values.dtype,
        chunks=(rows, *values.shape[1:]),
        dimension_names=axes,
        config={"write_empty_chunks": True},
    )
    if runtime is not None and isinstance(values, Tall):
        spans = itertools.pairwise(split(runtime, n, row_bytes, rows))
        runtime.run(_write_span, [(array, values.restrict(a, b), a, b) for a, b in spans], f"Writing {name}")
    else:
        _write_span(None, array, values, 0, n)


def _write_span(runtime: Runtime | None, array: zarr.Array, values: Any, start: int, stop: int) -> None:
    require_visible(array)
    for at in range(start, stop, array.chunks[0]):
        if runtime:
            runtime.heartbeat()
        rows = slice(at, min(at + array.chunks[0], stop))
        array[rows] = values[rows]


def open_result(path: Any) -> tuple[zarr.Group, dict[str, Any]]:
    """A store that we wrote, and its report."""
    root = open_root(path)
    report = root.attrs.get(ATTRIBUTE)
    if not (isinstance(root, ZarrGroup) and isinstance(report, dict)):
        raise InputError(f"{path} is not a streampunct result. Give the OUT of embed, cluster or pca.")
    if report.get("format", FORMAT) > FORMAT:
        raise InputError(
            f"{path} has format {report['format']}, from a later streampunct. Upgrade to read it."
        )
    return root.group, report


def read_result(path: Any) -> Result:
    """The arrays stay in the store."""
    group, report = open_result(path)
    if "settings" not in report or "route" not in report:
        raise InputError(f"{path} holds no model. Give the OUT of embed, cluster or pca.")
    try:
        stored: Any = group["model"]
        arrays = {name: whole(group[name]) for name in _WRITTEN[report["settings"]["task"]]}
        return Result(read_record(stored, stored.attrs["record"]), arrays, report)
    except (KeyError, TypeError, ValueError, RuntimeError, OSError) as error:
        raise InputError(
            f"{path} is incomplete or damaged ({error}). Copy it again from the original, or fit again."
        ) from None
