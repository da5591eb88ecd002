"""One pass over the rows of the data, of tall arrays, or of both."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from .runtime import Runtime
from .tall import Tall

# Takes the number of a slice's first row, then the slice of each input. Returns the same rows of each new
# tall array, and a summary to be added to the other slices' (or None).
SliceFunction = Callable[..., tuple[Sequence[np.ndarray], Any]]

_TASK_BYTES = 2**26
_MOST_TASKS = 1024
_SMALLEST_TASK = 2**18
_MOST_ROWS = 2**14


def add(total: Any, more: Any) -> Any:
    """Add summaries: tuples item by item, and anything else by its own ``+``."""
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, tuple):
        return tuple(add(a, b) for a, b in zip(total, more, strict=True))
    return total + more


def split(runtime: Runtime, rows: int, row_bytes: int, granule: int = 1) -> list[int]:
    """Bounds of the tasks of a pass: enough to keep all lanes busy, and few enough for a small graph."""
    size = rows * row_bytes
    tasks = -(-size // (_TASK_BYTES * runtime.lanes)) * runtime.lanes
    tasks = max(1, min(tasks, max(_MOST_TASKS, 4 * runtime.lanes), size // _SMALLEST_TASK))
    granules = -(-rows // granule)
    return sorted({min(rows, granules * task // tasks * granule) for task in range(tasks + 1)})


def slice_rows(runtime: Runtime, row_bytes: int) -> int:
    """How many rows a thread works on at once."""
    return max(1, min(runtime.budget.slice_bytes // row_bytes, _MOST_ROWS))


def sweep(
    runtime: Runtime, function: SliceFunction, *inputs: Dataset | Tall, width: int = 0, label: str = ""
) -> tuple[list[Tall], Any]:
    """Apply a function to each slice of rows. Returns the new tall arrays and the sum of the summaries.

    A dataset may come first among the inputs. ``width`` is that of the widest array that the function makes.
    """
    first = inputs[0]
    row_bytes = max(sum(each.row_bytes for each in inputs), 4 * width)
    if isinstance(first, Dataset):
        bounds = split(runtime, first.rows, row_bytes, first.source.granule)
    else:
        bounds = list(first.bounds)
    step = slice_rows(runtime, row_bytes)
    jobs = [(function, [each.restrict(a, b) for each in inputs], a, b, step) for a, b in itertools.pairwise(bounds)]
    parts, total = [], None

    def receive(result: tuple[list, Any]) -> None:
        nonlocal total
        parts.append(result[0])
        total = add(total, result[1])

    runtime.run(_sweep_span, jobs, label, receive)
    return [Tall(bounds, column) for column in zip(*parts, strict=True)], total


def _sweep_span(
    runtime: Runtime, function: SliceFunction, inputs: list, start: int, stop: int, step: int
) -> tuple[list, Any]:
    first, *others = inputs
    if isinstance(first, Dataset):
        slices: Any = first.blocks(start, stop, step)
    else:
        slices = ((at, first.read(at, min(at + step, stop))) for at in range(start, stop, step))
    parcels, total = [], None
    for at, piece in slices:
        runtime.heartbeat()
        outputs, summary = function(at, piece, *(tall.read(at, at + len(piece)) for tall in others))
        if at == start:
            parcels = [runtime.shelf.allocate((stop - start, *out.shape[1:]), out.dtype) for out in outputs]
        for parcel, out in zip(parcels, outputs, strict=True):
            parcel.write(at - start, out)
        total = add(total, summary)
    return parcels, total


def fill(runtime: Runtime, bounds: Sequence[int], width: int, rows: Callable[[int, int], np.ndarray]) -> Tall:
    """A new tall array, from a function that gives any range of its rows."""
    jobs = [(rows, a, b, slice_rows(runtime, 8 * width)) for a, b in itertools.pairwise(bounds)]
    return Tall(bounds, runtime.run(_fill_span, jobs))


def _fill_span(runtime: Runtime, rows: Callable[[int, int], np.ndarray], start: int, stop: int, step: int) -> Any:
    for at in range(start, stop, step):
        runtime.heartbeat()
        piece = rows(at, min(at + step, stop))
        if at == start:
            parcel = runtime.shelf.allocate((stop - start, *piece.shape[1:]), piece.dtype)
        parcel.write(at - start, piece)
    return parcel


def from_array(runtime: Runtime, array: np.ndarray, bounds: Sequence[int] | None = None) -> Tall:
    """Block an array that the caller holds."""
    bounds = bounds or [0, len(array)]
    return Tall(bounds, [runtime.shelf.put(array[a:b]) for a, b in itertools.pairwise(bounds)])
