"""Sources of raw rows: one interface over arrays in memory and chunked arrays in stores."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from .. import meter
from ..errors import InputError
from .annotations import Annotations
from .arrays import Array, Box, grid
from .staging import copy_by_rows


def stack(pieces: Sequence[Any]) -> Any:
    """Join raw rows, dense or sparse."""
    if len(pieces) == 1:
        return pieces[0]
    return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else scipy.sparse.vstack(pieces, "csr")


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
    sparse : bool
        Whether `read` gives a ``csr_array``, whose rows then have room for ``row_entries`` each.
    declares_missing : bool
        Whether NaN stands for values that the store declares missing.
    """

    rows: int
    feature_shape: tuple[int, ...]
    dtype: np.dtype
    granule = 1
    decode_bytes = 0
    in_memory = False
    sparse = False
    row_entries = 0
    declares_missing = False
    notes: Annotations | None = None

    @property
    def features(self) -> int:
        return math.prod(self.feature_shape)

    @property
    def row_bytes(self) -> int:
        return self.features * self.dtype.itemsize

    def read(self, start: int, stop: int) -> Any:
        """The raw rows, as a matrix that the caller must not write to."""
        raise NotImplementedError

    def take(self, rows: np.ndarray) -> Any:
        """A few raw rows, whose numbers ascend."""
        runs = np.split(rows, np.flatnonzero(np.diff(self._runs(rows))) + 1)
        return stack([self.read(int(run[0]), int(run[-1]) + 1)[run - run[0]] for run in runs])

    def _runs(self, rows: np.ndarray) -> np.ndarray:
        """Numbers that are equal for rows which are best read together."""
        return rows // max(self.granule, 2**18 // self.row_bytes)

    def restrict(self, start: int, stop: int) -> Source:
        """A source that serves at least these rows, and is as light as possible to send to a worker."""
        return self

    def staged(self, new_file: Callable[[], Path], memory: int) -> Source:
        """The same rows, copied to scratch if the stored layout cannot be read by rows within ``memory``."""
        return self

    def annotations(self) -> Annotations:
        """The names of the axes, and the labels along them."""
        return self.notes or Annotations.plain(len(self.feature_shape))

    def __getstate__(self) -> dict[str, Any]:
        """Workers have no use for the labels."""
        return vars(self) | {"notes": None}

    def standing_for(self, original: Source) -> Source:
        """Take over what is known about the source that this one is a copy of."""
        self.notes, self.declares_missing = original.notes, original.declares_missing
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
        if sample_axis not in range(-len(shape), len(shape)):
            raise InputError(f"sample_axis must be an axis of the shape {shape}; got {sample_axis}.")
        axis = int(sample_axis) % len(shape)
        self.rows, self.feature_shape = shape[axis], shape[:axis] + shape[axis + 1 :]
        if not self.rows or not self.features:
            raise InputError(
                f"The data is empty: it has 0 {'feature' if self.rows else 'sample'}(s) (shape={shape}) "
                "while a minimum of 1 is required."
            )
        return axis


class RowSource(Source):
    """An array that yields any range of its rows at their own cost."""

    def __init__(self, array: Array, sample_axis: int = 0) -> None:
        self._axis = self._describe(array.shape, array.dtype, sample_axis)
        self._array, self.in_memory = array, array.in_memory

    def read(self, start: int, stop: int) -> np.ndarray:
        box = [slice(0, size) for size in self._array.shape]
        box[self._axis] = slice(start, stop)
        rows = np.moveaxis(self._array.decode(tuple(box)), self._axis, 0)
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
        return grid(self.shape, self.chunks, {self.axis: slice(start, stop)})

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

    def staged(self, new_file: Callable[[], Path], memory: int) -> Source:
        if self.granule == 1 or self.granule * self.row_bytes <= memory:
            return self
        return RowSource(copy_by_rows(self, new_file(), memory)).standing_for(self)


class StoredSource(ChunkedSource):
    """The chunks of an array of any format."""

    def __init__(self, array: Array, sample_axis: int = 0) -> None:
        super().__init__(array.shape, array.dtype, array.chunks, sample_axis)
        self.array, self.decode_bytes = array, array.decode_bytes

    def decode(self, box: Box) -> np.ndarray:
        return self.array.decode(box)
