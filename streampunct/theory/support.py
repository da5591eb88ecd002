"""The edges of the noise spectrum: the paper's G at the real roots of F."""

import numpy as np

from .arguments import Array
from .bisection import bisect
from .marchenko_pastur import marchenko_pastur_edges
from .spike import mask_noise, outer_root, position


def edges(c: Array, eps: Array) -> Array:
    """Four ascending edges along a last axis, for a zero diagonal. The middle two are NaN without a gap."""
    result = np.full((*c.shape, 4), np.nan)
    full = eps == 1
    result[full, ::3] = marchenko_pastur_edges(c[full])
    result[~full, ::3] = _outer_edges(c[~full], eps[~full])
    split = ~full & (np.cbrt(c) + np.cbrt(mask_noise(c, eps)) < 1)
    result[split, 1:3] = _gap_edges(c[split], eps[split])
    return result


def _outer_edges(c: Array, eps: Array) -> Array:
    h = mask_noise(c, eps)
    y, x = -outer_root(h, c), outer_root(c, h)
    return np.stack([position(c, eps, y - 1, y), position(c, eps, x, 1 + x)], axis=-1)


def _gap_edges(c: Array, eps: Array) -> Array:
    h = mask_noise(c, eps)
    y, x = _inner_root(h, c), -_inner_root(c, h)
    # Rounding can swap the edges of a gap that is just opening.
    return np.sort(np.stack([position(c, eps, y - 1, y), position(c, eps, x, 1 + x)], axis=-1))


def _inner_root(near: Array, far: Array) -> Array:
    """The smaller t in (0, 1) with near/t^2 + far/(1 - t)^2 = 1."""
    lowest_point = np.cbrt(near) / (np.cbrt(near) + np.cbrt(far))
    return bisect(lambda t: near / t / t + far / (1 - t) ** 2 <= 1, np.sqrt(near), lowest_point)
