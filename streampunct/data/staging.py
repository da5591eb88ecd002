"""Copying a store whose chunks span too many rows into a row-major file."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Box
from .flat import FlatArray, scratch_file, write_at

if TYPE_CHECKING:
    from .sources import ChunkedSource


def copy_by_rows(source: ChunkedSource, path: Path, memory: int) -> FlatArray:
    """Decode each chunk once, holding one chunk or ``memory`` bytes at a time.

    Writing a narrow chunk straight to its place would take a system call for each row. So each band of rows
    first gets its share of every chunk end to end, and is then put in order where it lies.
    """
    copy = FlatArray(path, (source.rows, *source.feature_shape), source.dtype)
    height = max(1, memory // (2 * source.row_bytes))
    with scratch_file(path) as file:
        for top in range(0, source.rows, source.granule):
            bottom = min(top + source.granule, source.rows)
            bands = [(start, min(start + height, bottom)) for start in range(top, bottom, height)]
            for box, _, before, _ in _columns(source, top):
                values = source.chunk(box, top, bottom)
                for start, stop in bands:
                    position = start * source.row_bytes + (stop - start) * before * copy.dtype.itemsize
                    write_at(file, position, values[start - top : stop - top])
                del values
            for start, stop in bands:
                file.seek(start * source.row_bytes)
                pieces = np.frombuffer(file.read((stop - start) * source.row_bytes), copy.dtype)
                band = np.empty((stop - start, *source.feature_shape), copy.dtype)
                for _, place, before, after in _columns(source, top):
                    target = band[(slice(None), *place)]
                    target[...] = pieces[len(band) * before : len(band) * after].reshape(target.shape)
                write_at(file, start * source.row_bytes, band)
                del pieces, band, target
    return copy


def _columns(source: ChunkedSource, row: int) -> Iterator[tuple[Box, Box, int, int]]:
    """Each chunk of a row, its range of the feature axes, and the features counted before and after it."""
    before = 0
    for box in source.boxes(row, row + 1):
        place = box[: source.axis] + box[source.axis + 1 :]
        after = before + math.prod(span.stop - span.start for span in place)
        yield box, place, before, after
        before = after
