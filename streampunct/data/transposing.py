"""From compressed columns to compressed rows on scratch: a bucket sort, in two passes over the entries."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from .compressed import Compressed
from .flat import FlatArray, scratch_file, write_at

# Entries are counted by windows of this many rows.
WINDOW = 32
# Working memory for each entry of a piece, with all its copies.
ENTRY_BYTES = 96


def transpose(
    pieces: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
    shape: tuple[int, int],
    dtype: np.dtype,
    windows: np.ndarray,
    piece: int,
    new_file: Callable[[], Path],
) -> Compressed:
    """Sort pieces of (column, row, value) by row. ``windows`` counts the entries of each window of rows."""
    # A bucket is a run of windows with about ``piece`` entries and rows together.
    load = np.cumsum(windows + WINDOW) // piece
    firsts = np.flatnonzero(np.diff(load, prepend=-1))
    sizes = np.add.reduceat(windows, firsts)
    buckets = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(windows)))
    buckets = buckets.astype(np.min_scalar_type(len(firsts)))  # NumPy sorts small integers by radix
    record = np.dtype([("row", np.int32), ("column", np.int32), ("value", dtype)])
    tops, ends = np.append(firsts * WINDOW, shape[0]), np.cumsum(sizes) - sizes
    unsorted, paths = new_file(), [new_file() for _ in range(3)]

    with scratch_file(unsorted) as file:
        for columns, rows, values in pieces:
            keys = buckets[rows // WINDOW]
            order = np.argsort(keys, kind="stable")
            records = np.empty(len(order), record)
            records["row"], records["column"] = (rows - tops[keys])[order], columns[order]
            records["value"] = values[order]
            counts = np.bincount(keys, minlength=len(sizes))
            stops = np.cumsum(counts)
            for bucket in np.flatnonzero(counts):
                share = records[stops[bucket] - counts[bucket] : stops[bucket]]
                write_at(file, ends[bucket] * record.itemsize, share)
            ends += counts

    size = 0
    with scratch_file(paths[0]) as data, scratch_file(paths[1]) as indices, scratch_file(paths[2]) as starts:
        for top, bottom, end, count in zip(tops[:-1], tops[1:], ends, sizes, strict=True):
            records = np.fromfile(unsorted, record, count, offset=(end - count) * record.itemsize)
            entries = records["value"], (records["row"], records["column"])
            band = coo_array(entries, shape=(bottom - top, shape[1])).tocsr()
            write_at(data, size * dtype.itemsize, band.data)
            write_at(indices, size * 4, band.indices.astype(np.int32, copy=False))
            write_at(starts, top * 8, band.indptr.astype(np.int64) + size)
            size += band.nnz
    unsorted.unlink()
    layouts = ((size,), dtype), ((size,), np.int32), ((shape[0] + 1,), np.int64)
    arrays = (FlatArray(path, *layout) for path, layout in zip(paths, layouts, strict=True))
    return Compressed("the copy on scratch", *arrays, lines=shape[0], length=shape[1])
