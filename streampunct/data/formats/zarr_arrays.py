"""zarr arrays, of format 2 or 3."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr.core.sync import sync
from zarr.storage import LocalStore

from ... import meter
from ...errors import InputError
from ..arrays import Array, Box
from .libraries import decoding

_COMPRESSORS = {"zstd": numcodecs.Zstd, "blosc": numcodecs.Blosc, "gzip": numcodecs.GZip}


def _plain_layout(array: zarr.Array) -> tuple[Any, np.dtype, Any] | None:
    """(compressor, stored dtype, order) if each chunk is a local file of just the compressed values."""
    if type(array.store) is not LocalStore or array.shards or array.filters or len(array.compressors) > 1:
        return None
    if array.dtype.kind not in "biuf":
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


def require_visible(array: zarr.Array) -> None:
    """Refuse an array whose metadata this process cannot see."""
    key = "zarr.json" if array.metadata.zarr_format == 3 else ".zarray"
    if not sync((array.store_path / key).exists()):
        raise InputError(
            f"{array.store_path} has been removed, or a worker cannot see it. "
            "On a cluster, DATA and OUT must be on a shared file system or an object store."
        )


class ZarrArray(Array):
    """Plain local chunks are decoded in the calling thread; zarr's own pipeline takes everything else.

    That pipeline copies each chunk twice more and passes it between threads, which takes half as long again.
    """

    def __init__(self, array: zarr.Array) -> None:
        self.array, self.name, self._plain = array, str(array.store_path), _plain_layout(array)
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunks
        self.copies = 2 if self._plain else 4
        attrs: dict[str, Any] = dict(array.attrs)
        dims = attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None) or ()
        # In format 2, xarray keeps _FillValue as the fill value. Anyone else's fill value is data.
        if array.metadata.zarr_format == 2 and dims and array.metadata.fill_value is not None:
            attrs.setdefault("_FillValue", array.fill_value)
        self.attrs, self.dims = attrs, tuple(dims) if all(dims) else ()

    def decode(self, box: Box) -> np.ndarray:
        grid = self.array.shards or self.chunks
        key = self.array.metadata.encode_chunk_key(
            tuple(s.start // n for s, n in zip(box, grid, strict=True))
        )
        with decoding(key, self.name):
            if self._plain:
                return self._decode_plain(key, box)
            values = np.asarray(self.array[box])
            # Only a chunk of nothing but the fill value is worth another request to the store.
            if values.dtype.kind in "biuf" and self._is_fill(values.flat[:1]) and self._is_fill(values):
                self._note_if_absent(key)
            return values

    def _note_if_absent(self, key: str) -> None:
        """To a worker that cannot see the store, every chunk would look absent."""
        if not sync((self.array.store_path / key).exists()):
            require_visible(self.array)
            meter.count("absent chunks", 1)

    def _is_fill(self, values: np.ndarray) -> bool:
        fill = self.array.fill_value or 0
        return bool((values == fill if fill == fill else values != values).all())

    def _decode_plain(self, key: str, box: Box) -> np.ndarray:
        assert self._plain is not None
        compressor, dtype, order = self._plain
        try:
            stored = Path(self.array.store.root, self.array.path, key).read_bytes()  # type: ignore[attr-defined]
        except FileNotFoundError:
            self._note_if_absent(key)
            return np.full([s.stop - s.start for s in box], self.array.fill_value or 0, self.dtype)
        values = np.frombuffer(compressor.decode(stored) if compressor else stored, dtype)
        if values.size != math.prod(self.chunks):
            raise ValueError(f"it holds {values.size} values, not {math.prod(self.chunks)}")
        return values.reshape(self.chunks, order=order)[tuple(slice(s.stop - s.start) for s in box)]
