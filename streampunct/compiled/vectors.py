"""Vector instructions, written over LLVM's generic vector types so that they compile for any CPU.

Every array here is C-contiguous, and nothing is checked.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .options import LANES, LINE

intrinsic: Any = extending.intrinsic
_I32, _I64, _F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()

# How many entries ahead the scattered loop prefetches. Index arrays carry this much slack at their end.
AHEAD = 16


class _Emitter:
    """Shorthand for the few instructions that the intrinsics are made of."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def width(self, matrix: Any) -> Any:
        return self.builder.extract_value(matrix.shape, 1)

    def row(self, matrix: Any, index: Any, at: Any, offset: int = 0) -> Any:
        """Point to ``matrix[index[at + offset]]``."""
        b = self.builder
        number = b.zext(b.load(b.gep(index.data, [b.add(at, _I64(offset))])), _I64)
        return b.gep(matrix.data, [b.mul(number, self.width(matrix))])

    def slot(self, pointer: Any, at: Any, lanes: int) -> Any:
        return self.builder.bitcast(self.builder.gep(pointer, [at]), ir.VectorType(_F32, lanes).as_pointer())

    def load(self, pointer: Any, at: Any, lanes: int) -> Any:
        return self.builder.load(self.slot(pointer, at, lanes), align=4)

    def add_to(self, pointer: Any, at: Any, vector: Any) -> None:
        slot = self.slot(pointer, at, vector.type.count)
        total = self.builder.fadd(self.builder.load(slot, align=4), vector, flags=["contract"])
        self.builder.store(total, slot, align=4)

    def multiply(self, x: Any, y: Any) -> Any:
        return self.builder.fmul(x, y, flags=["contract"])

    def pick(self, x: Any, y: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))

    def prefetch(self, pointer: Any, at: Any) -> None:
        byte_pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        address = self.builder.bitcast(self.builder.gep(pointer, [at]), byte_pointer)
        self.builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    def loop(self, stop: Any, step: int) -> Any:
        return cgutils.for_range_slice(self.builder, _I64(0), stop, _I64(step))

    def products(
        self, pairs: list[tuple[Any, Any]], width: Any, lanes: int, soon: Sequence[Any]
    ) -> list[Any]:
        """Multiply pairs of rows in one loop, leaving eight partial sums for each pair."""
        b = self.builder
        sums = [cgutils.alloca_once_value(b, ir.Constant(ir.VectorType(_F32, lanes), None)) for _ in pairs]
        with self.loop(width, lanes) as (at, _):
            for pointer in soon:
                self.prefetch(pointer, at)
            for total, (x, y) in zip(sums, pairs, strict=True):
                product = self.multiply(self.load(x, at, lanes), self.load(y, at, lanes))
                b.store(b.fadd(b.load(total), product, flags=["contract"]), total)
        vectors = [b.load(total) for total in sums]
        if lanes == 8:
            return vectors
        return [b.fadd(self.pick(v, v, range(8)), self.pick(v, v, range(8, 16))) for v in vectors]

    def totals(self, vectors: list[Any]) -> Any:
        """Sum each of eight vectors into one lane, at a third of the cost of eight separate sums."""
        for low, high in (
            ((0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
            ((0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
            ((0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
        ):
            vectors = [
                self.builder.fadd(self.pick(x, y, low), self.pick(x, y, high))
                for x, y in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]


def _procedure(emit: Callable[..., None], *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        emitter = _Emitter(context, builder, signature, arguments)
        emit(emitter, *emitter.arguments)
        return context.get_dummy_value()

    return types.void(*kinds), generate


@intrinsic
def add_scattered_dots(_: Any, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> Any:
    """``out[e] += a[i[e]] @ b[j[e]]`` for the eight entries from ``at``."""

    def emit(e: _Emitter, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> None:
        vectors = []
        # Four pairs at a time: eight would need more pointers than x86 has registers.
        for four in (range(4), range(4, 8)):
            pairs = [(e.row(a, i, at, t), e.row(b, j, at, t)) for t in four]
            vectors += e.products(pairs, e.width(a), LINE, [e.row(b, j, at, t + AHEAD) for t in four])
        e.add_to(out.data, at, e.totals(vectors))

    return _procedure(emit, a, i, b, j, types.int64, out)


@intrinsic
def add_patch_dots(_: Any, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> Any:
    """The same for eight entries that form a patch of 4 rows by 2 columns, which share their loads."""

    def emit(e: _Emitter, a: Any, i: Any, b: Any, j: Any, at: Any, out: Any) -> None:
        rows = [e.row(a, i, at, t) for t in range(0, 8, 2)]
        columns = [e.row(b, j, at, t) for t in range(2)]
        pairs = [(row, column) for row in rows for column in columns]
        e.add_to(out.data, at, e.totals(e.products(pairs, e.width(a), LANES, [])))

    return _procedure(emit, a, i, b, j, types.int64, out)


@intrinsic
def add_scaled_row(_: Any, out: Any, i: Any, value: Any, vectors: Any, j: Any, at: Any, column: Any) -> Any:
    """``out[i[at]] += value * vectors[j[at]]``, on the eight columns from ``column``."""

    def emit(e: _Emitter, out: Any, i: Any, value: Any, vectors: Any, j: Any, at: Any, column: Any) -> None:
        one = e.builder.insert_element(ir.Constant(ir.VectorType(_F32, 8), None), value, _I32(0))
        scaled = e.multiply(e.pick(one, one, [0] * 8), e.load(e.row(vectors, j, at), column, 8))
        e.add_to(e.row(out, i, at), column, scaled)

    return _procedure(emit, out, i, types.float32, vectors, j, types.int64, types.int64)


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """The bits of a float32, as an int32."""
    return types.int32(types.float32), lambda _c, builder, _s, values: builder.bitcast(values[0], _I32)


@intrinsic
def bits_float(_: Any, bits: Any) -> Any:
    """The float32 with the given bits."""
    return types.float32(types.int32), lambda _c, builder, _s, values: builder.bitcast(values[0], _F32)


@intrinsic
def times32(_: Any, x: Any, y: Any) -> Any:
    """A wrapping 32-bit product. numba would widen it to 64 bits, which vectorises at a third of the speed."""
    return types.uint32(types.uint32, types.uint32), lambda _c, builder, _s, values: builder.mul(*values)
