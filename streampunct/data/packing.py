"""The CF conventions for packed and missing values, which xarray and netCDF write."""

from __future__ import annotations

import base64
import math
from typing import Any

import numpy as np

from ..errors import InputError
from .arrays import Array, Box

ATTRIBUTES = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")


def _numbers(array: Array, name: str) -> list[Any]:
    """The numbers that an attribute holds. In zarr's format 3, xarray writes a float's bytes as base 64."""
    value = array.attrs.get(name)
    try:
        if isinstance(value, str) and value.endswith("="):
            value = np.frombuffer(base64.b64decode(value), "<f8")
        items = [] if value is None else np.ravel(value).tolist()
        return [item if isinstance(item, int) else float(item) for item in items]
    except (TypeError, ValueError):
        raise InputError(f"The attribute {name} of {array.name} must be a number; got {value!r}.") from None


class Unpacked(Array):
    """An array's true values: scaled, offset, and NaN where they are declared missing."""

    def __init__(self, packed: Array) -> None:
        self.packed, self.name, self.shape, self.chunks = packed, packed.name, packed.shape, packed.chunks
        self.dims, self.seekable, self.in_memory = packed.dims, packed.seekable, packed.in_memory
        self.scale, self.offset = (
            (*_numbers(packed, "scale_factor"), 1)[0],
            (*_numbers(packed, "add_offset"), 0)[0],
        )
        self.markers = _numbers(packed, "_FillValue") + _numbers(packed, "missing_value")
        self.unsigned = packed.dtype.kind == "i" and str(packed.attrs.get("_Unsigned")).lower() == "true"
        # float32 will do while it keeps the stored steps well apart.
        narrow = np.can_cast(packed.dtype, np.float32) and abs(self.offset) <= 2**17 * abs(self.scale)
        self.dtype = np.dtype(np.float32 if narrow else np.float64)
        self.copies = packed.copies + 2

    def decode(self, box: Box) -> np.ndarray:
        stored = self.packed.decode(box)
        values = stored.view(stored.dtype.str.replace("i", "u")) if self.unsigned else stored
        out = np.empty(stored.shape, self.dtype)
        with np.errstate(over="ignore"):
            np.multiply(values, self.scale, out=out, dtype=np.float64, casting="same_kind")
            if self.offset:
                np.add(out, self.offset, out=out, dtype=np.float64, casting="same_kind")
            for marker in self.markers:
                if not math.isnan(marker):
                    out[stored == marker] = np.nan
        return out


def unpack(array: Array) -> tuple[Array, bool]:
    """The true values, and whether NaN among them is declared to mean "missing"."""
    if array.dtype.kind not in "iuf" or not any(name in array.attrs for name in ATTRIBUTES):
        return array, False
    unpacked = Unpacked(array)
    plain = unpacked.scale == 1 and not unpacked.offset and not unpacked.unsigned
    return array if plain and np.isnan(unpacked.markers).all() else unpacked, bool(unpacked.markers)
