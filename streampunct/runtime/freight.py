"""Pickling values whose parts stay behind: on a worker's shelf, or in files of their own."""

import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from .shelf import Part


def pack(value: Any) -> tuple[bytes, list[Part]]:
    """The value with numbers in place of its parts, and those parts."""
    numbers: dict[Part, int] = {}

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, item: Any) -> int | None:
            return numbers.setdefault(item, len(numbers)) if isinstance(item, Part) else None

    stream = io.BytesIO()
    Packer(stream, protocol=5).dump(value)
    parts = list(numbers)
    numbers.clear()  # the class, which holds it, lives until the next collection
    return stream.getvalue(), parts


def unpack(blob: bytes, part: Callable[[int], Any]) -> Any:
    """Only for blobs that this run, or an earlier one of the same user, has packed."""
    return _Unpacker(blob, part).load()


class _Unpacker(pickle.Unpickler):
    def __init__(self, blob: bytes, part: Callable[[int], Any]) -> None:
        super().__init__(io.BytesIO(blob))
        self._part = part

    def persistent_load(self, number: int) -> Any:
        return self._part(number)
