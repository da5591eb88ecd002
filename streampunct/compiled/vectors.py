"""The vector instructions of the loops over entries."""

from typing import Any

from numba import types

from .emitter import I64, Emitter, intrinsic, procedure
from .options import LANES, LINE

# The most entries ahead that a loop prefetches. Index arrays carry this much slack at their end.
AHEAD = 16


def _fours(shared: bool) -> Any:
    @intrinsic
    def add_dots(_: Any, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> Any:
        def emit(e: Emitter, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> None:
            vectors = []
            # Four pairs at a time: eight would need more pointers than x86 has registers.
            for four in (range(4), range(4, 8)):
                lefts = four[:1] if shared else four
                rows = [e.row(a, i, at, t) for t in lefts] * (4 // len(lefts))
                pairs = [(row, e.row(b, j, at, t)) for row, t in zip(rows, four, strict=True)]
                soon = [e.row(b, j, at, t + 8) for t in four] + [e.row(a, i, at, t + 8) for t in lefts]
                vectors += e.products(pairs, e.width(a), LINE, soon)
            e.add_to(out.data, at, e.totals(vectors))

        return procedure(emit, a, i, b, j, types.int64, out)

    return add_dots


# ``out[e] += a[i[e]] @ b[j[e]]`` for the eight entries from ``at``. In the second, each four share their row.
add_scattered_dots, add_quad_dots = _fours(shared=False), _fours(shared=True)


@intrinsic
def add_patch_dots(_: Any, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> Any:
    """The same for eight entries that form a patch of 4 rows by 2 columns, which share their loads."""

    def emit(e: Emitter, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> None:
        rows = [e.row(a, i, at, t) for t in range(0, 8, 2)]
        columns = [e.row(b, j, at, t) for t in range(2)]
        pairs = [(row, column) for row in rows for column in columns]
        e.add_to(out.data, at, e.totals(e.products(pairs, e.width(a), LANES, [])))

    return procedure(emit, a, i, b, j, types.int64, out)


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start loading the line that holds ``array.flat[at]``, which need not exist."""
    return procedure(lambda e, array, at: e.prefetch(array.data, at), array, types.int64)


@intrinsic
def exchange(_: Any, value: Any, rows: Any, i: Any, columns: Any, j: Any) -> Any:
    """Lines ``rows[i]`` and ``columns[j]`` hold eight values and eight sums. Add each's values to the other's sums."""

    def emit(e: Emitter, value: Any, rows: Any, i: Any, columns: Any, j: Any) -> None:
        b = e.builder
        lines = [b.gep(each.data, [b.mul(at, I64(LINE))]) for each, at in ((rows, i), (columns, j))]
        terms = [e.multiply(e.splat(value, 8), e.load(line, I64(0), 8)) for line in reversed(lines)]
        for line, term in zip(lines, terms, strict=True):
            e.add_to(line, I64(8), term)

    return procedure(emit, types.float32, rows, types.int64, columns, types.int64)
