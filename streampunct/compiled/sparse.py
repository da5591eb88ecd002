"""Loops over compressed rows: row r holds the entries from ``starts[r]`` up to ``starts[r + 1]``.

Starts and indices are unsigned, which spares each access a test for negative indices. Nothing is checked.
Missing values are described as in `columns`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .emitter import I64, Emitter, intrinsic, procedure
from .options import LINE, compiled

# Dense columns that are held in registers at once.
_PANEL = 64
# How many entries ahead a row of the dense matrix is prefetched, which halves the time of scattered updates.
_AHEAD = 16


@compiled
def has_duplicates(starts: np.ndarray, indices: np.ndarray, features: int) -> bool:
    """Whether some row names a feature twice. Unlike SciPy's test, it lets unsorted rows pass."""
    descents = 0
    for r in range(len(starts) - 1):
        row = indices[starts[r] : starts[r + 1]]
        for e in range(len(row) - 1):
            descents += row[e] >= row[e + 1]
    if not descents:
        return False
    last = np.full(features, -1, np.int32)
    found = False
    for r in range(len(starts) - 1):
        for e in range(starts[r], starts[r + 1]):
            found |= last[indices[e]] == r
            last[indices[e]] = r
    return found


@compiled
def scale(values: np.ndarray, factor: float, out: np.ndarray) -> None:
    """In float64, whatever the two dtypes."""
    for e in range(len(values)):
        out[e] = values[e] * factor


@compiled
def count(indices: np.ndarray, features: int) -> np.ndarray:
    """Each feature's entries. ``np.bincount`` would first widen the indices."""
    out = np.zeros(features, np.int32)
    for f in indices:
        out[f] += 1
    return out


@compiled
def row_sums(starts: np.ndarray, values: np.ndarray, squared: bool) -> np.ndarray:
    """The sum of each row's squares, or of its values other than NaN, in float64."""
    out = np.zeros(len(starts) - 1)
    for r in range(len(out)):
        total = 0.0
        for e in range(starts[r], starts[r + 1]):
            x = np.float64(values[e])
            total += x * x if squared else (x if x == x else 0.0)
        out[r] = total
    return out


@compiled
def moments(
    indices: np.ndarray, values: np.ndarray, marker: float, nan_missing: bool, out: np.ndarray
) -> None:
    """Fill ``out[feature]`` with its origin, missing count, sums of d and d**2, and present count."""
    for e in range(len(values)):
        f, x = indices[e], np.float64(values[e])
        if x == marker or (nan_missing and x != x):
            out[f, 1] += 1
            continue
        origin = out[f, 0] if out[f, 4] else x
        d = x - origin
        out[f, 0] = origin
        out[f, 2] += d
        out[f, 3] += d * d
        out[f, 4] += 1


@compiled
def affine(
    rows: tuple,
    marker: float,
    nan_missing: bool,
    table: np.ndarray,
    slots: np.ndarray,
    blank: tuple,
    out: tuple,
) -> None:
    """``(x - origin) * scale``, where each feature's row of ``table`` holds its fill, origin and scale.

    Each new row opens with a copy of ``blank``'s indices and values. A feature with a slot goes there.
    """
    starts, indices, values = rows
    blank_indices, blank_values = blank
    new_starts, new_indices, new_values = out
    end = new_starts[0] = np.uint64(0)
    for r in range(len(starts) - 1):
        first = end
        for slot in range(len(blank_indices)):
            new_indices[end], new_values[end] = blank_indices[slot], blank_values[slot]
            end += np.uint64(1)
        for e in range(starts[r], starts[r + 1]):
            f, x = indices[e], np.float64(values[e])
            gone = (x == marker) | (nan_missing & (x != x))
            free = slots[f] < 0
            at = end if free else first + np.uint64(slots[f])
            new_indices[at] = f
            new_values[at] = ((table[f, 0] if gone else x) - table[f, 1]) * table[f, 2]
            end += np.uint64(free)
        new_starts[r + 1] = end


