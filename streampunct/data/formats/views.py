"""Arrays that another library holds or computes, turned into NumPy one piece at a time."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from ...errors import InputError
from ..arrays import Array, Box, MemoryArray, slab_shape


class NotNumbersError(InputError, TypeError):
    """scikit-learn's convention is a TypeError."""


def _floats(values: np.ndarray) -> np.ndarray:
    if text := next((each for each in values.flat if isinstance(each, str | bytes)), None):
        raise InputError(
            f"The data must be real numbers, but it holds the string {text!r}. Convert it first."
        )
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise NotNumbersError(f"The data must be real numbers: {error}.") from error


class CastArray(MemoryArray):
    """An array of Python objects, or a masked array, whose mask declares values missing."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values, attrs={"_FillValue": math.nan} if np.ma.isMaskedArray(values) else {})
        if values.dtype.kind in "Obiuf":
            self.dtype = np.dtype(np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)

    def decode(self, box: Box) -> np.ndarray:
        values = self.values[box]
        return np.ma.filled(_floats(values) if values.dtype == object else values.astype(self.dtype), np.nan)


class FrameArray(Array):
    """A pandas frame. Converting the whole would copy it, unless all its columns lie in one block."""

    name = "the data frame"
    seekable = in_memory = True

    def __init__(self, frame: Any, dims: tuple[str, ...]) -> None:
        import pandas as pd

        self.frame, self.shape, self.dims = frame, frame.shape, dims
        for column, dtype in frame.dtypes.items():
            if dtype.kind not in "biuf" and not (
                dtype == np.dtype(object)
                and pd.api.types.infer_dtype(frame[column])
                not in ("string", "bytes", "mixed", "mixed-integer")
            ):
                raise InputError(
                    f"The data must be real numbers, but the column {column!r} has the dtype {dtype}. "
                    "Drop it, or make it the index."
                )
        plain = [d if isinstance(d, np.dtype) and d.kind != "O" else np.float64 for d in set(frame.dtypes)]
        self.dtype = np.result_type(*plain, np.bool_)
        self.chunks = slab_shape(self.shape, self.dtype.itemsize)

    def decode(self, box: Box) -> np.ndarray:
        gaps = {"na_value": np.nan} if self.dtype.kind == "f" else {}
        return self.frame.iloc[box].to_numpy(self.dtype, **gaps)


class LazyArray(Array):
    """Anything that is read by slicing, such as a variable that xarray has not loaded."""

    name = "the array"
    copies = 4

    def __init__(self, array: Any, chunks: tuple[int, ...] | None = None) -> None:
        self.array, self.shape, self.dtype = array, tuple(array.shape), np.dtype(array.dtype)
        self.chunks = chunks or slab_shape(self.shape, self.dtype.itemsize)

    def decode(self, box: Box) -> np.ndarray:
        return np.asarray(self.array[box])


class DaskArray(LazyArray):
    """Blocks are computed in the calling thread, unless they already live on a cluster."""

    def __init__(self, array: Any) -> None:
        if np.isnan(array.shape).any():
            raise InputError("The dask array's shape is unknown. Call its compute_chunk_sizes() first.")
        if not isinstance(array._meta, np.ndarray):
            raise InputError(
                f"The dask array's blocks must be NumPy arrays; got {type(array._meta).__name__}. "
                "For sparse data, pass the path of its store."
            )
        super().__init__(array, tuple(max(1, size) for size in array.chunksize))
        remote = "distributed" in sys.modules and sys.modules["distributed"].futures_of(array)
        self._scheduler = None if remote else "synchronous"

    def decode(self, box: Box) -> np.ndarray:
        return np.asarray(self.array[box].compute(scheduler=self._scheduler))
