"""The positions that a Bernoulli mask keeps, by geometric skips from a counter-based hash."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .emitter import F32, I32, I64, Emitter, intrinsic, procedure
from .options import compiled

# Skips in one vector, and in one batch of vectors that the processor can overlap. Neither changes the mask.
_RUN, _BATCH = 16, 64
# The polynomial that meets log2(1 + t) / t at the Chebyshev points of [sqrt(1/2) - 1, sqrt(2) - 1].
_LOG2 = (1.4426965, -0.7213602, 0.4806131, -0.3595245, 0.2961196, -0.2679639, 0.1681866)


@compiled
def _mix(x: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _whole(value: Any) -> Any:
    return ir.Constant(ir.VectorType(I32, _RUN), value)


def _real(value: float) -> Any:
    return ir.Constant(ir.VectorType(F32, _RUN), float(np.float32(value)))


def _hashes(e: Emitter, key: Any, first: Any) -> Any:
    """A tile's 32-bit hashes, from the one numbered ``first``."""
    b = e.builder
    low, high = (e.splat(b.trunc(half, I32), _RUN) for half in (key, b.lshr(key, I64(32))))
    golden = [number * 0x9E3779B9 % 2**32 for number in range(_RUN)]
    h = b.add(b.add(e.splat(b.mul(b.trunc(first, I32), I32(golden[1])), _RUN), _whole(golden)), low)
    h = b.mul(b.xor(h, b.lshr(h, _whole(16))), _whole(0x85EBCA6B))
    h = b.mul(b.add(b.xor(h, b.lshr(h, _whole(13))), high), _whole(0xC2B2AE35))
    return b.mul(b.xor(h, b.lshr(h, _whole(16))), _whole(0x7FEB352D))


def _skips(e: Emitter, hashes: Any, scale: Any) -> Any:
    """1 + floor(scale * -log2(u)). The logarithm is spelled out, because libm's differs between machines."""
    b, reals, wholes = e.builder, _real(0).type, hashes.type
    # u = (1 + t) * 2**(exponent - 31), with 1 + t between sqrt(1/2) and sqrt(2).
    u = b.sitofp(b.or_(b.lshr(hashes, _whole(1)), _whole(1)), reals)
    bits = b.sub(b.bitcast(u, wholes), _whole(0x3F3504F3))
    t = b.fsub(b.bitcast(b.add(b.and_(bits, _whole(0x7FFFFF)), _whole(0x3F3504F3)), reals), _real(1))
    terms, power = [_real(each) for each in _LOG2], t
    while len(terms) > 1:  # Estrin's scheme
        pairs = [terms[at : at + 2] for at in range(0, len(terms), 2)]
        terms = [b.fadd(low, b.fmul(high[0], power)) if high else low for low, *high in pairs]
        power = b.fmul(power, power)
    halvings = b.sitofp(b.sub(_whole(31), b.ashr(bits, _whole(23))), reals)
    skips = b.fmul(b.fsub(halvings, b.fmul(terms[0], t)), e.splat(scale, _RUN))
    skips = b.select(b.fcmp_ordered("<", skips, _real(2**30)), skips, _real(2**30))
    return b.add(b.fptosi(skips, wholes), _whole(1))


def _running_sums(e: Emitter, skips: Any, _: Any) -> Any:
    for step in (1, 2, 4, 8):
        skips = e.builder.add(skips, e.pick(_whole(0), skips, range(_RUN - step, 2 * _RUN - step)))
    return skips


@intrinsic
def _draw(_: Any, key: Any, first: Any, scale: Any, out: Any) -> Any:
    """Fill ``out`` with a batch of skips from the one numbered ``first``, summed within each run.

    Each step goes over the whole batch before the next, since one run's steps only wait for each other.
    """

    def emit(e: Emitter, key: Any, first: Any, scale: Any, out: Any) -> None:
        b = e.builder
        for step in (None, _skips, _running_sums):
            with e.loop(I64(_BATCH), _RUN) as (at, _):
                slot = b.bitcast(b.gep(out.data, [at]), _whole(0).type.as_pointer())
                values = step(e, b.load(slot, align=4), scale) if step else _hashes(e, key, b.add(first, at))
                b.store(values, slot, align=4)

    return procedure(emit, types.uint64, types.int64, types.float32, out)


@intrinsic
def _place(
    _: Any, sums: Any, first: Any, last: Any, bits: Any, top: Any, left: Any, i: Any, j: Any, at: Any
) -> Any:
    """Write a run's entries, which follow the place ``last``. Returns how many fall within the tile."""

    def emit(e: Emitter, sums: Any, first: Any, *rest: Any) -> Any:
        b, (i, j, at), kind = e.builder, rest[4:], _whole(0).type
        last, bits, top, left = (e.splat(b.trunc(each, I32), _RUN) for each in rest[:4])
        places = b.add(b.load(b.bitcast(b.gep(sums.data, [first]), kind.as_pointer()), align=4), last)
        rows, side = b.lshr(places, bits), b.shl(_whole(1), bits)
        for out, values in ((i, b.add(rows, top)), (j, b.add(b.and_(places, b.sub(side, _whole(1))), left))):
            b.store(values, b.bitcast(b.gep(out.data, [at]), kind.as_pointer()), align=4)
        # Later sums may have wrapped round, but the first one outside cannot have.
        outside = b.bitcast(b.icmp_unsigned(">=", rows, side), ir.IntType(_RUN))
        return b.zext(b.cttz(outside, ir.IntType(1)(0)), I64)

    whole = types.int64
    return procedure(emit, sums, whole, whole, whole, whole, whole, i, j, whole, result=whole)


@compiled
def positions(
    seed: np.uint64,
    scale: np.float32,
    bits: int,
    origin: int,
    row_start: int,
    row_stop: int,
    column_start: int,
    column_stop: int,
    i: np.ndarray,
    j: np.ndarray,
) -> int:
    """List the kept entries above the diagonal in a rectangle, counted from row ``origin`` and its first column.

    The rectangle starts on the grid of tiles, which are ``2**bits`` square.
    Returns their number, or -1 when ``i`` and ``j`` are too short.
    """
    side = 1 << bits
    sums = np.empty(_BATCH, np.uint32)
    count = 0
    for top in range(row_start, row_stop, side):
        row_key = _mix(seed + np.uint64(top) * np.uint64(0x9E3779B97F4A7C15))
        for left in range(max(column_start, top), column_stop, side):
            key = _mix(row_key + np.uint64(left) * np.uint64(0x9E3779B97F4A7C15))
            begin, last, inside = count, -1, _RUN
            while inside == _RUN:
                if count + _BATCH > len(i):
                    return -1
                _draw(key, count - begin, scale, sums)
                for run in range(0, _BATCH, _RUN):
                    inside = _place(sums, run, last, bits, top - origin, left - column_start, i, j, count)
                    count, last = count + inside, last + sums[run + _RUN - 1]
                    if inside < _RUN:
                        break
            if left == top or left + side > column_stop or top + side > row_stop:
                end, count = count, begin
                for e in range(begin, end):
                    row, column = origin + np.int64(i[e]), column_start + np.int64(j[e])
                    if row < column < column_stop and row < row_stop:
                        i[count], j[count] = i[e], j[e]
                        count += 1
    return count
