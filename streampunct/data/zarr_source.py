"""zarr arrays, of format 2 or 3."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr.storage import LocalStore

from .. import meter
from ..errors import InputError
from .sources import Box, ChunkedSource

_COMPRESSORS = {"zstd": numcodecs.Zstd, "blosc": numcodecs.Blosc, "gzip": numcodecs.GZip}


def _plain_layout(array: zarr.Array) -> tuple[Any, np.dtype, Any] | None:
    """(compressor, stored dtype, order) if each chunk is a local file that holds just the compressed values."""
    if type(array.store) is not LocalStore or array.shards or array.filters or len(array.compressors) > 1:
        return None
    metadata: Any = array.metadata
    if metadata.zarr_format == 2:
        return metadata.compressor, array.dtype, metadata.order
    serializer, *compressors = (codec.to_dict() for codec in metadata.codecs)
    if serializer["name"] != "bytes" or any(codec["name"] not in _COMPRESSORS for codec in compressors):
        return None
    big = serializer.get("configuration", {}).get("endian") == "big"
    compressor = _COMPRESSORS[compressors[0]["name"]]() if compressors else None
    return compressor, array.dtype.newbyteorder(">" if big else "<"), "C"


class ZarrSource(ChunkedSource):
    """Plain local chunks are decoded in the calling thread; zarr's own pipeline takes everything else.

    That pipeline copies each chunk twice more and passes it between threads, which takes half as long again.
    """

    def __init__(self, array: zarr.Array, sample_axis: int = 0) -> None:
        super().__init__(array.shape, array.dtype, array.chunks, sample_axis)
        self.array = array
        self._plain = _plain_layout(array)
        if self._plain is None:
            self.decode_bytes *= 2

    def decode(self, box: Box) -> np.ndarray:
        grid = self.array.shards or self.chunks
        key = self.array.metadata.encode_chunk_key(
            tuple(s.start // n for s, n in zip(box, grid, strict=True))
        )
        try:
            return self._decode_plain(key, box) if self._plain else np.asarray(self.array[box])
        except MemoryError:
            raise
        except Exception as error:  # each codec and each store has its own exceptions
            raise InputError(
                f"Cannot read chunk {key} of {self.array.store_path} ({error}). "
                "It may be truncated or damaged: restore it from the original."
            ) from error

    def _decode_plain(self, key: str, box: Box) -> np.ndarray:
        assert self._plain is not None
        compressor, dtype, order = self._plain
        try:
            stored = Path(self.array.store.root, self.array.path, key).read_bytes()  # type: ignore[attr-defined]
        except FileNotFoundError:
            meter.count("absent chunks", 1)
            return np.full([s.stop - s.start for s in box], self.array.fill_value or 0, self.dtype)
        values = np.frombuffer(compressor.decode(stored) if compressor else stored, dtype)
        if values.size != math.prod(self.chunks):
            raise ValueError(f"it holds {values.size} values, not {math.prod(self.chunks)}")
        return values.reshape(self.chunks, order=order)[tuple(slice(s.stop - s.start) for s in box)]
