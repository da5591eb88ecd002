"""The block power method, accelerated: block Lanczos with thick restarts (Wu and Simon, 2000).

Rayleigh-Ritz selects by algebraic value, so large negative eigenvalues do no harm. All vectors are tall
arrays, which spill to scratch like the data.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.linalg

from .. import randomness
from ..errors import NotFinite
from ..operators.base import Operator
from ..operators.covariance import Covariance
from ..runtime.runtime import Runtime
from ..runtime.sweep import combine, fill, from_array, split, sweep
from ..runtime.tall import Tall
from .goal import Goal, resolution

MOST_PRODUCTS = 300
# Up to this side, the first block is the whole identity matrix.
_WHOLE = 200
_LONG = 2**20


@dataclass(frozen=True)
class Eigenpairs:
    """``values`` run on past the k of the other fields. ``images`` are the operator's by-products.

    The residual vectors are ``next_block @ remainder``. No residual can be less than ``rounding``.
    """

    values: np.ndarray
    vectors: Tall
    images: Sequence[Tall]
    residuals: np.ndarray
    rounding: np.ndarray
    bulk: np.ndarray
    products: int
    next_block: Tall | None
    remainder: np.ndarray


def block_width(k: int, n: int = 0) -> int:
    """A few vectors more than wanted, in whole vector registers; fewer where moving them is the main cost."""
    return math.ceil((k + 1) / 4) * 4 if n >= _LONG else math.ceil((k + 4) / 8) * 8


def basis_width(k: int, n: int = 0) -> int:
    """How many vectors are held before a restart."""
    return max(4 * k + 20 + 2 * block_width(k, n), min(12 * block_width(k, n), 192))


def lanczos(
    runtime: Runtime,
    operator: Operator,
    goal: Goal,
    seed: int,
    start: np.ndarray | None = None,
    most_products: int = MOST_PRODUCTS,
    label: str = "Iterating",
    width: int = 0,
    late: np.ndarray | None = None,
) -> Eigenpairs:
    """Iterate until the goal is met, or for ``most_products``.

    ``start`` holds a few guesses, as unit columns. Those in ``late`` join the block after the first product.
    """
    n, k, dtype, width = (
        operator.rows,
        goal.k,
        operator.dtype,
        width or block_width(goal.k, operator.rows * (start is None)),
    )
    home = operator.home(runtime) if isinstance(operator, Covariance) else runtime
    bounds = split(home, n, 4 * width)

    key = randomness.key(seed, "start")

    def first_rows(a: int, b: int) -> np.ndarray:
        rows = (randomness.uniform(key, a * width, b * width).reshape(-1, width) - 0.5) / math.sqrt(n)
        if start is not None:
            rows[:, : start.shape[1]] = start[a:b]
        return rows.astype(dtype)

    block: Tall | None = from_array(home, np.eye(n, dtype=dtype)) if n <= max(_WHOLE, 2 * width) else None
    block = block or _orthonormalise(home, fill(home, bounds, width, first_rows), [])[0]
    basis: list[Tall] = []
    images: list[Sequence[Tall]] = []
    projected, products = np.zeros((0, 0)), 0
    with runtime.bar(label, None) as advance:
        while True:
            assert block is not None
            basis.append(block)
            extras, block, column, coupling = runtime.remember(partial(_step, runtime, home, operator, basis))
            images.append(extras)
            products += 1
            projected = np.pad(projected, (0, basis[-1].width))
            projected[:, -basis[-1].width :] = column
            values, rotation = (
                each[..., ::-1] for each in scipy.linalg.eigh(projected, lower=False, driver="evd")
            )
            advance(1)
            remainder = coupling @ rotation[-basis[-1].width :, :k]
            norms = np.linalg.norm(remainder, axis=0)
            residuals = norms / np.maximum(np.abs(values[:k]), resolution(values, dtype))
            bulk = goal.bulk(values, residuals, products)
            if late is not None and late.size:
                guesses = from_array(
                    home, np.hstack([*([np.asarray(block)] if block else []), late]).astype(dtype)
                )
                block, late = _orthonormalise(home, guesses, basis)[0], None
                if block is not None:
                    continue
            if goal.shortfall(values, residuals, bulk) <= 1 or products >= most_products or block is None:
                break
            if len(values) + block.width > basis_width(k, n):
                kept = rotation[:, : goal.watched + width]
                basis, images = [combine(home, basis, kept)], [_rotate(runtime, images, kept)]
                projected = np.diag(values[: kept.shape[1]])
    vectors, wanted = combine(home, basis, rotation[:, :k]), _rotate(runtime, images, rotation[:, :k])
    sizes = np.where(np.abs(values[:k]) > resolution(values, dtype), np.abs(values[:k]), np.inf)
    rounding = np.finfo(dtype).eps / 2 * np.abs(values).max() / sizes
    residuals = np.maximum(residuals, rounding)  # the recurrence knows nothing of it
    return Eigenpairs(
        values[: goal.watched], vectors, wanted, residuals, rounding, bulk, products, block, remainder
    )


def _step(runtime: Runtime, home: Runtime, operator: Operator, basis: list[Tall]) -> tuple:
    """Multiply the newest block. Returns the by-products, then what `_orthonormalise` makes of the product."""
    product, *extras = operator.apply(runtime, basis[-1])
    return extras, *_orthonormalise(home, product, basis)


def _rotate(runtime: Runtime, images: list[Sequence[Tall]], rotation: np.ndarray) -> list[Tall]:
    return [combine(runtime, blocks, rotation) for blocks in zip(*images, strict=True)]


def _orthonormalise(
    runtime: Runtime, block: Tall, basis: list[Tall]
) -> tuple[Tall | None, np.ndarray, np.ndarray]:
    """Find (Q, H, R) with ``block = basis @ H + Q @ R``. Q is None if nothing but rounding errors is left.

    In exact arithmetic a product leans only on the last two blocks, so those are removed first.
    """
    column = np.zeros((sum(each.width for each in basis), block.width))
    near = basis[-2:]
    overlaps, gram = _products(runtime, block, near)
    negligible = (8 * np.finfo(block.dtype).eps) ** 2 * gram.diagonal().max()
    coupling = np.eye(block.width)
    if near:
        column[-len(overlaps) :] = overlaps
        block = combine(runtime, [block, *near], np.vstack([coupling, -overlaps]))
        overlaps, gram = _products(runtime, block, basis)
    while True:
        sizes, directions = np.linalg.eigh(gram - overlaps.T @ overlaps)
        largest = gram.diagonal().max()
        column += overlaps @ coupling
        live = sizes > max(negligible, 1e-14 * largest)
        if not live.any():
            return None, column, coupling[:0]
        roots, directions = np.sqrt(sizes[live]), directions[:, live]
        block = combine(
            runtime, [block, *basis], np.vstack([np.eye(len(gram)), -overlaps]) @ (directions / roots)
        )
        coupling = (directions * roots).T @ coupling
        if largest * np.finfo(block.dtype).eps ** 2 < 1e-11 * roots[0] ** 2 and largest < 1e6 * roots[0] ** 2:
            return block, column, coupling
        # Scaling small directions up has magnified their rounding errors too.
        overlaps, gram = _products(runtime, block, basis)
        negligible = 0.01


def _products(runtime: Runtime, block: Tall, basis: list[Tall]) -> tuple[np.ndarray, np.ndarray]:
    """``basis.T @ block`` and ``block.T @ block``."""

    def multiply(_: int, rows: np.ndarray, *others: np.ndarray) -> tuple[list, tuple[np.ndarray, np.ndarray]]:
        precise = rows.astype(np.float64)
        overlaps = np.vstack([np.empty((0, rows.shape[1])), *(other.T @ rows for other in others)])
        return [], (overlaps, precise.T @ precise)

    overlaps, gram = sweep(runtime, multiply, block, *basis)[1]
    if not np.isfinite(gram).all():
        raise NotFinite
    return overlaps, gram
