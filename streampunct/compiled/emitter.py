"""Writing vector instructions, over LLVM's generic vector types so that they compile for any CPU.

Every array here is C-contiguous, and nothing is checked.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic
I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()


class Emitter:
    """Shorthand for the few instructions that the intrinsics are made of."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> None:
        self.context, self.builder = context, builder
        self.arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def width(self, matrix: Any) -> Any:
        return self.builder.extract_value(matrix.shape, 1)

    def row(self, matrix: Any, index: Any, at: Any, offset: int = 0) -> Any:
        """Point to ``matrix[index[at + offset]]``."""
        b = self.builder
        number = b.zext(b.load(b.gep(index.data, [b.add(at, I64(offset))])), I64)
        return b.gep(matrix.data, [b.mul(number, self.width(matrix))])

    def slot(self, pointer: Any, at: Any, lanes: int) -> Any:
        return self.builder.bitcast(self.builder.gep(pointer, [at]), ir.VectorType(F32, lanes).as_pointer())

    def load(self, pointer: Any, at: Any, lanes: int) -> Any:
        return self.builder.load(self.slot(pointer, at, lanes), align=4)

    def add_to(self, pointer: Any, at: Any, vector: Any) -> None:
        slot = self.slot(pointer, at, vector.type.count)
        total = self.builder.fadd(self.builder.load(slot, align=4), vector, flags=["contract"])
        self.builder.store(total, slot, align=4)

    def splat(self, value: Any, lanes: int) -> Any:
        one = self.builder.insert_element(ir.Constant(ir.VectorType(value.type, lanes), None), value, I32(0))
        return self.pick(one, one, [0] * lanes)

    def multiply(self, x: Any, y: Any) -> Any:
        return self.builder.fmul(x, y, flags=["contract"])

    def pick(self, x: Any, y: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))

    def prefetch(self, pointer: Any, at: Any, to_write: bool = False) -> None:
        byte_pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, I32, I32, I32])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        address = self.builder.bitcast(self.builder.gep(pointer, [at]), byte_pointer)
        self.builder.call(function, [address, I32(int(to_write)), I32(3), I32(1)])

    def loop(self, stop: Any, step: int) -> Any:
        return cgutils.for_range_slice(self.builder, I64(0), stop, I64(step))

    def products(
        self, pairs: list[tuple[Any, Any]], width: Any, lanes: int, soon: Sequence[Any]
    ) -> list[Any]:
        """Multiply pairs of rows in one loop, leaving eight partial sums for each pair."""
        b = self.builder
        sums = [cgutils.alloca_once_value(b, ir.Constant(ir.VectorType(F32, lanes), None)) for _ in pairs]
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


def procedure(
    emit: Callable[..., Any], *kinds: Any, result: Any = types.void
) -> tuple[Any, Callable[..., Any]]:
    """What an intrinsic returns, given a function of an emitter and the arguments."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        emitter = Emitter(context, builder, signature, arguments)
        return emit(emitter, *emitter.arguments) or context.get_dummy_value()

    return result(*kinds), generate
