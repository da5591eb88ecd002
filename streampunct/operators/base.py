"""The interface that solvers see, and the product that symmetric operators share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ..runtime.runtime import Runtime
from ..runtime.sweep import sweep
from ..runtime.tall import Tall, tall_zeros

# Operators plan their memory for this many vectors at once.
MOST_VECTORS = 64


class Operator(Protocol):
    """A symmetric matrix of side ``rows``, in the precision ``dtype``."""

    @property
    def rows(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    def apply(self, runtime: Runtime, vectors: Tall) -> Sequence[Tall]:
        """The product, then any by-products: linear images of the vectors that the caller may want too."""


def scatter_product(
    runtime: Runtime, add_share: Callable[..., None], shares: Sequence[Any], vectors: Tall
) -> Tall:
    """Sum what ``add_share(runtime, share, vectors, out)`` adds for each share.

    An entry and its mirror image add to different rows, so each share gets an accumulator of its own.
    """
    totals = runtime.run(_accumulate, [(add_share, share, vectors) for share in shares], durable=True)
    return (
        totals[0]
        if len(totals) == 1
        else sweep(runtime, lambda _, *each: ([functools.reduce(np.add, each)], None), *totals)[0][0]
    )


def _accumulate(runtime: Runtime, add_share: Callable[..., None], share: Any, vectors: Tall) -> Tall:
    out = tall_zeros(runtime.shelf, vectors.bounds, vectors.width, vectors.dtype)
    add_share(runtime, share, vectors.localised(runtime.shelf), out)
    return out


def balance(items: Sequence[Any], sizes: Sequence[float], shares: int) -> list[list[Any]]:
    """Cut a list into at most ``shares`` runs of about equal size."""
    middles = np.cumsum(sizes) - np.asarray(sizes) / 2
    owners = (middles * shares / sum(sizes)).astype(int)
    return [[items[i] for i in np.flatnonzero(owners == owner).tolist()] for owner in np.unique(owners)]