@compiled
def add_dots(rows: tuple, columns: tuple, out: np.ndarray) -> None:
    """``out += S @ T.T``, given the compressed rows of S and the compressed columns of T."""
    starts, indices, values = rows
    column_starts, column_rows, column_values = columns
    for r in range(len(starts) - 1):
        for e in range(starts[r], starts[r + 1]):
            f, a = np.uint64(indices[e]), values[e]
            for other in range(column_starts[f], column_starts[f + np.uint64(1)]):
                out[r, column_rows[other]] += a * column_values[other]


@compiled
def add_product(rows: tuple, by_row: np.ndarray, by_feature: np.ndarray, transposed: bool) -> None:
    """``by_row += S @ by_feature`` or, if ``transposed``, ``by_feature += S.T @ by_row``.

    The two dense arrays are C-contiguous and share a dtype. Panels are the outer loop, to stay in cache.
    """
    starts, indices, values = rows
    for column in range(0, by_row.shape[1], _PANEL):
        width = min(_PANEL, by_row.shape[1] - column)
        for r in range(len(starts) - 1):
            entries = slice(starts[r], starts[r + 1])
            row = indices[entries], values[entries], by_row[r]
            _add_panel(*row, by_feature, column, width, transposed)


@intrinsic
def _add_panel(
    _: Any, indices: Any, values: Any, row: Any, matrix: Any, column: Any, width: Any, transposed: Any
) -> Any:
    """`add_product` for one row and one panel. Plain loops take twice as long over such short runs.

    Two vectors of a power of two cover any width: one starts the panel and one ends it. Both are loaded
    before either is stored, so they agree where they overlap.
    """

    real, stored = matrix.dtype, values.dtype

    def generate(
        e: Emitter, indices: Any, values: Any, row: Any, matrix: Any, column: Any, width: Any, transposed: Any
    ) -> None:
        b = e.builder

        def panel_of(entry: Any) -> Any:
            return b.gep(e.row(matrix, indices, entry), [column])

        def emit(lanes: int, scatter: bool) -> None:
            vector = ir.VectorType(e.context.get_data_type(real), lanes)
            ends = I64(0), b.sub(width, I64(lanes))

            def halves(pointer: Any) -> list[Any]:
                return [b.bitcast(b.gep(pointer, [at]), vector.as_pointer()) for at in ends]

            def load(slots: list[Any]) -> list[Any]:
                return [b.load(slot, align=4) for slot in slots]

            def store(vectors: list[Any], slots: list[Any]) -> None:
                for value, slot in zip(vectors, slots, strict=True):
                    b.store(value, slot, align=4)

            near = halves(b.gep(row.data, [column]))
            held = [cgutils.alloca_once_value(b, half) for half in load(near)]
            with cgutils.for_range(b, indices.nitems) as loop:
                ahead = b.add(loop.index, I64(_AHEAD))
                soon = panel_of(b.select(b.icmp_signed("<", ahead, indices.nitems), ahead, loop.index))
                for at in (*map(I64, range(0, 2 * lanes, LINE)), b.sub(width, I64(1))):
                    e.prefetch(soon, at, scatter)
                factor = e.splat(
                    e.context.cast(b, b.load(b.gep(values.data, [loop.index])), stored, real), lanes
                )
                far = halves(panel_of(loop.index))
                source, target = (held, far) if scatter else (far, held)
                terms = [e.multiply(factor, half) for half in load(source)]
                pairs = zip(load(target), terms, strict=True)
                store([b.fadd(*pair, flags=["contract"]) for pair in pairs], target)
            if not scatter:
                store(load(held), near)

        for lanes in (32, 16, 8, 4, 2, 1):
            above = b.icmp_signed(">", width, I64(lanes if lanes > 1 else 0))
            fits = b.and_(above, b.icmp_signed("<=", width, I64(2 * lanes)))
            with b.if_then(fits), b.if_else(transposed) as branches:
                for branch, scatter in zip(branches, (True, False), strict=True):
                    with branch:
                        emit(lanes, scatter)

    return procedure(generate, indices, values, row, matrix, types.int64, types.int64, types.boolean)
