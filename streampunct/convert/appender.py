"""Writing a zarr array whose rows arrive in batches."""

from __future__ import annotations

from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec

from ..data.arrays import slab_shape
from ..errors import InputError

# Every pass decodes the data again, so speed counts for more than size.
_CODEC = BloscCodec(cname="lz4", shuffle="shuffle")


class Appender:
    """Gathers whole rows into chunks of about ``size`` bytes, and writes each chunk once."""

    def __init__(self, group: zarr.Group, name: str, size: int, dtype: Any = None, **metadata: Any) -> None:
        self._group, self._name, self._size, self._dtype, self._metadata = group, name, size, dtype, metadata
        self._buffer: np.ndarray | None = None
        self._array: zarr.Array | None = None
        self._held = self.rows = 0

    def append(self, values: np.ndarray) -> None:
        if self._buffer is None:
            dtype = np.dtype(self._dtype or values.dtype)
            rows = slab_shape((self._size, *values.shape[1:]), dtype.itemsize, self._size)[0]
            self._buffer = np.empty(
                (rows, *values.shape[1:]), dtype if dtype.isnative else dtype.newbyteorder()
            )
        while len(values):
            count = min(len(values), len(self._buffer) - self._held)
            try:
                with np.errstate(over="raise"):
                    self._buffer[self._held : self._held + count] = values[:count]
            except FloatingPointError:
                raise InputError(
                    f"The data has values too large for {self._dtype}. Leave out --dtype."
                ) from None
            self._held, values = self._held + count, values[count:]
            if self._held == len(self._buffer):
                self._flush()

    def _flush(self) -> zarr.Array:
        assert self._buffer is not None
        values = self._buffer[: self._held]
        if self._array is None:
            self._array = self._group.create_array(
                self._name,
                shape=(0, *values.shape[1:]),
                dtype=values.dtype,
                chunks=slab_shape(values.shape, values.itemsize, self._size),
                compressors=_CODEC,
                config={"write_empty_chunks": True},  # absent chunks would be reported as a fault
                **self._metadata,
            )
        # Array.append would list every chunk on each call, to remove those beyond the new shape.
        grown = self._array.metadata.update_shape((self.rows + self._held, *values.shape[1:]))
        self._array = zarr.Array(zarr.AsyncArray(grown, self._array.store_path, self._array.config))
        self._array[self.rows :] = values
        self.rows, self._held = self.rows + self._held, 0
        return self._array

    def finish(self, **attributes: Any) -> zarr.Array:
        """Write the last rows, and the metadata."""
        return self._flush().update_attributes(attributes)
