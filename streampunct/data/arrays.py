"""One view of arrays and groups, whatever holds them. Each format adapts its own objects to these."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

Box = tuple[slice, ...]


def slab_shape(shape: tuple[int, ...], itemsize: int, size: int = 2**22) -> tuple[int, ...]:
    """The largest chunk, of at most ``size`` bytes, that is one run of a row-major array."""
    room, chunks = max(1, size // itemsize), []
    for length in reversed(shape):
        chunks.append(max(1, min(length, room)))
        room //= max(1, length)
    return tuple(reversed(chunks))


def grid(shape: tuple[int, ...], chunks: tuple[int, ...], within: Mapping[int, slice] = {}) -> Iterator[Box]:
    """The chunks of an array; or, for the axes in ``within``, those that meet the given range."""
    ranges = [range(0, size, step) for size, step in zip(shape, chunks, strict=True)]
    for axis, span in within.items():
        ranges[axis] = range(span.start - span.start % chunks[axis], span.stop, chunks[axis])
    for corner in itertools.product(*ranges):
        yield tuple(
            slice(at, min(at + step, size)) for at, step, size in zip(corner, chunks, shape, strict=True)
        )


class Array:
    """A stored array on a regular grid of chunks.

    Attributes
    ----------
    dims : tuple of str
        The names of the axes, or nothing.
    seekable : bool
        Whether any range of the first axis can be decoded at its own cost, as well as any chunk.
    in_memory : bool
        Whether any box at all can be.
    copies : int
        How many chunks' worth of memory it takes to decode one.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]
    attrs: Mapping[str, Any] = {}
    dims: tuple[str, ...] = ()
    seekable = False
    in_memory = False
    copies = 2

    @property
    def decode_bytes(self) -> int:
        return self.copies * math.prod(self.chunks) * self.dtype.itemsize

    def decode(self, box: Box) -> np.ndarray:
        """The values of one chunk, which the caller must not write to."""
        raise NotImplementedError


class MemoryArray(Array):
    """A NumPy array."""

    seekable = in_memory = True

    def __init__(self, values: np.ndarray, dims: tuple[str, ...] = (), attrs: Mapping[str, Any] = {}) -> None:
        self.name, self.values, self.dims, self.attrs = "the array", values, dims, attrs
        self.shape, self.dtype = values.shape, values.dtype
        self.chunks = slab_shape(self.shape, values.itemsize)

    def decode(self, box: Box) -> np.ndarray:
        return self.values[box]


class Cursor:
    """Reads ranges of an array's first axis. Each thread keeps its last chunk, for the range that follows."""

    def __init__(self, array: Array) -> None:
        self.array, self._last = array, threading.local()
        self.decode_bytes = 0 if array.seekable else array.decode_bytes * (array.copies + 1) // array.copies

    def __reduce__(self) -> tuple:
        return Cursor, (self.array,)

    def read(self, start: int, stop: int) -> np.ndarray:
        shape = self.array.shape
        if self.array.seekable:
            return self.array.decode((slice(start, stop), *(slice(0, size) for size in shape[1:])))
        out = np.empty((stop - start, *shape[1:]), self.array.dtype)
        for box in grid(shape, self.array.chunks, {0: slice(start, stop)}):
            if getattr(self._last, "box", None) != box:
                self._last.values, self._last.box = self.array.decode(box), box
            first = box[0].start
            rows = slice(max(first - start, 0), box[0].stop - start)
            out[(rows, *box[1:])] = self._last.values[max(start - first, 0) : stop - first]
        return out


class Group:
    """Named arrays and groups. A sparse matrix is a group too, laid out as AnnData stores it."""

    name: str
    attrs: Mapping[str, Any] = {}

    def names(self) -> Iterable[str]:
        raise NotImplementedError

    def child(self, name: str) -> Array | Group | None:
        raise NotImplementedError

    def get(self, path: str) -> Array | Group | None:
        """The node at a path such as ``layers/counts``."""
        node: Array | Group | None = self
        for name in path.split("/"):
            if name not in ("", "."):
                node = node.child(name) if isinstance(node, Group) and name != ".." else None
        return node
