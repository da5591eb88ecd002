"""Sources of raw rows: one interface over arrays in memory and chunked arrays in stores."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import meter
from ..errors import InputError

Box = tuple[slice, ...]


class Source:
    """Rows are samples. Any further axes of the stored array are flattened into features.

    Attributes
    ----------
    granule : int
        Rows that are decoded together. Reads that start and stop on its multiples waste nothing.
    decode_bytes : int
        Working memory to decode one chunk.
    in_memory : bool
        Whether another pass costs no reading.
    """

    rows: int
    feature_shape: tuple[int, ...]
    dtype: np.dtype
    granule = 1
    decode_bytes = 0
    in_memory = False
    sparse = False
    declares_missing = False

    @property
    def features(self) -> int:
        return math.prod(self.feature_shape)

    @property
    def row_bytes(self) -> int:
        return self.features * self.dtype.itemsize

    def read(self, start: int, stop: int) -> Any:
        """The raw rows, as a matrix that the caller must not write to."""
        raise NotImplementedError

    def restrict(self, start: int, stop: int) -> Source:
        """A source that serves at least these rows, and is as light as possible to send to a worker."""
        return self

    def staged(self, new_file: Callable[[], Path], memory: int) -> Source:
        """The same rows, copied to scratch if the stored layout cannot be read by rows within ``memory``."""
        return self

    def _describe(self, shape: tuple[int, ...], dtype: Any, sample_axis: int) -> int:
        """Check and take over an array's shape and dtype. Returns the axis, counted from the front."""
        self.dtype = np.dtype(dtype)
        if self.dtype.kind == "c":
            raise InputError(
                "Complex data not supported. Store real and imaginary parts as separate features."
            )
        if self.dtype.kind not in "biuf":
            raise InputError(
                f"The data must be real numbers, but its dtype is {self.dtype}. Convert it first."
            )
        if len(shape) < 2:
            raise InputError(
                f"The data must have samples and features, but its shape is {shape}. "
                "Reshape your data to (n, 1) if it holds one feature, or to (1, p) if it holds one sample."
            )
        if not -len(shape) <= sample_axis < len(shape):
            raise InputError(f"sample_axis must be an axis of the shape {shape}; got {sample_axis}.")
        axis = sample_axis % len(shape)
        self.rows, self.feature_shape = shape[axis], shape[:axis] + shape[axis + 1 :]
        if not self.rows or not self.features:
            raise InputError(
                f"The data is empty: its shape is {shape}. At least one row and one feature are needed."
            )
        return axis


class ArraySource(Source):
    """A NumPy array."""

    in_memory = True

    def __init__(self, array: np.ndarray, sample_axis: int = 0) -> None:
        self._array = np.moveaxis(array, self._describe(array.shape, array.dtype, sample_axis), 0)

    def read(self, start: int, stop: int) -> np.ndarray:
        rows = self._array[start:stop]
        meter.count("bytes", rows.nbytes)
        return rows.reshape(stop - start, -1)


class ChunkedSource(Source):
    """An array on a regular grid of chunks, read one chunk at a time."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, chunks: tuple[int, ...], sample_axis: int) -> None:
        self.shape, self.chunks = shape, chunks
        self.axis = self._describe(shape, dtype, sample_axis)
        self.granule = min(chunks[self.axis], self.rows)
        self.decode_bytes = 2 * math.prod(chunks) * self.dtype.itemsize

    def decode(self, box: Box) -> np.ndarray:
        """The values of one chunk, in the stored order of axes."""
        raise NotImplementedError

    def boxes(self, start: int, stop: int) -> Iterator[Box]:
        """The chunks that hold some of these rows."""
        ranges = [range(0, size, step) for size, step in zip(self.shape, self.chunks, strict=True)]
        ranges[self.axis] = range(start - start % self.granule, stop, self.granule)
        for corner in itertools.product(*ranges):
            yield tuple(
                slice(at, min(at + step, size))
                for at, step, size in zip(corner, self.chunks, self.shape, strict=True)
            )

    def chunk(self, box: Box, start: int, stop: int) -> np.ndarray:
        """One chunk's share of these rows, with samples first."""
        values = np.moveaxis(self.decode(box), self.axis, 0)
        meter.count("bytes", values.nbytes)
        first = box[self.axis].start
        return values[max(start - first, 0) : stop - first]

    def read(self, start: int, stop: int) -> np.ndarray:
        boxes = list(self.boxes(start, stop))
        if len(boxes) == 1:
            return self.chunk(boxes[0], start, stop).reshape(stop - start, -1)
        out = np.empty((stop - start, *self.feature_shape), self.dtype)
        for box in boxes:
            rows = slice(max(box[self.axis].start - start, 0), box[self.axis].stop - start)
            out[(rows, *box[: self.axis], *box[self.axis + 1 :])] = self.chunk(box, start, stop)
        return out.reshape(stop - start, -1)
