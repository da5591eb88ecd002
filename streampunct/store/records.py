"""A model as arrays and JSON, without pickles: loading can build only the classes listed here."""

import dataclasses
import typing
from typing import Any

import numpy as np
import zarr
from zarr.core.sync import sync

from ..data.steps import Step
from ..engine.model import Model
from ..kernels import Kernel
from ..operators.landmarks import Degrees, LandmarkMap

# An array of its own takes longer to write than a small fit takes.
_MOST_INLINE = 1024
_CLASSES = {each.__name__: each for each in (Model, LandmarkMap, Degrees, Kernel, *typing.get_args(Step))}


def write_record(group: zarr.Group, value: Any, name: str) -> Any:
    """Store the value's arrays in the group, and return the JSON that describes it."""
    if isinstance(value, np.ndarray) and value.size <= _MOST_INLINE and np.isfinite(value).all():
        return {"values": value.ravel().tolist(), "shape": value.shape, "dtype": value.dtype.name}
    if isinstance(value, np.ndarray):
        rows = max(2**22 // max(value[:1].nbytes, 1), 1)
        axes = [f"{name}.{axis}" for axis in range(value.ndim)]
        chunks = (min(rows, len(value)), *value.shape[1:])
        array = group.create_array(
            name,
            shape=value.shape,
            dtype=value.dtype,
            chunks=chunks,
            dimension_names=axes,
            config={"write_empty_chunks": True},
        )
        for at in range(0, len(value), rows):
            array[at : at + rows] = value[at : at + rows]
        return {"array": name}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        fields = {each: write_record(group, getattr(value, each), f"{name}.{each}") for each in names}
        return {"class": type(value).__name__, "fields": fields}
    if isinstance(value, tuple):
        return [write_record(group, item, f"{name}.{at}") for at, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def whole(array: Any) -> zarr.Array:
    """We write every chunk, so an absent one means a partial copy, which zarr would read as zeros."""
    for place in np.ndindex(array.cdata_shape) if array.nchunks_initialized < array.nchunks else ():
        if not sync((array.store_path / (key := array.metadata.encode_chunk_key(place))).exists()):
            raise OSError(f"chunk {key} of {array.basename} is absent")
    return array


def read_record(group: zarr.Group, record: Any) -> Any:
    if isinstance(record, list):
        return tuple(read_record(group, item) for item in record)
    if not isinstance(record, dict):
        return record
    if "values" in record:
        return np.array(record["values"], record["dtype"]).reshape(record["shape"])
    if "array" in record:
        return whole(group[record["array"]])[...]
    return _CLASSES[record["class"]](
        **{name: read_record(group, each) for name, each in record["fields"].items()}
    )
