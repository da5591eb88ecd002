"""Choosing a mask, and dividing the memory pool for it."""

from __future__ import annotations

from dataclasses import replace

from ..errors import InputError
from ..masks.bernoulli import LEAST_EPS, BernoulliMask
from ..masks.layout import Mask, Room
from ..masks.tiled import TiledMask, least_group
from ..operators.base import MOST_VECTORS
from ..operators.panel import packed_bytes
from ..runtime.runtime import Runtime
from .settings import Settings

# More rows than this in a region, and their vectors no longer stay in cache.
_MOST_REGION = 2**17
_MOST_WINDOW = 2**15


def density(settings: Settings, n: int, features: int) -> float:
    """The share of entries to keep. By default more for more features, whose noise takes more to average out."""
    eps = settings.eps or min((settings.entries_per_row or max(256, features / 4)) / n, 1.0)
    if eps * n < 1:
        raise InputError(
            f"The density is too low: eps={eps:g} keeps {eps * n:.2g} entries per row, so most rows have none. "
            "Use --entries-per-row 100 or more."
        )
    if eps < LEAST_EPS and settings.mask != "tiled":
        raise InputError(
            f"The density eps={eps:g} is below the Bernoulli mask's {LEAST_EPS:g}. Use --mask tiled."
        )
    return eps


def choose_mask(
    runtime: Runtime, kind: str | None, n: int, features: int, eps: float, seed: int, granule: int = 1
) -> tuple[Mask, Room]:
    """``features`` is the length of the rows that the mask pairs. With 0, they take no memory."""
    budget = runtime.budget
    threads, pool = budget.threads, budget.pool * 31 // 32
    region = min(max(pool // (16 * MOST_VECTORS * threads), 1024), _MOST_REGION)
    room = Room(n, min(region // 4, _MOST_WINDOW), region, budget.slice_bytes // 16, runtime.lanes)
    if kind == "tiled" and eps < 1:
        row = features and packed_bytes(features, True, eps)
        least = least_group(n, eps * n)
        budget.require(least * row * 32 // 31, "The tiled mask", "lower --entries-per-row")
        group = min(pool // row, max(region, least)) if row else n
        return TiledMask.design(n, eps * (n - 1), seed, group, granule), room
    mask = BernoulliMask(n, eps, seed)
    row = features and packed_bytes(features, False, eps)
    if n * row <= pool:
        return mask, room
    window = mask.whole_tiles(min(pool // (16 * threads * row), room.window))
    budget.require((threads * window + mask.side) * row * 32 // 31, "The Bernoulli mask", "use --mask tiled")
    return mask, replace(room, resident=pool // row - threads * window, window=window)
