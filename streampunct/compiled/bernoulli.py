"""The positions that a Bernoulli mask keeps, by geometric skips from a counter-based hash."""

import numpy as np

from .options import compiled
from .vectors import bits_float, float_bits, times32

_RUN = 32  # skips drawn at once, in vector registers


@compiled
def _mix(x: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@compiled
def _draw_skips(key: np.uint64, first: int, scale: np.float32, skips: np.ndarray) -> None:
    """Fill ``skips`` with 1 + floor(scale * -log(u)), for the uniforms u numbered from ``first``.

    The logarithm is spelled out, because libm's neither vectorises nor agrees between machines.
    """
    u32, i32, f32 = np.uint32, np.int32, np.float32
    low, high = u32(key), u32(key >> np.uint64(32))
    for t in range(len(skips)):
        h = u32(times32(u32(first + t), u32(0x9E3779B9)) + low)
        h = times32(u32(h ^ u32(h >> u32(16))), u32(0x85EBCA6B))
        h = times32(u32(u32(h ^ u32(h >> u32(13))) + high), u32(0xC2B2AE35))
        h = times32(u32(h ^ u32(h >> u32(16))), u32(0x7FEB352D))
        h = u32(h ^ u32(h >> u32(15)))
        # u = m * 2**(exponent - 31), with m between sqrt(1/2) and sqrt(2).
        bits = i32(float_bits(f32(i32(u32(h >> u32(1)) | u32(1)))) - i32(0x3F3504F3))
        exponent = i32(bits >> i32(23))
        m = bits_float(i32(i32(bits & i32(0x7FFFFF)) + i32(0x3F3504F3)))
        z = (m - f32(1)) / (m + f32(1))
        zz = z * z
        log_m = z * (f32(2) + zz * (f32(2 / 3) + zz * (f32(2 / 5) + zz * f32(2 / 7))))
        skip = (f32(i32(i32(31) - exponent)) * f32(0.6931471805599453) - log_m) * scale
        skips[t] = i32(min(skip, f32(2.0**30))) + i32(1)


@compiled
def positions(
    seed: np.uint64,
    scale: np.float32,
    bits: int,
    row_start: int,
    row_stop: int,
    column_start: int,
    column_stop: int,
    i: np.ndarray,
    j: np.ndarray,
) -> int:
    """List the kept entries above the diagonal in a rectangle, counted from its corner.

    The rectangle starts on the grid of tiles, which are ``2**bits`` square.
    Returns their number, or -1 when ``i`` and ``j`` are too short.
    """
    side = 1 << bits
    area = np.uint64(side * side)
    shift, low = np.uint64(bits), np.uint64(side - 1)
    skips = np.empty(_RUN, np.uint32)
    count = np.uint64(0)
    for top in range(row_start, row_stop, side):
        row_key = _mix(seed + np.uint64(top) * np.uint64(0x9E3779B97F4A7C15))
        for left in range(max(column_start, top), column_stop, side):
            key = _mix(row_key + np.uint64(left) * np.uint64(0x9E3779B97F4A7C15))
            i0, j0 = np.uint64(top - row_start), np.uint64(left - column_start)
            begin, drawn, place = count, 0, np.uint64(0)
            while place <= area:  # places count from 1
                if count + np.uint64(_RUN) > np.uint64(len(i)):
                    return -1
                _draw_skips(key, drawn, scale, skips)
                drawn += _RUN
                for t in range(_RUN):
                    at = place + np.uint64(skips[t]) - np.uint64(1)
                    place += np.uint64(skips[t])
                    if at >= area:
                        break
                    i[count] = i0 + (at >> shift)
                    j[count] = j0 + (at & low)
                    count += np.uint64(1)
            if left == top or left + side > column_stop or top + side > row_stop:
                end, count = count, begin
                for e in range(begin, end):
                    row, column = row_start + np.int64(i[e]), column_start + np.int64(j[e])
                    if row < column < column_stop and row < row_stop:
                        i[count], j[count] = i[e], j[e]
                        count += np.uint64(1)
    return int(np.int64(count))
