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

_MOST_TASKS = 1024
_SMALLEST_TASK = 2**20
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
    tasks = -(-size // (runtime.task_bytes * runtime.lanes)) * runtime.lanes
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
    jobs = [
        (function, [each.restrict(a, b) for each in inputs], a, b, step)
        for a, b in itertools.pairwise(bounds)
    ]
    parts, total = [], None

    def receive(result: tuple[list, Any]) -> None:
        nonlocal total
        parts.append(result[0])
        total = add(total, result[1])

    runtime.run(_sweep_span, jobs, label, receive, durable=isinstance(first, Dataset))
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


def summary_bytes(runtime: Runtime, size: int) -> int:
    """Memory for a sweep's summaries of this size: a slice's, a sum and a new sum in each thread, and the total."""
    return (4 * runtime.budget.threads + 2) * size


def column_sums(runtime: Runtime, tall: Tall) -> np.ndarray:
    return sweep(runtime, lambda _, rows: ([], np.ones(len(rows)) @ rows), tall)[1]


def row_sums(
    runtime: Runtime,
    apply: Callable[..., Sequence[Tall]],
    rows: int,
    dtype: Any,
    factor: float,
    least: float = -np.inf,
) -> Tall:
    """An operator's row sums, times a factor, as one column."""
    ones = fill(runtime, split(runtime, rows, 32), 1, lambda a, b: np.full((b - a, 1), factor, dtype))
    return sweep(runtime, lambda _, sums: ([np.maximum(sums, least)], None), apply(runtime, ones)[0])[0][0]


def take(runtime: Runtime, tall: Tall, rows: np.ndarray) -> np.ndarray:
    """A few rows, whose numbers ascend."""

    def pick(start: int, piece: np.ndarray) -> tuple[list, list[np.ndarray]]:
        a, b = np.searchsorted(rows, [start, start + len(piece)])
        return [], [piece[rows[a:b] - start]]

    return np.concatenate(sweep(runtime, pick, tall)[1])


def combine(runtime: Runtime, talls: Sequence[Tall], coefficients: np.ndarray, offset: Any = 0) -> Tall:
    """``hstack(talls) @ coefficients - offset``."""
    factors = np.split(coefficients.astype(talls[0].dtype), np.cumsum([tall.width for tall in talls[:-1]]))

    def multiply(_: int, *pieces: np.ndarray) -> tuple[list[np.ndarray], None]:
        out = pieces[0] @ factors[0]
        for piece, factor in zip(pieces[1:], factors[1:], strict=True):
            out += piece @ factor
        out -= offset
        return [out], None

    return sweep(runtime, multiply, *talls, width=coefficients.shape[1])[0][0]


def fill(runtime: Runtime, bounds: Sequence[int], width: int, rows: Callable[[int, int], np.ndarray]) -> Tall:
    """A new tall array, from a function that gives any range of its rows."""
    jobs = [(rows, a, b, slice_rows(runtime, 8 * width)) for a, b in itertools.pairwise(bounds)]
    return Tall(bounds, runtime.run(_fill_span, jobs))


def _fill_span(
    runtime: Runtime, rows: Callable[[int, int], np.ndarray], start: int, stop: int, step: int
) -> Any:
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
    return Tall(bounds, runtime.run(_put, [(array[a:b],) for a, b in itertools.pairwise(bounds)]))


def _put(runtime: Runtime, rows: np.ndarray) -> Any:
    return runtime.shelf.put(rows)
